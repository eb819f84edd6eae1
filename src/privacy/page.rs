//! The ledger's rule for which book a data set belongs to.

use super::Book;
use super::recognise::Matches;
use crate::data::{Dataset, Scale};
use crate::{Error, Result};

/// Where one data set stands in the ledger.
pub(crate) struct Page {
    /// The number of its book, or of the book that it will get.
    pub number: u32,
    /// Its book and the rows that this knows, unless the data is new.
    pub(super) found: Option<(Book, Matches)>,
    /// Whether each row is known to some other book, and so may join no cell of this one.
    pub(super) elsewhere: Vec<bool>,
    /// Whether it gets a new book although the ledger may know its rows.
    pub(super) is_reset: bool,
}

impl Page {
    /// The page of `rows` rows that no ledger has seen.
    pub(crate) fn blank(rows: usize) -> Self {
        Self {
            number: 1,
            found: None,
            elsewhere: vec![false; rows],
            is_reset: false,
        }
    }

    /// The scale that its book has frozen, unless the data is new.
    pub(crate) fn scale(&self) -> Option<Scale> {
        self.found.as_ref().map(|(book, _)| book.transform.scale())
    }
}

/// A book that knows some of the rows.
struct Found {
    number: u32,
    book: Book,
    matches: Matches,
}

/// Looks for a data set in one book after another.
pub(crate) struct Search<'a> {
    dataset: &'a Dataset,
    found: Vec<Found>,
    /// Whether a book that recognises no row may hold them all the same.
    may_be_known: bool,
    last_number: u32,
}

fn refusal(cause: &str) -> Error {
    Error::Privacy(format!(
        "{cause}. New cells of the same rows would let a peer compare them with the old ones; \
         `colabel reset-ledger` on this data allows it, and says what that discloses"
    ))
}

impl<'a> Search<'a> {
    pub(crate) fn new(dataset: &'a Dataset) -> Self {
        Self {
            dataset,
            found: Vec::new(),
            may_be_known: false,
            last_number: 0,
        }
    }

    /// Looks in the ledger's book of this number.
    pub(crate) fn look_in(&mut self, number: u32, book: Book) {
        self.last_number = self.last_number.max(number);
        let matches = book.recognise(self.dataset);
        if matches.count() > 0 {
            self.found.push(Found {
                number,
                book,
                matches,
            });
        } else {
            self.may_be_known |= book.may_know(self.dataset);
        }
    }

    /// The numbers of the books that know some of the rows.
    pub(crate) fn books(&self) -> Vec<u32> {
        self.found.iter().map(|found| found.number).collect()
    }

    /// The scale of the book that knows most of the rows.
    pub(crate) fn scale(&self) -> Option<Scale> {
        let best = self
            .found
            .iter()
            .max_by_key(|found| (found.matches.count(), found.number));
        best.map(|found| found.book.transform.scale())
    }

    fn next_page(&self) -> Page {
        Page {
            number: self.last_number + 1,
            ..Page::blank(self.dataset.rows())
        }
    }

    /// A new book in any case. No book is ever ended, so a reset of some rows frees no others.
    pub(crate) fn reset(self) -> Page {
        Page {
            is_reset: self.may_be_known || !self.found.is_empty(),
            ..self.next_page()
        }
    }

    /// The book that knows most of the rows, and of equals the newest. With `single_rows`, its cells must be that.
    pub(crate) fn page(mut self, single_rows: bool) -> Result<Page> {
        self.found.sort_by_cached_key(|found| {
            (
                found.book.identities == single_rows,
                found.matches.count(),
                found.number,
            )
        });
        let mut page = self.next_page();
        let Some(best) = self.found.pop() else {
            if self.may_be_known {
                return Err(refusal(
                    "the ledger knows these ids or values, but with other features or columns",
                ));
            }
            return Ok(page);
        };
        if best.book.identities != single_rows {
            return Err(refusal(
                "the ledger has these rows in the other mode, with or without `identities`",
            ));
        }
        for other in &self.found {
            other
                .book
                .claim(self.dataset, &other.matches, &mut page.elsewhere);
        }
        Ok(Page {
            number: best.number,
            found: Some((best.book, best.matches)),
            ..page
        })
    }
}
