//! Labels any row by itself, from the labelled sample.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::{Belief, Inference, Rows};
use crate::Result;
use crate::data::{Dataset, Features, Schema, Transform};
use crate::math::{Matrix, Neighbour, Neighbours, Subspace};
use crate::names::Label;
use crate::progress::Progress;

/// Landmarks that vote on a row.
const VOTERS: usize = 12;

/// A nearest-neighbour classifier over landmarks, which are the site's own rows in few dimensions.
/// It is as private as the rows are.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Landmarks {
    /// What features it takes.
    pub schema: Schema,
    /// Whether the classes are individuals.
    pub identities: bool,
    /// A row that is less similar than this to every landmark is unknown.
    pub floor: f32,
    pub transform: Transform,
    pub centre: Vec<f32>,
    pub subspace: Subspace,
    pub points: Matrix,
    pub beliefs: Vec<Belief>,
}

impl Landmarks {
    /// From what was inferred about a sample of `rows`, whose `given` labels are trusted.
    pub(crate) fn new(
        rows: &Rows,
        inference: &Inference,
        given: &[Option<Label>],
        identities: bool,
    ) -> Self {
        let beliefs = inference.beliefs.iter().zip(given);
        Self {
            schema: rows.schema(),
            identities,
            floor: inference.floor,
            transform: rows.survey.transform.clone(),
            centre: rows.survey.centre.clone(),
            subspace: rows.survey.subspace.clone(),
            points: inference.smoothed.clone(),
            beliefs: beliefs
                .map(|(belief, given)| given.map_or_else(|| belief.clone(), Belief::certain))
                .collect(),
        }
    }

    /// Adds the peers' templates of individuals, who may pass this site only later.
    pub(crate) fn add_templates(&mut self, templates: &Matrix, classes: &[usize]) {
        self.points.append(templates);
        self.beliefs.extend(
            classes
                .iter()
                .map(|&class| Belief::certain(Label::Class(class))),
        );
    }

    /// A belief about each row of `dataset`. It depends on no other row, except those of its track.
    pub(crate) fn predict(
        &self,
        dataset: &Dataset,
        progress: &dyn Progress,
    ) -> Result<Vec<Belief>> {
        self.schema.check_model_fits(dataset)?;
        let mut beliefs = self.predict_each(&dataset.features, progress);
        if self.identities && dataset.groups.is_some() {
            agree_within_groups(
                &mut beliefs,
                &dataset.group_numbers(),
                &vec![None; dataset.rows()],
            );
        }
        Ok(beliefs)
    }

    pub(crate) fn predict_each(&self, features: &Features, progress: &dyn Progress) -> Vec<Belief> {
        let done = AtomicUsize::new(0);
        let block = |rows| {
            let directions = self
                .transform
                .apply(features.select(rows))
                .directions_from(&self.centre);
            let points = self
                .subspace
                .balanced(self.subspace.coordinates(&directions));
            let near = Neighbours::among(&points, &self.points, VOTERS).0;
            progress.advance(
                done.fetch_add(near.len(), Ordering::Relaxed) + near.len(),
                features.rows(),
            );
            near.into_iter().map(|near| self.vote(&near))
        };
        features
            .blocks()
            .into_par_iter()
            .flat_map_iter(block)
            .collect()
    }

    /// The unknown label votes too, as a landmark at the floor, and so wins where nothing is near.
    fn vote(&self, near: &[Neighbour]) -> Belief {
        let temperature = if self.identities { 0.02 } else { 0.05 };
        let top = near
            .first()
            .map_or(self.floor, |nearest| nearest.similarity.max(self.floor));
        let weight = |similarity: f32| ((similarity - top) / temperature).exp();
        let votes = near
            .iter()
            .flat_map(|near| self.beliefs[near.index].weighted(weight(near.similarity)));
        Belief::from_weights(votes.chain([(Label::Unknown, weight(self.floor))]))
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
