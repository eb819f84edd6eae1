//! Parquet: one file, or a folder of shards as Spark, Ray and Hugging Face datasets write it.

use std::fs::File;
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_array::{Array, RecordBatch};
use arrow_cast::cast;
use arrow_schema::DataType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use serde_json::Value;

use super::roles::{Header, Role};
use super::table::{Table, Wanted};
use super::{ReadOptions, within_limits};
use crate::error::At;
use crate::math::Matrix;
use crate::names::natural_order;
use crate::text::quoted;
use crate::{Error, Result};

type Decoded<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The Parquet files in and below `folder`, in the order of their names. Markers such as `_SUCCESS` are skipped.
pub(crate) fn shards(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '_'])
    };
    let mut shards = Vec::new();
    for entry in walkdir::WalkDir::new(folder)
        .follow_links(true)
        .into_iter()
        .filter_entry(is_visible)
    {
        let path = entry
            .map_err(|error| Error::in_file(folder, error))?
            .into_path();
        if path.is_file() && is_parquet(&path) {
            shards.push(path);
        }
    }
    shards.sort_by_cached_key(|path| natural_order(&path.to_string_lossy()));
    Ok(shards)
}

pub(super) fn is_parquet(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("parquet") || ending.eq_ignore_ascii_case("pq")
    })
}

pub(super) fn read_parquet(
    shards: &[PathBuf],
    options: &ReadOptions,
    wanted: Wanted,
) -> Result<Table> {
    let mut table = Table {
        place_word: "row",
        ..Table::default()
    };
    for shard in shards {
        let mut partitions = shard
            .parent()
            .into_iter()
            .flatten()
            .filter_map(|folder| Some(folder.to_str()?.split_once('=')?.0));
        if let Some(column) = partitions.find(|column| options.names_a_column(column)) {
            return Err(Error::in_file(
                shard,
                format!(
                    "the {column} column is only in the folders' names; save it without partitioning by it"
                ),
            ));
        }
        let file = File::open(shard).at(shard)?;
        read_shard(file, shards.len() == 1, options, wanted, &mut table)
            .map_err(|cause| Error::in_file(shard, cause))?;
    }
    Ok(table)
}

fn is_number(kind: &DataType) -> bool {
    kind.is_numeric() || *kind == DataType::Boolean
}

fn is_number_list(kind: &DataType) -> bool {
    matches!(kind, DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) if is_number(item.data_type()))
}

/// The feature columns: one list of numbers, or else a column for each feature.
fn feature_columns(header: &Header, kinds: &[&DataType], table: &mut Table) -> Decoded<Vec<usize>> {
    let candidates = header.features();
    let name = |column: usize| quoted(&header.names[column]);
    match candidates
        .iter()
        .copied()
        .filter(|&column| is_number_list(kinds[column]))
        .collect::<Vec<_>>()[..]
    {
        [list] => {
            if candidates.len() > 1 && table.places.is_empty() {
                table.notes.push(format!(
                    "the features are the list column {}; no other column is one",
                    name(list)
                ));
            }
            Ok(vec![list])
        }
        [a, b, ..] => Err(format!(
            "{} and {} are both lists of numbers; `ignore` one",
            name(a),
            name(b)
        )
        .into()),
        [] => match candidates.iter().find(|&&column| !is_number(kinds[column])) {
            Some(&text) => Err(format!(
                "column {} holds {}, not numbers; leave it out with `ignore`, or name it with `id_column`, \
                 `label_column` or `group_column`",
                name(text),
                kinds[text]
            ))?,
            None => {
                table.feature_names = Some(
                    candidates
                        .iter()
                        .map(|&column| header.names[column].clone())
                        .collect(),
                );
                Ok(candidates)
            }
        },
    }
}

fn read_shard(
    file: File,
    is_alone: bool,
    options: &ReadOptions,
    wanted: Wanted,
    table: &mut Table,
) -> Decoded<()> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
    let schema = builder.schema().clone();
    let mut header = Header::new(
        schema
            .fields()
            .iter()
            .map(|field| field.name().clone())
            .collect(),
        options,
    )?;
    // pandas describes its index in the file's metadata, as a column's name or as a range.
    let pandas: Value = schema
        .metadata()
        .get("pandas")
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default();
    for name in pandas["index_columns"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
    {
        if let Some(column) = header
            .named(name)
            .filter(|&column| header.roles[column] == Role::Feature)
        {
            header.roles[column] = Role::Index;
        }
    }
    if !table.heading.is_empty() && table.heading != header.names {
        return Err("its columns differ from those of the first shard".into());
    }
    table.heading.clone_from(&header.names);
    let kinds: Vec<&DataType> = schema
        .fields()
        .iter()
        .map(|field| field.data_type())
        .collect();
    let features = if wanted == Wanted::Data {
        feature_columns(&header, &kinds, table)?
    } else {
        Vec::new()
    };
    within_limits(
        table.places.len() + usize::try_from(builder.metadata().file_metadata().num_rows())?,
        features.len().max(1),
    )?;
    let mut used: Vec<usize> = table
        .text_columns(&header, wanted)
        .iter()
        .map(|text| text.0)
        .chain(features.clone())
        .collect();
    used.sort_unstable();
    let mask = ProjectionMask::roots(builder.parquet_schema(), used.iter().copied());
    let in_batch = |column: usize| used.partition_point(|&other| other < column);
    let mut first = 0;
    for batch in builder.with_projection(mask).build()? {
        let batch = batch?;
        for (column, values) in table.text_columns(&header, wanted) {
            let texts = cast(batch.column(in_batch(column)), &DataType::Utf8)?;
            values.extend(
                texts
                    .as_string::<i32>()
                    .iter()
                    .map(|text| text.unwrap_or("").trim().to_owned()),
            );
        }
        let columns: Vec<usize> = features.iter().map(|&column| in_batch(column)).collect();
        append_features(&batch, &columns, first, &mut table.features)?;
        table
            .places
            .extend((table.places.len() as u64..).take(batch.num_rows()));
        first += batch.num_rows();
    }
    let range = &pandas["index_columns"][0];
    if let Some((start, step)) = range["start"]
        .as_i64()
        .zip(range["step"].as_i64())
        .filter(|&range| is_alone && range != (0, 1))
    {
        table.ids.get_or_insert_with(|| {
            (0..first as i64)
                .map(|row| start.saturating_add(step.saturating_mul(row)).to_string())
                .collect()
        });
    }
    Ok(())
}

/// A null becomes NaN, which the data set's own check then reports with its row and column.
fn numbers(array: &dyn Array) -> Decoded<Vec<f32>> {
    let floats = cast(array, &DataType::Float32)?;
    Ok(floats
        .as_primitive::<Float32Type>()
        .iter()
        .map(|value| value.unwrap_or(f32::NAN))
        .collect())
}

fn append_features(
    batch: &RecordBatch,
    columns: &[usize],
    first: usize,
    features: &mut Matrix,
) -> Decoded<()> {
    let mut push = |row: usize, values: &[f32]| -> Decoded<()> {
        if features.rows() == 0 {
            *features = Matrix::zeros(0, values.len());
        }
        if values.len() != features.cols() {
            Err(format!(
                "row {} is ragged: it has {} numbers, not {}",
                first + row,
                values.len(),
                features.cols()
            ))?;
        }
        features.push(values);
        Ok(())
    };
    if let [column] = *columns
        && is_number_list(batch.column(column).data_type())
    {
        let lists = cast(
            batch.column(column),
            &DataType::new_large_list(DataType::Float32, true),
        )?;
        let lists = lists.as_list::<i64>();
        let values = numbers(lists.values())?;
        return lists
            .offsets()
            .windows(2)
            .enumerate()
            .try_for_each(|(row, ends)| {
                if lists.is_null(row) {
                    Err(format!(
                        "row {} has no features; fill them in or drop the row",
                        first + row
                    ))?;
                }
                push(row, &values[ends[0] as usize..ends[1] as usize])
            });
    }
    let columns = columns
        .iter()
        .map(|&column| numbers(batch.column(column)))
        .collect::<Decoded<Vec<_>>>()?;
    (0..batch.num_rows()).try_for_each(|row| {
        push(
            row,
            &columns.iter().map(|column| column[row]).collect::<Vec<_>>(),
        )
    })
}
