//! The paper's base classifier: libsvm's linear SVM, one class against one, with its coupled probabilities.

use std::collections::BTreeMap;

use libsvm_rs::probability::{multiclass_probability, sigmoid_predict, sigmoid_train};
use libsvm_rs::train::svm_train;
use libsvm_rs::{KernelType, SvmNode, SvmParameter, SvmProblem};
use rayon::prelude::*;

use crate::labeller::Belief;
use crate::math::{Matrix, vector};
use crate::names::Label;

/// The pairs of classes grow with their square, so past this many the SVM is not used.
pub(super) const MOST_CLASSES: usize = 300;
/// A pair's kernel grows with the square of its rows, so a class gives at most this many.
const MOST_EXAMPLES: usize = 1500;
/// Rows whose margins are found at a time.
const BLOCK: usize = 64;

/// The boundary between two classes.
struct Duel {
    classes: [usize; 2],
    /// A row's margin is its product with these, less the offset. It is positive for the first class.
    weights: Vec<f32>,
    offset: f32,
    /// Platt's two numbers, which turn a margin into a probability.
    sigmoid: (f64, f64),
}

impl Duel {
    /// Separates the `first` rows of `examples` from the others, at this `cost` of a violated margin.
    fn fit(classes: [usize; 2], examples: &Matrix, first: usize, cost: f64) -> Self {
        // The kernel is one matrix product here, where libsvm would take each entry by itself.
        let kernel = examples.dots(examples);
        let instance = |(row, products): (usize, &[f32])| {
            let values = std::iter::once(row as f64 + 1.0)
                .chain(products.iter().map(|&product| product.into()));
            (0..)
                .zip(values)
                .map(|(index, value)| SvmNode { index, value })
                .collect()
        };
        let problem = SvmProblem {
            labels: (0..examples.rows())
                .map(|row| if row < first { 1.0 } else { -1.0 })
                .collect(),
            instances: kernel.iter().enumerate().map(instance).collect(),
        };
        let model = svm_train(
            &problem,
            &SvmParameter {
                kernel_type: KernelType::Precomputed,
                c: cost,
                ..SvmParameter::default()
            },
        );
        let mut weights = vec![0.0; examples.cols()];
        for (&number, &multiplier) in model.sv_indices.iter().zip(&model.sv_coef[0]) {
            vector::add_scaled(&mut weights, multiplier as f32, examples.row(number - 1));
        }
        let offset = model.rho[0] as f32;
        // libsvm's own sigmoid is fitted to folds that no seed can repeat, and at three labels a class it labels worse.
        let margins: Vec<f64> = examples
            .iter()
            .map(|row| (vector::dot(row, &weights) - offset).into())
            .collect();
        Self {
            classes,
            weights,
            offset,
            sigmoid: sigmoid_train(&margins, &problem.labels),
        }
    }
}

/// What the SVM makes of one row.
pub(super) struct Opinion {
    /// The label that wins most duels has the highest probability.
    pub belief: Belief,
    /// Eq. 1, over all the classes.
    pub entropy: f32,
}

impl Opinion {
    fn new(labels: &[Label], duels: &[Duel], products: &[f32]) -> Self {
        let mut pairwise = vec![vec![0.0; labels.len()]; labels.len()];
        let mut wins = vec![0.0; labels.len()];
        for (duel, product) in duels.iter().zip(products) {
            let [one, other] = duel.classes;
            let margin = product - duel.offset;
            wins[if margin > 0.0 { one } else { other }] += 1.0;
            let chance = sigmoid_predict(margin.into(), duel.sigmoid.0, duel.sigmoid.1)
                .clamp(1e-7, 1.0 - 1e-7);
            pairwise[one][other] = chance;
            pairwise[other][one] = 1.0 - chance;
        }
        let mut coupled = vec![1.0; labels.len()];
        if labels.len() > 1 {
            multiclass_probability(labels.len(), &pairwise, &mut coupled);
        }
        let mut chances: Vec<f32> = coupled.into_iter().map(|chance| chance as f32).collect();
        let entropy = vector::entropy(&chances);
        // The probabilities only break ties between the votes.
        vector::add_scaled(&mut wins, 0.5, &chances);
        if !labels.is_empty() {
            let likeliest = vector::argmax(&chances);
            chances.swap(likeliest, vector::argmax(&wins));
        }
        Self {
            belief: Belief::from_weights(labels.iter().copied().zip(chances)),
            entropy,
        }
    }
}

/// Trains on `examples` at this `cost`, and judges each of `rows`. With no examples, every row is unknown.
pub(super) fn linear_svm(
    examples: &Matrix,
    labels: &[Label],
    rows: &Matrix,
    cost: f64,
) -> Vec<Opinion> {
    libsvm_rs::set_quiet(true);
    let mut members = BTreeMap::<Label, Vec<usize>>::new();
    for (example, &label) in labels.iter().enumerate() {
        members.entry(label).or_default().push(example);
    }
    let thinned = |all: &Vec<usize>| {
        all.iter()
            .copied()
            .step_by(all.len().div_ceil(MOST_EXAMPLES))
            .collect()
    };
    let labels: Vec<Label> = members.keys().copied().collect();
    let members: Vec<Vec<usize>> = members.values().map(thinned).collect();
    let pairs: Vec<[usize; 2]> = (0..labels.len())
        .flat_map(|other| (0..other).map(move |one| [one, other]))
        .collect();
    let duels: Vec<Duel> = (pairs.into_par_iter())
        .map(|[one, other]| {
            let both = examples.select(members[one].iter().chain(&members[other]).copied());
            Duel::fit([one, other], &both, members[one].len(), cost)
        })
        .collect();
    let weights = Matrix::from_rows(rows.cols(), duels.iter().map(|duel| &duel.weights));
    let numbers: Vec<usize> = (0..rows.rows()).collect();
    (numbers.par_chunks(BLOCK))
        .flat_map_iter(|block| {
            let products = rows.select(block.iter().copied()).dots(&weights);
            products
                .iter()
                .map(|products| Opinion::new(&labels, &duels, products))
                .collect::<Vec<_>>()
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_between_two_others_is_found_and_doubt_is_over_all_classes() {
        // No line parts the middle class from the rest, so one against the rest would fail it.
        let examples = Matrix::from_fn(18, 1, |row, _| (row / 2) as f32 + 0.1 * (row % 2) as f32);
        let labels: Vec<Label> = (0..18).map(|row| Label::Class(row / 2)).collect();
        let opinions = linear_svm(&examples, &labels, &examples, 100.0);
        assert!(
            opinions
                .iter()
                .map(|opinion| opinion.belief.best().label)
                .eq(labels.iter().copied())
        );

        let corners = Matrix::identity(9).select((0..18).map(|row| row / 2));
        let centre = linear_svm(&corners, &labels, &Matrix::zeros(1, 9), 100.0);
        assert!(
            (centre[0].entropy - 9f32.ln()).abs() < 0.01,
            "{}",
            centre[0].entropy
        );
    }
}
