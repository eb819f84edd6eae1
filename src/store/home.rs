//! The folder that holds one site's key, peers, ledger and journal.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::files::lock_file;
use crate::error::At;
use crate::{Error, Result};

/// A site's home.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// The home at `path`, or else the one in the platform's data folder.
    pub fn new(path: Option<PathBuf>) -> Result<Self> {
        let usual = || dirs::data_dir().map(|folder| folder.join("colabel"));
        path.or_else(usual).map(Self).ok_or_else(|| Error::Input("this account has no data folder; pass --home".into()))
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where a running daemon answers `colabel status`.
    pub fn control_socket(&self) -> PathBuf {
        self.0.join("daemon").join("socket")
    }

    /// Claims the sole right to run sessions from this home, until the returned file is dropped.
    pub fn claim(&self) -> Result<File> {
        let path = self.0.join("sessions.lock");
        let file = lock_file(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                Err(Error::in_file(&self.0, "another colabel run or daemon is using this home; wait for it or stop it"))
            }
            Err(TryLockError::Error(error)) => Err(error).at(&path),
        }
    }
}
