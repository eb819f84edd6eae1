//! `colabel serve`: runs a session whenever a data set changes, here or at a peer.

mod config;
mod control;
mod link;
mod relabel;
mod schedule;
mod service;
mod state;
mod status;
#[cfg(test)]
mod tests;
mod turn;

pub(crate) use config::{Config, DatasetConfig};
pub(crate) use control::status;
pub(crate) use service::{Order, serve};
