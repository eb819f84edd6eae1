//! The ledger on disk: one book for each data set, found again by its rows' content.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;

use super::files::{entries, private_folder, replace_file, wait_for_lock};
use super::{Home, Journal};
use crate::codec::Format;
use crate::data::Dataset;
use crate::error::At;
use crate::privacy::{Book, CellTable, Edition, FirstBook, Search, Selection};
use crate::{Error, Result};

const FORMAT: Format = Format {
    name: "ledger",
    version: 2,
};

/// A home's books.
pub(crate) struct Ledger {
    home: Home,
}

/// The ledger at one moment.
#[derive(Default)]
pub(crate) struct Snapshot {
    /// Each book's hash, by which a later change shows.
    hashes: BTreeMap<u32, blake3::Hash>,
    pub editions: BTreeMap<u32, Edition>,
    /// What the mark of the last forgetting held.
    mark: Option<Vec<u8>>,
}

impl Ledger {
    /// The ledger of `home`.
    pub(crate) fn of(home: &Home) -> Self {
        Self { home: home.clone() }
    }

    fn folder(&self) -> PathBuf {
        self.home.path().join("ledger")
    }

    fn path(&self, number: u32) -> PathBuf {
        self.folder().join(format!("{number:04}.book"))
    }

    /// A file that changes whenever the ledger forgets.
    pub(crate) fn forgetting_mark(&self) -> PathBuf {
        self.folder().join("forgotten")
    }

    /// Whether it has been told to forget since it was `seen`.
    pub(crate) fn has_forgotten_since(&self, seen: &Snapshot) -> bool {
        fs::read(self.forgetting_mark()).ok() != seen.mark
    }

    /// The books' numbers.
    pub(crate) fn numbers(&self) -> Result<Vec<u32>> {
        let number = |path: &PathBuf| {
            path.file_name()?
                .to_str()?
                .strip_suffix(".book")?
                .parse()
                .ok()
        };
        Ok(entries(&self.folder())?.iter().filter_map(number).collect())
    }

    fn bytes(&self, number: u32) -> Result<Vec<u8>> {
        fs::read(self.path(number)).at(&self.path(number))
    }

    fn decode(&self, number: u32, bytes: &[u8]) -> Result<Book> {
        let in_file = |cause| Error::in_file(&self.path(number), cause);
        if FORMAT.open(bytes).map_err(in_file)?.0 > 1 {
            return FORMAT.read(bytes).map_err(in_file);
        }
        let mut book = FORMAT.read::<FirstBook>(bytes).map_err(in_file)?.upgraded();
        for (peer, file) in Journal::all_sessions(&self.home)? {
            if file.book == number {
                let selection = file.transcript()?.begin.selection;
                let of_book = selection
                    .cells()
                    .iter()
                    .filter(|(other, _)| *other == number);
                book.give(peer.0, of_book.flat_map(|(_, cells)| cells.iter().copied()));
            }
        }
        Ok(book)
    }

    /// The book with this number.
    pub(crate) fn book(&self, number: u32) -> Result<Book> {
        self.decode(number, &self.bytes(number)?)
    }

    /// The table that a session began with.
    pub(crate) fn table(&self, selection: &Selection) -> Result<CellTable> {
        let books = selection
            .cells()
            .iter()
            .map(|&(number, _)| Ok((number, self.book(number)?)));
        CellTable::new(selection.clone(), &books.collect::<Result<Vec<_>>>()?)
    }

    /// Looks for `dataset` in every book.
    pub(crate) fn search<'a>(&self, dataset: &'a Dataset) -> Result<(Search<'a>, Snapshot)> {
        let mut search = Search::new(dataset);
        let mut seen = Snapshot {
            mark: fs::read(self.forgetting_mark()).ok(),
            ..Snapshot::default()
        };
        for number in self.numbers()? {
            let bytes = self.bytes(number)?;
            let book = self.decode(number, &bytes)?;
            seen.hashes.insert(number, blake3::hash(&bytes));
            seen.editions.insert(number, book.edition());
            search.look_in(number, book);
        }
        Ok((search, seen))
    }

    fn hashes(&self) -> Result<BTreeMap<u32, blake3::Hash>> {
        let hash = |number| Ok((number, blake3::hash(&self.bytes(number)?)));
        self.numbers()?.into_iter().map(hash).collect()
    }

    fn lock(&self) -> Result<File> {
        private_folder(&self.folder())?;
        wait_for_lock(&self.folder().join("lock"))
    }

    /// `books` as they are stored, with their own gifts too. Sessions with several peers at once differ only in those.
    fn joined(&self, books: &[(u32, Book)]) -> Result<Vec<(u32, Book)>> {
        let mut joined = Vec::new();
        for (number, book) in books {
            let mut stored = self
                .path(*number)
                .exists()
                .then(|| self.book(*number))
                .transpose()?;
            match stored.take_if(|stored| stored.join_gifts(book)) {
                Some(stored) => joined.push((*number, stored)),
                None => {
                    return Err(Error::Changed(
                        "the ledger changed while the cells were being formed".into(),
                    ));
                }
            }
        }
        Ok(joined)
    }

    /// Makes `books` durable, unless the ledger has gone another way since it was `seen` and they were made from it.
    /// This must come before anything made from their cells is sent.
    pub(crate) fn record(
        &self,
        books: &[(u32, Book)],
        seen: &Snapshot,
    ) -> Result<Vec<(u32, Edition)>> {
        let _lock = self.lock()?;
        let hashes = self.hashes()?;
        let joined = (hashes != seen.hashes)
            .then(|| self.joined(books))
            .transpose()?;
        let mut editions = Vec::new();
        for (number, book) in joined.as_deref().unwrap_or(books) {
            let bytes = FORMAT.write(book);
            if hashes.get(number) != Some(&blake3::hash(&bytes)) {
                replace_file(&self.path(*number), &bytes)?;
            }
            editions.push((*number, book.edition()));
        }
        Ok(editions)
    }

    /// Has the books with these `numbers` treat every peer as one that was given nothing.
    pub(crate) fn forget(&self, numbers: &[u32]) -> Result<()> {
        let _lock = self.lock()?;
        for &number in numbers {
            let mut book = self.book(number)?;
            book.forget();
            replace_file(&self.path(number), &FORMAT.write(&book))?;
        }
        replace_file(&self.forgetting_mark(), &rand::random::<[u8; 16]>())
    }
}
