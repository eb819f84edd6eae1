//! One session with a peer over the network, through as many connections as it takes.

use std::net::UdpSocket;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::timeout_at;

use super::engagement::check_grant;
use super::stopping::{closing_if_stopped, unless_stopped};
use super::{Engagement, Finished, Job, Peer, Site};
use crate::net::{self, Closing, Connection, Listener, Purpose, Transport, Trusted};
use crate::progress::Progress;
use crate::protocol::{Concluded, Event, Handshake, Message, Refusal, Terms};
use crate::store::{Identity, Peers};
use crate::{Error, Result};

/// The sessions that one peer may have on one data set in a day, unless the operator says otherwise.
pub const SESSIONS_PER_DAY: usize = 100;
/// How long a site that has every round waits to hear that the peer has too.
const GRACE: Duration = Duration::from_secs(20);
/// Streams on one connection, which may be for other data sets or finish older sessions.
const MOST_STREAMS: usize = 100;
const PAUSE: Duration = Duration::from_millis(200);

/// How two sites reach each other.
#[derive(Debug)]
pub enum Route {
    /// Wait for the peer on this UDP address. `:PORT` means every interface.
    Listen(String),
    /// Wait for the peer on a socket that is open already.
    ListenOn(UdpSocket),
    /// Dial `HOST:PORT` until the peer answers.
    Connect(String),
}

/// With whom to hold a session, and how.
#[derive(Debug)]
pub struct Meeting {
    /// The trusted peer's name.
    pub peer: String,
    /// How to reach it.
    pub route: Route,
    /// How long to go on without progress.
    pub timeout: Duration,
    /// The most sessions with this peer on this data in a day.
    pub sessions_per_day: usize,
}

impl Meeting {
    /// The `timeout` that a person asked for, if it is from a second to 30 days.
    pub fn checked_timeout(seconds: f64) -> std::result::Result<Duration, &'static str> {
        let is_allowed = (1.0..=30.0 * 86_400.0).contains(&seconds);
        is_allowed
            .then(|| Duration::from_secs_f64(seconds))
            .ok_or("it must be from a second to 30 days")
    }

    /// A meeting with `peer` that gives up after two minutes without progress.
    pub fn new(peer: &str, route: Route) -> Self {
        Self {
            peer: peer.to_owned(),
            route,
            timeout: Duration::from_secs(120),
            sessions_per_day: SESSIONS_PER_DAY,
        }
    }
}

/// A route whose faults have been found before any long work.
enum Opened {
    Socket(UdpSocket),
    Address(String),
}

impl Route {
    fn open(self) -> Result<Opened> {
        match self {
            Self::Listen(address) => net::bind(&address).map(Opened::Socket),
            Self::ListenOn(socket) => Ok(Opened::Socket(socket)),
            Self::Connect(address) => net::check_form(&address).map(|()| Opened::Address(address)),
        }
    }
}

/// Where the next connection comes from.
enum Contact {
    Callers(mpsc::Receiver<Result<Connection>>),
    Address(String),
}

impl Site {
    /// Holds a session with a peer, stores its lesson, and labels the job's rows with the lessons of all peers.
    ///
    /// If it is cut off, the same call resumes it.
    pub fn run(&self, job: &Job, meeting: Meeting, progress: &dyn Progress) -> Result<Finished> {
        let transport = Transport::new(&Identity::load(&self.home)?)?;
        let peer = Peers::load(&self.home)?.named(&meeting.peer)?.clone();
        // The grant is checked again on engaging. Its refusal is the more useful, so it comes before a busy port's.
        check_grant(&peer, &job.options.settings)?;
        let claim = self.home.claim()?;
        let route = meeting.route.open()?;
        let engagement = self.engage(&claim, job, &peer, meeting.sessions_per_day, progress)?;

        let runtime = net::runtime()?;
        let (contact, cause) = match route {
            Opened::Address(address) => (
                Contact::Address(address.clone()),
                format!("no answer from {address}"),
            ),
            Opened::Socket(socket) => {
                let _context = runtime.enter();
                let listener = transport.listen(socket, Trusted::new([peer.key]))?;
                let address = listener.address()?;
                progress.notice(&format!("Listening on {address} for {}", peer.name));
                let (callers, queue) = mpsc::channel(16);
                runtime.spawn(self.clone().admit_callers(
                    listener,
                    engagement.party().terms(),
                    callers,
                ));
                let cause = format!(
                    "it never connected to {address}; check the address, and that UDP is not blocked"
                );
                (Contact::Callers(queue), cause)
            }
        };
        let attempts = Attempts {
            site: self,
            engagement: &engagement,
            peer: &peer,
            progress,
            runtime: runtime.handle(),
            transport,
            timeout: meeting.timeout,
            contact,
            cause,
            has_connected: false,
        };
        let concluded = attempts.conclude()?;
        drop(runtime);
        engagement.deliver(concluded)
    }

    /// Answers checks, and passes on every other caller and every refusal.
    async fn admit_callers(
        self,
        mut listener: Listener,
        terms: Terms,
        callers: mpsc::Sender<Result<Connection>>,
    ) {
        let mut latest_session = None;
        let mut latest_check = None;
        loop {
            let connection = match listener.accept().await {
                Ok(connection) => connection,
                Err(refused) => {
                    callers.try_send(Err(refused)).ok();
                    continue;
                }
            };
            if !Peers::load(&self.home).is_ok_and(|peers| peers.with_key(connection.key).is_some())
            {
                connection.close(Closing::Revoked);
                callers.send(Ok(connection)).await.ok();
                continue;
            }
            // A peer that dials again has lost its last connection, on which this site may still be waiting.
            let is_check = connection.purpose == Purpose::Check;
            let latest = if is_check {
                &mut latest_check
            } else {
                &mut latest_session
            };
            if let Some(old) = latest.replace(connection.clone()) {
                old.close(Closing::Done);
            }
            if is_check {
                let site = self.clone();
                let terms = terms.clone();
                tokio::task::spawn_blocking(move || site.answer_check(&connection, |_| Ok(terms)));
            } else {
                callers.send(Ok(connection)).await.ok();
            }
        }
    }
}

/// The attempts to finish one session.
struct Attempts<'a> {
    site: &'a Site,
    engagement: &'a Engagement<'a>,
    peer: &'a Peer,
    progress: &'a dyn Progress,
    runtime: &'a Handle,
    transport: Transport,
    timeout: Duration,
    contact: Contact,
    /// Why the last attempt failed.
    cause: String,
    has_connected: bool,
}

impl Attempts<'_> {
    /// Tries until the session is over, or the timeout has passed without progress.
    fn conclude(mut self) -> Result<Concluded> {
        let party = self.engagement.party();
        let mut last_progress = Instant::now();
        let mut reached = None;
        loop {
            if self.progress.is_stopped() {
                return Err(Error::Network(
                    "the session was stopped, and resumes when it is run again".into(),
                ));
            }
            let unfinished = party.unfinished()?;
            let now_at = unfinished
                .as_ref()
                .map(|session| (session.begin.session, session.messages_received()));
            if now_at != reached {
                last_progress = Instant::now();
                reached = now_at;
            }
            let in_hand =
                unfinished.filter(|session| session.is_complete() && !party.is_outdated(session));
            let patience = match &in_hand {
                None => self.timeout,
                Some(session) if session.is_confirmed() => Duration::ZERO,
                Some(_) => GRACE.min(self.timeout),
            };
            let deadline = last_progress + patience;
            if Instant::now() >= deadline {
                return in_hand
                    .map_or_else(|| Err(self.gave_up()), |session| party.replay(&session));
            }

            self.progress
                .phase(&format!("Waiting for {}", self.peer.name));
            let Some(connection) = self.connect(deadline)? else {
                continue;
            };
            self.has_connected = true;
            let result =
                closing_if_stopped(self.progress, &connection, || self.converse(&connection));
            connection.close(Closing::Done);
            // Lets the closing packet leave.
            std::thread::sleep(Duration::from_millis(5));
            let Err(Error::Network(cause)) = result else {
                return result;
            };
            self.progress.notice(&format!(
                "{cause}; the session resumes if {} returns",
                self.peer.name
            ));
            self.cause = cause;
            std::thread::sleep(PAUSE);
        }
    }

    fn gave_up(&self) -> Error {
        let waited = humantime::format_duration(self.timeout);
        Error::Network(format!(
            "gave up on {} after {waited}: {}",
            self.peer.name, self.cause
        ))
    }

    /// One attempt to meet. A stranger's knock is reported, and ends nothing.
    fn connect(&mut self, deadline: Instant) -> Result<Option<Connection>> {
        let is_listener = matches!(self.contact, Contact::Callers(_));
        let attempt = async {
            match &mut self.contact {
                Contact::Callers(queue) => queue
                    .recv()
                    .await
                    .unwrap_or_else(|| Err(Error::Compute("the listener has stopped".into()))),
                Contact::Address(address) => {
                    self.transport
                        .dial(address, self.peer.key, Purpose::Sessions)
                        .await
                }
            }
        };
        let waiting = unless_stopped(self.progress, async {
            timeout_at(deadline.into(), attempt).await
        });
        let Some(Ok(result)) = self.runtime.block_on(waiting) else {
            return Ok(None);
        };
        match result {
            Ok(connection) => return Ok(Some(connection)),
            Err(refused @ (Error::WrongKey(_) | Error::NotTrusted(_))) if is_listener => {
                let cause = format!("a caller was turned away: {refused}");
                if cause != self.cause {
                    self.progress.notice(&cause);
                }
                self.cause = cause;
            }
            Err(Error::Network(cause)) => {
                // How a connection was lost says more than the silence that follows it.
                if !is_listener && !self.has_connected {
                    self.cause = cause;
                }
                std::thread::sleep(PAUSE);
            }
            Err(other) => return Err(other),
        }
        Ok(None)
    }

    /// Runs sessions on `connection` until one has used both sites' present cell tables.
    fn converse(&self, connection: &Connection) -> Result<Concluded> {
        for _ in 0..MOST_STREAMS {
            if !self.site.peers()?.contains(self.peer) {
                connection.close(Closing::Revoked);
                std::thread::sleep(PAUSE);
                return Err(Error::Forbidden(format!(
                    "{} was revoked, or its grant changed",
                    self.peer.name
                )));
            }
            if !connection.is_dialler() {
                let wake = Message::Wake(self.engagement.party().dataset.to_owned()).encode();
                self.site
                    .handshake_log(self.peer.key)?
                    .append(Event::Sent(wake.clone()))?;
                self.runtime.block_on(connection.signal(&wake))?;
            }
            let mut stream = connection.stream_within(self.runtime, self.timeout)?;
            let result = (self.site.handshake(self.peer.key, &mut stream)?)
                .guarded(|handshake| self.session(handshake, connection.is_dialler()));
            stream.finish();
            match result? {
                Some(concluded) if concluded.outdated => self.engagement.shelve(concluded)?,
                Some(concluded) => return Ok(concluded),
                None => {}
            }
        }
        Err(Error::Misbehaved(
            "it never began a session on this data as it is now".into(),
        ))
    }

    /// One session, unless the peer asks for another data set, as a daemon that shares several may.
    fn session(&self, handshake: &mut Handshake, is_dialler: bool) -> Result<Option<Concluded>> {
        let party = self.engagement.party();
        if is_dialler {
            return party.converse(handshake, None).map(Some);
        }
        let hello = handshake.hello()?;
        if !hello.dataset.is_empty() && !party.dataset.is_empty() && hello.dataset != party.dataset
        {
            handshake.send(&Message::Refuse(Refusal::Declined(
                "it is waiting for another data set".into(),
            )))?;
            return Ok(None);
        }
        party.converse(handshake, Some(hello)).map(Some)
    }
}
