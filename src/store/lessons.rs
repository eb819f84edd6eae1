//! The lessons in a home: for each peer, the newest on each data set.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::files::{entries, private_folder, replace_file, sync_entry, wait_for_lock};
use super::journal::{order, stem};
use super::{Fingerprint, Home, Journal, Ledger, SessionFile};
use crate::codec::Format;
use crate::error::At;
use crate::labeller::Lesson;
use crate::protocol::Stage;
use crate::{Error, Result, clock};

const FORMAT: Format = Format {
    name: "lesson",
    version: 1,
};
const ENDING: &str = "lesson";
/// Holds the name of the newest session whose lesson has been stored or dropped.
const MARK: &str = "mark";

/// A lesson, and what it was learned on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct KeptLesson {
    /// Rises with each of one peer's lessons, whatever the clock does.
    pub sequence: u64,
    pub learned: SystemTime,
    /// The ledger's book of the rows.
    pub book: u32,
    /// The data set's name, which may be empty.
    pub dataset: String,
    pub lesson: Lesson,
}

impl KeptLesson {
    /// A later lesson on the same rows under the same name has the same file, and so replaces this one.
    fn write(&self, folder: &Path) -> Result<()> {
        let name = format!("{:04}-{}.{ENDING}", self.book, self.dataset);
        replace_file(&folder.join(name), &FORMAT.write(self))
    }
}

fn read_mark(folder: &Path) -> Result<String> {
    let path = folder.join(MARK);
    if path.exists() {
        fs::read_to_string(&path).at(&path)
    } else {
        Ok(String::new())
    }
}

fn write_mark(folder: &Path, session: &SessionFile) -> Result<()> {
    let [old, new] = [read_mark(folder)?, stem(&session.path)];
    let newer = std::cmp::max_by_key(old, new, |name| order(name));
    replace_file(&folder.join(MARK), newer.as_bytes())?;
    sync_entry(folder)
}

/// A home's lessons, locked against every other process for as long as this lasts.
///
/// Each peer's are in a folder named for its key. Release 0.1.0 kept none, so a finished session in the journal that
/// is newer than the folder's mark has its lesson made from there.
pub(crate) struct Lessons {
    home: Home,
    _lock: fs::File,
}

impl Lessons {
    pub(crate) fn lock(home: &Home) -> Result<Self> {
        let folder = home.path().join("lessons");
        private_folder(&folder)?;
        Ok(Self {
            home: home.clone(),
            _lock: wait_for_lock(&folder.join("lock"))?,
        })
    }

    fn path(&self, peer: Fingerprint) -> PathBuf {
        self.home.path().join("lessons").join(peer.to_string())
    }

    /// The folder of `peer`, once it has the lesson of every finished session.
    fn folder(&self, peer: Fingerprint) -> Result<PathBuf> {
        let folder = self.path(peer);
        private_folder(&folder)?;
        let mark = read_mark(&folder)?;
        let mut unseen = Journal::of(&self.home, peer).sessions()?;
        unseen.retain(|file| file.stage == Stage::Done && order(&stem(&file.path)) > order(&mark));
        let Some(newest) = unseen.last() else {
            return Ok(folder);
        };

        // Only the newest on each data set would stay.
        let mut lessons: Vec<KeptLesson> = Vec::new();
        let first_sequence = Self::read(&folder)?
            .last()
            .map_or(0, |kept| kept.sequence + 1);
        for (place, file) in unseen.iter().enumerate().rev() {
            let transcript = file.transcript()?;
            let begin = &transcript.begin;
            if lessons
                .iter()
                .any(|newer| newer.book == begin.book && newer.dataset == begin.dataset)
            {
                continue;
            }
            let table = Ledger::of(&self.home).table(&begin.selection)?;
            lessons.push(KeptLesson {
                sequence: first_sequence + place as u64,
                learned: file.began,
                book: begin.book,
                dataset: begin.dataset.clone(),
                lesson: transcript
                    .lesson(&table)
                    .map_err(|error| Error::in_file(&file.path, error))?,
            });
        }
        lessons.iter().try_for_each(|kept| kept.write(&folder))?;
        write_mark(&folder, newest)?;
        Ok(folder)
    }

    fn files(folder: &Path) -> Result<Vec<PathBuf>> {
        let mut files = entries(folder)?;
        files.retain(|path| path.extension().is_some_and(|ending| ending == ENDING));
        Ok(files)
    }

    /// The lessons of `peer`, oldest first.
    pub(crate) fn of(&self, peer: Fingerprint) -> Result<Vec<KeptLesson>> {
        Self::read(&self.folder(peer)?)
    }

    fn read(folder: &Path) -> Result<Vec<KeptLesson>> {
        let mut all: Vec<KeptLesson> = Vec::new();
        for path in Self::files(folder)? {
            let bytes = fs::read(&path).at(&path)?;
            all.push(
                FORMAT
                    .read(&bytes)
                    .map_err(|cause| Error::in_file(&path, cause))?,
            );
        }
        all.sort_by_key(|kept| kept.sequence);
        Ok(all)
    }

    /// Stores what `peer` has just taught in the session of this `file`, and returns the lesson that this replaces.
    pub(crate) fn keep(
        &self,
        peer: Fingerprint,
        file: &SessionFile,
        dataset: &str,
        lesson: Lesson,
    ) -> Result<Option<Lesson>> {
        let earlier = self.of(peer)?;
        let sequence = earlier.last().map_or(0, |newest| newest.sequence + 1);
        let kept = KeptLesson {
            sequence,
            learned: clock::now(),
            book: file.book,
            dataset: dataset.to_owned(),
            lesson,
        };
        kept.write(&self.path(peer))?;
        write_mark(&self.path(peer), file)?;
        let replaced = earlier
            .into_iter()
            .find(|other| other.book == kept.book && other.dataset == kept.dataset);
        Ok(replaced.map(|replaced| replaced.lesson))
    }

    /// Drops every lesson of `peer`, those in its journal too.
    pub(crate) fn drop_all(&self, peer: Fingerprint) -> Result<()> {
        let folder = self.path(peer);
        private_folder(&folder)?;
        if let Some(newest) = Journal::of(&self.home, peer).sessions()?.last() {
            write_mark(&folder, newest)?;
        }
        for path in Self::files(&folder)? {
            fs::remove_file(&path).at(&path)?;
            sync_entry(&path)?;
        }
        sync_entry(&folder)
    }

    /// Gives the lessons of a peer's `old` key to its `new` one.
    pub(crate) fn pass_on(&self, old: Fingerprint, new: Fingerprint) -> Result<()> {
        let folder = self.folder(new)?;
        for kept in self.of(old)? {
            kept.write(&folder)?;
        }
        Ok(())
    }
}
