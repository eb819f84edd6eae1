//! Enters the rows that a book has not seen: edited ones without a cell, and new ones in new cells.

use super::ids::{are_positions, hash};
use super::partition::{RowFacts, means, partition};
use super::recognise::Matches;
use super::sketch::{Sketch, Tree};
use super::{Book, Survey};
use crate::data::Dataset;
use crate::names::Label;

/// Near-duplicates count once: one of them stands in for all.
struct Copies {
    /// For each new row, the row that stands in for it.
    stand_in: Vec<Option<u32>>,
    /// Each row's label. A stand-in without one takes that of a copy.
    labels: Vec<Option<Label>>,
}

impl Copies {
    fn among(new: &[u32], sketches: &[Sketch], labels: &[Option<Label>], tolerance: f32) -> Self {
        let tree = Tree::new(new.iter().map(|&row| (sketches[row as usize], row)));
        let mut copies = Self {
            stand_in: vec![None; sketches.len()],
            labels: labels.to_vec(),
        };
        for &(ref sketch, row) in tree.points() {
            if copies.stand_in[row as usize].is_some() {
                continue;
            }
            tree.within(sketch, tolerance, &mut |copy, _| {
                copies.stand_in[copy as usize].get_or_insert(row);
                let label = &mut copies.labels[row as usize];
                *label = label.or(labels[copy as usize]);
            });
        }
        copies
    }
}

impl Book {
    /// New content under a known id is an edit. It is entered without a cell, so that renaming it does not free it.
    pub(super) fn bar_edited_rows(&mut self, dataset: &Dataset, matches: &mut Matches) {
        let mut is_present = vec![false; self.members.len()];
        for &member in matches.members.iter().flatten() {
            is_present[member as usize] = true;
        }
        let ids_shift = are_positions(&dataset.ids);
        for row in 0..dataset.rows() {
            if matches.members[row].is_some() {
                continue;
            }
            let Some(&earlier) = self.ids.get(&hash(&dataset.ids[row])) else {
                continue;
            };
            // Where ids only count the rows, the id's last owner may just have moved to another.
            let has_moved = ids_shift && is_present[earlier as usize];
            if !has_moved {
                matches.members[row] = Some(self.enter(matches.sketches[row], None));
            }
        }
    }

    /// Forms cells of `needed` groups from the `new` rows, if they are enough.
    pub(super) fn add_cells(
        &mut self,
        survey: &Survey,
        new: &[u32],
        facts: RowFacts,
        needed: usize,
        Matches { sketches, members }: &mut Matches,
    ) {
        let Copies { stand_in, labels } =
            Copies::among(new, sketches, facts.labels, self.sketcher.tolerance);
        let distinct: Vec<u32> = new
            .iter()
            .copied()
            .filter(|&row| stand_in[row as usize] == Some(row))
            .collect();
        let cells = partition(
            survey,
            &distinct,
            RowFacts {
                labels: &labels,
                ..facts
            },
            needed,
        );
        for (rows, mean) in cells
            .iter()
            .zip(means(survey, &self.transform, &cells, facts.groups))
        {
            let cell = self.freeze(&mean, rows.len());
            for &row in rows {
                members[row as usize] = Some(self.enter(sketches[row as usize], Some(cell)));
            }
        }
        for &row in new {
            members[row as usize] =
                stand_in[row as usize].and_then(|first| members[first as usize]);
        }
    }

    /// Notes which member each id stands for now.
    pub(super) fn remember_ids(&mut self, dataset: &Dataset, members: &[Option<u32>]) {
        for (id, member) in dataset.ids.iter().zip(members) {
            if let Some(member) = member {
                self.ids.insert(hash(id), *member);
            }
        }
        self.rows = dataset.rows();
    }
}
