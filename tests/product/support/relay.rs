//! A loopback relay that delays UDP packets both ways.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::UdpSocket;
use tokio::runtime::Runtime;

/// It stops when it is dropped.
pub struct Relay {
    pub address: SocketAddr,
    _runtime: Runtime,
}

fn send_later(socket: &Arc<UdpSocket>, bytes: &[u8], to: SocketAddr, delay: Duration) {
    let socket = socket.clone();
    let bytes = bytes.to_vec();
    tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        socket.send_to(&bytes, to).await.ok();
    });
}

impl Relay {
    /// Relays to `target`, with `delay` in each direction.
    pub fn to(target: &str, delay: Duration) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let (target, front): (SocketAddr, _) = (
            target.parse().unwrap(),
            Arc::new(runtime.block_on(UdpSocket::bind("127.0.0.1:0")).unwrap()),
        );
        let address = front.local_addr().unwrap();
        runtime.spawn(async move {
            let mut backs = HashMap::new();
            let mut packet = [0; 2048];
            while let Ok((length, caller)) = front.recv_from(&mut packet).await {
                let back = backs.entry(caller).or_insert_with(|| {
                    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
                    socket.set_nonblocking(true).unwrap();
                    let back = Arc::new(UdpSocket::from_std(socket).unwrap());
                    let front = front.clone();
                    let replies = back.clone();
                    tokio::spawn(async move {
                        let mut packet = [0; 2048];
                        while let Ok(length) = replies.recv(&mut packet).await {
                            send_later(&front, &packet[..length], caller, delay);
                        }
                    });
                    back
                });
                send_later(back, &packet[..length], target, delay);
            }
        });
        Self {
            address,
            _runtime: runtime,
        }
    }
}
