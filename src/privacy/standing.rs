//! The counts of a release.

use serde::Serialize;

/// Where a data set's rows stand towards the privacy rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Standing {
    /// Cells in the table.
    pub cells: usize,
    /// The distinct rows in the smallest of them.
    pub smallest_cell: usize,
    /// The data's distinct rows in all of them.
    pub rows_in_cells: usize,
    /// Rows that have since been deleted or edited, and still count in cells that this peer was given before.
    pub lingering: usize,
    /// Duplicates and near-duplicates of rows in cells, which count once.
    pub duplicates: usize,
    /// New rows that do not yet fill a cell, or that have wild values.
    pub waiting: usize,
    /// Rows that were edited or shed, or whose cell was retired. They are labelled, but add nothing to a session.
    pub retired: usize,
    /// Rows that are or may be of a private class.
    pub private: usize,
    /// Cells whose rows have conflicting labels.
    pub abstaining: usize,
}
