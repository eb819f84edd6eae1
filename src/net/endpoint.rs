//! Dialling and listening.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{Endpoint, EndpointConfig, TokioRuntime, TransportConfig};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::address::{self, resolve};
use super::connection::lost;
use super::tls::{Credentials, SERVER_NAME, broken};
use super::{Connection, Trusted};
use crate::store::{Fingerprint, Identity};
use crate::{Error, Result};

/// A connection that stays silent this long is lost. The session then resumes on a new one.
const SILENCE: Duration = Duration::from_secs(15);
const KEEP_ALIVE: Duration = Duration::from_secs(1);
/// The time for one attempt to connect, and for a stranger to show a key.
const HANDSHAKE: Duration = Duration::from_secs(5);
/// Handshakes in progress at once.
const MOST_HANDSHAKES: usize = 1024;

/// The runtime that connections live on. The solver never runs on it.
pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    let built = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build();
    built.map_err(|error| Error::Compute(format!("the network runtime could not start: {error}")))
}

/// What a connection is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Purpose {
    /// Sessions.
    Sessions,
    /// `colabel check`, which must disturb no session.
    Check,
}

impl Purpose {
    pub(super) fn protocol(self) -> Vec<u8> {
        match self {
            Self::Sessions => b"colabel".to_vec(),
            Self::Check => b"colabel-check".to_vec(),
        }
    }
}

/// This site's means to connect.
#[derive(Clone)]
pub(crate) struct Transport {
    /// What it shows in a handshake.
    pub(super) credentials: Credentials,
    /// Derived from the private key, so that after a restart the site can tell a peer at once that the old
    /// connection is gone.
    reset_secret: [u8; 32],
}

/// The dialler may open one stream each way at a time, and the listener one towards the dialler.
fn tuning(is_listener: bool) -> Result<Arc<TransportConfig>> {
    let mut config = TransportConfig::default();
    let mut congestion = quinn::congestion::CubicConfig::default();
    // Most rounds then leave in one flight.
    congestion.initial_window(128 << 10);
    config
        .max_idle_timeout(Some(SILENCE.try_into().map_err(broken)?))
        .keep_alive_interval(Some(KEEP_ALIVE))
        .initial_rtt(Duration::from_millis(100))
        .max_concurrent_bidi_streams(u8::from(is_listener).into())
        .max_concurrent_uni_streams(u8::from(!is_listener).into())
        .stream_receive_window((8u32 << 20).into())
        .datagram_receive_buffer_size(None)
        .congestion_controller_factory(Arc::new(congestion));
    Ok(Arc::new(config))
}

impl Transport {
    /// The transport of the site with this identity.
    pub(crate) fn new(identity: &Identity) -> Result<Self> {
        let reset_secret =
            blake3::derive_key("colabel stateless reset 1", &identity.key.serialize_der());
        Ok(Self {
            credentials: Credentials::of(identity)?,
            reset_secret,
        })
    }

    /// Listens on `socket` for the `trusted` keys.
    pub(crate) fn listen(&self, socket: UdpSocket, trusted: Trusted) -> Result<Listener> {
        let tls = self.credentials.server(
            trusted,
            vec![Purpose::Sessions.protocol(), Purpose::Check.protocol()],
        )?;
        let mut server = quinn::ServerConfig::with_crypto(Arc::new(
            QuicServerConfig::try_from(tls).map_err(broken)?,
        ));
        server
            .transport_config(tuning(true)?)
            .max_incoming(MOST_HANDSHAKES)
            .incoming_buffer_size(16 << 10);
        let mut config = EndpointConfig::new(Arc::new(ring::hmac::Key::new(
            ring::hmac::HMAC_SHA256,
            &self.reset_secret,
        )));
        config.cid_generator(|| Box::new(quinn_proto::RandomConnectionIdGenerator::new(8)));
        let endpoint =
            Endpoint::new(config, Some(server), socket, Arc::new(TokioRuntime)).map_err(broken)?;
        Ok(Listener {
            endpoint,
            handshakes: JoinSet::new(),
        })
    }

    /// Tries every address of `host` at once for a few seconds, and keeps the first at which `key` answers.
    pub(crate) async fn dial(
        &self,
        host: &str,
        key: Fingerprint,
        purpose: Purpose,
    ) -> Result<Connection> {
        let tls = QuicClientConfig::try_from(self.credentials.client(key, purpose.protocol())?)
            .map_err(broken)?;
        let mut config = quinn::ClientConfig::new(Arc::new(tls));
        config.transport_config(tuning(false)?);
        let name = host.to_owned();
        let mut attempts = JoinSet::new();
        for target in tokio::task::spawn_blocking(move || resolve(&name))
            .await
            .map_err(broken)??
        {
            attempts.spawn(timeout(HANDSHAKE, dial_one(config.clone(), target)));
        }
        let silence = format!(
            "no answer from {host}; check the address, that the peer is running, and that UDP is not blocked"
        );
        let mut failure = Error::Network(silence);
        while let Some(attempt) = attempts.join_next().await {
            match attempt {
                Ok(Ok(Ok(connection))) => return Ok(connection),
                Ok(Ok(Err(Error::Network(_))) | Err(_)) | Err(_) => {}
                Ok(Ok(Err(refused))) => {
                    failure = refused;
                    break;
                }
            }
        }
        Err(failure)
    }
}

async fn dial_one(config: quinn::ClientConfig, target: SocketAddr) -> Result<Connection> {
    let unreachable = |error: &dyn std::fmt::Display| {
        Error::Network(format!("{target} cannot be reached: {error}"))
    };
    let local: SocketAddr = if target.is_ipv6() {
        (Ipv6Addr::UNSPECIFIED, 0).into()
    } else {
        (Ipv4Addr::UNSPECIFIED, 0).into()
    };
    let endpoint = address::open(local).and_then(|socket| {
        Endpoint::new(
            EndpointConfig::default(),
            None,
            socket,
            Arc::new(TokioRuntime),
        )
    });
    let connecting = endpoint
        .map_err(|e| unreachable(&e))?
        .connect_with(config, target, SERVER_NAME)
        .map_err(|e| unreachable(&e))?;
    Connection::dialled(connecting.await.map_err(lost)?).await
}

/// Accepts connections. Handshakes run side by side, so strangers cannot hold up a trusted peer.
pub(crate) struct Listener {
    endpoint: Endpoint,
    handshakes: JoinSet<Result<Connection>>,
}

impl Listener {
    /// The address that it listens on.
    pub(crate) fn address(&self) -> Result<SocketAddr> {
        self.endpoint.local_addr().map_err(broken)
    }

    /// The next finished handshake. An error is about that one caller, and the listener goes on. Safe to cancel.
    pub(crate) async fn accept(&mut self) -> Result<Connection> {
        loop {
            tokio::select! {
                Some(finished) = self.handshakes.join_next() => return finished.map_err(broken)?,
                incoming = self.endpoint.accept() => {
                    let incoming = incoming.ok_or_else(|| Error::Compute("the socket has failed".into()))?;
                    if !incoming.remote_address_validated() {
                        // It only fails for an address that has been validated.
                        incoming.retry().ok();
                    } else if self.handshakes.len() >= MOST_HANDSHAKES {
                        incoming.refuse();
                    } else {
                        self.handshakes.spawn(async {
                            let connected = timeout(HANDSHAKE, incoming).await.unwrap_or(Err(quinn::ConnectionError::TimedOut));
                            Connection::accepted(connected.map_err(lost)?).await
                        });
                    }
                }
            }
        }
    }
}
