//! The first stored form of a book and of a selection, and what they are today.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::book::{Cell, Member};
use super::edits::PLACEHOLDER_COPIES;
use super::ids::hash;
use super::sketch::{Sketch, Sketcher};
use super::{Book, Edition, Selection};
use crate::data::{Schema, Transform};
use crate::math::Matrix;
use crate::names::{Key, Label};

/// Version 1 of a [`Book`]. It shed no rows, and moved a merged cell's members to the union.
#[derive(Deserialize)]
pub(crate) struct FirstBook {
    dimension: usize,
    identities: bool,
    is_reset: bool,
    witnesses: BTreeSet<u64>,
    transform: Transform,
    sketcher: Sketcher,
    members: Vec<(Sketch, Option<u32>)>,
    ids: BTreeMap<u64, u32>,
    rows: usize,
    means: Matrix,
    sizes: Vec<u32>,
}

impl FirstBook {
    /// The ids, less those of rows that were placeholders. Every new set of ids gave each member one more.
    fn lasting_ids(&self) -> BTreeMap<u64, u32> {
        let mut counts = vec![0; self.members.len()];
        self.ids
            .values()
            .for_each(|&member| counts[member as usize] += 1);
        let usual = counts
            .iter()
            .copied()
            .filter(|&count| count > 0)
            .min()
            .unwrap_or(1);
        let mut ids = self.ids.clone();
        ids.retain(|_, member| counts[*member as usize] < PLACEHOLDER_COPIES * usual);
        ids
    }

    /// The same cells. Who was given them is in the journal.
    pub(crate) fn upgraded(self) -> Book {
        let in_use: BTreeSet<u32> = self.members.iter().filter_map(|(_, cell)| *cell).collect();
        let count = self.sizes.len() as u32;
        let first_merged = (0..count).find(|cell| !in_use.contains(cell));
        let numbers = (1..self.rows).map(|number| hash(&number.to_string()));
        let lacks_ids = 2 * numbers.filter(|id| self.ids.contains_key(id)).count() > self.rows;
        Book {
            dimension: self.dimension,
            identities: self.identities,
            is_reset: self.is_reset,
            lacks_ids,
            may_repeat_rows: lacks_ids && self.members.len() > self.rows,
            ids: self.lasting_ids(),
            witnesses: self.witnesses,
            transform: self.transform,
            sketcher: self.sketcher,
            members: (self.members.into_iter())
                .map(|(sketch, cell)| Member {
                    sketch,
                    cell,
                    group: None,
                })
                .collect(),
            rows: self.rows,
            cells: (self.sizes.into_iter())
                .map(|rows| Cell {
                    rows,
                    ..Cell::default()
                })
                .collect(),
            means: self.means,
            sealed: first_merged.unwrap_or(count)..count,
            given: BTreeMap::new(),
            given_before: BTreeSet::new(),
            forgettings: 0,
        }
    }
}

/// Version 1 of a [`Selection`], which was of one book.
#[derive(Deserialize)]
pub(crate) struct FirstSelection {
    cells: Vec<u32>,
    labels: Vec<Option<Label>>,
    classes: Vec<String>,
    withheld: BTreeSet<Key>,
    schema: Schema,
}

impl FirstSelection {
    /// The least that its book must have grown to.
    pub(crate) fn edition(&self) -> Edition {
        Edition {
            cells: self.cells.iter().max().map_or(0, |last| last + 1),
            ..Edition::default()
        }
    }

    pub(crate) fn upgraded(self, book: u32) -> Selection {
        Selection {
            cells: vec![(book, self.cells)],
            most_cells: u32::MAX,
            labels: self.labels,
            classes: self.classes,
            withheld: self.withheld,
            schema: self.schema,
        }
    }
}
