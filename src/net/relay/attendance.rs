//! A site that is at a relay.

use std::sync::Arc;

use quinn::Endpoint;
use tokio::sync::{broadcast, mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::RelayUrl;
use super::line::{Tidings, Uplink};
use super::socket::{RelayedSocket, address_of};
use super::tunnel::Outage;
use super::wire::{self, ANSWERING, KeyHash, Place, Readiness, ToRelay};
use crate::error::Obstacle;
use crate::net::endpoint::Carrier;
use crate::net::{Connection, Listener, Purpose, Transport, Trusted};
use crate::store::Fingerprint;
use crate::{Error, Result};

/// The packets that may wait in either direction.
const QUEUE: usize = 256;
const CARRIER: Carrier = Carrier::Stream(wire::PACKET_BYTES);

/// The site stays connected, or keeps trying to, until the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Attendance(Arc<Attending>);

struct Attending {
    url: RelayUrl,
    transport: Transport,
    endpoint: Endpoint,
    trusted: Trusted,
    expected: watch::Sender<Vec<KeyHash>>,
    outgoing: mpsc::Sender<ToRelay>,
    outage: watch::Receiver<Option<Outage>>,
    replies: broadcast::Sender<(KeyHash, Readiness)>,
    line: JoinHandle<()>,
}

impl Drop for Attending {
    fn drop(&mut self) {
        self.line.abort();
    }
}

impl PartialEq for Attendance {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl From<Outage> for Error {
    fn from(outage: Outage) -> Self {
        Self::Blocked(outage.obstacle, outage.cause)
    }
}

impl Attendance {
    /// Starts to connect, for this `purpose` and these `peers`. Call it within a runtime.
    pub(crate) fn begin(
        transport: &Transport,
        url: &RelayUrl,
        purpose: Purpose,
        peers: &[Fingerprint],
    ) -> Result<Self> {
        let here = Place {
            key: transport.key.0,
            seat: match purpose {
                Purpose::Sessions => ANSWERING,
                Purpose::Check => rand::random_range(ANSWERING + 1..=u32::MAX),
            },
        };
        let (expected, watched) = watch::channel(peers.iter().map(|key| key.0).collect());
        let (outgoing, to_send) = mpsc::channel(QUEUE);
        let (packets, incoming) = mpsc::channel(QUEUE);
        let (report, outage) = watch::channel(None);
        let replies = broadcast::Sender::new(QUEUE);
        let socket = RelayedSocket {
            here,
            expected: watched.clone(),
            outgoing: outgoing.clone(),
            incoming: incoming.into(),
        };
        let line = Uplink {
            url: url.clone(),
            credentials: transport.credentials.clone(),
            seat: here.seat,
            expected: watched,
            outgoing: to_send,
            tidings: Tidings {
                outage: report,
                replies: replies.clone(),
                packets,
            },
        };
        let trusted = Trusted::new(peers.iter().copied());
        Ok(Self(Arc::new(Attending {
            url: url.clone(),
            transport: transport.clone(),
            endpoint: transport.endpoint(Arc::new(socket), CARRIER, trusted.clone())?,
            trusted,
            expected,
            outgoing,
            outage,
            replies,
            line: tokio::spawn(line.keep_up()),
        })))
    }

    /// Takes the packets of these `peers` from now on, and of no others.
    pub(crate) fn expect(&self, peers: &[Fingerprint]) {
        let keys: Vec<KeyHash> = peers.iter().map(|key| key.0).collect();
        if *self.0.expected.borrow() != keys {
            self.0.trusted.set(peers.iter().copied());
            self.0.expected.send_replace(keys);
        }
    }

    /// What accepts the calls that come through the relay.
    pub(crate) fn listener(&self) -> Listener {
        Listener::on(self.0.endpoint.clone())
    }

    /// Why the relay cannot be used now, if it cannot.
    pub(crate) fn outage(&self) -> Option<Error> {
        self.0.outage.borrow().clone().map(Error::from)
    }

    async fn readiness(&self, key: Fingerprint) -> Result<Readiness> {
        self.outage().map_or(Ok(()), Err)?;
        let mut outage = self.0.outage.clone();
        let mut replies = self.0.replies.subscribe();
        self.0.outgoing.try_send(ToRelay::Ask(key.0)).ok();
        let answer = async {
            loop {
                match replies.recv().await {
                    Ok((about, readiness)) if about == key.0 => return readiness,
                    _ => {}
                }
            }
        };
        let silent = || Outage::of_relay(&self.0.url, "it does not answer");
        tokio::select! {
            readiness = timeout(wire::SILENCE, answer) => readiness.map_err(|_| silent().into()),
            outage = outage.wait_for(Option::is_some) => {
                Err(outage.ok().and_then(|outage| outage.clone()).unwrap_or_else(silent).into())
            }
        }
    }

    /// Fails unless the site with this `key` is waiting at the relay for this one.
    pub(in crate::net) async fn find(&self, key: Fingerprint) -> Result<()> {
        let url = &self.0.url;
        let cause = match self.readiness(key).await? {
            Readiness::Waiting => return Ok(()),
            Readiness::Absent => format!(
                "the peer is not at the relay {url}; check that it is running with that relay, and compare `colabel peers` \
                 here with `colabel card` there"
            ),
            Readiness::Unwilling => format!(
                "the peer is at the relay {url}, but is not waiting for this site's key; it must trust `colabel card`, and \
                 name this site as its peer"
            ),
        };
        Err(Error::Blocked(Obstacle::PeerAbsent, cause))
    }

    pub(in crate::net) async fn dial(
        &self,
        key: Fingerprint,
        purpose: Purpose,
    ) -> Result<Connection> {
        let Attending {
            url,
            transport,
            endpoint,
            ..
        } = &*self.0;
        let target = address_of(Place {
            key: key.0,
            seat: ANSWERING,
        });
        let cause = match transport
            .call(key, purpose, CARRIER)?
            .place(endpoint.clone(), target)
            .await
        {
            Ok(Some(connection)) => return Ok(connection),
            Ok(None) => format!("no answer came through the relay {url}, though the peer is there"),
            Err(Error::Network(cause)) => cause,
            // The relay has said that both keys are the expected ones, and a handshake's first packets can be forged.
            Err(_) => format!("the relay {url} has altered the call, or passed it to another site"),
        };
        Err(Error::Network(cause))
    }
}
