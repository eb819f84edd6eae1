//! Drives a session from its journal. A message that is in the journal is never made or awaited again.

use crate::cda::Settings;
use crate::cells::CellTable;
use crate::net::Link;
use crate::progress::Progress;
use crate::session::{CONTROL_BYTES, Message, Outcome, Round, Session};
use crate::store::SessionLog;
use crate::{Error, Result};

impl SessionLog {
    /// The rounds that each side sends.
    fn rounds(&self) -> usize {
        self.begin.method.rounds + 1
    }

    pub(super) fn rounds_received(&self) -> usize {
        self.received.len().min(self.rounds())
    }

    /// Whether this site needs nothing more from the peer.
    pub(super) fn is_complete(&self) -> bool {
        self.received.len() >= self.rounds()
    }

    /// Whether the peer has said that it needs nothing more either.
    pub(super) fn is_confirmed(&self) -> bool {
        self.received.len() > self.rounds()
    }

    fn round(&self, step: usize) -> Result<Round> {
        match Message::decode(&self.received[step])? {
            Message::Round(session, round) if session == self.begin.session => Ok(round),
            Message::Round(..) => Err(Error::Misbehaved("a round was replayed from another session".into())),
            other => Err(other.unexpected("a round")),
        }
    }
}

/// Finishes the session. The peer already has this site's first `delivered` rounds.
pub(super) fn exchange(
    log: &mut SessionLog,
    link: &mut dyn Link,
    table: CellTable,
    settings: Settings,
    delivered: usize,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let (id, limit) = (log.begin.session, Round::most_bytes(table.schema().width()));
    let (mut session, first) = Session::start(table, settings);
    let mut next = Some(first);
    for step in 0..log.rounds() {
        progress.advance(step, log.rounds());
        if let Some(round) = next.filter(|_| log.sent.len() == step) {
            log.record_sent(&Message::Round(id, round))?;
        }
        if step >= delivered {
            link.send(&log.sent[step])?;
        }
        if log.received.len() == step {
            log.record_received(link.receive(limit)?)?;
        }
        next = session.receive(log.round(step)?)?;
    }
    if log.sent.len() == log.rounds() {
        log.record_sent(&Message::Finished(id))?;
    }
    link.send(&log.sent[log.rounds()])?;
    let reply = link.receive(CONTROL_BYTES)?;
    if !log.is_confirmed() {
        log.record_received(reply.clone())?;
    }
    match Message::decode(&reply)? {
        Message::Finished(session_id) if session_id == id => session.finish(),
        other => Err(other.unexpected("the end of the session")),
    }
}

/// The outcome of a session whose rounds are all in the journal.
pub(super) fn replay(log: &SessionLog, table: CellTable, settings: Settings) -> Result<Outcome> {
    let (mut session, _) = Session::start(table, settings);
    (0..log.rounds_received()).try_for_each(|step| session.receive(log.round(step)?).map(drop))?;
    session.finish()
}
