//! A row-major `f32` matrix. Its products pick their vector instructions at run time.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rand::Rng as _;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Rng, vector};

/// Rows of a product that one thread computes at a time.
const BLOCK: usize = 512;

/// A dense matrix whose rows are contiguous.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Matrix {
    rows: usize,
    cols: usize,
    values: Vec<f32>,
}

#[derive(Deserialize)]
struct Unchecked {
    rows: usize,
    cols: usize,
    values: Vec<f32>,
}

impl TryFrom<Unchecked> for Matrix {
    type Error = &'static str;

    fn try_from(Unchecked { rows, cols, values }: Unchecked) -> Result<Self, Self::Error> {
        let fits = rows.checked_mul(cols) == Some(values.len());
        fits.then_some(Self { rows, cols, values })
            .ok_or("a matrix does not have its stated shape")
    }
}

impl Matrix {
    /// Wraps `values`, which holds `rows` rows of `cols` numbers.
    ///
    /// # Panics
    /// If `values` has another length.
    pub fn new(rows: usize, cols: usize, values: Vec<f32>) -> Self {
        assert_eq!(values.len(), rows * cols, "a {rows} by {cols} matrix");
        Self { rows, cols, values }
    }

    /// A matrix of zeros.
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self::new(rows, cols, vec![0.0; rows * cols])
    }

    /// No rows yet, but room for this many.
    pub(crate) fn with_capacity(rows: usize, cols: usize) -> Self {
        Self::new(0, cols, Vec::with_capacity(rows * cols))
    }

    /// A matrix whose entry at row `i` and column `j` is `entry(i, j)`.
    pub fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> f32) -> Self {
        let mut values = Vec::with_capacity(rows * cols);
        (0..rows).for_each(|i| values.extend((0..cols).map(|j| entry(i, j))));
        Self::new(rows, cols, values)
    }

    /// The identity.
    pub(crate) fn identity(size: usize) -> Self {
        Self::from_fn(size, size, |i, j| f32::from(i == j))
    }

    /// Independent standard normal entries.
    pub fn gaussian(rows: usize, cols: usize, rng: &mut Rng) -> Self {
        Self::from_fn(rows, cols, |_, _| rng.sample(StandardNormal))
    }

    /// Copies rows of `cols` numbers each.
    pub fn from_rows<R: AsRef<[f32]>>(cols: usize, rows: impl IntoIterator<Item = R>) -> Self {
        let rows = rows.into_iter();
        let mut matrix = Self::with_capacity(rows.size_hint().0, cols);
        rows.for_each(|row| matrix.push(row.as_ref()));
        matrix
    }

    /// Appends one row.
    pub fn push(&mut self, row: &[f32]) {
        assert_eq!(row.len(), self.cols, "a row as wide as the matrix");
        self.values.extend_from_slice(row);
        self.rows += 1;
    }

    /// Appends the rows of `other`.
    pub fn append(&mut self, other: &Self) {
        other.iter().for_each(|row| self.push(row));
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// One row.
    pub fn row(&self, i: usize) -> &[f32] {
        &self.values[i * self.cols..][..self.cols]
    }

    /// One row, to change.
    pub fn row_mut(&mut self, i: usize) -> &mut [f32] {
        &mut self.values[i * self.cols..][..self.cols]
    }

    /// Every value, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Every value, to change.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// Gives up the values, row after row.
    pub fn into_values(self) -> Vec<f32> {
        self.values
    }

    /// The rows in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f32]> + Clone {
        (0..self.rows).map(|i| self.row(i))
    }

    /// The rows in order, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.values.chunks_exact_mut(self.cols.max(1))
    }

    /// A copy of the rows at `indices`.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        Self::from_rows(self.cols, indices.into_iter().map(|i| self.row(i)))
    }

    /// The transpose.
    pub(crate) fn transposed(&self) -> Self {
        Self::from_fn(self.cols, self.rows, |i, j| self[(j, i)])
    }

    /// Appends `value` to each row.
    pub(crate) fn with_column(&self, value: f32) -> Self {
        let mut values = Vec::with_capacity(self.rows * (self.cols + 1));
        for row in self.iter() {
            values.extend_from_slice(row);
            values.push(value);
        }
        Self::new(self.rows, self.cols + 1, values)
    }

    /// Appends `lift` to each row, and scales it to unit length.
    pub(crate) fn lifted(&self, lift: f32) -> Self {
        self.with_column(lift).normalised()
    }

    /// Subtracts `centre` from each row.
    pub(crate) fn less(mut self, centre: &[f32]) -> Self {
        self.iter_mut()
            .for_each(|row| vector::add_scaled(row, -1.0, centre));
        self
    }

    /// `self * other`.
    pub(crate) fn times(&self, other: &Self) -> Self {
        product(self.view(), other.view())
    }

    /// `self * otherᵀ`: the inner product of every row with every row of `other`.
    pub fn dots(&self, other: &Self) -> Self {
        product(self.view(), other.view().transpose())
    }

    /// `selfᵀ * other`: for each column of `self`, the rows of `other` summed with those weights.
    pub(crate) fn weighted_sums(&self, other: &Self) -> Self {
        product(self.view().transpose(), other.view())
    }

    /// Adds `factor * other`.
    pub fn add_scaled(&mut self, factor: f32, other: &Self) {
        assert_eq!(
            (self.rows, self.cols),
            (other.rows, other.cols),
            "matrices of one shape"
        );
        vector::add_scaled(&mut self.values, factor, &other.values);
    }

    /// Multiplies every value by `factor`.
    pub fn scaled(mut self, factor: f32) -> Self {
        vector::scale(&mut self.values, factor);
        self
    }

    /// Scales each row to unit length.
    pub(crate) fn normalised(mut self) -> Self {
        self.iter_mut().for_each(vector::normalise);
        self
    }

    /// Subtracts `centre` from each row, and scales the rest to unit length.
    pub(crate) fn directions_from(mut self, centre: &[f32]) -> Self {
        for row in self.iter_mut() {
            vector::add_scaled(row, -1.0, centre);
            vector::normalise(row);
        }
        self
    }

    /// The mean of the rows at `indices`, or zeros if there are none.
    pub(crate) fn mean_of(&self, indices: impl IntoIterator<Item = usize>) -> Vec<f32> {
        let mut sum = vec![0.0; self.cols];
        let mut count = 0;
        for i in indices {
            vector::add_scaled(&mut sum, 1.0, self.row(i));
            count += 1;
        }
        vector::scale(&mut sum, 1.0 / count.max(1) as f32);
        sum
    }

    /// The mean of the rows at some indices, each of which counts as often as the number beside it.
    pub(crate) fn weighted_mean(
        &self,
        parts: impl Iterator<Item = (usize, u32)> + Clone,
    ) -> Vec<f32> {
        let total: u32 = parts.clone().map(|(_, count)| count).sum();
        let mut mean = vec![0.0; self.cols];
        for (i, count) in parts {
            vector::add_scaled(&mut mean, count as f32 / total as f32, self.row(i));
        }
        mean
    }

    /// The mean row.
    pub(crate) fn mean(&self) -> Vec<f32> {
        self.mean_of(0..self.rows)
    }

    pub(super) fn view(&self) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(&self.values, self.rows, self.cols)
    }
}

impl std::ops::Index<(usize, usize)> for Matrix {
    type Output = f32;

    fn index(&self, (i, j): (usize, usize)) -> &f32 {
        &self.row(i)[j]
    }
}

impl std::ops::IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f32 {
        &mut self.row_mut(i)[j]
    }
}

pub(super) fn product(left: MatRef<f32>, right: MatRef<f32>) -> Matrix {
    let cols = right.ncols();
    let mut result = Matrix::zeros(left.nrows(), cols);
    if left.ncols() > 0 && cols > 0 {
        result
            .values
            .par_chunks_mut(BLOCK * cols)
            .enumerate()
            .for_each(|(block, values)| {
                let rows = values.len() / cols;
                // faer's kernels write columns, so the transposed product fills rows without a copy.
                let target = MatMut::from_column_major_slice_mut(values, cols, rows);
                let left = left.subrows(block * BLOCK, rows);
                matmul(
                    target,
                    Accum::Replace,
                    right.transpose(),
                    left.transpose(),
                    1.0,
                    Par::Seq,
                );
            });
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::rng;

    #[test]
    fn the_three_products_agree_with_sums_across_a_block_boundary() {
        let a = Matrix::gaussian(BLOCK + 3, 7, &mut rng(1));
        let b = Matrix::gaussian(5, 7, &mut rng(2));
        let expected = Matrix::from_fn(a.rows(), 5, |i, j| vector::dot(a.row(i), b.row(j)));
        for product in [
            a.dots(&b),
            a.times(&b.transposed()),
            a.transposed().weighted_sums(&b.transposed()),
        ] {
            assert!(vector::squared_distance(product.values(), expected.values()) < 1e-6);
        }
    }
}
