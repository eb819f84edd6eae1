//! An authenticated connection. The dialler opens a stream for each session; the listener can only signal.

use std::sync::Arc;
use std::time::Duration;

use quinn::crypto::rustls::HandshakeData;
use quinn::{RecvStream, SendStream};
use rustls::pki_types::CertificateDer;
use tokio::runtime::Handle;
use tokio::sync::Mutex;

use super::failure::{Closing, lost};
use super::relay::is_relayed;
use super::stream::{Stream, read_frame, write_frame};
use super::tls::fingerprint;
use crate::store::Fingerprint;
use crate::{Error, Result, limits};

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

enum Signals {
    Out(SendStream),
    In(RecvStream),
}

/// A connection on which both keys have been checked, and both sites know it.
#[derive(Clone)]
pub(crate) struct Connection {
    /// The peer's key.
    pub key: Fingerprint,
    /// What it is for.
    pub purpose: Purpose,
    inner: quinn::Connection,
    signals: Arc<Mutex<Signals>>,
}

impl Connection {
    fn new(inner: quinn::Connection, signals: Signals) -> Result<Self> {
        let certificates = inner
            .peer_identity()
            .and_then(|identity| identity.downcast::<Vec<CertificateDer>>().ok());
        let key = certificates
            .and_then(|chain| fingerprint(chain.first()?))
            .ok_or_else(|| Error::WrongKey("they showed none".into()))?;
        let protocol = inner
            .handshake_data()
            .and_then(|data| data.downcast::<HandshakeData>().ok()?.protocol);
        let purpose = if protocol == Some(Purpose::Check.protocol()) {
            Purpose::Check
        } else {
            Purpose::Sessions
        };
        Ok(Self {
            key,
            purpose,
            inner,
            signals: Arc::new(Mutex::new(signals)),
        })
    }

    /// In TLS 1.3 the dialler finishes before its own key is checked, so it waits for an empty frame of welcome.
    pub(super) async fn dialled(inner: quinn::Connection) -> Result<Self> {
        let mut signals = inner.accept_uni().await.map_err(lost)?;
        read_frame(&mut signals, 0).await?;
        Self::new(inner, Signals::In(signals))
    }

    pub(super) async fn accepted(inner: quinn::Connection) -> Result<Self> {
        let mut signals = inner.open_uni().await.map_err(lost)?;
        write_frame(&mut signals, &[]).await?;
        Self::new(inner, Signals::Out(signals))
    }

    /// Whether this site dialled.
    pub(crate) fn is_dialler(&self) -> bool {
        self.inner.side().is_client()
    }

    /// The peer's address, or that it is at a relay.
    pub(crate) fn address(&self) -> String {
        if self.is_relayed() {
            return "the relay".into();
        }
        self.inner.remote_address().to_string()
    }

    pub(crate) fn is_relayed(&self) -> bool {
        is_relayed(self.inner.remote_address())
    }

    /// Whether this should take the place of the `old` one with the same peer, at a site whose key is `me`.
    ///
    /// When both sites dial at once, the connection that the lower key began stays. A second one in the same direction
    /// means that the first is dead.
    pub(crate) fn supersedes(&self, old: &Self, me: Fingerprint) -> bool {
        let is_begun_by_lower = self.is_dialler() == (me < self.key);
        old.is_closed() || old.is_dialler() == self.is_dialler() || is_begun_by_lower
    }

    /// The next stream: the dialler opens it, and the listener waits for it.
    /// A message that takes longer than `patience` to come is an error.
    pub(crate) async fn stream(&self, patience: Duration) -> Result<Stream> {
        let halves = if self.is_dialler() {
            self.inner.open_bi().await
        } else {
            self.inner.accept_bi().await
        };
        Ok(Stream::new(halves.map_err(lost)?, patience))
    }

    /// The same for a thread that may block, with `patience` for the stream itself too.
    pub(crate) fn stream_within(&self, runtime: &Handle, patience: Duration) -> Result<Stream> {
        let opened =
            runtime.block_on(async { tokio::time::timeout(patience, self.stream(patience)).await });
        opened.map_err(|_| {
            Error::Network("the peer stalled: it connected, and began no session".into())
        })?
    }

    /// Sends a short message to the dialler. At the dialler it does nothing.
    pub(crate) async fn signal(&self, bytes: &[u8]) -> Result<()> {
        match &mut *self.signals.lock().await {
            Signals::Out(stream) => write_frame(stream, bytes).await,
            Signals::In(_) => Ok(()),
        }
    }

    /// The listener's next signal. At the listener it waits for the connection to end.
    pub(crate) async fn next_signal(&self) -> Result<Vec<u8>> {
        if self.is_dialler()
            && let Signals::In(stream) = &mut *self.signals.lock().await
        {
            return read_frame(stream, 2 * limits::NAME_BYTES).await;
        }
        Err(lost(self.inner.closed().await))
    }

    /// Whether it has ended.
    pub(crate) fn is_closed(&self) -> bool {
        self.inner.close_reason().is_some()
    }

    /// Ends the connection, and with it any session.
    pub(crate) fn close(&self, why: Closing) {
        self.inner.close((why as u32).into(), &[]);
    }
}
