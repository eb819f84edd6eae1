//! Dense linear algebra and neighbour search that know nothing of rows, cells or classes.
//!
//! Work is split into blocks of a fixed size, so a result never depends on the number of threads.

mod graph;
mod matrix;
mod spectral;
pub mod vector;

pub use graph::{Neighbour, Neighbours, Walk};
pub use matrix::Matrix;
pub use spectral::{Eigen, Subspace, orthonormal_rows, solve_positive};

use rand::SeedableRng;

/// The generator behind every random choice. Its stream is the same on all platforms.
pub type Rng = rand_chacha::ChaCha8Rng;

/// A generator started from `seed`.
pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}
