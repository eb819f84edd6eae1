//! The dual mapping (Eq. 2-10). Each site minimises its own block of Eq. 9, over its own `W`.

mod block;
mod loss;
mod solve;

use serde::{Deserialize, Serialize};

pub(super) use block::{Exchanged, fit};
pub use loss::{Hinge, Impostor, Loss, Term};
pub use solve::{Solution, minimise};

use crate::math::{Matrix, Subspace};

/// `W = I + basisᵀ * change * basis`, which acts on row vectors and changes only a few directions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    basis: Matrix,
    change: Matrix,
}

impl Map {
    /// The map that changes nothing, in `width` dimensions.
    pub fn identity(width: usize) -> Self {
        Self { basis: Matrix::zeros(0, width), change: Matrix::default() }
    }

    /// The part of `W` that takes coordinates in `subspace` to coordinates in it.
    pub fn within(&self, subspace: &Subspace) -> Matrix {
        let overlap = subspace.axes.dots(&self.basis);
        let mut warp = overlap.times(&self.change).dots(&overlap);
        warp.add_scaled(1.0, &Matrix::identity(subspace.rank()));
        warp
    }

    /// `points * W`.
    pub fn apply(&self, mut points: Matrix) -> Matrix {
        let moves = points.dots(&self.basis).times(&self.change).times(&self.basis);
        points.add_scaled(1.0, &moves);
        points
    }
}
