//! What the daemon's tasks share.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::Config;
use super::schedule::Schedule;
use crate::Result;
use crate::net::{Closing, Connection, Purpose, Transport, Trusted};
use crate::store::{Fingerprint, Home, Identity, Peer, Peers};

/// How often the daemon looks for changes.
pub(super) const TICK: Duration = Duration::from_millis(200);

pub(super) struct State {
    pub config: Arc<Config>,
    pub peers: Peers,
    pub schedule: Schedule,
    pub links: BTreeMap<Fingerprint, Connection>,
    /// Held while a session or a check runs for that peer.
    pub turns: BTreeMap<(Fingerprint, Purpose), Arc<tokio::sync::Mutex<()>>>,
    pub dial_errors: BTreeMap<String, String>,
    pub listening: Option<SocketAddr>,
    /// Handshakes that failed.
    pub refused: usize,
}

pub(super) struct Service {
    pub home: Home,
    pub me: Fingerprint,
    pub transport: Transport,
    pub trusted: Trusted,
    state: Mutex<State>,
}

impl Service {
    pub fn new(home: Home, config: Config) -> Result<Self> {
        let (identity, peers) = (Identity::load(&home)?, Peers::load(&home)?);
        let trusted = Trusted::new(peers.all().iter().map(|peer| peer.key));
        let (schedule, links, turns, dial_errors) = Default::default();
        let state =
            State { config: Arc::new(config), peers, schedule, links, turns, dial_errors, listening: None, refused: 0 };
        Ok(Self {
            home,
            me: identity.card().key,
            transport: Transport::new(&identity)?,
            trusted,
            state: Mutex::new(state),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn peer(&self, key: Fingerprint) -> Option<Peer> {
        self.state().peers.all().iter().find(|peer| peer.key == key).cloned()
    }

    /// The address to dial for `name`, if it has one and is trusted.
    pub fn route_to(&self, name: &str) -> Option<(String, Peer)> {
        let state = self.state();
        Some((state.config.peer.get(name)?.connect.clone(), state.peers.named(name).ok()?.clone()))
    }

    /// The data sets that are due for a session with `peer`.
    pub fn due(&self, peer: &str) -> Vec<String> {
        let State { config, schedule, .. } = &mut *self.state();
        config
            .allowed(peer)
            .map(|(name, _)| name.clone())
            .filter(|name| schedule.is_due(name, peer, Instant::now()))
            .collect()
    }

    /// Makes `new` the connection to `peer`, unless a better one exists. When both sites dial at once, the
    /// connection that the lower key began stays. A second one in the same direction means that the first is dead.
    pub fn adopt(&self, peer: &Peer, new: &Connection) -> bool {
        let mut state = self.state();
        let begun_by_lower = new.is_dialler() == (self.me < peer.key);
        let old = state.links.get(&peer.key).filter(|old| !old.is_closed());
        if !state.peers.all().contains(peer)
            || old.is_some_and(|old| old.is_dialler() != new.is_dialler() && !begun_by_lower)
        {
            return false;
        }
        state.links.insert(peer.key, new.clone()).inspect(|old| old.close(Closing::Done));
        state.dial_errors.remove(&peer.name);
        state.schedule.connected(&peer.name);
        true
    }

    /// Puts `config` in force, and ends the connection of a peer that has lost a data set.
    pub fn reconfigure(&self, config: Config) {
        let mut state = self.state();
        for peer in state.peers.all() {
            if state.config.allowed(&peer.name).any(|(name, _)| config.grant(&peer.name, name).is_err()) {
                state.links.get(&peer.key).inspect(|link| link.close(Closing::Done));
            }
        }
        state.config = Arc::new(config);
    }

    /// Puts the trust list in force, and ends the connection of a peer whose entry has gone or changed.
    pub fn retrust(&self, peers: Result<Peers>) {
        let mut state = self.state();
        state.links.retain(|_, link| !link.is_closed());
        let now = peers.as_ref().cloned().unwrap_or_default();
        if now == state.peers {
            return;
        }
        match peers {
            Ok(_) => info!("trust reloaded"),
            Err(error) => warn!("nobody is trusted until this is mended: {error}"),
        }
        self.trusted.set(now.all().iter().map(|peer| peer.key));
        for gone in state.peers.all().iter().filter(|peer| !now.all().contains(peer)) {
            let is_revoked = now.all().iter().all(|peer| peer.key != gone.key);
            state
                .links
                .get(&gone.key)
                .inspect(|link| link.close(if is_revoked { Closing::Revoked } else { Closing::Done }));
        }
        state.peers = now;
    }
}
