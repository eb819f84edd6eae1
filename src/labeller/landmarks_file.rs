//! [`Landmarks`] on disk: the model of kind `cda`.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::jury::Jury;
use super::landmarks::{Landmarks, Projection};
use super::{Belief, Candidate};
use crate::data::{Frame, Scale, Schema, Transform};
use crate::error::At;
use crate::math::{Matrix, Subspace};
use crate::model_folder::{self, Array, ModelFormat, TENSORS};
use crate::names::Label;
use crate::{Error, Result};

/// The kind in its manifest.
pub(super) const KIND: &str = "cda";
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Manifest {
    #[serde(flatten)]
    format: ModelFormat,
    classes: Vec<String>,
    features: Schema,
    identities: bool,
    floor: Option<f32>,
    /// Format 1 has no frame, and one jury whose temperature is not stored.
    frame: Option<FrameSizes>,
    #[serde(default)]
    juries: Vec<Voting>,
}

#[derive(Serialize, Deserialize)]
struct FrameSizes {
    radius: f32,
    lift: f32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Voting {
    temperature: f32,
    share: f32,
}

/// The name of one jury's tensor.
fn of_jury(name: &str, jury: usize) -> String {
    if jury == 0 {
        name.to_owned()
    } else {
        format!("{name}.{jury}")
    }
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

    fn beliefs(
        &self,
        jury: usize,
        count: usize,
        classes: usize,
    ) -> std::result::Result<Vec<Belief>, String> {
        let labels = self.matrix(&of_jury("labels", jury), Some(count), Belief::KEPT)?;
        let scores = self.matrix(&of_jury("scores", jury), Some(count), Belief::KEPT)?;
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

    fn projection(&self, manifest: &Manifest) -> std::result::Result<Projection, String> {
        let dimension = manifest.features.dimension;
        let transform = match manifest.features.scale {
            Scale::Columns => Transform::Columns {
                centre: self.line("column_centre", dimension)?,
                spread: self.line("column_spread", dimension)?,
            },
            Scale::Rows | Scale::Auto => Transform::Rows,
        };
        let width = if manifest.frame.is_some() {
            dimension
        } else {
            transform.width(dimension)
        };
        let centre = self.line("centre", width)?;
        let axes = self.matrix("axes", None, width)?;
        let rank = axes.rows();
        let subspace = Subspace {
            variances: self.line("variances", rank)?,
            axes,
        };
        let Some(FrameSizes { radius, lift }) = manifest.frame else {
            return Ok(Projection::Spherical {
                transform,
                centre,
                subspace,
            });
        };
        let frame = Frame {
            transform,
            centre,
            radius,
            subspace,
            weights: self.line("weights", rank)?,
            lift,
        };
        Ok(Projection::Mapped {
            frame,
            w: self.matrix("map", Some(rank + 1), rank + 1)?,
        })
    }

    fn landmarks(&self, manifest: &Manifest) -> std::result::Result<Landmarks, String> {
        let projection = self.projection(manifest)?;
        let (width, votings) = match &projection {
            Projection::Mapped { w, .. } => (w.cols(), manifest.juries.clone()),
            Projection::Spherical { subspace, .. } => {
                let temperature = if manifest.identities { 0.02 } else { 0.05 };
                (
                    subspace.rank(),
                    vec![Voting {
                        temperature,
                        share: 1.0,
                    }],
                )
            }
        };
        if votings.is_empty() || votings.iter().any(|voting| voting.temperature <= 0.0) {
            return Err(
                "the manifest needs at least one jury, each with a positive temperature".into(),
            );
        }
        let mut juries = Vec::new();
        for (number, Voting { temperature, share }) in votings.into_iter().enumerate() {
            let points = self.matrix(&of_jury("landmarks", number), None, width)?;
            let beliefs = self.beliefs(number, points.rows(), manifest.classes.len())?;
            juries.push(Jury {
                share,
                ..Jury::new(points, beliefs, temperature)
            });
        }
        let Manifest {
            features,
            identities,
            floor,
            ..
        } = manifest;
        Ok(Landmarks {
            schema: features.clone(),
            identities: *identities,
            floor: *floor,
            projection,
            juries,
        })
    }
}

impl Jury {
    /// One value of each landmark's candidates, with zeros where it has fewer.
    fn table(&self, value: impl Fn(&Candidate) -> f32) -> Array {
        array(&Matrix::from_fn(
            self.beliefs.len(),
            Belief::KEPT,
            |row, rank| self.beliefs[row].candidates().get(rank).map_or(0.0, &value),
        ))
    }
}

impl Landmarks {
    /// Writes the model's two files into `folder`.
    pub(super) fn save(&self, classes: &[String], folder: &Path) -> Result<()> {
        let mut arrays = Vec::new();
        let mut add = |name: &str, array: Array| arrays.push((name.to_owned(), array));
        let (transform, centre, subspace, frame) = match &self.projection {
            Projection::Spherical {
                transform,
                centre,
                subspace,
            } => (transform, centre, subspace, None),
            Projection::Mapped { frame, w } => {
                add("weights", line(&frame.weights));
                add("map", array(w));
                let sizes = FrameSizes {
                    radius: frame.radius,
                    lift: frame.lift,
                };
                (
                    &frame.transform,
                    &frame.centre,
                    &frame.subspace,
                    Some(sizes),
                )
            }
        };
        add("centre", line(centre));
        add("axes", array(&subspace.axes));
        add("variances", line(&subspace.variances));
        if let Transform::Columns { centre, spread } = transform {
            add("column_centre", line(centre));
            add("column_spread", line(spread));
        }
        for (number, jury) in self.juries.iter().enumerate() {
            add(&of_jury("landmarks", number), array(jury.index.points()));
            add(
                &of_jury("labels", number),
                jury.table(|candidate| candidate.label.column(classes.len()) as f32),
            );
            add(
                &of_jury("scores", number),
                jury.table(|candidate| candidate.score),
            );
        }
        let manifest = Manifest {
            format: format(),
            classes: classes.to_vec(),
            features: self.schema.clone(),
            identities: self.identities,
            floor: self.floor,
            frame,
            juries: self
                .juries
                .iter()
                .map(|jury| Voting {
                    temperature: jury.temperature,
                    share: jury.share,
                })
                .collect(),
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
