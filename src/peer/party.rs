//! One site facing one peer over one data set: which session to run, and whether it may.

use super::{Handshake, rounds};
use crate::cda::{Method, Settings};
use crate::progress::Progress;
use crate::session::{Held, Hello, Message, Outcome, SessionId, Terms};
use crate::site::Site;
use crate::store::{Begin, DAY, Fingerprint, Home, Journal, Ledger, Peer, SessionFile, SessionLog, State};
use crate::{Error, Result};

/// The sessions that one peer may have on one data set in a day, unless the operator says otherwise.
pub const SESSIONS_PER_DAY: usize = 100;

/// Refuses cells of one row to a peer that was not granted them.
pub fn check_grant(peer: &Peer, method: &Method) -> Result<()> {
    if (method.identities || method.cell_size() == 1) && !peer.allow_identities {
        return Err(Error::Forbidden(format!(
            "a mean of one individual or one row may go to {} only after `colabel trust CARD --allow-identities`",
            peer.name
        )));
    }
    Ok(())
}

/// A session whose rounds are all here.
pub struct Concluded {
    /// What it taught.
    pub outcome: Outcome,
    /// Whether a site's cell table has changed since it began, so that another should follow.
    pub outdated: bool,
    file: SessionFile,
}

impl Concluded {
    /// Records that the result is safely stored. Until then, a restart takes the session up again.
    pub fn deliver(self) -> Result<()> {
        self.file.mark(State::Done)
    }
}

/// This site's side.
pub struct Party<'a> {
    /// Its home, which the caller has claimed.
    pub home: &'a Home,
    /// Its key's fingerprint.
    pub me: Fingerprint,
    /// The other site.
    pub peer: &'a Peer,
    /// The data set's name, which may be empty.
    pub dataset: &'a str,
    /// The data.
    pub site: &'a Site<'a>,
    /// The most sessions to begin with this peer on this data in a day.
    pub sessions_per_day: usize,
    /// Where news goes.
    pub progress: &'a dyn Progress,
}

impl Party<'_> {
    /// The journal of this peer.
    pub fn journal(&self) -> Journal {
        Journal::of(self.home, self.peer.key)
    }

    fn settings(&self) -> &Settings {
        &self.site.options.settings
    }

    /// This site's features and settings.
    pub fn terms(&self) -> Terms {
        Terms::new(self.site.table(), self.settings())
    }

    fn files(&self) -> Result<Vec<SessionFile>> {
        Ok(self.journal().sessions()?.into_iter().filter(|file| file.book == self.site.page.number).collect())
    }

    /// The newest session on this data, with these settings, whose file is `wanted`.
    fn find(&self, wanted: impl Fn(&SessionFile) -> bool) -> Result<Option<SessionLog>> {
        for file in self.files()?.into_iter().rev().filter(wanted) {
            let log = SessionLog::open(file)?;
            let Begin { dataset, method, recipe, .. } = &log.begin;
            // A session must not go on to speak of a class that has been made private since it began.
            if dataset == self.dataset
                && *method == **self.settings()
                && recipe.is_as_private_as(self.site.table().recipe())
            {
                return Ok(Some(log));
            }
        }
        Ok(None)
    }

    pub(super) fn unfinished(&self) -> Result<Option<SessionLog>> {
        self.find(|file| file.state == State::Open)
    }

    pub(super) fn is_outdated(&self, log: &SessionLog) -> bool {
        log.begin.recipe != *self.site.table().recipe()
    }

    /// Concludes a complete session without the peer.
    pub(super) fn replay(&self, log: SessionLog) -> Result<Concluded> {
        let outcome = rounds::replay(&log, self.site.book.table(log.begin.recipe.clone())?, self.settings().clone());
        outcome.or_else(|error| log.file.mark(State::Dropped).and(Err(error))).map(|outcome| Concluded {
            outcome,
            outdated: false,
            file: log.file,
        })
    }

    /// Runs a session as the dialler, or as the listener that has `heard` the dialler's hello.
    pub fn converse(&self, handshake: &mut Handshake, heard: Option<Hello>) -> Result<Concluded> {
        check_grant(self.peer, self.settings())?;
        let unfinished = self.unfinished()?.map(|log| (log.begin.session, log.file));
        let mine = Hello {
            dataset: self.dataset.to_owned(),
            terms: self.terms(),
            nonce: rand::random(),
            unfinished: unfinished.as_ref().map(|u| u.0),
        };
        handshake.send(&Message::Hello(mine.clone()))?;
        let theirs = heard.map_or_else(|| handshake.hello(), Ok)?;
        mine.terms.agree(&theirs.terms)?;

        let resumed = self.agree_on_session(handshake, [mine.unfinished, theirs.unfinished])?;
        if let Some((_, file)) =
            unfinished.filter(|(id, _)| resumed.as_ref().is_none_or(|(log, _)| log.begin.session != *id))
        {
            file.mark(State::Dropped)?;
        }
        let (mut log, held) = match resumed {
            Some(found) => found,
            None => {
                let session = SessionId::new([(self.me.0, mine.nonce), (self.peer.key.0, theirs.nonce)], &mine.terms);
                (self.begin(session)?, Held { session, received: 0, outdated: false })
            }
        };
        self.progress.phase("Exchanging class means");
        let table = self.site.book.table(log.begin.recipe.clone())?;
        match rounds::exchange(
            &mut log,
            handshake.link,
            table,
            self.settings().clone(),
            held.received as usize,
            self.progress,
        ) {
            Ok(outcome) => Ok(Concluded { outcome, outdated: held.outdated || self.is_outdated(&log), file: log.file }),
            Err(error @ (Error::Network(_) | Error::File { .. })) => Err(error),
            Err(error) => log.file.mark(State::Dropped).and(Err(error)),
        }
    }

    /// An unfinished session that both sites hold, with what the peer says of it.
    fn agree_on_session(
        &self,
        handshake: &mut Handshake,
        mut offered: [Option<SessionId>; 2],
    ) -> Result<Option<(SessionLog, Held)>> {
        offered.sort_unstable();
        let mut logs = [None, None];
        for (log, id) in logs.iter_mut().zip(offered).filter_map(|(log, id)| Some((log, id?.to_string()))) {
            *log = self.find(|file| file.session == id && file.state != State::Dropped)?;
        }
        if logs.iter().all(Option::is_none) {
            self.check_allowance()?;
        }
        let held = |log: &SessionLog| Held {
            session: log.begin.session,
            received: log.rounds_received() as u32,
            outdated: self.is_outdated(log),
        };
        handshake.send(&Message::Resume(logs.each_ref().map(|log| log.as_ref().map(held))))?;
        match handshake.receive()? {
            Message::Resume(theirs) => Ok(logs
                .into_iter()
                .zip(theirs)
                .find_map(|(log, held)| log.zip(held).filter(|(log, held)| log.begin.session == held.session))),
            other => Err(other.unexpected("a resume message")),
        }
    }

    /// A peer that could ask without end could single out every cell.
    fn check_allowance(&self) -> Result<()> {
        let recent = self.files()?.iter().filter(|file| !file.began.elapsed().is_ok_and(|age| age >= DAY)).count();
        if recent >= self.sessions_per_day {
            let limit = self.sessions_per_day;
            return Err(Error::Forbidden(format!(
                "the limit of {limit} sessions a day on this data set is reached (sessions-per-day)"
            )));
        }
        Ok(())
    }

    fn begin(&self, session: SessionId) -> Result<SessionLog> {
        self.check_allowance()?;
        Ledger::of(self.home).record(&self.site.page, &self.site.book)?;
        self.journal().begin_session(Begin {
            session,
            peer: self.peer.name.clone(),
            dataset: self.dataset.to_owned(),
            book: self.site.page.number,
            recipe: self.site.table().recipe().clone(),
            method: Method::clone(self.settings()),
        })
    }
}
