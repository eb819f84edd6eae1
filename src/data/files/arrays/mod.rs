//! Files that hold a matrix, and no labels.

mod archive;
mod copy;
mod held;
mod market;
mod named;
mod npy;
mod safetensors;
mod scipy;
mod shapes;
mod tenx;

pub(super) use self::archive::read_npz;
pub use self::held::{HeldArray, HeldMatrix};
pub(super) use self::npy::read_npy;
pub(crate) use self::npy::{write_npy_header, write_npy_rows};
pub(super) use self::safetensors::read_safetensors;
pub(super) use self::tenx::read_market;
