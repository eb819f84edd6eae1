//! Matrices that the caller holds in memory, described as NumPy and SciPy do.

use std::fmt;
use std::ops::Range;

use npyz::DType;

use super::named::NamedColumns;
use super::npy::element_of;
use super::shapes::rows_and_dimension;
use crate::data::dataset::Columns;
use crate::data::dense::{Dense, Element, Layout, Numbers};
use crate::data::features::Features;
use crate::data::files::fault::Reading;
use crate::data::files::options::ReadOptions;
use crate::data::lent::{Lent, Memory};
use crate::data::sparse::Sparse;

const UNFIT: &str = "the arrays of this sparse matrix do not fit together";

/// An array in the caller's memory.
#[derive(Clone)]
pub struct HeldArray {
    /// From its first number to its last.
    pub memory: Memory,
    /// The type of its numbers, such as `<f4`.
    pub number_type: String,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The bytes from one number to the next along each axis.
    pub strides: Vec<usize>,
}

impl fmt::Debug for HeldArray {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?} of {}", self.shape, self.number_type)
    }
}

/// A matrix in the caller's memory.
#[derive(Clone, Debug)]
pub enum HeldMatrix {
    /// Every value. It is not copied, so work fails if it changes meanwhile.
    Dense(HeldArray),
    /// SciPy's CSR form. It is copied, at six bytes a value.
    Sparse {
        /// The number of columns.
        dimension: usize,
        /// Where each row starts among the values, and where the last ends.
        starts: HeldArray,
        /// Each value's column.
        columns: HeldArray,
        /// The values.
        values: HeldArray,
    },
}

/// An array whose every number lies within its memory.
struct Checked<'a> {
    bytes: &'a [u8],
    element: Element,
    /// The numbers from one to the next along each axis.
    steps: Vec<usize>,
}

impl HeldArray {
    fn check(&self) -> Reading<Checked<'_>> {
        let element = element_of(DType::Plain(self.number_type.parse()?))?;
        let bytes = (*self.memory).as_ref();
        let mut steps = Vec::new();
        let mut extent = element.bytes;
        let mut is_regular = self.shape.len() == self.strides.len()
            && bytes.as_ptr().addr().is_multiple_of(element.bytes)
            && bytes.len().is_multiple_of(element.bytes);
        for (&length, &stride) in self.shape.iter().zip(&self.strides) {
            let stride = if length > 1 { stride } else { element.bytes };
            is_regular &= stride > 0 && stride.is_multiple_of(element.bytes);
            extent = extent.saturating_add(stride.saturating_mul(length.saturating_sub(1)));
            steps.push(stride / element.bytes);
        }
        if !self.shape.contains(&0) && (!is_regular || extent > bytes.len()) {
            return Err("the array's strides do not fit its memory; give a copy".into());
        }
        Ok(Checked {
            bytes,
            element,
            steps,
        })
    }

    /// The length of an array that must have one axis.
    fn length(&self) -> Reading<usize> {
        match self.shape[..] {
            [length] => Ok(length),
            _ => Err(UNFIT.into()),
        }
    }
}

impl Checked<'_> {
    /// Fills `target` with the numbers in `span` of an array with one axis.
    fn read<T: Clone + Default>(
        &self,
        span: Range<usize>,
        target: &mut Vec<T>,
        cast: impl Fn(f64) -> T,
    ) {
        target.clear();
        target.resize(span.len(), T::default());
        if !span.is_empty() {
            let first = span.start * self.steps[0] * self.element.bytes;
            self.element
                .decode(&self.bytes[first..], self.steps[0], target, cast);
        }
    }
}

fn lend(array: &HeldArray, rows: usize, order: Vec<usize>) -> Reading<Dense> {
    let Checked { element, steps, .. } = array.check()?;
    let layout = Layout {
        element,
        ..Layout::of_floats(rows, order.len())
    };
    let lent = Lent::new(array.memory.clone(), [steps[0], steps[1]], order);
    Ok(Dense {
        numbers: Numbers::Lent(lent),
        layout,
    })
}

fn copy_sparse(
    dimension: usize,
    [starts, columns, values]: [&HeldArray; 3],
    order: &[usize],
) -> Reading<Sparse> {
    // A negative index becomes one that is too large, and so is refused.
    let index = |value: f64| {
        if value < 0.0 {
            usize::MAX
        } else {
            value as usize
        }
    };
    let count = values.length()?.min(columns.length()?);
    let mut row_starts = Vec::new();
    starts
        .check()?
        .read(0..starts.length()?, &mut row_starts, index);
    if !row_starts.is_sorted() || row_starts.last().is_none_or(|&end| end > count) {
        return Err(UNFIT.into());
    }
    let mut places = vec![None; dimension];
    for (place, &column) in order.iter().enumerate() {
        places[column] = Some(place);
    }
    let mut matrix = Sparse::with_room(order.len(), count)?;
    let [columns, values] = [columns.check()?, values.check()?];
    let mut row_columns = Vec::new();
    let mut row_values = Vec::new();
    for (row, ends) in row_starts.windows(2).enumerate() {
        columns.read(ends[0]..ends[1], &mut row_columns, index);
        values.read(ends[0]..ends[1], &mut row_values, |value| value as f32);
        if row_columns.iter().any(|&column| column >= dimension) {
            return Err(format!("a value of row {row} lies outside the matrix").into());
        }
        let entries = row_columns.iter().zip(&row_values);
        matrix.push(entries.filter_map(|(&column, &value)| Some((places[column]?, value))))?;
    }
    Ok(matrix)
}

impl HeldMatrix {
    fn shape(&self) -> Vec<usize> {
        match self {
            Self::Dense(array) => array.shape.clone(),
            Self::Sparse {
                dimension, starts, ..
            } => {
                vec![
                    starts.shape.iter().product::<usize>().saturating_sub(1),
                    *dimension,
                ]
            }
        }
    }

    /// Its rows, with the columns sorted by their `names` if they have any.
    pub(in crate::data::files) fn features(
        &self,
        names: Option<&[String]>,
        options: &ReadOptions,
    ) -> Reading<(Features, Option<Columns>)> {
        let [rows, dimension] = rows_and_dimension(&self.shape())?;
        let NamedColumns {
            columns: named,
            order,
        } = match names {
            Some(names) if names.len() != dimension => {
                return Err(
                    format!("there are {} names for {dimension} columns", names.len()).into(),
                );
            }
            Some(names) => NamedColumns::new(names.iter().map(String::as_str), options),
            None if options.ignore.is_empty() => NamedColumns {
                columns: None,
                order: (0..dimension).collect(),
            },
            None => {
                return Err(
                    "`ignore` needs columns that have names; slice the matrix instead".into(),
                );
            }
        };
        if order.is_empty() {
            return Err("there are no feature columns".into());
        }
        let features = match self {
            Self::Dense(array) => Features::dense(lend(array, rows, order)?),
            Self::Sparse {
                starts,
                columns,
                values,
                ..
            } => Features::sparse(copy_sparse(dimension, [starts, columns, values], &order)?),
        };
        Ok((features, named))
    }
}
