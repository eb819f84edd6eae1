//! The ways in: the UDP port and the relays, kept as the configuration and the trust list say.

use std::collections::BTreeMap;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tracing::info;

use super::state::Service;
use crate::Result;
use crate::net::relay::Attendance;
use crate::net::{self, Connection, Listener, Purpose};
use crate::store::Fingerprint;

/// A listener, whose callers a task passes on until this is dropped.
struct Door {
    listener: Listener,
    task: JoinHandle<()>,
}

impl Drop for Door {
    fn drop(&mut self) {
        self.task.abort();
        self.listener.close();
    }
}

pub(super) struct Doors {
    /// The UDP address as it is configured, and its door.
    port: Option<(String, Door)>,
    relays: BTreeMap<String, Door>,
    callers: mpsc::Sender<Result<Connection>>,
}

impl Doors {
    /// Each caller, and each that was turned away, goes to `callers`.
    pub(super) fn new(callers: mpsc::Sender<Result<Connection>>) -> Self {
        Self {
            port: None,
            relays: BTreeMap::new(),
            callers,
        }
    }

    fn open(&self, listener: Listener) -> Door {
        let callers = self.callers.clone();
        let mut accepting = listener.twin();
        let task =
            tokio::spawn(
                async move { while callers.send(accepting.accept().await).await.is_ok() {} },
            );
        Door { listener, task }
    }

    /// Listens on `wanted` alone. If that fails, it listens as before.
    pub(super) fn listen(&mut self, wanted: Option<&String>, service: &Service) -> Result<()> {
        if self.port.as_ref().map(|(address, _)| address) == wanted {
            return Ok(());
        }
        let mut listening = None;
        self.port = match wanted {
            None => None,
            Some(address) => {
                let listener = service
                    .transport
                    .listen(net::bind(address)?, service.trusted.clone())?;
                listening =
                    Some(listener.address()?).inspect(|address| info!("listening on {address}"));
                Some((address.clone(), self.open(listener)))
            }
        };
        service.state().listening = listening;
        Ok(())
    }

    /// Closes the port if `wanted` has the same number, and says whether it did. `:7470` and `192.0.2.1:7470` cannot
    /// both be open, and the old one is free only once its connections have ended.
    pub(super) fn make_way(&mut self, wanted: &str, service: &Service) -> bool {
        let ports = net::ports_of(wanted).unwrap_or_default();
        let was_in_the_way = service
            .state()
            .listening
            .take_if(|old| ports.contains(&old.port()));
        self.port.take_if(|_| was_in_the_way.is_some()).is_some()
    }

    /// Is at each relay of the configuration, for those of its peers that are trusted, and at no other.
    pub(super) fn attend_relays(&mut self, service: &Service) -> Result<()> {
        let state = &mut *service.state();
        let wanted = state.config.peers_by_relay();
        self.relays.retain(|url, _| wanted.contains_key(url));
        state.relays.retain(|url, _| wanted.contains_key(url));
        for (url, names) in wanted {
            let trusted = names.iter().filter_map(|name| state.peers.named(name).ok());
            let keys: Vec<Fingerprint> = trusted.map(|peer| peer.key).collect();
            if let Some(attendance) = state.relays.get(&url) {
                attendance.expect(&keys);
                continue;
            }
            let attendance =
                Attendance::begin(&service.transport, &url.parse()?, Purpose::Sessions, &keys)?;
            info!("waiting at the relay {url}");
            self.relays
                .insert(url.clone(), self.open(attendance.listener()));
            state.relays.insert(url, attendance);
        }
        Ok(())
    }
}
