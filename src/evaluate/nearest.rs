//! The baselines' classifier for individuals.

use crate::labeller::Belief;
use crate::math::{Matrix, Neighbours};
use crate::names::Label;

/// Ranks labels by their nearest example's Euclidean distance, as the paper's re-identification does.
pub(super) fn nearest(examples: &Matrix, labels: &[Label], rows: &Matrix) -> Vec<Belief> {
    let belief = |near: &Vec<(usize, f32)>| {
        let mut ranked = Vec::<(Label, f32)>::new();
        for &(example, distance) in near {
            if ranked.iter().all(|(label, _)| *label != labels[example]) {
                ranked.push((
                    labels[example],
                    (-10.0 * (distance / near[0].1.max(1e-6) - 1.0).min(5.0)).exp()
                        * (1.0 - 1e-4 * ranked.len() as f32),
                ));
            }
        }
        Belief::from_weights(ranked)
    };
    Neighbours::by_distance(rows, examples, 32)
        .iter()
        .map(belief)
        .collect()
}
