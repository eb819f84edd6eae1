//! How each row is prepared before anything else sees it.

use serde::{Deserialize, Serialize};

use crate::data::Features;
use crate::math::{Matrix, vector};

/// Tables this narrow hold measurements in their own units, not embeddings or pixels.
const NARROW: usize = 32;
/// Columns whose sizes differ by this factor are in different units.
const UNLIKE: f32 = 50.0;
/// Rows that the choice of scale looks at.
const SAMPLE: usize = 4096;

/// How the feature columns are brought to one scale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    /// By the data: `columns` for narrow tables and unlike units, else `rows`
    #[default]
    Auto,
    /// A signed square root, then unit length; for embeddings, pixels and counts
    Rows,
    /// Each column to mean 0 and deviation 1; for measurements in different units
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
    let (mut sums, mut squares) = (vec![0.0; rows.cols()], vec![0.0; rows.cols()]);
    for row in rows.iter() {
        for (((sum, square), &value), &first) in sums.iter_mut().zip(&mut squares).zip(row).zip(rows.row(0)) {
            let offset = f64::from(value) - f64::from(first);
            *sum += offset;
            *square += offset * offset;
        }
    }
    let count = rows.rows() as f64;
    let column = |j: usize| {
        let mean = sums[j] / count;
        ((mean + f64::from(rows[(0, j)])) as f32, (squares[j] / count - mean * mean).max(0.0).sqrt() as f32)
    };
    (0..rows.cols()).map(column).unzip()
}

/// Whether a few columns would drown the rest. Columns that are mostly zero (borders, rare genes) have no say.
fn has_unlike_units(rows: &Matrix, centre: &[f32], spread: &[f32]) -> bool {
    let mut zeros = vec![0; rows.cols()];
    rows.iter()
        .for_each(|row| zeros.iter_mut().zip(row).for_each(|(count, &value)| *count += usize::from(value == 0.0)));
    let dense = || (0..rows.cols()).filter(|&j| spread[j] > 0.0 && 2 * zeros[j] < rows.rows());
    let largest = dense().map(|j| spread[j].hypot(centre[j])).fold(0.0, f32::max);
    vector::quantile(dense().map(|j| spread[j]), 0.25).is_some_and(|usual| largest > UNLIKE * usual)
}

impl Transform {
    /// Fits the transform to the first rows of `order`.
    pub(super) fn fit(features: &Features, order: &[u32], scale: Scale) -> Self {
        if scale == Scale::Rows {
            return Self::Rows;
        }
        let rows = features.select(order.iter().take(SAMPLE).map(|&row| row as usize));
        let (centre, spread) = moments(&rows);
        if scale == Scale::Auto && rows.cols() > NARROW && !has_unlike_units(&rows, &centre, &spread) {
            return Self::Rows;
        }
        Self::Columns { centre, spread: spread.into_iter().map(|s| if s > 0.0 { s } else { 1.0 }).collect() }
    }

    /// Which scale this is.
    pub fn scale(&self) -> Scale {
        match self {
            Self::Rows => Scale::Rows,
            Self::Columns { .. } => Scale::Columns,
        }
    }

    /// The width of prepared rows that had `dimension` features.
    pub fn width(scale: Scale, dimension: usize) -> usize {
        dimension + usize::from(scale == Scale::Columns)
    }

    /// Prepares raw rows.
    pub fn apply(&self, mut rows: Matrix) -> Matrix {
        let Self::Columns { centre, spread } = self else {
            rows.values_mut().iter_mut().for_each(|value| *value = value.abs().sqrt().copysign(*value));
            return rows.normalised();
        };
        // Inverse stereographic projection: unlike unit length, it keeps the distance from the centre.
        let (dimension, mut prepared) = (rows.cols(), Matrix::zeros(rows.rows(), rows.cols() + 1));
        let radius = (dimension as f32).sqrt();
        for (row, point) in rows.iter().zip(prepared.iter_mut()) {
            (0..dimension).for_each(|j| point[j] = ((row[j] - centre[j]) / spread[j] / radius).clamp(-1e3, 1e3));
            point[dimension] = (vector::dot(point, point) - 1.0) / 2.0;
        }
        prepared.normalised()
    }
}
