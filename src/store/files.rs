//! Writes that happen whole or not at all, to files that only their owner can read.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::platform::{make_private_folder, private_file, sync_folder};
use crate::error::At;
use crate::{Error, Result};

pub(super) fn parent(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Makes the folder and any above it that are missing, durably.
pub(super) fn private_folder(path: &Path) -> Result<()> {
    let missing: Vec<&Path> = path
        .ancestors()
        .take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists())
        .collect();
    make_private_folder(path).at(path)?;
    missing.into_iter().try_for_each(sync_entry)
}

/// Makes a change to the entries of the folder around `path` survive a power cut.
pub(super) fn sync_entry(path: &Path) -> Result<()> {
    sync_folder(parent(path)).at(parent(path))
}

fn staged(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(parent(path)).at(path)?;
    file.write_all(bytes)
        .and_then(|()| file.as_file().sync_all())
        .at(path)?;
    Ok(file)
}

/// Writes `path` durably and at once, in place of any file there.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    staged(path, bytes)?
        .persist(path)
        .map_err(|failure| failure.error)
        .at(path)?;
    sync_entry(path)
}

/// Writes `path` durably and at once, and fails if it exists.
pub(super) fn create_file(path: &Path, bytes: &[u8]) -> Result<()> {
    staged(path, bytes)?
        .persist_noclobber(path)
        .map_err(|failure| failure.error)
        .at(path)?;
    sync_entry(path)
}

/// A file to lock. The system frees the lock when its holder ends, however that happens.
pub(super) fn lock_file(path: &Path) -> Result<File> {
    private_file()
        .create(true)
        .write(true)
        .truncate(false)
        .open(path)
        .at(path)
}

/// Waits for the lock at `path`, which lasts until the file is dropped.
pub(super) fn wait_for_lock(path: &Path) -> Result<File> {
    lock_file(path).and_then(|file| file.lock().at(path).map(|()| file))
}

/// The same lock, unless another holds it now.
pub(super) fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = lock_file(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).at(path),
    }
}

/// The entries of `folder`, sorted, or none if it does not exist yet.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| {
            entries
                .map(|entry| Ok(entry?.path()))
                .collect::<std::io::Result<Vec<_>>>()
        })
        .at(folder)?;
    paths.sort();
    Ok(paths)
}

/// Reads a TOML file whose `version` must be this release's.
pub(super) fn read_toml<T: DeserializeOwned>(path: &Path, version: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let text = fs::read_to_string(path).at(path)?;
    // The parser's full message quotes the line, which could be a private key.
    let damaged = |error: toml::de::Error| Error::in_file(path, error.message());
    match toml::from_str::<Versioned>(&text).map_err(damaged)?.version {
        found if found == version => toml::from_str(&text).map_err(damaged),
        found => Err(Error::in_file(
            path,
            format!("format {found} was written by a newer colabel; upgrade to open it"),
        )),
    }
}
