//! A trained model as plain numbers, and its folder: `manifest.json` and `model.safetensors`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::data::Transform;
use crate::error::{At, Error, Result};
use crate::model_folder::{self, Array, MANIFEST, ModelFormat, TENSORS};

const KIND: &str = "glc";
const VERSION: u32 = 1;
/// The width of the bottleneck.
pub(super) const WIDTH: usize = 256;
/// The number of tensors in a model.
pub(super) const PARTS: usize = 8;
const VARIANCE: &str = "norm.variance";

/// The name and shape of each tensor, in the order of [`GlcModel::parts`].
pub(super) fn layout(dimension: usize, classes: usize) -> [(&'static str, Vec<usize>); PARTS] {
    [
        ("bottleneck.weight", vec![WIDTH, dimension]),
        ("norm.weight", vec![WIDTH]),
        ("norm.bias", vec![WIDTH]),
        ("norm.mean", vec![WIDTH]),
        (VARIANCE, vec![WIDTH]),
        ("classifier.direction", vec![classes, WIDTH]),
        ("classifier.length", vec![classes]),
        ("classifier.bias", vec![classes]),
    ]
}

/// How a manifest writes what is done to a row before the bottleneck.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Scaling {
    /// Nothing.
    None,
    /// The signed square root of each value, then unit length.
    RootUnit,
    /// Each column less its mean at the source, over its deviation there.
    Standard { mean: Vec<f32>, deviation: Vec<f32> },
}

impl From<Option<Transform>> for Scaling {
    fn from(transform: Option<Transform>) -> Self {
        match transform {
            None => Self::None,
            Some(Transform::Rows) => Self::RootUnit,
            Some(Transform::Columns { centre, spread }) => Self::Standard {
                mean: centre,
                deviation: spread,
            },
        }
    }
}

impl From<Scaling> for Option<Transform> {
    fn from(scaling: Scaling) -> Self {
        match scaling {
            Scaling::None => None,
            Scaling::RootUnit => Some(Transform::Rows),
            Scaling::Standard { mean, deviation } => Some(Transform::Columns {
                centre: mean,
                spread: deviation,
            }),
        }
    }
}

/// A bottleneck and a classifier over it, with the threshold at which it answers "unknown".
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GlcModel {
    /// What the columns are, in the caller's words: an extractor's fingerprint, or their names. It is only stored.
    pub features: Option<String>,
    pub(super) classes: Vec<String>,
    pub(super) dimension: usize,
    pub(super) transform: Option<Transform>,
    pub(super) omega: f64,
    pub(super) parts: [Vec<f32>; PARTS],
}

#[derive(Serialize, Deserialize)]
struct GlcManifest {
    #[serde(flatten)]
    format: ModelFormat,
    classes: Vec<String>,
    dimension: usize,
    features: Option<String>,
    scaling: Scaling,
    omega: f64,
    /// Ties the two files together, and shows damage that leaves the tensors well formed.
    blake3: String,
}

impl GlcModel {
    /// The names of the known classes, in the order of the probabilities.
    pub(crate) fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Writes the model's two files into `folder`, which is made if need be.
    pub(crate) fn save(&self, folder: &Path) -> Result<()> {
        let shapes = layout(self.dimension, self.classes.len());
        let arrays: Vec<(&str, Array)> = (shapes.into_iter().zip(self.parts.clone()))
            .map(|((name, shape), values)| (name, Array { shape, values }))
            .collect();
        let tensors = Array::encode(&arrays)?;
        let manifest = GlcManifest {
            format: ModelFormat {
                kind: KIND.into(),
                version: VERSION,
            },
            classes: self.classes.clone(),
            dimension: self.dimension,
            features: self.features.clone(),
            scaling: self.transform.clone().into(),
            omega: self.omega,
            blake3: blake3::hash(&tensors).to_string(),
        };
        model_folder::write(folder, &manifest, &tensors)
    }

    /// Reads and checks a folder that [`GlcModel::save`] wrote, perhaps at another site.
    pub(crate) fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let manifest = check_manifest(
            ModelFormat {
                kind: KIND.into(),
                version: VERSION,
            }
            .read(folder)?,
        )
        .map_err(|cause| Error::in_file(&path, cause))?;
        let path = folder.join(TENSORS);
        let bytes = fs::read(&path).at(&path)?;
        let parts =
            parse_tensors(&bytes, &manifest).map_err(|cause| Error::in_file(&path, cause))?;
        let GlcManifest {
            classes,
            dimension,
            features,
            scaling,
            omega,
            ..
        } = manifest;
        Ok(Self {
            features,
            classes,
            dimension,
            transform: scaling.into(),
            omega,
            parts,
        })
    }
}

/// Says what is wrong with a list of class names.
pub(super) fn check_classes(classes: &[String]) -> std::result::Result<(), String> {
    if classes.len() < 2 {
        return Err(format!(
            "GLC needs at least 2 known classes to tell apart, not {}",
            classes.len()
        ));
    }
    let mut seen = HashSet::new();
    match classes
        .iter()
        .find(|name| name.is_empty() || !seen.insert(*name))
    {
        Some(name) => Err(format!("the class name {name:?} is empty or repeated")),
        None => Ok(()),
    }
}

fn check_manifest(manifest: GlcManifest) -> std::result::Result<GlcManifest, String> {
    check_classes(&manifest.classes)?;
    if manifest.dimension == 0 || !(0.0..=1.0).contains(&manifest.omega) {
        return Err("the dimension must be at least 1, and omega from 0 to 1".into());
    }
    if let Scaling::Standard { mean, deviation } = &manifest.scaling {
        let fits = |values: &[f32]| {
            values.len() == manifest.dimension && values.iter().all(|value| value.is_finite())
        };
        if !fits(mean) || !fits(deviation) || deviation.iter().any(|&value| value <= 0.0) {
            return Err(
                "the scaling needs a mean and a positive deviation for each feature".into(),
            );
        }
    }
    Ok(manifest)
}

fn parse_tensors(
    bytes: &[u8],
    manifest: &GlcManifest,
) -> std::result::Result<[Vec<f32>; PARTS], String> {
    if blake3::hash(bytes).to_string() != manifest.blake3 {
        return Err(format!(
            "it is damaged, or belongs to another {MANIFEST}; copy the model again"
        ));
    }
    let mut parts: [Vec<f32>; PARTS] = Default::default();
    for (part, (name, shape)) in parts
        .iter_mut()
        .zip(layout(manifest.dimension, manifest.classes.len()))
    {
        let array = Array::read(bytes, name)?;
        if array.shape != shape {
            return Err(format!(
                "{MANIFEST} calls for a tensor {name} of shape {shape:?}"
            ));
        }
        if name == VARIANCE && array.values.iter().any(|&value| value < 0.0) {
            return Err(format!("the tensor {name} holds a negative number"));
        }
        *part = array.values;
    }
    Ok(parts)
}
