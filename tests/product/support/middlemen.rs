//! What stands between a site and a relay, on loopback.

use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt};
use rand::Rng;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_tungstenite::tungstenite::Message;

/// Where a relayed packet's own bytes start, after its version, its kind, a place and a length.
const PACKET: usize = 49;

/// It stops when it is dropped.
pub struct Middleman {
    pub address: String,
    seen: Seen,
    _runtime: Runtime,
}

type Seen = Arc<Mutex<Vec<Vec<u8>>>>;

impl Middleman {
    fn start<F: Future<Output = Option<()>> + Send + 'static>(
        attend: impl Fn(TcpStream, Seen) -> F + Send + 'static,
    ) -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let seen = Seen::default();
        let shared = seen.clone();
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(attend(stream, shared.clone()));
            }
        });
        Self {
            address,
            seen,
            _runtime: runtime,
        }
    }

    /// Each request or packet that it has passed.
    pub fn seen(&self) -> Vec<Vec<u8>> {
        self.seen.lock().unwrap().clone()
    }

    /// An HTTP proxy for the user `me` with the password `p@ss`.
    pub fn proxy() -> Self {
        Self::start(async |mut site, seen| {
            let mut request = Vec::new();
            while !request.ends_with(b"\r\n\r\n") {
                request.push(site.read_u8().await.ok()?);
            }
            let text = String::from_utf8(request.clone()).ok()?;
            if !text.contains("Proxy-Authorization: Basic bWU6cEBzcw==\r\n") {
                return site.write_all(b"HTTP/1.1 407 No\r\n\r\n").await.ok();
            }
            let Ok(mut relay) = TcpStream::connect(text.split(' ').nth(1)?).await else {
                return site.write_all(b"HTTP/1.1 502 No\r\n\r\n").await.ok();
            };
            seen.lock().unwrap().push(request);
            site.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()?;
            tokio::io::copy_bidirectional(&mut site, &mut relay)
                .await
                .ok()
                .map(drop)
        })
    }

    /// Stands for the relay at `address`, and passes on what `forward` makes of each packet that comes from there. That
    /// is given every packet so far in either direction, of which this is the last.
    pub fn relay(address: &str, forward: fn(&[Vec<u8>]) -> Vec<Vec<u8>>) -> Self {
        let address = address.to_owned();
        Self::start(move |site, seen| {
            let address = address.clone();
            async move {
                let relay = TcpStream::connect(&address).await.ok()?;
                let (mut relay, _) = tokio_tungstenite::client_async("ws://relay", relay)
                    .await
                    .ok()?;
                let mut site = tokio_tungstenite::accept_async(site).await.ok()?;
                loop {
                    let message = tokio::select! {
                        message = site.next() => {
                            relay.send(message?.ok()?).await.ok()?;
                            continue;
                        }
                        message = relay.next() => message?.ok()?.into_data().to_vec(),
                    };
                    let messages = if message.len() > PACKET {
                        let mut seen = seen.lock().unwrap();
                        seen.push(message);
                        forward(&seen)
                    } else {
                        vec![message]
                    };
                    for message in messages {
                        site.send(Message::binary(message)).await.ok()?;
                    }
                }
            }
        })
    }
}

/// Alters a fifth of the packets, and adds to each a copy of an earlier one, which may have been meant for the other site.
pub fn spitefully(packets: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut rng = colabel::math::rng(packets.len() as u64);
    let mut packet = packets[packets.len() - 1].clone();
    let mut replayed = packets[rng.random_range(0..packets.len())].clone();
    // It claims the sender that the site expects, at one of two seats.
    replayed[..PACKET - 8].copy_from_slice(&packet[..PACKET - 8]);
    replayed[PACKET - 9] ^= u8::from(rng.random_bool(0.3));
    if rng.random_bool(0.2) {
        let place = rng.random_range(PACKET..packet.len());
        packet[place] ^= 1 << rng.random_range(0..8);
    }
    vec![replayed, packet]
}
