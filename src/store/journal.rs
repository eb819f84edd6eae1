//! The journal: every message to and from each peer. It is both the audit log and what a session resumes from.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::files::{entries, lock_file, private_folder};
use super::{Digest, Entry, Fingerprint, Home, Log, Stub};
use crate::error::At;
use crate::protocol::{Begin, Event, SessionId, Stage, Transcript};
use crate::{Error, Result, clock};

const HANDSHAKE: &str = "handshake";
/// The span of the limit on sessions.
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A session's file, named `ORDER-BOOK-SESSION.STAGE` so that finding and counting sessions reads none.
///
/// `ORDER` is the time in milliseconds. If the clock has been set back since an earlier session, it is one more than that
/// session's, and the time follows `SESSION`.
#[derive(Clone, Debug)]
pub(crate) struct SessionFile {
    /// The file.
    pub path: PathBuf,
    /// When the session began, by the clock of the time.
    pub began: SystemTime,
    /// The ledger's book that it used.
    pub book: u32,
    pub session: SessionId,
    pub stage: Stage,
}

/// A log's name, without its stage.
pub(super) fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The number that a log's name starts with.
pub(super) fn order(stem: &str) -> u64 {
    stem.split('-')
        .next()
        .and_then(|digits| digits.parse().ok())
        .unwrap_or(0)
}

fn milliseconds_now() -> u64 {
    clock::since_1970(clock::now()).as_millis() as u64
}

impl SessionFile {
    pub(super) fn parse(path: PathBuf) -> Option<Self> {
        let ending = path.extension()?;
        let stage = [Stage::Open, Stage::Done, Stage::Dropped]
            .into_iter()
            .find(|stage| ending == stage.name())?;
        let stem = stem(&path);
        let ([time, book, session] | [_, book, session, time]) =
            stem.split('-').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let began =
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(time.parse().ok()?))?;
        Some(Self {
            began,
            book: book.parse().ok()?,
            session: SessionId::parse(session)?,
            stage,
            path,
        })
    }

    pub(super) fn stub(&self) -> Stub {
        Stub {
            session: self.session,
            book: self.book,
            began: self.began,
        }
    }

    /// Moves the session to `stage`. If a power cut undoes this, the session is only resumed once more.
    pub(crate) fn mark(&self, stage: Stage) -> Result<()> {
        fs::rename(&self.path, self.path.with_extension(stage.name())).at(&self.path)
    }

    /// Whether release 0.1.0 began it.
    pub(crate) fn is_of_version_1(&self) -> bool {
        // One that is gone has just been folded or moved on, which only this release's are.
        !Log::is_of_this_version(&self.path) && self.path.exists()
    }

    /// Reads the session back.
    pub(crate) fn transcript(&self) -> Result<Transcript> {
        let events = Journal::read(&self.path)?
            .into_iter()
            .map(|entry| entry.event);
        Transcript::of(events).ok_or_else(|| {
            Error::in_file(
                &self.path,
                "the journal has lost its first entry; restore it from a backup",
            )
        })
    }

    /// Opens it for appending.
    pub(crate) fn log(&self) -> Result<Log> {
        Log::open(&self.path)
    }
}

/// All that passed between this site and one key.
pub(crate) struct Journal {
    pub(super) folder: PathBuf,
}

impl Journal {
    /// The journal of the peer with this key.
    pub(crate) fn of(home: &Home, peer: Fingerprint) -> Self {
        Self {
            folder: home.path().join("journal").join(peer.to_string()),
        }
    }

    /// Reads a log that was listed at `path`. Another thread or process may have moved its session on since.
    pub(crate) fn read(path: &Path) -> Result<Vec<Entry>> {
        Log::read(path).or_else(|error| {
            let moved =
                [Stage::Done, Stage::Dropped].map(|stage| path.with_extension(stage.name()));
            let found = moved.iter().find(|path| path.exists());
            found.map_or(Err(error), |path| Log::read(path))
        })
    }

    /// Every key that the home has a journal of.
    pub(crate) fn keys(home: &Home) -> Result<Vec<Fingerprint>> {
        let key =
            |path: &PathBuf| Fingerprint::try_from(path.file_name()?.to_str()?.to_owned()).ok();
        Ok(entries(&home.path().join("journal"))?
            .iter()
            .filter_map(key)
            .collect())
    }

    /// The sessions with every key whose logs are whole.
    pub(crate) fn all_sessions(home: &Home) -> Result<Vec<(Fingerprint, SessionFile)>> {
        let mut all = Vec::new();
        for key in Self::keys(home)? {
            all.extend(
                Self::of(home, key)
                    .sessions()?
                    .into_iter()
                    .map(|file| (key, file)),
            );
        }
        Ok(all)
    }

    /// Whether the home has a record of `session`. A peer's key may have changed since, so every journal is searched.
    pub(crate) fn remembers(home: &Home, session: SessionId) -> Result<bool> {
        for key in Self::keys(home)? {
            if Self::of(home, key)
                .stubs()?
                .iter()
                .any(|stub| stub.session == session)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The newest session that the peer has surely begun, as one of its rounds has come.
    pub(crate) fn latest_answered(&self) -> Result<Option<SessionId>> {
        for file in self.sessions()?.iter().rev() {
            if file.transcript()?.is_answered() {
                return Ok(Some(file.session));
            }
        }
        Ok(None)
    }

    /// The logs that are still whole, of sessions and of handshakes, oldest first.
    pub(super) fn logs(&self) -> Result<Vec<PathBuf>> {
        let mut logs = entries(&self.folder)?;
        logs.retain(|path| is_handshake(path) || SessionFile::parse(path.clone()).is_some());
        logs.sort_by_cached_key(|path| order(&stem(path)));
        Ok(logs)
    }

    /// The sessions among those.
    pub(crate) fn sessions(&self) -> Result<Vec<SessionFile>> {
        Ok(self
            .logs()?
            .into_iter()
            .filter_map(SessionFile::parse)
            .collect())
    }

    /// The logs of what was said outside sessions.
    pub(super) fn handshakes(&self) -> Result<Vec<PathBuf>> {
        Ok(self
            .logs()?
            .into_iter()
            .filter(|path| is_handshake(path))
            .collect())
    }

    /// The sum of the logs that were folded.
    pub(crate) fn digest(&self) -> Result<Digest> {
        Digest::load(&self.folder)
    }

    /// Every session that is remembered, whether its log is whole or folded.
    fn stubs(&self) -> Result<Vec<Stub>> {
        // In this order, one that is folded meanwhile is seen twice and not missed.
        let whole = self.sessions()?;
        let digest = self.digest()?;
        let unfolded = whole
            .iter()
            .filter(|file| !digest.last_folded.contains(&stem(&file.path)));
        Ok(digest
            .stubs
            .iter()
            .copied()
            .chain(unfolded.map(SessionFile::stub))
            .collect())
    }

    /// The sessions on `book` in the last day. Those of a clock that was far ahead do not count until it is their day.
    pub(crate) fn sessions_today(&self, book: u32) -> Result<usize> {
        let now = clock::since_1970(clock::now());
        let is_today =
            |stub: &&Stub| stub.book == book && clock::since_1970(stub.began).abs_diff(now) < DAY;
        Ok(self.stubs()?.iter().filter(is_today).count())
    }

    pub(super) fn lock_path(&self) -> PathBuf {
        self.folder.join("lock")
    }

    /// Shows each entry of the logs that are whole to `see`, and gives the sum of all logs, folded or not.
    pub(crate) fn go_through(&self, mut see: impl FnMut(&Entry) -> Result<()>) -> Result<Digest> {
        // A copy that can only be read has no lock, and needs none.
        let _no_folding = lock_file(&self.lock_path())
            .ok()
            .filter(|file| file.lock_shared().is_ok());
        let mut digest = self.digest()?;
        for path in self.logs()? {
            if digest.last_folded.contains(&stem(&path)) {
                continue;
            }
            for entry in Self::read(&path)? {
                digest.add(&entry.event);
                see(&entry)?;
            }
        }
        Ok(digest)
    }

    fn create(&self, name: &str, events: Option<Event>) -> Result<PathBuf> {
        private_folder(&self.folder)?;
        let path = self.folder.join(name);
        Log::create(&path, events)?;
        Ok(path)
    }

    /// Starts the log of one handshake.
    pub(crate) fn begin_handshake(&self) -> Result<Log> {
        // What cannot be folded now is folded the next time.
        self.fold_handshakes().ok();
        let last = self
            .handshakes()?
            .last()
            .map_or(0, |path| order(&stem(path)));
        let order = milliseconds_now().max(last.saturating_add(1));
        let name = format!("{order:013}-{:08x}.{HANDSHAKE}", rand::random::<u32>());
        Log::open(&self.create(&name, None)?)
    }

    /// Starts a session's log.
    pub(crate) fn begin_session(&self, begin: Begin) -> Result<()> {
        self.fold_sessions().ok();
        let now = milliseconds_now();
        let last = self.sessions()?.last().map(|file| order(&stem(&file.path)));
        let about = format!("{}-{}", begin.book, begin.session);
        let stem = match last.filter(|&last| last >= now) {
            Some(last) => format!("{:013}-{about}-{now}", last.saturating_add(1)),
            None => format!("{now:013}-{about}"),
        };
        let name = format!("{stem}.{}", Stage::Open.name());
        self.create(&name, Some(Event::Begin(Box::new(begin))))
            .map(drop)
    }
}

fn is_handshake(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == HANDSHAKE)
}
