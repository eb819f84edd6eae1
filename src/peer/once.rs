//! `colabel run`: one session, through as many connections as it takes.

use std::net::UdpSocket;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout_at;

use super::{Concluded, Handshake, Party, answer_check};
use crate::net::{Closing, Connection, Purpose, Transport, Trusted};
use crate::session::{Message, Refusal};
use crate::store::{Event, Journal, Peers, SessionLog};
use crate::{Error, Result};

/// How long a site that has every round waits to hear that the peer has too.
const GRACE: Duration = Duration::from_secs(20);
/// Streams on one connection, which may be for other data sets or finish older sessions.
const MOST_STREAMS: usize = 100;
const PAUSE: Duration = Duration::from_millis(200);

/// How the two sites meet.
pub enum Route {
    /// Wait for the peer on this socket.
    Listen(UdpSocket),
    /// Dial this address.
    Connect(String),
}

enum Source {
    Callers(mpsc::Receiver<Result<Connection>>),
    Address(String),
}

struct Run<'a> {
    party: &'a Party<'a>,
    runtime: &'a Handle,
    transport: &'a Transport,
    timeout: Duration,
    source: Source,
    /// Why the last attempt failed.
    cause: String,
}

/// Runs one session to its end. It gives up once `timeout` has passed without progress.
/// Call it from outside the runtime.
pub fn run_once(
    party: &Party,
    runtime: &Handle,
    transport: &Transport,
    route: Route,
    timeout: Duration,
) -> Result<Concluded> {
    let (_context, mut tasks) = (runtime.enter(), JoinSet::new());
    let (source, cause) = match route {
        Route::Connect(address) => (Source::Address(address.clone()), format!("no answer from {address}")),
        Route::Listen(socket) => {
            let mut listener = transport.listen(socket, Trusted::new([party.peer.key]))?;
            let (address, (callers, queue)) = (listener.address()?, mpsc::channel(16));
            party.progress.notice(&format!("Listening on {address} for {}", party.peer.name));
            let (home, terms) = (party.home.clone(), party.terms());
            tasks.spawn(async move {
                let (mut current, mut checking) = (None::<Connection>, None::<Connection>);
                loop {
                    match listener.accept().await {
                        Ok(connection)
                            if !Peers::load(&home)
                                .is_ok_and(|peers| peers.all().iter().any(|peer| peer.key == connection.key)) =>
                        {
                            connection.close(Closing::Revoked);
                            callers.send(Ok(connection)).await.ok();
                        }
                        Ok(connection) if connection.purpose == Purpose::Check => {
                            // One check at a time: a new one ends the last.
                            checking.replace(connection.clone()).inspect(|old| old.close(Closing::Done));
                            let (journal, terms) = (Journal::of(&home, connection.key), terms.clone());
                            tokio::task::spawn_blocking(move || {
                                answer_check(&Handle::current(), &connection, &journal, |_| Ok(terms))
                            });
                        }
                        Ok(connection) => {
                            // A peer that dials again has lost the connection that the session is still waiting on.
                            current.replace(connection.clone()).inspect(|old| old.close(Closing::Done));
                            callers.send(Ok(connection)).await.ok();
                        }
                        Err(refused) => drop(callers.try_send(Err(refused))),
                    }
                }
            });
            (
                Source::Callers(queue),
                format!("it never connected to {address}; check the address, and that UDP is not blocked"),
            )
        }
    };
    Run { party, runtime, transport, timeout, source, cause }.finish()
}

impl Run<'_> {
    fn finish(mut self) -> Result<Concluded> {
        let party = self.party;
        let mark = |log: &Option<SessionLog>| log.as_ref().map(|log| (log.begin.session, log.received.len()));
        let (mut since, mut reached) = (Instant::now(), None);
        loop {
            let unfinished = party.unfinished()?;
            if mark(&unfinished) != reached {
                (since, reached) = (Instant::now(), mark(&unfinished));
            }
            let in_hand = unfinished.filter(|log| log.is_complete() && !party.is_outdated(log));
            let deadline = since
                + in_hand.as_ref().map_or(self.timeout, |log| {
                    if log.is_confirmed() { Duration::ZERO } else { GRACE.min(self.timeout) }
                });
            if Instant::now() >= deadline {
                let waited = humantime::format_duration(self.timeout);
                let gave_up =
                    || Err(Error::Network(format!("gave up on {} after {waited}: {}", party.peer.name, self.cause)));
                return in_hand.map_or_else(gave_up, |log| party.replay(log));
            }
            party.progress.phase(&format!("Waiting for {}", party.peer.name));
            let Some(connection) = self.connect(deadline)? else { continue };
            let result = self.converse(&connection);
            connection.close(Closing::Done);
            // Lets the closing packet leave.
            std::thread::sleep(Duration::from_millis(5));
            match result {
                Err(Error::Network(cause)) => {
                    party.progress.notice(&format!("{cause}; the session resumes if {} returns", party.peer.name));
                    self.cause = cause;
                    std::thread::sleep(PAUSE);
                }
                ended => return ended,
            }
        }
    }

    /// One attempt to meet. A stranger's knock is reported, and ends nothing.
    fn connect(&mut self, deadline: Instant) -> Result<Option<Connection>> {
        let is_listener = matches!(self.source, Source::Callers(_));
        let attempt = async {
            match &mut self.source {
                Source::Callers(queue) => {
                    queue.recv().await.unwrap_or_else(|| Err(Error::Compute("the listener has stopped".into())))
                }
                Source::Address(address) => self.transport.dial(address, self.party.peer.key, Purpose::Sessions).await,
            }
        };
        match self.runtime.block_on(timeout_at(deadline.into(), attempt)) {
            Ok(Ok(connection)) => return Ok(Some(connection)),
            Ok(Err(refused @ (Error::WrongKey(_) | Error::NotTrusted(_)))) if is_listener => {
                let cause = format!("a caller was turned away: {refused}");
                if cause != self.cause {
                    self.party.progress.notice(&cause);
                }
                self.cause = cause;
            }
            Ok(Err(Error::Network(cause))) if !is_listener && !self.cause.contains("was lost") => {
                self.cause = cause;
                std::thread::sleep(PAUSE);
            }
            Ok(Err(Error::Network(_))) => std::thread::sleep(PAUSE),
            Ok(Err(error)) => return Err(error),
            Err(_) => {}
        }
        Ok(None)
    }

    /// Runs sessions on `connection` until one has used both sites' present cell tables.
    fn converse(&self, connection: &Connection) -> Result<Concluded> {
        let party = self.party;
        for _ in 0..MOST_STREAMS {
            if !Peers::load(party.home)?.all().contains(party.peer) {
                connection.close(Closing::Revoked);
                std::thread::sleep(PAUSE);
                return Err(Error::Forbidden(format!("{} was revoked, or its grant changed", party.peer.name)));
            }
            if !connection.is_dialler() {
                let wake = Message::Wake(party.dataset.to_owned()).encode();
                party.journal().begin_handshake()?.append(Event::Sent(wake.clone()))?;
                self.runtime.block_on(connection.signal(&wake))?;
            }
            let stalled = |_| Error::Network("the peer stalled: it connected, and began no session".into());
            let mut stream = self
                .runtime
                .block_on(tokio::time::timeout(self.timeout, connection.stream(self.timeout)))
                .map_err(stalled)??;
            let result = Handshake::begin(&party.journal(), &mut stream)?.guarded(|handshake| {
                let heard = if connection.is_dialler() { None } else { Some(handshake.hello()?) };
                // A daemon that shares several data sets may begin with another.
                if heard
                    .as_ref()
                    .is_some_and(|hello| !hello.dataset.is_empty() && !["", &hello.dataset].contains(&party.dataset))
                {
                    let refusal = Refusal::Declined("it is waiting for another data set".into());
                    return handshake.send(&Message::Refuse(refusal)).map(|()| None);
                }
                party.converse(handshake, heard).map(Some)
            });
            stream.finish();
            match result? {
                Some(concluded) if concluded.outdated => concluded.deliver()?,
                Some(concluded) => return Ok(concluded),
                None => {}
            }
        }
        Err(Error::Misbehaved("it never began a session on this data as it is now".into()))
    }
}
