//! Fits one stage's network to examples, by Adam on the cross-entropy.

use rand::Rng as _;
use rayon::prelude::*;

use crate::labeller::{Batch, Passage, SITE_MEASURES, SLOTS, Weigher};
use crate::math::{Matrix, Rng, rng, vector};

/// The units in each layer.
const HIDDEN: usize = 48;
/// Each step takes this many parts, of this many points. The parts are fixed, so the number of threads has no say.
const PARTS: usize = 2;
const POINTS: usize = 128;
const RATE: f32 = 3e-3;
const WEIGHT_DECAY: f32 = 0.05;
/// Noise on the measures, in deviations. Those of a site get more, or they would tell one generated site from another.
const NOISE: f32 = 0.2;
const SITE_NOISE: f32 = 0.35;

/// Points whose labels are known.
pub(super) struct Examples {
    batch: Batch,
    /// For each point, the share of its rows in each slot.
    targets: Vec<[f32; SLOTS]>,
}

impl Examples {
    pub(super) fn new(batch: Batch, targets: Vec<[f32; SLOTS]>) -> Self {
        Self { batch, targets }
    }

    /// All of `parts`, of which there must be some.
    pub(super) fn joined(parts: Vec<Self>) -> Self {
        let join = |mut all: Self, part: Self| {
            all.batch.pairs.append(&part.batch.pairs);
            all.batch.points.append(&part.batch.points);
            all.batch.filled.extend(part.batch.filled);
            all.targets.extend(part.targets);
            all
        };
        parts
            .into_iter()
            .reduce(join)
            .expect("there is at least one episode with labels")
    }

    pub(super) fn len(&self) -> usize {
        self.targets.len()
    }

    fn draw(&self, count: usize, rng: &mut Rng) -> Self {
        let points: Vec<usize> = (0..count)
            .map(|_| rng.random_range(0..self.len()))
            .collect();
        let batch = Batch {
            pairs: self.batch.pairs.select(
                points
                    .iter()
                    .flat_map(|point| point * SLOTS..(point + 1) * SLOTS),
            ),
            points: self.batch.points.select(points.iter().copied()),
            filled: points
                .iter()
                .map(|&point| self.batch.filled[point])
                .collect(),
        };
        Self {
            batch,
            targets: points.iter().map(|&point| self.targets[point]).collect(),
        }
    }

    /// Adds noise to each measure of a point, and the same noise to all its slots, which keeps their order.
    fn blurred(mut self, network: &Weigher, rng: &mut Rng) -> Self {
        let mut noise = |ranges: &Matrix, first_of_site: usize| -> Vec<f32> {
            let size = |measure| {
                if measure < first_of_site {
                    NOISE
                } else {
                    SITE_NOISE
                }
            };
            // A uniform number between -1.7 and 1.7 has a deviation of 1.
            ranges
                .row(3)
                .iter()
                .enumerate()
                .map(|(measure, scale)| size(measure) * rng.random_range(-1.7..1.7) / scale)
                .collect()
        };
        let first_of_site = self.batch.points.cols() - SITE_MEASURES;
        for point in 0..self.len() {
            vector::add_scaled(
                self.batch.points.row_mut(point),
                1.0,
                &noise(&network.point_ranges, first_of_site),
            );
            let of_slots = noise(&network.pair_ranges, usize::MAX);
            (0..SLOTS).for_each(|slot| {
                vector::add_scaled(
                    self.batch.pairs.row_mut(point * SLOTS + slot),
                    1.0,
                    &of_slots,
                )
            });
        }
        self
    }
}

/// See [`Weigher::pair_ranges`].
fn ranges(measures: &Matrix) -> Matrix {
    let range = |column: &[f32]| {
        let [least, most] = [0.0005, 0.9995]
            .map(|share| vector::quantile(column.iter().copied(), share).unwrap_or(0.0));
        let mean = vector::mean(column.iter().map(|value| value.clamp(least, most)));
        let variance = vector::mean(
            column
                .iter()
                .map(|value| (value.clamp(least, most) - mean).powi(2)),
        );
        [least, most, mean, 1.0 / (variance.sqrt() + 0.02)]
    };
    Matrix::from_rows(4, measures.transposed().iter().map(range)).transposed()
}

/// A network for measures like those of `sample`. It starts from the weights of the stage `before`, if there is one.
fn initial(sample: &Batch, before: Option<&Weigher>, rng: &mut Rng) -> Weigher {
    let filled = (0..sample.pairs.rows()).filter(|pair| sample.filled[pair / SLOTS][pair % SLOTS]);
    let pair_ranges = ranges(&sample.pairs.select(filled));
    let point_ranges = ranges(&sample.points);
    if let Some(before) = before {
        return Weigher {
            pair_ranges,
            point_ranges,
            ..before.clone()
        };
    }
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

fn weights(network: &mut Weigher) -> [&mut Matrix; 5] {
    [
        &mut network.of_pair,
        &mut network.of_point,
        &mut network.of_slot,
        &mut network.of_others,
        &mut network.score,
    ]
}

/// The sum of each point's slots' rows.
fn over_slots(slots: &Matrix) -> Matrix {
    let mut sums = Matrix::zeros(slots.rows() / SLOTS, slots.cols());
    slots
        .iter()
        .enumerate()
        .for_each(|(pair, row)| vector::add_scaled(sums.row_mut(pair / SLOTS), 1.0, row));
    sums
}

/// `slopes` where the units of `layer` were active, and zero elsewhere.
fn where_active(mut slopes: Matrix, layer: &Matrix) -> Matrix {
    for (slope, &unit) in slopes.values_mut().iter_mut().zip(layer.values()) {
        *slope = if unit > 0.0 { *slope } else { 0.0 };
    }
    slopes
}

/// The summed cross-entropy, and its gradient in the order of [`weights`]. Rows that no slot fits count for nothing.
fn gradient(network: &Weigher, Examples { batch, targets }: Examples) -> (f32, [Matrix; 5]) {
    let filled = batch.filled.clone();
    let Passage {
        pairs,
        points,
        first,
        others,
        second,
        chances,
    } = network.pass(batch);
    let hidden = first.cols();
    let loss = targets
        .as_flattened()
        .iter()
        .zip(chances.as_flattened())
        .map(|(target, chance)| -target * (chance + 1e-9).ln())
        .sum();
    let at_scores = Matrix::from_fn(first.rows(), 1, |pair, _| {
        let target = &targets[pair / SLOTS];
        chances[pair / SLOTS][pair % SLOTS] * target.iter().sum::<f32>() - target[pair % SLOTS]
    });
    let at_second = where_active(at_scores.times(&network.score), &second);
    let at_shared = over_slots(&at_second);
    let at_others = at_shared.dots(&network.of_others);
    let mut at_first = at_second.dots(&network.of_slot);
    for pair in (0..first.rows()).filter(|pair| filled[pair / SLOTS][pair % SLOTS]) {
        let half = if pair % SLOTS == 0 { 0 } else { hidden };
        let largest = others.row(pair / SLOTS)[half..]
            .iter()
            .zip(&at_others.row(pair / SLOTS)[half..]);
        for ((slope, unit), (largest, passed)) in at_first
            .row_mut(pair)
            .iter_mut()
            .zip(first.row(pair))
            .zip(largest)
        {
            *slope += if unit >= largest { *passed } else { 0.0 };
        }
    }
    let at_first = where_active(at_first, &first);
    let slopes = [
        pairs.weighted_sums(&at_first),
        points.weighted_sums(&over_slots(&at_first)),
        first.weighted_sums(&at_second),
        others.weighted_sums(&at_shared),
        at_scores.weighted_sums(&second),
    ];
    (loss, slopes)
}

/// A network fitted to `examples`, and its cross-entropy on some of them.
pub(super) fn train(
    examples: &Examples,
    before: Option<&Weigher>,
    steps: usize,
    seed: u64,
) -> (Weigher, f32) {
    let mut rngs: Vec<Rng> = (0..PARTS as u64)
        .map(|part| rng(seed.wrapping_add(part)))
        .collect();
    let sample = examples.draw(20_000.min(examples.len()), &mut rngs[0]);
    let mut network = initial(&sample.batch, before, &mut rngs[0]);
    let mut moments =
        weights(&mut network).map(|weights| vec![[0.0f32; 2]; weights.values().len()]);
    for step in 1..=steps {
        let parts: Vec<[Matrix; 5]> = (rngs.par_iter_mut())
            .map(|rng| gradient(&network, examples.draw(POINTS, rng).blurred(&network, rng)).1)
            .collect();
        // The rate rises at first, while the moments are unsteady, and falls to nothing.
        let rate = RATE * (step as f32 / 100.0).min(1.0) * (1.0 - (step - 1) as f32 / steps as f32);
        let unbiased = 1.0 - 0.99f32.powi(step as i32);
        for (layer, (weights, moments)) in weights(&mut network)
            .into_iter()
            .zip(&mut moments)
            .enumerate()
        {
            for (place, (weight, [mean, square])) in
                weights.values_mut().iter_mut().zip(moments).enumerate()
            {
                let slope: f32 = parts.iter().map(|part| part[layer].values()[place]).sum();
                // The constants keep the moments of an idle unit from becoming subnormal, which is very slow.
                *mean = 0.9 * *mean + 0.1 * slope + 1e-20;
                *square = 0.99 * *square + 0.01 * slope * slope + 1e-12;
                *weight -= rate * (*mean / (*square / unbiased).sqrt() + WEIGHT_DECAY * *weight);
            }
        }
    }
    let count = sample.len() as f32;
    let loss = gradient(&network, sample).0 / count;
    (network, loss)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut rng = rng(1);
        let batch = Batch {
            pairs: Matrix::gaussian(6 * SLOTS, 5, &mut rng),
            points: Matrix::gaussian(6, 3, &mut rng),
            filled: (0..6)
                .map(|point| std::array::from_fn(|slot| slot != point + 2))
                .collect(),
        };
        let targets = (0..6)
            .map(|point| std::array::from_fn(|slot| 0.8 * f32::from(slot == point % 2)))
            .collect();
        let examples = Examples::new(batch, targets);
        let network = initial(&examples.batch, None, &mut rng);
        let at = |network: &Weigher| gradient(network, examples.draw(12, &mut crate::math::rng(2)));
        for (layer, slopes) in at(&network).1.iter().enumerate() {
            let length = vector::norm(slopes.values());
            let [up, down] = [1e-3, -1e-3].map(|step| {
                let mut moved = network.clone();
                weights(&mut moved)[layer].add_scaled(step / length, slopes);
                at(&moved).0
            });
            let measured = (up - down) / 2e-3;
            assert!(
                (measured / length - 1.0).abs() < 0.03,
                "layer {layer}: {measured} and {length}"
            );
        }
    }
}
