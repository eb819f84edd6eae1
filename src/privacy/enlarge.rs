//! Finds the frozen cells that are still whole, and merges those that have become too small for the rule.

use super::merge::{Part, merge};
use super::partition::RowFacts;
use super::{Book, Survey};
use crate::math::{Matrix, vector};

/// Rows that show where a cell lies.
const EXAMPLES: usize = 16;

/// What the data holds of one frozen cell now.
#[derive(Clone, Default)]
struct Remains {
    part: Part,
    examples: Vec<u32>,
}

impl Book {
    /// The whole cells in rising order, after merging those with fewer than `needed` groups.
    pub(super) fn whole_cells(
        &mut self,
        survey: &Survey,
        members: &[Option<u32>],
        facts: RowFacts,
        needed: usize,
    ) -> Vec<u32> {
        let remains = self.remains(survey, members, facts, needed);
        let whole: Vec<(u32, Remains)> = (0..)
            .zip(remains)
            .filter(|(cell, left)| left.part.rows == self.sizes[*cell as usize] as usize)
            .collect();
        if whole
            .iter()
            .all(|(_, left)| left.part.groups.len() >= needed)
        {
            return whole.into_iter().map(|(cell, _)| cell).collect();
        }

        let mut parts = Vec::new();
        let mut sums = Matrix::zeros(0, survey.frame.rank() + 1);
        for (cell, Remains { part, examples }) in whole {
            let mut sum = survey.points(&examples).mean();
            vector::scale(&mut sum, part.rows as f32);
            sums.push(&sum);
            parts.push(Part {
                pieces: vec![cell],
                ..part
            });
        }
        let mut successor: Vec<u32> = (0..self.sizes.len() as u32).collect();
        let mut cells = Vec::new();
        for merged in merge(parts, sums, needed) {
            let cell = self.unite(&merged);
            for piece in merged.pieces {
                successor[piece as usize] = cell;
            }
            cells.push(cell);
        }
        for member in &mut self.members {
            member.cell = member.cell.map(|cell| successor[cell as usize]);
        }
        cells.sort_unstable();
        cells
    }

    fn remains(
        &self,
        survey: &Survey,
        members: &[Option<u32>],
        facts: RowFacts,
        needed: usize,
    ) -> Vec<Remains> {
        let mut remains = vec![Remains::default(); self.sizes.len()];
        let mut is_counted = vec![false; self.members.len()];
        // A row that was released may look wild beside later ones, and is still a member.
        let wild = survey.wild.iter().map(|(row, _)| row);
        for &row in survey.order.iter().chain(wild) {
            let Some(member) = members[row as usize] else {
                continue;
            };
            let Some(cell) = self.cell_of(Some(member)) else {
                continue;
            };
            let Remains { part, examples } = &mut remains[cell as usize];
            part.label = part.label.or(facts.labels[row as usize]);
            // A second row of one member is a copy, which may bring a label and nothing else.
            if std::mem::replace(&mut is_counted[member as usize], true) {
                continue;
            }
            part.rows += 1;
            part.add_groups([facts.groups[row as usize]], needed);
            if examples.len() < EXAMPLES {
                examples.push(row);
            }
        }
        remains
    }

    /// The cell that stands for all of `merged`. Its mean comes from the frozen ones, so it tells nothing new.
    fn unite(&mut self, merged: &Part) -> u32 {
        if let [alone] = merged.pieces[..] {
            return alone;
        }
        let mut mean = vec![0.0; self.means.cols()];
        for &piece in &merged.pieces {
            let share = self.sizes[piece as usize] as f32 / merged.rows as f32;
            vector::add_scaled(&mut mean, share, self.means.row(piece as usize));
        }
        self.freeze(&mean, merged.rows)
    }
}
