//! The line to a relay, as the UDP socket that quinn expects.

use std::io::{self, IoSliceMut};
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, UdpPoller};
use tokio::sync::{mpsc, watch};

use super::wire::{KeyHash, Place, ToRelay};
use crate::lock::locked;

/// No real address starts so: the block is reserved.
const PREFIX: [u8; 2] = [1, 0];
/// The bytes of a key that its address holds. The rest holds the seat.
const OF_KEY: usize = 10;

/// The made-up address by which quinn knows a `place`.
pub(super) fn address_of(place: Place) -> SocketAddr {
    let bytes = [&PREFIX, &place.key[..OF_KEY], &place.seat.to_be_bytes()].concat();
    (
        Ipv6Addr::from_octets(std::array::from_fn(|at| bytes[at])),
        1,
    )
        .into()
}

/// Whether `address` stands for a place at a relay.
pub(in crate::net) fn is_relayed(address: SocketAddr) -> bool {
    matches!(address.ip(), IpAddr::V6(ip) if ip.octets().starts_with(&PREFIX))
}

#[derive(Debug)]
pub(super) struct RelayedSocket {
    pub here: Place,
    pub expected: watch::Receiver<Vec<KeyHash>>,
    pub outgoing: mpsc::Sender<ToRelay>,
    pub incoming: Mutex<mpsc::Receiver<(Place, Vec<u8>)>>,
}

impl RelayedSocket {
    /// Undoes [`address_of`], for a key that is expected.
    fn place_at(&self, address: SocketAddr) -> Option<Place> {
        let IpAddr::V6(ip) = address.ip() else {
            return None;
        };
        let bytes = ip.octets();
        let (start, seat) = bytes[PREFIX.len()..].split_last_chunk()?;
        Some(Place {
            key: *self
                .expected
                .borrow()
                .iter()
                .find(|key| key.starts_with(start))?,
            seat: u32::from_be_bytes(*seat),
        })
    }
}

/// A packet that finds the queue full is lost, as on any network, so there is never a reason to wait.
#[derive(Debug)]
struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl AsyncUdpSocket for RelayedSocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        if let Some(to) = self.place_at(transmit.destination) {
            self.outgoing
                .try_send(ToRelay::Packet(to, transmit.contents.to_vec()))
                .ok();
        }
        Ok(())
    }

    fn poll_recv(
        &self,
        context: &mut Context,
        buffers: &mut [IoSliceMut],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let mut incoming = locked(&self.incoming);
        while let Some((from, bytes)) = ready!(incoming.poll_recv(context)) {
            let is_wanted = !bytes.is_empty() && self.expected.borrow().contains(&from.key);
            if let Some(room) = buffers[0].get_mut(..bytes.len()).filter(|_| is_wanted) {
                room.copy_from_slice(&bytes);
                meta[0] = RecvMeta {
                    addr: address_of(from),
                    len: bytes.len(),
                    stride: bytes.len(),
                    ..RecvMeta::default()
                };
                return Poll::Ready(Ok(1));
            }
        }
        // The site has left the relay, and nothing more will come.
        Poll::Pending
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(address_of(self.here))
    }
}
