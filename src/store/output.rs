//! An output folder that appears whole or not at all, and never replaces what colabel did not write.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use rayon::prelude::*;
use tempfile::TempDir;

use super::files::{entries, parent, replace_file, sync_entry};
use crate::error::At;
use crate::text::stays_inside;
use crate::{Error, Result};

/// Lists the files that colabel wrote, each with its hash.
const MANIFEST: &str = ".colabel";
/// Files that a command writes only on request, and that must not outlive the labels that they went with.
pub(crate) const OPTIONAL_FILES: [&str; 3] = [
    "labels.parquet",
    "candidates.csv",
    "backbone/model.safetensors",
];
const STAGE: &str = ".colabel-partial-";

/// The stages in use, for an interrupt to remove. Whoever adds a file to one holds the read lock.
static STAGES: RwLock<Vec<PathBuf>> = RwLock::new(Vec::new());

type Hashes = BTreeMap<PathBuf, String>;

/// Files that are being written to one side, to be moved into a folder together.
pub struct Output {
    target: PathBuf,
    stage: TempDir,
}

fn hash(path: &Path) -> Result<String> {
    Ok(blake3::Hasher::new()
        .update_reader(File::open(path).at(path)?)
        .at(path)?
        .finalize()
        .to_hex()
        .to_string())
}

fn read_manifest(folder: &Path) -> Result<Hashes> {
    let path = folder.join(MANIFEST);
    if !path.exists() {
        return Ok(Hashes::new());
    }
    serde_json::from_slice(&fs::read(&path).at(&path)?)
        .map_err(|error| Error::in_file(&path, error))
}

/// Every file in and below `folder`, relative to it.
fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry = entry.map_err(|error| Error::in_file(folder, error))?;
        files.extend(
            entry
                .path()
                .strip_prefix(folder)
                .ok()
                .filter(|_| !entry.file_type().is_dir())
                .map(Path::to_owned),
        );
    }
    Ok(files)
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(parent(to))
        .and_then(|()| fs::rename(from, to))
        .at(to)
}

impl Output {
    /// Refuses a folder in which one of `names` is taken by something that colabel did not write.
    /// Call it before long work, so that the refusal comes early.
    pub(crate) fn check(target: &Path, names: &[impl AsRef<Path>]) -> Result<()> {
        let existing = target
            .ancestors()
            .find(|folder| folder.exists())
            .unwrap_or(Path::new("."));
        if !existing.is_dir() {
            return Err(Error::in_file(
                existing,
                "this is a file, and `out` needs a folder",
            ));
        }
        tempfile::tempfile_in(existing).at(existing)?;
        let written = read_manifest(target)?;
        let is_replaced = |old: &&PathBuf| {
            OPTIONAL_FILES.iter().any(|name| old.ends_with(name))
                || names.iter().any(|name| name.as_ref() == *old)
        };
        if let Some(old) = written
            .keys()
            .find(|old| !is_replaced(old) && target.join(old).exists())
        {
            return Err(Error::in_file(
                target,
                format!(
                    "it holds another command's result, and {} would be lost; choose another `out`",
                    old.display()
                ),
            ));
        }
        let is_foreign = |name: &&Path| {
            target.join(name).symlink_metadata().is_ok() && !written.contains_key(*name)
        };
        match names.iter().map(AsRef::as_ref).find(is_foreign) {
            Some(name) => Err(Error::in_file(
                &target.join(name),
                "colabel did not write this file for this `out`, and will not replace it; choose another",
            )),
            None => Ok(()),
        }
    }

    /// Starts writing for `target`.
    pub fn begin(target: &Path) -> Result<Self> {
        // The stage must be on the target's file system, and a folder that exists may be a mount point.
        let place = if target.is_dir() {
            target
        } else {
            parent(target)
        };
        fs::create_dir_all(place).at(place)?;
        let prefix = format!(
            "{STAGE}{}-",
            target.file_name().unwrap_or_default().to_string_lossy()
        );
        for left in entries(place)?.iter().chain(&entries(parent(target))?) {
            let suffix = left
                .file_name()
                .and_then(|name| name.to_str()?.strip_prefix(&prefix));
            if suffix.is_some_and(|suffix| !suffix.contains('-')) && left.exists() {
                fs::remove_dir_all(left).at(left)?;
            }
        }
        let mut stages = STAGES.write().unwrap_or_else(PoisonError::into_inner);
        let stage = tempfile::Builder::new()
            .prefix(&prefix)
            .tempdir_in(place)
            .at(place)?;
        fs::create_dir(stage.path().join("new")).at(place)?;

        stages.retain(|stage| stage.exists());
        stages.push(stage.path().to_owned());
        Ok(Self {
            target: target.to_owned(),
            stage,
        })
    }

    fn folder(&self) -> PathBuf {
        self.stage.path().join("new")
    }

    /// Lets `save` make files in the subfolder `name`, whose path it is given.
    pub(crate) fn within<T>(
        &self,
        name: impl AsRef<Path>,
        save: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<T> {
        let _not_discarded = STAGES.read().unwrap_or_else(PoisonError::into_inner);
        let folder = self.folder().join(&name);
        fs::create_dir_all(&folder).at(&self.target.join(name))?;
        save(&folder)
    }

    /// Writes the file `name`, which may be in a subfolder.
    pub(crate) fn write(
        &self,
        name: impl AsRef<Path>,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let (name, target) = (name.as_ref(), self.target.join(&name));
        let file = self.within(parent(name), |_| {
            File::create(self.folder().join(name)).at(&target)
        })?;
        let mut file = BufWriter::with_capacity(1 << 16, file);
        fill(&mut file).and_then(|()| file.flush()).at(&target)
    }

    /// Writes `value` as the JSON file `name`.
    pub(crate) fn write_json(
        &self,
        name: impl AsRef<Path>,
        value: &impl serde::Serialize,
    ) -> Result<()> {
        self.write(name, |file| {
            serde_json::to_writer_pretty(&mut *file, value)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(file))
        })
    }

    /// Removes every unfinished output of this process, and keeps any from finishing while the guard is held.
    pub(crate) fn discard_all() -> impl Sized {
        let stages = STAGES.write().unwrap_or_else(PoisonError::into_inner);
        stages
            .iter()
            .for_each(|stage| drop(fs::remove_dir_all(stage)));
        stages
    }

    /// Makes the files survive a power cut, for a result that could not be had again without the peer.
    pub fn sync(&self) -> Result<()> {
        let sync = |name: &PathBuf| {
            // Windows syncs only a file that is open for writing.
            File::options()
                .write(true)
                .open(self.folder().join(name))
                .and_then(|file| file.sync_all())
                .at(&self.target.join(name))
        };
        files_below(&self.folder())?.iter().try_for_each(sync)
    }

    /// Moves the files into place. An earlier output that someone has edited since is kept under another name,
    /// and those names are returned.
    pub fn finish(self) -> Result<Vec<PathBuf>> {
        let new = self.folder();
        let names = files_below(&self.folder())?;
        let manifest = names
            .par_iter()
            .map(|name| Ok((name.clone(), hash(&new.join(name))?)))
            .collect::<Result<Hashes>>()?;
        let save = |folder: &Path, manifest: &Hashes| {
            replace_file(
                &folder.join(MANIFEST),
                serde_json::json!(manifest).to_string().as_bytes(),
            )
        };
        let _uninterrupted = STAGES.write().unwrap_or_else(PoisonError::into_inner);
        if !self.target.exists() {
            save(&new, &manifest)?;
            return rename(&new, &self.target)
                .and_then(|()| sync_entry(&self.target))
                .map(|()| Vec::new());
        }
        Self::check(&self.target, &names)?;
        let earlier = read_manifest(&self.target)?;
        let mut moves = Vec::new();
        let mut kept = Vec::new();
        for (name, written) in earlier
            .iter()
            .filter(|(name, _)| stays_inside(name) && self.target.join(name).is_file())
        {
            let path = self.target.join(name);
            let now = hash(&path)?;
            if now == *written || manifest.get(name) == Some(&now) {
                moves.push((path, self.stage.path().join("old").join(name)));
            } else {
                let ending = path.extension().unwrap_or_default().to_string_lossy();
                let aside = (1..)
                    .map(|n| path.with_extension(format!("edited-{n}.{ending}")))
                    .find(|aside| !aside.exists());
                kept.extend(aside.clone());
                moves.extend(aside.map(|aside| (path.clone(), aside)));
            }
        }
        // Only renames are left. The old files go first, so that two runs' files are never seen together.
        moves.iter().try_for_each(|(from, to)| rename(from, to))?;
        save(&self.target, &manifest)?;
        names
            .iter()
            .try_for_each(|name| rename(&new.join(name), &self.target.join(name)))?;
        sync_entry(&self.target.join(MANIFEST)).map(|()| kept)
    }
}
