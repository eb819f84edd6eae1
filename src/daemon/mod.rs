//! `colabel serve`: runs a session whenever a data set changes, here or at a peer.

mod config;
mod control;
mod job;
mod link;
mod schedule;
mod service;
mod state;

pub use config::{Config, DatasetConfig, PeerConfig};
pub use control::{Status, status};
pub use service::serve;
