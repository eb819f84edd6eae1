//! What a relay asks of whoever calls it.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use rcgen::{PublicKeyData, SigningKey};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

use super::{Relay, RelayOptions};
use crate::net::relay::wire::{self, ANSWERING, FromRelay, Place, Readiness, Rejection, ToRelay};
use crate::store::Identity;

struct Caller(WebSocketStream<TcpStream>);

impl Caller {
    /// Claims the key of `owner`, with a signature by `signer`.
    async fn new(address: &str, owner: &Identity, signer: &Identity) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        let mut caller = Self(
            tokio_tungstenite::client_async("ws://relay", stream)
                .await
                .unwrap()
                .0,
        );
        let Some(FromRelay::Challenge(challenge)) = caller.hear().await else {
            panic!("no challenge came");
        };
        let proof = ToRelay::Proof {
            public_key: owner.key.subject_public_key_info(),
            signature: signer.key.sign(&wire::to_sign(&challenge)).unwrap(),
            seat: ANSWERING,
        };
        caller.say(proof).await;
        caller
    }

    async fn say(&mut self, word: ToRelay) {
        self.0.send(wire::encode(&word)).await.unwrap();
    }

    async fn hear(&mut self) -> Option<FromRelay> {
        wire::decode(&self.0.next().await?.ok()?.into_data()).ok()
    }

    /// Waits until the relay has acted on all that was said.
    async fn settle(&mut self) {
        self.say(ToRelay::Ask([0; 32])).await;
        while !matches!(
            self.hear().await.unwrap(),
            FromRelay::Readiness(_, Readiness::Absent)
        ) {}
    }
}

#[tokio::test]
async fn only_a_proved_key_gets_packets_and_only_from_the_keys_that_it_expects() {
    let options = RelayOptions {
        listen: "127.0.0.1:0".into(),
        tls: None,
        allow: None,
        max_sites: 10,
        max_rate: 1_000_000,
    };
    let relay = Relay::open(options).unwrap();
    let address = relay.address().unwrap().to_string();
    tokio::spawn(relay.serve());
    let [site, peer, thief] =
        ["site", "peer", "thief"].map(|name| Identity::generate(name).unwrap());
    let [at_site, at_peer] = [&site, &peer].map(|identity| Place {
        key: identity.card().key.0,
        seat: ANSWERING,
    });

    let mut receiver = Caller::new(&address, &site, &site).await;
    receiver.say(ToRelay::Expect(vec![at_peer.key])).await;
    receiver.settle().await;
    let mut impostor = Caller::new(&address, &site, &thief).await;
    assert!(matches!(
        impostor.hear().await,
        Some(FromRelay::Rejected(Rejection::Unproven))
    ));

    let mut stranger = Caller::new(&address, &thief, &thief).await;
    stranger
        .say(ToRelay::Packet(at_site, b"unwanted".to_vec()))
        .await;
    stranger.settle().await;
    let mut sender = Caller::new(&address, &peer, &peer).await;
    sender
        .say(ToRelay::Packet(at_site, b"wanted".to_vec()))
        .await;
    let first = receiver.hear().await;
    assert!(
        matches!(first, Some(FromRelay::Packet(from, bytes)) if from == at_peer && bytes == b"wanted")
    );

    stranger.0.send(Message::binary(vec![1; 9000])).await.ok();
    assert!(stranger.hear().await.is_none());

    // A second's worth cannot pass at once, however fast the machine is.
    let began = std::time::Instant::now();
    for _ in 0..125 {
        sender.say(ToRelay::Packet(at_peer, vec![0; 8000])).await;
    }
    sender.settle().await;
    assert!(began.elapsed() > Duration::from_millis(700));
}
