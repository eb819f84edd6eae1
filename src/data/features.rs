//! The rows' numbers, however they are stored.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::dense::{Dense, Numbers};
use super::sparse::Sparse;
use crate::Result;
use crate::math::Matrix;

/// About how many numbers are decoded at a time.
const BLOCK_VALUES: usize = 1 << 19;

#[derive(Debug)]
enum Storage {
    Dense(Dense),
    Sparse(Sparse),
}

/// A place where a table had no value, and now has its column's usual one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub row: u32,
    pub column: u32,
}

/// One row of numbers for each item. They never change, whatever becomes of the file that they came from.
#[derive(Clone, Debug)]
pub struct Features {
    storage: Arc<Storage>,
    /// In the order of their rows.
    gaps: Arc<[Gap]>,
}

impl From<Matrix> for Features {
    fn from(matrix: Matrix) -> Self {
        Self::dense(matrix.into())
    }
}

impl Features {
    pub(super) fn dense(matrix: Dense) -> Self {
        Self {
            storage: Storage::Dense(matrix).into(),
            gaps: Arc::default(),
        }
    }

    pub(super) fn sparse(matrix: Sparse) -> Self {
        Self {
            storage: Storage::Sparse(matrix).into(),
            gaps: Arc::default(),
        }
    }

    pub(super) fn with_gaps(self, gaps: Vec<Gap>) -> Self {
        Self {
            gaps: gaps.into(),
            ..self
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match &*self.storage {
            Storage::Dense(matrix) => matrix.layout.rows,
            Storage::Sparse(matrix) => matrix.rows(),
        }
    }

    /// The number of features in a row.
    pub fn dimension(&self) -> usize {
        match &*self.storage {
            Storage::Dense(matrix) => matrix.layout.dimension,
            Storage::Sparse(matrix) => matrix.dimension,
        }
    }

    /// Whether only the values that are not zero are kept.
    pub fn is_sparse(&self) -> bool {
        matches!(*self.storage, Storage::Sparse(_))
    }

    /// Refuses numbers that were only lent, and that their owner has changed since.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        match &*self.storage {
            Storage::Dense(Dense {
                numbers: Numbers::Lent(lent),
                ..
            }) => lent.check_unchanged(),
            _ => Ok(()),
        }
    }

    /// The gaps in these `rows`, which are numbered from the first of them.
    pub(crate) fn gaps_in(&self, rows: Range<usize>) -> Vec<Gap> {
        let [first, end] = [rows.start, rows.end]
            .map(|row| self.gaps.partition_point(|gap| (gap.row as usize) < row));
        let gaps = self.gaps[first..end].iter();
        gaps.map(|&gap| Gap {
            row: gap.row - rows.start as u32,
            ..gap
        })
        .collect()
    }

    /// The rows that had over half of their values missing.
    pub(crate) fn hollow_rows(&self) -> impl Iterator<Item = usize> {
        let rows = self.gaps.chunk_by(|one, other| one.row == other.row);
        rows.filter(|gaps| 2 * gaps.len() > self.dimension())
            .map(|gaps| gaps[0].row as usize)
    }

    /// A copy of the rows at `indices`.
    pub fn select(
        &self,
        indices: impl IntoIterator<Item = usize, IntoIter: ExactSizeIterator>,
    ) -> Matrix {
        let indices = indices.into_iter();
        let mut matrix = Matrix::zeros(indices.len(), self.dimension());
        for (target, row) in matrix.iter_mut().zip(indices) {
            match &*self.storage {
                Storage::Dense(matrix) => matrix.decode(row, target),
                Storage::Sparse(matrix) => matrix.decode(row, target),
            }
        }
        matrix
    }

    /// A copy of every row.
    pub fn to_matrix(&self) -> Matrix {
        self.select(0..self.rows())
    }

    /// Consecutive ranges of rows, each small enough to stay in the processor's cache.
    pub(crate) fn blocks(&self) -> Vec<Range<usize>> {
        let size = (BLOCK_VALUES / self.dimension().max(1)).clamp(16, 1024);
        (0..self.rows())
            .step_by(size)
            .map(|first| first..self.rows().min(first + size))
            .collect()
    }

    /// The row and column of the first value that is NaN or infinite.
    pub(super) fn first_non_finite(&self) -> Option<(usize, usize)> {
        let floats = match &*self.storage {
            Storage::Dense(matrix) => matrix.floats(),
            Storage::Sparse(matrix) => Some(matrix.floats()),
        };
        // Values this far from the largest stay finite where a sparse matrix adds a few up.
        let is_tame = |values: &[f32]| {
            values
                .iter()
                .fold(true, |all, value| all & (value.abs() < 1e30))
        };
        if floats.is_some_and(|floats| floats.par_chunks(BLOCK_VALUES).all(is_tame)) {
            return None;
        }
        self.blocks().into_par_iter().find_map_first(|block| {
            let rows = self.select(block.clone());
            let all_finite = rows
                .values()
                .iter()
                .fold(true, |all, value| all & value.is_finite());
            let place = if all_finite {
                None
            } else {
                rows.values().iter().position(|value| !value.is_finite())
            }?;
            Some((block.start + place / rows.cols(), place % rows.cols()))
        })
    }
}
