//! The baselines' classifiers: a linear SVM, and for individuals the nearest labelled row.

use rayon::prelude::*;

use crate::labeller::Belief;
use crate::math::{Matrix, Neighbours, vector};
use crate::names::Label;

/// The cost of a violated margin, for rows of about unit length.
const COST: f32 = 10.0;
const PASSES: usize = 40;
/// Turns one-against-rest margins into probabilities.
const TEMPERATURE: f32 = 0.25;

/// One class against the rest, with a squared hinge, by coordinate descent on the dual. Returns signed multipliers.
fn separate(kernel: &Matrix, is_positive: impl Fn(usize) -> bool) -> Vec<f32> {
    let mut multipliers = vec![0.0f32; kernel.rows()];
    let mut outputs = vec![0.0; kernel.rows()];
    let ridge = 0.5 / COST;
    for _ in 0..PASSES {
        for i in 0..kernel.rows() {
            let sign = if is_positive(i) { 1.0 } else { -1.0 };
            let slope = sign * outputs[i] - 1.0 + ridge * multipliers[i].abs();
            let change = sign * (multipliers[i].abs() - slope / (kernel[(i, i)] + ridge)).max(0.0)
                - multipliers[i];
            if change.abs() > 1e-4 {
                multipliers[i] += change;
                vector::add_scaled(&mut outputs, change, kernel.row(i));
            }
        }
    }
    multipliers
}

/// Trains on `examples`, and gives a belief about each of `rows`. With no examples, every row is unknown.
pub(super) fn linear_svm(examples: &Matrix, labels: &[Label], rows: &Matrix) -> Vec<Belief> {
    let classes: Vec<Label> = labels
        .iter()
        .copied()
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect();
    // Adding one to the kernel gives each class a bias.
    let mut kernel = examples.dots(examples);
    kernel
        .values_mut()
        .iter_mut()
        .for_each(|value| *value += 1.0);
    let multipliers: Vec<Vec<f32>> = classes
        .par_iter()
        .map(|&class| separate(&kernel, |i| labels[i] == class))
        .collect();
    let biases: Vec<f32> = multipliers
        .iter()
        .map(|signed| signed.iter().sum())
        .collect();
    let margins = rows.dots(&Matrix::from_rows(labels.len(), multipliers).times(examples));
    let belief = |margins: &[f32]| {
        let mut scores: Vec<f32> = margins
            .iter()
            .zip(&biases)
            .map(|(margin, bias)| margin + bias)
            .collect();
        vector::softmax(&mut scores, TEMPERATURE);
        Belief::from_weights(classes.iter().copied().zip(scores))
    };
    margins.iter().map(belief).collect()
}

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
