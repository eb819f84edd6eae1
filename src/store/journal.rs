//! The journal: every message to and from each peer. It is both the audit log and what a session resumes from.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::files::{entries, private_folder, sync_entry};
use super::{Event, Fingerprint, Home, Log};
use crate::cda::Method;
use crate::cells::Recipe;
use crate::error::At;
use crate::session::{Message, SessionId};
use crate::{Error, Result};

const HANDSHAKE: &str = "handshake";
/// What one peer may add to the journal in a day outside its sessions, so that it cannot fill the disk.
const DAILY_HANDSHAKES: usize = 5000;
const DAILY_HANDSHAKE_BYTES: u64 = 256 << 20;

/// The span of the daily limits.
pub const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// What a session began with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Begin {
    /// The session.
    pub session: SessionId,
    /// What the peer was called then.
    pub peer: String,
    /// The data set's name, which may be empty.
    pub dataset: String,
    /// Its book in the ledger.
    pub book: u32,
    /// The cell table.
    pub recipe: Recipe,
    /// The settings.
    pub method: Method,
}

/// How far a session got. It is the ending of its file's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It can be resumed.
    Open,
    /// Its result was delivered. It can still be served to a peer that lacks a round.
    Done,
    /// It was given up.
    Dropped,
}

impl State {
    /// The state in a word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Done => "done",
            Self::Dropped => "dropped",
        }
    }
}

/// A session's file, named `MILLISECONDS-BOOK-SESSION.STATE` so that finding and counting sessions reads none.
#[derive(Clone, Debug)]
pub struct SessionFile {
    /// The file.
    pub path: PathBuf,
    /// When the session began.
    pub began: SystemTime,
    /// The ledger's book that it used.
    pub book: u32,
    /// The session's id, as text.
    pub session: String,
    /// How far it got.
    pub state: State,
}

impl SessionFile {
    fn parse(path: PathBuf) -> Option<Self> {
        let state = [State::Open, State::Done, State::Dropped]
            .into_iter()
            .find(|state| path.extension() == Some(state.name().as_ref()))?;
        let [time, book, session] = path.file_stem()?.to_str()?.split('-').collect::<Vec<_>>()[..] else { return None };
        let began = SystemTime::UNIX_EPOCH + Duration::from_millis(time.parse().ok()?);
        Some(Self { began, book: book.parse().ok()?, session: session.to_owned(), state, path })
    }

    /// Moves the session to `state`. If a power cut undoes this, the session is only resumed once more.
    pub fn mark(&self, state: State) -> Result<()> {
        fs::rename(&self.path, self.path.with_extension(state.name())).at(&self.path)
    }
}

/// A session's journal, open for appending.
pub struct SessionLog {
    /// Its file.
    pub file: SessionFile,
    /// What it began with.
    pub begin: Begin,
    /// The messages that this site has made, in order.
    pub sent: Vec<Vec<u8>>,
    /// The messages that it has received, in order.
    pub received: Vec<Vec<u8>>,
    log: Log,
}

impl SessionLog {
    /// Reads a session back.
    pub fn open(file: SessionFile) -> Result<Self> {
        let (log, entries) = Log::open(&file.path)?;
        let (mut begin, mut sent, mut received) = (None, Vec::new(), Vec::new());
        for entry in entries {
            match entry.event {
                Event::Begin(first) => begin = Some(*first),
                Event::Sent(bytes) => sent.push(bytes),
                Event::Received(bytes) => received.push(bytes),
            }
        }
        let no_start = || Error::in_file(&file.path, "the journal has lost its first entry; restore it from a backup");
        Ok(Self { begin: begin.ok_or_else(no_start)?, file, sent, received, log })
    }

    /// Makes a message durable before it is sent.
    pub fn record_sent(&mut self, message: &Message) -> Result<()> {
        let bytes = message.encode();
        self.log.append(Event::Sent(bytes.clone()))?;
        self.sent.push(bytes);
        Ok(())
    }

    /// Makes a message durable before it is acted on.
    pub fn record_received(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.log.append(Event::Received(bytes.clone()))?;
        self.received.push(bytes);
        Ok(())
    }
}

/// All that passed between this site and one key.
pub struct Journal {
    folder: PathBuf,
}

/// The time `ago`, as text that sorts.
fn stamp(ago: Duration) -> String {
    format!("{:013}", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(ago).as_millis())
}

impl Journal {
    /// The journal of the peer with this key.
    pub fn of(home: &Home, peer: Fingerprint) -> Self {
        Self { folder: home.path().join("journal").join(peer.to_string()) }
    }

    /// Every key that the home has a journal of.
    pub fn keys(home: &Home) -> Result<Vec<Fingerprint>> {
        let key = |path: &PathBuf| Fingerprint::try_from(path.file_name()?.to_str()?.to_owned()).ok();
        Ok(entries(&home.path().join("journal"))?.iter().filter_map(key).collect())
    }

    /// Its sessions, oldest first.
    pub fn sessions(&self) -> Result<Vec<SessionFile>> {
        Ok(entries(&self.folder)?.into_iter().filter_map(SessionFile::parse).collect())
    }

    /// The logs of what was said outside sessions, oldest first.
    pub fn handshakes(&self) -> Result<Vec<PathBuf>> {
        Ok(entries(&self.folder)?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|ending| ending == HANDSHAKE))
            .collect())
    }

    fn create(&self, name: &str, events: Option<Event>) -> Result<PathBuf> {
        if !self.folder.exists() {
            private_folder(&self.folder)?;
            self.folder.ancestors().take(2).try_for_each(|folder: &Path| sync_entry(folder))?;
        }
        let path = self.folder.join(format!("{}-{name}", stamp(Duration::ZERO)));
        Log::create(&path, events)?;
        Ok(path)
    }

    /// Starts the log of one handshake.
    pub fn begin_handshake(&self) -> Result<Log> {
        let (all, yesterday) = (self.handshakes()?, self.folder.join(stamp(DAY)));
        let today = &all[all.partition_point(|path| *path < yesterday)..];
        let bytes: u64 = today.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum();
        if today.len() >= DAILY_HANDSHAKES || bytes >= DAILY_HANDSHAKE_BYTES {
            return Err(Error::Forbidden("this peer's daily limit of handshakes is reached".into()));
        }
        Ok(Log::open(&self.create(&format!("{:08x}.{HANDSHAKE}", rand::random::<u32>()), None)?)?.0)
    }

    /// Starts a session's log.
    pub fn begin_session(&self, begin: Begin) -> Result<SessionLog> {
        let name = format!("{}-{}.{}", begin.book, begin.session, State::Open.name());
        let path = self.create(&name, Some(Event::Begin(Box::new(begin))))?;
        SessionLog::open(SessionFile::parse(path).expect("the name was made in the form that is parsed"))
    }
}
