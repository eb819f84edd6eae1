//! Small tensor operations that the steps of GLC share.

use rand::Rng;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;
use tch::{Device, Kind, Tensor};

use crate::torch::to_tensor;

/// Every draw is made on the host, so that a seed means the same on each device and in each thread.
pub(crate) type Random = rand_chacha::ChaCha8Rng;

/// The most values in a temporary tensor. Work over pairs of rows goes in blocks of this size.
pub(crate) const BLOCK_VALUES: i64 = 1 << 22;

/// Scales each vector along the last axis to length 1. A zero vector stays zero.
pub(crate) fn unit(x: &Tensor) -> Tensor {
    x / x.norm_scalaropt_dim(2, [-1], true).clamp_min(1e-12)
}

/// Each row's Shannon entropy over its greatest possible value (Eq. 7).
pub(crate) fn entropy(probabilities: &Tensor) -> Tensor {
    let classes = probabilities.size()[1] as f64;
    probabilities
        .xlogy(probabilities)
        .sum_dim_intlist(1, false, Kind::Float)
        / -classes.ln()
}

/// One row of class probabilities for each label: one-hot, or uniform for the label `classes`, which is unknown.
pub(crate) fn targets(labels: &Tensor, classes: i64) -> Tensor {
    let options = (Kind::Float, labels.device());
    let uniform = Tensor::full([1, classes], 1.0 / classes as f64, options);
    Tensor::cat(&[Tensor::eye(classes, options), uniform], 0).index_select(0, labels)
}

/// The mean over rows of the cross-entropy between `targets` and `log_probabilities`.
pub(crate) fn cross_entropy(targets: &Tensor, log_probabilities: &Tensor) -> Tensor {
    (targets * log_probabilities).sum(Kind::Float) / -targets.size()[0] as f64
}

/// A matrix of independent standard normal draws.
pub(crate) fn normal(rows: i64, cols: i64, device: Device, random: &mut Random) -> Tensor {
    let values: Vec<f32> = (0..rows * cols)
        .map(|_| random.sample(StandardNormal))
        .collect();
    to_tensor(&values, cols as usize, device)
}

/// A matrix of independent draws from -1 to 1.
pub(crate) fn uniform(rows: i64, cols: i64, device: Device, random: &mut Random) -> Tensor {
    let values: Vec<f32> = (0..rows * cols)
        .map(|_| random.random_range(-1.0..1.0))
        .collect();
    to_tensor(&values, cols as usize, device)
}

/// Zeroes a share of each batch's values, and scales the rest to keep the mean.
///
/// Each mask is a random stretch of one long one, as drawing it afresh on the host would take longer than the step.
pub(crate) struct Dropout(Tensor);

impl Dropout {
    /// The number of different masks.
    const MASKS: i64 = 1 << 18;

    /// For batches of at most this many `values`.
    pub(crate) fn new(rate: f64, values: usize, device: Device, random: &mut Random) -> Self {
        let draws = uniform(1, values as i64 + Self::MASKS, device, random).view(-1);
        Self(draws.ge(2.0 * rate - 1.0).to_kind(Kind::Float) / (1.0 - rate))
    }

    pub(crate) fn apply(&self, x: Tensor, random: &mut Random) -> Tensor {
        let first = random.random_range(0..Self::MASKS);
        self.0.narrow(0, first, x.numel() as i64).view_as(&x) * x
    }
}

/// Row numbers as an index on the device.
pub(crate) fn index(rows: &[usize], device: Device) -> Tensor {
    Tensor::from_slice(&rows.iter().map(|&row| row as i64).collect::<Vec<_>>()).to(device)
}

/// At most `most` of the numbers below `count`, drawn without replacement, in rising order.
pub(crate) fn sample(count: usize, most: usize, random: &mut Random) -> Vec<usize> {
    let mut chosen = rand::seq::index::sample(random, count, most.min(count)).into_vec();
    chosen.sort_unstable();
    chosen
}

/// One shuffled pass over `count` rows. A short last batch is left out, as batch norm is unsteady on it.
pub(crate) fn batches(count: usize, size: usize, random: &mut Random) -> Vec<Vec<usize>> {
    let mut order: Vec<_> = (0..count).collect();
    order.shuffle(random);
    order
        .chunks_exact(size.min(count))
        .map(<[usize]>::to_vec)
        .collect()
}
