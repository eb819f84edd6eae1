//! Takes the missing rows out of a cell, with as many others as it takes to hide them.

use std::collections::{BTreeMap, HashSet};

use super::census::Census;
use super::partition::means;

/// Members that leave a cell or stay in it together: one group's, or one part of a union.
struct Bundle {
    /// That group or part.
    number: u32,
    members: Vec<u32>,
}

impl Census<'_> {
    fn bundles(&self, cell: u32) -> Vec<Bundle> {
        let mut bundles = BTreeMap::<u32, Vec<u32>>::new();
        let parts = &self.book.cells[cell as usize].parts;
        for &part in parts {
            bundles.insert(part, self.members(part).collect());
        }
        for &member in &self.listed[cell as usize] {
            bundles.entry(self.group(member)).or_default().push(member);
        }
        bundles
            .into_iter()
            .map(|(number, members)| Bundle { number, members })
            .collect()
    }

    /// The bundles that stay when those with a row that is gone have left, and enough others with them.
    fn staying(&self, mut bundles: Vec<Bundle>) -> Vec<Bundle> {
        let is_whole = |bundle: &Bundle| bundle.members.iter().all(|&member| self.is_here(member));
        let is_labelled = |bundle: &Bundle| {
            bundle
                .members
                .iter()
                .any(|&member| self.labels[member as usize].is_some())
        };
        bundles.sort_by_cached_key(|bundle| {
            (is_whole(bundle), is_labelled(bundle), bundle.members.len())
        });
        let mut groups = HashSet::new();
        let mut leaving = 0;
        for bundle in &bundles {
            if is_whole(bundle) && groups.len() >= self.needed {
                break;
            }
            groups.extend(bundle.members.iter().map(|&member| self.group(member)));
            leaving += 1;
        }
        bundles.split_off(leaving)
    }

    /// Freezes what is kept of `cell`, which has not shed before, unless that is too little.
    pub(super) fn shed(&mut self, cell: u32) -> Option<u32> {
        if self.book.sealed.contains(&cell) {
            return None;
        }
        let staying = self.staying(self.bundles(cell));
        let members: Vec<u32> = staying
            .iter()
            .flat_map(|bundle| bundle.members.iter().copied())
            .collect();
        if !self.are_enough(members.iter().copied()) {
            return None;
        }
        let kept = match self.book.cells[cell as usize].parts.is_empty() {
            true => self.keep_members(cell, members),
            false => self.unite(staying.iter().map(|bundle| bundle.number).collect()),
        };
        self.book.cells[cell as usize].kept = Some(kept);
        Some(kept)
    }

    /// Freezes a cell of these `members` of `cell`, which are all here.
    fn keep_members(&mut self, cell: u32, members: Vec<u32>) -> u32 {
        let rows = members
            .iter()
            .filter_map(|&member| self.presence[member as usize].row());
        let mean = means(
            self.survey,
            &self.book.transform,
            &[rows.collect()],
            self.facts.groups,
        );
        let kept = self.book.freeze(&mean[0], members.len());
        for &member in &members {
            self.book.members[member as usize].cell = Some(kept);
        }
        self.listed[cell as usize]
            .retain(|&member| self.book.members[member as usize].cell == Some(cell));
        self.listed.push(members);
        kept
    }
}
