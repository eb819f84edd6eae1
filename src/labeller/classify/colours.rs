//! Lets far-apart classes share a column, so that a table of points by classes stays narrow however many there are.

use crate::math::{Matrix, Neighbours};

/// The most columns for classes. With no more classes than this, each has its own.
const COLOURS: usize = 63;

/// A colour for each class, and last for the unknown label, which shares with none.
pub(super) struct Colours {
    of_column: Vec<usize>,
    count: usize,
}

impl Colours {
    /// From a point that stands for each class.
    pub(super) fn new(anchors: &Matrix) -> Self {
        let classes = anchors.rows();
        if classes <= COLOURS {
            return Self {
                of_column: (0..=classes).collect(),
                count: classes + 1,
            };
        }
        let mut of_column: Vec<usize> = Vec::with_capacity(classes + 1);
        for (class, near) in Neighbours::within(anchors, COLOURS - 1)
            .0
            .iter()
            .enumerate()
        {
            let mut is_taken = [false; COLOURS];
            for other in near.iter().filter(|other| other.index < class) {
                is_taken[of_column[other.index]] = true;
            }
            // Starting in turn at each colour spreads the classes evenly. One is always free.
            let mut turns = (class..class + COLOURS).map(|colour| colour % COLOURS);
            of_column.push(turns.find(|&colour| !is_taken[colour]).unwrap_or(0));
        }
        of_column.push(COLOURS);
        Self {
            of_column,
            count: COLOURS + 1,
        }
    }

    pub(super) fn of(&self, column: usize) -> usize {
        self.of_column[column]
    }

    /// Zeros, with a column for each colour.
    pub(super) fn table(&self, rows: usize) -> Matrix {
        // Whole vector registers are quicker than a remainder.
        Matrix::zeros(rows, self.count.next_multiple_of(8))
    }
}
