//! A table's columns, sorted into features and what is said about each row.

use std::collections::HashSet;
use std::path::Path;

use csv::StringRecord;

use super::delimited::Sheet;
use super::numbers::{Numbers, value_of};
use super::roles::{Header, Role};
use super::{Columns, ReadOptions, within_limits};
use crate::math::Matrix;
use crate::names::{Key, natural_order};
use crate::text::{from_spreadsheet, quoted};
use crate::{Error, Result};

/// A file is read either for its rows, or only for what it says about rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Data,
    Labels,
}

/// The columns of one table. Each that is present has an entry for every row.
#[derive(Default)]
pub(super) struct Table {
    /// Every column's name, as written.
    pub heading: Vec<String>,
    /// Each row's line in a text file, or its number from 0 in Parquet.
    pub places: Vec<u64>,
    pub place_word: &'static str,
    pub ids: Option<Vec<String>>,
    /// Whether they come from pandas' index or R's row names.
    pub ids_are_index: bool,
    pub labels: Option<Vec<String>>,
    pub groups: Option<Vec<String>>,
    /// The `origin` column of a file that colabel wrote.
    pub origins: Option<Vec<String>>,
    pub features: Matrix,
    /// Whether the file starts with data, so that its columns' names are only their numbers.
    pub lacks_header: bool,
    /// The features' names, unless they are one list.
    pub feature_names: Option<Vec<String>>,
    pub notes: Vec<String>,
}

impl Table {
    pub(crate) fn place(&self, row: usize) -> String {
        format!("{} {}", self.place_word, self.places[row])
    }

    /// Each text column that `header` has, with the list that its values go to.
    pub(crate) fn text_columns(
        &mut self,
        header: &Header,
        wanted: Wanted,
    ) -> Vec<(usize, &mut Vec<String>)> {
        self.ids_are_index = header.column(Role::Id).is_none();
        let is_named_index = |&column: &usize| {
            header.roles[column] == Role::Index
                && header.names[column].chars().all(char::is_alphabetic)
        };
        let named_index = (0..header.names.len())
            .filter(is_named_index)
            .find(|&column| !header.names[column].is_empty());
        let note = named_index.map(|column| {
            format!(
                "column {} is taken for the table's index, so it is no feature",
                quoted(&header.names[column])
            )
        });
        self.notes
            .extend(note.filter(|note| !self.notes.contains(note)));
        let origin = header
            .named("origin")
            .filter(|_| wanted == Wanted::Labels && header.named("confidence").is_some());
        [
            (header.id_column(), &mut self.ids),
            (header.column(Role::Label), &mut self.labels),
            (header.column(Role::Group), &mut self.groups),
            (origin, &mut self.origins),
        ]
        .into_iter()
        .filter_map(|(column, values)| Some((column?, values.get_or_insert_default())))
        .collect()
    }

    /// Whether a column numbers the rows: it counts up, or it comes first under the name that R or pandas gives
    /// old row numbers and holds a different whole number in each row.
    fn numbers_rows(&self, column: usize, key: &str) -> bool {
        let values = || self.features.iter().map(|row| row[column]);
        let first = self.features[(0, column)];
        let counts = (first == 0.0 || first == 1.0)
            && values()
                .enumerate()
                .all(|(row, value)| value == first + row as f32);
        let mut seen = HashSet::new();
        let is_old_index = column == 0 && ["x", "row", "rowid"].contains(&key);
        counts
            || (is_old_index
                && values().all(|value| {
                    value >= 0.0 && value.fract() == 0.0 && seen.insert(value.to_bits())
                }))
    }

    /// Drops columns that only number the rows, and sorts the rest by name.
    pub(crate) fn settle_columns(&mut self, options: &ReadOptions) -> Option<Columns> {
        let names = self.feature_names.take()?;
        let keys: Vec<String> = names
            .iter()
            .map(|name| Key::of(name).as_str().to_owned())
            .collect();
        let (counters, mut kept): (Vec<usize>, Vec<usize>) =
            (0..names.len()).partition(|&column| {
                self.features.rows() >= 8 && self.numbers_rows(column, &keys[column])
            });
        self.notes.extend(counters.iter().map(|&c| {
            format!(
                "column {} only counts the rows, so it is no feature",
                quoted(&names[c])
            )
        }));
        let may_be_labels = |&&column: &&usize| {
            self.labels.is_none() && ["labels", "target", "class"].contains(&keys[column].as_str())
        };
        let hint = |&column: &usize| {
            format!(
                "column {} is read as a feature; if it holds the labels, pass `label_column`",
                quoted(&names[column])
            )
        };
        self.notes.extend(kept.iter().find(may_be_labels).map(hint));
        let by_name = !options.by_position && !self.lacks_header;
        if by_name {
            kept.sort_by_cached_key(|&column| natural_order(&keys[column]));
        }
        if !kept.iter().copied().eq(0..names.len()) {
            self.features = Matrix::from_fn(self.features.rows(), kept.len(), |row, j| {
                self.features[(row, kept[j])]
            });
        }
        // Names are sent to the peer, and numbers other than 0, 1, 2 could be a row that was taken for the header.
        let is_ordinal = |key: &String| {
            key.parse::<usize>()
                .is_ok_and(|number| number <= 2 * keys.len())
        };
        let may_be_a_row =
            keys.iter().all(|key| value_of(key).is_some()) && !keys.iter().all(is_ordinal);
        let names = kept
            .iter()
            .filter(|_| !may_be_a_row)
            .map(|&column| keys[column].clone())
            .collect();
        by_name.then(|| Columns {
            names,
            reordered: !kept.is_sorted(),
        })
    }
}

/// Reads a table with commas, semicolons or tabs.
pub(super) fn read_text(path: &Path, options: &ReadOptions, wanted: Wanted) -> Result<Table> {
    let mut sheet = Sheet::open(path, options)?;
    let columns = if wanted == Wanted::Data {
        sheet.header.features()
    } else {
        Vec::new()
    };
    let heading = sheet.header.names.clone();
    let mut table = Table {
        place_word: "line",
        features: Matrix::zeros(0, columns.len()),
        lacks_header: !sheet.has_names,
        feature_names: Some(
            columns
                .iter()
                .map(|&column| heading[column].clone())
                .collect(),
        ),
        notes: (!sheet.has_names)
            .then(|| {
                "the first line holds numbers, so it is read as a row and not as a header"
                    .to_owned()
            })
            .into_iter()
            .collect(),
        ..Table::default()
    };
    if let Some(column) = columns.iter().find(|&&column| heading[column].is_empty()) {
        return Err(Error::in_file(
            path,
            format!("column {} has no name; name it or remove it", column + 1),
        ));
    }
    let mut numbers = Numbers::new(options.decimal, sheet.delimiter);
    let mut record = StringRecord::new();
    let mut places = Vec::new();
    let mut features = Matrix::zeros(0, columns.len());
    let mut row = Vec::new();
    let mut texts = table.text_columns(&sheet.header, wanted);
    let optional =
        usize::from(wanted == Wanted::Labels && sheet.header.roles.last() == Some(&Role::Label));
    while let Some(line) = sheet.next(&mut record, optional)? {
        within_limits(places.len() + 1, columns.len().max(1))
            .map_err(|error| Error::in_file(path, error))?;
        places.push(line);
        for (column, values) in &mut texts {
            values.push(from_spreadsheet(record[*column].trim()).to_owned());
        }
        row.clear();
        for &column in &columns {
            let place = |cause| {
                Error::in_file(
                    path,
                    format!("line {line}, column {}: {cause}", quoted(&heading[column])),
                )
            };
            row.push(numbers.parse(record[column].trim(), line).map_err(place)?);
        }
        features.push(&row);
    }
    numbers
        .finish()
        .map_err(|cause| Error::in_file(path, cause))?;
    Ok(Table {
        heading,
        places,
        features,
        ..table
    })
}
