//! The settings of training and adaptation. A recipe supplies each value that is not given.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const BATCH_SIZE: usize = 64;
const OMEGA: f64 = 0.55;
const PAPER_EPOCHS: usize = 50;
const MOST_EPOCHS: usize = 100_000;
/// The steady recipe counts steps, as ten epochs are too few on small data and more than needed on large.
const STEADY_EPOCHS: usize = 10;
const STEADY_STEPS: RangeInclusive<usize> = 500..=20_000;

/// A set of defaults. docs/glc.md gives the differences and their reasons.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Recipe {
    /// Made for frozen features: more training does not make it drift.
    #[default]
    Steady,
    /// As in the paper, with its constants for Office-31.
    Paper,
}

impl Recipe {
    fn pick<T>(self, steady: T, paper: T) -> T {
        if self == Self::Steady { steady } else { paper }
    }

    /// The length of a run whose epochs have `batches` steps each.
    fn steps(self, epochs: Option<usize>, batches: usize) -> usize {
        let steady = (STEADY_EPOCHS * batches).clamp(*STEADY_STEPS.start(), *STEADY_STEPS.end());
        epochs.map_or(self.pick(steady, PAPER_EPOCHS * batches), |epochs| {
            epochs * batches
        })
    }
}

/// How a source model is trained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainSettings {
    /// The defaults for training the source model.
    pub recipe: Recipe,
    /// Passes over the labelled rows (steady: 10, within 500 to 20,000 steps; paper: 50).
    pub epochs: Option<usize>,
    /// Rows in one step.
    pub batch_size: usize,
    /// The learning rate at the start.
    pub learning_rate: f64,
    /// The share of each label that is spread over all classes.
    pub label_smoothing: f64,
    /// The share of features hidden in each step (steady: columns / 256, at most 0.5; paper: 0).
    pub dropout: Option<f64>,
    /// The normalised entropy from which the source model calls a row unknown.
    pub omega: f64,
    /// The seed of the initial weights and the batches.
    pub seed: u64,
}

impl Default for TrainSettings {
    fn default() -> Self {
        Self {
            recipe: Recipe::Steady,
            epochs: None,
            batch_size: BATCH_SIZE,
            learning_rate: 1e-2,
            label_smoothing: 0.1,
            dropout: None,
            omega: OMEGA,
            seed: 0,
        }
    }
}

impl TrainSettings {
    /// Names the first setting that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        within("source_epochs", self.epochs, 1..=MOST_EPOCHS)?;
        within("source_batch_size", Some(self.batch_size), 2..=65_536)?;
        within(
            "source_learning_rate",
            Some(self.learning_rate),
            1e-9..=10.0,
        )?;
        within("label_smoothing", Some(self.label_smoothing), 0.0..=0.9)?;
        within("dropout", self.dropout, 0.0..=0.9)?;
        within("source_omega", Some(self.omega), 0.0..=1.0)
    }

    /// The number of steps of training on `rows` rows.
    pub(crate) fn steps(&self, rows: usize) -> usize {
        self.recipe
            .steps(self.epochs, (rows / self.batch_size.max(1)).max(1))
    }

    /// The dropout rate for rows of `dimension` features. Narrow rows have few to spare.
    pub(crate) fn dropout(&self, dimension: usize) -> f64 {
        self.dropout
            .unwrap_or(self.recipe.pick((dimension as f64 / 256.0).min(0.5), 0.0))
    }
}

/// How a model is adapted to unlabelled rows. The paper's ablation (Table 6) is `eta` or `local_weight` at 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AdaptSettings {
    /// The method and defaults for adaptation.
    pub recipe: Recipe,
    /// Passes over the rows (steady: 10, within 500 to 20,000 steps; paper: 50).
    pub epochs: Option<usize>,
    /// Rows in one step.
    pub batch_size: usize,
    /// The learning rate at the start (steady: 0.01; paper: 0.001).
    pub learning_rate: Option<f64>,
    /// The weight of the global clustering loss; 0 leaves it out (steady: 1; paper: 0.3).
    pub eta: Option<f64>,
    /// The weight of the local consensus loss; 0 leaves it out.
    pub local_weight: f64,
    /// The least weight that source-private suppression leaves a class; 1 turns it off.
    pub rho: f64,
    /// The neighbours in a row's local consensus (steady: 6; paper: 4).
    pub neighbours: Option<usize>,
    /// The normalised entropy from which a row is unknown.
    pub omega: f64,
    /// The number of classes in these rows, unknown ones included (default: estimated by silhouette).
    pub target_classes: Option<usize>,
    /// Adapt on a random sample of at most this many rows; every row is still labelled.
    pub sample: usize,
    /// The seed of the clustering and the batches.
    pub seed: u64,
}

impl Default for AdaptSettings {
    fn default() -> Self {
        Self {
            recipe: Recipe::Steady,
            epochs: None,
            batch_size: BATCH_SIZE,
            learning_rate: None,
            eta: None,
            local_weight: 1.0,
            rho: 0.75,
            neighbours: None,
            omega: OMEGA,
            target_classes: None,
            sample: 20_000,
            seed: 0,
        }
    }
}

impl AdaptSettings {
    /// Names the first setting that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        within("epochs", self.epochs, 1..=MOST_EPOCHS)?;
        within("batch_size", Some(self.batch_size), 2..=65_536)?;
        within("learning_rate", self.learning_rate, 1e-9..=10.0)?;
        within("eta", self.eta, 0.0..=100.0)?;
        within("local_weight", Some(self.local_weight), 0.0..=100.0)?;
        within("rho", Some(self.rho), 0.0..=1.0)?;
        within("neighbours", self.neighbours, 1..=100)?;
        within("omega", Some(self.omega), 0.0..=1.0)?;
        within("target_classes", self.target_classes, 1..=10_000)?;
        within("sample", Some(self.sample), 100..=100_000_000)?;
        if self.eta() == 0.0 && self.local_weight == 0.0 {
            return Err(Error::Input(
                "`eta` and `local_weight` are both 0, which leaves nothing to learn from".into(),
            ));
        }
        Ok(())
    }

    /// The number of steps of adaptation to `rows` rows.
    pub(crate) fn steps(&self, rows: usize) -> usize {
        self.recipe.steps(
            self.epochs,
            (rows.min(self.sample) / self.batch_size.max(1)).max(1),
        )
    }

    /// The learning rate at the start.
    pub(crate) fn learning_rate(&self) -> f64 {
        self.learning_rate.unwrap_or(self.recipe.pick(1e-2, 1e-3))
    }

    /// `η` of Eq. 6.
    pub(crate) fn eta(&self) -> f64 {
        self.eta.unwrap_or(self.recipe.pick(1.0, 0.3))
    }

    /// `|L|` of Eq. 5.
    pub(crate) fn neighbours(&self) -> usize {
        self.neighbours.unwrap_or(self.recipe.pick(6, 4))
    }
}

fn within<T: PartialOrd + Display>(
    name: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<()> {
    match value {
        Some(value) if !range.contains(&value) => Err(Error::Input(format!(
            "`{name}` is {value}, and must be from {} to {}",
            range.start(),
            range.end()
        ))),
        _ => Ok(()),
    }
}
