//! What a folder holds: the parts of one table, a 10x matrix, or pictures.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use walkdir::WalkDir;

use super::delta;
use super::fault::Reading;
use super::form::{Form, ending, is_among, signature};
use crate::names::natural_order;
use crate::text::{counted, some_of};

/// How Hive, Spark and DuckDB name the folder of rows that have no value.
const NO_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

/// One file of a table.
#[derive(Clone, Default)]
pub(super) struct Shard {
    pub path: PathBuf,
    /// Its path within the table's folder. It is empty if the table is this one file.
    pub name: String,
    /// The columns that only its folders' names give, each with its value.
    pub partitions: Vec<(String, String)>,
}

impl Shard {
    fn new(folder: &Path, path: PathBuf) -> Self {
        let within = path.strip_prefix(folder).unwrap_or(Path::new(""));
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let folders = within.parent().into_iter().flatten();
        let pairs = folders.filter_map(|name| name.to_str()?.split_once('='));
        Self {
            name: within.display().to_string(),
            partitions: pairs
                .map(|(column, value)| {
                    (
                        decoded(column),
                        decoded(if value == NO_VALUE { "" } else { value }),
                    )
                })
                .collect(),
            path,
        }
    }

    /// Runs `read`, and names this file in its fault unless the caller will.
    pub(super) fn reading<T>(&self, read: impl FnOnce() -> Reading<T>) -> Reading<T> {
        read().map_err(|fault| match self.name.is_empty() {
            true => fault,
            false => format!("{}: {fault}", self.name).into(),
        })
    }
}

/// The files that one path stands for. There is at least one.
pub(super) struct Contents {
    pub form: Form,
    pub shards: Vec<Shard>,
    pub notes: Vec<String>,
}

/// What a file in a folder seems to be. The first of these that the folder has is what it holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Parquet,
    Market,
    Picture,
    Text,
    Other,
}

/// The kind of picture that has this signature.
fn media_type(signature: &[u8]) -> Option<&'static str> {
    match signature {
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [.., b'W', b'E', b'B', b'P'] => Some("image/webp"),
        _ => None,
    }
}

/// The media type of the file at `path`, if it is a picture.
pub(crate) fn picture_type(path: &Path) -> Option<&'static str> {
    media_type(&signature(path).ok()?)
}

impl Sort {
    fn of(path: &Path) -> Self {
        let ending = ending(path);
        if is_among(&ending, "jpg jpeg png webp") {
            return Self::Picture;
        }
        let is_part = path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"part-"));
        match signature(path).unwrap_or_default()[..] {
            _ if is_among(&ending, "parquet pq") => Self::Parquet,
            [b'P', b'A', b'R', b'1', ..] => Self::Parquet,
            ref start if media_type(start).is_some() => Self::Picture,
            _ if ending == "mtx" => Self::Market,
            _ if is_part || is_among(&ending, "csv tsv jsonl ndjson") => Self::Text,
            _ => Self::Other,
        }
    }
}

/// The files in and below `folder`. Markers such as `_SUCCESS` are skipped.
fn files(folder: &Path) -> impl Iterator<Item = Result<(Sort, PathBuf), walkdir::Error>> {
    let is_shown = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_partition = entry.file_type().is_dir() && name.contains('=');
        entry.depth() == 0
            || !name.starts_with(['.', '_'])
            || (is_partition && name.starts_with('_'))
    };
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .into_iter()
        .filter_entry(is_shown);
    let files = entries.filter(|entry| {
        !entry
            .as_ref()
            .is_ok_and(|entry| !entry.file_type().is_file())
    });
    files.map(|entry| entry.map(|entry| (Sort::of(entry.path()), entry.into_path())))
}

/// Whether there is any picture in `folder`.
pub(crate) fn has_pictures(folder: &Path) -> bool {
    files(folder)
        .flatten()
        .any(|(sort, _)| sort == Sort::Picture)
}

/// Whether `path` is a folder that is read as pictures.
pub(crate) fn holds_pictures(path: &Path) -> bool {
    path.is_dir() && files(path).flatten().map(|(sort, _)| sort).min() == Some(Sort::Picture)
}

/// Refuses a folder whose files are not simply its rows.
fn check_layout(folder: &Path) -> Reading<()> {
    let has = |name: &str| folder.join(name).exists();
    if has("dataset_dict.json") || (has("state.json") && has("dataset_info.json")) {
        return Err(
            "it is a saved Hugging Face data set; write it, or one of its splits, as Parquet with \
            datasets.load_from_disk(FOLDER).to_parquet(FILE)"
                .into(),
        );
    }
    let metadata = std::fs::read_dir(folder.join("metadata"))
        .into_iter()
        .flatten()
        .flatten();
    let mut names = metadata.map(|entry| entry.file_name());
    if has(".hoodie") || names.any(|name| name.as_encoded_bytes().ends_with(b".metadata.json")) {
        return Err("it is an Iceberg or Hudi table, whose files hold deleted rows too; export it as plain Parquet".into());
    }
    Ok(())
}

impl Contents {
    pub(super) fn of(path: &Path) -> Reading<Self> {
        if path.is_dir() {
            return Self::of_folder(path);
        }
        Ok(Self {
            form: Form::of(path)?,
            shards: vec![Shard::new(path, path.to_owned())],
            notes: Vec::new(),
        })
    }

    fn of_folder(folder: &Path) -> Reading<Self> {
        check_layout(folder)?;
        let mut files: Vec<_> = files(folder).collect::<Result<_, _>>()?;
        files.sort_by_cached_key(|(_, path)| natural_order(&path.to_string_lossy()));
        let sort = files
            .iter()
            .map(|(sort, _)| *sort)
            .min()
            .unwrap_or(Sort::Other);
        let mut shards = Vec::new();
        let mut others = Vec::new();
        for (own, path) in files {
            let shard = Shard::new(folder, path);
            if own == sort && sort != Sort::Other {
                shards.push(shard)
            } else {
                others.push(shard.name)
            }
        }
        let form = match sort {
            Sort::Parquet => {
                let current =
                    delta::current_files(folder, shards.iter().map(|shard| &*shard.path))?;
                if let Some(current) = current {
                    shards.retain(|shard| current.contains(&shard.path));
                }
                Form::Parquet
            }
            Sort::Market if shards.len() > 1 => {
                let names: Vec<&String> = shards.iter().map(|shard| &shard.name).collect();
                return Err(format!(
                    "it holds several matrices ({}); name one of them",
                    some_of(&names, 5)
                )
                .into());
            }
            Sort::Market => {
                others.clear();
                Form::Market
            }
            Sort::Text => {
                // Spark writes an empty file for a part with no rows.
                shards.retain(|shard| !signature(&shard.path).is_ok_and(|start| start.is_empty()));
                shards.first().map_or(Ok(Form::Delimited), |first| {
                    first.reading(|| Form::of(&first.path))
                })?
            }
            Sort::Picture => return Err("it holds pictures, and no table".into()),
            Sort::Other if others.is_empty() => return Err("the folder is empty".into()),
            Sort::Other => {
                return Err(format!(
                    "the folder holds no Parquet, CSV or JSON Lines parts, no 10x matrix, and no JPEG, PNG or WebP \
                     pictures; if the data is one of its files ({}), name that",
                    some_of(&others, 5)
                )
                .into());
            }
        };
        if shards.is_empty() {
            return Err("there are no rows".into());
        }
        let note = format!(
            "left out {} of another kind: {}",
            counted(others.len(), "file"),
            some_of(&others, 5)
        );
        Ok(Self {
            form,
            shards,
            notes: (!others.is_empty()).then_some(note).into_iter().collect(),
        })
    }
}
