//! One data set's frozen cells, as the ledger stores them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Survey;
use super::ids::unordered_hash;
use super::sketch::{Sketch, Sketcher};
use crate::data::Transform;
use crate::math::Matrix;

/// Rows from which a new book learns how to recognise its data.
const WITNESSES: usize = 512;

/// The fingerprint of a peer's key.
pub(crate) type Recipient = [u8; 32];

/// A distinct row that the book has seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Member {
    pub sketch: Sketch,
    /// The smallest cell that holds it. None for the edited version of a released row, which may never join one.
    pub cell: Option<u32>,
    /// A hash of the group that it was last seen in.
    pub group: Option<u32>,
}

/// A set of members whose mean is frozen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cell {
    pub rows: u32,
    /// The cells that it unites, if it is a union.
    pub parts: Vec<u32>,
    /// What was left when it shed rows. It does so once at most, since two sheddings could differ by one row.
    pub kept: Option<u32>,
}

/// How far a book has grown. The journal notes it, so that an older copy of the ledger shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Edition {
    pub cells: u32,
    /// How often it was told to forget.
    pub forgettings: u32,
    /// Its members, and the cells that it has given since the last time.
    pub entries: u64,
}

impl Edition {
    /// Whether books of the `present` editions hold all that they held at the `earlier` ones.
    pub(crate) fn cover(
        present: &std::collections::BTreeMap<u32, Self>,
        earlier: &[(u32, Self)],
    ) -> bool {
        let is_covered = |(book, then): &(u32, Self)| {
            present
                .get(book)
                .is_some_and(|now| !now.is_older_than(*then))
        };
        earlier.iter().all(is_covered)
    }

    pub(crate) fn is_older_than(self, other: Self) -> bool {
        self.cells < other.cells
            || (self.forgettings, self.entries) < (other.forgettings, other.entries)
    }
}

/// Everything that was ever released from one data set. No cell's rows or mean ever change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Book {
    pub(super) dimension: usize,
    pub(super) identities: bool,
    /// Whether it was begun although the ledger might know its rows.
    pub is_reset: bool,
    /// Whether its rows ever came with nothing but their numbers for ids.
    pub lacks_ids: bool,
    /// Whether such rows entered while others were missing, so that one may be another, edited and moved.
    pub may_repeat_rows: bool,
    /// Hashes of some rows that the order of the columns does not affect.
    pub(super) witnesses: BTreeSet<u64>,
    pub(super) transform: Transform,
    pub(super) sketcher: Sketcher,
    pub(super) members: Vec<Member>,
    /// For the hash of each id, the member that last had it.
    pub(super) ids: BTreeMap<u64, u32>,
    /// How many rows the data had when it was last released.
    pub(super) rows: usize,
    pub(super) cells: Vec<Cell>,
    /// The mean of each cell's prepared rows.
    pub(super) means: Matrix,
    /// Cells that may be unions whose parts are not on record, and so can shed nothing.
    pub(super) sealed: Range<u32>,
    /// The cells that each peer has been given since the last forgetting, and those that any was given before.
    pub(super) given: BTreeMap<Recipient, BTreeSet<u32>>,
    pub(super) given_before: BTreeSet<u32>,
    pub(super) forgettings: u32,
}

impl Book {
    /// An empty book, which freezes the survey's transform.
    pub(super) fn new(survey: &Survey, identities: bool, is_reset: bool) -> Self {
        let raw = survey.raw(&survey.order[..survey.order.len().min(WITNESSES)]);
        let transform = survey.frame.transform.clone();
        Self {
            dimension: survey.features.dimension(),
            identities,
            is_reset,
            lacks_ids: false,
            may_repeat_rows: false,
            witnesses: raw.iter().map(unordered_hash).collect(),
            means: Matrix::zeros(0, transform.width(raw.cols())),
            sketcher: Sketcher::fit(&transform.apply(raw)),
            transform,
            members: Vec::new(),
            ids: BTreeMap::new(),
            rows: 0,
            cells: Vec::new(),
            sealed: 0..0,
            given: BTreeMap::new(),
            given_before: BTreeSet::new(),
            forgettings: 0,
        }
    }

    pub(crate) fn edition(&self) -> Edition {
        let gifts: usize = self.given.values().map(BTreeSet::len).sum();
        Edition {
            cells: self.cells.len() as u32,
            forgettings: self.forgettings,
            entries: (self.members.len() + gifts) as u64,
        }
    }

    /// Adds a member, and returns its number.
    pub(super) fn enter(&mut self, sketch: Sketch, cell: Option<u32>) -> u32 {
        self.members.push(Member {
            sketch,
            cell,
            group: None,
        });
        self.members.len() as u32 - 1
    }

    /// Adds a cell of this many `rows`, and returns its number.
    pub(super) fn freeze(&mut self, mean: &[f32], rows: usize) -> u32 {
        self.means.push(mean);
        self.cells.push(Cell {
            rows: rows as u32,
            ..Cell::default()
        });
        self.cells.len() as u32 - 1
    }

    /// The cells that lie within no other.
    pub(super) fn roots(&self) -> Vec<u32> {
        let mut is_inner = vec![false; self.cells.len()];
        for cell in &self.cells {
            for &inner in cell.parts.iter().chain(&cell.kept) {
                is_inner[inner as usize] = true;
            }
        }
        (0..self.cells.len() as u32)
            .filter(|&cell| !is_inner[cell as usize])
            .collect()
    }

    /// Notes that `peer` is given `cells`.
    pub(crate) fn give(&mut self, peer: Recipient, cells: impl IntoIterator<Item = u32>) {
        let count = self.cells.len() as u32;
        let known = cells.into_iter().filter(|&cell| cell < count);
        self.given.entry(peer).or_default().extend(known);
    }

    /// Becomes `other` with its own gifts too, and says so, if the two differ in nothing else.
    pub(crate) fn join_gifts(&mut self, other: &Self) -> bool {
        let own = std::mem::replace(&mut self.given, other.given.clone());
        let is_alike = self == other;
        own.into_iter()
            .for_each(|(peer, cells)| self.give(peer, cells));
        is_alike
    }

    /// From now on, every peer is one that was given no cell, and so gets no row that is missing.
    pub(crate) fn forget(&mut self) {
        self.given_before
            .extend(std::mem::take(&mut self.given).into_values().flatten());
        self.forgettings += 1;
    }

    /// Every cell that any peer was given.
    pub(crate) fn released(&self) -> impl Iterator<Item = u32> {
        self.given
            .values()
            .flatten()
            .chain(&self.given_before)
            .copied()
    }
}
