//! `colabel relay`: passes packets between sites that can only dial out. It stores nothing, and can read none.

mod files;
mod guest;
mod hall;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tracing::warn;

use self::files::Papers;
use self::hall::Hall;
use crate::{Error, Result, net};

/// How often the relay's files are looked at.
const LOOK: Duration = Duration::from_secs(1);
/// Open files besides the connections.
const SPARE_FILES: u64 = 64;

/// What a relay's operator chooses.
#[derive(Clone, Debug)]
pub(crate) struct RelayOptions {
    pub listen: String,
    /// PEM files of a certificate chain and its private key, for `wss`.
    pub tls: Option<[PathBuf; 2]>,
    /// A file of the cards that are admitted, unless all are.
    pub allow: Option<PathBuf>,
    /// The most sites at once. As many connections again may be about to prove a key.
    pub max_sites: usize,
    /// The most bytes a second that one site may send.
    pub max_rate: u64,
}

/// What a relay's connections share.
struct Venue {
    hall: Hall,
    papers: Papers,
    max_rate: u64,
}

pub(crate) struct Relay {
    listener: TcpListener,
    venue: Arc<Venue>,
}

impl Relay {
    /// Reads its files and opens its socket. Call it within a runtime.
    pub(crate) fn open(options: RelayOptions) -> Result<Self> {
        let wanted = 2 * options.max_sites as u64 + SPARE_FILES;
        let files = rlimit::increase_nofile_limit(wanted)
            .unwrap_or(wanted)
            .min(wanted);
        // Past its open files it could not even turn a caller away.
        let max_sites = (files.saturating_sub(SPARE_FILES) / 2).max(1) as usize;
        if max_sites < options.max_sites {
            warn!("the system's limit of {files} open files allows only {max_sites} sites");
        }
        let venue = Venue {
            hall: Hall::new(max_sites),
            papers: Papers::read(options.tls, options.allow)?,
            max_rate: options.max_rate,
        };
        Ok(Self {
            listener: net::bind_tcp(&options.listen)?,
            venue: venue.into(),
        })
    }

    pub(crate) fn address(&self) -> Result<SocketAddr> {
        let address = self.listener.local_addr();
        address.map_err(|error| Error::Compute(format!("this machine's socket failed: {error}")))
    }

    /// Serves until it is dropped.
    pub(crate) async fn serve(self) {
        let mut looks = tokio::time::interval(LOOK);
        let Venue { hall, papers, .. } = &*self.venue;
        loop {
            tokio::select! {
                _ = looks.tick() => {
                    papers.refresh();
                    hall.turn_out(|key| !papers.allows(key));
                }
                caller = self.listener.accept() => match caller {
                    Ok((stream, address)) => {
                        let (pass, dismissal) = hall.enter(address.ip());
                        tokio::spawn(guest::attend(self.venue.clone(), stream, pass, dismissal));
                    }
                    // The system is short of something, and may not be in a moment.
                    Err(_) => tokio::time::sleep(LOOK / 100).await,
                },
            }
        }
    }
}
