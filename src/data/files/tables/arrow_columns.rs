//! Arrow's columns as a table's, whether they come from Parquet or from memory.

use std::collections::HashMap;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, SchemaRef};
use serde_json::Value;

use super::arrow_numbers::{is_number, is_number_list, is_spark_vector};
use super::arrow_text::{CellFault, texts};
use super::roles::{Holds, Request, Role};
use super::table::{Heading, Table};
use crate::data::files::fault::Reading;
use crate::text::quoted;

/// The rows of this `width` to take at a time, which is about a million values.
pub(super) fn batch_rows(width: usize) -> usize {
    ((1 << 20) / width.max(1)).clamp(256, 8192)
}

/// What a schema says.
pub(super) struct ArrowColumns {
    schema: SchemaRef,
    /// For each column of Hugging Face's `ClassLabel` codes, their names.
    class_names: HashMap<usize, Vec<String>>,
    /// pandas describes its index as columns' names, or as a range.
    pandas_index: Vec<Value>,
}

impl ArrowColumns {
    pub(super) fn new(schema: SchemaRef) -> Self {
        let described = |key: &str| -> Value {
            schema
                .metadata()
                .get(key)
                .and_then(|text| serde_json::from_str(text).ok())
                .unwrap_or_default()
        };
        let hugging_face = described("huggingface");
        let mut class_names = HashMap::new();
        for (column, field) in schema.fields().iter().enumerate() {
            let feature = &hugging_face["info"]["features"][field.name()];
            let names = [feature, &feature["feature"], &feature[0]]
                .into_iter()
                .find_map(|feature| serde_json::from_value(feature["names"].clone()).ok());
            class_names.extend(names.map(|names| (column, names)));
        }
        let pandas_index = described("pandas")["index_columns"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        Self {
            schema,
            class_names,
            pandas_index,
        }
    }

    fn holds(&self, column: usize, kind: &DataType, length: Option<usize>) -> Holds {
        match kind {
            _ if self.class_names.contains_key(&column) && !kind.is_nested() => Holds::Description,
            _ if self.class_names.contains_key(&column) => Holds::Other,
            _ if is_spark_vector(kind) => Holds::Lists(usize::MAX),
            _ if is_number_list(kind) => Holds::Lists(length.unwrap_or(usize::MAX)),
            _ if is_number(kind) => Holds::Numbers,
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View | DataType::Null => {
                Holds::Text
            }
            DataType::Dictionary(_, values) => self.holds(column, values, length),
            DataType::FixedSizeBinary(16) => Holds::Description,
            _ if kind.is_temporal() => Holds::Description,
            _ => Holds::Other,
        }
    }

    /// `length` gives the values in a usual row of a column, if there are rows.
    pub(super) fn heading(&self, length: impl Fn(usize) -> Option<usize>) -> Heading {
        let fields = self.schema.fields();
        let index = self
            .pandas_index
            .iter()
            .filter_map(|name| Some(fields.find(name.as_str()?)?.0));
        Heading {
            place_word: "row",
            names: fields.iter().map(|field| field.name().clone()).collect(),
            holds: fields
                .iter()
                .enumerate()
                .map(|(column, field)| self.holds(column, field.data_type(), length(column)))
                .collect(),
            index: index.collect(),
        }
    }

    /// The ids of these `rows`, if pandas numbered them other than from 0.
    pub(super) fn index_range(&self, rows: usize) -> Option<Vec<String>> {
        let range = self.pandas_index.first()?;
        let start = range["start"].as_i64()?;
        let step = range["step"].as_i64()?;
        let ids =
            (0..rows as i64).map(|row| start.saturating_add(step.saturating_mul(row)).to_string());
        ((start, step) != (0, 1)).then(|| ids.collect())
    }
}

impl Table {
    /// The columns that are read, in the file's order.
    pub(super) fn used_columns(&self) -> Vec<usize> {
        let texts = self
            .texts
            .iter()
            .map(|text| text.column)
            .filter(|&column| column < self.own_columns);
        let mut used: Vec<usize> = texts
            .chain(self.header.all(Role::Feature))
            .chain(self.header.column(Role::List))
            .collect();
        used.sort_unstable();
        used
    }

    /// Adds the rows from this `place` of a file on, given the `arrays` of its `used` columns.
    pub(super) fn add_arrays(
        &mut self,
        arrays: &[ArrayRef],
        used: &[usize],
        place: usize,
        columns: &ArrowColumns,
        request: Request,
    ) -> Reading<()> {
        let array = |column: usize| &arrays[used.partition_point(|&other| other < column)];
        let first = self.rows();
        if let Some(column) = self.header.column(Role::List) {
            self.add_list_rows(array(column), column, place)?;
        } else {
            self.add_rows((place..place + arrays[0].len()).map(|place| place as u64))?;
        }
        if !self.candidates.is_empty() {
            let candidates: Vec<&ArrayRef> = self
                .candidates
                .iter()
                .map(|candidate| array(candidate.column))
                .collect();
            self.fill_candidates(first, &candidates, request.options.decimal)?;
        }
        for text in self
            .texts
            .iter_mut()
            .filter(|text| text.column < self.own_columns)
        {
            let names = columns.class_names.get(&text.column).map(Vec::as_slice);
            let cells = texts(array(text.column), text.role, names).map_err(
                |CellFault { row, fault }| {
                    format!(
                        "row {}, column {}: {fault}",
                        place + row,
                        quoted(&self.header.names[text.column])
                    )
                },
            )?;
            cells
                .iter()
                .for_each(|cell| text.push(cell.unwrap_or_default()));
        }
        Ok(())
    }
}
