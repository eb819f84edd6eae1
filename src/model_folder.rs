//! What the folders of both kinds of model share: a JSON manifest beside float32 safetensors.

use std::fs;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::At;
use crate::text::quoted;
use crate::{Error, Result};

/// The manifest's file.
pub(crate) const MANIFEST: &str = "manifest.json";
/// The tensors' file.
pub(crate) const TENSORS: &str = "model.safetensors";
/// The subfolder of a GLC model's fine-tuned backbone, with a file of that name too.
pub(crate) const BACKBONE: &str = "backbone";

/// The first fields of every manifest.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ModelFormat {
    /// `cda` or `glc`.
    pub kind: String,
    /// The version of that kind's format.
    pub version: u32,
}

fn parse<T: DeserializeOwned>(folder: &Path) -> Result<T> {
    let path = folder.join(MANIFEST);
    let bytes = fs::read(&path).at(&path)?;
    serde_json::from_slice(&bytes)
        .map_err(|cause| Error::in_file(&path, format!("not a model's manifest: {cause}")))
}

impl ModelFormat {
    /// The format of the model in `folder`.
    pub(crate) fn of(folder: &Path) -> Result<Self> {
        parse(folder)
    }

    /// The whole manifest, which must be of this kind and no newer. Another is named as such, and not by a missing field.
    pub(crate) fn read<T: DeserializeOwned>(&self, folder: &Path) -> Result<T> {
        let Self { kind, version } = Self::of(folder)?;
        let path = folder.join(MANIFEST);
        if kind != self.kind {
            let cause = format!("this is a {} model, not a {} one", quoted(&kind), self.kind);
            return Err(Error::in_file(
                &path,
                format!("{cause}; `colabel train` makes those of GLC"),
            ));
        }
        if version > self.version {
            return Err(Error::in_file(
                &path,
                format!("this model has format {version}, which needs a newer colabel"),
            ));
        }
        parse(folder)
    }
}

/// An array of finite numbers in a model's file.
pub(crate) struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

impl Array {
    /// The array `name` in the bytes of a safetensors file.
    pub(crate) fn read(file: &[u8], name: &str) -> std::result::Result<Self, String> {
        let tensors = SafeTensors::deserialize(file)
            .map_err(|cause| format!("not a safetensors file: {cause}"))?;
        let view = tensors
            .tensor(name)
            .ok()
            .filter(|view| view.dtype() == Dtype::F32);
        let view = view.ok_or_else(|| format!("there is no float32 tensor {name}"))?;
        let values: Vec<f32> = view
            .data()
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f32::from_le_bytes(bytes))
            .collect();
        match values.iter().find(|value| !value.is_finite()) {
            Some(value) => Err(format!("the tensor {name} holds {value}")),
            None => Ok(Self {
                shape: view.shape().to_vec(),
                values,
            }),
        }
    }

    /// The bytes of a safetensors file that holds `arrays`.
    pub(crate) fn encode(arrays: &[(impl AsRef<str>, Self)]) -> Result<Vec<u8>> {
        let bytes: Vec<Vec<u8>> = arrays
            .iter()
            .map(|(_, array)| {
                array
                    .values
                    .iter()
                    .flat_map(|value| value.to_le_bytes())
                    .collect()
            })
            .collect();
        let mut views = Vec::new();
        for ((name, array), bytes) in arrays.iter().zip(&bytes) {
            let view =
                TensorView::new(Dtype::F32, array.shape.clone(), bytes).map_err(cannot_encode)?;
            views.push((name.as_ref(), view));
        }
        safetensors::serialize(views, None).map_err(cannot_encode)
    }
}

fn cannot_encode(cause: impl std::fmt::Display) -> Error {
    Error::Compute(format!("cannot encode the model: {cause}"))
}

/// Writes a model's two files into `folder`, which is made if need be.
pub(crate) fn write(folder: &Path, manifest: &impl Serialize, tensors: &[u8]) -> Result<()> {
    let manifest = serde_json::to_string_pretty(manifest).map_err(cannot_encode)? + "\n";
    fs::create_dir_all(folder).at(folder)?;
    for (name, bytes) in [(TENSORS, tensors), (MANIFEST, manifest.as_bytes())] {
        let path = folder.join(name);
        fs::write(&path, bytes).at(&path)?;
    }
    Ok(())
}
