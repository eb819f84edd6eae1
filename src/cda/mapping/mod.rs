//! The dual mapping (Eq. 2-10). Each site minimises its own block of Eq. 9, over its own `W`.

mod block;
mod hinge;
mod loss;
mod solve;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub(crate) use block::{Exchanged, Fitted, Guessed, fit};
pub(crate) use loss::{Hinge, Impostor, Loss, Term};
pub(crate) use solve::minimise;

use crate::math::{Matrix, Subspace};

/// `W = I + basisᵀ * change * basis`, which acts on row vectors and changes only a few directions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Map {
    basis: Matrix,
    change: Matrix,
}

impl Map {
    /// The map that changes nothing, in `width` dimensions.
    pub(crate) fn identity(width: usize) -> Self {
        Self {
            basis: Matrix::zeros(0, width),
            change: Matrix::default(),
        }
    }

    /// The part of `W` that takes coordinates in `subspace` to coordinates in it.
    pub(crate) fn within(&self, subspace: &Subspace) -> Matrix {
        let overlap = subspace.axes.dots(&self.basis);
        let mut warp = overlap.times(&self.change).dots(&overlap);
        warp.add_scaled(1.0, &Matrix::identity(subspace.rank()));
        warp
    }

    /// The mean of `maps`, as far as it acts within `subspace`.
    pub(crate) fn mean(maps: &[&Self], subspace: &Subspace) -> Self {
        let mut change = Matrix::identity(subspace.rank()).scaled(-1.0);
        for map in maps {
            change.add_scaled(1.0 / maps.len() as f32, &map.within(subspace));
        }
        Self {
            basis: subspace.axes.clone(),
            change,
        }
    }

    /// `points * W`.
    pub(crate) fn apply(&self, mut points: Matrix) -> Matrix {
        let moves = points
            .dots(&self.basis)
            .times(&self.change)
            .times(&self.basis);
        points.add_scaled(1.0, &moves);
        points
    }
}
