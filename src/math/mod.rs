//! Dense linear algebra and clustering that know nothing of rows, cells or classes.

mod matrix;

pub use matrix::Matrix;
