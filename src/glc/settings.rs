//! The settings of training and adaptation. A recipe supplies each value that is not given.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const BATCH_SIZE: usize = 64;
const SOURCE_RATE: f64 = 0.01;
const OMEGA: f64 = 0.55;
pub(super) const RHO: f64 = 0.75;
const PAPER_EPOCHS: usize = 50;
const MOST_EPOCHS: usize = 100_000;
/// The steady recipe counts steps, as ten epochs are too few on small data and more than needed on large.
const STEADY_EPOCHS: usize = 10;
const STEADY_STEPS: RangeInclusive<usize> = 500..=20_000;
/// On large data its batches grow until an epoch has this many, as small steps leave a GPU or many cores idle.
const STEADY_BATCHES: usize = 100;
const LARGEST_BATCH: usize = 4096;
/// It tunes a backbone only after the layers on top have learnt, so it needs few steps.
const TUNING_EPOCHS: usize = 5;
const TUNING_BATCH: usize = 32;

/// What a run trains.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    /// The layers on top of fixed features.
    Head,
    /// Those, before or after a backbone is tuned. The user's epochs, batch size and rate are for the tuning.
    BesideTuning,
    /// Those and a backbone together.
    Tuning,
}

/// The steps of one run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Steps {
    pub batch: usize,
    pub steps: usize,
    /// The learning rate at the start.
    pub rate: f64,
}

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
    pub(super) fn pick<T>(self, steady: T, paper: T) -> T {
        if self == Self::Steady { steady } else { paper }
    }

    /// For `rows` rows, with whichever of `epochs` and `batch` the user has given.
    fn schedule(
        self,
        scope: Scope,
        rows: usize,
        epochs: Option<usize>,
        batch: Option<usize>,
        rate: f64,
    ) -> Steps {
        let [epochs, batch] =
            [epochs, batch].map(|given| given.filter(|_| scope != Scope::BesideTuning));
        let usual_batch = match (self, scope) {
            (Self::Paper, _) => BATCH_SIZE,
            (Self::Steady, Scope::Tuning) => TUNING_BATCH,
            (Self::Steady, _) => (rows / STEADY_BATCHES).clamp(BATCH_SIZE, LARGEST_BATCH),
        };
        // Fewer and less noisy steps have to be longer.
        let growth = if batch.is_none() {
            (usual_batch as f64 / BATCH_SIZE as f64).max(1.0).sqrt()
        } else {
            1.0
        };
        let batch = batch.unwrap_or(usual_batch);
        let batches = (rows / batch).max(1);
        let steps = match (epochs, self, scope) {
            (Some(epochs), ..) => epochs * batches,
            (None, Self::Paper, _) => PAPER_EPOCHS * batches,
            (None, Self::Steady, Scope::Tuning) => TUNING_EPOCHS * batches,
            (None, Self::Steady, _) => {
                (STEADY_EPOCHS * batches).clamp(*STEADY_STEPS.start(), *STEADY_STEPS.end())
            }
        };
        Steps {
            batch,
            steps,
            rate: rate * growth,
        }
    }
}

/// How a source model is trained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainSettings {
    /// The defaults for training the source model.
    pub recipe: Recipe,
    /// Passes over the labelled rows (steady: 10, within 500 to 20,000 steps, or 5 to tune a backbone; paper: 50).
    pub epochs: Option<usize>,
    /// Rows in one step (steady: a hundredth of them, from 64 to 4,096, or 32 to tune a backbone; paper: 64).
    pub batch_size: Option<usize>,
    /// The learning rate at the start.
    pub learning_rate: f64,
    /// The share of each label that is spread over all classes.
    pub label_smoothing: f64,
    /// The share of features hidden in each step (steady: columns / 256, at most 0.5; paper: 0).
    pub dropout: Option<f64>,
    /// The normalised entropy from which the source model calls a row unknown (steady: from held-out rows; paper: 0.55).
    pub omega: Option<f64>,
    /// The seed of the initial weights and the batches.
    pub seed: u64,
    /// How many of the backbone's last blocks to fine-tune, on a folder of pictures (default: all on a GPU, else none).
    pub tune_blocks: Option<usize>,
}

impl Default for TrainSettings {
    fn default() -> Self {
        Self {
            recipe: Recipe::Steady,
            epochs: None,
            batch_size: None,
            learning_rate: SOURCE_RATE,
            label_smoothing: 0.1,
            dropout: None,
            omega: None,
            seed: 0,
            tune_blocks: None,
        }
    }
}

impl TrainSettings {
    /// Names the first setting that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        within("source_epochs", self.epochs, 1..=MOST_EPOCHS)?;
        within("source_batch_size", self.batch_size, 2..=65_536)?;
        within(
            "source_learning_rate",
            Some(self.learning_rate),
            1e-9..=10.0,
        )?;
        within("label_smoothing", Some(self.label_smoothing), 0.0..=0.9)?;
        within("dropout", self.dropout, 0.0..=0.9)?;
        within("source_omega", self.omega, 0.0..=1.0)
    }

    pub(super) fn schedule(&self, scope: Scope, rows: usize) -> Steps {
        let rate = if scope == Scope::BesideTuning {
            SOURCE_RATE
        } else {
            self.learning_rate
        };
        self.recipe
            .schedule(scope, rows, self.epochs, self.batch_size, rate)
    }

    /// The threshold, unless held-out rows are to give it.
    pub(crate) fn omega(&self) -> Option<f64> {
        self.omega.or(self.recipe.pick(None, Some(OMEGA)))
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
    /// Passes over the rows (steady: 10, within 500 to 20,000 steps, or 5 to tune a backbone; paper: 50).
    pub epochs: Option<usize>,
    /// Rows in one step (steady: a hundredth of them, from 64 to 4,096, or 32 to tune a backbone; paper: 64).
    pub batch_size: Option<usize>,
    /// The learning rate at the start (steady: 0.1, or 0.01 to tune a backbone; paper: 0.001).
    pub learning_rate: Option<f64>,
    /// The weight of the global clustering loss; 0 leaves it out (steady: 1; paper: 0.3).
    pub eta: Option<f64>,
    /// The weight of the local consensus loss; 0 leaves it out.
    pub local_weight: f64,
    /// The least weight that source-private suppression leaves a class; 1 turns it off.
    pub rho: f64,
    /// The neighbours in a row's local consensus (steady: 8, or fewer for small classes; paper: 4).
    pub neighbours: Option<usize>,
    /// The normalised entropy from which a row is unknown.
    pub omega: f64,
    /// The number of classes in these rows, unknown ones included (steady: as many as the model's; paper: estimated by silhouette).
    pub target_classes: Option<usize>,
    /// Adapt on a random sample of at most this many rows; every row is still labelled.
    pub sample: usize,
    /// The seed of the clustering and the batches.
    pub seed: u64,
    /// How many of the backbone's last blocks to fine-tune, on a folder of pictures (default: all on a GPU, else none).
    pub tune_blocks: Option<usize>,
}

impl Default for AdaptSettings {
    fn default() -> Self {
        Self {
            recipe: Recipe::Steady,
            epochs: None,
            batch_size: None,
            learning_rate: None,
            eta: None,
            local_weight: 1.0,
            rho: RHO,
            neighbours: None,
            omega: OMEGA,
            target_classes: None,
            sample: 20_000,
            seed: 0,
            tune_blocks: None,
        }
    }
}

impl AdaptSettings {
    /// The same, but if `no_unknown` then for rows that are all of the model's classes.
    pub fn with_no_unknown(self, no_unknown: bool) -> Self {
        // No normalised entropy is above 1.
        let omega = if no_unknown { 1.0 } else { self.omega };
        Self { omega, ..self }
    }

    /// Names the first setting that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        within("epochs", self.epochs, 1..=MOST_EPOCHS)?;
        within("batch_size", self.batch_size, 2..=65_536)?;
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

    pub(super) fn schedule(&self, scope: Scope, rows: usize) -> Steps {
        let steady = if scope == Scope::Tuning { 0.01 } else { 0.1 };
        let given = self.learning_rate.filter(|_| scope != Scope::BesideTuning);
        let rate = given.unwrap_or(self.recipe.pick(steady, 1e-3));
        self.recipe
            .schedule(scope, rows, self.epochs, self.batch_size, rate)
    }

    /// `η` of Eq. 6.
    pub(crate) fn eta(&self) -> f64 {
        self.eta.unwrap_or(self.recipe.pick(1.0, 0.3))
    }

    /// `|L|` of Eq. 5.
    pub(crate) fn neighbours(&self) -> usize {
        self.neighbours.unwrap_or(self.recipe.pick(8, 4))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_grow_with_the_rows_unless_the_recipe_or_the_user_fixes_them() {
        let schedule = |batch, steps, rate| Steps { batch, steps, rate };
        let steady = TrainSettings::default();
        assert_eq!(steady.schedule(Scope::Head, 640), schedule(64, 500, 0.01));
        assert_eq!(
            steady.schedule(Scope::Head, 102_400),
            schedule(1024, 1000, 0.04)
        );
        assert_eq!(steady.schedule(Scope::Tuning, 640), schedule(32, 100, 0.01));
        let given = TrainSettings {
            epochs: Some(3),
            batch_size: Some(1024),
            ..steady
        };
        assert_eq!(
            given.schedule(Scope::Tuning, 102_400),
            schedule(1024, 300, 0.01)
        );
        assert_eq!(
            given.schedule(Scope::BesideTuning, 640),
            schedule(64, 500, 0.01)
        );
        let paper = AdaptSettings {
            recipe: Recipe::Paper,
            ..Default::default()
        };
        assert_eq!(
            paper.schedule(Scope::Head, 64_000),
            schedule(64, 50_000, 1e-3)
        );
    }
}
