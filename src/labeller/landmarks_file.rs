//! [`Landmarks`] on disk: the model of kind `cda`.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::landmarks::Landmarks;
use super::{Belief, Candidate};
use crate::data::{Scale, Schema, Transform};
use crate::error::At;
use crate::math::{Matrix, Subspace};
use crate::model_folder::{self, Array, ModelFormat, TENSORS};
use crate::names::Label;
use crate::{Error, Result};

/// The kind in its manifest.
pub(super) const KIND: &str = "cda";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Manifest {
    #[serde(flatten)]
    format: ModelFormat,
    classes: Vec<String>,
    features: Schema,
    identities: bool,
    floor: f32,
}

fn format() -> ModelFormat {
    ModelFormat {
        kind: KIND.into(),
        version: VERSION,
    }
}

fn array(matrix: &Matrix) -> Array {
    Array {
        shape: vec![matrix.rows(), matrix.cols()],
        values: matrix.values().to_vec(),
    }
}

fn line(values: &[f32]) -> Array {
    Array {
        shape: vec![1, values.len()],
        values: values.to_vec(),
    }
}

/// The bytes of a safetensors file, whose matrices must have the shapes that the manifest implies.
struct Tensors<'a>(&'a [u8]);

impl Tensors<'_> {
    fn matrix(
        &self,
        name: &str,
        rows: Option<usize>,
        cols: usize,
    ) -> std::result::Result<Matrix, String> {
        let Array { shape, values } = Array::read(self.0, name)?;
        match shape[..] {
            [height, width]
                if !values.is_empty()
                    && width == cols
                    && rows.is_none_or(|rows| rows == height) =>
            {
                Ok(Matrix::new(height, width, values))
            }
            _ => Err(format!(
                "the tensor {name} is not of the shape that the manifest implies"
            )),
        }
    }

    fn line(&self, name: &str, length: usize) -> std::result::Result<Vec<f32>, String> {
        self.matrix(name, Some(1), length).map(Matrix::into_values)
    }

    fn beliefs(&self, count: usize, classes: usize) -> std::result::Result<Vec<Belief>, String> {
        let labels = self.matrix("labels", Some(count), Belief::KEPT)?;
        let scores = self.matrix("scores", Some(count), Belief::KEPT)?;
        let mut beliefs = Vec::new();
        for (labels, scores) in labels.iter().zip(scores.iter()) {
            let candidates = (labels.iter().zip(scores)).map(|(&column, &score)| Candidate {
                label: Label::from_column(column as usize, classes),
                score,
            });
            beliefs.push(Belief::from_ranked(
                candidates.filter(|candidate| candidate.score > 0.0),
            ));
        }
        Ok(beliefs)
    }

    fn landmarks(&self, manifest: &Manifest) -> std::result::Result<Landmarks, String> {
        let schema = manifest.features.clone();
        let axes = self.matrix("axes", None, schema.width())?;
        let points = self.matrix("landmarks", None, axes.rows())?;
        let transform = match schema.scale {
            Scale::Columns => Transform::Columns {
                centre: self.line("column_centre", schema.dimension)?,
                spread: self.line("column_spread", schema.dimension)?,
            },
            Scale::Rows | Scale::Auto => Transform::Rows,
        };
        Ok(Landmarks {
            beliefs: self.beliefs(points.rows(), manifest.classes.len())?,
            centre: self.line("centre", schema.width())?,
            subspace: Subspace {
                variances: self.line("variances", axes.rows())?,
                axes,
            },
            identities: manifest.identities,
            floor: manifest.floor,
            schema,
            transform,
            points,
        })
    }
}

impl Landmarks {
    /// One value of each landmark's candidates, with zeros where it has fewer.
    fn table(&self, value: impl Fn(&Candidate) -> f32) -> Array {
        array(&Matrix::from_fn(
            self.beliefs.len(),
            Belief::KEPT,
            |row, rank| self.beliefs[row].candidates().get(rank).map_or(0.0, &value),
        ))
    }

    /// Writes the model's two files into `folder`.
    pub(crate) fn save(&self, classes: &[String], folder: &Path) -> Result<()> {
        let mut arrays = vec![
            ("centre", line(&self.centre)),
            ("axes", array(&self.subspace.axes)),
            ("variances", line(&self.subspace.variances)),
            ("landmarks", array(&self.points)),
            (
                "labels",
                self.table(|candidate| candidate.label.column(classes.len()) as f32),
            ),
            ("scores", self.table(|candidate| candidate.score)),
        ];
        if let Transform::Columns { centre, spread } = &self.transform {
            arrays.extend([
                ("column_centre", line(centre)),
                ("column_spread", line(spread)),
            ]);
        }
        let manifest = Manifest {
            format: format(),
            classes: classes.to_vec(),
            features: self.schema.clone(),
            identities: self.identities,
            floor: self.floor,
        };
        model_folder::write(folder, &manifest, &Array::encode(&arrays)?)
    }

    /// Reads and checks what [`Landmarks::save`] wrote, and gives the classes too.
    pub(crate) fn load(folder: &Path) -> Result<(Vec<String>, Self)> {
        let manifest: Manifest = format().read(folder)?;
        let path = folder.join(TENSORS);
        let bytes = fs::read(&path).at(&path)?;
        let landmarks = Tensors(&bytes)
            .landmarks(&manifest)
            .map_err(|cause| Error::in_file(&path, cause))?;
        Ok((manifest.classes, landmarks))
    }
}
