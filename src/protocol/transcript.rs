//! Drives a session from its record. A message that is on record is never made or awaited again.

use serde::{Deserialize, Serialize};

use super::message::PROTOCOL_VERSION;
use super::{CONTROL_BYTES, Dialogue, Learner, Link, Message, Round, SessionId};
use crate::cda::Method;
use crate::labeller::{Lesson, Weighers};
use crate::privacy::{CellTable, Edition, Selection};
use crate::progress::Progress;
use crate::{Error, Result};

/// What a session began with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Begin {
    /// The session.
    pub session: SessionId,
    /// What the peer was called then.
    pub peer: String,
    /// The data set's name, which may be empty.
    pub dataset: String,
    /// The ledger's book that knows most of its rows.
    pub book: u32,
    /// How far each of its books had grown.
    pub editions: Vec<(u32, Edition)>,
    /// The cell table.
    pub selection: Selection,
    /// The settings.
    pub method: Method,
}

impl Begin {
    fn dialogue(&self) -> Dialogue {
        Dialogue::new(self.selection.schema().clone(), self.method.clone())
    }
}

/// Something that the journal records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Event {
    /// A session began.
    Begin(Box<Begin>),
    /// These bytes were about to be sent.
    Sent(Vec<u8>),
    /// These bytes were received.
    Received(Vec<u8>),
}

/// Where events are kept.
pub(crate) trait Recorder {
    /// Makes `event` durable, or fails and keeps nothing of it.
    fn append(&mut self, event: Event) -> Result<()>;
}

/// All that has been said in one session.
pub(crate) struct Transcript {
    pub begin: Begin,
    /// The messages that this site has made, in order.
    sent: Vec<Vec<u8>>,
    /// The messages that it has received, in order.
    received: Vec<Vec<u8>>,
}

/// The peer's next message in a session. An excuse is no part of that, which would otherwise end with it for good.
fn receive(link: &mut dyn Link, limit: usize) -> Result<Vec<u8>> {
    let bytes = link.receive(limit)?;
    // A round is long, and is not worth decoding twice.
    match (bytes.len() < 64).then(|| Message::decode(&bytes)) {
        Some(Ok(excuse @ Message::Excuse(..))) => Err(excuse.unexpected("a round")),
        _ => Ok(bytes),
    }
}

impl Transcript {
    /// From a session's recorded events, unless they lack its beginning.
    pub(crate) fn of(events: impl IntoIterator<Item = Event>) -> Option<Self> {
        let mut begin = None;
        let mut sent = Vec::new();
        let mut received = Vec::new();
        for event in events {
            match event {
                Event::Begin(first) => begin = Some(*first),
                Event::Sent(bytes) => sent.push(bytes),
                Event::Received(bytes) => received.push(bytes),
            }
        }
        Some(Self {
            begin: begin?,
            sent,
            received,
        })
    }

    /// The rounds that each side sends.
    fn rounds(&self) -> usize {
        self.begin.method.rounds + 1
    }

    /// The peer's messages so far: its rounds, and then its word that it has finished.
    pub(crate) fn messages_received(&self) -> usize {
        self.received.len()
    }

    pub(super) fn rounds_received(&self) -> usize {
        self.received.len().min(self.rounds())
    }

    /// Whether any of the peer's rounds has come.
    pub(crate) fn is_answered(&self) -> bool {
        let first = self
            .received
            .first()
            .map(|bytes| Message::decode_stored(bytes));
        matches!(first, Some(Ok(Message::Round(..))))
    }

    /// Whether this site needs nothing more from the peer.
    pub(crate) fn is_complete(&self) -> bool {
        self.received.len() >= self.rounds()
    }

    /// Whether the peer has said that it needs nothing more either.
    pub(crate) fn is_confirmed(&self) -> bool {
        self.received.len() > self.rounds()
    }

    /// Whether its messages could still be sent.
    pub(crate) fn is_of_this_version(&self) -> bool {
        self.sent
            .iter()
            .all(|bytes| bytes.first() == Some(&PROTOCOL_VERSION))
    }

    /// Whether the row counts in its first round, if it made one, are those of `table`.
    pub(crate) fn opened_with(&self, table: &CellTable) -> bool {
        let Some(Ok(Message::Round(_, first))) =
            self.sent.first().map(|bytes| Message::decode_stored(bytes))
        else {
            return true;
        };
        let counts = |round: Round| round.means.into_iter().map(|mean| mean.rows);
        counts(first).eq(counts(Learner::opening(table)))
    }

    fn round(&self, message: Message) -> Result<Round> {
        match message {
            Message::Round(session, round) if session == self.begin.session => Ok(round),
            Message::Round(..) => Err(Error::Misbehaved(
                "a round was replayed from another session".into(),
            )),
            other => Err(other.unexpected("a round")),
        }
    }

    /// A message is durable before it is sent.
    fn record_sent(&mut self, message: &Message, log: &mut dyn Recorder) -> Result<()> {
        let bytes = message.encode();
        log.append(Event::Sent(bytes.clone()))?;
        self.sent.push(bytes);
        Ok(())
    }

    /// A message is durable before it is acted on.
    fn record_received(&mut self, bytes: Vec<u8>, log: &mut dyn Recorder) -> Result<()> {
        log.append(Event::Received(bytes.clone()))?;
        self.received.push(bytes);
        Ok(())
    }

    /// Finishes the session, which began on `table`. The peer already has this site's first `delivered` rounds.
    pub(super) fn exchange(
        &mut self,
        table: CellTable,
        delivered: usize,
        link: &mut dyn Link,
        log: &mut dyn Recorder,
        progress: &dyn Progress,
    ) -> Result<Lesson> {
        let id = self.begin.session;
        let limit = Round::most_bytes(table.schema().dimension);
        let method = self.begin.method.clone().check()?;
        let learner = Learner::new(table, &method)?;
        let mut dialogue = self.begin.dialogue();
        for step in 0..self.rounds() {
            progress.advance(step, self.rounds());
            if self.sent.len() == step {
                let round = match step {
                    0 => Learner::opening(learner.table()),
                    _ => learner.answer(&dialogue, Weighers::shipped())?,
                };
                self.record_sent(&Message::Round(id, round), log)?;
            }
            dialogue.say(self.round(Message::decode(&self.sent[step])?)?);
            if step >= delivered {
                link.send(&self.sent[step])?;
            }
            if self.received.len() == step {
                self.record_received(receive(link, limit)?, log)?;
            }
            dialogue.hear(self.round(Message::decode(&self.received[step])?)?)?;
        }

        if self.sent.len() == self.rounds() {
            self.record_sent(&Message::Finished(id), log)?;
        }
        link.send(&self.sent[self.rounds()])?;
        let reply = receive(link, CONTROL_BYTES)?;
        if !self.is_confirmed() {
            self.record_received(reply.clone(), log)?;
        }
        match Message::decode(&reply)? {
            Message::Finished(finished) if finished == id => self.lesson(learner.table()),
            other => Err(other.unexpected("the end of the session")),
        }
    }

    /// The lesson of a complete session, which began on `table`, without the peer.
    pub(crate) fn lesson(&self, table: &CellTable) -> Result<Lesson> {
        let mut dialogue = self.begin.dialogue();
        for (sent, received) in self.sent.iter().zip(&self.received).take(self.rounds()) {
            dialogue.say(self.round(Message::decode_stored(sent)?)?);
            dialogue.hear(self.round(Message::decode_stored(received)?)?)?;
        }
        let mut lesson = dialogue.lesson(table)?;
        lesson.disclosure.dataset.clone_from(&self.begin.dataset);
        Ok(lesson)
    }
}
