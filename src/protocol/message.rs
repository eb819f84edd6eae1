//! Everything that crosses the wire.

use std::fmt;

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};

use super::{Round, Terms};
use crate::text::printable;
use crate::{Error, Result, codec};

/// The first byte of every message.
pub(crate) const PROTOCOL_VERSION: u8 = 2;
/// An empty list, as it is encoded. Version 1 differs only in that its rounds end before their centre.
pub(super) const NO_CENTRE: [u8; 8] = [0; 8];
/// The largest message other than a round.
pub(crate) const CONTROL_BYTES: usize = 4 << 20;

/// A number used once.
pub(crate) type Nonce = [u8; 16];

/// Names one session at both sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SessionId(pub [u8; 16]);

impl SessionId {
    /// Binds both sites' key fingerprints and nonces, and the settings.
    pub(crate) fn new(mut sites: [([u8; 32], Nonce); 2], terms: &Terms) -> Self {
        sites.sort_unstable();
        let hash = blake3::derive_key(
            "colabel session id 1",
            &codec::encode(&(sites, terms.common())),
        );
        Self(std::array::from_fn(|i| hash[i]))
    }

    /// Undoes its display.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        HEXLOWER
            .decode(text.as_bytes())
            .ok()?
            .try_into()
            .ok()
            .map(Self)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&HEXLOWER.encode(&self.0))
    }
}

/// The opening of a stream. The site that dialled speaks first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hello {
    /// The data set that is meant, or nothing for the only one.
    pub dataset: String,
    /// The sender's features and settings.
    pub terms: Terms,
    /// Fresh for each hello.
    pub nonce: Nonce,
    /// A session that the sender has not finished.
    pub unfinished: Option<SessionId>,
}

/// An earlier session that the sender can go on with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Held {
    /// The session.
    pub session: SessionId,
    /// How many of the other site's rounds the sender has on disk.
    pub received: u32,
    /// Whether the sender's cell table has changed since, so that a new session should follow.
    pub outdated: bool,
}

/// Why the sender will not go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Refusal {
    /// The two sites' data or settings do not fit.
    Incompatible(String),
    /// Its policy forbids the session, or it cannot serve now.
    Declined(String),
}

/// One message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Message {
    /// The listener asks the dialler to start a session on this data set.
    Wake(String),
    /// See [`Hello`].
    Hello(Hello),
    /// Which of the two hellos' unfinished sessions the sender holds.
    Resume([Option<Held>; 2]),
    /// One round of a session.
    Round(SessionId, Round),
    /// The sender has all of the session's rounds on disk.
    Finished(SessionId),
    /// Asks only whether the other site speaks this version, and answers that.
    Ping,
    /// The sender stops.
    Refuse(Refusal),
    /// The newest session in which the sender had a round from the receiver. A home that lacks it is an old copy.
    Latest(Option<SessionId>),
}

impl Message {
    /// The bytes to send.
    pub(crate) fn encode(&self) -> Vec<u8> {
        codec::encode(&(PROTOCOL_VERSION, self))
    }

    fn of_body(body: &[u8]) -> Result<Self> {
        codec::decode(body)
            .map_err(|cause| Error::Misbehaved(format!("a message cannot be read: {cause}")))
    }

    /// Reads a message in the journal, which may be of version 1.
    pub(crate) fn decode_stored(bytes: &[u8]) -> Result<Self> {
        match bytes.split_first() {
            Some((1, body)) => {
                Self::of_body(body).or_else(|_| Self::of_body(&[body, &NO_CENTRE].concat()))
            }
            _ => Self::decode(bytes),
        }
    }

    /// Reads a peer's bytes. A round must still be validated by a session.
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        match bytes.split_first() {
            Some((&PROTOCOL_VERSION, body)) => match Self::of_body(body)? {
                Self::Round(_, round) if round.is_of_version_1() => {
                    Err(Error::Misbehaved("a round has no centre".into()))
                }
                message => Ok(message),
            },
            Some((&other, _)) => Err(Error::Incompatible(format!(
                "the protocol version differs: one speaks {} and the other {}; upgrade the older colabel",
                other.min(PROTOCOL_VERSION),
                other.max(PROTOCOL_VERSION)
            ))),
            None => Err(Error::Misbehaved("a message is empty".into())),
        }
    }

    /// The kind of message, in a word.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Wake(_) => "wake",
            Self::Hello(_) => "hello",
            Self::Resume(_) => "resume",
            Self::Round(..) => "round",
            Self::Finished(_) => "finished",
            Self::Ping => "ping",
            Self::Latest(_) => "latest",
            Self::Refuse(_) => "refusal",
        }
    }

    /// The error to give when this message came in place of the `expected` kind.
    pub(crate) fn unexpected(self, expected: &str) -> Error {
        let tidy = |text: String| printable(&text.chars().take(500).collect::<String>());
        match self {
            Self::Refuse(Refusal::Incompatible(cause)) => Error::Incompatible(tidy(cause)),
            Self::Refuse(Refusal::Declined(cause)) => Error::Declined(tidy(cause)),
            other => Error::Misbehaved(format!(
                "a {} message came out of order, where {expected} was due",
                other.kind()
            )),
        }
    }
}
