//! Labels any row by itself, from a few landmarks that stand for the labelled sample.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::jury::Jury;
use super::{Belief, Choice, Inference, Rows};
use crate::data::{Dataset, Foreign, Frame, Gap, Schema, Transform};
use crate::math::{Matrix, Subspace};
use crate::names::Label;
use crate::privacy::Survey;
use crate::progress::Progress;
use crate::{Error, Result};

/// How a model turns rows into points.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Projection {
    /// The site's frame, and then its map.
    Mapped { frame: Frame, w: Matrix },
    /// That of format 1: directions from a centre on the sphere, partly whitened.
    Spherical {
        transform: Transform,
        centre: Vec<f32>,
        subspace: Subspace,
    },
}

impl Projection {
    fn points(&self, raw: Matrix, gaps: &[Gap], foreign: &Foreign) -> Result<Matrix> {
        match self {
            Self::Mapped { frame, w } => {
                let coordinates = frame.coordinates(&frame.adopt_rows(raw, gaps, foreign)?);
                Ok(frame.points(&coordinates).times(w).normalised())
            }
            Self::Spherical {
                transform,
                centre,
                subspace,
            } => {
                let mut points =
                    subspace.coordinates(&transform.apply(raw).directions_from(centre));
                let weights = subspace.weights(subspace.noise());
                for point in points.iter_mut() {
                    point
                        .iter_mut()
                        .zip(&weights)
                        .for_each(|(value, weight)| *value *= weight);
                }
                Ok(points.normalised())
            }
        }
    }
}

/// A nearest-neighbour classifier over landmarks, which are means of the site's rows or the rows themselves, in few
/// dimensions. It is as private as the rows are.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Landmarks {
    /// What features it takes.
    pub schema: Schema,
    /// Whether the classes are individuals.
    pub identities: bool,
    /// A row that is less similar than this to every landmark is unknown. None if no row may be.
    pub floor: Option<f32>,
    pub projection: Projection,
    /// The first stands for the sample. A second holds the labelled rows, where the sample could not.
    pub juries: Vec<Jury>,
}

impl Landmarks {
    /// From what was inferred about a sample of the `site`'s rows, whose `given` labels are trusted.
    pub(super) fn new(
        site: &Rows,
        inference: &Inference,
        given: &[Option<Label>],
        choice: &Choice,
    ) -> Self {
        let identities = choice.settings.identities;
        let jury = if identities {
            Jury::of_individuals(inference, given)
        } else {
            Jury::of_sample(inference)
        };
        Self {
            schema: site.schema(),
            identities,
            floor: (!choice.no_unknown).then_some(inference.floor),
            projection: Projection::Mapped {
                frame: site.survey.frame.clone(),
                w: inference.map.clone(),
            },
            juries: vec![jury],
        }
    }

    fn own_points(&self, survey: &Survey, rows: &[u32]) -> Matrix {
        match &self.projection {
            Projection::Mapped { w, .. } => survey.points(rows).times(w).normalised(),
            Projection::Spherical { .. } => {
                unreachable!("a model of format 1 is only ever read from its files")
            }
        }
    }

    /// Takes in every `given` label of the `classes` that had more than the sample could hold.
    pub(super) fn learn_from_labels(
        &mut self,
        survey: &Survey,
        given: &[Option<Label>],
        classes: &BTreeSet<Label>,
    ) {
        let labelled = survey.order.iter().filter_map(|&row| {
            Some((
                row,
                given[row as usize].filter(|label| classes.contains(label))?,
            ))
        });
        let (rows, labels): (Vec<u32>, Vec<Label>) = labelled.unzip();
        let second = Jury::of_labels(self.own_points(survey, &rows), &labels, &self.juries[0]);
        self.juries.push(second);
    }

    /// Takes the unknown label out of every vote.
    pub(super) fn forget_unknown(&mut self) -> Result<()> {
        self.floor = None;
        self.juries = self
            .juries
            .iter()
            .filter_map(Jury::without_unknown)
            .collect();
        match self.juries.is_empty() {
            true => Err(Error::Input(
                "`no_unknown` leaves nothing, as this model knows no class".into(),
            )),
            false => Ok(()),
        }
    }

    /// The belief about each of `points`.
    fn vote(&self, points: &Matrix) -> Vec<Belief> {
        let mut beliefs = self.juries[0].vote(points, self.floor);
        self.juries[1..]
            .iter()
            .for_each(|jury| jury.revise(points, &mut beliefs));
        beliefs
    }

    /// A belief about each of the site's own `rows`.
    pub(super) fn predict_own(
        &self,
        survey: &Survey,
        rows: &[u32],
        progress: &dyn Progress,
    ) -> Vec<Belief> {
        let done = AtomicUsize::new(0);
        let blocks = survey.stream(rows, |block| {
            progress.advance(done.fetch_add(block.len(), Ordering::Relaxed), rows.len());
            self.vote(&self.own_points(survey, block))
        });
        blocks.into_iter().flatten().collect()
    }

    /// Says which columns `dataset` lacks, if the model does without them.
    pub(super) fn note_on(&self, dataset: &Dataset) -> Option<String> {
        let missing = self
            .schema
            .describe_missing(&Schema::of(dataset, self.schema.scale), dataset)?;
        Some(format!(
            "the data lacks {missing} of the model, so the labels rest on the others"
        ))
    }

    /// A belief about each row of `dataset`. It depends on no other row, except those of its track.
    pub(super) fn predict(
        &self,
        dataset: &Dataset,
        progress: &dyn Progress,
    ) -> Result<Vec<Belief>> {
        if let Projection::Spherical { .. } = self.projection {
            self.schema.check_model_fits(dataset)?;
        }
        let foreign = self.schema.fit_for_model(dataset)?;
        let done = AtomicUsize::new(0);
        let blocks: Vec<Vec<Belief>> = (dataset.features.blocks().into_par_iter())
            .map(|block| {
                progress.advance(
                    done.fetch_add(block.len(), Ordering::Relaxed),
                    dataset.rows(),
                );
                let gaps = dataset.features.gaps_in(block.clone());
                let raw = dataset.features.select(block);
                Ok(self.vote(&self.projection.points(raw, &gaps, &foreign)?))
            })
            .collect::<Result<_>>()?;
        let mut beliefs: Vec<Belief> = blocks.into_iter().flatten().collect();
        dataset
            .features
            .hollow_rows()
            .for_each(|row| beliefs[row].cap(Belief::OF_WILD_ROW));
        if self.identities && dataset.groups.is_some() {
            agree_within_groups(
                &mut beliefs,
                &dataset.group_numbers(),
                &vec![None; dataset.rows()],
            );
        }
        Ok(beliefs)
    }
}

/// Gives all the rows of a track one belief: its given label, or else the mean of theirs.
pub(super) fn agree_within_groups(beliefs: &mut [Belief], groups: &[u32], given: &[Option<Label>]) {
    let mut members = BTreeMap::<u32, Vec<usize>>::new();
    groups
        .iter()
        .enumerate()
        .for_each(|(row, &group)| members.entry(group).or_default().push(row));
    for rows in members.values().filter(|rows| rows.len() > 1) {
        let mean = Belief::from_weights(rows.iter().flat_map(|&row| beliefs[row].weighted(1.0)));
        let stated = rows
            .iter()
            .find_map(|&row| given[row])
            .filter(|&label| label != mean.best().label);
        let agreed = stated.map_or(mean, Belief::certain);
        rows.iter().for_each(|&row| beliefs[row] = agreed.clone());
    }
}
