//! The daemon's one connection to each peer, and the sessions that run on it one after another.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;
use tracing::{info, warn};

use super::schedule::back_off;
use super::state::{Service, TICK};
use super::turn::Turn;
use crate::net::{Closing, Connection, Purpose};
use crate::protocol::{Event, Message};
use crate::store::Peer;
use crate::{Error, Result};

const LONGEST_REDIAL: Duration = Duration::from_secs(60);
/// Asking a relay for a peer costs only a short message.
const LONGEST_AT_RELAY: Duration = Duration::from_secs(5);

/// Runs `work` on a thread that may block. A peer has one session and one check at a time, so it cannot pile up memory.
async fn work(
    service: &Arc<Service>,
    peer: &Peer,
    connection: &Connection,
    work: impl FnOnce(Turn) + Send + 'static,
) {
    let turn = service
        .state()
        .turns
        .entry((peer.key, connection.purpose))
        .or_default()
        .clone();
    let wait = if connection.purpose == Purpose::Check {
        Duration::from_secs(5)
    } else {
        Duration::MAX
    };
    let Ok(_turn) = tokio::time::timeout(wait, turn.lock()).await else {
        return connection.close(Closing::Done);
    };
    if connection.is_closed() {
        return;
    }
    let service = service.clone();
    let peer = peer.clone();
    let connection = connection.clone();
    let job = move || {
        let config = service.state().config.clone();
        work(Turn {
            service: &service,
            config: &config,
            peer: &peer,
            connection: &connection,
        });
    };
    if let Err(error) = tokio::task::spawn_blocking(job).await {
        warn!("a job was cut short: {error}");
    }
}

/// Dials `name` whenever there is no connection to it, for as long as the configuration says to.
pub(super) async fn keep_dialling(service: Arc<Service>, name: String) {
    let mut failures = 0;
    while let Some(route) = service.route_to(&name) {
        let (ways, peer) = &route;
        if service.is_linked(peer) {
            sleep(TICK).await;
            continue;
        }
        let began = Instant::now();
        let called = async {
            while !service.is_linked(peer) {
                sleep(TICK / 4).await;
            }
        };
        let dialled = tokio::select! {
            dialled = ways.reach(&service.transport, peer.key, Purpose::Sessions) => dialled,
            () = called => continue,
        };
        let mut longest = LONGEST_REDIAL;
        match dialled {
            Ok(connection) => {
                attend(service.clone(), connection).await;
                failures = if began.elapsed() > LONGEST_REDIAL {
                    1
                } else {
                    (failures + 1).min(3)
                };
            }
            Err(error) => {
                let cause = service.describe(&error);
                if service
                    .state()
                    .dial_errors
                    .insert(name.clone(), cause.clone())
                    .as_ref()
                    != Some(&cause)
                {
                    warn!(peer = name, "cannot connect: {cause}");
                }
                if matches!(error, Error::Blocked(..)) {
                    longest = LONGEST_AT_RELAY;
                }
                failures += 1;
            }
        }
        // A corrected address or key need not wait for the back-off.
        let until = Instant::now() + back_off(failures, longest);
        while Instant::now() < until && service.route_to(&name).as_ref() == Some(&route) {
            sleep(TICK).await;
        }
    }
}

/// Looks after a connection until it ends.
pub(super) async fn attend(service: Arc<Service>, connection: Connection) {
    let Some(peer) = service.peer(connection.key) else {
        return connection.close(Closing::Revoked);
    };
    if connection.purpose == Purpose::Check {
        return work(&service, &peer, &connection, |turn| turn.answer_check()).await;
    }
    if !service.adopt(&peer, &connection) {
        return connection.close(Closing::Done);
    }
    info!(peer = peer.name, address = %connection.address(), "connected");
    let ended = if connection.is_dialler() {
        let (ended, ()) = tokio::join!(
            hear_wakes(&service, &peer, &connection),
            start_sessions(&service, &peer, &connection)
        );
        ended
    } else {
        serve_sessions(&service, &peer, &connection).await
    };
    connection.close(Closing::Done);
    if let Err(cause) = ended {
        let cause = service.describe(&cause);
        info!(peer = peer.name, "disconnected: {cause}");
        if !service.is_linked(&peer) {
            service.state().dial_errors.insert(peer.name, cause);
        }
    }
}

/// A journal that cannot be written stops the handshake that follows, in which the peer can be told.
fn note(service: &Service, peer: &Peer, event: Event) {
    tokio::task::block_in_place(|| service.site.handshake_log(peer.key)?.append(event)).ok();
}

async fn hear_wakes(service: &Service, peer: &Peer, connection: &Connection) -> Result<()> {
    let listen = async {
        loop {
            let bytes = connection.next_signal().await?;
            note(service, peer, Event::Received(bytes.clone()));
            match Message::decode(&bytes)? {
                Message::Wake(name) => {
                    let config = service.state().config.clone();
                    match config.grant(&peer.name, &name) {
                        Ok((name, _)) => service.state().schedule.wake(name, &peer.name),
                        Err(refusal) => warn!(
                            peer = peer.name,
                            "a request was ignored: {}",
                            service.describe(&refusal)
                        ),
                    }
                }
                other => return Err(other.unexpected("a wake message")),
            }
            sleep(TICK / 10).await;
        }
    };
    listen
        .await
        .inspect_err(|_| connection.close(Closing::Done))
}

async fn start_sessions(service: &Arc<Service>, peer: &Peer, connection: &Connection) {
    while !connection.is_closed() {
        for name in service.due(&peer.name) {
            work(service, peer, connection, move |turn| turn.start(&name)).await;
        }
        sleep(TICK / 5).await;
    }
}

/// The listener cannot open a stream, so it asks the dialler to. The two then never start a session each at once.
async fn serve_sessions(
    service: &Arc<Service>,
    peer: &Peer,
    connection: &Connection,
) -> Result<()> {
    loop {
        let patience = service.state().config.patience();
        tokio::select! {
            stream = connection.stream(patience) => {
                let stream = stream?;
                work(service, peer, connection, |turn| turn.serve(stream)).await;
            }
            () = sleep(TICK) => for name in service.due(&peer.name) {
                service.state().schedule.postpone(&name, &peer.name, Instant::now());
                let wake = Message::Wake(name).encode();
                note(service, peer, Event::Sent(wake.clone()));
                connection.signal(&wake).await?;
            }
        }
    }
}
