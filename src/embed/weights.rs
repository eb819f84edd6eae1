//! A backbone's weights: from a local folder, or from Hugging Face.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use safetensors::{Dtype, SafeTensors};
use tch::{Device, Kind, Tensor};

use super::hub::{Hub, Pinned};
use super::{Backbone, EmbedSettings};
use crate::error::{At, Error, Result};
use crate::model_folder::{Array, TENSORS};
use crate::torch::to_matrix;

fn pinned(backbone: Backbone) -> Pinned<'static> {
    let repository = backbone.repository();
    match backbone {
        Backbone::Dinov2Small => Pinned {
            repository,
            revision: "4610ca143709d58a633b6397a74412c2c3842454",
            sha256: "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
            bytes: 88_240_510,
        },
        Backbone::Resnet50 => Pinned {
            repository,
            revision: "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
            sha256: "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888",
            bytes: 102_469_840,
        },
    }
}

/// The path and the contents of the weights that `settings` name, downloaded first if need be.
pub(crate) fn load(settings: &EmbedSettings) -> Result<(PathBuf, Vec<u8>)> {
    let Some(folder) = &settings.weights else {
        return Hub::new(|name| std::env::var(name).ok(), dirs::cache_dir())?
            .fetch(&pinned(settings.backbone));
    };
    let path = folder.join(TENSORS);
    let bytes = fs::read(&path).at(&path)?;
    Ok((path, bytes))
}

/// The float32 tensors of a weights file on a device, under timm's names.
pub(super) struct Weights {
    tensors: BTreeMap<String, Tensor>,
    path: PathBuf,
    pub backbone: Backbone,
}

impl Weights {
    /// Parses `bytes`, the contents of the file at `path`.
    pub(super) fn parse(
        bytes: &[u8],
        path: &Path,
        backbone: Backbone,
        device: Device,
    ) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes).map_err(|cause| {
            Error::in_file(
                path,
                format!("not a safetensors file ({cause}); fetch it again"),
            )
        })?;
        let mut tensors = BTreeMap::new();
        for (name, view) in file.iter().filter(|(_, view)| view.dtype() == Dtype::F32) {
            let shape: Vec<i64> = view.shape().iter().map(|&size| size as i64).collect();
            let tensor = Tensor::from_data_size(view.data(), &shape, Kind::Float);
            tensors.insert(name.to_owned(), tensor.to(device));
        }
        Ok(Self {
            tensors,
            path: path.to_owned(),
            backbone,
        })
    }

    /// The tensor called `name`, if it has this shape. It is shared, not copied.
    pub(super) fn get(&self, name: &str, shape: &[i64]) -> Result<Tensor> {
        match self.tensors.get(name) {
            Some(tensor) if tensor.size() == shape => Ok(tensor.shallow_clone()),
            _ => Err(Error::in_file(
                &self.path,
                format!(
                    "it has no float32 tensor {name} of shape {shape:?}; {} needs weights laid out like {}",
                    self.backbone.name(),
                    self.backbone.repository()
                ),
            )),
        }
    }

    /// All but batch norm's statistics.
    pub(super) fn learnable(&self) -> Vec<&Tensor> {
        let named = self
            .tensors
            .iter()
            .filter(|(name, _)| !name.contains(".running_"));
        named.map(|(_, tensor)| tensor).collect()
    }

    /// The contents of a file that holds them.
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let array = |tensor: &Tensor| Array {
            shape: tensor.size().iter().map(|&size| size as usize).collect(),
            values: to_matrix(&tensor.reshape([1, -1])).into_values(),
        };
        let arrays: Vec<_> = self
            .tensors
            .iter()
            .map(|(name, tensor)| (name, array(tensor)))
            .collect();
        Array::encode(&arrays)
    }
}
