//! One session with one peer, from reading the rows to delivering the result. `run` and the daemon both go through it.

use std::collections::BTreeSet;

use super::release::{Gated, Occasion};
use super::{Finished, Job, Peer, Site};
use crate::cda::Method;
use crate::data::Schema;
use crate::names::Key;
use crate::privacy::{CellTable, Edition, Selection};
use crate::progress::Progress;
use crate::protocol::{
    Archive, Begin, Concluded, Handshake, Link, Party, Recorder, SessionId, Stage, Transcript, tell,
};
use crate::store::{Claim, Fingerprint, Journal, Lessons, Peers, SessionFile};
use crate::text::{quoted, some_of};
use crate::{Error, Result};

/// Refuses cells of one row to a peer that was not granted them.
pub(super) fn check_grant(peer: &Peer, method: &Method) -> Result<()> {
    if method.shows_individuals() && !peer.allow_identities {
        return Err(Error::Forbidden(format!(
            "a mean of one individual or one row may go to {} only after its card is trusted with `allow_identities`",
            peer.name
        )));
    }
    Ok(())
}

/// A site that is ready for a session with one peer on one data set.
pub(crate) struct Engagement<'a> {
    site: &'a Site,
    job: &'a Job,
    peer: &'a Peer,
    me: Fingerprint,
    pub(super) gated: Gated,
    sessions_per_day: usize,
    progress: &'a dyn Progress,
}

impl Site {
    /// Checks the grant, reads the rows and forms their cells. Only the holder of the home's claim may.
    pub(crate) fn engage<'a>(
        &'a self,
        _claim: &'a Claim,
        job: &'a Job,
        peer: &'a Peer,
        sessions_per_day: usize,
        progress: &'a dyn Progress,
    ) -> Result<Engagement<'a>> {
        check_grant(peer, &job.options.settings)?;
        job.check()?;
        let me = self.card()?.key;
        let gated = self.gate(job, Occasion::Session(Some(peer.key)), progress)?;
        Ok(Engagement {
            site: self,
            job,
            peer,
            me,
            gated,
            sessions_per_day,
            progress,
        })
    }

    /// A log in the journal, for what is said to the peer with this key outside a session.
    pub(crate) fn handshake_log(&self, peer: Fingerprint) -> Result<Box<dyn Recorder>> {
        Ok(Box::new(Journal::of(&self.home, peer).begin_handshake()?))
    }

    /// Starts to talk to the peer with this key, on the record.
    pub(crate) fn handshake<'a>(
        &self,
        peer: Fingerprint,
        link: &'a mut dyn Link,
    ) -> Result<Handshake<'a>> {
        let log = self
            .handshake_log(peer)
            .inspect_err(|error| tell(link, None, error, ""))?;
        Ok(Handshake::new(link, log))
    }

    /// Tells the peer with this key of an `error` that keeps this site from a session on `dataset`.
    pub(crate) fn excuse(
        &self,
        peer: Fingerprint,
        link: &mut dyn Link,
        error: &Error,
        dataset: &str,
    ) {
        match self.handshake_log(peer) {
            Ok(mut log) => tell(link, Some(log.as_mut()), error, dataset),
            Err(_) => tell(link, None, error, dataset),
        }
    }
}

impl Engagement<'_> {
    /// This site's side of the protocol.
    pub(crate) fn party(&self) -> Party<'_> {
        Party {
            me: self.me.0,
            peer: self.peer.key.0,
            dataset: &self.job.name,
            table: &self.gated.prepared.release.table,
            settings: &self.job.options.settings,
            archive: self,
            progress: self.progress,
        }
    }

    fn journal(&self) -> Journal {
        Journal::of(&self.site.home, self.peer.key)
    }

    fn files(&self) -> Result<Vec<SessionFile>> {
        let mut files = self.journal().sessions()?;
        files.retain(|file| file.book == self.gated.book);
        Ok(files)
    }

    fn file(&self, session: SessionId) -> Result<SessionFile> {
        let found = self
            .files()?
            .into_iter()
            .find(|file| file.session == session);
        found.ok_or_else(|| {
            Error::Changed("the session's journal was removed while it was in use".into())
        })
    }

    /// Stores the session's lesson. Returns its file, which is still open, and a note on any classes that it no longer has.
    fn keep(&self, mut concluded: Concluded) -> Result<(SessionFile, Option<String>)> {
        let file = self.file(concluded.session)?;
        let lessons = Lessons::lock(&self.site.home)?;
        // A revocation drops lessons under the same lock, so none is stored after it.
        if Peers::load(&self.site.home)?
            .with_key(self.peer.key)
            .is_none()
        {
            file.mark(Stage::Dropped)?;
            return Err(Error::Forbidden(format!("{} was revoked", self.peer.name)));
        }
        concluded
            .lesson
            .disclosure
            .features
            .clone_from(self.gated.prepared.release.table.schema());
        let taught: BTreeSet<Key> = concluded.lesson.teaching.taught().map(Key::of).collect();
        let earlier = lessons.keep(self.peer.key, &file, &self.job.name, concluded.lesson)?;
        let earlier = earlier.iter().flat_map(|lesson| lesson.teaching.taught());
        let withdrawn: Vec<String> = earlier
            .filter(|name| !taught.contains(&Key::of(name)))
            .map(quoted)
            .collect();
        let note = || {
            format!(
                "{} no longer teaches {}",
                self.peer.name,
                some_of(&withdrawn, 20)
            )
        };
        Ok((file, (!withdrawn.is_empty()).then(note)))
    }

    /// Ends a session that another will follow at once: its lesson is kept, and no result is made.
    pub(crate) fn shelve(&self, concluded: Concluded) -> Result<()> {
        self.keep(concluded)?.0.mark(Stage::Done)
    }

    /// Stores the lesson, labels the rows with every peer's, and writes the result.
    pub(crate) fn deliver(self, concluded: Concluded) -> Result<Finished> {
        let (file, note) = self.keep(concluded)?;
        let finished = self
            .site
            .label_after_session(self.job, self.gated, note, self.progress)?;
        // This comes last: if the process is killed any earlier, the same job finishes without the peer.
        file.mark(Stage::Done)?;
        Ok(finished)
    }
}

impl Archive for Engagement<'_> {
    fn sessions(&self) -> Result<Vec<(SessionId, Stage)>> {
        Ok(self
            .files()?
            .iter()
            .map(|file| (file.session, file.stage))
            .collect())
    }

    fn transcript(&self, session: SessionId) -> Result<Transcript> {
        self.file(session)?.transcript()
    }

    fn recorder(&self, session: SessionId) -> Result<Box<dyn Recorder>> {
        Ok(Box::new(self.file(session)?.log()?))
    }

    fn table(&self, selection: &Selection) -> Result<CellTable> {
        let present = &self.gated.prepared.release.table;
        if present.selection() == selection {
            return Ok(present.clone());
        }
        self.gated.ledger.table(selection)
    }

    fn has_forgotten_since(&self, begin: &Begin) -> bool {
        let Gated { ledger, seen, .. } = &self.gated;
        let is_later = |(book, then): &(u32, Edition)| {
            seen.editions
                .get(book)
                .is_some_and(|now| now.forgettings > then.forgettings)
        };
        // A site that waits for its peer may have read the ledger long ago.
        begin.editions.iter().any(is_later) || ledger.has_forgotten_since(seen)
    }

    fn latest(&self) -> Result<Option<SessionId>> {
        self.journal().latest_answered()
    }

    fn check_remembered(&self, session: SessionId) -> Result<()> {
        self.site.check_remembered(self.peer, session)
    }

    /// A peer that could ask without end could single out every cell.
    fn check_allowance(&self) -> Result<()> {
        let recent = self.journal().sessions_today(self.gated.book)?;
        let limit = self.sessions_per_day;
        if recent >= limit {
            return Err(Error::Forbidden(format!(
                "the limit of {limit} sessions a day on this data set is reached (`sessions_per_day`)"
            )));
        }
        Ok(())
    }

    fn begin(&self, session: SessionId, shared: &Schema) -> Result<()> {
        let editions = self.gated.record()?;
        self.journal().begin_session(Begin {
            session,
            peer: self.peer.name.clone(),
            dataset: self.job.name.clone(),
            book: self.gated.book,
            editions,
            selection: self.gated.prepared.release.table.selection().on(shared),
            method: Method::clone(&self.job.options.settings),
        })
    }

    fn abandon(&self, session: SessionId) -> Result<()> {
        self.file(session)?.mark(Stage::Dropped)
    }
}
