//! Turns a data set and its page of the ledger into the table that a session may see.

use std::collections::BTreeSet;

use serde::Serialize;

use super::partition::RowFacts;
use super::{Book, CellTable, Page, Selection, Survey};
use crate::data::{Dataset, Schema, Vocabulary};
use crate::names::Label;
use crate::text::counted;
use crate::{Error, Result};

/// Where a data set's rows stand towards the privacy rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Standing {
    /// Cells in the table.
    pub cells: usize,
    /// The distinct rows in the smallest of them.
    pub smallest_cell: usize,
    /// The distinct rows in all of them.
    pub rows_in_cells: usize,
    /// Duplicates and near-duplicates of those rows, which count once.
    pub duplicates: usize,
    /// New rows that do not yet fill a cell, or that have wild values.
    pub waiting: usize,
    /// Rows that were edited, or whose cell lost a row. They are labelled, but add nothing to a session.
    pub retired: usize,
    /// Cells whose rows have conflicting labels.
    pub abstaining: usize,
}

/// A cell table, with what the site may know about it and a session may not.
pub(crate) struct Release {
    /// The session's input.
    pub table: CellTable,
    /// Each row's place in the table, if it has one.
    pub cell_of_row: Vec<Option<u32>>,
    /// The counts.
    pub standing: Standing,
    /// The frozen cells, with any that are new. The ledger must hold it before anything is sent.
    pub book: Book,
}

impl Release {
    /// Enters new rows in the page's book, and makes the table of every cell that is whole and has `min_cell` groups.
    pub(crate) fn new(
        page: Page,
        dataset: &Dataset,
        vocabulary: &Vocabulary,
        survey: &Survey,
        min_cell: usize,
    ) -> Result<Self> {
        let (mut book, mut matches) = page.found.unwrap_or_else(|| {
            let book = Book::new(survey, min_cell == 1, page.is_reset);
            let matches = book.recognise(dataset);
            (book, matches)
        });
        let groups = dataset.group_numbers();
        let facts = RowFacts {
            labels: &vocabulary.labels,
            groups: &groups,
        };

        book.bar_edited_rows(dataset, &mut matches);
        let mut new = survey.order.clone();
        new.retain(|&row| matches.members[row as usize].is_none() && !page.elsewhere[row as usize]);
        book.add_cells(survey, &new, facts, min_cell, &mut matches);
        let members = matches.members;
        book.remember_ids(dataset, &members);

        let cells = book.whole_cells(survey, &members, facts, min_cell);
        if cells.is_empty() {
            return Err(nothing_to_release(&book, dataset, min_cell));
        }
        let cell_of_row: Vec<Option<u32>> = (members.iter())
            .map(|&member| {
                cells
                    .binary_search(&book.cell_of(member)?)
                    .ok()
                    .map(|place| place as u32)
            })
            .collect();
        let votes = labels_in_cells(cells.len(), &cell_of_row, facts.labels);
        let schema = Schema::of(dataset, book.transform.scale());
        let table = book.table(selection(cells, &votes, vocabulary, schema))?;

        let placed = cell_of_row.iter().flatten().count();
        let distinct = table.sizes.iter().map(|&size| size as usize).sum();
        let outside = new.iter().chain(survey.wild.iter().map(|(row, _)| row));
        let waiting = outside
            .filter(|&&row| members[row as usize].is_none())
            .count();
        let standing = Standing {
            cells: table.sizes.len(),
            smallest_cell: table.smallest_cell(),
            rows_in_cells: distinct,
            duplicates: placed - distinct,
            waiting,
            retired: dataset.rows() - placed - waiting,
            abstaining: votes.iter().filter(|labels| labels.len() > 1).count(),
        };
        Ok(Self {
            table,
            cell_of_row,
            standing,
            book,
        })
    }
}

/// The given labels among each cell's rows.
fn labels_in_cells(
    cells: usize,
    cell_of_row: &[Option<u32>],
    labels: &[Option<Label>],
) -> Vec<BTreeSet<Label>> {
    let mut votes = vec![BTreeSet::new(); cells];
    for (cell, label) in cell_of_row.iter().zip(labels) {
        if let (Some(cell), Some(label)) = (cell, label) {
            votes[*cell as usize].insert(*label);
        }
    }
    votes
}

/// A cell with a row of a private class is unknown to a session, and one whose labels conflict has none.
fn agreed_label(votes: &BTreeSet<Label>, vocabulary: &Vocabulary) -> Option<Label> {
    let mut classes = votes.iter().filter_map(|label| label.class());
    if classes.any(|class| vocabulary.classes[class].private) {
        return Some(Label::Unknown);
    }
    votes.first().copied().filter(|_| votes.len() == 1)
}

fn selection(
    cells: Vec<u32>,
    votes: &[BTreeSet<Label>],
    vocabulary: &Vocabulary,
    schema: Schema,
) -> Selection {
    let mut labels: Vec<Option<Label>> = votes
        .iter()
        .map(|votes| agreed_label(votes, vocabulary))
        .collect();
    // The table names only the classes that label a cell, so they are numbered afresh.
    let used: BTreeSet<usize> = labels
        .iter()
        .flatten()
        .filter_map(|label| label.class())
        .collect();
    let used: Vec<usize> = used.into_iter().collect();
    for label in labels.iter_mut().flatten() {
        *label = label.renumbered(|class| used.partition_point(|&other| other < class));
    }
    let classes = used
        .iter()
        .map(|&class| vocabulary.classes[class].shared_name.clone())
        .collect();
    Selection {
        cells,
        labels,
        classes,
        withheld: vocabulary.withheld.clone(),
        schema,
    }
}

fn nothing_to_release(book: &Book, dataset: &Dataset, needed: usize) -> Error {
    let unit = if dataset.groups.is_some() {
        "distinct group"
    } else {
        "distinct row"
    };
    let needed = counted(needed, unit);
    if book.sizes.is_empty() {
        return Error::Privacy(format!(
            "the data is too small for one cell: it needs at least {needed}"
        ));
    }
    Error::Privacy(format!(
        "no cell of {needed} is left whole, as each has lost a row or had one edited; restore the rows, add new \
         ones, or see `colabel reset-ledger`"
    ))
}
