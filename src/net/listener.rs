//! Accepting connections.

use std::net::SocketAddr;
use std::time::Duration;

use quinn::Endpoint;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Connection;
use super::failure::{Closing, lost, socket_failed};
use super::relay::is_relayed;
use crate::Result;

/// The time for one attempt to connect, and for a stranger to show a key.
pub(super) const HANDSHAKE: Duration = Duration::from_secs(5);
/// Handshakes in progress at once.
pub(super) const MOST_HANDSHAKES: usize = 1024;

/// Handshakes run side by side, so strangers cannot hold up a trusted peer.
pub(crate) struct Listener {
    endpoint: Endpoint,
    handshakes: JoinSet<Result<Connection>>,
}

impl Listener {
    pub(super) fn on(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            handshakes: JoinSet::new(),
        }
    }

    /// Another that accepts on the same socket.
    pub(crate) fn twin(&self) -> Self {
        Self::on(self.endpoint.clone())
    }

    /// The address that it listens on.
    pub(crate) fn address(&self) -> Result<SocketAddr> {
        self.endpoint.local_addr().map_err(socket_failed)
    }

    /// Ends every connection on its socket. Its port is free once nothing holds those any more.
    pub(crate) fn close(&self) {
        self.endpoint.close((Closing::Done as u32).into(), &[]);
    }

    /// The next finished handshake. An error is about that one caller, and the listener goes on. Safe to cancel.
    pub(crate) async fn accept(&mut self) -> Result<Connection> {
        loop {
            tokio::select! {
                Some(finished) = self.handshakes.join_next() => return finished.map_err(socket_failed)?,
                incoming = self.endpoint.accept() => self.greet(incoming.ok_or_else(|| socket_failed("it was closed"))?),
            }
        }
    }

    fn greet(&mut self, incoming: quinn::Incoming) {
        // An address at a relay cannot be forged, so proving it would only cost a round trip.
        if !incoming.remote_address_validated() && !is_relayed(incoming.remote_address()) {
            // It only fails for an address that has been validated.
            incoming.retry().ok();
        } else if self.handshakes.len() >= MOST_HANDSHAKES {
            incoming.refuse();
        } else {
            self.handshakes.spawn(async {
                let connected = timeout(HANDSHAKE, incoming).await;
                let connected = connected.unwrap_or(Err(quinn::ConnectionError::TimedOut));
                Connection::accepted(connected.map_err(lost)?).await
            });
        }
    }
}
