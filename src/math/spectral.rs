//! Eigenvectors, principal axes and linear solves.

use faer::Side;
use faer::linalg::solvers::Solve;
use serde::{Deserialize, Serialize};

use super::{Matrix, rng, vector};
use crate::{Error, Result};

/// The power of its variance that a coordinate is divided by. At 0 the widest axes decide alone, and at 0.5 noise
/// counts as much as they do; this is about halfway.
const WHITENING: f32 = 0.22;
const NOISY_RANK: usize = 24;

/// The eigenvalues of a symmetric matrix, largest first, with one eigenvector in each row.
pub(crate) struct Eigen {
    /// The eigenvalues.
    pub values: Vec<f32>,
    /// The eigenvectors.
    pub vectors: Matrix,
}

impl Eigen {
    /// Decomposes a symmetric matrix.
    pub(crate) fn of(symmetric: &Matrix) -> Result<Self> {
        let size = symmetric.rows();
        if size == 0 {
            return Ok(Self {
                values: Vec::new(),
                vectors: Matrix::default(),
            });
        }
        let solved = faer::Mat::from_fn(size, size, |i, j| f64::from(symmetric[(i, j)]))
            .self_adjoint_eigen(Side::Lower)
            .map_err(|_| Error::Compute("an eigenvalue problem did not converge".into()))?;
        Ok(Self {
            values: (0..size).rev().map(|i| solved.S()[i] as f32).collect(),
            vectors: Matrix::from_fn(size, size, |i, j| solved.U()[(j, size - 1 - i)] as f32),
        })
    }

    /// How many eigenvalues rounding has not swamped.
    fn rank(&self) -> usize {
        let floor = (1e-6 * vector::max(&self.values)).max(1e-12);
        self.values
            .iter()
            .take_while(|&&value| value > floor)
            .count()
    }

    /// The eigenvectors that rounding has not swamped, each multiplied by `factor` of its eigenvalue.
    pub(crate) fn scaled_vectors(&self, factor: impl Fn(f32) -> f32) -> Matrix {
        Matrix::from_fn(self.rank(), self.vectors.cols(), |i, j| {
            self.vectors[(i, j)] * factor(self.values[i])
        })
    }
}

/// Orthonormal rows that span the same space as `rows`.
pub(crate) fn orthonormal_rows(rows: &Matrix) -> Result<Matrix> {
    let rows = rows.clone().normalised();
    Ok(Eigen::of(&rows.dots(&rows))?
        .scaled_vectors(|value| value.powf(-0.5))
        .times(&rows))
}

/// The directions in which points spread most about the origin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subspace {
    /// Orthonormal rows, widest first.
    pub axes: Matrix,
    /// The points' mean square along each axis.
    pub variances: Vec<f32>,
}

impl Subspace {
    /// At most `rank` principal axes of `points`, and the points' coordinates on them.
    ///
    /// Wide data goes through a randomised range finder, which costs a few products with `points`.
    pub(crate) fn fit(points: &Matrix, rank: usize) -> Result<(Self, Matrix)> {
        let widest = |points: &Matrix| -> Result<(Matrix, Vec<f32>)> {
            let eigen = Eigen::of(
                &points
                    .weighted_sums(points)
                    .scaled(1.0 / points.rows() as f32),
            )?;
            // Points that do not vary at all still get one axis.
            let kept = eigen.rank().clamp(1, rank);
            Ok((eigen.vectors.select(0..kept), eigen.values[..kept].to_vec()))
        };
        let mut span = Matrix::default();
        if points.cols() > 3 * rank.min(points.rows()) / 2 + 8 {
            let mixed = Matrix::gaussian(points.rows(), rank.min(points.rows()), &mut rng(0))
                .weighted_sums(points);
            span = orthonormal_rows(
                &points
                    .dots(&orthonormal_rows(&mixed)?)
                    .weighted_sums(points),
            )?;
        }
        if span.rows() == 0 {
            let (axes, variances) = widest(points)?;
            let coordinates = points.dots(&axes);
            return Ok((Self { axes, variances }, coordinates));
        }
        let in_span = points.dots(&span);
        let (turn, variances) = widest(&in_span)?;
        Ok((
            Self {
                axes: turn.times(&span),
                variances,
            },
            in_span.dots(&turn),
        ))
    }

    /// The number of axes.
    pub(crate) fn rank(&self) -> usize {
        self.axes.rows()
    }

    /// The coordinates of `points` on the axes.
    pub(crate) fn coordinates(&self, points: &Matrix) -> Matrix {
        points.dots(&self.axes)
    }

    /// A weight for each axis that partly whitens it, so that a few wide axes do not decide alone. The variances must
    /// add up to about 1. Axes that hardly rise above the `noise` count for little.
    pub(crate) fn weights(&self, noise: f32) -> Vec<f32> {
        (self.variances.iter())
            .map(|&variance| {
                let signal = (1.0 - noise / variance.max(1e-9)).max(0.05).sqrt();
                signal * (variance.max(0.0) + 1e-4).powf(-WHITENING)
            })
            .collect()
    }

    /// The narrowest axis shows the level of noise, unless there are so few that even it may tell classes apart.
    pub(crate) fn noise(&self) -> f32 {
        let narrowest = self.variances.last().filter(|_| self.rank() >= NOISY_RANK);
        narrowest.map_or(0.0, |narrowest| narrowest.max(0.0))
    }
}

/// Solves `(matrix + ridge * I) x = right` for a positive semi-definite `matrix`.
pub(crate) fn solve_positive(matrix: &Matrix, ridge: f32, right: &Matrix) -> Result<Matrix> {
    if matrix.rows() == 0 || right.cols() == 0 {
        return Ok(right.clone());
    }
    let system = faer::Mat::from_fn(matrix.rows(), matrix.rows(), |i, j| {
        f64::from(matrix[(i, j)]) + if i == j { f64::from(ridge) } else { 0.0 }
    });
    let factor = system
        .llt(Side::Lower)
        .map_err(|_| Error::Compute("a linear system is singular".into()))?;
    let mut solution =
        faer::Mat::from_fn(right.rows(), right.cols(), |i, j| f64::from(right[(i, j)]));
    factor.solve_in_place(&mut solution);
    Ok(Matrix::from_fn(right.rows(), right.cols(), |i, j| {
        solution[(i, j)] as f32
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn principal_axes_find_a_planted_plane() {
        let plane = Matrix::gaussian(2, 50, &mut rng(1)).normalised();
        let mut points = Matrix::gaussian(200, 2, &mut rng(2)).times(&plane);
        points.add_scaled(0.01, &Matrix::gaussian(200, 50, &mut rng(3)));
        for rank in [4, 30] {
            let axes = Subspace::fit(&points, rank).unwrap().0.axes.select(0..2);
            assert!(
                plane
                    .dots(&axes)
                    .iter()
                    .all(|kept| vector::norm(kept) > 0.999)
            );
        }
    }
}
