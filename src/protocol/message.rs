//! Everything that crosses the wire.

use std::fmt;
use std::io::ErrorKind;

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};

use super::{Round, Terms};
use crate::text::printable;
use crate::{Error, Result, codec, limits};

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

/// A fault at the sender's own site. Its cause could quote that site's data or paths, so only its kind is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Hindrance {
    Files,
    /// Its disk is full or failing. The same work goes on once there is room.
    Disk,
    Ledger,
    Data,
    /// Its files are being changed, which passes by itself.
    Changes,
}

impl Hindrance {
    fn error(self) -> Error {
        let cause = match self {
            Self::Files => "one of its files or folders is missing, or may not be written",
            Self::Disk => {
                return Error::Network(
                    "the peer declined for now: its own disk is full or failing".into(),
                );
            }
            Self::Ledger => "its privacy ledger does not let it send",
            Self::Data => "it cannot use its data or its output folder",
            Self::Changes => {
                return Error::Network("the peer's files changed while it read them".into());
            }
        };
        Error::Unable(format!(
            "{cause}. The fault is at its site, where its operator has the cause"
        ))
    }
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
    /// The sender stops for now. The name is that of the data set, where no hello has said which is meant.
    Excuse(Hindrance, String),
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

    /// What to tell the peer of an `error` here, unless it knows already. Only causes that lie in its own messages or in
    /// this site's policy are passed on.
    pub(crate) fn about(error: &Error, dataset: &str) -> Option<Self> {
        let hindrance = match error {
            Error::Network(_)
            | Error::Blocked(..)
            | Error::NotTrusted(_)
            | Error::WrongKey(_)
            | Error::Declined(_)
            | Error::Unable(_) => return None,
            Error::Incompatible(cause) => {
                return Some(Self::Refuse(Refusal::Incompatible(cause.clone())));
            }
            Error::Forbidden(cause) => return Some(Self::Refuse(Refusal::Declined(cause.clone()))),
            Error::Misbehaved(_) => {
                return Some(Self::Refuse(Refusal::Declined(
                    "it got a message that breaks the protocol".into(),
                )));
            }
            Error::File { source, .. } => match source.kind() {
                ErrorKind::NotFound
                | ErrorKind::PermissionDenied
                | ErrorKind::ReadOnlyFilesystem
                | ErrorKind::NotADirectory
                | ErrorKind::IsADirectory => Hindrance::Files,
                _ => Hindrance::Disk,
            },
            Error::Privacy(_) => Hindrance::Ledger,
            Error::Changed(_) => Hindrance::Changes,
            Error::Input(_) | Error::Compute(_) => Hindrance::Data,
        };
        Some(Self::Excuse(hindrance, dataset.to_owned()))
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
            Self::Excuse(..) => "excuse",
        }
    }

    /// The hello that this must be.
    pub(crate) fn into_hello(self) -> Result<Hello> {
        match self {
            Self::Hello(hello) if hello.dataset.len() <= limits::NAME_BYTES => Ok(hello),
            other => Err(other.unexpected("a hello")),
        }
    }

    /// The error to give when this message came in place of the `expected` kind.
    pub(crate) fn unexpected(self, expected: &str) -> Error {
        let tidy = |text: String| printable(&text.chars().take(500).collect::<String>());
        match self {
            Self::Refuse(Refusal::Incompatible(cause)) => Error::Incompatible(tidy(cause)),
            Self::Refuse(Refusal::Declined(cause)) => Error::Declined(tidy(cause)),
            Self::Excuse(hindrance, _) => hindrance.error(),
            other => Error::Misbehaved(format!(
                "a {} message came out of order, where {expected} was due",
                other.kind()
            )),
        }
    }
}
