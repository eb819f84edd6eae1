//! One data set's frozen cells, as the ledger stores them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ids::unordered_hash;
use super::sketch::{Sketch, Sketcher};
use super::{CellTable, Selection, Survey};
use crate::data::Transform;
use crate::math::Matrix;
use crate::{Error, Result};

/// Rows from which a new book learns how to recognise its data.
const WITNESSES: usize = 512;

/// A distinct row that the book has seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Member {
    pub(super) sketch: Sketch,
    /// None for the edited version of a released row, which may never join a cell.
    pub(super) cell: Option<u32>,
}

/// Everything that was ever released from one data set. Cells are added, and never changed or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Book {
    pub(super) dimension: usize,
    pub(super) identities: bool,
    /// Whether it was begun although the ledger might know its rows.
    pub(super) is_reset: bool,
    /// Hashes of some rows that the order of the columns does not affect.
    pub(super) witnesses: BTreeSet<u64>,
    pub(super) transform: Transform,
    pub(super) sketcher: Sketcher,
    pub(super) members: Vec<Member>,
    /// For the hash of each id, the member that last had it.
    pub(super) ids: BTreeMap<u64, u32>,
    /// How many rows the data had when it was last released.
    pub(super) rows: usize,
    /// The mean of each cell's prepared rows.
    pub(super) means: Matrix,
    /// The members of each cell.
    pub(super) sizes: Vec<u32>,
}

impl Book {
    /// An empty book, which freezes the survey's transform.
    pub(super) fn new(survey: &Survey, identities: bool, is_reset: bool) -> Self {
        let sample = &survey.order[..survey.order.len().min(WITNESSES)];
        let raw = survey.raw(sample);
        Self {
            dimension: survey.features.dimension(),
            identities,
            is_reset,
            witnesses: raw.iter().map(unordered_hash).collect(),
            transform: survey.frame.transform.clone(),
            sketcher: Sketcher::fit(&survey.frame.transform.apply(raw.clone())),
            members: Vec::new(),
            ids: BTreeMap::new(),
            rows: 0,
            means: Matrix::zeros(0, survey.frame.transform.width(raw.cols())),
            sizes: Vec::new(),
        }
    }

    /// Whether its cells may overlap those of an earlier book.
    pub(crate) fn is_reset(&self) -> bool {
        self.is_reset
    }

    /// The table of the cells in `selection`, on the book's own features.
    pub(crate) fn table(&self, selection: Selection) -> Result<CellTable> {
        let cells: Vec<usize> = selection.cells.iter().map(|&cell| cell as usize).collect();
        if cells.iter().any(|&cell| cell >= self.sizes.len()) {
            return Err(Error::Privacy(
                "the ledger is older than the journal; restore both from one backup".into(),
            ));
        }
        let sizes = cells.iter().map(|&cell| self.sizes[cell]).collect();
        let means = self.transform.unfitted(self.means.select(cells));
        Ok(CellTable {
            means,
            sizes,
            selection,
        })
    }

    /// Adds a member, and returns its number.
    pub(super) fn enter(&mut self, sketch: Sketch, cell: Option<u32>) -> u32 {
        self.members.push(Member { sketch, cell });
        self.members.len() as u32 - 1
    }

    /// Adds a cell, and returns its number.
    pub(super) fn freeze(&mut self, mean: &[f32], size: usize) -> u32 {
        self.means.push(mean);
        self.sizes.push(size as u32);
        self.sizes.len() as u32 - 1
    }

    /// The cell of a row, given the member that the row is.
    pub(super) fn cell_of(&self, member: Option<u32>) -> Option<u32> {
        self.members[member? as usize].cell
    }
}
