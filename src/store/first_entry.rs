//! Version 1 of an entry in the journal. Only a session's beginning differs, so messages may still be added to such a file.

use std::time::SystemTime;

use serde::Deserialize;

use super::Entry;
use crate::cda::Method;
use crate::privacy::FirstSelection;
use crate::protocol::{Begin, Event, SessionId};

#[derive(Deserialize)]
struct FirstBegin {
    session: SessionId,
    peer: String,
    dataset: String,
    book: u32,
    selection: FirstSelection,
    method: Method,
}

#[derive(Deserialize)]
enum FirstEvent {
    Begin(Box<FirstBegin>),
    Sent(Vec<u8>),
    Received(Vec<u8>),
}

#[derive(Deserialize)]
pub(super) struct FirstEntry {
    time: SystemTime,
    event: FirstEvent,
}

impl FirstEntry {
    pub(super) fn upgraded(self) -> Entry {
        let event = match self.event {
            FirstEvent::Begin(begin) => Event::Begin(Box::new(Begin {
                session: begin.session,
                peer: begin.peer,
                dataset: begin.dataset,
                book: begin.book,
                editions: vec![(begin.book, begin.selection.edition())],
                selection: begin.selection.upgraded(begin.book),
                method: begin.method,
            })),
            FirstEvent::Sent(bytes) => Event::Sent(bytes),
            FirstEvent::Received(bytes) => Event::Received(bytes),
        };
        Entry {
            time: self.time,
            event,
        }
    }
}
