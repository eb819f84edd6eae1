//! The small network that turns a stage's measures into probabilities.
//!
//! Each slot is read by the same weights. A second layer then sees it beside the unknown label's slot and the
//! strongest of the classes' slots, and gives it a score.

use std::sync::LazyLock;

use super::Batch;
use super::shortlist::{SLOTS, Slots};
use crate::Result;
use crate::math::{Matrix, vector};
use crate::model_folder::Array;

/// The fitted weights. `colabel fit` makes this file.
static SHIPPED: LazyLock<Weighers> = LazyLock::new(|| {
    Weighers::decode(include_bytes!("weights.safetensors"))
        .expect("a test reads the shipped weights")
});

const PARTS: [&str; 7] = [
    "pair_ranges",
    "point_ranges",
    "of_pair",
    "of_point",
    "of_slot",
    "of_others",
    "score",
];

/// One stage's weights.
#[derive(Clone)]
pub(crate) struct Weigher {
    /// For each measure, in four rows: the least and the most that was seen in fitting, its mean, and the inverse of its
    /// deviation. Nothing is known of what lies outside, so a measure is held within them.
    pub pair_ranges: Matrix,
    pub point_ranges: Matrix,
    /// The first layer, for the measures of a slot and those of its point. The last row of `of_point` is the bias.
    pub of_pair: Matrix,
    pub of_point: Matrix,
    /// The second layer, for a slot and for what it is seen beside. The last row of `of_others` is the bias.
    pub of_slot: Matrix,
    pub of_others: Matrix,
    /// One row.
    pub score: Matrix,
}

/// A batch on its way through a network, with all that fitting needs to go back.
pub(crate) struct Passage {
    /// The standardised measures. Each point has a last one of 1.
    pub pairs: Matrix,
    pub points: Matrix,
    pub first: Matrix,
    /// For each point: the first layer at the unknown slot, its largest over the classes' slots, and a 1.
    pub others: Matrix,
    pub second: Matrix,
    pub chances: Vec<Slots>,
}

fn standardised(mut measures: Matrix, ranges: &Matrix) -> Matrix {
    let [least, most, mean, scale] = [0, 1, 2, 3].map(|row| ranges.row(row));
    for row in measures.iter_mut() {
        for ((((value, least), most), mean), scale) in
            row.iter_mut().zip(least).zip(most).zip(mean).zip(scale)
        {
            // Written as comparisons, this is vectorised, and turns a NaN into the least value.
            let above = if *value > *least { *value } else { *least };
            *value = (if above < *most { above } else { *most } - mean) * scale;
        }
    }
    measures
}

/// Adds each point's row to each of its slots' rows, and keeps what is positive.
fn activated(mut slots: Matrix, points: &Matrix) -> Matrix {
    for (place, slot) in slots.iter_mut().enumerate() {
        for (value, shared) in slot.iter_mut().zip(points.row(place / SLOTS)) {
            let sum = *value + shared;
            *value = if sum > 0.0 { sum } else { 0.0 };
        }
    }
    slots
}

impl Weigher {
    pub(crate) fn pass(&self, batch: Batch) -> Passage {
        let pairs = standardised(batch.pairs, &self.pair_ranges);
        let points = standardised(batch.points, &self.point_ranges);
        let points = points.with_column(1.0);
        let first = activated(pairs.times(&self.of_pair), &points.times(&self.of_point));

        let hidden = first.cols();
        let mut others = Matrix::zeros(points.rows(), 2 * hidden + 1);
        for (point, (row, filled)) in others.iter_mut().zip(&batch.filled).enumerate() {
            for slot in (0..SLOTS).filter(|&slot| filled[slot]) {
                let half = &mut row[if slot == 0 { 0 } else { hidden }..];
                for (largest, &value) in half.iter_mut().zip(first.row(point * SLOTS + slot)) {
                    *largest = if value > *largest { value } else { *largest };
                }
            }
            row[2 * hidden] = 1.0;
        }
        let second = activated(first.times(&self.of_slot), &others.times(&self.of_others));

        let mut chances = vec![[0.0; SLOTS]; points.rows()];
        for (point, (chances, filled)) in chances.iter_mut().zip(&batch.filled).enumerate() {
            let scores: Slots = std::array::from_fn(|slot| match filled[slot] {
                true => vector::dot(second.row(point * SLOTS + slot), self.score.values()),
                false => f32::MIN,
            });
            let top = vector::max(&scores);
            *chances = std::array::from_fn(|slot| {
                if filled[slot] {
                    (scores[slot] - top).exp()
                } else {
                    0.0
                }
            });
            vector::to_shares(chances);
        }
        Passage {
            pairs,
            points,
            first,
            others,
            second,
            chances,
        }
    }

    /// Each point's probability for each of its slots.
    pub(super) fn chances(&self, batch: Batch) -> Vec<Slots> {
        self.pass(batch).chances
    }

    fn parts(&self) -> [&Matrix; PARTS.len()] {
        [
            &self.pair_ranges,
            &self.point_ranges,
            &self.of_pair,
            &self.of_point,
            &self.of_slot,
            &self.of_others,
            &self.score,
        ]
    }
}

/// The network of each stage.
#[derive(Clone, Default)]
pub(crate) struct Weighers(pub Vec<Weigher>);

impl Weighers {
    /// Those that colabel uses.
    pub(crate) fn shipped() -> &'static Self {
        &SHIPPED
    }

    /// The bytes of a safetensors file.
    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        let mut named = Vec::new();
        for (stage, network) in self.0.iter().enumerate() {
            for (name, part) in PARTS.iter().zip(network.parts()) {
                let array = Array {
                    shape: vec![part.rows(), part.cols()],
                    values: part.values().to_vec(),
                };
                named.push((format!("{stage}.{name}"), array));
            }
        }
        Array::encode(&named)
    }

    /// Undoes [`Weighers::encode`].
    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut networks = Vec::new();
        loop {
            let parts = PARTS.map(|name| {
                let Array { shape, values } =
                    Array::read(bytes, &format!("{}.{name}", networks.len())).ok()?;
                Some(Matrix::new(shape[0], shape[1], values))
            });
            let [
                Some(pair_ranges),
                Some(point_ranges),
                Some(of_pair),
                Some(of_point),
                Some(of_slot),
                Some(of_others),
                Some(score),
            ] = parts
            else {
                return (!networks.is_empty()).then_some(Self(networks));
            };
            networks.push(Weigher {
                pair_ranges,
                point_ranges,
                of_pair,
                of_point,
                of_slot,
                of_others,
                score,
            });
        }
    }
}
