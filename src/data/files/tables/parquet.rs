//! Parquet: one file, or a folder of shards as Spark, Ray, DuckDB and Hugging Face datasets write it.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::DataType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use rayon::prelude::*;
use serde_json::Value;

use super::arrow_numbers::{is_number, is_number_list, is_spark_vector};
use super::arrow_text::{CellFault, texts};
use super::roles::{Holds, Request, Role};
use super::table::{Heading, Table};
use crate::data::files::fault::Reading;
use crate::data::files::folder::Shard;
use crate::data::files::overlap::overlapped;
use crate::limits;
use crate::text::quoted;

/// About the values in a batch, and the fewest and the most rows.
const BATCH: usize = 1 << 20;
const BATCH_ROWS: (usize, usize) = (256, 8192);

/// What a column's pages unpack to.
#[derive(Clone, Copy, Default)]
struct Extent {
    values: u64,
    bytes: u64,
}

/// What a file's footer says.
struct Footer {
    metadata: ArrowReaderMetadata,
    rows: usize,
    extents: Vec<Extent>,
    /// For each column of Hugging Face's `ClassLabel` codes, their names.
    class_names: HashMap<usize, Vec<String>>,
    /// pandas describes its index as columns' names, or as a range.
    pandas_index: Vec<Value>,
}

impl Footer {
    fn read(path: &Path) -> Reading<Self> {
        let metadata = ArrowReaderMetadata::load(&File::open(path)?, Default::default())?;
        let schema = metadata.schema();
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
        let mut extents = vec![Extent::default(); schema.fields().len()];
        let mut rows = 0usize;
        for group in metadata.metadata().row_groups() {
            rows = rows.saturating_add(group.num_rows().try_into()?);
            for (leaf, chunk) in group.columns().iter().enumerate() {
                let extent = &mut extents[metadata.parquet_schema().get_column_root_idx(leaf)];
                let values = u64::try_from(chunk.num_values())?;
                let bytes = chunk
                    .uncompressed_size()
                    .max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0));
                extent.values = extent.values.saturating_add(values);
                extent.bytes = extent
                    .bytes
                    .saturating_add(u64::try_from(bytes)?.max(values.saturating_mul(4)));
            }
        }
        let pandas_index = described("pandas")["index_columns"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        Ok(Self {
            metadata,
            rows,
            extents,
            class_names,
            pandas_index,
        })
    }

    /// The values in a usual row of `column`.
    fn length(&self, column: usize) -> usize {
        (self.extents[column].values / self.rows.max(1) as u64) as usize
    }

    fn holds(&self, column: usize, kind: &DataType) -> Holds {
        match kind {
            _ if self.class_names.contains_key(&column) && !kind.is_nested() => Holds::Description,
            _ if self.class_names.contains_key(&column) => Holds::Other,
            _ if is_spark_vector(kind) || (is_number_list(kind) && self.rows == 0) => {
                Holds::Lists(usize::MAX)
            }
            _ if is_number_list(kind) => Holds::Lists(self.length(column)),
            _ if is_number(kind) => Holds::Numbers,
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View | DataType::Null => {
                Holds::Text
            }
            DataType::Dictionary(_, values) => self.holds(column, values),
            DataType::FixedSizeBinary(16) => Holds::Description,
            _ if kind.is_temporal() => Holds::Description,
            _ => Holds::Other,
        }
    }

    fn heading(&self) -> Heading {
        let fields = self.metadata.schema().fields();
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
                .map(|(column, field)| self.holds(column, field.data_type()))
                .collect(),
            index: index.collect(),
        }
    }

    /// The ids of the rows, if pandas numbered them other than from 0.
    fn index_range(&self) -> Option<Vec<String>> {
        let range = self.pandas_index.first()?;
        let start = range["start"].as_i64()?;
        let step = range["step"].as_i64()?;
        let ids = (0..self.rows as i64)
            .map(|row| start.saturating_add(step.saturating_mul(row)).to_string());
        ((start, step) != (0, 1)).then(|| ids.collect())
    }

    /// Readers that each give some of the `used` columns, in batches of the same rows, and can run side by side.
    fn readers(&self, path: &Path, used: &[usize]) -> Reading<Vec<ParquetRecordBatchReader>> {
        let width: usize = used.iter().map(|&column| self.length(column)).sum();
        let rows = (BATCH / width.max(1)).clamp(BATCH_ROWS.0, BATCH_ROWS.1);
        let reader = |columns: &[usize]| {
            let mask =
                ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
                File::open(path)?,
                self.metadata.clone(),
            );
            Ok(builder
                .with_projection(mask)
                .with_batch_size(rows)
                .build()?)
        };
        used.chunks(used.len().div_ceil(rayon::current_num_threads()).max(1))
            .map(reader)
            .collect()
    }
}

impl Table {
    /// The columns that are read, in the file's order.
    fn used_columns(&self) -> Vec<usize> {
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
    fn add_arrays(
        &mut self,
        arrays: &[ArrayRef],
        used: &[usize],
        place: usize,
        footer: &Footer,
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
            let names = footer.class_names.get(&text.column).map(Vec::as_slice);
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

    fn add_parquet(&mut self, path: &Path, footer: &Footer, request: Request) -> Reading<()> {
        let used = self.used_columns();
        let mut readers = footer.readers(path, &used)?;
        let fill = |arrays: &mut Vec<ArrayRef>| {
            let batches: Result<Vec<RecordBatch>, _> =
                readers.par_iter_mut().filter_map(Iterator::next).collect();
            let batches = batches.map_err(|error| format!("the file is damaged ({error})"))?;
            *arrays = batches
                .iter()
                .flat_map(RecordBatch::columns)
                .cloned()
                .collect();
            if !arrays.is_empty()
                && (arrays.len() < used.len()
                    || arrays.iter().any(|array| array.len() != arrays[0].len()))
            {
                return Err("the file is damaged: its columns differ in length".into());
            }
            Ok(!arrays.is_empty())
        };
        let mut place = 0;
        overlapped(Vec::new(), fill, |arrays| {
            if let Some(rows) = arrays
                .first()
                .map(|array| array.len())
                .filter(|&rows| rows > 0)
            {
                self.add_arrays(arrays, &used, place, footer, request)?;
                place += rows;
            }
            Ok(())
        })
    }

    /// Refuses files that are past a limit by their `footers`, which all have this table's columns.
    fn check_extent(&self, footers: &[Footer], size: u64) -> Reading<()> {
        let rows = footers
            .iter()
            .fold(0usize, |sum, footer| sum.saturating_add(footer.rows));
        limits::at_most(rows, limits::ROWS, "rows")?;
        let mut bytes = rows as u64 * limits::ROW_BYTES;
        for footer in footers
            .iter()
            .filter(|footer| footer.extents.len() == self.own_columns)
        {
            if let Some(list) = self
                .header
                .column(Role::List)
                .filter(|&list| is_number_list(footer.metadata.schema().field(list).data_type()))
            {
                limits::at_most(footer.length(list), limits::DIMENSION, "features")?;
            }
            bytes = self.used_columns().iter().fold(bytes, |sum, &column| {
                sum.saturating_add(footer.extents[column].bytes)
            });
        }
        Ok(limits::check_expansion(
            size,
            bytes,
            "save it with numpy.save or scipy.sparse.save_npz",
        )?)
    }
}

pub(super) fn read(shards: &[Shard], request: Request) -> Reading<Table> {
    let footers: Vec<Footer> = shards
        .iter()
        .map(|shard| shard.reading(|| Footer::read(&shard.path)))
        .collect::<Reading<_>>()?;
    let size = shards
        .iter()
        .map(|shard| shard.path.metadata().map(|file| file.len()))
        .sum::<std::io::Result<u64>>()?;
    let mut table = None;
    for (number, (shard, footer)) in shards.iter().zip(&footers).enumerate() {
        shard.reading(|| {
            Table::add_shard(&mut table, footer.heading(), shard, request, |table| {
                if number == 0 {
                    table.check_extent(&footers, size)?;
                }
                table.index_range = footer.index_range().filter(|_| shards.len() == 1);
                table.add_parquet(&shard.path, footer, request)
            })
        })?;
    }
    table.ok_or_else(|| "there are no rows".into())
}
