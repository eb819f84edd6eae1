//! The cell table: all that a session knows of a site's data.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Scale, Transform};
use crate::data::Dataset;
use crate::math::Matrix;
use crate::names::{Key, Label};
use crate::text::{printable, some_of};
use crate::{Error, Result, codec, limits};

/// What the features are. Two sites can work together only if theirs agree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Schema {
    /// The number of features.
    pub dimension: usize,
    /// The columns' names in sorted order, if they have names.
    #[serde(deserialize_with = "codec::bounded::<{ limits::DIMENSION }, _, _>")]
    pub columns: Vec<String>,
    /// Whether sorting them changed the file's order.
    pub reordered: bool,
    /// What made the features, if that is known.
    pub extractor: Option<String>,
    /// How rows are prepared.
    pub scale: Scale,
}

impl Schema {
    /// Describes `dataset`, prepared at `scale`.
    pub fn of(dataset: &Dataset, scale: Scale) -> Self {
        Self {
            dimension: dataset.features.dimension(),
            columns: dataset.columns.as_ref().map(|columns| columns.names.clone()).unwrap_or_default(),
            reordered: dataset.columns.as_ref().is_some_and(|columns| columns.reordered),
            extractor: dataset.extractor.clone(),
            scale,
        }
    }

    /// Why rows of the two cannot be compared, if they cannot. The words do not depend on which is which.
    pub fn mismatch(&self, other: &Self) -> Option<String> {
        let (a, b) = if self <= other { (self, other) } else { (other, self) };
        let only_in = |mine: &Self, theirs: &Self| -> Vec<String> {
            let theirs: BTreeSet<&String> = theirs.columns.iter().collect();
            mine.columns.iter().filter(|name| !theirs.contains(name)).cloned().collect()
        };
        let odd = [only_in(a, b), only_in(b, a)].concat();
        let both_named = !a.columns.is_empty() && !b.columns.is_empty();
        Some(match (&a.extractor, &b.extractor) {
            _ if a.dimension != b.dimension => {
                let odd = if both_named { format!(" (only one has {})", some_of(&odd, 5)) } else { String::new() };
                format!("the dimension differs: one has {} features and the other {}{odd}", a.dimension, b.dimension)
            }
            (Some(x), Some(y)) if x != y => {
                format!("the feature extractor differs: one has {} and the other {}", printable(x), printable(y))
            }
            _ if both_named && a.columns != b.columns => format!(
                "the column names differ: only one has {}; rename them, or pass --by-position for both",
                some_of(&odd, 5)
            ),
            _ if !both_named && (a.reordered || b.reordered) => {
                "one has named columns and the other does not; if their order is the same, pass --by-position for both"
                    .into()
            }
            _ if a.scale != b.scale => {
                "the scale differs: one scales rows and the other columns; pass the same --scale for both".into()
            }
            _ => return None,
        })
    }

    /// Refuses `data` that a model of these features cannot take.
    pub fn check_model_fits(&self, data: &Self) -> Result<()> {
        let Some(cause) = self.mismatch(data) else { return Ok(()) };
        let cause = cause.replace("pass --by-position for both", "make the model again with --by-position");
        Err(Error::Input(format!("the model and the data do not fit: {cause}")))
    }

    /// The width of a prepared row, and so of a mean.
    pub fn width(&self) -> usize {
        Transform::width(self.scale, self.dimension)
    }
}

/// Which of a book's cells make a table, and with what labels. The journal keeps it in the table's place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    pub(super) cells: Vec<u32>,
    pub(super) labels: Vec<Option<Label>>,
    pub(super) classes: Vec<String>,
    pub(super) withheld: BTreeSet<Key>,
    pub(super) schema: Schema,
}

impl Recipe {
    /// Whether it keeps every class private that `other` does.
    pub fn is_as_private_as(&self, other: &Self) -> bool {
        self.withheld.is_superset(&other.withheld)
    }
}

/// Each cell's mean, size and label. Only a [`Book`](super::Book) can make one.
#[derive(Clone, Debug, PartialEq)]
pub struct CellTable {
    pub(super) means: Matrix,
    pub(super) sizes: Vec<u32>,
    pub(super) recipe: Recipe,
}

impl CellTable {
    /// The mean of each cell's prepared rows.
    pub fn means(&self) -> &Matrix {
        &self.means
    }

    /// The distinct rows in each cell.
    pub fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    /// Each cell's label. A cell has none if its rows have none, or if theirs conflict.
    pub fn labels(&self) -> &[Option<Label>] {
        &self.recipe.labels
    }

    /// The names of the classes that label a cell, in the order of their keys.
    pub fn classes(&self) -> &[String] {
        &self.recipe.classes
    }

    /// Whether the site keeps this class to itself, so that a session must treat it as one that is not here.
    pub fn withholds(&self, class: &Key) -> bool {
        self.recipe.withheld.contains(class)
    }

    /// What the features are.
    pub fn schema(&self) -> &Schema {
        &self.recipe.schema
    }

    /// What rebuilds this table from its book.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }
}
