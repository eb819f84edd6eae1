//! Unites the cells that are too small for today's rule. The parts stay, and serve again if the rule is eased.

use super::census::Census;
use super::merge::{Part, merge};
use crate::math::{Matrix, vector};

/// Rows that show where a cell lies.
const EXAMPLES: usize = 16;

impl Census<'_> {
    fn part(&self, cell: u32) -> Part {
        let mut part = Part {
            pieces: vec![cell],
            rows: self.book.cells[cell as usize].rows as usize,
            groups: Vec::new(),
            label: self
                .members(cell)
                .find_map(|member| self.labels[member as usize]),
        };
        part.add_groups(
            self.members(cell).map(|member| self.group(member)),
            self.needed,
        );
        part
    }

    /// About the sum of the points of `cell`.
    fn sum(&self, cell: u32) -> Vec<f32> {
        let rows = self
            .members(cell)
            .filter_map(|member| self.presence[member as usize].row());
        let mut sum = self
            .survey
            .points(&rows.take(EXAMPLES).collect::<Vec<_>>())
            .mean();
        vector::scale(&mut sum, self.book.cells[cell as usize].rows as f32);
        sum
    }

    /// Only cells that lie in no other are united, which keeps any two nested or disjoint.
    pub(super) fn enlarge(&mut self) {
        let mut cells = self.book.roots();
        cells.retain(|&cell| self.may_stand(cell) && !self.is_needless_union(cell));
        if cells
            .iter()
            .all(|&cell| self.are_enough(self.members(cell)))
        {
            return;
        }
        let parts = cells.iter().map(|&cell| self.part(cell)).collect();
        let sums = Matrix::from_rows(
            self.survey.frame.rank() + 1,
            cells.iter().map(|&cell| self.sum(cell)),
        );
        for merged in merge(parts, sums, self.needed) {
            if merged.pieces.len() > 1 {
                self.unite(merged.pieces);
            }
        }
    }

    /// Freezes the union of `parts`. Its mean comes from theirs, so it tells nothing new.
    pub(super) fn unite(&mut self, parts: Vec<u32>) -> u32 {
        let book = &mut *self.book;
        let sizes = parts
            .iter()
            .map(|&part| (part as usize, book.cells[part as usize].rows));
        let rows: u32 = sizes.clone().map(|(_, rows)| rows).sum();
        let mean = book.means.weighted_mean(sizes);
        let union = book.freeze(&mean, rows as usize);
        book.cells[union as usize].parts = parts;
        self.listed.push(Vec::new());
        union
    }
}
