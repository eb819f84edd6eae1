//! Reaching a peer directly if that can be done, and else through a relay.

use std::time::Duration;

use super::relay::Attendance;
use super::{Connection, Purpose, Transport};
use crate::store::Fingerprint;
use crate::{Error, Result};

/// How long this site's own direct call gets before the relay is tried.
const FOR_OWN_CALL: Duration = Duration::from_secs(1);
/// The same for the peer's direct call, whose first packet may be repeated only every few seconds.
const FOR_PEERS_CALL: Duration = Duration::from_secs(3);
/// At a relay either site may call. The one with the higher key lets the other go first.
const COURTESY: Duration = Duration::from_secs(1);

/// The ways in which this site can call one peer.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Ways {
    pub address: Option<String>,
    pub relay: Option<Attendance>,
    /// Whether this site listens on UDP, so that the peer may call it there.
    pub is_listening: bool,
}

impl Ways {
    pub(crate) fn is_empty(&self) -> bool {
        self.address.is_none() && self.relay.is_none()
    }

    /// How long to wait for a better connection, once the peer is seen at the relay.
    fn hesitation(&self, is_higher: bool, purpose: Purpose) -> Duration {
        let for_direct = match self.address {
            Some(_) => FOR_OWN_CALL,
            None if self.is_listening => FOR_PEERS_CALL,
            None => Duration::ZERO,
        };
        for_direct + COURTESY * u32::from(is_higher && purpose == Purpose::Sessions)
    }

    /// One attempt to connect to `key`. With no way at all, it waits for ever.
    pub(crate) async fn reach(
        &self,
        transport: &Transport,
        key: Fingerprint,
        purpose: Purpose,
    ) -> Result<Connection> {
        let relayed = async |relay: &Attendance| {
            relay.find(key).await?;
            tokio::time::sleep(self.hesitation(transport.key > key, purpose)).await;
            relay.dial(key, purpose).await
        };
        match (&self.address, &self.relay) {
            (None, None) => std::future::pending().await,
            (Some(address), None) => transport.dial(address, key, purpose).await,
            (None, Some(relay)) => relayed(relay).await,
            (Some(address), Some(relay)) => {
                either(transport.dial(address, key, purpose), relayed(relay)).await
            }
        }
    }
}

/// The first connection that either gives.
async fn either(
    direct: impl Future<Output = Result<Connection>>,
    relayed: impl Future<Output = Result<Connection>>,
) -> Result<Connection> {
    tokio::pin!(direct, relayed);
    let failures = tokio::select! {
        outcome = &mut direct => match outcome {
            Ok(connection) => return Ok(connection),
            Err(failure) => relayed.await.map_err(|other| [failure, other]),
        },
        outcome = &mut relayed => match outcome {
            Ok(connection) => return Ok(connection),
            Err(other) => direct.await.map_err(|failure| [failure, other]),
        },
    };
    failures.map_err(|both| match both {
        [Error::Network(silence), Error::Blocked(obstacle, cause)] => {
            Error::Blocked(obstacle, format!("{cause}. And directly: {silence}"))
        }
        [Error::Network(_), of_relay] => of_relay,
        [refusal, _] => refusal,
    })
}
