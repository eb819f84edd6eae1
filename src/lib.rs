//! Two sites label their data together without sharing a row.

pub mod error;
pub mod math;

pub use error::{Error, Result};
