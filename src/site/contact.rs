//! Getting a connection to the one peer of a run, whichever of the two calls.

use std::net::UdpSocket;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio::time::timeout_at;

use super::stopping::unless_stopped;
use super::{Peer, Route, Site};
use crate::error::Obstacle;
use crate::lock::locked;
use crate::net::relay::{Attendance, RelayUrl};
use crate::net::{self, Closing, Connection, Listener, Purpose, Stream, Transport, Trusted, Ways};
use crate::progress::Progress;
use crate::protocol::{Event, Message, Terms};
use crate::store::{Fingerprint, Identity, Peers};
use crate::{Error, Result};

pub(super) const PAUSE: Duration = Duration::from_millis(200);
/// How long a site that cannot go on waits to say so. A peer that is dialling repeats its call within this time.
const FOR_EXCUSE: Duration = Duration::from_millis(2500);

/// The ways to meet, with their faults found before any long work.
pub(super) struct Means {
    socket: Option<UdpSocket>,
    address: Option<String>,
    relay: Option<RelayUrl>,
}

impl Means {
    pub(super) fn open(route: Option<Route>, relay: Option<&str>) -> Result<Self> {
        let mut means = Self {
            socket: None,
            address: None,
            relay: relay.map(str::parse).transpose()?,
        };
        match route {
            Some(Route::Listen(address)) => means.socket = Some(net::bind(&address)?),
            Some(Route::ListenOn(socket)) => means.socket = Some(socket),
            Some(Route::Connect(address)) => {
                means.address = Some(net::check_form(&address).map(|()| address)?)
            }
            None if relay.is_none() => {
                return Err(Error::Input("pass `listen`, `connect` or `relay`".into()));
            }
            None => {}
        }
        Ok(means)
    }
}

/// Takes in every connection, and keeps one of each purpose.
#[derive(Clone)]
struct Doorman {
    site: Site,
    me: Fingerprint,
    /// What a check is told, unless the data could not be read.
    terms: Option<Terms>,
    latest: Arc<Mutex<Vec<Connection>>>,
}

impl Doorman {
    /// Whether `new` is kept. The connection that it replaces is closed, as this site may still be waiting on that.
    fn adopt(&self, new: &Connection) -> bool {
        let mut latest = locked(&self.latest);
        let is_rival = |old: &Connection| old.purpose == new.purpose;
        if latest
            .iter()
            .any(|old| is_rival(old) && !new.supersedes(old, self.me))
        {
            new.close(Closing::Done);
            return false;
        }
        latest
            .extract_if(.., |old| is_rival(old))
            .for_each(|old| old.close(Closing::Done));
        latest.push(new.clone());
        true
    }

    /// Answers checks, and passes on every other caller and every refusal.
    async fn admit(self, mut listener: Listener, callers: mpsc::Sender<Result<Connection>>) {
        loop {
            let connection = match listener.accept().await {
                Ok(connection) => connection,
                Err(refused) => {
                    callers.try_send(Err(refused)).ok();
                    continue;
                }
            };
            if !Peers::load(&self.site.home)
                .is_ok_and(|peers| peers.with_key(connection.key).is_some())
            {
                // The run finds out from this that its peer is revoked.
                connection.close(Closing::Revoked);
                callers.send(Ok(connection)).await.ok();
            } else if !self.adopt(&connection) {
                continue;
            } else if connection.purpose == Purpose::Check {
                let Self { site, terms, .. } = self.clone();
                let terms = terms.ok_or_else(|| Error::Input("the data was not read".into()));
                tokio::task::spawn_blocking(move || site.answer_check(&connection, |_| terms));
            } else {
                callers.send(Ok(connection)).await.ok();
            }
        }
    }
}

/// A site that is listening or dialling for one peer.
pub(super) struct Contact<'a> {
    pub site: &'a Site,
    pub peer: &'a Peer,
    pub progress: &'a dyn Progress,
    /// Why there is no connection.
    pub cause: String,
    /// Where the way through the relay was closed at the last attempt, if it was.
    pub obstacle: Option<Obstacle>,
    has_connected: bool,
    transport: Transport,
    ways: Ways,
    doorman: Doorman,
    callers: mpsc::Receiver<Result<Connection>>,
    pub runtime: Runtime,
}

impl<'a> Contact<'a> {
    /// With no `terms`, it is only there to say that it cannot go on.
    pub(super) fn make(
        site: &'a Site,
        identity: &Identity,
        peer: &'a Peer,
        means: Means,
        terms: Option<Terms>,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let transport = Transport::new(identity)?;
        let runtime = net::runtime()?;
        let context = runtime.enter();
        let attend = |url| Attendance::begin(&transport, url, Purpose::Sessions, &[peer.key]);
        let ways = Ways {
            address: means.address,
            relay: means.relay.as_ref().map(attend).transpose()?,
            is_listening: means.socket.is_some(),
        };
        let mut listeners: Vec<Listener> = ways.relay.iter().map(Attendance::listener).collect();
        let mut cause = format!(
            "no answer from {}",
            ways.address.as_deref().unwrap_or("the relay")
        );
        if let Some(socket) = means.socket {
            let listener = transport.listen(socket, Trusted::new([peer.key]))?;
            let address = listener.address()?;
            if terms.is_some() {
                progress.notice(&format!("Listening on {address} for {}", peer.name));
            }
            cause = format!(
                "it never connected to {address}; check that it is running, the address, and that UDP is not blocked"
            );
            listeners.push(listener);
        }
        let doorman = Doorman {
            site: site.clone(),
            me: transport.key,
            terms,
            latest: Arc::default(),
        };
        let (caller, callers) = mpsc::channel(16);
        for listener in listeners {
            runtime.spawn(doorman.clone().admit(listener, caller.clone()));
        }
        drop(context);
        Ok(Self {
            site,
            peer,
            progress,
            cause,
            obstacle: None,
            has_connected: false,
            transport,
            ways,
            doorman,
            callers,
            runtime,
        })
    }

    /// Notes why there is no connection, and says so if that is new.
    fn report(&mut self, cause: String) {
        if cause != self.cause && self.doorman.terms.is_some() {
            self.progress.notice(&format!("Still waiting: {cause}"));
        }
        self.cause = cause;
    }

    /// One attempt to meet. A stranger's knock is reported, and ends nothing.
    pub(super) fn connect(&mut self, deadline: Instant) -> Result<Option<Connection>> {
        let mut turned_away = None;
        let attempt = async {
            let dialled = self
                .ways
                .reach(&self.transport, self.peer.key, Purpose::Sessions);
            tokio::pin!(dialled);
            loop {
                tokio::select! {
                    biased;
                    Some(caller) = self.callers.recv() => match caller {
                        Ok(connection) => return Ok(Some(connection)),
                        Err(Error::Network(_)) => {}
                        Err(refused) => turned_away = Some(refused),
                    },
                    dialled = &mut dialled => return dialled.map(|own| self.doorman.adopt(&own).then_some(own)),
                }
                // A call of this site's own must not be given up for a stranger's.
                if self.ways.is_empty() {
                    return Ok(None);
                }
            }
        };
        let waiting = unless_stopped(self.progress, async {
            timeout_at(deadline.into(), attempt).await
        });
        let outcome = self
            .runtime
            .block_on(waiting)
            .and_then(|in_time| in_time.ok());
        if let Some(refused) = turned_away {
            self.report(format!("a caller was turned away: {refused}"));
        }
        match outcome.unwrap_or(Ok(None)) {
            Ok(connection) => {
                if connection.is_some() {
                    self.has_connected = true;
                    self.obstacle = None;
                }
                return Ok(connection);
            }
            Err(Error::Blocked(obstacle, cause)) => {
                self.obstacle = Some(obstacle);
                self.report(cause);
            }
            // How a connection was lost says more than the silence that follows it.
            Err(Error::Network(_)) if self.has_connected => {}
            Err(Error::Network(cause)) => self.cause = cause,
            Err(other) => return Err(other),
        }
        std::thread::sleep(PAUSE);
        Ok(None)
    }

    /// The next stream of `connection`. Only a dialler can open one, so a listener asks for it, by the `dataset`'s name.
    pub(super) fn stream(
        &self,
        connection: &Connection,
        dataset: &str,
        patience: Duration,
    ) -> Result<Stream> {
        if !connection.is_dialler() {
            let wake = Message::Wake(dataset.to_owned()).encode();
            // A journal that cannot be written stops the handshake that follows, in which the peer can be told.
            let log = self.site.handshake_log(self.peer.key);
            log.and_then(|mut log| log.append(Event::Sent(wake.clone())))
                .ok();
            self.runtime.block_on(connection.signal(&wake))?;
        }
        connection.stream_within(self.runtime.handle(), patience)
    }

    /// Closes `connection`, and lets its last packet leave.
    pub(super) fn hang_up(&self, connection: &Connection) {
        connection.close(Closing::Done);
        std::thread::sleep(Duration::from_millis(5));
    }

    /// Tells the peer of the `error` that keeps this site from a session on `dataset`, if it can be reached soon.
    pub(super) fn excuse(mut self, error: &Error, dataset: &str) {
        self.progress.phase(&format!(
            "Telling {} that this site cannot go on",
            self.peer.name
        ));
        let deadline = Instant::now() + FOR_EXCUSE;
        while Instant::now() < deadline && !self.progress.is_stopped() {
            let connection = match self.connect(deadline) {
                Ok(Some(connection)) => connection,
                Ok(None) => continue,
                Err(_) => return,
            };
            if let Ok(mut stream) = self.stream(&connection, dataset, FOR_EXCUSE) {
                self.site.excuse(self.peer.key, &mut stream, error, dataset);
                stream.finish();
            }
            return self.hang_up(&connection);
        }
    }
}
