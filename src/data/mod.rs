//! Rows and their labels, read from files as people have them.

mod delimited;
mod features;
mod frame;
mod header_line;
mod labels;
mod numbers;
mod parquet;
mod read;
mod roles;
mod scaling;
mod schema;
mod table;
mod tensor;
mod vocabulary;
mod wild;

use std::collections::HashMap;
use std::path::PathBuf;

pub(crate) use self::parquet::shards;
pub use features::Features;
pub(crate) use frame::{Foreign, Frame};
pub use numbers::Decimal;
pub(crate) use read::{Extractor, read_each};
pub use read::{LineUp, ReadOptions, read};
pub use scaling::Scale;
pub(crate) use scaling::Transform;
pub use schema::Schema;
pub(crate) use tensor::{write_npy_header, write_npy_rows};
pub use vocabulary::Naming;
pub(crate) use vocabulary::Vocabulary;
pub(crate) use wild::{Fences, Oddity};

use crate::math::Matrix;
use crate::text::quoted;
use crate::{Error, Result, limits};

/// A value, or what is wrong with a file. The caller adds the file's name.
type Reading<T> = std::result::Result<T, String>;

/// One site's rows. Nothing in it is ever sent. Clones share the features.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// A row of numbers for each id.
    pub features: Features,
    /// Each row's id. No two are equal.
    pub ids: Vec<String>,
    /// Each row's given label, as written.
    pub labels: Vec<Option<String>>,
    /// Each row's group (patient, person, track), if the data has groups. An empty one is a group of its own.
    pub groups: Option<Vec<String>>,
    /// The feature columns' names, if they have any.
    pub columns: Option<Columns>,
    /// What made the features, if that is known.
    pub extractor: Option<String>,
    /// The folder that the ids are paths in, if the rows are pictures.
    pub pictures: Option<PathBuf>,
    /// The rows whose labels came from a review file.
    pub reviewed: Vec<usize>,
    /// Readings that the user should know about, such as a column left out.
    pub notes: Vec<String>,
}

/// Named feature columns, sorted by name so that two sites' orders agree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Columns {
    /// The names, without letter case or spacing, unless they are all numbers.
    pub names: Vec<String>,
    /// Whether the file has them in another order.
    pub reordered: bool,
}

impl Dataset {
    /// Rows held in memory, numbered from 0, with one optional label each.
    pub fn from_matrix(features: Matrix, labels: Vec<Option<String>>) -> Result<Self> {
        if labels.len() != features.rows() {
            return Err(Error::Input(format!(
                "{} labels for {} rows",
                labels.len(),
                features.rows()
            )));
        }
        let dataset = Self {
            labels,
            ..Self::numbered(features.into())
        };
        dataset.check().map_err(Error::Input)?;
        Ok(dataset)
    }

    /// Unlabelled rows whose ids are their numbers from 0.
    pub fn numbered(features: Features) -> Self {
        Self {
            ids: (0..features.rows()).map(|row| row.to_string()).collect(),
            labels: vec![None; features.rows()],
            features,
            groups: None,
            columns: None,
            extractor: None,
            pictures: None,
            reviewed: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.features.rows()
    }

    /// A number for each row, equal for the rows of one group.
    pub(crate) fn group_numbers(&self) -> Vec<u32> {
        let Some(groups) = &self.groups else {
            return (0..self.rows() as u32).collect();
        };
        let mut first = HashMap::new();
        (0..)
            .zip(groups)
            .map(|(row, name)| {
                if name.is_empty() {
                    row
                } else {
                    *first.entry(name).or_insert(row)
                }
            })
            .collect()
    }

    fn check(&self) -> std::result::Result<(), String> {
        if self.rows() == 0 {
            return Err("there are no rows".into());
        }
        within_limits(self.rows(), self.features.dimension()).map_err(|error| error.to_string())?;
        match self.features.first_non_finite() {
            None => Ok(()),
            Some((row, column)) => Err(format!(
                "row {row} (id {}), column {} is missing or not a finite 32-bit number; fill it in or drop the row",
                quoted(&self.ids[row]),
                self.columns
                    .as_ref()
                    .and_then(|columns| columns.names.get(column))
                    .map_or(column.to_string(), |name| quoted(name)),
            )),
        }
    }
}

fn within_limits(rows: usize, dimension: usize) -> Result<()> {
    if dimension == 0 {
        return Err(Error::Input("there are no feature columns".into()));
    }
    limits::at_most(rows, limits::ROWS, "rows")?;
    limits::at_most(dimension, limits::DIMENSION, "features")
}
