//! The one error type. Each variant says whose fault it is; each message says what to do.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in colabel that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a command failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The caller's files or settings are wrong.
    #[error("{0}")]
    Input(String),
    /// A file or folder could not be read or written.
    #[error("{}: {source}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The privacy rule forbids the request.
    #[error("{0}")]
    Privacy(String),
    /// This site's policy forbids the session. The cause holds nothing about the data, and the peer is told it.
    #[error("{0}")]
    Forbidden(String),
    /// Something changed while it was in use. The same work may succeed if it is begun again.
    #[error("{0}; try again")]
    Changed(String),
    /// Both sites are sound, but their data or settings do not fit together.
    #[error("the two sites are incompatible: {0}")]
    Incompatible(String),
    /// The key that answered is not the one this site trusts.
    #[error("their key is not the one I trust: {0}")]
    WrongKey(String),
    /// The peer does not trust this site's key.
    #[error("they do not trust my key: {0}")]
    NotTrusted(String),
    /// The peer knows this site, and declined the session.
    #[error("the peer declined: {0}")]
    Declined(String),
    /// A fault at the peer's own site keeps it from going on. A session can resume once that is mended.
    #[error("the peer declined: {0}")]
    Unable(String),
    /// The way through a relay is closed.
    #[error("{1}")]
    Blocked(Obstacle, String),
    /// The peer sent something that the protocol forbids.
    #[error("the peer broke the protocol: {0}")]
    Misbehaved(String),
    /// Nothing answered, or the connection was lost.
    #[error("{0}")]
    Network(String),
    /// A numerical method or libtorch failed.
    #[error("{0}")]
    Compute(String),
}

/// Where the way through a relay is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The proxy does not answer, or refuses the connection.
    Proxy,
    /// No relay answers at that address, or not with a certificate that is trusted.
    RelayDown,
    /// The relay does not admit this site.
    RelayRefused,
    /// The peer is not at the relay, or is not waiting there for this site.
    PeerAbsent,
}

impl Error {
    /// A word for the variant, for scripts.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Input(_) => "input",
            Self::File { .. } => "file",
            Self::Privacy(_) => "privacy",
            Self::Changed(_) => "changed",
            Self::Forbidden(_) => "forbidden",
            Self::Incompatible(_) => "incompatible",
            Self::WrongKey(_) => "wrong-key",
            Self::NotTrusted(_) => "not-trusted",
            Self::Declined(_) | Self::Unable(_) => "declined",
            Self::Blocked(Obstacle::Proxy, _) => "proxy",
            Self::Blocked(Obstacle::RelayDown, _) => "relay-down",
            Self::Blocked(Obstacle::RelayRefused, _) => "relay-refused",
            Self::Blocked(Obstacle::PeerAbsent, _) => "peer-absent",
            Self::Misbehaved(_) => "misbehaved",
            Self::Network(_) => "network",
            Self::Compute(_) => "compute",
        }
    }

    /// Says which `part` of a larger task a fault in data or settings belongs to.
    pub fn about(self, part: &str) -> Self {
        match self {
            Self::Input(cause) => Self::Input(format!("{part}: {cause}")),
            Self::Privacy(cause) => Self::Privacy(format!("{part}: {cause}")),
            Self::Incompatible(cause) => Self::Incompatible(format!("{cause} ({part})")),
            other => other,
        }
    }

    /// A fault in the contents of the file at `path`.
    pub(crate) fn in_file(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }
}

/// Attaches the path to an I/O error.
pub(crate) trait At<T> {
    /// Names the file or folder that the failed call was about.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::File {
            path: path.to_owned(),
            source,
        })
    }
}
