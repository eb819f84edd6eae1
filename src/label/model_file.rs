//! A [`Model`] on disk: safetensors, with a small JSON manifest.

use std::fs;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::Model;
use crate::cda::{Belief, Candidate};
use crate::cells::{Scale, Schema, Transform};
use crate::error::At;
use crate::math::{Matrix, Subspace};
use crate::model_folder::{Format, MANIFEST, TENSORS};
use crate::names::Label;
use crate::{Error, Result};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Manifest {
    #[serde(flatten)]
    format: Format,
    classes: Vec<String>,
    features: Schema,
    identities: bool,
    floor: f32,
}

impl Model {
    /// Its kind in a manifest.
    pub const KIND: &str = "cda";

    /// Writes the model's two files into `folder`.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let line = |values: &[f32]| Matrix::from_rows(values.len(), [values]);
        let table = |value: &dyn Fn(&Candidate) -> f32| {
            Matrix::from_fn(self.beliefs.len(), Belief::KEPT, |row, rank| {
                self.beliefs[row].candidates().get(rank).map_or(0.0, value)
            })
        };
        let mut tensors = vec![
            ("centre", line(&self.centre)),
            ("axes", self.subspace.axes.clone()),
            ("variances", line(&self.subspace.variances)),
            ("landmarks", self.landmarks.clone()),
            ("labels", table(&|candidate| candidate.label.column(self.classes.len()) as f32)),
            ("scores", table(&|candidate| candidate.score)),
        ];
        if let Transform::Columns { centre, spread } = &self.transform {
            tensors.extend([("column_centre", line(centre)), ("column_spread", line(spread))]);
        }
        let bytes: Vec<Vec<u8>> =
            tensors.iter().map(|(_, m)| m.values().iter().flat_map(|value| value.to_le_bytes()).collect()).collect();
        let views = tensors
            .iter()
            .zip(&bytes)
            .map(|((name, m), bytes)| Ok((name, TensorView::new(Dtype::F32, vec![m.rows(), m.cols()], bytes)?)));
        let encoded =
            views.collect::<std::result::Result<Vec<_>, _>>().and_then(|views| safetensors::serialize(views, None));
        let manifest = Manifest {
            format: Format { kind: Self::KIND.into(), version: VERSION },
            classes: self.classes.clone(),
            features: self.schema.clone(),
            identities: self.identities,
            floor: self.floor,
        };
        fs::create_dir_all(folder).at(folder)?;
        fs::write(folder.join(TENSORS), encoded.map_err(|error| Error::Compute(error.to_string()))?).at(folder)?;
        fs::write(folder.join(MANIFEST), format!("{:#}\n", serde_json::json!(manifest))).at(folder)
    }

    /// Reads and checks what [`Model::save`] wrote.
    pub fn load(folder: &Path) -> Result<Self> {
        let (manifest, path) =
            (Format { kind: Self::KIND.into(), version: VERSION }.read(folder)?, folder.join(TENSORS));
        Self::assemble(manifest, &fs::read(&path).at(&path)?).map_err(|cause| Error::in_file(&path, cause))
    }

    fn assemble(
        Manifest { classes, features, identities, floor, .. }: Manifest,
        bytes: &[u8],
    ) -> std::result::Result<Self, String> {
        let file = SafeTensors::deserialize(bytes).map_err(|error| error.to_string())?;
        let tensor = |name: &str, rows: Option<usize>, cols: usize| {
            let view = file.tensor(name).map_err(|error| error.to_string())?;
            let values: Vec<f32> = view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
            match *view.shape() {
                [r, c]
                    if view.dtype() == Dtype::F32
                        && r * c > 0
                        && c == cols
                        && rows.is_none_or(|rows| rows == r)
                        && values.iter().all(|v| v.is_finite()) =>
                {
                    Ok(Matrix::new(r, c, values))
                }
                _ => Err(format!("the tensor {name} is not finite float32 of the shape that the manifest implies")),
            }
        };
        let line = |name: &str, cols: usize| tensor(name, Some(1), cols).map(Matrix::into_values);
        let axes = tensor("axes", None, features.width())?;
        let landmarks = tensor("landmarks", None, axes.rows())?;
        let [labels, scores] = ["labels", "scores"].map(|name| tensor(name, Some(landmarks.rows()), Belief::KEPT));
        let belief = |(labels, scores): (&[f32], &[f32])| {
            let candidates = labels.iter().zip(scores).filter(|(_, score)| **score > 0.0);
            Belief::from_ranked(candidates.map(|(&column, &score)| Candidate {
                label: Label::from_column(column as usize, classes.len()),
                score,
            }))
        };
        let transform = match features.scale {
            Scale::Columns => Transform::Columns {
                centre: line("column_centre", features.dimension)?,
                spread: line("column_spread", features.dimension)?,
            },
            Scale::Rows | Scale::Auto => Transform::Rows,
        };
        Ok(Self {
            beliefs: labels?.iter().zip(scores?.iter()).map(belief).collect(),
            centre: line("centre", features.width())?,
            subspace: Subspace { variances: line("variances", axes.rows())?, axes },
            schema: features,
            classes,
            identities,
            floor,
            transform,
            landmarks,
        })
    }
}
