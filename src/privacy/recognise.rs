//! Which rows of a data set a book has seen before.

use rayon::prelude::*;

use super::Book;
use super::ids::{hash, is_plain_count, unordered_hash};
use super::sketch::{Sketch, Tree};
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

    /// Whether rows that it does not recognise may still be its own, with other features or columns in another order.
    pub(super) fn may_know(&self, dataset: &Dataset) -> bool {
        self.shares_most_ids(dataset) || self.has_witness_in(dataset)
    }

    fn knows_id(&self, id: &str) -> bool {
        self.ids.contains_key(&hash(id))
    }

    fn shares_most_ids(&self, dataset: &Dataset) -> bool {
        let shared = dataset.ids.iter().filter(|id| self.knows_id(id)).count();
        let fewer = dataset.rows().min(self.rows);
        let more = dataset.rows().max(self.rows);
        // Any two data sets share their row numbers, so those count only if the sizes are alike too.
        let sizes_are_alike = 4 * more <= 5 * fewer;
        2 * shared > fewer && (sizes_are_alike || !is_plain_count(&dataset.ids))
    }

    fn has_witness_in(&self, dataset: &Dataset) -> bool {
        dataset.features.blocks().into_par_iter().any(|block| {
            let rows = dataset.features.select(block);
            rows.iter()
                .any(|row| self.witnesses.contains(&unordered_hash(row)))
        })
    }

    /// Marks each row that it knows, by its content or by an id that lasts.
    pub(super) fn claim(&self, dataset: &Dataset, matches: &Matches, claimed: &mut [bool]) {
        let ids_last = !is_plain_count(&dataset.ids);
        for (row, claimed) in claimed.iter_mut().enumerate() {
            *claimed |=
                matches.members[row].is_some() || (ids_last && self.knows_id(&dataset.ids[row]));
        }
    }
}
