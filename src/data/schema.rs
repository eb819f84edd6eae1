//! What a data set's features are, and whether two sets can be compared.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::dataset::Dataset;
use super::frame::Foreign;
use super::scaling::Scale;
use crate::text::{printable, some_of};
use crate::{Error, Result, codec, limits};

/// This many names in common are no chance, however many other columns there are: two panels of genes, say.
const MANY_SHARED: usize = 20;
/// The columns that a message names.
const SHOWN: usize = 5;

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
    Dimension([usize; 2]),
    Extractor([String; 2]),
    /// The columns that only one side has.
    ColumnNames(Vec<String>),
    /// One side's columns were sorted by name, and the other's have no names to sort by.
    ColumnOrder,
}

/// Only the first few `names` are ever shown.
fn respelt(mut names: Vec<String>, datasets: &[&Dataset]) -> Vec<String> {
    for name in names.iter_mut().take(SHOWN) {
        if let Some(spelling) = datasets.iter().find_map(|dataset| dataset.spelling(name)) {
            *name = spelling.to_owned();
        }
    }
    names
}

impl Mismatch {
    /// The same, with each column as one of the `datasets` spells it.
    fn respelt(self, datasets: &[&Dataset]) -> Self {
        match self {
            Self::ColumnNames(names) => Self::ColumnNames(respelt(names, datasets)),
            other => other,
        }
    }

    fn of_model(&self) -> Error {
        let cause = self.explain("pass `by_position`, both here and when making the model");
        Error::Input(format!("the model and the data do not fit: {cause}"))
    }

    /// The cause, with `by_position` as the way to have columns matched by their order.
    fn explain(&self, by_position: &str) -> String {
        match self {
            Self::Dimension([one, other]) => {
                format!("the dimension differs: one has {one} features and the other {other}")
            }
            Self::Extractor([one, other]) => {
                format!(
                    "the feature extractor differs: one has {} and the other {}",
                    printable(one),
                    printable(other)
                )
            }
            Self::ColumnNames(odd) => {
                format!(
                    "the column names differ: only one has {}; rename them, or {by_position}",
                    some_of(odd, SHOWN)
                )
            }
            Self::ColumnOrder => {
                format!(
                    "one has named columns and the other does not; if their order is the same, {by_position}"
                )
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

    /// The features on which rows of the two can be compared: the columns that both have, scaled by rows if either is.
    pub(crate) fn shared_with(&self, other: &Self) -> std::result::Result<Self, Mismatch> {
        // Both sites must give the same explanation, so the two are put in a fixed order.
        let first = self.min(other);
        let second = self.max(other);
        if let (Some(one), Some(other)) = (&first.extractor, &second.extractor)
            && one != other
        {
            return Err(Mismatch::Extractor([one.clone(), other.clone()]));
        }
        let scale = self.scale.min(other.scale);
        if first.columns.is_empty() || second.columns.is_empty() {
            if first.dimension != second.dimension {
                return Err(Mismatch::Dimension([first.dimension, second.dimension]));
            }
            if first.reordered || second.reordered {
                return Err(Mismatch::ColumnOrder);
            }
            return Ok(Self {
                scale,
                ..self.clone()
            });
        }
        let theirs: BTreeSet<&String> = other.columns.iter().collect();
        let columns: Vec<String> = self
            .columns
            .iter()
            .filter(|name| theirs.contains(name))
            .cloned()
            .collect();
        // A few names in common are more likely chance than the same measurements.
        if 2 * columns.len() < first.columns.len().max(second.columns.len())
            && columns.len() < MANY_SHARED
        {
            return Err(Mismatch::ColumnNames(
                [first.columns_not_in(second), second.columns_not_in(first)].concat(),
            ));
        }
        Ok(Self {
            dimension: columns.len(),
            columns,
            scale,
            ..self.clone()
        })
    }

    /// Refuses two `datasets` whose rows cannot be compared.
    pub(crate) fn check_shared(datasets: [&Dataset; 2]) -> Result<()> {
        let [one, other] = datasets.map(|dataset| Self::of(dataset, Scale::Auto));
        let shared = one.shared_with(&other);
        shared
            .map(drop)
            .map_err(|mismatch| Error::Incompatible(mismatch.respelt(&datasets).to_string()))
    }

    /// How rows of `other` meet these features, which they must share.
    pub(crate) fn foreign(&self, other: &Self) -> Foreign {
        if self.columns.is_empty() || other.columns.is_empty() || self.columns == other.columns {
            return Foreign { columns: None };
        }
        let places: HashMap<&String, usize> = self.columns.iter().zip(0..).collect();
        Foreign {
            columns: Some(
                other
                    .columns
                    .iter()
                    .map(|name| places.get(name).copied())
                    .collect(),
            ),
        }
    }

    /// Says which of these columns `other` lacks, if it lacks any, as the `dataset` at hand spells them.
    pub(crate) fn describe_missing(&self, other: &Self, dataset: &Dataset) -> Option<String> {
        let missing = respelt(self.columns_not_in(other), &[dataset]);
        let is_partial = !other.columns.is_empty() && !missing.is_empty();
        is_partial.then(|| {
            format!(
                "{} of {} columns ({})",
                missing.len(),
                self.dimension,
                some_of(&missing, SHOWN)
            )
        })
    }

    /// How `data` meets a model of these features, unless the model cannot take it.
    pub(crate) fn fit_for_model(&self, data: &Dataset) -> Result<Foreign> {
        let theirs = Self::of(data, self.scale);
        self.shared_with(&theirs)
            .map(|_| self.foreign(&theirs))
            .map_err(|mismatch| mismatch.respelt(&[data]).of_model())
    }

    /// Refuses `data` unless it has just the columns of a model of these features.
    pub(crate) fn check_model_fits(&self, data: &Dataset) -> Result<()> {
        if self.fit_for_model(data)?.columns.is_none() {
            return Ok(());
        }
        let theirs = Self::of(data, self.scale);
        Err(Mismatch::ColumnNames(
            [self.columns_not_in(&theirs), theirs.columns_not_in(self)].concat(),
        )
        .respelt(&[data])
        .of_model())
    }
}
