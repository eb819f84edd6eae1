//! Tells an edited row from a new one. The edited version never joins a cell, or its person would be in two.

use std::collections::HashMap;

use super::Book;
use super::ids::{are_positions, hash, is_plain_count};
use super::recognise::Matches;
use crate::data::Dataset;
use crate::math::{Matrix, vector};

/// Content that this many rows share is a placeholder, and says nothing about any of them.
pub(super) const PLACEHOLDER_COPIES: usize = 10;

impl Book {
    /// The rows that are not `known`, each with the member that last had its id and is not just a row of zeros.
    pub(super) fn successors(
        &self,
        dataset: &Dataset,
        matches: &Matches,
        known: &[bool],
    ) -> Vec<(usize, u32)> {
        let is_present = matches.presence(self);
        let ids_shift = are_positions(&dataset.ids);
        let zeros = self
            .sketcher
            .sketch_all(&Matrix::zeros(1, self.dimension).into(), &self.transform)[0];
        let earlier = |row: usize| {
            let member = *self.ids.get(&hash(&dataset.ids[row]))?;
            // Where ids only count the rows, the id's last owner may just have moved to another.
            let has_moved = ids_shift && is_present[member as usize];
            let was_zeros =
                vector::squared_distance(&self.members[member as usize].sketch, &zeros) < 1e-10;
            (!has_moved && !was_zeros).then_some((row, member))
        };
        (0..dataset.rows())
            .filter(|&row| !known[row])
            .filter_map(earlier)
            .collect()
    }

    /// In a file without ids: the rows that are not `known`, and follow the row that a missing member followed.
    fn in_places_of_missing(
        &self,
        dataset: &Dataset,
        matches: &Matches,
        known: &[bool],
    ) -> Vec<usize> {
        let is_present = matches.presence(self);
        if !is_plain_count(&dataset.ids) || !is_present.contains(&false) || !known.contains(&false)
        {
            return Vec::new();
        }
        let order: Vec<u32> = (0..=self.rows)
            .filter_map(|number| self.ids.get(&hash(&number.to_string())).copied())
            .collect();
        let places: HashMap<u32, usize> = order.iter().copied().zip(0..).collect();
        let mut rows = Vec::new();
        let mut next = 0;
        for (row, member) in matches.members.iter().enumerate() {
            if let Some(place) = member.and_then(|member| places.get(&member)) {
                next = place + 1;
            } else if !known[row]
                && order
                    .get(next)
                    .is_some_and(|&member| !is_present[member as usize])
            {
                rows.push(row);
                next += 1;
            }
        }
        rows
    }

    /// Enters each edited row without a cell, so that renaming it does not free it, and marks it as `known`.
    pub(super) fn bar_edited_rows(
        &mut self,
        dataset: &Dataset,
        matches: &mut Matches,
        known: &mut [bool],
    ) {
        let by_id = self
            .successors(dataset, matches, known)
            .into_iter()
            .map(|(row, _)| row);
        for row in by_id.chain(self.in_places_of_missing(dataset, matches, known)) {
            if !std::mem::replace(&mut known[row], true) {
                matches.members[row] = Some(self.enter(matches.sketches[row], None));
            }
        }
    }

    /// Notes which member each id stands for now.
    pub(super) fn remember_ids(&mut self, dataset: &Dataset, members: &[Option<u32>]) {
        let mut copies = vec![0; self.members.len()];
        members
            .iter()
            .flatten()
            .for_each(|&member| copies[member as usize] += 1);
        for (id, member) in dataset.ids.iter().zip(members) {
            if let Some(member) =
                member.filter(|&member| copies[member as usize] < PLACEHOLDER_COPIES)
            {
                self.ids.insert(hash(id), member);
            }
        }
        self.rows = dataset.rows();
        self.lacks_ids |= is_plain_count(&dataset.ids);
    }
}
