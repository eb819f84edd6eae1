//! Keeps a site connected to a relay, through as many connections as it takes.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::sync::{broadcast, mpsc, watch};
use tokio::time::{Instant, interval_at, sleep, timeout};
use tokio_tungstenite::tungstenite::{self, Message};

use super::RelayUrl;
use super::tunnel::{self, Outage};
use super::wire::{self, FromRelay, KeyHash, Place, Readiness, Rejection, ToRelay};
use crate::error::Obstacle;
use crate::net::tls::Credentials;

/// The pause before dialling again doubles from the first of these to the second. QUIC outlasts several.
const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(4)];

/// What the rest of the site learns from the relay.
pub(super) struct Tidings {
    /// None unless the last attempt to connect has failed, or the connection has.
    pub outage: watch::Sender<Option<Outage>>,
    pub replies: broadcast::Sender<(KeyHash, Readiness)>,
    pub packets: mpsc::Sender<(Place, Vec<u8>)>,
}

pub(super) struct Uplink {
    pub url: RelayUrl,
    pub credentials: Credentials,
    pub seat: u32,
    pub expected: watch::Receiver<Vec<KeyHash>>,
    pub outgoing: mpsc::Receiver<ToRelay>,
    pub tidings: Tidings,
}

fn rejected(url: &RelayUrl, rejection: Rejection) -> Outage {
    let cause = match rejection {
        Rejection::Unproven => "it does not accept the proof of its key",
        Rejection::NotAllowed => {
            "its key is not on the relay's list; send the relay's operator `colabel card`"
        }
        Rejection::Full => "it has all the connections that it may",
        Rejection::Replaced => "another process has come with the same key",
    };
    Outage {
        obstacle: Obstacle::RelayRefused,
        cause: format!("the relay {url} refuses this site: {cause}"),
    }
}

async fn hear(
    stream: &mut (impl Stream<Item = tungstenite::Result<Message>> + Unpin),
    url: &RelayUrl,
) -> Result<FromRelay, Outage> {
    loop {
        let cause = match timeout(wire::SILENCE, stream.next()).await {
            Ok(Some(Ok(Message::Binary(bytes)))) => match wire::decode(&bytes) {
                Ok(FromRelay::Rejected(rejection)) => return Err(rejected(url, rejection)),
                Ok(word) => return Ok(word),
                Err(cause) => format!("its message cannot be read: {cause}"),
            },
            Ok(Some(Ok(_))) => continue,
            Ok(_) => "it closed the connection".into(),
            Err(_) => "it went silent".into(),
        };
        return Err(Outage::of_relay(url, cause));
    }
}

impl Tidings {
    /// Passes on what the relay says, until the connection ends.
    async fn follow(
        &self,
        mut stream: impl Stream<Item = tungstenite::Result<Message>> + Unpin,
        url: &RelayUrl,
    ) -> Result<Infallible, Outage> {
        loop {
            match hear(&mut stream, url).await? {
                FromRelay::Welcome => drop(self.outage.send_replace(None)),
                FromRelay::Readiness(key, readiness) => drop(self.replies.send((key, readiness))),
                FromRelay::Packet(from, bytes) => drop(self.packets.send((from, bytes)).await),
                FromRelay::Challenge(_) | FromRelay::Rejected(_) => {}
            }
        }
    }
}

/// Sends the `proof` and then all that the site has to say. It does not wait for the welcome, which saves a round trip.
async fn speak(
    mut sink: impl Sink<Message> + Unpin,
    proof: ToRelay,
    expected: &mut watch::Receiver<Vec<KeyHash>>,
    outgoing: &mut mpsc::Receiver<ToRelay>,
) -> Infallible {
    let mut heartbeat = interval_at(Instant::now() + wire::HEARTBEAT, wire::HEARTBEAT);
    expected.mark_changed();
    let mut next = wire::encode(&proof);
    while sink.send(next).await.is_ok() {
        next = tokio::select! {
            biased;
            Ok(()) = expected.changed() => wire::encode(&ToRelay::Expect(expected.borrow_and_update().clone())),
            _ = heartbeat.tick() => Message::Ping(Default::default()),
            Some(word) = outgoing.recv() => wire::encode(&word),
        };
    }
    // The reader fails too, and may have the relay's reason.
    std::future::pending().await
}

impl Uplink {
    /// One connection, to its end.
    async fn attend(&mut self) -> Result<Infallible, Outage> {
        let url = &self.url;
        let (sink, mut stream) = tunnel::open(url).await?.split();
        let first = timeout(tunnel::PATIENCE, hear(&mut stream, url)).await;
        let Some(FromRelay::Challenge(challenge)) = first.ok().transpose()? else {
            return Err(Outage::of_relay(url, "what answers is no colabel relay"));
        };
        let signed = self.credentials.sign(&wire::to_sign(&challenge));
        let [public_key, signature] = signed.map_err(|error| Outage::of_relay(url, error))?;
        let proof = ToRelay::Proof {
            public_key,
            signature,
            seat: self.seat,
        };
        tokio::select! {
            ended = self.tidings.follow(stream, url) => ended,
            never = speak(sink, proof, &mut self.expected, &mut self.outgoing) => match never {},
        }
    }

    pub(super) async fn keep_up(mut self) {
        let [shortest, longest] = PAUSES;
        let mut pause = shortest;
        loop {
            let began = Instant::now();
            let Err(outage) = self.attend().await;
            self.tidings.outage.send_replace(Some(outage));
            pause = if began.elapsed() > wire::SILENCE {
                shortest
            } else {
                longest.min(2 * pause)
            };
            sleep(pause).await;
        }
    }
}
