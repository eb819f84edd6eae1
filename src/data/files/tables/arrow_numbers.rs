//! An Arrow batch's features: a column each, one column of lists, or one of Spark's vectors.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type};
use arrow_array::{Array, ArrayRef, LargeListArray, StructArray};
use arrow_cast::cast;
use arrow_schema::DataType;
use rayon::prelude::*;

use super::arrow_text::texts;
use super::roles::Role;
use super::table::{Table, ragged_list};
use crate::data::files::fault::Reading;
use crate::data::files::options::Decimal;
use crate::data::sparse::Sparse;

/// Rows that are turned from columns at a time, so that they stay in the processor's cache.
const TURNED: usize = 64;

pub(super) fn is_number(kind: &DataType) -> bool {
    kind.is_numeric() || *kind == DataType::Boolean
}

pub(super) fn is_number_list(kind: &DataType) -> bool {
    matches!(kind, DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) if is_number(item.data_type()))
}

pub(super) fn is_spark_vector(kind: &DataType) -> bool {
    matches!(kind, DataType::Struct(fields) if fields.iter().map(|field| field.name()).eq(["type", "size", "indices", "values"]))
}

/// The values in a usual row of `array`, if it holds lists.
pub(super) fn list_length(array: &dyn Array) -> Option<usize> {
    let rows = array.len().min(TURNED);
    let lists = Lists::of(&array.slice(0, rows)).ok()?;
    lists.items().len().checked_div(rows)
}

/// A null becomes NaN.
fn floats(array: &dyn Array) -> Reading<Cow<'_, [f32]>> {
    let mut values: Cow<[f32]> = match array.data_type() {
        DataType::Float32 => array.as_primitive::<Float32Type>().values()[..].into(),
        DataType::Float64 => array
            .as_primitive::<Float64Type>()
            .values()
            .iter()
            .map(|&value| value as f32)
            .collect(),
        _ => cast(array, &DataType::Float32)?
            .as_primitive::<Float32Type>()
            .values()
            .to_vec()
            .into(),
    };
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        for (value, is_valid) in values.to_mut().iter_mut().zip(nulls) {
            *value = if is_valid { *value } else { f32::NAN };
        }
    }
    Ok(values)
}

/// Lists in one form, whichever Arrow has them in.
struct Lists(LargeListArray);

impl Lists {
    fn of(array: &dyn Array) -> Reading<Self> {
        let (DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _)) =
            array.data_type()
        else {
            return Err(
                "its features are no lists, as those of the folder's first file are".into(),
            );
        };
        Ok(Self(
            cast(array, &DataType::LargeList(item.clone()))?
                .as_list::<i64>()
                .clone(),
        ))
    }

    /// The items of these lists, which may be a slice of many more.
    fn items(&self) -> ArrayRef {
        let offsets = self.0.offsets();
        let [first, end] = [offsets[0], offsets[self.0.len()]].map(|offset| offset as usize);
        self.0.values().slice(first, end - first)
    }

    /// The list of `row`, given the `items` of all.
    fn row<'a, T>(&self, row: usize, items: &'a [T]) -> &'a [T] {
        let offsets = self.0.offsets();
        if self.0.is_null(row) {
            return &[];
        }
        let [first, end] = [row, row + 1].map(|row| (offsets[row] - offsets[0]) as usize);
        &items[first..end]
    }
}

impl Table {
    /// Fills the rows from `first` on from one array for each candidate.
    pub(super) fn fill_candidates(
        &mut self,
        first: usize,
        arrays: &[&ArrayRef],
        chosen: Option<Decimal>,
    ) -> Reading<()> {
        let columns = self
            .candidates
            .par_iter_mut()
            .zip(arrays)
            .map(|(candidate, &array)| {
                let is_number = is_number(array.data_type());
                let cells = (!is_number || candidate.texts.is_some())
                    .then(|| texts(array, Role::Detail, None));
                let cells = cells.transpose().map_err(|fault| fault.fault)?;
                let cells = || cells.iter().flatten().map(Option::unwrap_or_default);
                let values = match is_number {
                    true => floats(array)?,
                    false => (first..)
                        .zip(cells())
                        .map(|(row, cell)| candidate.read(cell.trim(), row, chosen))
                        .collect(),
                };
                candidate.keep_texts(first, cells());
                Ok(values)
            });
        let columns: Vec<Cow<[f32]>> = columns.collect::<Reading<_>>()?;
        let blocks = self.values[first * self.width..].par_chunks_mut(TURNED * self.width);
        blocks.enumerate().for_each(|(block, values)| {
            for (place, column) in columns.iter().enumerate() {
                for (row, &value) in values
                    .chunks_exact_mut(columns.len())
                    .zip(&column[block * TURNED..])
                {
                    row[place] = value;
                }
            }
        });
        Ok(())
    }

    /// Adds a row for each list in `array`, which is this `column`, from this `place` of its file on.
    pub(super) fn add_list_rows(
        &mut self,
        array: &dyn Array,
        column: usize,
        place: usize,
    ) -> Reading<()> {
        if is_spark_vector(array.data_type()) {
            return self.add_vectors(array.as_struct(), column, place);
        }
        let lists = Lists::of(array)?;
        let items = lists.items();
        let items = floats(&items)?;
        self.expect_lists_of(lists.row(0, &items).len())?;
        let first = self.add_rows((place..place + array.len()).map(|place| place as u64))?;
        for row in 0..array.len() {
            let list = lists.row(row, &items);
            if list.is_empty() || list.len() != self.width {
                return Err(format!(
                    "{}: {}",
                    self.describe(first + row, column),
                    ragged_list(list.len(), self.width)
                )
                .into());
            }
            self.values[(first + row) * self.width..][..self.width].copy_from_slice(list);
        }
        Ok(())
    }

    /// Each of Spark's vectors is dense, or sparse with a `size`. The table is kept as its first one is.
    fn add_vectors(&mut self, vectors: &StructArray, column: usize, place: usize) -> Reading<()> {
        let sizes = cast(vectors.column(1), &DataType::Int32)?;
        let sizes = sizes.as_primitive::<Int32Type>();
        let indices = Lists::of(vectors.column(2))?;
        let all_indices = cast(&indices.items(), &DataType::Int32)?;
        let values = Lists::of(vectors.column(3))?;
        let all_values = values.items();
        let all_values = floats(&all_values)?;
        for row in 0..vectors.len() {
            let values = if vectors.is_null(row) {
                &[]
            } else {
                values.row(row, &all_values)
            };
            let indices = indices.row(row, all_indices.as_primitive::<Int32Type>().values());
            let size = (vectors.is_valid(row) && sizes.is_valid(row))
                .then(|| sizes.value(row).max(0) as usize);
            let length = size.unwrap_or(values.len());
            match size {
                Some(size) if self.rows() == 0 => self.sparse = Some(Sparse::new(size)?),
                _ => self.expect_lists_of(length)?,
            }
            let own = self.add_rows(std::iter::once((place + row) as u64))?;
            let width = self
                .sparse
                .as_ref()
                .map_or(self.width, |sparse| sparse.dimension);
            let fits = size.is_none()
                || (indices.len() == values.len()
                    && indices.iter().all(|&index| (index as usize) < width));
            if length == 0 || length != width {
                return Err(format!(
                    "{}: {}",
                    self.describe(own, column),
                    ragged_list(length, width)
                )
                .into());
            } else if !fits {
                return Err(format!(
                    "{}: the vector's indices do not fit it",
                    self.describe(own, column)
                )
                .into());
            }
            let place_of = |item: usize| {
                if size.is_some() {
                    indices[item] as usize
                } else {
                    item
                }
            };
            let entries = values
                .iter()
                .enumerate()
                .map(|(item, &value)| (place_of(item), value));
            match &mut self.sparse {
                Some(sparse) => sparse.push(entries)?,
                None => entries.for_each(|(place, value)| self.values[own * width + place] = value),
            }
        }
        Ok(())
    }
}
