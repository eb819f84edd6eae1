//! `colabel serve`: runs a session whenever a data set changes, here or at a peer.

mod config;
mod control;
mod doors;
mod link;
mod relabel;
mod schedule;
mod service;
mod state;
mod status;
#[cfg(test)]
mod tests;
mod troubles;
mod turn;

pub(crate) use config::{Config, ConfigSource, DatasetConfig};
pub(crate) use control::status;
pub(crate) use service::{Order, serve};
