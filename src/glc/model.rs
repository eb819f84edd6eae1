//! A trained model as plain numbers, and its folder: `manifest.json`, `model.safetensors` and perhaps `backbone`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::exemplars::Exemplars;
use super::preparation::{Centring, Preparation};
use crate::data::Transform;
use crate::embed::{Backbone, Tuned};
use crate::error::{At, Error, Result};
use crate::math::Matrix;
use crate::model_folder::{self, Array, BACKBONE, MANIFEST, ModelFormat, TENSORS};

const KIND: &str = "glc";
const VERSION: u32 = 2;
/// The width of the bottleneck.
pub(super) const WIDTH: usize = 256;
/// The number of tensors in a model.
pub(super) const PARTS: usize = 8;
const VARIANCE: &str = "norm.variance";
const CENTRE: &str = "input.centre";
const EXEMPLARS: &str = "exemplars";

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
    /// What makes its features from pictures, if that was fine-tuned.
    pub backbone: Option<Tuned>,
    pub(super) classes: Vec<String>,
    pub(super) dimension: usize,
    pub(super) preparation: Preparation,
    /// Whether the bottleneck's negative values become zero. The paper's stay, but its backbone is tuned too; on frozen
    /// features a linear model could reject only the rows between its classes.
    pub(super) is_rectified: bool,
    pub(super) exemplars: Exemplars,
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
    /// Format 1 lacks these three. With a gain, the tensors have a centre.
    #[serde(default)]
    gain: Option<f32>,
    #[serde(default)]
    rectified: bool,
    #[serde(default)]
    exemplar_classes: Vec<usize>,
    backbone: Option<BackboneRecord>,
    omega: f64,
    /// Ties the two files together, and shows damage that leaves the tensors well formed.
    blake3: String,
}

#[derive(Serialize, Deserialize)]
struct BackboneRecord {
    name: Backbone,
    blake3: String,
}

/// The file at `path`, if it has the `hash` that the manifest gives.
fn read_whole(path: &Path, hash: &str) -> Result<Vec<u8>> {
    let bytes = fs::read(path).at(path)?;
    if blake3::hash(&bytes).to_string() != hash {
        let cause =
            format!("it is damaged, or belongs to another {MANIFEST}; copy the model again");
        return Err(Error::in_file(path, cause));
    }
    Ok(bytes)
}

impl GlcModel {
    /// The names of the known classes, in the order of the probabilities.
    pub(crate) fn classes(&self) -> &[String] {
        &self.classes
    }

    pub(crate) fn has_weights_of(&self, other: &Self) -> bool {
        self.parts == other.parts
    }

    /// Writes the model's files into `folder`, which is made if need be.
    pub(crate) fn save(&self, folder: &Path) -> Result<()> {
        let shapes = layout(self.dimension, self.classes.len());
        let mut arrays: Vec<(&str, Array)> = (shapes.into_iter().zip(self.parts.clone()))
            .map(|((name, shape), values)| (name, Array { shape, values }))
            .collect();
        let Preparation {
            transform,
            centring,
        } = self.preparation.clone();
        let gain = centring.as_ref().map(|centring| centring.gain);
        arrays.extend(centring.map(|centring| {
            (
                CENTRE,
                Array {
                    shape: vec![self.dimension],
                    values: centring.centre,
                },
            )
        }));
        let Exemplars {
            points,
            classes: exemplar_classes,
        } = self.exemplars.clone();
        if !exemplar_classes.is_empty() {
            arrays.push((
                EXEMPLARS,
                Array {
                    shape: vec![points.rows(), points.cols()],
                    values: points.into_values(),
                },
            ));
        }
        let tensors = Array::encode(&arrays)?;
        let manifest = GlcManifest {
            format: ModelFormat {
                kind: KIND.into(),
                version: VERSION,
            },
            classes: self.classes.clone(),
            dimension: self.dimension,
            features: self.features.clone(),
            scaling: transform.into(),
            gain,
            rectified: self.is_rectified,
            exemplar_classes,
            backbone: self.backbone.as_ref().map(|tuned| BackboneRecord {
                name: tuned.backbone,
                blake3: blake3::hash(&tuned.file).to_string(),
            }),
            omega: self.omega,
            blake3: blake3::hash(&tensors).to_string(),
        };
        if let Some(tuned) = &self.backbone {
            let inner = folder.join(BACKBONE);
            fs::create_dir_all(&inner).at(&inner)?;
            let path = inner.join(TENSORS);
            fs::write(&path, &*tuned.file).at(&path)?;
        }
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
        let mut backbone = None;
        if let Some(record) = &manifest.backbone {
            let file = read_whole(&folder.join(BACKBONE).join(TENSORS), &record.blake3)?;
            backbone = Some(Tuned {
                backbone: record.name,
                file: file.into(),
            });
        }
        let path = folder.join(TENSORS);
        let bytes = read_whole(&path, &manifest.blake3)?;
        let model = Self::parse(&bytes, manifest).map_err(|cause| Error::in_file(&path, cause))?;
        Ok(Self { backbone, ..model })
    }

    fn parse(bytes: &[u8], manifest: GlcManifest) -> std::result::Result<Self, String> {
        let GlcManifest {
            classes,
            dimension,
            exemplar_classes,
            ..
        } = manifest;
        let tensor = |name: &str, shape: &[usize]| {
            let array = Array::read(bytes, name)?;
            if array.shape != shape {
                return Err(format!(
                    "{MANIFEST} calls for a tensor {name} of shape {shape:?}"
                ));
            }
            if name == VARIANCE && array.values.iter().any(|&value| value < 0.0) {
                return Err(format!("the tensor {name} holds a negative number"));
            }
            Ok(array.values)
        };
        let mut parts: [Vec<f32>; PARTS] = Default::default();
        for (part, (name, shape)) in parts.iter_mut().zip(layout(dimension, classes.len())) {
            *part = tensor(name, &shape)?;
        }
        let centring = manifest
            .gain
            .map(|gain| tensor(CENTRE, &[dimension]).map(|centre| Centring { centre, gain }));
        let mut exemplars = Exemplars::default();
        if let count @ 1.. = exemplar_classes.len() {
            let points = Matrix::new(count, dimension, tensor(EXEMPLARS, &[count, dimension])?);
            exemplars = Exemplars {
                points,
                classes: exemplar_classes,
            };
        }
        Ok(Self {
            features: manifest.features,
            backbone: None,
            classes,
            dimension,
            preparation: Preparation {
                transform: manifest.scaling.into(),
                centring: centring.transpose()?,
            },
            is_rectified: manifest.rectified,
            exemplars,
            omega: manifest.omega,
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
    let is_stray = |&class: &usize| class >= manifest.classes.len();
    if manifest.exemplar_classes.iter().any(is_stray)
        || manifest.gain.is_some_and(|gain| !gain.is_normal())
    {
        return Err("each exemplar needs one of the classes, and the gain must be a number".into());
    }
    Ok(manifest)
}
