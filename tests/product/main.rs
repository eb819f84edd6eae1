//! Tests of the whole product, through its library and its command. They share one binary, which links once.

mod support;

mod crashes;
mod daemon;
mod evaluate;
#[cfg(feature = "torch")]
mod fine_tuning;
mod formats;
mod input;
mod layers;
mod ledger;
mod lessons;
mod manual;
mod network;
mod output;
mod relay;
mod review;
mod troubles;
