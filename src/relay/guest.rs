//! One connection to the relay.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tracing::debug;

use super::Venue;
use super::hall::{Dismissal, Pass};
use crate::net::relay::Pipe;
use crate::net::relay::wire::{self, FromRelay, Place, Rejection, ToRelay};
use crate::store::Fingerprint;

/// The time to prove a key.
const PROVING: Duration = Duration::from_secs(10);
/// The packets that may wait for a site. They are most of the memory that it can take.
const QUEUE: usize = 32;
/// How long a packet waits for room there before it is lost. Its sender's other peers wait too.
const CROWDING: Duration = Duration::from_millis(50);
/// How far a site may run ahead of its rate.
const BURST: Duration = Duration::from_millis(250);
/// Even an empty message is work.
const LEAST_BYTES: usize = 1000;

type WebSocket = WebSocketStream<Box<dyn Pipe>>;

/// Opens the WebSocket, and gives the place that the caller has proved, unless its proof is wrong.
async fn greet(venue: &Venue, stream: TcpStream) -> Option<(WebSocket, Option<Place>)> {
    stream.set_nodelay(true).ok()?;
    let pipe: Box<dyn Pipe> = match venue.papers.tls() {
        Some(tls) => Box::new(tls.accept(stream).await.ok()?),
        None => Box::new(stream),
    };
    let mut socket =
        tokio_tungstenite::accept_async_with_config(pipe, Some(wire::websocket_config()))
            .await
            .ok()?;
    let challenge = rand::random();
    socket
        .send(wire::encode(&FromRelay::Challenge(challenge)))
        .await
        .ok()?;
    let first = socket.next().await?.ok()?.into_data();
    let Ok(ToRelay::Proof {
        public_key,
        signature,
        seat,
    }) = wire::decode(&first)
    else {
        return Some((socket, None));
    };
    let is_proved = UnparsedPublicKey::new(&ED25519, &public_key)
        .verify(&wire::to_sign(&challenge), &signature)
        .is_ok();
    let key = Fingerprint::of(&public_key).0;
    Some((socket, is_proved.then_some(Place { key, seat })))
}

/// Acts on what the site at `place` says, no faster than its rate, until it goes or breaks the protocol.
async fn listen(
    venue: &Venue,
    place: Place,
    stream: &mut SplitStream<WebSocket>,
    own: mpsc::Sender<Message>,
) -> Option<()> {
    let mut paid_until = Instant::now();
    loop {
        let message = timeout(wire::SILENCE, stream.next()).await.ok()??.ok()?;
        let cost =
            Duration::from_secs_f64(message.len().max(LEAST_BYTES) as f64 / venue.max_rate as f64);
        paid_until = paid_until.max(Instant::now()) + cost;
        if paid_until > Instant::now() + BURST {
            sleep_until(paid_until - BURST).await;
        }
        let Message::Binary(bytes) = message else {
            continue;
        };
        match wire::decode(&bytes).ok()? {
            ToRelay::Proof { .. } => return None,
            ToRelay::Expect(keys) => venue.hall.expect(place, keys),
            ToRelay::Ask(key) => {
                let readiness = FromRelay::Readiness(key, venue.hall.readiness(key, &place.key));
                own.send(wire::encode(&readiness)).await.ok()?;
            }
            ToRelay::Packet(to, bytes) => {
                if let Some(queue) = venue.hall.route(place, to) {
                    queue
                        .send_timeout(wire::encode(&FromRelay::Packet(place, bytes)), CROWDING)
                        .await
                        .ok();
                }
            }
        }
    }
}

/// Sends a site its packets, until it stops taking them.
async fn deliver(
    sink: &mut SplitSink<WebSocket, Message>,
    mut queue: mpsc::Receiver<Message>,
) -> Option<()> {
    let mut next = wire::encode(&FromRelay::Welcome);
    loop {
        timeout(wire::SILENCE, sink.send(next)).await.ok()?.ok()?;
        next = queue.recv().await?;
    }
}

pub(super) async fn attend(
    venue: Arc<Venue>,
    stream: TcpStream,
    mut pass: Pass,
    mut dismissal: Dismissal,
) {
    let greeted = tokio::select! {
        greeted = timeout(PROVING, greet(&venue, stream)) => greeted.ok().flatten(),
        _ = &mut dismissal => None,
    };
    let Some((socket, place)) = greeted else {
        return;
    };
    let (mut sink, mut stream) = socket.split();
    let (own, queue) = mpsc::channel(QUEUE);
    let seated = match place {
        None => Err(Rejection::Unproven),
        Some(place) if !venue.papers.allows(&place.key) => Err(Rejection::NotAllowed),
        Some(place) => venue
            .hall
            .seat(&mut pass, place, own.clone())
            .map(|()| place),
    };
    let rejection = match seated {
        Err(rejection) => rejection,
        Ok(place) => {
            debug!(key = %Fingerprint(place.key), "a site has come");
            tokio::select! {
                _ = listen(&venue, place, &mut stream, own) => return,
                _ = deliver(&mut sink, queue) => return,
                rejection = &mut dismissal => rejection.unwrap_or(Rejection::Full),
            }
        }
    };
    // Closing with the site's words unread would reset the connection, and the site might never read the reason.
    let farewell = async {
        sink.send(wire::encode(&FromRelay::Rejected(rejection)))
            .await
            .ok();
        while let Some(Ok(_)) = stream.next().await {}
    };
    timeout(Duration::from_secs(1), farewell).await.ok();
}
