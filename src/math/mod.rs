//! Dense linear algebra and neighbour search that know nothing of rows, cells or classes.
//!
//! Work is split into blocks of a fixed size, so a result never depends on the number of threads.

mod clusters;
mod index;
mod layout;
mod matrix;
mod natural;
mod neighbours;
mod spectral;
pub(crate) mod vector;
mod walk;

pub(crate) use clusters::{Clustering, Merging};
pub(crate) use index::Index;
pub(crate) use layout::on_a_page;
pub use matrix::Matrix;
pub(crate) use natural::natural_clusters;
pub(crate) use neighbours::{Neighbour, Neighbours, nearest};
#[cfg(test)]
pub(crate) use spectral::orthonormal_rows;
pub(crate) use spectral::{Eigen, Subspace, solve_positive};
pub(crate) use walk::Walk;

use rand::SeedableRng;

/// The generator behind every random choice. Its stream is the same on all platforms.
pub type Rng = rand_chacha::ChaCha8Rng;

/// A generator started from `seed`.
pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}
