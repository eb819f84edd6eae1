//! What the daemon's tasks share.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tracing::info;

use super::Config;
use super::schedule::{Schedule, Stamp};
use super::troubles::{Topic, Trouble};
use crate::lock::locked;
use crate::net::relay::Attendance;
use crate::net::{Closing, Connection, Purpose, Transport, Trusted, Ways};
use crate::progress::{Progress, Wording};
use crate::site::{Finished, Site, Whereabouts};
use crate::store::{Claim, Fingerprint, Identity, Peer, Peers};
use crate::text::printable;
use crate::{Error, Result};

/// How often the daemon looks for changes.
pub(super) const TICK: Duration = Duration::from_millis(200);

/// What a result was made from, besides the lessons themselves.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Basis {
    files: Stamp,
    peers: Peers,
}

/// Sends the news of work on one data set to the log.
pub(super) struct Logged<'a> {
    pub dataset: &'a str,
    pub wording: Wording,
}

impl Progress for Logged<'_> {
    fn notice(&self, text: &str) {
        info!(dataset = self.dataset, "{}", printable(text));
    }

    fn wording(&self) -> Wording {
        self.wording
    }
}

pub(super) struct State {
    pub config: Arc<Config>,
    pub peers: Peers,
    pub schedule: Schedule,
    /// What each data set was last labelled from.
    pub labelled: BTreeMap<String, Basis>,
    /// The data sets whose result it has written.
    pub written: BTreeSet<String>,
    pub troubles: BTreeMap<Topic, Trouble>,
    /// By their addresses.
    pub relays: BTreeMap<String, Attendance>,
    pub links: BTreeMap<Fingerprint, Connection>,
    /// Held while a session or a check runs for that peer.
    pub turns: BTreeMap<(Fingerprint, Purpose), Arc<tokio::sync::Mutex<()>>>,
    pub dial_errors: BTreeMap<String, String>,
    pub listening: Option<SocketAddr>,
    /// Handshakes that failed.
    pub refused: usize,
}

pub(super) struct Service {
    pub site: Site,
    pub claim: Claim,
    pub wording: Wording,
    pub transport: Transport,
    pub trusted: Trusted,
    state: Mutex<State>,
}

impl Service {
    /// Claims the site's home.
    pub(crate) fn new(site: Site, config: Config, wording: Wording) -> Result<Self> {
        let identity = Identity::load(&site.home)?;
        let peers = Peers::load(&site.home)?;
        let trusted = Trusted::new(peers.all().iter().map(|peer| peer.key));
        let state = State {
            config: Arc::new(config),
            peers,
            schedule: Schedule::default(),
            labelled: BTreeMap::new(),
            written: BTreeSet::new(),
            troubles: BTreeMap::new(),
            relays: BTreeMap::new(),
            links: BTreeMap::new(),
            turns: BTreeMap::new(),
            dial_errors: BTreeMap::new(),
            listening: None,
            refused: 0,
        };
        Ok(Self {
            claim: site.home.claim()?,
            site,
            wording,
            transport: Transport::new(&identity)?,
            trusted,
            state: Mutex::new(state),
        })
    }

    /// An error as the log and the status show it.
    pub(crate) fn describe(&self, error: &Error) -> String {
        printable(&(self.wording)(&error.to_string()))
    }

    /// What a result would be made from now, with the `files` of this stamp.
    pub(crate) fn basis(&self, files: Stamp) -> Basis {
        Basis {
            files,
            peers: self.state().peers.clone(),
        }
    }

    /// Notes that the data set's result was written from `basis`. If that is out of date, it is labelled again.
    pub(crate) fn delivered(&self, name: &str, basis: Basis, finished: &Finished) {
        let mut state = self.state();
        state.labelled.insert(name.to_owned(), basis);
        state.written.insert(name.to_owned());
        state
            .troubles
            .retain(|topic, trouble| !(topic.is_about(name) && trouble.is_with_files));
        state.troubles.remove(&Topic::Labelling {
            dataset: name.to_owned(),
        });
        drop(state);
        for note in finished.summary(0.0).notes {
            info!(dataset = name, "{}", printable(&note));
        }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    pub(crate) fn peer(&self, key: Fingerprint) -> Option<Peer> {
        self.state().peers.with_key(key).cloned()
    }

    /// The ways to call `name`, if there are any and it is trusted.
    pub(crate) fn route_to(&self, name: &str) -> Option<(Ways, Peer)> {
        let state = self.state();
        let peer = state.peers.named(name).ok()?.clone();
        let Whereabouts { connect, relay } = state.config.whereabouts(name);
        let ways = Ways {
            address: connect,
            relay: relay.and_then(|url| state.relays.get(&url).cloned()),
            is_listening: state.listening.is_some(),
        };
        let is_named = state.config.peers().contains(&peer.name);
        (is_named && !ways.is_empty()).then_some((ways, peer))
    }

    pub(crate) fn is_linked(&self, peer: &Peer) -> bool {
        self.state()
            .links
            .get(&peer.key)
            .is_some_and(|link| !link.is_closed())
    }

    /// The data sets that are due for a session with `peer`.
    pub(crate) fn due(&self, peer: &str) -> Vec<String> {
        let State {
            config, schedule, ..
        } = &mut *self.state();
        config
            .allowed(peer)
            .map(|(name, _)| name.clone())
            .filter(|name| schedule.is_due(name, peer, Instant::now()))
            .collect()
    }

    /// Makes `new` the connection to `peer`, unless a better one exists.
    pub(crate) fn adopt(&self, peer: &Peer, new: &Connection) -> bool {
        let mut state = self.state();
        let old = state.links.get(&peer.key);
        if !state.peers.all().contains(peer)
            || old.is_some_and(|old| !new.supersedes(old, self.transport.key))
        {
            return false;
        }
        state
            .links
            .insert(peer.key, new.clone())
            .inspect(|old| old.close(Closing::Done));
        state.dial_errors.remove(&peer.name);
        state.schedule.connected(&peer.name);
        true
    }

    /// Puts `config` in force, and ends the connection of a peer that has lost a data set.
    pub(crate) fn reconfigure(&self, config: Config) {
        let mut state = self.state();
        for peer in state.peers.all() {
            if state
                .config
                .allowed(&peer.name)
                .any(|(name, _)| config.grant(&peer.name, name).is_err())
            {
                state
                    .links
                    .get(&peer.key)
                    .inspect(|link| link.close(Closing::Done));
            }
        }
        let was = state.config.clone();
        for name in was
            .dataset
            .keys()
            .filter(|name| !config.dataset.contains_key(*name))
        {
            state.troubles.retain(|topic, _| !topic.is_about(name));
        }
        state.config = Arc::new(config);
    }

    /// Puts the trust list in force, and ends the connection of a peer whose entry has gone or changed. A list that
    /// cannot be read leaves nobody trusted.
    pub(crate) fn retrust(&self, peers: Result<Peers>) {
        let now = peers.as_ref().cloned().unwrap_or_default();
        self.note(Topic::Trust, peers.err());
        let mut state = self.state();
        state.links.retain(|_, link| !link.is_closed());
        if now == state.peers {
            return;
        }
        info!("trust reloaded");
        self.trusted.set(now.all().iter().map(|peer| peer.key));
        for gone in state
            .peers
            .all()
            .iter()
            .filter(|peer| !now.all().contains(peer))
        {
            let is_revoked = now.all().iter().all(|peer| peer.key != gone.key);
            state.links.get(&gone.key).inspect(|link| {
                link.close(if is_revoked {
                    Closing::Revoked
                } else {
                    Closing::Done
                })
            });
        }
        state.peers = now;
    }
}
