//! Keeps a journal from growing for ever, by folding its older logs into its digest.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::files::{sync_entry, try_lock};
use super::journal::stem;
use super::{Journal, Log, SessionFile};
use crate::Result;
use crate::error::At;

/// If a file of this name is beside the peers' folders, no log is folded.
const KEEP_ALL: &str = "keep-all";

/// How many of the newest logs of one kind stay whole.
struct Window {
    most: usize,
    most_bytes: u64,
    /// However large they are. Another thread may still be writing one.
    fewest: usize,
}

const SESSIONS: Window = Window {
    most: 100,
    most_bytes: 64 << 20,
    fewest: 2,
};
const HANDSHAKES: Window = Window {
    most: 300,
    most_bytes: 16 << 20,
    fewest: 16,
};

impl Window {
    /// How many of `logs`, which are oldest first, are before the window.
    fn before<'a>(
        &self,
        logs: impl DoubleEndedIterator<Item = &'a PathBuf> + ExactSizeIterator,
    ) -> usize {
        let count = logs.len();
        let mut bytes = 0;
        let inside = logs.rev().take(self.most).take_while(|path| {
            bytes += path.metadata().map_or(0, |file| file.len());
            bytes <= self.most_bytes
        });
        count.saturating_sub(inside.count().max(self.fewest))
    }
}

impl Journal {
    /// Folds the old sessions, but for those that a new one is checked against: each book's newest, and the newest that
    /// the peer answered.
    pub(super) fn fold_sessions(&self) -> Result<()> {
        let sessions = self.sessions()?;
        let before = SESSIONS.before(sessions.iter().map(|file| &file.path));
        if before == 0 {
            return Ok(());
        }
        let answered = self.latest_answered()?;
        let mut books = HashSet::new();
        let newest = sessions.iter().rev().filter(|file| books.insert(file.book));
        let needed: HashSet<&Path> = newest.map(|file| file.path.as_path()).collect();
        let old = sessions[..before]
            .iter()
            .filter(|file| !needed.contains(&*file.path) && Some(file.session) != answered);
        self.fold(old.map(|file| file.path.clone()).collect())
    }

    pub(super) fn fold_handshakes(&self) -> Result<()> {
        let mut handshakes = self.handshakes()?;
        handshakes.truncate(HANDSHAKES.before(handshakes.iter()));
        self.fold(handshakes)
    }

    /// The digest is durable before any of the `logs` goes.
    fn fold(&self, mut logs: Vec<PathBuf>) -> Result<()> {
        // Those of release 0.1.0 stay whole: its ledger and its lessons are read from them.
        logs.retain(|path| Log::is_of_this_version(path));
        if logs.is_empty() || self.folder.with_file_name(KEEP_ALL).exists() {
            return Ok(());
        }
        let Some(_no_audit) = try_lock(&self.lock_path())? else {
            return Ok(());
        };
        let mut digest = self.digest()?;
        for left in self
            .logs()?
            .iter()
            .filter(|path| digest.last_folded.contains(&stem(path)))
        {
            fs::remove_file(left).at(left)?;
        }
        // The next digest no longer names those, so they must be gone for good first.
        sync_entry(&self.lock_path())?;
        let mut folded = Vec::new();
        for path in logs {
            // One that is damaged stays, for `audit` to report.
            let Ok(entries) = Log::read(&path) else {
                continue;
            };
            entries.iter().for_each(|entry| digest.add(&entry.event));
            digest
                .stubs
                .extend(SessionFile::parse(path.clone()).map(|file| file.stub()));
            folded.push(path);
        }
        digest.last_folded = folded.iter().map(|path| stem(path)).collect();
        digest.save(&self.folder)?;
        folded
            .iter()
            .try_for_each(|path| fs::remove_file(path).at(path))
    }
}
