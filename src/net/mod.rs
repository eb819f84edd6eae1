//! QUIC with both keys pinned, over UDP or through a relay. It moves framed bytes, and knows nothing of what they mean.

mod address;
mod connection;
mod endpoint;
mod failure;
mod listener;
pub(crate) mod relay;
mod stream;
#[cfg(test)]
mod tests;
mod tls;
mod ways;

pub(crate) use address::{bind, bind_tcp, check_form, ports_of};
pub(crate) use connection::{Connection, Purpose};
pub(crate) use endpoint::{Transport, runtime};
pub(crate) use failure::Closing;
pub(crate) use listener::Listener;
pub(crate) use stream::Stream;
pub(crate) use tls::{Trusted, tls_server};
pub(crate) use ways::Ways;
