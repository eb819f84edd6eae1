//! Parquet: one file, or a folder of shards as Spark, Ray, DuckDB and Hugging Face datasets write it.

use std::fs::File;
use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use rayon::prelude::*;

use super::arrow_columns::{ArrowColumns, batch_rows};
use super::arrow_numbers::is_number_list;
use super::roles::{Request, Role};
use super::table::{Heading, Table};
use crate::data::files::fault::Reading;
use crate::data::files::folder::Shard;
use crate::data::files::overlap::overlapped;
use crate::limits;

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
    columns: ArrowColumns,
}

impl Footer {
    fn read(path: &Path) -> Reading<Self> {
        let metadata = ArrowReaderMetadata::load(&File::open(path)?, Default::default())?;
        let schema = metadata.schema();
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
        Ok(Self {
            columns: ArrowColumns::new(schema.clone()),
            metadata,
            rows,
            extents,
        })
    }

    /// The values in a usual row of `column`.
    fn length(&self, column: usize) -> usize {
        (self.extents[column].values / self.rows.max(1) as u64) as usize
    }

    fn heading(&self) -> Heading {
        self.columns
            .heading(|column| (self.rows > 0).then(|| self.length(column)))
    }

    /// Readers that each give some of the `used` columns, in batches of the same rows, and can run side by side.
    fn readers(&self, path: &Path, used: &[usize]) -> Reading<Vec<ParquetRecordBatchReader>> {
        let width: usize = used.iter().map(|&column| self.length(column)).sum();
        let rows = batch_rows(width);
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
                self.add_arrays(arrays, &used, place, &footer.columns, request)?;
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
                table.index_range = footer
                    .columns
                    .index_range(footer.rows)
                    .filter(|_| shards.len() == 1);
                table.add_parquet(&shard.path, footer, request)
            })
        })?;
    }
    table.ok_or_else(|| "there are no rows".into())
}
