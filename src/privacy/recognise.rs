//! Which rows of a data set a book has seen before.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::ids::{hash, is_plain_count, unordered_hash};
use super::sketch::{Sketch, Tree};
use super::{Book, kinship};
use crate::data::Dataset;

/// Which rows of a data set a book knows by their content.
pub(super) struct Matches {
    /// Each row's sketch.
    pub sketches: Vec<Sketch>,
    /// The member that each row is.
    pub members: Vec<Option<u32>>,
}

impl Matches {
    /// How many rows the book knows.
    pub(crate) fn count(&self) -> usize {
        self.members.iter().flatten().count()
    }

    /// Whether each member of `book` is among the rows.
    pub(super) fn presence(&self, book: &Book) -> Vec<bool> {
        let mut is_present = vec![false; book.members.len()];
        self.members
            .iter()
            .flatten()
            .for_each(|&member| is_present[member as usize] = true);
        is_present
    }
}

/// What the rows that no book recognises are to one book.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strangers {
    /// New rows, or edits where they have a member's id or place.
    MayBeEdits,
    /// Other rows, which only reuse its ids.
    Unrelated,
    /// Its own rows, with other features or their columns in another order.
    Disguised,
}

impl Book {
    /// Looks up each row by its content. Rows of another dimension match nothing.
    pub(super) fn recognise(&self, dataset: &Dataset) -> Matches {
        if dataset.features.dimension() != self.dimension {
            return Matches {
                sketches: Vec::new(),
                members: vec![None; dataset.rows()],
            };
        }
        let sketches = self.sketcher.sketch_all(&dataset.features, &self.transform);
        let tree = Tree::new(self.members.iter().map(|member| member.sketch).zip(0..));
        let members = sketches
            .par_iter()
            .map(|sketch| tree.nearest(sketch, self.sketcher.tolerance))
            .collect();
        Matches { sketches, members }
    }

    /// Whether more of its witnesses show in rows that are not `known` than in those that it knows, as when columns move.
    fn is_witnessed(&self, dataset: &Dataset, known: &[bool]) -> bool {
        let hits = dataset
            .features
            .blocks()
            .into_par_iter()
            .flat_map_iter(|block| {
                let rows = dataset.features.select(block.clone());
                let hashes = rows.iter().map(unordered_hash).zip(block);
                hashes
                    .filter(|(hash, _)| self.witnesses.contains(hash))
                    .map(|(hash, row)| (hash, known[row]))
                    .collect::<Vec<_>>()
            });
        let hits: BTreeSet<(u64, bool)> = hits.collect();
        let in_known = hits.iter().filter(|(_, is_known)| *is_known).count();
        let only_in_others = hits
            .iter()
            .filter(|(hash, _)| !hits.contains(&(*hash, true)))
            .count();
        only_in_others > in_known
    }

    /// What the rows that are not `known` to any book are to this one.
    pub(super) fn verdict(
        &self,
        dataset: &Dataset,
        matches: &Matches,
        known: &[bool],
    ) -> Strangers {
        if !known.contains(&false) {
            return Strangers::MayBeEdits;
        }
        if self.is_witnessed(dataset, known) {
            return Strangers::Disguised;
        }
        let successors = self.successors(dataset, matches, known);
        if successors.len() <= matches.count() {
            return Strangers::MayBeEdits;
        }
        let are_kin = if successors.len() >= kinship::LEAST_ROWS {
            let sketch =
                |&(row, member): &(usize, u32)| (row, self.members[member as usize].sketch);
            kinship::are_kin(
                &dataset.features,
                &successors.iter().map(sketch).collect::<Vec<_>>(),
            )
        } else if 2 * successors.len() > dataset.rows().min(self.rows) {
            // Too few to tell, and most of the data.
            true
        } else {
            return Strangers::MayBeEdits;
        };
        if are_kin {
            Strangers::Disguised
        } else {
            Strangers::Unrelated
        }
    }

    /// Marks each row that it knows, by its content or by an id that lasts.
    pub(super) fn claim(&self, dataset: &Dataset, matches: &Matches, claimed: &mut [bool]) {
        let ids_last = !is_plain_count(&dataset.ids);
        for (row, claimed) in claimed.iter_mut().enumerate() {
            *claimed |= matches.members[row].is_some()
                || (ids_last && self.ids.contains_key(&hash(&dataset.ids[row])));
        }
    }
}
