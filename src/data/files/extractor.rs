//! The record of what made a matrix.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::At;
use crate::{Error, Result};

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
