//! Points whose labels are known, with their measures.

use rand::Rng as _;

use crate::labeller::{Batch, SITE_MEASURES, SLOTS, Weigher};
use crate::math::{Matrix, Rng, vector};

/// Noise on the measures, in deviations. Those of a site get more, or they would tell one generated site from another.
const NOISE: f32 = 0.2;
const SITE_NOISE: f32 = 0.35;

#[derive(Clone)]
pub(super) struct Examples {
    pub batch: Batch,
    /// For each point, the share of its rows in each slot.
    pub targets: Vec<[f32; SLOTS]>,
}

/// Noise for each measure that `ranges` describes. The last `of_site` are a site's.
fn noise(ranges: &Matrix, of_site: usize, rng: &mut Rng) -> Vec<f32> {
    let first_of_site = ranges.cols() - of_site;
    let scales = ranges.row(3).iter().enumerate();
    scales
        .map(|(measure, scale)| {
            let size = if measure < first_of_site {
                NOISE
            } else {
                SITE_NOISE
            };
            // A uniform number between -1.7 and 1.7 has a deviation of 1.
            size * rng.random_range(-1.7..1.7) / scale
        })
        .collect()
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

impl Examples {
    pub(super) fn len(&self) -> usize {
        self.targets.len()
    }

    pub(super) fn append(&mut self, other: Self) {
        self.batch.pairs.append(&other.batch.pairs);
        self.batch.points.append(&other.batch.points);
        self.batch.filled.extend(other.batch.filled);
        self.targets.extend(other.targets);
    }

    /// `count` points, each from any of the `pools`.
    pub(super) fn drawn(pools: &[Self], count: usize, rng: &mut Rng) -> Self {
        let mut drawn = Self {
            batch: Batch {
                pairs: Matrix::with_capacity(count * SLOTS, pools[0].batch.pairs.cols()),
                points: Matrix::with_capacity(count, pools[0].batch.points.cols()),
                filled: Vec::new(),
            },
            targets: Vec::new(),
        };
        for _ in 0..count {
            let Self { batch, targets } = &pools[rng.random_range(0..pools.len())];
            let point = rng.random_range(0..targets.len());
            for pair in point * SLOTS..(point + 1) * SLOTS {
                drawn.batch.pairs.push(batch.pairs.row(pair));
            }
            drawn.batch.points.push(batch.points.row(point));
            drawn.batch.filled.push(batch.filled[point]);
            drawn.targets.push(targets[point]);
        }
        drawn
    }

    /// The ranges of the slots' measures, and of the points'.
    pub(super) fn ranges(&self) -> [Matrix; 2] {
        let Batch {
            pairs,
            points,
            filled,
        } = &self.batch;
        let filled = (0..pairs.rows()).filter(|pair| filled[pair / SLOTS][pair % SLOTS]);
        [ranges(&pairs.select(filled)), ranges(points)]
    }

    /// Adds noise to each measure of a point, and the same noise to all its slots, which keeps their order.
    pub(super) fn blurred(mut self, network: &Weigher, rng: &mut Rng) -> Self {
        for point in 0..self.len() {
            let of_point = noise(&network.point_ranges, SITE_MEASURES, rng);
            vector::add_scaled(self.batch.points.row_mut(point), 1.0, &of_point);
            let of_slots = noise(&network.pair_ranges, 0, rng);
            for pair in point * SLOTS..(point + 1) * SLOTS {
                vector::add_scaled(self.batch.pairs.row_mut(pair), 1.0, &of_slots);
            }
        }
        self
    }
}
