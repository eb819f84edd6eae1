//! A relay's address.

use std::fmt;
use std::str::FromStr;

use http::Uri;

use crate::text::quoted;
use crate::{Error, Result};

/// `ws://` or `wss://`, a host, and perhaps a port and a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RelayUrl(pub(super) Uri);

impl FromStr for RelayUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_sound =
            |uri: &Uri| matches!(uri.scheme_str(), Some("ws" | "wss")) && is_host_and_port(uri);
        text.parse().ok().filter(is_sound).map(Self).ok_or_else(|| {
            Error::Input(format!(
                "{} is no address for `relay`; write wss://HOST, or ws://HOST:PORT for one without TLS",
                quoted(text)
            ))
        })
    }
}

impl RelayUrl {
    pub(super) fn has_tls(&self) -> bool {
        self.0.scheme_str() == Some("wss")
    }

    /// `HOST:PORT`.
    pub(super) fn authority(&self) -> String {
        authority(&self.0, if self.has_tls() { 443 } else { 80 })
    }
}

/// Whether `uri` has a host, no user's name, and no port but a valid one.
pub(super) fn is_host_and_port(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default();
    let plain = uri
        .port()
        .map_or(host.to_owned(), |port| format!("{host}:{port}"));
    !host.is_empty() && uri.authority().is_some_and(|authority| *authority == plain)
}

/// The host and the port of `uri`, which is the `usual` one unless it names another.
pub(super) fn authority(uri: &Uri, usual: u16) -> String {
    format!(
        "{}:{}",
        uri.host().unwrap_or_default(),
        uri.port_u16().unwrap_or(usual)
    )
}

impl fmt::Display for RelayUrl {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.0.to_string().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_port_is_not_taken_for_none() {
        let uris = [
            "http://proxy",
            "http://[::1]:3128",
            "http://proxy:99999",
            "http://proxy:port",
        ];
        assert_eq!(
            uris.map(|uri| is_host_and_port(&uri.parse().unwrap())),
            [true, true, false, false]
        );
    }
}
