//! What is done to a row before the network sees it.

use std::ops::Range;

use rayon::prelude::*;

use crate::data::{Scale, Transform};
use crate::math::{Matrix, vector};

/// Rows that are enough to fit it to.
const SAMPLE: usize = 6000;
/// A value is cut off at this many deviations, so that no one column can carry a row away.
const FARTHEST: f32 = 8.0;
/// Rows that one thread prepares at a time.
const BLOCK: usize = 64;

/// Brings scaled rows to a mean of 0 and values of about 1. Rows of unit length can all be nearly alike.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Centring {
    pub centre: Vec<f32>,
    pub gain: f32,
}

impl Centring {
    pub(super) fn fit(rows: &Matrix) -> Self {
        let centre = rows.mean();
        let spread = vector::mean(
            rows.iter()
                .map(|row| vector::squared_distance(row, &centre)),
        );
        let gain = (rows.cols() as f32 / spread.max(1e-12)).sqrt();
        Self { centre, gain }
    }

    pub(super) fn apply(&self, rows: Matrix) -> Matrix {
        rows.less(&self.centre).scaled(self.gain)
    }

    pub(super) fn undo(&self, rows: &Matrix) -> Matrix {
        Matrix::from_fn(rows.rows(), rows.cols(), |row, column| {
            rows[(row, column)] / self.gain + self.centre[column]
        })
    }
}

/// The default does nothing, as in the paper.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Preparation {
    pub transform: Option<Transform>,
    /// Models of format 1 have none.
    pub centring: Option<Centring>,
}

impl Preparation {
    /// The product's one scaling, fitted to `rows`, and then their centring.
    pub(super) fn fit(rows: &Matrix) -> Self {
        let sample = rows.select((0..rows.rows()).step_by(rows.rows().div_ceil(SAMPLE)));
        let transform = Transform::fit(&sample, Scale::Auto);
        Self {
            centring: Some(Centring::fit(&transform.scaled(sample))),
            transform: Some(transform),
        }
    }

    /// The factor for rows that are scaled but not centred, which brings their values to about 1.
    fn plain_gain(&self, dimension: usize) -> f32 {
        if self.transform == Some(Transform::Rows) {
            (dimension as f32).sqrt()
        } else {
            1.0
        }
    }

    pub(super) fn apply(&self, rows: Matrix) -> Matrix {
        let Some(transform) = &self.transform else {
            return rows;
        };
        let mut rows = transform.scaled(rows);
        let Some(centring) = &self.centring else {
            let gain = self.plain_gain(rows.cols());
            return rows.scaled(gain);
        };
        if *transform != Transform::Rows {
            rows.values_mut()
                .iter_mut()
                .for_each(|value| *value = value.clamp(-FARTHEST, FARTHEST));
        }
        centring.apply(rows)
    }

    /// The same for `some` of the `rows`, on every core.
    pub(super) fn of_some(&self, rows: &Matrix, some: Range<usize>) -> Matrix {
        let mut prepared = Matrix::zeros(some.len(), rows.cols());
        let blocks = prepared.values_mut().par_chunks_mut(BLOCK * rows.cols());
        blocks
            .zip(some.into_par_iter().chunks(BLOCK))
            .for_each(|(block, numbers)| {
                block.copy_from_slice(self.apply(rows.select(numbers)).values());
            });
        prepared
    }

    /// The same in libtorch's operations, so that gradients pass through it to a backbone.
    #[cfg(feature = "torch")]
    pub(super) fn with_gradients(&self, rows: tch::Tensor) -> tch::Tensor {
        let row = |values: &[f32]| crate::torch::to_tensor(values, values.len(), rows.device());
        let scaled = match &self.transform {
            None => return rows,
            // The signed root, whose slope at zero would be infinite without the small term.
            Some(Transform::Rows) => super::tensor::unit(&(&rows * (rows.abs() + 1e-4).rsqrt())),
            Some(Transform::Columns { centre, spread }) => {
                ((&rows - row(centre)) / row(spread)).clamp(-f64::from(FARTHEST), FARTHEST.into())
            }
        };
        match &self.centring {
            Some(Centring { centre, gain }) => (scaled - row(centre)) * f64::from(*gain),
            None => scaled * f64::from(self.plain_gain(rows.size()[1] as usize)),
        }
    }
}

#[cfg(all(test, feature = "torch"))]
mod tests {
    use super::*;
    use crate::math::rng;
    use crate::torch::{to_matrix, to_tensor};

    #[test]
    fn its_three_ways_agree_under_both_scalings() {
        for (columns, is_by_rows) in [(4, false), (200, true)] {
            let rows = Matrix::gaussian(150, columns, &mut rng(0));
            let preparation = Preparation::fit(&rows);
            assert_eq!(preparation.transform == Some(Transform::Rows), is_by_rows);
            let expected = preparation.apply(rows.clone());
            assert_eq!(preparation.of_some(&rows, 7..150), expected.select(7..150));
            let tensor =
                preparation.with_gradients(to_tensor(rows.values(), columns, tch::Device::Cpu));
            let found = to_matrix(&tensor);
            assert!(
                found
                    .values()
                    .iter()
                    .zip(expected.values())
                    .all(|(a, b)| (a - b).abs() < 0.01)
            );
        }
    }
}
