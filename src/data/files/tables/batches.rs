//! A table that the caller holds in memory, as Arrow's batches.

use arrow_array::{ArrayRef, RecordBatch};

use super::arrow_columns::{ArrowColumns, batch_rows};
use super::arrow_numbers::list_length;
use super::roles::Request;
use super::table::Table;
use crate::data::files::fault::Reading;
use crate::data::files::folder::Shard;
use crate::limits;

pub(in crate::data::files) fn read_batches(
    batches: &[RecordBatch],
    request: Request,
) -> Reading<Table> {
    let first = batches
        .iter()
        .find(|batch| batch.num_rows() > 0)
        .ok_or("there are no rows")?;
    if batches
        .iter()
        .any(|batch| batch.schema().fields() != first.schema().fields())
    {
        return Err("its batches differ in their columns".into());
    }
    let rows = batches.iter().map(RecordBatch::num_rows).sum();
    limits::at_most(rows, limits::ROWS, "rows")?;
    let columns = ArrowColumns::new(first.schema());
    let length = |column: usize| list_length(first.column(column)).unwrap_or(1);
    let heading = columns.heading(|column| Some(length(column)));

    let mut table = Table::new(heading, &Shard::default(), request)?;
    table.index_range = columns.index_range(rows);
    let used = table.used_columns();
    if used.is_empty() {
        return Err("there are no feature columns".into());
    }
    let step = batch_rows(used.iter().map(|&column| length(column)).sum());
    for batch in batches {
        for start in (0..batch.num_rows()).step_by(step) {
            let count = step.min(batch.num_rows() - start);
            let arrays: Vec<ArrayRef> = used
                .iter()
                .map(|&column| batch.column(column).slice(start, count))
                .collect();
            table.add_arrays(&arrays, &used, table.rows(), &columns, request)?;
        }
    }
    Ok(table)
}
