//! This site's QUIC endpoints, on UDP or on any other socket.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{AsyncUdpSocket, Endpoint, EndpointConfig, TokioRuntime, TransportConfig};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::address::{self, resolve};
use super::failure::{lost, socket_failed};
use super::listener::{HANDSHAKE, MOST_HANDSHAKES};
use super::tls::{Credentials, SERVER_NAME, broken};
use super::{Connection, Listener, Purpose, Trusted};
use crate::store::{Fingerprint, Identity};
use crate::{Error, Result};

/// A connection that stays silent this long is lost. The session then resumes on a new one.
const SILENCE: Duration = Duration::from_secs(15);
const KEEP_ALIVE: Duration = Duration::from_secs(1);

/// The runtime that connections live on. The solver never runs on it.
pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    let built = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build();
    built.map_err(|error| Error::Compute(format!("the network runtime could not start: {error}")))
}

/// What carries the packets.
#[derive(Clone, Copy)]
pub(super) enum Carrier {
    Udp,
    /// A stream, which takes packets of this size.
    Stream(u16),
}

/// This site's means to connect.
#[derive(Clone)]
pub(crate) struct Transport {
    pub key: Fingerprint,
    /// What it shows in a handshake.
    pub(super) credentials: Credentials,
    /// Derived from the private key, so that after a restart the site can tell a peer at once that the old
    /// connection is gone.
    reset_secret: [u8; 32],
}

/// The dialler may open one stream each way at a time, and the listener one towards the dialler.
fn tuning(is_listener: bool, carrier: Carrier) -> Result<Arc<TransportConfig>> {
    let mut config = TransportConfig::default();
    let mut congestion = quinn::congestion::CubicConfig::default();
    // Most rounds then leave in one flight. A stream has congestion control of its own, so pacing would only add delay.
    congestion.initial_window(match carrier {
        Carrier::Udp => 128 << 10,
        Carrier::Stream(_) => 1 << 20,
    });
    config
        .max_idle_timeout(Some(SILENCE.try_into().map_err(broken)?))
        .keep_alive_interval(Some(KEEP_ALIVE))
        .initial_rtt(Duration::from_millis(100))
        .max_concurrent_bidi_streams(u8::from(is_listener).into())
        .max_concurrent_uni_streams(u8::from(!is_listener).into())
        .stream_receive_window((8u32 << 20).into())
        .datagram_receive_buffer_size(None)
        .congestion_controller_factory(Arc::new(congestion));
    if let Carrier::Stream(size) = carrier {
        config
            .initial_mtu(size)
            .min_mtu(size)
            .mtu_discovery_config(None);
    }
    Ok(Arc::new(config))
}

impl Transport {
    /// The transport of the site with this identity.
    pub(crate) fn new(identity: &Identity) -> Result<Self> {
        let reset_secret =
            blake3::derive_key("colabel stateless reset 1", &identity.key.serialize_der());
        Ok(Self {
            key: identity.card().key,
            credentials: Credentials::of(identity)?,
            reset_secret,
        })
    }

    /// An endpoint on `socket` that can dial, and accepts the `trusted` keys.
    pub(super) fn endpoint(
        &self,
        socket: Arc<dyn AsyncUdpSocket>,
        carrier: Carrier,
        trusted: Trusted,
    ) -> Result<Endpoint> {
        let protocols = vec![Purpose::Sessions.protocol(), Purpose::Check.protocol()];
        let tls = QuicServerConfig::try_from(self.credentials.server(trusted, protocols)?)
            .map_err(broken)?;
        let mut server = quinn::ServerConfig::with_crypto(Arc::new(tls));
        server
            .transport_config(tuning(true, carrier)?)
            .max_incoming(MOST_HANDSHAKES)
            .incoming_buffer_size(16 << 10);
        let mut config = EndpointConfig::new(Arc::new(hmac::Key::new(
            hmac::HMAC_SHA256,
            &self.reset_secret,
        )));
        config.cid_generator(|| Box::new(quinn_proto::RandomConnectionIdGenerator::new(8)));
        if let Carrier::Stream(size) = carrier {
            config.max_udp_payload_size(size).map_err(socket_failed)?;
            // A peer's address at a relay never changes, so a packet from another was misrouted.
            server.migration(false);
        }
        Endpoint::new_with_abstract_socket(config, Some(server), socket, Arc::new(TokioRuntime))
            .map_err(socket_failed)
    }

    /// Listens on `socket` for the `trusted` keys.
    pub(crate) fn listen(&self, socket: UdpSocket, trusted: Trusted) -> Result<Listener> {
        let socket =
            quinn::Runtime::wrap_udp_socket(&TokioRuntime, socket).map_err(socket_failed)?;
        self.endpoint(socket, Carrier::Udp, trusted)
            .map(Listener::on)
    }

    /// How to call the site with this `key`.
    pub(super) fn call(
        &self,
        key: Fingerprint,
        purpose: Purpose,
        carrier: Carrier,
    ) -> Result<Call> {
        let tls = QuicClientConfig::try_from(self.credentials.client(key, purpose.protocol())?)
            .map_err(broken)?;
        let mut config = quinn::ClientConfig::new(Arc::new(tls));
        config.transport_config(tuning(false, carrier)?);
        Ok(Call(config))
    }

    /// Tries every address of `host` at once for a few seconds, and keeps the first at which `key` answers.
    pub(crate) async fn dial(
        &self,
        host: &str,
        key: Fingerprint,
        purpose: Purpose,
    ) -> Result<Connection> {
        let name = host.to_owned();
        let targets = tokio::task::spawn_blocking(move || resolve(&name)).await;
        let found = self
            .dial_any(targets.map_err(socket_failed)??, key, purpose)
            .await?;
        found.ok_or_else(|| {
            Error::Network(format!(
                "no answer from {host}; check the address, that the peer is running, and that UDP is not blocked"
            ))
        })
    }

    /// None if nothing answers. What answers with another key may be another machine of that name, so the rest go on.
    pub(super) async fn dial_any(
        &self,
        targets: Vec<SocketAddr>,
        key: Fingerprint,
        purpose: Purpose,
    ) -> Result<Option<Connection>> {
        let call = self.call(key, purpose, Carrier::Udp)?;
        let mut attempts = JoinSet::new();
        for target in targets {
            // An address of a family that this machine lacks is as good as silent.
            if let Ok(endpoint) = dialling_endpoint(target) {
                attempts.spawn(call.clone().place(endpoint, target));
            }
        }
        let mut outcome = Ok(None);
        while let Some(attempt) = attempts.join_next().await {
            match attempt.map_err(socket_failed)? {
                Ok(None) => {}
                // Only the peer itself gets far enough to refuse this site's key.
                settled @ (Ok(Some(_)) | Err(Error::NotTrusted(_))) => return settled,
                refused => outcome = refused,
            }
        }
        outcome
    }
}

fn dialling_endpoint(target: SocketAddr) -> std::io::Result<Endpoint> {
    let local: SocketAddr = if target.is_ipv6() {
        (Ipv6Addr::UNSPECIFIED, 0).into()
    } else {
        (Ipv4Addr::UNSPECIFIED, 0).into()
    };
    Endpoint::new(
        EndpointConfig::default(),
        None,
        address::open(local)?,
        Arc::new(TokioRuntime),
    )
}

/// What is needed to call one key.
#[derive(Clone)]
pub(super) struct Call(quinn::ClientConfig);

impl Call {
    /// None if nothing answers in a few seconds.
    pub(super) async fn place(
        self,
        endpoint: Endpoint,
        target: SocketAddr,
    ) -> Result<Option<Connection>> {
        let Ok(connecting) = endpoint.connect_with(self.0, target, SERVER_NAME) else {
            return Ok(None);
        };
        let connected = async { Connection::dialled(connecting.await.map_err(lost)?).await };
        timeout(HANDSHAKE, connected).await.ok().transpose()
    }
}
