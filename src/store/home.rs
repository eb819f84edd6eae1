//! The folder that holds one site's key, peers, ledger, journal and lessons.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::files::try_lock;
use crate::{Error, Result};

/// A site's home.
#[derive(Clone, Debug)]
pub(crate) struct Home(PathBuf);

/// The sole right to run sessions from a home, until it is dropped.
pub(crate) struct Claim {
    _lock: File,
}

impl Home {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// Where a home is unless the user says otherwise.
    pub(crate) fn usual_path() -> Result<PathBuf> {
        let folder = dirs::data_dir()
            .ok_or_else(|| Error::Input("this account has no data folder; pass `home`".into()))?;
        Ok(folder.join("colabel"))
    }

    /// The folder.
    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// The folder of the socket on which a running daemon answers `colabel status`.
    pub(crate) fn daemon_folder(&self) -> PathBuf {
        self.0.join("daemon")
    }

    /// Claims the sole right to run sessions from this home.
    pub(crate) fn claim(&self) -> Result<Claim> {
        match try_lock(&self.0.join("sessions.lock"))? {
            Some(lock) => Ok(Claim { _lock: lock }),
            None => Err(Error::in_file(
                &self.0,
                "another colabel run or daemon is using this home; wait for it or stop it",
            )),
        }
    }
}
