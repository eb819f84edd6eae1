//! Two sites label their data together without sharing a row.

pub mod data;
pub mod error;
pub mod limits;
pub mod math;
pub mod names;
pub mod progress;
pub mod text;

pub use error::{Error, Result};
