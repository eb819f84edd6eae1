//! Two sites label their data together without sharing a row.
#![warn(missing_docs)]

pub mod cda;
pub mod cells;
pub mod cli;
pub mod codec;
pub mod daemon;
pub mod data;
pub mod embed;
pub mod error;
pub mod evaluate;
pub mod glc;

pub mod label;
pub mod limits;
pub mod math;
pub mod names;
pub mod net;
pub mod peer;
pub mod progress;
pub mod report;
pub mod session;
pub mod site;
pub mod store;
pub mod text;
pub mod torch;

pub use error::{Error, Result};
