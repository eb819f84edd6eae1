//! Who is at the relay, and who must go when it is full.
//!
//! Keys cost nothing, and many sites may share an address. So no address has a limit of its own: when room is short, it is
//! taken from the address that holds the most.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::Message;

use crate::lock::locked;
use crate::net::relay::wire::{ANSWERING, KeyHash, Place, Readiness, Rejection};

/// Two sites that are connected send a packet every second. One that has sent none for this long is only waiting.
const IDLE: Duration = Duration::from_secs(5);

/// Where a connection comes from. One subscriber to IPv6 has a whole /64.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        other => other,
    }
}

/// One connection.
struct Visit {
    number: u64,
    network: IpAddr,
    /// When it came, or last had a packet passed on.
    active: Instant,
    dismiss: oneshot::Sender<Rejection>,
}

/// A connection that has proved its key.
struct Guest {
    visit: Visit,
    expected: Vec<KeyHash>,
    queue: mpsc::Sender<Message>,
}

#[derive(Default)]
struct Rooms {
    next_number: u64,
    lobby: BTreeMap<u64, Visit>,
    guests: BTreeMap<Place, Guest>,
}

pub(super) struct Hall {
    rooms: Arc<Mutex<Rooms>>,
    /// The most in the lobby, and the most guests.
    most: usize,
}

/// A connection's right to be there. It leaves when this is dropped.
pub(super) struct Pass {
    rooms: Arc<Mutex<Rooms>>,
    number: u64,
    place: Option<Place>,
}

/// Says why a connection must go, once it must.
pub(super) type Dismissal = oneshot::Receiver<Rejection>;

impl Drop for Pass {
    fn drop(&mut self) {
        let mut rooms = locked(&self.rooms);
        rooms.lobby.remove(&self.number);
        let is_own = |place: &Place| {
            rooms
                .guests
                .get(place)
                .is_some_and(|guest| guest.visit.number == self.number)
        };
        if let Some(place) = self.place.filter(is_own) {
            rooms.guests.remove(&place);
        }
    }
}

/// The least active of the `visits` from the network that has the most, and how many more that has than the `newcomer`'s.
fn most_dispensable<'a, K>(
    visits: impl Iterator<Item = (K, &'a Visit)> + Clone,
    newcomer: IpAddr,
) -> Option<(K, usize)> {
    let mut counts = HashMap::<IpAddr, usize>::new();
    visits
        .clone()
        .for_each(|(_, visit)| *counts.entry(visit.network).or_default() += 1);
    let (name, visit) = visits
        .min_by_key(|(_, visit)| (std::cmp::Reverse(counts[&visit.network]), visit.active))?;
    Some((
        name,
        counts[&visit.network] - counts.get(&newcomer).unwrap_or(&0),
    ))
}

impl Rooms {
    fn dismiss(&mut self, place: &Place, rejection: Rejection) {
        if let Some(guest) = self.guests.remove(place) {
            guest.visit.dismiss.send(rejection).ok();
        }
    }

    /// Dismisses a guest for the `newcomer`, if one is idle or its network has more than its share.
    fn make_room(&mut self, newcomer: IpAddr) -> Result<(), Rejection> {
        let visits = self
            .guests
            .iter()
            .map(|(&place, guest)| (place, &guest.visit));
        let (place, lead) = most_dispensable(visits, newcomer).ok_or(Rejection::Full)?;
        if lead < 2 && self.guests[&place].visit.active.elapsed() < IDLE {
            return Err(Rejection::Full);
        }
        self.dismiss(&place, Rejection::Full);
        Ok(())
    }
}

impl Hall {
    pub(super) fn new(most: usize) -> Self {
        Self {
            rooms: Arc::default(),
            most,
        }
    }

    /// Lets a new connection into the lobby. A site proves its key in a moment, so those that linger make room.
    pub(super) fn enter(&self, address: IpAddr) -> (Pass, Dismissal) {
        let network = network(address);
        let mut rooms = locked(&self.rooms);
        if rooms.lobby.len() >= self.most
            && let Some((&number, _)) = most_dispensable(rooms.lobby.iter(), network)
        {
            rooms.lobby.remove(&number);
        }
        rooms.next_number += 1;
        let number = rooms.next_number;
        let (dismiss, dismissal) = oneshot::channel();
        let visit = Visit {
            number,
            network,
            active: Instant::now(),
            dismiss,
        };
        rooms.lobby.insert(number, visit);
        let pass = Pass {
            rooms: self.rooms.clone(),
            number,
            place: None,
        };
        (pass, dismissal)
    }

    /// Gives a connection the `place` whose key it has proved. Packets for that then go to its `queue`.
    pub(super) fn seat(
        &self,
        pass: &mut Pass,
        place: Place,
        queue: mpsc::Sender<Message>,
    ) -> Result<(), Rejection> {
        let mut rooms = locked(&self.rooms);
        let network = rooms
            .lobby
            .get(&pass.number)
            .ok_or(Rejection::Full)?
            .network;
        rooms.dismiss(&place, Rejection::Replaced);
        if rooms.guests.len() >= self.most {
            rooms.make_room(network)?;
        }
        let visit = rooms.lobby.remove(&pass.number).ok_or(Rejection::Full)?;
        let guest = Guest {
            visit,
            expected: Vec::new(),
            queue,
        };
        rooms.guests.insert(place, guest);
        pass.place = Some(place);
        Ok(())
    }

    pub(super) fn expect(&self, place: Place, keys: Vec<KeyHash>) {
        if let Some(guest) = locked(&self.rooms).guests.get_mut(&place) {
            guest.expected = keys;
        }
    }

    /// Whether `key` takes the calls of the `asker`.
    pub(super) fn readiness(&self, key: KeyHash, asker: &KeyHash) -> Readiness {
        match locked(&self.rooms).guests.get(&Place {
            key,
            seat: ANSWERING,
        }) {
            Some(guest) if guest.expected.contains(asker) => Readiness::Waiting,
            Some(_) => Readiness::Unwilling,
            None => Readiness::Absent,
        }
    }

    /// The queue for a packet, if its receiver is here and wants the sender's.
    pub(super) fn route(&self, from: Place, to: Place) -> Option<mpsc::Sender<Message>> {
        let mut rooms = locked(&self.rooms);
        let receiver = rooms
            .guests
            .get(&to)
            .filter(|guest| guest.expected.contains(&from.key))?;
        let queue = receiver.queue.clone();
        rooms.guests.get_mut(&from)?.visit.active = Instant::now();
        Some(queue)
    }

    /// Dismisses each guest whose key `is_barred`.
    pub(super) fn turn_out(&self, is_barred: impl Fn(&KeyHash) -> bool) {
        let mut rooms = locked(&self.rooms);
        let barred: Vec<Place> = rooms
            .guests
            .keys()
            .filter(|place| is_barred(&place.key))
            .copied()
            .collect();
        barred
            .iter()
            .for_each(|place| rooms.dismiss(place, Rejection::NotAllowed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn come(hall: &Hall, address: &str, key: u8) -> Result<(Pass, Dismissal), Rejection> {
        let (mut pass, dismissal) = hall.enter(address.parse().unwrap());
        let place = Place {
            key: [key; 32],
            seat: ANSWERING,
        };
        hall.seat(&mut pass, place, mpsc::channel(1).0)?;
        Ok((pass, dismissal))
    }

    #[test]
    fn one_network_that_fills_the_relay_gives_way_to_others_and_displaces_none() {
        let hall = Hall::new(4);
        let mut crowd: Vec<_> = (0..4)
            .map(|key| come(&hall, &format!("2001:db8::{key}"), key).unwrap())
            .collect();
        assert_eq!(come(&hall, "2001:db8::9", 9).err(), Some(Rejection::Full));
        let mut site = come(&hall, "192.0.2.1", 10).unwrap();
        assert_eq!(crowd[0].1.try_recv(), Ok(Rejection::Full));
        assert_eq!(come(&hall, "2001:db8::9", 9).err(), Some(Rejection::Full));

        let (mut waiting, _dismissal) = hall.enter("192.0.2.2".parse().unwrap());
        let _knocking: Vec<_> = (0..100)
            .map(|_| hall.enter("2001:db8::9".parse().unwrap()))
            .collect();
        assert_eq!(locked(&hall.rooms).lobby.len(), 4);
        let place = Place {
            key: [11; 32],
            seat: 1,
        };
        assert_eq!(hall.seat(&mut waiting, place, mpsc::channel(1).0), Ok(()));
        assert_eq!(site.1.try_recv(), Err(oneshot::error::TryRecvError::Empty));
    }

    #[test]
    fn a_site_that_returns_takes_its_own_place_and_keeps_it_when_the_old_connection_ends() {
        let hall = Hall::new(1);
        let mut old = come(&hall, "192.0.2.1", 1).unwrap();
        let _new = come(&hall, "192.0.2.1", 1).unwrap();
        assert_eq!(old.1.try_recv(), Ok(Rejection::Replaced));
        drop(old);
        assert_eq!(hall.readiness([1; 32], &[2; 32]), Readiness::Unwilling);
    }
}
