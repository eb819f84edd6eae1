//! The proof behind `audit`. Any sum of cells is a sum of the pieces into which they cut each other, so no arithmetic on
//! them isolates fewer rows than the smallest piece has.

use std::collections::{BTreeMap, BTreeSet};

use super::Book;

impl Book {
    /// For each cell that members are listed in, the smallest of the `released` cells that holds it.
    fn owners(&self, released: &BTreeSet<u32>) -> Vec<Option<u32>> {
        let mut owners = vec![None; self.cells.len()];
        let mut waiting: Vec<(u32, Option<u32>)> =
            self.roots().into_iter().map(|root| (root, None)).collect();
        while let Some((number, above)) = waiting.pop() {
            let owner = released.get(&number).copied().or(above);
            owners[number as usize] = owner;
            let cell = &self.cells[number as usize];
            // A union's kept parts are visited again after all of them, and then get the smaller owner.
            waiting.extend(
                cell.kept
                    .iter()
                    .chain(&cell.parts)
                    .map(|&inner| (inner, owner)),
            );
        }
        owners
    }

    /// The rows in the smallest piece into which the `released` cells cut each other.
    pub(crate) fn smallest_piece(&self, released: &BTreeSet<u32>) -> Option<u32> {
        let owners = self.owners(released);
        let mut pieces = BTreeMap::<u32, u32>::new();
        let mut has_members = vec![false; self.cells.len()];
        for cell in self.members.iter().filter_map(|member| member.cell) {
            has_members[cell as usize] = true;
            if let Some(owner) = owners[cell as usize] {
                *pieces.entry(owner).or_default() += 1;
            }
        }
        // Version 1 kept no link from a union to its parts. With one of those released, any other may be what is left.
        let unlinked: Vec<usize> = (0..self.cells.len())
            .filter(|&cell| !has_members[cell] && self.cells[cell].parts.is_empty())
            .collect();
        let is_any_released = unlinked.iter().any(|&cell| owners[cell].is_some());
        let unlinked = unlinked.iter().filter(|_| is_any_released);
        pieces
            .into_values()
            .chain(unlinked.map(|&cell| self.cells[cell].rows))
            .min()
    }
}
