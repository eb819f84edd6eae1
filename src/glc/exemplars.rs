//! Where a source model's classes lay: means of several rows each, in the network's input.

use rand::seq::SliceRandom;

use crate::math::{Matrix, Neighbours, Rng, vector};

/// A class gets one for this many rows, as it may have several forms, and at most this many.
const ROWS_EACH: usize = 20;
const MOST: usize = 6;
/// A model may go to another site, so no mean in it is of fewer rows than a cell.
const LEAST_ROWS: usize = 10;
/// The rows of a class that are enough to place them.
const SAMPLE: usize = 600;
const ROUNDS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Exemplars {
    pub points: Matrix,
    /// The class of each point. A class with few rows has none.
    pub classes: Vec<usize>,
}

/// K-means of shuffled `rows`, less any centre that few are nearest to.
fn centres(rows: &Matrix) -> Matrix {
    let mut centres = rows.select(0..(rows.rows() / ROWS_EACH).clamp(1, MOST));
    for round in 0..ROUNDS {
        let nearest = Neighbours::closest(rows, &centres).into_iter().flatten();
        let mut members = vector::members(nearest.map(|(centre, _)| centre), centres.rows());
        let least = if round < ROUNDS / 2 { 1 } else { LEAST_ROWS };
        members.retain(|members| members.len() >= least);
        centres = Matrix::from_rows(
            rows.cols(),
            members.into_iter().map(|members| rows.mean_of(members)),
        );
    }
    centres
}

impl Exemplars {
    fn push(&mut self, point: &[f32], class: usize) {
        if self.classes.is_empty() {
            self.points = Matrix::zeros(0, point.len());
        }
        self.points.push(point);
        self.classes.push(class);
    }

    /// From rows with these `labels`, of which `prepared` gives any as the network sees them.
    pub(super) fn of(
        labels: &[usize],
        classes: usize,
        prepared: impl Fn(&[usize]) -> Matrix,
        rng: &mut Rng,
    ) -> Self {
        let mut members = vector::members(labels.iter().copied(), classes + 1);
        let mut all = Self::default();
        for (class, rows) in members
            .iter_mut()
            .enumerate()
            .take(classes)
            .filter(|(_, rows)| rows.len() >= LEAST_ROWS)
        {
            for centre in centres(&prepared(rows.partial_shuffle(rng, SAMPLE).0)).iter() {
                all.push(centre, class);
            }
        }
        all
    }

    /// The same, and for each class that has none the mean of the `count` `rows` that have its highest `chances`.
    pub(super) fn completed(mut self, rows: &Matrix, chances: &Matrix, count: usize) -> Self {
        for (class, chances) in chances.transposed().iter().enumerate() {
            if !self.classes.contains(&class) {
                self.push(&rows.mean_of(vector::largest(chances, count)), class);
            }
        }
        self
    }

    /// The mean of the points of `class`.
    pub(super) fn mean(&self, class: usize) -> Vec<f32> {
        self.points
            .mean_of((0..self.classes.len()).filter(|&point| self.classes[point] == class))
    }

    /// For each of `rows` and each of the `classes`, the cosine with its nearest point.
    pub(super) fn cosines(&self, rows: &Matrix, classes: usize) -> Matrix {
        let all = rows
            .clone()
            .normalised()
            .dots(&self.points.clone().normalised());
        let mut nearest = Matrix::from_fn(rows.rows(), classes, |_, _| -1.0);
        for (nearest, cosines) in nearest.iter_mut().zip(all.iter()) {
            for (&class, &cosine) in self.classes.iter().zip(cosines) {
                nearest[class] = cosine.max(nearest[class]);
            }
        }
        nearest
    }
}
