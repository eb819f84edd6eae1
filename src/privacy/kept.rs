//! Every row's coordinates, kept so that each pass over the rows need not find them again.

use std::ops::Range;

use rayon::prelude::*;

use crate::math::Matrix;

/// The most coordinates that are kept as they are, which is 128 MiB.
const MOST_EXACT: usize = 1 << 25;
/// The most that are kept at all, which is 256 MiB once they are rounded.
const MOST: usize = 1 << 27;

/// Rows at 16 bits a value. Each is off by at most one part in 65,000 of its row's largest.
struct Rounded {
    values: Vec<i16>,
    /// What 1 stands for in each row.
    units: Vec<f32>,
}

impl Rounded {
    fn new(rows: &Matrix) -> Self {
        let mut values = Vec::with_capacity(rows.values().len());
        let mut units = Vec::with_capacity(rows.rows());
        for row in rows.iter() {
            let largest = row
                .iter()
                .fold(1e-30f32, |most, value| most.max(value.abs()));
            let unit = largest / f32::from(i16::MAX);
            values.extend(
                row.iter()
                    .map(|value| (value / unit + 0.5f32.copysign(*value)) as i16),
            );
            units.push(unit);
        }
        Self { values, units }
    }

    fn copy_row(&self, row: usize, target: &mut [f32]) {
        let values = &self.values[row * target.len()..];
        for (target, &value) in target.iter_mut().zip(values) {
            *target = f32::from(value) * self.units[row];
        }
    }
}

enum Blocks {
    Exact(Vec<Matrix>),
    Rounded(Vec<Rounded>),
}

pub(super) struct KeptCoordinates {
    blocks: Blocks,
    /// The rows in a block, and the values in a row.
    shape: [usize; 2],
}

impl KeptCoordinates {
    /// Has `find` give the coordinates of `size` rows at a time, unless all would take too much memory.
    pub(super) fn new(
        [rows, rank]: [usize; 2],
        size: usize,
        find: impl Fn(Range<usize>) -> Matrix + Sync,
    ) -> Option<Self> {
        let firsts = (0..rows).into_par_iter().step_by(size);
        let found = firsts.map(|first| find(first..rows.min(first + size)));
        let blocks = match rows * rank {
            count if count <= MOST_EXACT => Blocks::Exact(found.collect()),
            count if count <= MOST => {
                Blocks::Rounded(found.map(|rows| Rounded::new(&rows)).collect())
            }
            _ => return None,
        };
        Some(Self {
            blocks,
            shape: [size, rank],
        })
    }

    pub(super) fn select(&self, rows: &[u32]) -> Matrix {
        let [size, rank] = self.shape;
        let mut selected = Matrix::zeros(rows.len(), rank);
        for (target, &row) in selected.iter_mut().zip(rows) {
            let block = row as usize / size;
            let within = row as usize % size;
            match &self.blocks {
                Blocks::Exact(blocks) => target.copy_from_slice(blocks[block].row(within)),
                Blocks::Rounded(blocks) => blocks[block].copy_row(within, target),
            }
        }
        selected
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::rng;

    #[test]
    fn rounding_keeps_rows_of_any_size_within_its_bound() {
        let noise = Matrix::gaussian(1, 50, &mut rng(0));
        for size in [0.0, 1e-12, 1.0, 1e12] {
            let mut rows = Matrix::zeros(1, 50);
            rows.add_scaled(size, &noise);
            let mut back = [f32::NAN; 50];
            Rounded::new(&rows).copy_row(0, &mut back);
            let largest = rows
                .values()
                .iter()
                .fold(0.0f32, |most, value| most.max(value.abs()));
            for (back, value) in back.iter().zip(rows.values()) {
                assert!((back - value).abs() <= largest / 65_000.0, "{back} {value}");
            }
        }
    }
}
