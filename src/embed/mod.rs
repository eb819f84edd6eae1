//! Pictures to features, through a pretrained backbone. It needs the `torch` feature; without it the entry points
//! return an error that says how to get it.
#![cfg_attr(not(feature = "torch"), allow(unused_variables))]

#[cfg(feature = "torch")]
mod checkpoint;
#[cfg(feature = "torch")]
mod dinov2;
#[cfg(feature = "torch")]
mod folder;
#[cfg(feature = "torch")]
mod hub;
#[cfg(feature = "torch")]
mod layers;
#[cfg(feature = "torch")]
mod picture;
#[cfg(feature = "torch")]
mod resnet;
#[cfg(all(test, feature = "torch"))]
mod tests;
#[cfg(feature = "torch")]
mod tuner;
#[cfg(feature = "torch")]
mod weights;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[cfg(feature = "torch")]
pub(crate) use tuner::Tuner;

use crate::error::Result;
use crate::math::Matrix;
use crate::torch::{Device, with_torch};

/// Names the steps of `picture.rs` in the fingerprint, so it must change whenever they do.
const PREPROCESSING: &str = "upright,on-white,bilinear-256x256,centre-224,imagenet";

/// The network that turns a picture into a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Backbone {
    /// DINOv2 ViT-S/14: its class token, 384 wide.
    #[default]
    #[serde(rename = "dinov2-small")]
    Dinov2Small,
    /// ResNet-50 trained on ImageNet: its pooled last layer, 2048 wide.
    #[serde(rename = "resnet50")]
    Resnet50,
}

impl Backbone {
    /// The name used on the command line and in fingerprints.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dinov2Small => "dinov2-small",
            Self::Resnet50 => "resnet50",
        }
    }

    /// The Hugging Face model that holds its weights.
    pub fn repository(self) -> &'static str {
        match self {
            Self::Dinov2Small => "timm/vit_small_patch14_dinov2.lvd142m",
            Self::Resnet50 => "timm/resnet50.tv_in1k",
        }
    }

    /// The number of features for each picture.
    pub fn dimension(self) -> usize {
        match self {
            Self::Dinov2Small => 384,
            Self::Resnet50 => 2048,
        }
    }

    /// The number of its blocks. ResNet-50's last stage is three of them.
    pub fn blocks(self) -> usize {
        match self {
            Self::Dinov2Small => 12,
            Self::Resnet50 => 16,
        }
    }

    /// Names the features that it makes with the weights in this `file`.
    pub(crate) fn fingerprint(self, file: &[u8]) -> String {
        let hash = blake3::hash(file).to_hex();
        format!("{} weights={} {PREPROCESSING}", self.name(), &hash[..16])
    }
}

/// Which network embeds the pictures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmbedSettings {
    /// The network that turns pictures into features.
    pub backbone: Backbone,
    /// A folder with the backbone's model.safetensors, instead of the download from Hugging Face.
    pub weights: Option<PathBuf>,
}

/// Pictures on which a backbone is to be fine-tuned.
#[cfg_attr(not(feature = "torch"), allow(dead_code))]
pub(crate) struct Tuning<'a> {
    /// The backbone as it is now.
    pub start: &'a EmbedSettings,
    /// How many of its last blocks learn. With all of them, so does the layer before the first.
    pub blocks: usize,
    pub pictures: Vec<PathBuf>,
}

/// A fine-tuned backbone.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tuned {
    pub backbone: Backbone,
    /// The contents of a weights file, such as [`EmbedSettings::weights`] takes.
    pub file: Arc<Vec<u8>>,
}

/// The readable pictures of a folder, in order of path.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Embedded {
    /// Each picture's path within the folder, with `/` between its parts.
    pub ids: Vec<String>,
    /// The top-level subfolder that holds each picture, if one does.
    pub labels: Vec<Option<String>>,
    /// One row for each picture.
    pub features: Matrix,
    /// The backbone, a hash of its weights and the preprocessing. Rows are comparable only where this is equal.
    pub fingerprint: String,
    /// The files that were left out, each with its reason.
    pub unreadable: Vec<(PathBuf, String)>,
    /// How many of the rows came from the checkpoint.
    pub resumed: usize,
}

/// Embeds every picture under `folder`, hidden files aside, and calls `progress` with the files done and their total.
///
/// Rows are appended to the `checkpoint` file as they are made, and a later call computes only those that it lacks.
/// The caller removes it once the result is stored.
pub(crate) fn embed_folder(
    folder: &Path,
    settings: &EmbedSettings,
    checkpoint: Option<&Path>,
    device: Device,
    progress: &dyn Fn(usize, usize),
) -> Result<Embedded> {
    with_torch!(folder::embed(
        folder,
        settings,
        checkpoint,
        device.into(),
        progress
    ))
}

/// A JPEG of the picture at `path`, upright and at most 128 pixels a side.
pub(crate) fn thumbnail(path: &Path) -> Result<Vec<u8>> {
    with_torch!(picture::thumbnail(path).map_err(|cause| crate::Error::in_file(path, cause)))
}
