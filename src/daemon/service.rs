//! The daemon's main loop: listening, reloading, watching files, and stopping.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tracing::{info, warn};

use super::control::Control;
use super::doors::Doors;
use super::schedule::Stamp;
use super::state::{Service, TICK};
use super::troubles::Topic;
use super::{Config, ConfigSource, link, relabel};
use crate::Result;
use crate::error::At;
use crate::net::{Closing, Connection};
use crate::progress::Wording;
use crate::site::Site;
use crate::store::Peers;

/// How long a port that was just closed may take to be free. A session that is computing holds it a while.
const FREEING: Duration = Duration::from_secs(10);

struct Main {
    service: Arc<Service>,
    source: ConfigSource,
    doors: Doors,
    diallers: BTreeMap<String, JoinHandle<()>>,
    /// The configuration's text when it was last read, unless it is to be read again.
    text: Option<Vec<u8>>,
    /// Until when the new address is waited for, if the old one was closed to make way for it.
    making_way: Option<Instant>,
    /// Failed handshakes are counted and logged now and then, so that strangers cannot fill the log.
    last_refusal_logged: Option<Instant>,
}

/// What the daemon's operator can ask of it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Order {
    Stop,
    /// Read the configuration again, even if it has not changed.
    #[cfg_attr(not(unix), allow(dead_code, reason = "only SIGHUP gives this order"))]
    Reload,
}

/// Serves until it is ordered to stop. A session that is cut off resumes at the next start.
pub(crate) async fn serve(
    site: Site,
    source: ConfigSource,
    wording: Wording,
    mut orders: mpsc::Receiver<Order>,
) -> Result<()> {
    let text = std::fs::read(&source.path).at(&source.path)?;
    let config = Config::load(&source)?;
    let (caller, mut callers) = mpsc::channel(64);
    let service = Arc::new(Service::new(site, config.clone(), wording)?);
    let mut main = Main {
        service: service.clone(),
        source,
        doors: Doors::new(caller),
        diallers: BTreeMap::new(),
        text: Some(text),
        making_way: None,
        last_refusal_logged: None,
    };
    main.apply(config)?;
    let _control = Control::open(&service)?;
    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let watcher = tokio::spawn(watch_files(service.clone()));
    let labeller = tokio::spawn(relabel::keep_results_fresh(service.clone()));
    loop {
        tokio::select! {
            order = orders.recv() => match order {
                Some(Order::Reload) => main.text = None,
                Some(Order::Stop) | None => break,
            },
            _ = ticks.tick() => main.reload(),
            Some(caller) = callers.recv() => main.admit(caller),
        }
    }
    info!("stopping");
    main.diallers
        .values()
        .chain([&watcher, &labeller])
        .for_each(JoinHandle::abort);
    service
        .state()
        .links
        .values()
        .for_each(|link| link.close(Closing::Done));
    // Lets the closing packets leave.
    tokio::time::sleep(TICK / 2).await;
    Ok(())
}

async fn watch_files(service: Arc<Service>) {
    loop {
        let config = service.state().config.clone();
        let began = Instant::now();
        for (name, dataset) in &config.dataset {
            let stamp = tokio::task::block_in_place(|| Stamp::of(dataset, &service.site));
            service.state().schedule.observe(
                name,
                stamp,
                Instant::now(),
                Duration::from_secs_f32(config.settle_seconds),
            );
        }
        // A folder of many pictures is looked at less often.
        tokio::time::sleep((TICK / 2).max(20 * began.elapsed())).await;
    }
}

impl Main {
    fn admit(&mut self, caller: Result<Connection>) {
        match caller {
            Ok(connection) => drop(tokio::spawn(link::attend(self.service.clone(), connection))),
            Err(cause) => {
                self.service.state().refused += 1;
                if self
                    .last_refusal_logged
                    .is_none_or(|time| time.elapsed() > Duration::from_secs(10))
                {
                    self.last_refusal_logged = Some(Instant::now());
                    warn!(
                        so_far = self.service.state().refused,
                        "a caller was turned away: {cause}"
                    );
                }
            }
        }
    }

    fn apply(&mut self, config: Config) -> Result<()> {
        let service = &self.service;
        if let Err(error) = self.doors.listen(config.listen.as_ref(), service) {
            if config
                .listen
                .as_ref()
                .is_some_and(|wanted| self.doors.make_way(wanted, service))
            {
                self.making_way = Some(Instant::now() + FREEING);
            }
            return Err(error);
        }
        let peers = service.state().peers.clone();
        for name in config.peers() {
            peers.named(name).inspect_err(|error| warn!("{error}")).ok();
        }
        service.reconfigure(config);
        Ok(())
    }

    /// A broken configuration leaves the last good one in force.
    fn reload_configuration(&mut self) {
        let text = std::fs::read(&self.source.path).unwrap_or_default();
        if self.text.as_ref() == Some(&text) {
            // The port of the last good one may have been closed for an address that then could not be had.
            let config = self.service.state().config.clone();
            self.service.note(
                Topic::Port,
                self.doors
                    .listen(config.listen.as_ref(), &self.service)
                    .err(),
            );
            return;
        }
        let outcome = Config::load(&self.source).and_then(|config| self.apply(config));
        if outcome.is_err() && self.making_way.is_some_and(|until| Instant::now() < until) {
            return;
        }
        self.making_way = None;
        self.text = Some(text);
        if outcome.is_ok() {
            info!("configuration reloaded");
        }
        self.service.note(Topic::Configuration, outcome.err());
    }

    fn reload(&mut self) {
        self.service.retrust(Peers::load(&self.service.site.home));
        self.reload_configuration();
        self.service
            .note(Topic::Relays, self.doors.attend_relays(&self.service).err());
        self.diallers.retain(|_, task| !task.is_finished());
        let config = self.service.state().config.clone();
        for name in config.peers() {
            if self.service.route_to(name).is_some() {
                let dial = || tokio::spawn(link::keep_dialling(self.service.clone(), name.clone()));
                self.diallers.entry(name.clone()).or_insert_with(dial);
            }
        }
    }
}
