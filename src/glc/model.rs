//! A trained model as plain numbers, and its folder: `manifest.json` and `model.safetensors`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::error::{At, Error, Result};
use crate::model_folder::{Format, MANIFEST, TENSORS};

const KIND: &str = "glc";
const VERSION: u32 = 1;
/// The width of the bottleneck.
pub(super) const WIDTH: usize = 256;
/// The number of tensors in a model.
pub(super) const PARTS: usize = 8;
const VARIANCE: &str = "norm.variance";

/// The name and shape of each tensor, in the order of [`Model::parts`].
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

/// What is done to a row before the bottleneck.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Scaling {
    /// Nothing.
    None,
    /// The signed square root of each value, then unit length.
    RootUnit,
    /// Each column less its mean at the source, over its deviation there.
    Standard { mean: Vec<f32>, deviation: Vec<f32> },
}

/// A bottleneck and a classifier over it, with the threshold at which it answers "unknown".
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What the columns are, in the caller's words: an extractor's fingerprint, or their names. It is only stored.
    pub features: Option<String>,
    pub(super) classes: Vec<String>,
    pub(super) dimension: usize,
    pub(super) scaling: Scaling,
    pub(super) omega: f64,
    pub(super) parts: [Vec<f32>; PARTS],
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    #[serde(flatten)]
    format: Format,
    classes: Vec<String>,
    dimension: usize,
    features: Option<String>,
    scaling: Scaling,
    omega: f64,
    /// Ties the two files together, and shows damage that leaves the tensors well formed.
    blake3: String,
}

impl Model {
    /// The names of the known classes, in the order of the probabilities.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The number of features in a row.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// Writes the model's two files into `folder`, which is made if need be.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let failed = |cause: &dyn std::fmt::Display| Error::Compute(format!("cannot encode the model: {cause}"));
        let bytes = self.parts.each_ref().map(|part| part.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>());
        let tensors = (layout(self.dimension, self.classes.len()).into_iter().zip(&bytes))
            .map(|((name, shape), bytes)| Ok((name, TensorView::new(Dtype::F32, shape, bytes)?)))
            .collect::<std::result::Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize(views, None))
            .map_err(|cause| failed(&cause))?;
        let manifest = Manifest {
            format: Format { kind: KIND.into(), version: VERSION },
            classes: self.classes.clone(),
            dimension: self.dimension,
            features: self.features.clone(),
            scaling: self.scaling.clone(),
            omega: self.omega,
            blake3: blake3::hash(&tensors).to_string(),
        };
        let manifest = serde_json::to_string_pretty(&manifest).map_err(|cause| failed(&cause))? + "\n";
        fs::create_dir_all(folder).at(folder)?;
        fs::write(folder.join(TENSORS), tensors).at(&folder.join(TENSORS))?;
        fs::write(folder.join(MANIFEST), manifest).at(&folder.join(MANIFEST))
    }

    /// Reads and checks a folder that [`Model::save`] wrote, perhaps at another site.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let manifest = check_manifest(Format { kind: KIND.into(), version: VERSION }.read(folder)?)
            .map_err(|cause| Error::in_file(&path, cause))?;
        let path = folder.join(TENSORS);
        let bytes = fs::read(&path).at(&path)?;
        let parts = parse_tensors(&bytes, &manifest).map_err(|cause| Error::in_file(&path, cause))?;
        let Manifest { classes, dimension, features, scaling, omega, .. } = manifest;
        Ok(Self { features, classes, dimension, scaling, omega, parts })
    }
}

/// Says what is wrong with a list of class names.
pub(super) fn check_classes(classes: &[String]) -> std::result::Result<(), String> {
    if classes.len() < 2 {
        return Err(format!("GLC needs at least 2 known classes to tell apart, not {}", classes.len()));
    }
    let mut seen = HashSet::new();
    match classes.iter().find(|name| name.is_empty() || !seen.insert(*name)) {
        Some(name) => Err(format!("the class name {name:?} is empty or repeated")),
        None => Ok(()),
    }
}

fn check_manifest(manifest: Manifest) -> std::result::Result<Manifest, String> {
    check_classes(&manifest.classes)?;
    if manifest.dimension == 0 || !(0.0..=1.0).contains(&manifest.omega) {
        return Err("the dimension must be at least 1, and omega from 0 to 1".into());
    }
    if let Scaling::Standard { mean, deviation } = &manifest.scaling {
        let fits = |values: &[f32]| values.len() == manifest.dimension && values.iter().all(|value| value.is_finite());
        if !fits(mean) || !fits(deviation) || deviation.iter().any(|&value| value <= 0.0) {
            return Err("the scaling needs a mean and a positive deviation for each feature".into());
        }
    }
    Ok(manifest)
}

fn parse_tensors(bytes: &[u8], manifest: &Manifest) -> std::result::Result<[Vec<f32>; PARTS], String> {
    if blake3::hash(bytes).to_string() != manifest.blake3 {
        return Err(format!("it is damaged, or belongs to another {MANIFEST}; copy the model again"));
    }
    let tensors = SafeTensors::deserialize(bytes).map_err(|cause| format!("not a safetensors file: {cause}"))?;
    let mut parts: [Vec<f32>; PARTS] = Default::default();
    for (part, (name, shape)) in parts.iter_mut().zip(layout(manifest.dimension, manifest.classes.len())) {
        let view = tensors.tensor(name).ok().filter(|view| view.dtype() == Dtype::F32 && view.shape() == shape);
        let view = view.ok_or_else(|| format!("{MANIFEST} calls for a float32 tensor {name} of shape {shape:?}"))?;
        *part = view.data().as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect();
        if let Some(value) = part.iter().find(|&&value| !value.is_finite() || name == VARIANCE && value < 0.0) {
            return Err(format!("the tensor {name} holds {value}"));
        }
    }
    Ok(parts)
}
