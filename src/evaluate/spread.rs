//! The rival that uses the unlabelled rows: a classifier's probabilities, smoothed over each site's neighbour graph.

use super::pool::Pool;
use crate::Result;
use crate::labeller::Belief;
use crate::math::{Matrix, Neighbours, Walk, solve_positive, vector};
use crate::names::Label;

/// The usual settings of label spreading: the neighbours, the share that comes from them, and enough steps to settle.
const NEIGHBOURS: usize = 8;
const SHARE: f32 = 0.8;
const STEPS: usize = 15;
/// A given label counts as this many guesses.
const GIVEN_WEIGHT: f32 = 3.0;
/// The regression's ridge, for rows whose squared spread is 1, and what turns its scores into logits.
const RIDGE: f32 = 0.3;
const SHARPNESS: f32 = 20.0;

/// Each row's probabilities in this many `columns`, by a ridge regression of each class against the rest.
/// Spreading gains more from these than from the SVM's, which are very flat.
fn guesses(pool: &Pool, columns: usize) -> Result<Matrix> {
    let (rows, labels): (Vec<usize>, Vec<usize>) = (pool.given.iter().enumerate())
        .filter_map(|(row, label)| Some((row, (*label)?.column(columns - 1))))
        .unzip();
    let points = pool.rows.with_column(1.0);
    let examples = points.select(rows);
    let targets = Matrix::from_fn(labels.len(), columns, |example, column| {
        f32::from(labels[example] == column)
    });
    // Both forms give the same coefficients; the smaller system is solved.
    let coefficients = if examples.rows() < examples.cols() {
        examples.weighted_sums(&solve_positive(&examples.dots(&examples), RIDGE, &targets)?)
    } else {
        solve_positive(
            &examples.weighted_sums(&examples),
            RIDGE,
            &examples.weighted_sums(&targets),
        )?
    };
    let mut chances = points.times(&coefficients);
    for row in chances.iter_mut() {
        vector::softmax(row, |gap| SHARPNESS * gap);
    }
    Ok(chances)
}

/// A belief about each pooled row, from what a classifier guesses about it and its neighbours.
pub(super) fn spread(pool: &Pool) -> Result<Vec<Belief>> {
    let classes = pool
        .given
        .iter()
        .flatten()
        .filter_map(|label| label.class())
        .max()
        .map_or(0, |last| last + 1);
    let guesses = guesses(pool, classes + 1)?;
    let mut beliefs = Vec::new();
    for rows in [0, 1].map(|side| pool.part(side)) {
        let seeds = Matrix::from_fn(rows.len(), classes + 1, |place, column| {
            let label = Label::from_column(column, classes);
            let row = rows.start + place;
            pool.given[row].map_or(guesses[(row, column)], |given| {
                GIVEN_WEIGHT * f32::from(given == label)
            })
        });
        let near = Neighbours::within(&pool.rows.select(rows), NEIGHBOURS).0;
        beliefs.extend(
            Walk::over(&near, NEIGHBOURS)
                .smooth(&seeds, SHARE, STEPS)
                .iter()
                .map(Belief::from_dense),
        );
    }
    Ok(beliefs)
}
