//! Enters a data set's new rows in its books, and gathers the cells that a peer may have of them.

use super::census::Census;
use super::ids::{hash, is_plain_count};
use super::page::Shelf;
use super::partition::RowFacts;
use super::recognise::Strangers;
use super::{Recipient, Survey};
use crate::data::Dataset;

/// What may be released, and to whom.
pub(crate) struct Rule {
    /// The distinct groups in a cell.
    pub min_cell: usize,
    /// None for a peer that has been given nothing.
    pub peer: Option<Recipient>,
    /// Whether each row may be of a private class.
    pub private: Vec<bool>,
}

/// The data as the gate sees it.
pub(super) struct Applicant<'a> {
    pub dataset: &'a Dataset,
    pub survey: &'a Survey,
    pub facts: RowFacts<'a>,
    pub rule: &'a Rule,
}

/// The cells that the books offer.
pub(super) struct Offering {
    pub cells: Vec<(u32, Vec<u32>)>,
    pub count: usize,
    pub cell_of_row: Vec<Option<u32>>,
    /// Whether each row is a member of some book.
    pub is_member: Vec<bool>,
    /// The members of the cells that are in the data.
    pub present: usize,
}

impl Applicant<'_> {
    /// Enters the rows that are not `known` in the `shelves`: the edited ones without a cell, and the new in the first.
    pub(super) fn enrol(&self, shelves: &mut [Shelf], known: &mut [bool]) {
        let Self {
            dataset,
            survey,
            rule,
            ..
        } = self;
        for shelf in shelves
            .iter_mut()
            .filter(|shelf| shelf.strangers == Strangers::MayBeEdits)
        {
            shelf
                .book
                .bar_edited_rows(dataset, &mut shelf.matches, known);
        }
        let lacks_ids = is_plain_count(&dataset.ids);
        let is_any_untraced = shelves.iter().any(|shelf| {
            (lacks_ids || shelf.book.lacks_ids)
                && shelf.matches.presence(&shelf.book).contains(&false)
        });
        let mut new = survey.order.clone();
        new.retain(|&row| !known[row as usize]);
        let Shelf { book, matches, .. } = &mut shelves[0];
        let cells = book.cells.len();
        book.add_cells(survey, &new, self.facts, rule.min_cell, matches);
        book.may_repeat_rows |= is_any_untraced && book.cells.len() > cells;
        for shelf in shelves {
            shelf.book.remember_ids(dataset, &shelf.matches.members);
        }
    }

    /// A hash of the row's group, if the data has groups. An empty one is the row's own.
    fn group(&self, row: usize) -> Option<u32> {
        let name = &self.dataset.groups.as_ref()?[row];
        Some(hash(if name.is_empty() {
            &self.dataset.ids[row]
        } else {
            name
        }) as u32)
    }

    /// Adds the cells of `shelf` that the peer may have to the `offering`.
    fn draw_on(&self, shelf: &mut Shelf, offering: &mut Offering) {
        let Self { survey, rule, .. } = self;
        let members = &shelf.matches.members;
        let mut census = Census::new(
            &mut shelf.book,
            survey,
            self.facts,
            rule.min_cell,
            rule.peer,
        );
        // A row that was released may look wild beside later ones, and is still a member.
        let wild = survey.wild.iter().map(|&(row, _)| row);
        let private = (0..)
            .zip(&rule.private)
            .filter_map(|(row, is_private)| is_private.then_some(row));
        for row in survey.order.iter().copied().chain(wild).chain(private) {
            let place = row as usize;
            if let Some(member) = members[place] {
                // After a reset two books know a row, and it may count in only the first.
                let is_taken = std::mem::replace(&mut offering.is_member[place], true);
                census.count(
                    row,
                    member,
                    self.group(place),
                    is_taken || rule.private[place],
                );
            }
        }
        let cells = census.offer();
        let mut cell_of_member = vec![None; census.presence.len()];
        for (place, &cell) in (offering.count as u32..).zip(&cells) {
            for member in census
                .members(cell)
                .filter(|&member| census.is_here(member))
            {
                cell_of_member[member as usize] = Some(place);
                offering.present += 1;
            }
        }
        for (cell, member) in offering.cell_of_row.iter_mut().zip(members) {
            *cell = cell.or(member.and_then(|member| cell_of_member[member as usize]));
        }
        if let Some(peer) = rule.peer.filter(|_| !cells.is_empty()) {
            shelf.book.give(peer, cells.iter().copied());
        }
        offering.count += cells.len();
        if !cells.is_empty() {
            offering.cells.push((shelf.number, cells));
        }
    }

    pub(super) fn offering(&self, shelves: &mut [Shelf]) -> Offering {
        let mut offering = Offering {
            cells: Vec::new(),
            count: 0,
            cell_of_row: vec![None; self.dataset.rows()],
            is_member: vec![false; self.dataset.rows()],
            present: 0,
        };
        shelves
            .iter_mut()
            .for_each(|shelf| self.draw_on(shelf, &mut offering));
        offering
    }
}
