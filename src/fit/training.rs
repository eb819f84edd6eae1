//! Fits one stage's network to a stream of examples, by Adam on the cross-entropy.

use std::ops::Range;

use rand::Rng as _;
use rayon::prelude::*;

use super::Examples;
use super::gradient::{gradient, weights};
use crate::labeller::Weigher;
use crate::math::{Matrix, Rng, rng};

/// The units in each layer.
const HIDDEN: usize = 48;
/// Each step takes this many parts, of this many points. The parts are fixed, so the number of threads has no say.
const PARTS: usize = 2;
const POINTS: usize = 128;
const RATE: f32 = 3e-3;
const WEIGHT_DECAY: f32 = 0.05;
/// The turns whose examples are kept, which bounds the memory.
const KEPT_TURNS: usize = 40;
/// The measures' ranges follow the examples for this share of the fit, while the sessions behind them still change.
const SETTLING: f32 = 0.3;

/// A network with random weights, for measures like those of `sample`.
pub(super) fn initial(sample: &Examples, rng: &mut Rng) -> Weigher {
    let [pair_ranges, point_ranges] = sample.ranges();
    let mut weights = |inputs: usize, size: f32| {
        Matrix::gaussian(inputs, HIDDEN, rng).scaled(size / (inputs as f32).sqrt())
    };
    Weigher {
        of_pair: weights(pair_ranges.cols(), 0.8),
        of_point: weights(point_ranges.cols() + 1, 0.3),
        of_slot: weights(HIDDEN, 1.0),
        of_others: weights(2 * HIDDEN + 1, 0.3),
        score: weights(1, 0.1),
        pair_ranges,
        point_ranges,
    }
}

/// A network that is being fitted.
pub(super) struct Trainee {
    network: Weigher,
    /// For each weight, the running means of its slope and of that squared.
    moments: [Vec<[f32; 2]>; 5],
    steps: i32,
    /// The examples of the last turns.
    pools: Vec<Examples>,
    rngs: [Rng; PARTS],
}

impl Trainee {
    /// For measures like those of `sample`. It starts from the weights of the stage `before`, if there is one.
    pub(super) fn new(sample: &Examples, before: Option<&Self>, seed: u64) -> Self {
        let mut seeds = rng(seed);
        let mut network = before.map_or_else(|| initial(sample, &mut seeds), Self::network);
        Self {
            moments: weights(&mut network).map(|weights| vec![[0.0; 2]; weights.values().len()]),
            network,
            steps: 0,
            pools: Vec::new(),
            rngs: [(); PARTS].map(|()| rng(seeds.random())),
        }
    }

    pub(super) fn network(&self) -> Weigher {
        self.network.clone()
    }

    /// The mean cross-entropy on `examples`.
    pub(super) fn loss(&self, examples: &Examples) -> f32 {
        gradient(&self.network, examples.clone()).0 / examples.len() as f32
    }

    /// Takes in a turn's `examples`, and takes `steps`, which are this `span` of the whole fit.
    pub(super) fn learn(&mut self, examples: Examples, steps: usize, span: Range<f32>) {
        self.pools.push(examples);
        if self.pools.len() > KEPT_TURNS {
            self.pools.remove(0);
        }
        if span.start < SETTLING || self.steps == 0 {
            let sample = Examples::drawn(&self.pools, 80 * POINTS, &mut self.rngs[0]);
            [self.network.pair_ranges, self.network.point_ranges] = sample.ranges();
        }
        for step in 0..steps {
            let done = span.start + (span.end - span.start) * step as f32 / steps as f32;
            self.steps += 1;
            // The rate rises at first, while the moments are unsteady, and falls to nothing.
            self.step(RATE * (self.steps as f32 / 100.0).min(1.0) * (1.0 - done));
        }
    }

    fn step(&mut self, rate: f32) {
        let parts: Vec<[Matrix; 5]> = (self.rngs.par_iter_mut())
            .map(|rng| {
                let examples = Examples::drawn(&self.pools, POINTS, rng);
                gradient(&self.network, examples.blurred(&self.network, rng)).1
            })
            .collect();
        let unbiased = 1.0 - 0.99f32.powi(self.steps);
        let layers = weights(&mut self.network)
            .into_iter()
            .zip(&mut self.moments);
        for (layer, (weights, moments)) in layers.enumerate() {
            let mut slopes = parts[0][layer].clone();
            parts[1..]
                .iter()
                .for_each(|part| slopes.add_scaled(1.0, &part[layer]));
            let each = weights
                .values_mut()
                .iter_mut()
                .zip(moments)
                .zip(slopes.values());
            for ((weight, [mean, square]), slope) in each {
                // The constants keep the moments of an idle unit from becoming subnormal, which is very slow.
                *mean = 0.9 * *mean + 0.1 * slope + 1e-20;
                *square = 0.99 * *square + 0.01 * slope * slope + 1e-12;
                *weight -= rate * (*mean / (*square / unbiased).sqrt() + WEIGHT_DECAY * *weight);
            }
        }
    }
}
