//! The daemon's main loop: listening, reloading, watching files, and stopping.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tracing::{info, warn};

use super::control::Control;
use super::schedule::Stamp;
use super::state::{Service, TICK};
use super::{Config, link, relabel};
use crate::Result;
use crate::error::At;
use crate::net::{Closing, Connection, Listener, bind};
use crate::progress::Wording;
use crate::site::Site;
use crate::store::Peers;

struct Main<'a> {
    service: Arc<Service>,
    path: &'a Path,
    /// The address as it is configured, and its listener.
    listener: Option<(String, Listener)>,
    diallers: BTreeMap<String, JoinHandle<()>>,
    /// The configuration's text when it was last read.
    text: Vec<u8>,
    /// Failed handshakes are counted and logged now and then, so that strangers cannot fill the log.
    last_refusal_logged: Option<Instant>,
}

async fn next_caller(listener: &mut Option<(String, Listener)>) -> Result<Connection> {
    match listener {
        Some((_, listener)) => listener.accept().await,
        None => std::future::pending().await,
    }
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
    path: &Path,
    wording: Wording,
    mut orders: mpsc::Receiver<Order>,
) -> Result<()> {
    let text = std::fs::read(path).at(path)?;
    let config = Config::load(path)?;
    let service = Arc::new(Service::new(site, config.clone(), wording)?);
    let mut main = Main {
        service: service.clone(),
        path,
        listener: None,
        diallers: BTreeMap::new(),
        text,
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
                Some(Order::Reload) => main.text.clear(),
                Some(Order::Stop) | None => break,
            },
            _ = ticks.tick() => main.reload(),
            caller = next_caller(&mut main.listener) => main.admit(caller),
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

impl Main<'_> {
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
        if self.listener.as_ref().map(|(address, _)| address) != config.listen.as_ref() {
            let open = |address: &String| {
                Ok::<_, crate::Error>((
                    address.clone(),
                    self.service
                        .transport
                        .listen(bind(address)?, self.service.trusted.clone())?,
                ))
            };
            self.listener = config.listen.as_ref().map(open).transpose()?;
            let address = self
                .listener
                .as_ref()
                .map(|(_, listener)| listener.address())
                .transpose()?;
            address.inspect(|address| info!("listening on {address}"));
            self.service.state().listening = address;
        }
        let peers = self.service.state().peers.clone();
        for name in config
            .peer
            .keys()
            .chain(config.dataset.values().flat_map(|dataset| &dataset.peers))
        {
            peers.named(name).inspect_err(|error| warn!("{error}")).ok();
        }
        self.service.reconfigure(config);
        Ok(())
    }

    /// A broken configuration leaves the last good one in force. Broken trust leaves nobody trusted.
    fn reload(&mut self) {
        self.service.retrust(Peers::load(&self.service.site.home));
        let text = std::fs::read(self.path).unwrap_or_default();
        if text != self.text {
            self.text = text;
            match Config::load(self.path).and_then(|config| self.apply(config)) {
                Ok(()) => info!("configuration reloaded"),
                Err(error) => warn!(
                    "the configuration is not reloaded: {}",
                    self.service.describe(&error)
                ),
            }
        }
        self.diallers.retain(|_, task| !task.is_finished());
        let config = self.service.state().config.clone();
        for name in config
            .peer
            .keys()
            .filter(|name| self.service.route_to(name).is_some())
        {
            self.diallers.entry(name.clone()).or_insert_with(|| {
                tokio::spawn(link::keep_dialling(self.service.clone(), name.clone()))
            });
        }
    }
}
