//! Files that hold a table. Each reader fills a [`Table`], and `settle` then decides what its columns are.

mod annotations;
mod arrow_columns;
mod arrow_numbers;
mod arrow_text;
mod batches;
mod candidate;
mod delimited;
mod first_line;
mod gaps;
mod header_line;
mod identifiers;
mod json_lines;
mod lines;
mod markers;
mod numbers;
mod padded;
mod parquet;
mod records;
mod roles;
mod separators;
mod settle;
mod sheet;
mod table;
mod totals;
mod workbook;

pub(super) use self::annotations::Annotations;
pub(super) use self::batches::read_batches;
pub(super) use self::markers::{is_missing_marker, is_placeholder};
pub(super) use self::roles::{Request, Wanted, check_chosen_names};
pub(super) use self::settle::{Settled, settle};
pub(super) use self::table::Table;
use super::fault::Reading;
use super::folder::Shard;
use super::form::Form;
use super::options::ReadOptions;

/// Reads the table that `shards` of this `form` make up together.
pub(super) fn read(form: Form, shards: &[Shard], request: Request) -> Reading<Table> {
    let table = read_once(form, shards, request)?;
    let Some(decimal) = table.proven_separator() else {
        return Ok(table);
    };
    drop(table);
    let options = &ReadOptions {
        decimal: Some(decimal),
        ..request.options.clone()
    };
    read_once(form, shards, Request { options, ..request })
}

fn read_once(form: Form, shards: &[Shard], request: Request) -> Reading<Table> {
    match form {
        Form::Parquet => parquet::read(shards, request),
        Form::Workbook => workbook::read(&shards[0], request),
        Form::JsonLines => json_lines::read(shards, request),
        Form::Delimited => delimited::read(shards, request),
        Form::Npy | Form::Npz | Form::Safetensors | Form::Market => Err(
            "it is a matrix, and labels come in a table; save them as CSV with the header id,label"
                .into(),
        ),
    }
}
