//! The journal: every message to and from each peer. It is both the audit log and what a session resumes from.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::files::{entries, private_folder};
use super::{Entry, Fingerprint, Home, Log};
use crate::error::At;
use crate::protocol::{Begin, Event, SessionId, Stage, Transcript};
use crate::{Error, Result};

const HANDSHAKE: &str = "handshake";
/// What one peer may add to the journal in a day outside its sessions, so that it cannot fill the disk.
const DAILY_HANDSHAKES: usize = 5000;
const DAILY_HANDSHAKE_BYTES: u64 = 256 << 20;

/// The span of the daily limits.
pub(crate) const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A session's file, named `MILLISECONDS-BOOK-SESSION.STAGE` so that finding and counting sessions reads none.
#[derive(Clone, Debug)]
pub(crate) struct SessionFile {
    /// The file.
    pub path: PathBuf,
    /// When the session began.
    pub began: SystemTime,
    /// The ledger's book that it used.
    pub book: u32,
    pub session: SessionId,
    pub stage: Stage,
}

impl SessionFile {
    fn parse(path: PathBuf) -> Option<Self> {
        let ending = path.extension()?;
        let stage = [Stage::Open, Stage::Done, Stage::Dropped]
            .into_iter()
            .find(|stage| ending == stage.name())?;
        let [time, book, session] = path.file_stem()?.to_str()?.split('-').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let began = SystemTime::UNIX_EPOCH + Duration::from_millis(time.parse().ok()?);
        Some(Self {
            began,
            book: book.parse().ok()?,
            session: SessionId::parse(session)?,
            stage,
            path,
        })
    }

    /// Moves the session to `stage`. If a power cut undoes this, the session is only resumed once more.
    pub(crate) fn mark(&self, stage: Stage) -> Result<()> {
        fs::rename(&self.path, self.path.with_extension(stage.name())).at(&self.path)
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
    folder: PathBuf,
}

/// The time `ago`, as text that sorts.
fn stamp(ago: Duration) -> String {
    format!(
        "{:013}",
        SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .saturating_sub(ago)
            .as_millis()
    )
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

    /// The sessions with every key.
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

    /// The newest session that the peer has surely begun, as one of its rounds has come.
    pub(crate) fn latest_answered(&self) -> Result<Option<SessionId>> {
        for file in self.sessions()?.iter().rev() {
            if file.transcript()?.is_answered() {
                return Ok(Some(file.session));
            }
        }
        Ok(None)
    }

    /// Its sessions, oldest first.
    pub(crate) fn sessions(&self) -> Result<Vec<SessionFile>> {
        Ok(entries(&self.folder)?
            .into_iter()
            .filter_map(SessionFile::parse)
            .collect())
    }

    /// The logs of what was said outside sessions, oldest first.
    pub(crate) fn handshakes(&self) -> Result<Vec<PathBuf>> {
        Ok(entries(&self.folder)?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|ending| ending == HANDSHAKE))
            .collect())
    }

    fn create(&self, name: &str, events: Option<Event>) -> Result<PathBuf> {
        private_folder(&self.folder)?;
        let path = self
            .folder
            .join(format!("{}-{name}", stamp(Duration::ZERO)));
        Log::create(&path, events)?;
        Ok(path)
    }

    /// Starts the log of one handshake.
    pub(crate) fn begin_handshake(&self) -> Result<Log> {
        let all = self.handshakes()?;
        let yesterday = self.folder.join(stamp(DAY));
        let today = &all[all.partition_point(|path| *path < yesterday)..];
        let bytes: u64 = today
            .iter()
            .filter_map(|path| path.metadata().ok())
            .map(|file| file.len())
            .sum();
        if today.len() >= DAILY_HANDSHAKES || bytes >= DAILY_HANDSHAKE_BYTES {
            return Err(Error::Forbidden(
                "this peer's daily limit of handshakes is reached".into(),
            ));
        }
        let name = format!("{:08x}.{HANDSHAKE}", rand::random::<u32>());
        Log::open(&self.create(&name, None)?)
    }

    /// Starts a session's log.
    pub(crate) fn begin_session(&self, begin: Begin) -> Result<()> {
        let name = format!("{}-{}.{}", begin.book, begin.session, Stage::Open.name());
        self.create(&name, Some(Event::Begin(Box::new(begin))))
            .map(drop)
    }
}
