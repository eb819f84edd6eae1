//! Eigenvectors, principal axes and linear solves.

use faer::Side;
use nalgebra::DMatrix;

use super::{Matrix, rng, vector};
use crate::{Error, Result};

/// The eigenvalues of a symmetric matrix, largest first, with one eigenvector in each row.
pub struct Eigen {
    /// The eigenvalues.
    pub values: Vec<f32>,
    /// The eigenvectors.
    pub vectors: Matrix,
}

impl Eigen {
    /// Decomposes a symmetric matrix.
    pub fn of(symmetric: &Matrix) -> Result<Self> {
        let size = symmetric.rows();
        if size == 0 {
            return Ok(Self { values: Vec::new(), vectors: Matrix::default() });
        }
        let solved = faer::Mat::from_fn(size, size, |i, j| f64::from(symmetric[(i, j)]))
            .self_adjoint_eigen(Side::Lower)
            .map_err(|_| Error::Compute("an eigenvalue problem did not converge".into()))?;
        Ok(Self {
            values: (0..size).rev().map(|i| solved.S()[i] as f32).collect(),
            vectors: Matrix::from_fn(size, size, |i, j| solved.U()[(j, size - 1 - i)] as f32),
        })
    }

    /// The eigenvectors that rounding has not swamped, each multiplied by `factor` of its eigenvalue.
    pub fn scaled_vectors(&self, factor: impl Fn(f32) -> f32) -> Matrix {
        let floor = (1e-6 * vector::max(&self.values)).max(1e-12);
        let rank = self.values.iter().take_while(|&&value| value > floor).count();
        Matrix::from_fn(rank, self.vectors.cols(), |i, j| self.vectors[(i, j)] * factor(self.values[i]))
    }
}

/// Orthonormal rows that span the same space as `rows`.
pub fn orthonormal_rows(rows: &Matrix) -> Result<Matrix> {
    let rows = rows.clone().normalised();
    Ok(Eigen::of(&rows.dots(&rows))?.scaled_vectors(|value| value.powf(-0.5)).times(&rows))
}

/// At most `rank` orthonormal rows along which `points` spread most about the origin, widest first.
///
/// Wide data goes through a randomised range finder, which costs a few products with `points`.
pub fn principal_axes(points: &Matrix, rank: usize) -> Result<Matrix> {
    let widest = |points: &Matrix| -> Result<Matrix> {
        let axes = Eigen::of(&points.weighted_sums(points))?.scaled_vectors(|_| 1.0);
        Ok(axes.select(0..rank.min(axes.rows())))
    };
    if points.cols() <= 2 * rank {
        return widest(points);
    }
    let mut span = if points.rows() <= rank {
        points.clone()
    } else {
        Matrix::gaussian(points.rows(), rank, &mut rng(0)).weighted_sums(points)
    };
    span = orthonormal_rows(&span)?;
    span = orthonormal_rows(&points.dots(&span).weighted_sums(points))?;
    Ok(widest(&points.dots(&span))?.times(&span))
}

/// Solves `(matrix + ridge * I) x = right` for a positive semi-definite `matrix`.
pub fn solve_positive(matrix: &Matrix, ridge: f32, right: &Matrix) -> Result<Matrix> {
    let wide = |m: &Matrix| DMatrix::from_fn(m.rows(), m.cols(), |i, j| f64::from(m[(i, j)]));
    let system = wide(matrix) + DMatrix::identity(matrix.rows(), matrix.rows()) * f64::from(ridge);
    let factor = system.cholesky().ok_or_else(|| Error::Compute("a linear system is singular".into()))?;
    let solution = factor.solve(&wide(right));
    Ok(Matrix::from_fn(right.rows(), right.cols(), |i, j| solution[(i, j)] as f32))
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
            let axes = principal_axes(&points, rank).unwrap().select(0..2);
            assert!(plane.dots(&axes).iter().all(|kept| vector::norm(kept) > 0.999));
        }
    }
}
