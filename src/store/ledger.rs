//! The ledger on disk: one book for each data set, found again by its rows' content.

use std::fs;
use std::path::{Path, PathBuf};

use super::Home;
use super::files::{entries, private_folder, replace_file, sync_entry, wait_for_lock};
use crate::cells::{Book, Matches};
use crate::codec::Format;
use crate::data::Dataset;
use crate::error::At;
use crate::{Error, Result};

const FORMAT: Format = Format { name: "ledger", version: 1 };
const OPEN: &str = "book";
/// A book that a reset has ended. It is kept for the audit and for sessions that began on it.
const CLOSED: &str = "closed";

/// A home's books.
pub struct Ledger {
    folder: PathBuf,
}

/// Where one data set stands in the ledger.
#[derive(Default)]
pub struct Page {
    /// The number of its book, or of the book that it will get.
    pub number: u32,
    /// Its book and the rows that this knows, unless the data is new.
    pub found: Option<(Book, Matches)>,
    /// Whether each row is known to some other book.
    pub elsewhere: Vec<bool>,
    /// The books that a reset ends.
    ending: Vec<u32>,
    /// Each open book's hash when it was read.
    seen: Vec<(u32, blake3::Hash)>,
}

impl Page {
    /// The page of `rows` rows that no ledger has seen.
    pub fn blank(rows: usize) -> Self {
        Self { elsewhere: vec![false; rows], ..Self::default() }
    }
}

fn number(path: &Path) -> Option<u32> {
    path.file_stem()?.to_str()?.parse().ok()
}

fn decode(path: &Path, bytes: &[u8]) -> Result<Book> {
    FORMAT.read(bytes).map_err(|cause| Error::in_file(path, cause))
}

impl Ledger {
    /// The ledger of `home`.
    pub fn of(home: &Home) -> Self {
        Self { folder: home.path().join("ledger") }
    }

    fn path(&self, number: u32, ending: &str) -> PathBuf {
        self.folder.join(format!("{number:04}.{ending}"))
    }

    fn open_books(&self) -> Result<Vec<u32>> {
        let is_open = |path: &&PathBuf| path.extension().is_some_and(|ending| ending == OPEN);
        Ok(entries(&self.folder)?.iter().filter(is_open).filter_map(|path| number(path)).collect())
    }

    /// The book with this number, open or closed.
    pub fn book(&self, number: u32) -> Result<Book> {
        let path = Some(self.path(number, CLOSED)).filter(|path| path.exists()).unwrap_or(self.path(number, OPEN));
        decode(&path, &fs::read(&path).at(&path)?)
    }

    /// Finds the book that knows most of `dataset`. With `reset`, the data is to get a new book in any case.
    pub fn look_up(&self, dataset: &Dataset, identities: bool, reset: bool) -> Result<Page> {
        let last = entries(&self.folder)?.iter().filter_map(|path| number(path)).max();
        let mut page = Page { number: last.unwrap_or(0) + 1, ..Page::blank(dataset.rows()) };
        let (mut matching, mut same_ids) = (Vec::new(), false);
        for number in self.open_books()? {
            let path = self.path(number, OPEN);
            let bytes = fs::read(&path).at(&path)?;
            page.seen.push((number, blake3::hash(&bytes)));
            let book = decode(&path, &bytes)?;
            let matches = book.recognise(dataset);
            match matches.known().filter(|&known| known).count() {
                0 => same_ids |= book.shares_ids_with(dataset),
                known => matching.push((known, number, book, matches)),
            }
        }
        if reset {
            return Ok(Page { ending: matching.iter().map(|found| found.1).collect(), ..page });
        }
        matching.sort_by_key(|found| (found.0, found.1));
        let refuse = |cause: &str| {
            Err(Error::Privacy(format!(
                "{cause}. New cells of the same rows would let a peer compare them with the old ones; \
                 `colabel reset-ledger` on this data allows it, and says what that discloses"
            )))
        };
        match matching.pop() {
            None if same_ids => {
                return refuse("the ledger knows these ids with other features, as if from another embedding");
            }
            Some((.., book, _)) if book.is_for_identities() != identities => {
                return refuse("the ledger has released these rows in the other mode (with or without --identities)");
            }
            Some((_, number, book, matches)) => (page.number, page.found) = (number, Some((book, matches))),
            None => {}
        }
        for (.., matches) in matching {
            page.elsewhere.iter_mut().zip(matches.known()).for_each(|(elsewhere, known)| *elsewhere |= known);
        }
        Ok(page)
    }

    /// Makes `book` durable. This must come before anything made from its cells is sent.
    pub fn record(&self, page: &Page, book: &Book) -> Result<()> {
        private_folder(&self.folder)?;
        let _lock = wait_for_lock(&self.folder.join("lock"))?;
        let (bytes, path) = (FORMAT.write(book), self.path(page.number, OPEN));
        let hash =
            |number| fs::read(self.path(number, OPEN)).map(|bytes| (number, blake3::hash(&bytes))).at(&self.folder);
        let now = self.open_books()?.into_iter().map(hash).collect::<Result<Vec<_>>>()?;
        if now.contains(&(page.number, blake3::hash(&bytes))) {
            return Ok(());
        }
        if now != page.seen {
            return Err(Error::Privacy("the ledger changed while the cells were being formed; try again".into()));
        }
        replace_file(&path, &bytes)?;
        for &number in &page.ending {
            fs::rename(self.path(number, OPEN), self.path(number, CLOSED)).at(&self.folder)?;
        }
        sync_entry(&path)
    }
}
