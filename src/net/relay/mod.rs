//! A site's side of a relay: QUIC packets over a WebSocket that the site dials.
//!
//! The relay is trusted with nothing. To QUIC it is a network that may lose, alter, repeat or misdirect any packet.

mod attendance;
mod authorities;
mod line;
mod socket;
mod tunnel;
mod url;
pub(crate) mod wire;

pub(crate) use attendance::Attendance;
pub(super) use socket::is_relayed;
pub(crate) use tunnel::Pipe;
pub(crate) use url::RelayUrl;
