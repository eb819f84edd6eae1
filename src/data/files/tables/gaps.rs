//! Fills the missing values of a table.

use crate::data::features::Gap;
use crate::math::vector;

/// A value that favours no class: the median of those that are `present`, rounded to about a quarter of their spread.
///
/// The rounding keeps it from being any one row's, and from moving as rows come and go, which the ledger would take for edits.
fn neutral(present: &[f32]) -> f32 {
    let [low, middle, high] = [0.25, 0.5, 0.75]
        .map(|share| vector::quantile(present.iter().copied(), share).unwrap_or(0.0));
    let step = ((high - low) / 4.0).log2().floor().exp2();
    let rounded = (middle / step).round() * step;
    if rounded.is_finite() { rounded } else { middle }
}

/// Replaces each NaN in these `columns` of rows of this `width`, and says where they were.
pub(super) fn fill(values: &mut [f32], width: usize, columns: &[usize]) -> Vec<Gap> {
    let neutral_of = |&column: &usize| {
        let present = values
            .chunks_exact(width)
            .map(|row| row[column])
            .filter(|value| !value.is_nan());
        neutral(&present.collect::<Vec<_>>())
    };
    let fills: Vec<f32> = columns.iter().map(neutral_of).collect();
    let mut gaps = Vec::new();
    for (row, values) in (0..).zip(values.chunks_exact_mut(width)) {
        for (&column, &fill) in columns.iter().zip(&fills) {
            if values[column].is_nan() {
                values[column] = fill;
                gaps.push(Gap {
                    row,
                    column: column as u32,
                });
            }
        }
    }
    gaps
}
