//! Rows that cannot be measurements: all zeros among rows that never are, or a value such as -999.

use crate::math::{Matrix, vector};

/// A value is wild if it lies beyond the other values by this many times their whole range.
const RANGES: f32 = 3.0;
/// With fewer distinct values, a column has no range to speak of.
const LEAST_DISTINCT: usize = 8;
/// Zeros are wild if, with independent columns, fewer rows of them than this would be expected in all the data.
const EXPECTED_ZERO_ROWS: f64 = 0.05;

/// What is wild about a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Oddity {
    AllZero,
    /// Most of its values were missing.
    Hollow,
    Value {
        column: usize,
        value: f32,
    },
}

/// The bounds of values that are not wild.
#[derive(Clone, Copy)]
struct Bounds {
    low: f32,
    high: f32,
}

impl Bounds {
    /// The range leaves out a hundredth of the distinct values at each end, so a code counts once however often used.
    fn of(mut values: Vec<f32>) -> Self {
        values.sort_unstable_by(f32::total_cmp);
        values.dedup();
        if values.len() < LEAST_DISTINCT {
            return Self {
                low: f32::NEG_INFINITY,
                high: f32::INFINITY,
            };
        }
        let trimmed = values.len().div_ceil(100);
        let low = values[trimmed];
        let high = values[values.len() - 1 - trimmed];
        Self {
            low: low - RANGES * (high - low),
            high: high + RANGES * (high - low),
        }
    }
}

/// What a data set's rows may hold.
pub(crate) struct Fences {
    zeros_are_wild: bool,
    /// No value may be larger than this, whatever its sign.
    largest: f32,
    /// Each column's own bounds, where columns have units of their own.
    columns: Vec<Bounds>,
}

fn largest_size(row: &[f32]) -> f32 {
    // The bits of sizes order as the sizes do, and a maximum of integers is vectorised.
    f32::from_bits(
        row.iter()
            .map(|value| value.abs().to_bits() as i32)
            .max()
            .unwrap_or(0) as u32,
    )
}

impl Fences {
    /// From a `sample` of the data's `rows`, for whole rows only.
    pub(crate) fn of_rows(sample: &Matrix, rows: usize) -> Self {
        let sizes: Vec<f32> = sample.iter().map(largest_size).collect();
        let mut zeros = vec![0u32; sample.cols()];
        for (row, _) in sample.iter().zip(&sizes).filter(|(_, size)| **size > 0.0) {
            zeros
                .iter_mut()
                .zip(row)
                .for_each(|(count, &value)| *count += u32::from(value == 0.0));
        }
        let others = sizes.iter().filter(|&&size| size > 0.0).count() as f64;
        let chance: f64 = zeros
            .iter()
            .map(|&count| (f64::from(count) + 1.0) / (others + 1.0))
            .product();
        // Embeddings' largest values can be nearly equal, so the range is taken from zero.
        let usual = vector::quantile(sizes.iter().copied(), 0.9).unwrap_or(0.0);
        let largest = Bounds::of(sizes).high.max((1.0 + RANGES) * usual);
        Self {
            zeros_are_wild: chance * (rows as f64) < EXPECTED_ZERO_ROWS,
            largest,
            columns: Vec::new(),
        }
    }

    /// The same fences, with one for each column of `sample`.
    pub(crate) fn with_columns(self, sample: &Matrix) -> Self {
        let columns = sample
            .transposed()
            .iter()
            .map(|column| Bounds::of(column.to_vec()))
            .collect();
        Self { columns, ..self }
    }

    pub(crate) fn check(&self, row: &[f32]) -> Option<Oddity> {
        let size = largest_size(row);
        if size == 0.0 {
            return self.zeros_are_wild.then_some(Oddity::AllZero);
        }
        let column = if size > self.largest {
            row.iter().position(|value| value.abs() == size)
        } else {
            row.iter()
                .zip(&self.columns)
                .position(|(&value, bounds)| value < bounds.low || value > bounds.high)
        };
        column.map(|column| Oddity::Value {
            column,
            value: row[column],
        })
    }
}
