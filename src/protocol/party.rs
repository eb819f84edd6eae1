//! One site facing one peer over one data set: which session to run, a new one or one that was cut off.

use super::{Begin, Handshake, Held, Hello, Message, Recorder, SessionId, Terms, Transcript};
use crate::cda::Settings;
use crate::data::Schema;
use crate::labeller::Lesson;
use crate::privacy::{CellTable, Selection};
use crate::progress::Progress;
use crate::{Error, Result};

/// How far a session got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// It can be resumed.
    Open,
    /// Its result was delivered. It can still be served to a peer that lacks a round.
    Done,
    /// It was given up.
    Dropped,
}

impl Stage {
    /// The stage in a word.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Done => "done",
            Self::Dropped => "dropped",
        }
    }
}

/// Where one site's sessions with one peer on one data set are kept.
pub(crate) trait Archive {
    /// The sessions, oldest first.
    fn sessions(&self) -> Result<Vec<(SessionId, Stage)>>;

    /// What has been said in a session.
    fn transcript(&self, session: SessionId) -> Result<Transcript>;

    /// Where more of a session is recorded.
    fn recorder(&self, session: SessionId) -> Result<Box<dyn Recorder>>;

    /// The table that a session began with.
    fn table(&self, selection: &Selection) -> Result<CellTable>;

    /// Whether the ledger has been told to forget since a session began.
    fn has_forgotten_since(&self, begin: &Begin) -> bool;

    /// The newest session with the peer, on any data set, in which one of its rounds came.
    fn latest(&self) -> Result<Option<SessionId>>;

    /// Refuses to go on if there is no record of the session that is the peer's latest.
    fn check_remembered(&self, session: SessionId) -> Result<()>;

    /// Refuses a new session if the peer has had too many.
    fn check_allowance(&self) -> Result<()>;

    /// Freezes the present cells for good, and opens a session on their `shared` features.
    fn begin(&self, session: SessionId, shared: &Schema) -> Result<()>;

    /// Gives a session up.
    fn abandon(&self, session: SessionId) -> Result<()>;
}

/// A session whose rounds are all here. It stays open until its lesson is safely stored.
#[must_use]
pub(crate) struct Concluded {
    pub session: SessionId,
    pub lesson: Lesson,
    /// Whether a site's cell table has changed since it began, so that another should follow.
    pub outdated: bool,
}

/// This site's side.
pub(crate) struct Party<'a> {
    /// The fingerprint of its key.
    pub me: [u8; 32],
    /// The fingerprint of the peer's.
    pub peer: [u8; 32],
    /// The data set's name, which may be empty.
    pub dataset: &'a str,
    /// The cells as they are now.
    pub table: &'a CellTable,
    pub settings: &'a Settings,
    pub archive: &'a dyn Archive,
    pub progress: &'a dyn Progress,
}

impl Party<'_> {
    /// This site's features and settings.
    pub(crate) fn terms(&self) -> Terms {
        Terms::new(self.table, self.settings)
    }

    fn may_resume(&self, begin: &Begin) -> bool {
        // A session must not go on to speak of a class that has been made private since it began, or of forgotten rows.
        let is_as_private = begin.selection.is_as_private_as(self.table.selection());
        let is_the_same_work = begin.dataset == self.dataset && begin.method == **self.settings;
        is_the_same_work && is_as_private && !self.archive.has_forgotten_since(begin)
    }

    /// The newest session that is `wanted` and may be resumed.
    fn find(&self, wanted: impl Fn(SessionId, Stage) -> bool) -> Result<Option<Transcript>> {
        for (session, stage) in self.archive.sessions()?.into_iter().rev() {
            if wanted(session, stage) {
                let transcript = self.archive.transcript(session)?;
                if self.may_resume(&transcript.begin) {
                    return Ok(Some(transcript));
                }
            }
        }
        Ok(None)
    }

    /// The session that this site would go on with.
    pub(crate) fn unfinished(&self) -> Result<Option<Transcript>> {
        self.find(|_, stage| stage == Stage::Open)
    }

    /// Whether this site's cells have changed since the session began.
    pub(crate) fn is_outdated(&self, transcript: &Transcript) -> bool {
        transcript.begin.selection.on(self.table.schema()) != *self.table.selection()
    }

    /// The table that a session began with, on the features that it is about.
    fn table_of(&self, transcript: &Transcript) -> Result<CellTable> {
        let selection = &transcript.begin.selection;
        Ok(self
            .archive
            .table(&selection.on(self.table.schema()))?
            .on(selection.schema()))
    }

    /// Concludes a complete session without the peer.
    pub(crate) fn replay(&self, transcript: &Transcript) -> Result<Concluded> {
        let session = transcript.begin.session;
        match transcript.lesson(&self.table_of(transcript)?) {
            Ok(lesson) => Ok(Concluded {
                session,
                lesson,
                outdated: self.is_outdated(transcript),
            }),
            Err(error) => self.archive.abandon(session).and(Err(error)),
        }
    }

    /// Runs a session as the dialler, or as the listener that has `heard` the dialler's hello.
    pub(crate) fn converse(
        &self,
        handshake: &mut Handshake,
        heard: Option<Hello>,
    ) -> Result<Concluded> {
        let held = self.agree_on_session(handshake, heard)?;
        let session = held.session;
        self.progress.phase("Exchanging class means");
        let mut transcript = self.archive.transcript(session)?;
        let mut log = self.archive.recorder(session)?;
        let table = self.table_of(&transcript)?;
        match transcript.exchange(
            table,
            held.received as usize,
            handshake.link,
            log.as_mut(),
            self.progress,
        ) {
            Ok(lesson) => Ok(Concluded {
                session,
                lesson,
                outdated: held.outdated || self.is_outdated(&transcript),
            }),
            // These pass, and the session can then go on where it stopped.
            Err(error @ (Error::Network(_) | Error::File { .. } | Error::Unable(_))) => Err(error),
            Err(error) => self.archive.abandon(session).and(Err(error)),
        }
    }

    /// Exchanges hellos, and returns what the peer holds of the session that follows, which may be new.
    fn agree_on_session(&self, handshake: &mut Handshake, heard: Option<Hello>) -> Result<Held> {
        let mine = Hello {
            dataset: self.dataset.to_owned(),
            terms: self.terms(),
            nonce: rand::random(),
            unfinished: self
                .unfinished()?
                .map(|transcript| transcript.begin.session),
        };
        handshake.send(&Message::Hello(mine.clone()))?;
        let theirs = heard.map_or_else(|| handshake.hello(), Ok)?;
        let shared = mine.terms.agree(&theirs.terms)?;

        handshake.send(&Message::Latest(self.archive.latest()?))?;
        match handshake.receive()? {
            Message::Latest(None) => {}
            Message::Latest(Some(session)) => self.archive.check_remembered(session)?,
            other => return Err(other.unexpected("its latest session")),
        }

        let resumed = self.held_by_both(handshake, [mine.unfinished, theirs.unfinished])?;
        if let Some(unfinished) = mine.unfinished
            && resumed.is_none_or(|held| held.session != unfinished)
        {
            self.archive.abandon(unfinished)?;
        }
        if let Some(held) = resumed {
            return Ok(held);
        }
        let session = SessionId::new(
            [(self.me, mine.nonce), (self.peer, theirs.nonce)],
            &mine.terms,
        );
        self.archive.check_allowance()?;
        self.archive.begin(session, &shared)?;
        Ok(Held {
            session,
            received: 0,
            outdated: false,
        })
    }

    /// What this site holds of `session`.
    fn held(&self, session: Option<SessionId>) -> Result<Option<Held>> {
        let found = self.find(|other, stage| Some(other) == session && stage != Stage::Dropped)?;
        Ok(found
            .filter(Transcript::is_of_this_version)
            .map(|transcript| Held {
                session: transcript.begin.session,
                received: transcript.rounds_received() as u32,
                outdated: self.is_outdated(&transcript),
            }))
    }

    /// What the peer says of the first `offered` session that both sites hold.
    fn held_by_both(
        &self,
        handshake: &mut Handshake,
        mut offered: [Option<SessionId>; 2],
    ) -> Result<Option<Held>> {
        offered.sort_unstable();
        let mine = [self.held(offered[0])?, self.held(offered[1])?];
        // Refusing now keeps the peer from beginning a session that this site will not have.
        if mine == [None, None] {
            self.archive.check_allowance()?;
        }
        handshake.send(&Message::Resume(mine))?;
        match handshake.receive()? {
            Message::Resume(theirs) => {
                let mut pairs = mine
                    .into_iter()
                    .zip(theirs)
                    .filter_map(|(mine, theirs)| mine.zip(theirs));
                Ok(pairs
                    .find(|(mine, theirs)| mine.session == theirs.session)
                    .map(|(_, theirs)| theirs))
            }
            other => Err(other.unexpected("a resume message")),
        }
    }
}
