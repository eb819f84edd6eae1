//! What a data set holds today of each member and each cell of a book.

use std::collections::HashSet;

use super::partition::RowFacts;
use super::{Book, Recipient, Survey};
use crate::names::Label;

/// Whether a member is in the data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    /// As this row.
    Here(u32),
    /// It was deleted or edited.
    Missing,
    /// It is there, but may reach no peer through this book.
    Withheld,
}

impl Presence {
    pub(super) fn row(self) -> Option<u32> {
        match self {
            Self::Here(row) => Some(row),
            Self::Missing | Self::Withheld => None,
        }
    }
}

/// A book beside the data, as it stands towards one peer.
pub(super) struct Census<'a> {
    pub book: &'a mut Book,
    pub survey: &'a Survey,
    pub facts: RowFacts<'a>,
    /// The distinct groups in a cell.
    pub needed: usize,
    pub presence: Vec<Presence>,
    /// Each member's given label.
    pub labels: Vec<Option<Label>>,
    /// For each cell, the members whose smallest cell it is.
    pub listed: Vec<Vec<u32>>,
    /// Whether the peer was given each member.
    was_given: Vec<bool>,
}

/// Whether each member is in a cell that `peer` was given.
fn given_members(book: &Book, peer: Option<Recipient>) -> Vec<bool> {
    let mut is_given = vec![false; book.cells.len()];
    let gifts = peer.and_then(|peer| book.given.get(&peer));
    let mut waiting: Vec<u32> = gifts.into_iter().flatten().copied().collect();
    while let Some(number) = waiting.pop() {
        if !std::mem::replace(&mut is_given[number as usize], true) {
            let cell = &book.cells[number as usize];
            waiting.extend(cell.parts.iter().chain(&cell.kept));
        }
    }
    let cells = book.members.iter().map(|member| member.cell);
    cells
        .map(|cell| cell.is_some_and(|cell| is_given[cell as usize]))
        .collect()
}

impl<'a> Census<'a> {
    /// A census in which every member is still missing.
    pub(super) fn new(
        book: &'a mut Book,
        survey: &'a Survey,
        facts: RowFacts<'a>,
        needed: usize,
        peer: Option<Recipient>,
    ) -> Self {
        let mut listed = vec![Vec::new(); book.cells.len()];
        for (number, member) in (0..).zip(&book.members) {
            if let Some(cell) = member.cell {
                listed[cell as usize].push(number);
            }
        }
        Self {
            presence: vec![Presence::Missing; book.members.len()],
            labels: vec![None; book.members.len()],
            was_given: given_members(book, peer),
            book,
            survey,
            facts,
            needed,
            listed,
        }
    }

    /// Counts `row`, which is this `member` and in the group with this hash. A second row of one member is a copy, which
    /// may bring a label and nothing else.
    pub(super) fn count(&mut self, row: u32, member: u32, group: Option<u32>, is_withheld: bool) {
        let member = member as usize;
        if self.presence[member] == Presence::Missing {
            self.presence[member] = Presence::Here(row);
            self.book.members[member].group = group;
        }
        if is_withheld {
            self.presence[member] = Presence::Withheld;
        }
        self.labels[member] = self.labels[member].or(self.facts.labels[row as usize]);
    }

    /// The members of `cell`.
    pub(super) fn members(&self, cell: u32) -> impl Iterator<Item = u32> {
        let mut waiting = vec![cell];
        let lists = std::iter::from_fn(move || {
            let number = waiting.pop()? as usize;
            let cell = &self.book.cells[number];
            if cell.parts.is_empty() {
                waiting.extend(cell.kept);
            }
            waiting.extend(&cell.parts);
            Some(&self.listed[number])
        });
        lists.flatten().copied()
    }

    /// A number that is equal for the members of one group. In data with groups, members that were never seen with one
    /// may all be the same person's.
    pub(super) fn group(&self, member: u32) -> u32 {
        match self.facts.has_groups {
            true => self.book.members[member as usize].group.unwrap_or(0),
            false => member,
        }
    }

    /// Whether `members` are of enough distinct groups for a cell.
    pub(super) fn are_enough(&self, mut members: impl Iterator<Item = u32>) -> bool {
        let mut groups = HashSet::new();
        members.any(|member| groups.insert(self.group(member)) && groups.len() >= self.needed)
    }

    pub(super) fn is_here(&self, member: u32) -> bool {
        self.presence[member as usize].row().is_some()
    }

    /// Whether the peer may have `cell` as it is. Too few missing rows to shed may stay, if it has had them before.
    pub(super) fn may_stand(&self, cell: u32) -> bool {
        let gone = || self.members(cell).filter(|&member| !self.is_here(member));
        let is_old_news = |member: u32| {
            self.presence[member as usize] == Presence::Missing && self.was_given[member as usize]
        };
        !self.are_enough(gone())
            && gone().all(is_old_news)
            && self.members(cell).any(|member| self.is_here(member))
    }

    /// Whether `cell` is a union whose parts are large enough by today's rule.
    pub(super) fn is_needless_union(&self, cell: u32) -> bool {
        let parts = &self.book.cells[cell as usize].parts;
        !parts.is_empty()
            && parts
                .iter()
                .all(|&part| self.are_enough(self.members(part)))
    }

    /// The cells that the peer may have, in rising order. This unites and sheds as the rule needs.
    pub(super) fn offer(&mut self) -> Vec<u32> {
        self.enlarge();
        let mut offered = Vec::new();
        let mut waiting = self.book.roots();
        while let Some(cell) = waiting.pop() {
            if self.is_needless_union(cell) {
                waiting.extend(&self.book.cells[cell as usize].parts);
            } else if !self.may_stand(cell) {
                waiting.extend(
                    self.book.cells[cell as usize]
                        .kept
                        .or_else(|| self.shed(cell)),
                );
            } else if self.are_enough(self.members(cell)) {
                offered.push(cell);
            }
        }
        offered.sort_unstable();
        offered
    }
}
