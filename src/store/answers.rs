//! The file that a live review keeps its answers in.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::files::{parent, replace_file, sync_entry, try_lock};
use crate::error::At;
use crate::{Error, Result};

const LOCK: &str = ".colabel-review";

/// The sole right to write that file, until it is dropped.
pub(crate) struct AnswersFile {
    path: PathBuf,
    /// What it held when it was last read or written.
    known: Vec<u8>,
    _lock: File,
}

fn make_folder(path: &Path) -> Result<()> {
    let folder = parent(path);
    if folder.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(folder).at(folder)?;
    sync_entry(folder)
}

impl AnswersFile {
    pub(crate) fn claim(path: &Path) -> Result<Self> {
        make_folder(path)?;
        let lock = try_lock(&path.with_file_name(LOCK))?;
        let is_taken = || {
            Error::in_file(
                parent(path),
                "another review is using this folder; use its page, or stop it",
            )
        };
        Ok(Self {
            path: path.to_owned(),
            known: Vec::new(),
            _lock: lock.ok_or_else(is_taken)?,
        })
    }

    pub(crate) fn is_as_known(&self) -> bool {
        fs::read(&self.path).is_ok_and(|now| now == self.known)
    }

    /// Has `read` take in the file, if someone else has written it since the last time.
    pub(crate) fn if_changed<T>(
        &mut self,
        read: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<Option<T>> {
        let now = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.at(&self.path)?,
        };
        if now == self.known || now.is_empty() {
            return Ok(None);
        }
        let outcome = read(&self.path)?;
        self.known = now;
        Ok(Some(outcome))
    }

    /// Once this returns, `bytes` survive a power cut. Until then the file is as it was.
    pub(crate) fn write(&mut self, bytes: io::Result<Vec<u8>>) -> Result<()> {
        let bytes = bytes.at(&self.path)?;
        if !self.path.with_file_name(LOCK).exists() {
            // The folder was deleted, and the lock with it.
            *self = Self::claim(&self.path)?;
        }
        replace_file(&self.path, &bytes)?;
        self.known = bytes;
        Ok(())
    }
}
