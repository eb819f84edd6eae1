//! The ledger on disk: one book for each data set, found again by its rows' content.

use std::fs;
use std::path::{Path, PathBuf};

use super::Home;
use super::files::{entries, private_folder, replace_file, wait_for_lock};
use crate::codec::Format;
use crate::data::Dataset;
use crate::error::At;
use crate::privacy::{Book, Search};
use crate::{Error, Result};

const FORMAT: Format = Format {
    name: "ledger",
    version: 1,
};

/// A home's books.
pub(crate) struct Ledger {
    folder: PathBuf,
}

/// Each book's number and hash at one moment, by which a later change shows.
#[derive(PartialEq, Eq)]
pub(crate) struct Snapshot(Vec<(u32, blake3::Hash)>);

fn decode(path: &Path, bytes: &[u8]) -> Result<Book> {
    FORMAT
        .read(bytes)
        .map_err(|cause| Error::in_file(path, cause))
}

impl Ledger {
    /// The ledger of `home`.
    pub(crate) fn of(home: &Home) -> Self {
        Self {
            folder: home.path().join("ledger"),
        }
    }

    fn path(&self, number: u32) -> PathBuf {
        self.folder.join(format!("{number:04}.book"))
    }

    fn numbers(&self) -> Result<Vec<u32>> {
        let number = |path: &PathBuf| {
            path.file_name()?
                .to_str()?
                .strip_suffix(".book")?
                .parse()
                .ok()
        };
        Ok(entries(&self.folder)?.iter().filter_map(number).collect())
    }

    fn bytes(&self, number: u32) -> Result<Vec<u8>> {
        fs::read(self.path(number)).at(&self.path(number))
    }

    /// The book with this number.
    pub(crate) fn book(&self, number: u32) -> Result<Book> {
        decode(&self.path(number), &self.bytes(number)?)
    }

    /// Looks for `dataset` in every book.
    pub(crate) fn search<'a>(&self, dataset: &'a Dataset) -> Result<(Search<'a>, Snapshot)> {
        let mut search = Search::new(dataset);
        let mut seen = Vec::new();
        for number in self.numbers()? {
            let bytes = self.bytes(number)?;
            seen.push((number, blake3::hash(&bytes)));
            search.look_in(number, decode(&self.path(number), &bytes)?);
        }
        Ok((search, Snapshot(seen)))
    }

    fn snapshot(&self) -> Result<Snapshot> {
        let mut hashes = Vec::new();
        for number in self.numbers()? {
            hashes.push((number, blake3::hash(&self.bytes(number)?)));
        }
        Ok(Snapshot(hashes))
    }

    /// Makes `book` durable, if the ledger is still as it was `seen` when the book was made from it.
    /// This must come before anything made from its cells is sent.
    pub(crate) fn record(&self, number: u32, book: &Book, seen: &Snapshot) -> Result<()> {
        private_folder(&self.folder)?;
        let _lock = wait_for_lock(&self.folder.join("lock"))?;
        let bytes = FORMAT.write(book);
        let now = self.snapshot()?;
        if now.0.contains(&(number, blake3::hash(&bytes))) {
            return Ok(());
        }
        if now != *seen {
            return Err(Error::Changed(
                "the ledger changed while the cells were being formed".into(),
            ));
        }
        replace_file(&self.path(number), &bytes)
    }
}
