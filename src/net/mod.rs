//! QUIC with both keys pinned. It moves framed bytes, and knows nothing of what they mean.

mod address;
mod connection;
mod endpoint;
mod stream;
#[cfg(test)]
mod tests;
mod tls;

pub(crate) use address::{bind, check_form};
pub(crate) use connection::{Closing, Connection};
pub(crate) use endpoint::{Listener, Purpose, Transport, runtime};
pub(crate) use stream::Stream;
pub(crate) use tls::Trusted;
