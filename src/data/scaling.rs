//! The one feature scaling: how each row is prepared before anything else sees it.

use serde::{Deserialize, Serialize};

use crate::math::{Matrix, vector};

/// Tables this narrow hold measurements in their own units, not embeddings or pixels.
const NARROW: usize = 32;
/// Columns whose sizes differ by this factor are in different units.
const UNLIKE: f32 = 50.0;

/// How the feature columns are brought to one scale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    /// By the data: `columns` for narrow tables and unlike units, else `rows`
    #[default]
    Auto,
    /// A signed square root, then unit length; for embeddings, pixels and counts.
    Rows,
    /// Each column to mean 0 and deviation 1; for measurements in different units.
    Columns,
}

/// A fixed function from a row to a point on the unit sphere. The ledger freezes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Transform {
    /// See [`Scale::Rows`]. Nothing is fitted.
    Rows,
    /// See [`Scale::Columns`].
    Columns {
        /// Each column's mean.
        centre: Vec<f32>,
        /// Each column's standard deviation, or 1 where it is constant.
        spread: Vec<f32>,
    },
}

/// Each column's mean and standard deviation.
fn moments(rows: &Matrix) -> (Vec<f32>, Vec<f32>) {
    // Summing offsets from the first row keeps a large mean from swamping a small deviation.
    let first = rows.row(0);
    let mut sums = vec![0.0; rows.cols()];
    let mut squares = vec![0.0; rows.cols()];
    for row in rows.iter() {
        for column in 0..rows.cols() {
            let offset = f64::from(row[column]) - f64::from(first[column]);
            sums[column] += offset;
            squares[column] += offset * offset;
        }
    }
    let count = rows.rows() as f64;
    (0..rows.cols())
        .map(|column| {
            let offset = sums[column] / count;
            let variance = (squares[column] / count - offset * offset).max(0.0);
            (
                (offset + f64::from(first[column])) as f32,
                variance.sqrt() as f32,
            )
        })
        .unzip()
}

/// Whether a few columns would drown the rest. Columns that are mostly zero (borders, rare genes) have no say.
fn has_unlike_units(rows: &Matrix, centre: &[f32], spread: &[f32]) -> bool {
    let mut zeros = vec![0; rows.cols()];
    for row in rows.iter() {
        for (count, &value) in zeros.iter_mut().zip(row) {
            *count += usize::from(value == 0.0);
        }
    }
    let dense: Vec<usize> = (0..rows.cols())
        .filter(|&j| spread[j] > 0.0 && 2 * zeros[j] < rows.rows())
        .collect();
    // Counts of genes or words differ as much in size, but they are mostly zeros and all in one unit.
    let is_sparse = 2 * zeros.iter().sum::<usize>() > rows.values().len();
    if is_sparse
        && dense.len() > NARROW
        && rows
            .values()
            .iter()
            .all(|value| *value >= 0.0 && value.fract() == 0.0)
    {
        return false;
    }
    let largest = dense
        .iter()
        .map(|&j| spread[j].hypot(centre[j]))
        .fold(0.0, f32::max);
    let usual = vector::quantile(dense.iter().map(|&j| spread[j]), 0.25);
    usual.is_some_and(|usual| largest > UNLIKE * usual)
}

impl Transform {
    /// Fits the transform to `rows`, of which there must be some.
    pub fn fit(rows: &Matrix, scale: Scale) -> Self {
        if scale == Scale::Rows {
            return Self::Rows;
        }
        let (centre, spread) = moments(rows);
        if scale == Scale::Auto && rows.cols() > NARROW && !has_unlike_units(rows, &centre, &spread)
        {
            return Self::Rows;
        }
        Self::Columns {
            centre,
            spread: spread
                .into_iter()
                .map(|s| if s > 0.0 { s } else { 1.0 })
                .collect(),
        }
    }

    /// Which scale this is.
    pub fn scale(&self) -> Scale {
        match self {
            Self::Rows => Scale::Rows,
            Self::Columns { .. } => Scale::Columns,
        }
    }

    /// The width of prepared rows that had `dimension` features.
    pub(crate) fn width(&self, dimension: usize) -> usize {
        dimension + usize::from(*self != Self::Rows)
    }

    /// Brings raw rows to one scale, and keeps their width.
    pub fn scaled(&self, mut rows: Matrix) -> Matrix {
        let Self::Columns { centre, spread } = self else {
            vector::vectorised(
                #[inline(always)]
                || {
                    for value in rows.values_mut() {
                        *value = value.abs().sqrt().copysign(*value);
                    }
                },
            );
            return rows.normalised();
        };
        for row in rows.iter_mut() {
            for ((value, centre), spread) in row.iter_mut().zip(centre).zip(spread) {
                *value = (*value - centre) / spread;
            }
        }
        rows
    }

    /// The same for means in the units of [`Transform::unfitted`]. Those of rows that are scaled by rows are scaled already.
    pub(crate) fn scaled_means(&self, means: Matrix) -> Matrix {
        match self {
            Self::Rows => means,
            Self::Columns { .. } => self.scaled(means),
        }
    }

    /// Means of prepared rows, in units that owe nothing to this site's fit, so that a peer can apply its own.
    /// For columns that undoes the projection, and gives a mean of the raw rows in which far ones count for less.
    pub(crate) fn unfitted(&self, means: Matrix) -> Matrix {
        let Self::Columns { centre, spread } = self else {
            return means;
        };
        let dimension = centre.len();
        let radius = (dimension as f32).sqrt();
        Matrix::from_fn(means.rows(), dimension, |row, column| {
            let scaled = radius * means[(row, column)] / (1.0 - means[(row, dimension)]).max(1e-6);
            centre[column] + spread[column] * scaled
        })
    }

    /// Scales raw rows, and puts them on the unit sphere.
    pub fn apply(&self, rows: Matrix) -> Matrix {
        let rows = self.scaled(rows);
        if *self == Self::Rows {
            return rows;
        }
        // Inverse stereographic projection: unlike unit length, it keeps the distance from the centre.
        let dimension = rows.cols();
        let radius = (dimension as f32).sqrt();
        let mut prepared = Matrix::zeros(rows.rows(), dimension + 1);
        for (row, point) in rows.iter().zip(prepared.iter_mut()) {
            for (coordinate, value) in point.iter_mut().zip(row) {
                *coordinate = (value / radius).clamp(-1e3, 1e3);
            }
            point[dimension] = (vector::dot(point, point) - 1.0) / 2.0;
        }
        prepared.normalised()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_scaled_by_rows_however_much_their_columns_differ() {
        let count = |row: usize, column: usize| match column {
            0 => 5000 + 100 * row,
            1..50 => 1 + (row + column) % 3,
            _ => usize::from(row == column % 40),
        };
        let counts = Matrix::from_fn(40, 200, |row, column| count(row, column) as f32);
        assert_eq!(Transform::fit(&counts, Scale::Auto).scale(), Scale::Rows);
        assert_eq!(
            Transform::fit(&counts.scaled(0.3), Scale::Auto).scale(),
            Scale::Columns
        );
    }
}
