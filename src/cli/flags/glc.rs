//! The flags of GLC's training and adaptation.

use crate::glc::{AdaptSettings, Recipe, TrainSettings};

#[derive(Debug, clap::Args)]
pub struct TrainFlags {
    /// The defaults for training the source model
    #[arg(long, value_name = "RECIPE", value_enum, default_value_t)]
    source_recipe: Recipe,
    /// Passes over the labelled rows [steady: 10, within 500 to 20,000 steps, or 5 to tune a backbone; paper: 50]
    #[arg(long, value_name = "N")]
    source_epochs: Option<usize>,
    /// Rows in one step [steady: a hundredth of them, from 64 to 4,096, or 32 to tune a backbone; paper: 64]
    #[arg(long, value_name = "N")]
    source_batch_size: Option<usize>,
    /// The learning rate at the start
    #[arg(long, default_value_t = TrainSettings::default().learning_rate, value_name = "RATE")]
    source_learning_rate: f64,
    /// The share of each label that is spread over all classes
    #[arg(long, default_value_t = TrainSettings::default().label_smoothing, value_name = "SHARE")]
    label_smoothing: f64,
    /// The share of features hidden in each step [steady: columns / 256, at most 0.5; paper: 0]
    #[arg(long, value_name = "SHARE")]
    dropout: Option<f64>,
    /// The normalised entropy from which the source model calls a row unknown [steady: from held-out rows; paper: 0.55]
    #[arg(long, value_name = "OMEGA")]
    source_omega: Option<f64>,
    /// The seed of the initial weights and the batches
    #[arg(long, default_value_t = TrainSettings::default().seed, value_name = "SEED")]
    source_seed: u64,
    /// How many of the backbone's last blocks to fine-tune, on a folder of pictures [default: all on a GPU, else 0]
    #[arg(long, value_name = "N")]
    tune_blocks: Option<usize>,
}

impl From<TrainFlags> for TrainSettings {
    fn from(flags: TrainFlags) -> Self {
        Self {
            recipe: flags.source_recipe,
            epochs: flags.source_epochs,
            batch_size: flags.source_batch_size,
            learning_rate: flags.source_learning_rate,
            label_smoothing: flags.label_smoothing,
            dropout: flags.dropout,
            omega: flags.source_omega,
            seed: flags.source_seed,
            tune_blocks: flags.tune_blocks,
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct AdaptFlags {
    /// The method and defaults for adaptation
    #[arg(long, value_enum, default_value_t)]
    recipe: Recipe,
    /// Passes over the rows [steady: 10, within 500 to 20,000 steps, or 5 to tune a backbone; paper: 50]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Rows in one step [steady: a hundredth of them, from 64 to 4,096, or 32 to tune a backbone; paper: 64]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The learning rate at the start [steady: 0.1, or 0.01 to tune a backbone; paper: 0.001]
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// The weight of the global clustering loss; 0 leaves it out [steady: 1; paper: 0.3]
    #[arg(long)]
    eta: Option<f64>,
    /// The weight of the local consensus loss; 0 leaves it out
    #[arg(long, default_value_t = AdaptSettings::default().local_weight, value_name = "WEIGHT")]
    local_weight: f64,
    /// The least weight that source-private suppression leaves a class; 1 turns it off
    #[arg(long, default_value_t = AdaptSettings::default().rho)]
    rho: f64,
    /// The neighbours in a row's local consensus [steady: 8, or fewer for small classes; paper: 4]
    #[arg(long, value_name = "N")]
    neighbours: Option<usize>,
    /// The normalised entropy from which a row is unknown
    #[arg(long, default_value_t = AdaptSettings::default().omega)]
    omega: f64,
    /// The number of classes in these rows, unknown ones included [steady: as many as the model's; paper: estimated by silhouette]
    #[arg(long, value_name = "N")]
    target_classes: Option<usize>,
    /// Adapt on a random sample of at most this many rows; every row is still labelled
    #[arg(long, default_value_t = AdaptSettings::default().sample, value_name = "N")]
    sample: usize,
    /// The seed of the clustering and the batches
    #[arg(long, default_value_t = AdaptSettings::default().seed, value_name = "SEED")]
    adapt_seed: u64,
    /// How many of the backbone's last blocks to fine-tune, on a folder of pictures [default: all on a GPU, else 0]
    #[arg(long, value_name = "N")]
    tune_blocks: Option<usize>,
}

impl From<AdaptFlags> for AdaptSettings {
    fn from(flags: AdaptFlags) -> Self {
        Self {
            recipe: flags.recipe,
            epochs: flags.epochs,
            batch_size: flags.batch_size,
            learning_rate: flags.learning_rate,
            eta: flags.eta,
            local_weight: flags.local_weight,
            rho: flags.rho,
            neighbours: flags.neighbours,
            omega: flags.omega,
            target_classes: flags.target_classes,
            sample: flags.sample,
            seed: flags.adapt_seed,
            tune_blocks: flags.tune_blocks,
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Only<Flags: clap::Args> {
        #[command(flatten)]
        flags: Flags,
    }

    #[test]
    fn the_flags_have_the_library_defaults() {
        let train = Only::<TrainFlags>::parse_from(["colabel"]).flags;
        assert_eq!(TrainSettings::from(train), TrainSettings::default());
        let adapt = Only::<AdaptFlags>::parse_from(["colabel"]).flags;
        assert_eq!(AdaptSettings::from(adapt), AdaptSettings::default());
    }
}
