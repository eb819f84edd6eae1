//! What a site and a relay say to each other. Each WebSocket message is a version byte and one of these.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::codec;

const VERSION: u8 = 1;
/// The largest QUIC packet. A stream has no reason for UDP's small ones.
pub(crate) const PACKET_BYTES: u16 = 8000;
/// The most keys that a site can wait for. They fit one message.
pub(crate) const MOST_EXPECTED: usize = 250;
const MESSAGE_BYTES: usize = 8192;
/// How often a site shows that it is there, which also keeps a proxy from closing its connection.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(10);
/// After this long with no word, the other end is gone.
pub(crate) const SILENCE: Duration = Duration::from_secs(30);

/// A key's fingerprint.
pub(crate) type KeyHash = [u8; 32];

/// One process of a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Place {
    pub key: KeyHash,
    /// A run or a daemon has [`ANSWERING`], and a check beside it a random number.
    pub seat: u32,
}

/// The seat at which a site takes calls.
pub(crate) const ANSWERING: u32 = 0;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToRelay {
    /// Comes first. The signature is of [`to_sign`].
    Proof {
        public_key: Vec<u8>,
        signature: Vec<u8>,
        seat: u32,
    },
    /// The only keys whose packets the site wants.
    Expect(Vec<KeyHash>),
    /// Whether this key takes the site's calls.
    Ask(KeyHash),
    Packet(Place, Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Readiness {
    Waiting,
    /// It is there, for other keys.
    Unwilling,
    Absent,
}

/// Why the relay closes a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Rejection {
    Unproven,
    NotAllowed,
    Full,
    /// Another connection has proved the same key for the same seat.
    Replaced,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum FromRelay {
    /// Comes first.
    Challenge([u8; 32]),
    Welcome,
    Rejected(Rejection),
    Readiness(KeyHash, Readiness),
    /// The place is the sender's.
    Packet(Place, Vec<u8>),
}

/// What proves a key. Nothing that TLS has a key sign starts with these words.
pub(crate) fn to_sign(challenge: &[u8; 32]) -> Vec<u8> {
    [b"colabel relay proof 1".as_slice(), challenge].concat()
}

pub(crate) fn encode(value: &impl Serialize) -> Message {
    Message::binary(codec::encode(&(VERSION, value)))
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    match bytes.split_first() {
        Some((&VERSION, body)) => codec::decode(body),
        _ => Err("it is of another version; upgrade the older colabel".into()),
    }
}

/// Small buffers, as a relay has them for each of its sites.
pub(crate) fn websocket_config() -> WebSocketConfig {
    WebSocketConfig::default()
        .read_buffer_size(MESSAGE_BYTES)
        .write_buffer_size(0)
        .max_write_buffer_size(4 * MESSAGE_BYTES)
        .max_message_size(Some(MESSAGE_BYTES))
        .max_frame_size(Some(MESSAGE_BYTES))
}
