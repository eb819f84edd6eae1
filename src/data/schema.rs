//! What a data set's features are, and whether two sets can be compared.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Dataset, Scale, Transform};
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

/// Why rows of two schemas cannot be compared. The words do not depend on which is which.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Mismatch {
    /// The two dimensions, and the columns that only one side has.
    Dimension([usize; 2], Vec<String>),
    Extractor([String; 2]),
    /// The columns that only one side has.
    ColumnNames(Vec<String>),
    /// One side's columns were sorted by name, and the other's have no names to sort by.
    ColumnOrder,
    Scale,
}

impl Mismatch {
    /// The cause, with `by_position` as the way to have columns matched by their order.
    fn explain(&self, by_position: &str) -> String {
        match self {
            Self::Dimension([one, other], odd) => {
                let cause = format!("the dimension differs: one has {one} features and the other {other}");
                if odd.is_empty() { cause } else { format!("{cause} (only one has {})", some_of(odd, 5)) }
            }
            Self::Extractor([one, other]) => {
                format!("the feature extractor differs: one has {} and the other {}", printable(one), printable(other))
            }
            Self::ColumnNames(odd) => {
                format!("the column names differ: only one has {}; rename them, or {by_position}", some_of(odd, 5))
            }
            Self::ColumnOrder => {
                format!("one has named columns and the other does not; if their order is the same, {by_position}")
            }
            Self::Scale => {
                "the scale differs: one scales rows and the other columns; pass the same `scale` for both".into()
            }
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.explain("pass `by_position` for both"))
    }
}

impl Schema {
    /// Describes `dataset`, prepared at `scale`.
    pub(crate) fn of(dataset: &Dataset, scale: Scale) -> Self {
        let columns = dataset.columns.as_ref();
        Self {
            dimension: dataset.features.dimension(),
            columns: columns
                .map(|columns| columns.names.clone())
                .unwrap_or_default(),
            reordered: columns.is_some_and(|columns| columns.reordered),
            extractor: dataset.extractor.clone(),
            scale,
        }
    }

    fn columns_not_in(&self, other: &Self) -> Vec<String> {
        let others: BTreeSet<&String> = other.columns.iter().collect();
        self.columns
            .iter()
            .filter(|name| !others.contains(name))
            .cloned()
            .collect()
    }

    /// Why rows of the two cannot be compared, if they cannot.
    pub(crate) fn mismatch(&self, other: &Self) -> Option<Mismatch> {
        // Both sites must give the same explanation, so the two are put in a fixed order.
        let first = self.min(other);
        let second = self.max(other);
        let both_named = !first.columns.is_empty() && !second.columns.is_empty();
        let mut odd = Vec::new();
        if both_named {
            odd.extend(first.columns_not_in(second));
            odd.extend(second.columns_not_in(first));
        }
        if first.dimension != second.dimension {
            return Some(Mismatch::Dimension(
                [first.dimension, second.dimension],
                odd,
            ));
        }
        if let (Some(one), Some(other)) = (&first.extractor, &second.extractor)
            && one != other
        {
            return Some(Mismatch::Extractor([one.clone(), other.clone()]));
        }
        if both_named && first.columns != second.columns {
            return Some(Mismatch::ColumnNames(odd));
        }
        if !both_named && (first.reordered || second.reordered) {
            return Some(Mismatch::ColumnOrder);
        }
        (first.scale != second.scale).then_some(Mismatch::Scale)
    }

    /// Refuses `data` that a model of these features cannot take.
    pub(crate) fn check_model_fits(&self, data: &Dataset) -> Result<()> {
        let Some(mismatch) = self.mismatch(&Self::of(data, self.scale)) else {
            return Ok(());
        };
        let cause = mismatch.explain("make the model again with `by_position`");
        Err(Error::Input(format!(
            "the model and the data do not fit: {cause}"
        )))
    }

    /// The width of a prepared row, and so of a mean.
    pub(crate) fn width(&self) -> usize {
        Transform::width(self.scale, self.dimension)
    }
}
