//! The ledger's rule for which books a data set belongs to.

use super::Book;
use super::recognise::{Matches, Strangers};
use crate::data::{Dataset, Scale};
use crate::{Error, Result};

/// A book, and the rows of a data set that it knows.
pub(super) struct Shelf {
    pub number: u32,
    pub book: Book,
    pub matches: Matches,
    pub strangers: Strangers,
}

/// Where one data set stands in the ledger.
pub(crate) struct Page {
    /// The number of the book that takes its new rows.
    pub number: u32,
    /// The books whose cells it may use, of which that is the first. There are none if the data is new, and several
    /// if it joins files that were released apart.
    pub(super) shelves: Vec<Shelf>,
    /// Whether each row is known to some book, and so may join no new cell.
    pub(super) known: Vec<bool>,
    /// Whether it gets a new book although the ledger may know its rows.
    pub(super) is_reset: bool,
}

impl Page {
    /// The page of `rows` rows that no ledger has seen.
    pub(crate) fn blank(rows: usize) -> Self {
        Self {
            number: 1,
            shelves: Vec::new(),
            known: vec![false; rows],
            is_reset: false,
        }
    }

    /// The scale that its books have frozen, unless the data is new.
    pub(crate) fn scale(&self) -> Option<Scale> {
        self.shelves
            .first()
            .map(|shelf| shelf.book.transform.scale())
    }
}

/// Looks for a data set in one book after another.
pub(crate) struct Search<'a> {
    dataset: &'a Dataset,
    shelves: Vec<Shelf>,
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
            shelves: Vec::new(),
            last_number: 0,
        }
    }

    /// Keeps a new book from taking this `number` or a lower one.
    pub(crate) fn reserve(&mut self, number: u32) {
        self.last_number = self.last_number.max(number);
    }

    /// Looks in the ledger's book of this number.
    pub(crate) fn look_in(&mut self, number: u32, book: Book) {
        self.reserve(number);
        let mut matches = book.recognise(self.dataset);
        if matches.count() == 0 {
            // Only a book that knows some rows enters any, so a home of many books keeps no sketches for the others.
            matches.sketches = Vec::new();
        }
        self.shelves.push(Shelf {
            number,
            matches,
            book,
            strangers: Strangers::MayBeEdits,
        });
    }

    fn found(&self) -> impl Iterator<Item = &Shelf> {
        self.shelves
            .iter()
            .filter(|shelf| shelf.matches.count() > 0)
    }

    /// The numbers of the books that know some of the rows.
    pub(crate) fn books(&self) -> Vec<u32> {
        self.found().map(|shelf| shelf.number).collect()
    }

    /// The members of those books' cells that are not among the rows.
    pub(crate) fn missing(&self) -> usize {
        let missing = |shelf: &Shelf| {
            let members = shelf
                .book
                .members
                .iter()
                .zip(shelf.matches.presence(&shelf.book));
            members
                .filter(|(member, is_present)| member.cell.is_some() && !is_present)
                .count()
        };
        self.found().map(missing).sum()
    }

    /// The scale of the book that knows most of the rows.
    pub(crate) fn scale(&self) -> Option<Scale> {
        let best = self
            .found()
            .max_by_key(|shelf| (shelf.matches.count(), shelf.number));
        best.map(|shelf| shelf.book.transform.scale())
    }

    fn next_page(&self) -> Page {
        Page {
            number: self.last_number + 1,
            ..Page::blank(self.dataset.rows())
        }
    }

    /// Has each book judge the rows that none recognises, and returns which rows one does.
    fn judge(&mut self) -> Vec<bool> {
        let is_known = |row: usize| {
            self.shelves
                .iter()
                .any(|shelf| shelf.matches.members[row].is_some())
        };
        let known: Vec<bool> = (0..self.dataset.rows()).map(is_known).collect();
        for shelf in &mut self.shelves {
            shelf.strangers = shelf.book.verdict(self.dataset, &shelf.matches, &known);
        }
        known
    }

    fn is_disguised(&self) -> bool {
        self.shelves
            .iter()
            .any(|shelf| shelf.strangers == Strangers::Disguised)
    }

    /// A new book in any case. No book is ever ended, so a reset of some rows frees no others.
    pub(crate) fn reset(mut self) -> Page {
        let known = self.judge();
        Page {
            is_reset: self.is_disguised() || known.contains(&true),
            ..self.next_page()
        }
    }

    /// The books that know the rows: first that which knows most, and of equals the newest. With `single_rows`, their
    /// cells must be that.
    pub(crate) fn page(mut self, single_rows: bool) -> Result<Page> {
        let mut known = self.judge();
        if self.is_disguised() {
            return Err(refusal(
                "the ledger knows these rows by their ids or values, but with other features or columns",
            ));
        }
        // A book that knows no row by its content may still know a few, edited, by their ids.
        for shelf in self
            .shelves
            .extract_if(.., |shelf| shelf.matches.count() == 0)
        {
            if shelf.strangers == Strangers::MayBeEdits {
                shelf.book.claim(self.dataset, &shelf.matches, &mut known);
            }
        }
        self.shelves.sort_by_cached_key(|shelf| {
            std::cmp::Reverse((
                shelf.book.identities == single_rows,
                shelf.matches.count(),
                shelf.number,
            ))
        });
        let Some(best) = self.shelves.first() else {
            return Ok(Page {
                known,
                ..self.next_page()
            });
        };
        if best.book.identities != single_rows {
            return Err(refusal(
                "the ledger has these rows in the other mode, with or without `identities`",
            ));
        }
        let number = best.number;
        let scale = best.book.transform.scale();
        let suits = |shelf: &Shelf| {
            shelf.book.identities == single_rows && shelf.book.transform.scale() == scale
        };
        let (shelves, others): (Vec<Shelf>, Vec<Shelf>) = self.shelves.into_iter().partition(suits);
        for other in others {
            other.book.claim(self.dataset, &other.matches, &mut known);
        }
        Ok(Page {
            number,
            shelves,
            known,
            is_reset: false,
        })
    }
}
