//! The steady recipe's pseudo-labels and neighbours.
//!
//! The paper takes both from the model in training. A source-private class that claims some unknown rows then grows
//! confident on them, which lifts its own suppression. Here both come once from the source model and the input
//! features, so training has nothing to feed back into.

use tch::{Device, Kind, Tensor};

use super::consensus::{Consensus, MemoryBank};
use super::network::Network;
use super::one_vs_all::OneVsAll;
use super::settings::AdaptSettings;
use super::tensor::{Random, entropy, normal, unit};

/// Neighbours are sought along this many leading directions of the input.
const DIRECTIONS: i64 = 128;
const POWER_ROUNDS: usize = 2;
/// A neighbour's weight falls by a factor of e for this much less cosine.
const COSINE_SCALE: f64 = 0.15;
/// How steeply a neighbour's weight falls as the source model tells it from the row.
const AGREEMENT_POWER: f64 = 3.0;
const DIFFUSION_ROUNDS: usize = 10;

/// The share of the target that is taken to be easy rows of known classes.
const EASY_SHARE: f64 = 0.1;
/// The entropy that a source model gives such rows when the domains are alike.
const EASY_ENTROPY: f64 = 0.2;
/// The inverse temperatures that may be used to bring them there.
const SHARPENING: [f64; 13] = [
    1.0, 1.12, 1.26, 1.41, 1.59, 1.78, 2.0, 2.24, 2.52, 2.83, 3.17, 3.56, 4.0,
];
/// Centring is refused if it raises the easy rows' entropy by this much.
const CENTRING_HARM: f64 = 0.2;

/// The one-vs-all test decides the rows whose entropy is at most this far above `ω`.
const DOUBT: f64 = 0.11;
/// About half of the unknown rows, and hardly any known ones, have an entropy this far above `ω`.
const CLEARLY_UNKNOWN: f64 = 0.24;

/// What stays fixed while the model adapts.
pub(crate) struct Anchor {
    /// Each row's pseudo-label; the class count stands for unknown.
    pub labels: Tensor,
    /// Each row's neighbours among the input features.
    pub neighbours: Consensus,
}

impl Anchor {
    /// Labels `rows` with the source `network`, whose batch norm is first centred on them if that suits.
    pub(crate) fn new(
        network: &mut Network,
        rows: &Tensor,
        settings: &AdaptSettings,
        random: &mut Random,
    ) -> Self {
        let mut bank = centre(network, rows);
        let own = sharpen(&bank.probabilities);
        let neighbours = graph(rows, &own, settings.neighbours() as i64, random);
        bank.probabilities =
            (0..DIFFUSION_ROUNDS).fold(own, |probabilities, _| neighbours.mean(&probabilities));

        let entropy = entropy(&bank.probabilities);
        let best = bank.probabilities.argmax(1, false);
        let claims = OneVsAll::new(&bank, settings, random).test(
            &bank.embedded,
            &bank.probabilities,
            random,
        );
        let claimed = claims
            .confirm(&best)
            .logical_and(&entropy.lt(settings.omega + DOUBT));
        // A target with few clearly unknown rows has few unknown rows at all, and its doubtful rows are known ones.
        let clear_share = entropy
            .gt(settings.omega + CLEARLY_UNKNOWN)
            .mean(Kind::Float)
            .double_value(&[]);
        let threshold = quantile(&entropy, (1.0 - 2.0 * clear_share).max(0.0)).max(settings.omega);
        let known = entropy.le(threshold).logical_or(&claimed);
        Self {
            labels: best.where_scalarother(&known, network.classes()),
            neighbours,
        }
    }
}

fn quantile(values: &Tensor, share: f64) -> f64 {
    let place = ((values.size()[0] - 1) as f64 * share).round() as i64;
    values.sort(0, false).0.double_value(&[place])
}

fn easy_entropy(probabilities: &Tensor) -> f64 {
    quantile(&entropy(probabilities), EASY_SHARE)
}

/// Moves batch norm's mean to the target's, which removes much of a domain shift. In a target of one or two classes
/// the mean is the class itself: confidence then collapses, and the source's mean is kept.
fn centre(network: &mut Network, rows: &Tensor) -> MemoryBank {
    let centred = network.centred_on(rows);
    let before = MemoryBank::new(network, rows);
    let after = MemoryBank::new(&centred, rows);
    if easy_entropy(&after.probabilities) > easy_entropy(&before.probabilities) + CENTRING_HARM {
        return before;
    }
    *network = centred;
    after
}

/// A domain shift makes a model unsure of every row, and a fixed `ω` would then reject them all. This lowers the
/// temperature until the easy rows are confident again.
fn sharpen(probabilities: &Tensor) -> Tensor {
    let at = |power: f64| (probabilities.log() * power).softmax(1, Kind::Float);
    let too_mild = SHARPENING.partition_point(|&power| easy_entropy(&at(power)) > EASY_ENTROPY);
    at(SHARPENING[too_mild.min(SHARPENING.len() - 1)])
}

/// Each row's nearest rows in the input, where unknown classes are still apart: the bottleneck was never taught to
/// separate them. The weights keep a class with fewer than `k` rows from being outvoted.
fn graph(rows: &Tensor, probabilities: &Tensor, k: i64, random: &mut Random) -> Consensus {
    let points = unit(&leading_components(rows, random));
    let own = Tensor::arange(rows.size()[0], (Kind::Int64, rows.device()));
    let neighbours = Consensus::find(&points, &own, &points, k);
    // The Bhattacharyya coefficient of the two rows' probabilities.
    let agreement = neighbours.products(&probabilities.sqrt()).clamp_min(1e-6);
    let scores = neighbours.products(&points) / COSINE_SCALE + agreement.log() * AGREEMENT_POWER;
    neighbours.weighted(scores.softmax(1, Kind::Float))
}

/// The centred rows along their leading directions, found by subspace iteration.
fn leading_components(rows: &Tensor, random: &mut Random) -> Tensor {
    let centred = rows - rows.mean_dim(0, true, Kind::Float);
    let dimension = rows.size()[1];
    if dimension <= DIRECTIONS {
        return centred;
    }
    let mut basis = normal(dimension, DIRECTIONS, rows.device(), random);
    for _ in 0..POWER_ROUNDS {
        // The matrix is small, and on a GPU the factorisation would first load a large solver library.
        let stretched = centred.tr().matmul(&centred.matmul(&basis)).to(Device::Cpu);
        basis = Tensor::linalg_qr(&stretched, "reduced").0.to(rows.device());
    }
    centred.matmul(&basis)
}
