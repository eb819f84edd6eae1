//! The rival that uses the unlabelled rows: a classifier's probabilities, smoothed over each site's neighbour graph.

use super::published::Pool;
use crate::labeller::Belief;
use crate::math::{Matrix, Neighbours, Walk};
use crate::names::Label;

/// The usual settings of label spreading: the neighbours, the share that comes from them, and enough steps to settle.
const NEIGHBOURS: usize = 8;
const SHARE: f32 = 0.8;
const STEPS: usize = 15;
/// A given label counts as this many guesses.
const GIVEN_WEIGHT: f32 = 3.0;

/// A belief about each pooled row, from what a classifier has `guessed` about it and its neighbours.
pub(super) fn spread(pool: &Pool, guessed: &[Belief]) -> Vec<Belief> {
    let classes = pool
        .given
        .iter()
        .flatten()
        .filter_map(|label| label.class())
        .max()
        .map_or(0, |last| last + 1);
    let mut beliefs = Vec::new();
    for rows in [0, 1].map(|side| pool.part(side)) {
        let seeds = Matrix::from_fn(rows.len(), classes + 1, |place, column| {
            let label = Label::from_column(column, classes);
            let row = rows.start + place;
            pool.given[row].map_or_else(
                || guessed[row].score(label),
                |given| GIVEN_WEIGHT * f32::from(given == label),
            )
        });
        let near = Neighbours::within(&pool.rows.select(rows), NEIGHBOURS).0;
        beliefs.extend(
            Walk::over(&near, NEIGHBOURS)
                .smooth(&seeds, SHARE, STEPS)
                .iter()
                .map(Belief::from_dense),
        );
    }
    beliefs
}
