//! A matrix of which only the values that are not zero are kept, at six bytes each.

use crate::{Error, Result, limits};

const _: () = assert!(limits::DIMENSION <= 1 << u16::BITS);

/// One value and its place.
#[derive(Clone, Copy)]
pub(super) struct Triplet {
    pub row: u32,
    pub column: u32,
    pub value: f32,
}

/// Takes some of a matrix's values.
pub(super) type Sink<'a> = dyn FnMut(&[Triplet]) -> Result<()> + Send + 'a;

/// Row by row. Two values in one place add up, as they do in SciPy.
#[derive(Debug)]
pub(super) struct Sparse {
    pub dimension: usize,
    /// Where each row starts among the values, and where the last ends.
    starts: Vec<usize>,
    columns: Vec<u16>,
    values: Vec<f32>,
}

impl Sparse {
    /// No rows yet.
    pub(super) fn new(dimension: usize) -> Result<Self> {
        limits::check_shape(0, dimension)?;
        Ok(Self {
            dimension,
            starts: vec![0],
            columns: Vec::new(),
            values: Vec::new(),
        })
    }

    /// The same, with room for `count` values.
    pub(super) fn with_room(dimension: usize, count: usize) -> Result<Self> {
        let mut matrix = Self::new(dimension)?;
        limits::reserve(&mut matrix.columns, count)?;
        limits::reserve(&mut matrix.values, count)?;
        Ok(matrix)
    }

    pub(super) fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// Appends a row, given as columns with their values.
    pub(super) fn push(&mut self, row: impl Iterator<Item = (usize, f32)>) -> Result<()> {
        for (column, value) in row.filter(|&(_, value)| value != 0.0) {
            if column >= self.dimension {
                return Err(self.outside(self.rows(), column));
            }
            self.columns.push(column as u16);
            self.values.push(value);
        }
        self.starts.push(self.values.len());
        Ok(())
    }

    fn outside(&self, row: usize, column: usize) -> Error {
        Error::Input(format!(
            "the value at row {row}, column {column} lies outside the matrix"
        ))
    }

    /// Gathers the `count` values that `read` gives to its sink. Unless they come row by row, it is called a second time,
    /// which takes less memory than sorting them would.
    pub(super) fn gather<E: From<Error>>(
        [rows, dimension]: [usize; 2],
        count: usize,
        read: impl Fn(&mut Sink) -> std::result::Result<(), E>,
    ) -> std::result::Result<Self, E> {
        limits::check_shape(rows, dimension)?;
        let mut matrix = Self::with_room(dimension, count)?;
        matrix.starts.resize(rows + 1, 0);
        let mut last_row = 0;
        let mut is_in_order = true;
        read(&mut |triplets| {
            for &Triplet { row, column, value } in triplets {
                if row as usize >= rows || column as usize >= dimension {
                    return Err(matrix.outside(row as usize, column as usize));
                }
                is_in_order &= row >= last_row;
                last_row = row;
                matrix.starts[row as usize + 1] += 1;
                matrix.columns.push(column as u16);
                matrix.values.push(value);
            }
            Ok(())
        })?;
        for row in 0..rows {
            matrix.starts[row + 1] += matrix.starts[row];
        }
        if !is_in_order {
            let mut next = matrix.starts.clone();
            read(&mut |triplets| {
                triplets
                    .iter()
                    .try_for_each(|&triplet| matrix.place(triplet, &mut next))
            })?;
        }
        Ok(matrix)
    }

    /// Puts `triplet` in the `next` free place of its row.
    fn place(&mut self, Triplet { row, column, value }: Triplet, next: &mut [usize]) -> Result<()> {
        let row = row as usize;
        if row >= self.rows()
            || column as usize >= self.dimension
            || next[row] == self.starts[row + 1]
        {
            return Err(Error::Input(
                "the matrix changed while it was being read".into(),
            ));
        }
        self.columns[next[row]] = column as u16;
        self.values[next[row]] = value;
        next[row] += 1;
        Ok(())
    }

    /// Writes `row` to `target`, which holds zeros.
    pub(super) fn decode(&self, row: usize, target: &mut [f32]) {
        let span = self.starts[row]..self.starts[row + 1];
        for (&column, value) in self.columns[span.clone()].iter().zip(&self.values[span]) {
            target[usize::from(column)] += value;
        }
    }

    /// The values that are kept.
    pub(super) fn floats(&self) -> &[f32] {
        &self.values
    }
}
