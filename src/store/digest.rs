//! What is kept of a peer's logs once they are gone: their totals, and all that the privacy proof rests on.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::files::replace_file;
use crate::codec::Format;
use crate::error::At;
use crate::privacy::Edition;
use crate::protocol::{Begin, Event, Message, SessionId, Terms};
use crate::{Error, Result};

const FORMAT: Format = Format {
    name: "digest",
    version: 1,
};
const FILE: &str = "digest";
/// The sessions whose ids are kept. A peer that names an older one has itself gone back to a very old backup.
const REMEMBERED: usize = 50_000;

/// What the daily limit and the check for an older copy of the home need of a session.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stub {
    pub session: SessionId,
    pub book: u32,
    pub began: SystemTime,
}

/// The sum of some of one peer's logs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Digest {
    pub sessions: usize,
    pub messages_sent: usize,
    pub bytes_sent: usize,
    pub bytes_received: usize,
    pub means_sent: usize,
    pub distances_sent: usize,
    pub classes_named: BTreeSet<String>,
    /// Each different data set's name and terms that this site has stated.
    pub introductions: Vec<(String, Terms)>,
    /// The fewest rows behind a mean that was sent.
    pub smallest_mean_rows: Option<u32>,
    /// The cells of each book that any session was made from.
    pub released: BTreeMap<u32, BTreeSet<u32>>,
    /// How far those books had grown, but for the editions that another here implies.
    pub editions: Vec<(u32, Edition)>,
    /// The sessions whose logs are gone, oldest first.
    pub stubs: VecDeque<Stub>,
    /// The names of the logs that were added last. A crash may have left them, and they must not count twice.
    pub(super) last_folded: BTreeSet<String>,
}

impl Digest {
    /// The digest in a peer's `folder`, which is empty until a log is folded.
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            bytes => FORMAT
                .read(&bytes.at(&path)?)
                .map_err(|cause| Error::in_file(&path, cause)),
        }
    }

    pub(super) fn save(&mut self, folder: &Path) -> Result<()> {
        self.stubs
            .drain(..self.stubs.len().saturating_sub(REMEMBERED));
        replace_file(&folder.join(FILE), &FORMAT.write(self))
    }

    pub(crate) fn add(&mut self, event: &Event) {
        match event {
            Event::Begin(begin) => self.add_session(begin),
            Event::Sent(bytes) => self.add_sent(bytes),
            Event::Received(bytes) => self.bytes_received += bytes.len(),
        }
    }

    fn add_session(&mut self, begin: &Begin) {
        self.sessions += 1;
        for (book, cells) in begin.selection.cells() {
            self.released.entry(*book).or_default().extend(cells);
        }
        for &(book, edition) in &begin.editions {
            self.editions
                .retain(|&(other, earlier)| other != book || edition.is_older_than(earlier));
            self.editions.push((book, edition));
        }
    }

    fn add_sent(&mut self, bytes: &[u8]) {
        self.messages_sent += 1;
        self.bytes_sent += bytes.len();
        match Message::decode_stored(bytes) {
            Ok(Message::Round(_, round)) => {
                self.means_sent += round.means.len();
                self.distances_sent += round.distances.len();
                let rows = round.means.iter().map(|mean| mean.rows);
                self.smallest_mean_rows = rows.chain(self.smallest_mean_rows).min();
                self.classes_named
                    .extend(round.means.into_iter().map(|mean| mean.class));
            }
            Ok(Message::Hello(hello)) => {
                let introduction = (hello.dataset, hello.terms);
                if !self.introductions.contains(&introduction) {
                    self.introductions.push(introduction);
                }
            }
            _ => {}
        }
    }
}
