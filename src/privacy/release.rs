//! Turns a data set and its page of the ledger into the table that a session may see.

use super::applicant::{Applicant, Offering, Rule};
use super::page::Shelf;
use super::partition::{RowFacts, core_size};
use super::recognise::Strangers;
use super::table::frozen;
use super::votes::Votes;
use super::{Book, CellTable, Page, Selection, Standing, Survey};
use crate::data::{Dataset, Schema, Vocabulary};
use crate::names::Label;
use crate::text::counted;
use crate::{Error, Result};

/// A cell table, with what the site may know about it and a session may not.
pub(crate) struct Release {
    /// The session's input.
    pub table: CellTable,
    /// Each row's place in the table, if it has one.
    pub cell_of_row: Vec<Option<u32>>,
    /// The counts.
    pub standing: Standing,
    /// The labelled classes that are not private, and yet label no cell.
    pub untaught: Vec<String>,
    /// The books with their numbers, and with any new cells. The ledger must hold them before anything is sent.
    pub books: Vec<(u32, Book)>,
}

impl Applicant<'_> {
    fn votes(&self, offering: &Offering, books: &[(u32, Book)]) -> Result<Votes> {
        let mut votes = Votes::new(offering.count, &offering.cell_of_row, self.facts.labels);
        let is_orphan = |row: usize| offering.is_member[row] && offering.cell_of_row[row].is_none();
        let orphans: Vec<(u32, Label)> = (self.survey.order.iter())
            .filter(|&&row| is_orphan(row as usize))
            .filter_map(|&row| Some((row, self.facts.labels[row as usize]?)))
            .collect();
        // Where a cell is one individual, no other can stand for it.
        if !orphans.is_empty() && self.rule.min_cell > 1 {
            let (means, _) = frozen(&offering.cells, books)?;
            votes.inherit(&orphans, self.survey, means, &offering.cell_of_row);
        }
        Ok(votes)
    }

    /// Twice the cells that one batch of rows can form. Single rows are never united.
    fn most_cells(&self, classes: usize) -> u32 {
        match self.rule.min_cell {
            1 => u32::MAX,
            needed => (2 * core_size(needed, classes) / needed).max(2 * classes + 2) as u32,
        }
    }

    fn standing(
        &self,
        offering: &Offering,
        known: &[bool],
        table: &CellTable,
        votes: &Votes,
    ) -> Standing {
        let private = &self.rule.private;
        let rows = self.dataset.rows();
        let placed = offering.cell_of_row.iter().flatten().count();
        let is_waiting = |&row: &usize| !offering.is_member[row] && !known[row] && !private[row];
        let waiting = (0..rows).filter(is_waiting).count();
        let private = private.iter().filter(|&&is_private| is_private).count();
        Standing {
            cells: table.sizes.len(),
            smallest_cell: table.smallest_cell(),
            rows_in_cells: offering.present,
            lingering: table.sizes.iter().map(|&size| size as usize).sum::<usize>()
                - offering.present,
            duplicates: placed - offering.present,
            waiting,
            retired: rows - placed - waiting - private,
            private,
            abstaining: votes.abstaining(),
        }
    }

    fn nothing_to_release(&self, books: &[(u32, Book)]) -> Error {
        let unit = if self.facts.has_groups {
            "distinct group"
        } else {
            "distinct row"
        };
        let needed = counted(self.rule.min_cell, unit);
        let public = if self.rule.private.contains(&true) {
            " outside the private classes"
        } else {
            ""
        };
        if books.iter().all(|(_, book)| book.cells.is_empty()) {
            return Error::Privacy(format!(
                "the data is too small for one cell: it needs at least {needed}{public}"
            ));
        }
        Error::Privacy(format!(
            "no cell of {needed}{public} is left; restore the rows that were deleted or edited, add new ones, or see \
             `colabel reset-ledger`"
        ))
    }
}

impl Release {
    /// Enters new rows in the page's books, and makes the table of every cell that the `rule` allows. The
    /// `survey` is of the rows that are not private.
    pub(crate) fn new(
        page: Page,
        dataset: &Dataset,
        vocabulary: &Vocabulary,
        survey: &Survey,
        rule: &Rule,
    ) -> Result<Self> {
        let groups = dataset.group_numbers();
        let facts = RowFacts {
            labels: &vocabulary.labels,
            groups: &groups,
            has_groups: dataset.groups.is_some(),
        };
        let applicant = Applicant {
            dataset,
            survey,
            facts,
            rule,
        };
        let Page {
            number,
            mut shelves,
            mut known,
            is_reset,
        } = page;
        if shelves.is_empty() {
            let book = Book::new(survey, rule.min_cell == 1, is_reset);
            shelves.push(Shelf {
                number,
                matches: book.recognise(dataset),
                book,
                strangers: Strangers::Unrelated,
            });
        }
        applicant.enrol(&mut shelves, &mut known);
        let offering = applicant.offering(&mut shelves);
        let books: Vec<(u32, Book)> = shelves
            .into_iter()
            .map(|shelf| (shelf.number, shelf.book))
            .collect();
        if offering.count == 0 {
            return Err(applicant.nothing_to_release(&books));
        }

        let votes = applicant.votes(&offering, &books)?;
        let (taught, labels) = votes.agreed();
        let selection = Selection {
            cells: offering.cells.clone(),
            most_cells: applicant.most_cells(taught.len()),
            labels,
            classes: taught
                .iter()
                .map(|&class| vocabulary.classes[class].shared_name.clone())
                .collect(),
            withheld: vocabulary.withheld.clone(),
            schema: Schema::of(dataset, books[0].1.transform.scale()),
        };
        let (table, places) = CellTable::with_places(selection, &books)?;
        let untaught = (vocabulary.classes.iter().enumerate())
            .filter(|(number, class)| !class.private && taught.binary_search(number).is_err());
        Ok(Self {
            standing: applicant.standing(&offering, &known, &table, &votes),
            cell_of_row: (offering.cell_of_row.iter())
                .map(|cell| cell.map(|cell| places[cell as usize]))
                .collect(),
            untaught: untaught.map(|(_, class)| class.name.clone()).collect(),
            table,
            books,
        })
    }
}
