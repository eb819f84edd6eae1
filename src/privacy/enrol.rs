//! Enters the rows that no book has seen, in new cells.

use super::partition::{RowFacts, means, partition};
use super::recognise::Matches;
use super::sketch::{Sketch, Tree};
use super::{Book, Survey};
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
}
