//! The ledger on disk: one book for each data set, found again by its rows' content.

use std::fs;
use std::path::{Path, PathBuf};

use super::Home;
use super::files::{entries, private_folder, replace_file, wait_for_lock};
use crate::cells::{Book, Matches};
use crate::codec::Format;
use crate::data::Dataset;
use crate::error::At;
use crate::{Error, Result};

const FORMAT: Format = Format { name: "ledger", version: 1 };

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
    /// Whether it gets a new book although the ledger may know its rows.
    pub is_reset: bool,
    /// Each book's hash when it was read.
    seen: Vec<(u32, blake3::Hash)>,
}

impl Page {
    /// The page of `rows` rows that no ledger has seen.
    pub fn blank(rows: usize) -> Self {
        Self { elsewhere: vec![false; rows], ..Self::default() }
    }
}

fn decode(path: &Path, bytes: &[u8]) -> Result<Book> {
    FORMAT.read(bytes).map_err(|cause| Error::in_file(path, cause))
}

impl Ledger {
    /// The ledger of `home`.
    pub fn of(home: &Home) -> Self {
        Self { folder: home.path().join("ledger") }
    }

    fn path(&self, number: u32) -> PathBuf {
        self.folder.join(format!("{number:04}.book"))
    }

    fn numbers(&self) -> Result<Vec<u32>> {
        let number = |path: &PathBuf| path.file_name()?.to_str()?.strip_suffix(".book")?.parse().ok();
        Ok(entries(&self.folder)?.iter().filter_map(number).collect())
    }

    fn bytes(&self, number: u32) -> Result<Vec<u8>> {
        fs::read(self.path(number)).at(&self.path(number))
    }

    /// The book with this number.
    pub fn book(&self, number: u32) -> Result<Book> {
        decode(&self.path(number), &self.bytes(number)?)
    }

    /// Finds the book that knows most of `dataset`, and of equals the newest. With `reset`, the data gets a new
    /// book in any case. No book is ever ended, so a reset of some rows frees no others.
    pub fn look_up(&self, dataset: &Dataset, identities: bool, reset: bool) -> Result<Page> {
        let numbers = self.numbers()?;
        let mut page = Page { number: numbers.iter().max().map_or(1, |last| last + 1), ..Page::blank(dataset.rows()) };
        let (mut matching, mut may_be_known) = (Vec::new(), false);
        for number in numbers {
            let bytes = self.bytes(number)?;
            page.seen.push((number, blake3::hash(&bytes)));
            let book = decode(&self.path(number), &bytes)?;
            let matches = book.recognise(dataset);
            match matches.known().filter(|&known| known).count() {
                0 => may_be_known |= book.may_know(dataset),
                known => matching.push(((book.is_for_identities() == identities, known, number), book, matches)),
            }
        }
        if reset {
            return Ok(Page { is_reset: may_be_known || !matching.is_empty(), ..page });
        }
        matching.sort_by_key(|(rank, ..)| *rank);
        let refuse = |cause: &str| {
            Err(Error::Privacy(format!(
                "{cause}. New cells of the same rows would let a peer compare them with the old ones; \
                 `colabel reset-ledger` on this data allows it, and says what that discloses"
            )))
        };
        match matching.pop() {
            None if may_be_known => {
                return refuse("the ledger knows these ids or values, but with other features or columns");
            }
            Some(((false, ..), ..)) => {
                return refuse("the ledger has these rows in the other mode, with or without --identities");
            }
            Some(((.., number), book, matches)) => (page.number, page.found) = (number, Some((book, matches))),
            None => {}
        }
        for (_, book, matches) in matching {
            page.elsewhere
                .iter_mut()
                .zip(book.claims(dataset, &matches))
                .for_each(|(elsewhere, known)| *elsewhere |= known);
        }
        Ok(page)
    }

    /// Makes `book` durable. This must come before anything made from its cells is sent.
    pub fn record(&self, page: &Page, book: &Book) -> Result<()> {
        private_folder(&self.folder)?;
        let (_lock, bytes) = (wait_for_lock(&self.folder.join("lock"))?, FORMAT.write(book));
        let hash = |number| self.bytes(number).map(|bytes| (number, blake3::hash(&bytes)));
        let now = self.numbers()?.into_iter().map(hash).collect::<Result<Vec<_>>>()?;
        if now.contains(&(page.number, blake3::hash(&bytes))) {
            return Ok(());
        }
        if now != page.seen {
            return Err(Error::Changed("the ledger changed while the cells were being formed".into()));
        }
        replace_file(&self.path(page.number), &bytes)
    }
}
