//! One site's rows, with what is known about each.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::details::{Detail, TASK};
use super::features::Features;
use super::source::Source;
use crate::math::Matrix;
use crate::names::{Key, natural_order};
use crate::text::{quoted, some_of, stays_inside};
use crate::{Error, Result, limits};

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
    /// The columns that are no features, such as text and dates. The review shows them.
    pub details: Vec<Detail>,
    /// The file or folder that the rows were read from.
    pub source: Source,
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
    /// The same as the file spells them.
    pub spellings: Vec<String>,
    /// Whether the file has them in another order.
    pub reordered: bool,
}

impl Columns {
    /// Sorts the columns with these `spellings`, and gives the place that each had before.
    pub(crate) fn sorted(spellings: &[&str]) -> (Self, Vec<usize>) {
        let keys: Vec<Key> = spellings.iter().map(|name| Key::of(name)).collect();
        let mut order: Vec<usize> = (0..keys.len()).collect();
        order.sort_by_cached_key(|&column| natural_order(keys[column].as_str()));
        let columns = Self {
            names: order
                .iter()
                .map(|&column| keys[column].as_str().to_owned())
                .collect(),
            spellings: order
                .iter()
                .map(|&column| spellings[column].to_owned())
                .collect(),
            reordered: !order.is_sorted(),
        };
        (columns, order)
    }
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
        dataset.check()?;
        Ok(dataset)
    }

    /// Unlabelled rows whose ids are their numbers from 0.
    pub fn numbered(features: Features) -> Self {
        let ids = (0..features.rows())
            .into_par_iter()
            .with_min_len(TASK)
            .map(|row| row.to_string())
            .collect();
        Self::with_ids(features, ids)
    }

    pub(crate) fn with_ids(features: Features, ids: Vec<String>) -> Self {
        Self {
            ids,
            labels: vec![None; features.rows()],
            features,
            groups: None,
            columns: None,
            details: Vec::new(),
            source: Source::default(),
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

    /// How the user spelt the feature column that two sites know by this `name`.
    pub(crate) fn spelling(&self, name: &str) -> Option<&str> {
        let columns = self.columns.as_ref()?;
        let column = columns.names.iter().position(|other| other == name)?;
        Some(&columns.spellings[column])
    }

    /// A feature column for a message: by its name, or else by its number from 0.
    pub(crate) fn describe_column(&self, column: usize) -> String {
        let name = self
            .columns
            .as_ref()
            .and_then(|columns| columns.spellings.get(column));
        name.map_or(format!("{column} (from 0)"), |name| quoted(name))
    }

    /// What to do about rows that have no labels. They may be in a column of text under another name.
    pub(crate) fn labelling_advice(&self) -> String {
        let names: Vec<String> = self
            .details
            .iter()
            .map(|detail| quoted(&detail.name))
            .collect();
        match names.is_empty() {
            true => "label a few rows of each class".into(),
            false => format!(
                "name the `label_column` if it is one of {}, or else label a few rows of each class",
                some_of(&names, 5)
            ),
        }
    }

    /// The name and the text of each detail that `row` has.
    pub(crate) fn details_of(&self, row: usize) -> impl Iterator<Item = (&str, &str)> {
        let details = self
            .details
            .iter()
            .map(move |detail| (&*detail.name, detail.text(row)));
        details.filter(|(_, text)| !text.is_empty())
    }

    /// Where the row's picture should be, unless its id would lead out of their folder.
    pub(crate) fn picture(&self, row: usize) -> Option<PathBuf> {
        let id = Path::new(&self.ids[row]);
        let folder = self.pictures.as_ref().filter(|_| stays_inside(id))?;
        Some(folder.join(id))
    }

    /// The name of the row's group, if it has one.
    pub(crate) fn group(&self, row: usize) -> Option<&str> {
        Some(self.groups.as_ref()?[row].as_str()).filter(|name| !name.is_empty())
    }

    /// Refuses rows whose file or lent array has not held still.
    pub(crate) fn check_whole(&self) -> Result<()> {
        self.source.check_whole()?;
        self.features.check_unchanged()
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.rows() == 0 {
            return Err(Error::Input("there are no rows".into()));
        }
        limits::check_shape(self.rows(), self.features.dimension())?;
        let Some((row, column)) = self.features.first_non_finite() else {
            return Ok(());
        };
        Err(Error::Input(format!(
            "row {row} (id {}), column {} is missing or not a finite 32-bit number; fill it in or drop the row",
            quoted(&self.ids[row]),
            self.describe_column(column),
        )))
    }
}
