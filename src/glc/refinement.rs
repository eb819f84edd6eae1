//! GLC as a second opinion on CDA's labels, in CDA's aligned space.

use rand::SeedableRng;

use super::settings::{AdaptSettings, TrainSettings};
use super::tensor::{Random, sample};
use super::{Aligned, require};
use crate::error::Result;
use crate::math::Matrix;
use crate::torch::Device;

/// GLC's share of the result. Below a half, it cannot overturn a row that CDA is sure of.
const BLEND: f32 = 0.15;
/// The head learns from at most this many of the site's rows, so its cost does not grow with the site.
const TRAINING_ROWS: usize = 5_000;
/// How many rows a given label, or one of the peer's means, counts as.
const TRUSTED_COPIES: usize = 3;

/// See [`super::refine`].
///
/// Unknown is one of the head's classes, and nothing is rejected by entropy: CDA has already shown which rows are
/// unknown, and rejection would only add the doubtful rows of known classes to them.
pub(crate) fn refine(aligned: &Aligned, device: Device) -> Result<Matrix> {
    let width = aligned.probabilities.cols();
    let (rows, labels) = training_set(aligned);
    require(rows.rows() >= 2, || {
        "GLC has fewer than 2 confident rows to learn from".into()
    })?;
    let classes: Vec<_> = (0..width).map(|class| class.to_string()).collect();
    let head = super::train(
        &rows,
        None,
        &labels,
        &classes,
        &TrainSettings {
            omega: Some(1.0),
            ..TrainSettings::default()
        },
        device,
        &|_, _| {},
    )?;
    let settings = AdaptSettings {
        omega: 1.0,
        sample: TRAINING_ROWS,
        ..AdaptSettings::default()
    };
    let some = aligned
        .rows
        .select(super::sample(aligned.rows.rows(), &settings));
    let adapted = super::adapt(&head, &some, None, &settings, device, &|_, _| {})?;
    let opinions = adapted.predict(aligned.rows, device)?.probabilities;

    let mut values = aligned.probabilities.values().to_vec();
    for (row, result) in values
        .chunks_exact_mut(width)
        .enumerate()
        .filter(|&(row, _)| !aligned.given[row])
    {
        for (value, opinion) in result.iter_mut().zip(opinions.row(row)) {
            *value += BLEND * (opinion - *value);
        }
    }
    Ok(Matrix::new(aligned.rows.rows(), width, values))
}

/// The given labels, the peer's means, and the rows at least as confident as the mean of their class.
fn training_set(aligned: &Aligned) -> (Matrix, Vec<usize>) {
    let mut random = Random::seed_from_u64(0);
    let top = |row: usize| {
        let scores = aligned.probabilities.row(row).iter().copied().enumerate();
        scores
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or_default()
    };
    let mut some = |given: bool| {
        let rows: Vec<_> = (0..aligned.rows.rows())
            .filter(|&row| aligned.given[row] == given)
            .collect();
        sample(rows.len(), TRAINING_ROWS, &mut random)
            .into_iter()
            .map(|place| rows[place])
            .collect::<Vec<_>>()
    };
    let given = some(true);
    let guessed = some(false);
    let mut totals = vec![(0.0, 0.0); aligned.probabilities.cols()];
    for (class, confidence) in guessed.iter().map(|&row| top(row)) {
        totals[class] = (
            totals[class].0 + f64::from(confidence),
            totals[class].1 + 1.0,
        );
    }
    let is_confident = |(class, confidence): (usize, f32)| {
        f64::from(confidence) * totals[class].1 >= totals[class].0
    };

    let labelled = |row: usize| (aligned.rows.row(row), top(row).0);
    let means = aligned
        .peer_classes
        .iter()
        .enumerate()
        .map(|(row, &class)| (aligned.peer_means.row(row), class));
    let trusted: Vec<_> = given.into_iter().map(labelled).chain(means).collect();
    let confident = guessed
        .into_iter()
        .filter(|&row| is_confident(top(row)))
        .map(labelled);
    let (rows, labels): (Vec<_>, Vec<_>) = trusted
        .repeat(TRUSTED_COPIES)
        .into_iter()
        .chain(confident)
        .unzip();
    (
        Matrix::new(rows.len(), aligned.rows.cols(), rows.concat()),
        labels,
    )
}
