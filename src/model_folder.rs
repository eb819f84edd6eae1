//! What the folders of both kinds of model share: a JSON manifest beside safetensors.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::At;
use crate::text::quoted;
use crate::{Error, Result};

/// The manifest's file.
pub const MANIFEST: &str = "manifest.json";
/// The tensors' file.
pub const TENSORS: &str = "model.safetensors";

/// The first fields of every manifest.
#[derive(Debug, Serialize, Deserialize)]
pub struct Format {
    /// `cda` or `glc`.
    pub kind: String,
    /// The version of that kind's format.
    pub version: u32,
}

fn parse<T: DeserializeOwned>(folder: &Path) -> Result<T> {
    let path = folder.join(MANIFEST);
    let bytes = std::fs::read(&path).at(&path)?;
    serde_json::from_slice(&bytes).map_err(|cause| Error::in_file(&path, format!("not a model's manifest: {cause}")))
}

impl Format {
    /// The format of the model in `folder`.
    pub fn of(folder: &Path) -> Result<Self> {
        parse(folder)
    }

    /// The whole manifest, which must be of this format. Another is named as such, and not by a missing field.
    pub fn read<T: DeserializeOwned>(&self, folder: &Path) -> Result<T> {
        let (Self { kind, version }, path) = (Self::of(folder)?, folder.join(MANIFEST));
        if kind != self.kind {
            return Err(Error::in_file(
                &path,
                format!(
                    "this is a {} model, not a {} one; `colabel train` makes those of GLC",
                    quoted(&kind),
                    self.kind
                ),
            ));
        }
        if version != self.version {
            return Err(Error::in_file(&path, format!("this model has format {version}, which needs a newer colabel")));
        }
        parse(folder)
    }
}
