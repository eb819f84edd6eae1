//! Reads a data file and its label files into one [`Dataset`].

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::parquet::{is_parquet, read_parquet, shards};
use super::table::{Table, Wanted, read_text};
use super::{Dataset, Decimal, roles, tensor};
use crate::error::At;
use crate::{Error, Result};

/// How to read files whose columns have other names or conventions.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ReadOptions {
    /// The column of row ids (default: id).
    pub id_column: Option<String>,
    /// The column of labels (default: label).
    pub label_column: Option<String>,
    /// The column of groups, such as patients or tracks (default: group).
    pub group_column: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Labels that mean "unlabelled" besides the empty one, such as NA or -1.
    pub unlabelled: Option<Vec<String>>,
    /// How a labels file lines up with data that has no ids, where that is in doubt.
    pub line_up: Option<LineUp>,
    /// The decimal separator, for a table that leaves it in doubt.
    pub decimal: Option<Decimal>,
    /// Match feature columns with the peer's by position, not by name.
    pub by_position: bool,
    /// The array to read from a .npz or .safetensors file that holds several.
    pub array: Option<String>,
    /// A name for the model that made the features; the peer's must be the same.
    pub extractor: Option<String>,
}

/// How a labels file's lines meet rows that have no ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LineUp {
    /// The first line is the first row, and gives it its id.
    Order,
    /// Each id is a row's number from 0.
    Number,
}

/// What `colabel embed` records beside a matrix.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Extractor {
    /// The version of this format.
    pub version: u32,
    /// The model and its preprocessing.
    pub fingerprint: String,
    /// The folder of pictures.
    pub folder: PathBuf,
    /// The hashes of the files that were written, by which they may be replaced.
    pub written: Vec<String>,
}

impl Extractor {
    /// The version that this release writes and reads.
    pub(crate) const VERSION: u32 = 1;

    /// Where the record for `matrix` lies.
    pub(crate) fn beside(matrix: &Path) -> PathBuf {
        matrix.with_extension("extractor.json")
    }

    /// The record for `matrix`, if it has one.
    pub(crate) fn read(matrix: &Path) -> Result<Option<Self>> {
        let path = Self::beside(matrix);
        if !path.exists() {
            return Ok(None);
        }
        let record: Self = serde_json::from_slice(&std::fs::read(&path).at(&path)?)
            .map_err(|e| Error::in_file(&path, e))?;
        if record.version != Self::VERSION {
            return Err(Error::in_file(
                &path,
                format!("format {} needs a newer colabel", record.version),
            ));
        }
        Ok(Some(record))
    }
}

fn ending(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

fn read_table(path: &Path, options: &ReadOptions, wanted: Wanted) -> Result<Table> {
    const BINARY: &str =
        "npy npz safetensors xlsx xls ods pt pth pkl h5 h5ad feather arrow rds gz zip json jsonl";
    if BINARY.split(' ').any(|binary| binary == ending(path)) {
        let kinds = if wanted == Wanted::Data {
            "CSV, Parquet or .npy"
        } else {
            "CSV with the header id,label"
        };
        return Err(Error::in_file(
            path,
            format!(
                "colabel cannot read a table from a .{} file; save it as {kinds}",
                ending(path)
            ),
        ));
    }
    if path.is_dir() {
        let shards = shards(path)?;
        if shards.is_empty() {
            return Err(Error::in_file(path, "the folder holds no Parquet files"));
        }
        read_parquet(&shards, options, wanted)
    } else if is_parquet(path) {
        read_parquet(&[path.to_owned()], options, wanted)
    } else {
        read_text(path, options, wanted)
    }
}

/// Reads `data`, a table or a matrix, and applies each of `label_files` in turn. A later label wins.
pub fn read(data: &Path, label_files: &[PathBuf], options: &ReadOptions) -> Result<Dataset> {
    let array = options.array.as_deref();
    let mut heading = Vec::new();
    let mut has_ids = false;
    let mut dataset = match ending(data).as_str() {
        "npy" => Dataset::numbered(tensor::read_npy(data)?),
        "npz" => Dataset::numbered(tensor::read_npz(data, array)?),
        "safetensors" => Dataset::numbered(tensor::read_safetensors(data, array)?),
        _ => {
            let mut table = read_table(data, options, Wanted::Data)?;
            (heading, has_ids) = (std::mem::take(&mut table.heading), table.ids.is_some());
            from_table(table, options).map_err(|cause| Error::in_file(data, cause))?
        }
    };
    if let Some(record) = Extractor::read(data)? {
        (dataset.extractor, dataset.pictures) = (Some(record.fingerprint), Some(record.folder));
    }
    heading.extend(dataset.apply_files(label_files, !has_ids, options)?);
    roles::check_chosen_names(options, &heading)
        .and_then(|()| dataset.check())
        .map_err(|cause| Error::in_file(data, cause))?;
    dataset.extractor = options.extractor.clone().or(dataset.extractor);
    Ok(dataset)
}

/// Reads `shards` one at a time. Rows without ids are numbered on from one shard to the next.
pub(crate) fn read_each(
    shards: &[PathBuf],
    options: &ReadOptions,
) -> impl Iterator<Item = Result<Dataset>> {
    let mut rows = 0;
    shards.iter().filter_map(move |shard| {
        let mut read = || {
            let mut table = read_table(shard, options, Wanted::Data)?;
            let first = rows;
            let heading = std::mem::take(&mut table.heading);
            rows += table.places.len();
            if rows == first {
                return Ok(None);
            }
            table
                .ids
                .get_or_insert_with(|| (first..rows).map(|row| row.to_string()).collect());
            let dataset = roles::check_chosen_names(options, &heading)
                .and_then(|()| from_table(table, options));
            let checked = dataset.and_then(|dataset| {
                dataset.check().map(|()| Dataset {
                    extractor: options.extractor.clone(),
                    ..dataset
                })
            });
            checked
                .map(Some)
                .map_err(|cause| Error::in_file(shard, cause))
        };
        read().transpose()
    })
}

fn from_table(mut table: Table, options: &ReadOptions) -> std::result::Result<Dataset, String> {
    table.check_ids()?;
    let columns = table.settle_columns(options);
    let labels = table.given_labels(options)?;
    let groups = table.given_groups();
    let numbered = Dataset::numbered(table.features.into());
    let ids = table.ids.unwrap_or(numbered.ids);
    Ok(Dataset {
        ids,
        labels,
        groups,
        columns,
        notes: table.notes,
        ..numbered
    })
}

impl Dataset {
    /// Applies label files that name rows by id. A later label wins.
    pub fn with_labels(mut self, files: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        self.apply_files(files, false, options)?;
        Ok(self)
    }

    /// Returns the names of the files' columns.
    fn apply_files(
        &mut self,
        files: &[PathBuf],
        lacks_ids: bool,
        options: &ReadOptions,
    ) -> Result<Vec<String>> {
        let mut heading = Vec::new();
        for (number, path) in files.iter().enumerate() {
            let mut table = read_table(path, options, Wanted::Labels)?;
            self.apply(&mut table, lacks_ids && number == 0, options)
                .map_err(|cause| Error::in_file(path, cause))?;
            self.notes.extend(
                table
                    .notes
                    .iter()
                    .map(|note| format!("{}: {note}", path.display())),
            );
            heading.append(&mut table.heading);
        }
        Ok(heading)
    }
}
