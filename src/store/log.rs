//! An append-only file of checksummed entries, each durable before the call that adds it returns.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::files::create_file;
use super::first_entry::FirstEntry;
use crate::codec::{Format, seal, unseal};
use crate::error::At;
use crate::protocol::{Event, Recorder};
use crate::{Error, Result, clock};

const FORMAT: Format = Format {
    name: "journal",
    version: 2,
};

/// An event and its time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// When it was written.
    pub time: SystemTime,
    /// What happened.
    pub event: Event,
}

/// A log that is open for appending.
pub(crate) struct Log {
    path: PathBuf,
    file: File,
}

/// The length comes twice, the second time inverted, so that a damaged one is not mistaken for a torn tail.
fn frame(event: Event) -> Vec<u8> {
    let body = seal(&Entry {
        time: clock::now(),
        event,
    });
    let length = body.len() as u32;
    [&length.to_le_bytes()[..], &(!length).to_le_bytes(), &body].concat()
}

/// The entries, and how many bytes they take. What follows is a write that a crash cut short, and was never acted on.
fn parse(path: &Path) -> Result<(Vec<Entry>, usize)> {
    let bytes = fs::read(path).at(path)?;
    let (version, mut rest) = FORMAT
        .open(&bytes)
        .map_err(|cause| Error::in_file(path, cause))?;
    let mut entries = Vec::new();
    let damaged = |rest: &[u8]| {
        Error::in_file(
            path,
            format!(
                "the journal is damaged at byte {}; restore it from a backup",
                bytes.len() - rest.len()
            ),
        )
    };
    while let Some((header, after)) = rest.split_first_chunk::<8>() {
        let length = u64::from_le_bytes(*header) as u32;
        let inverse = (u64::from_le_bytes(*header) >> 32) as u32;
        let is_last = |length: usize| after.iter().skip(length).all(|&byte| byte == 0);
        let length = if length == !inverse {
            length as usize
        } else {
            0
        };
        let read = |body| match version {
            1 => unseal(body).map(FirstEntry::upgraded),
            _ => unseal(body),
        };
        match after.get(..length).map(read) {
            Some(Ok(entry)) => entries.push(entry),
            _ if is_last(length) => break,
            _ => return Err(damaged(rest)),
        }
        rest = &after[length..];
    }
    Ok((entries, bytes.len() - rest.len()))
}

impl Log {
    /// Reads a log without changing it.
    pub(crate) fn read(path: &Path) -> Result<Vec<Entry>> {
        Ok(parse(path)?.0)
    }

    /// Whether this release began the log at `path`.
    pub(super) fn is_of_this_version(path: &Path) -> bool {
        let header = FORMAT.header();
        let mut start = vec![0; header.len()];
        let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
        read.is_ok() && start == header
    }

    /// Makes a log that holds `events`.
    pub(super) fn create(path: &Path, events: impl IntoIterator<Item = Event>) -> Result<()> {
        create_file(
            path,
            &[
                FORMAT.header(),
                events.into_iter().flat_map(frame).collect(),
            ]
            .concat(),
        )
    }

    /// Opens a log for appending, and drops a torn tail.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let (_, length) = parse(path)?;
        // Windows cannot shorten a file that is open for appending.
        let file = File::options().write(true).open(path).at(path)?;
        file.set_len(length as u64).at(path)?;
        Ok(Self {
            path: path.to_owned(),
            file,
        })
    }
}

impl Recorder for Log {
    /// If the disk is full, the log stays as it was.
    fn append(&mut self, event: Event) -> Result<()> {
        let length = self.file.seek(SeekFrom::End(0)).at(&self.path)?;
        let written = self
            .file
            .write_all(&frame(event))
            .and_then(|()| self.file.sync_data());
        written
            .or_else(|error| self.file.set_len(length).and(Err(error)))
            .at(&self.path)
    }
}
