//! Whether the peer's data has anything to do with this site's.

use crate::cda::ClassMean;
use crate::math::{Subspace, vector};

/// The usual cosine between two sites' means of one class, when each rests on a few labels.
const USUAL_COSINE: f32 = 0.45;
/// The most that lying along this site's main axes can count for: a peer with shuffled labels does that too.
const MOST_FOR_SHAPE: f32 = 4.0;

fn direction(mean: &ClassMean) -> Vec<f32> {
    let mut direction = mean.mean.clone();
    vector::normalise(&mut direction);
    direction
}

/// Weighs two hypotheses on the first round's means, which rest on given labels and so echo nothing that this
/// site sent: the peer's classes are those of this site, or its means point anywhere. No evidence means related.
pub(crate) fn is_unrelated(mine: &[ClassMean], theirs: &[ClassMean], subspace: &Subspace) -> bool {
    let width = subspace.axes.cols() as f32;
    // The variance of the cosine between two unrelated cells of this site.
    let chance = subspace
        .variances
        .iter()
        .map(|variance| variance * variance)
        .sum::<f32>()
        .max(1.0 / width);
    let mut by_name = 0.0;
    let mut by_shape = 0.0;
    for mean in theirs {
        let theirs = direction(mean);
        if let Ok(shared) = mine.binary_search_by_key(&mean.class, |mean| mean.class) {
            let cosine = vector::dot(&direction(&mine[shared]), &theirs);
            by_name += (cosine - USUAL_COSINE / 2.0) * USUAL_COSINE / (chance + 0.03);
        }
        // The cells spread 1 / width along a random direction, and about `chance` along one like their own.
        let along = subspace
            .axes
            .iter()
            .zip(&subspace.variances)
            .map(|(axis, v)| v * vector::dot(axis, &theirs).powi(2));
        let seen = (along.sum::<f32>() * width + 0.1).ln();
        let expected = (0.7 * (chance * width).ln()).min(2.0);
        by_shape += (seen - expected / 2.0) * expected / 0.25;
    }
    by_name + by_shape.min(MOST_FOR_SHAPE) < -1.0
}
