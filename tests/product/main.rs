//! Tests of the whole product, through its library and its command. They share one binary, which links once.

mod support;

mod crashes;
mod daemon;
mod formats;
mod hostile;
mod input;
mod layers;
mod ledger;
mod loss;
mod manual;
mod method;
mod network;
mod output;
