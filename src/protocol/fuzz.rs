//! Feeds any bytes to the message decoder, and any round that it accepts to a session. `.fuzz` calls it.

use super::{Message, Session, Terms};
use crate::cda::Settings;
use crate::privacy::CellTable;

/// Plays `bytes` as every round of a peer, and says whether the session took the first.
#[allow(unreachable_pub, reason = "only a build for fuzzing exports it")]
pub fn receive(bytes: &[u8]) -> bool {
    let Ok(message) = Message::decode(bytes) else {
        return false;
    };
    assert_eq!(
        Message::decode(&message.encode())
            .map(|again| again.encode())
            .ok(),
        Some(message.encode())
    );
    match message {
        Message::Hello(hello) => {
            drop(Terms::new(&CellTable::tiny(), &Settings::default()).agree(&hello.terms))
        }
        Message::Round(_, mut round) => {
            let (mut session, _) = Session::start(CellTable::tiny(), &Settings::default())
                .expect("the table is sound");
            let distances = std::mem::take(&mut round.distances);
            let mut is_taken = false;
            while let Ok(Some(_)) = session.receive(round.clone()) {
                is_taken = true;
                round.index += 1;
                round.distances.clone_from(&distances);
            }
            return is_taken;
        }
        other => drop(other.unexpected("nothing")),
    }
    false
}

/// A message that [`receive`] takes.
#[cfg(test)]
pub(crate) fn sound_round() -> Vec<u8> {
    Message::Round(
        super::SessionId([0; 16]),
        super::Learner::opening(&CellTable::tiny()),
    )
    .encode()
}
