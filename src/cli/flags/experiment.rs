//! The flags of `evaluate`.

use crate::evaluate::{Experiment, Protocol, SplitOptions};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Experiment")]
pub(crate) struct ExperimentFlags {
    /// The protocol [default: classification, or reid with --identities]
    #[arg(long, value_enum)]
    protocol: Option<Protocol>,
    /// How many random splits to average over
    #[arg(long, default_value_t = 5, value_name = "N")]
    seeds: u64,
    /// The first split's seed
    #[arg(long, default_value_t, value_name = "N")]
    first_seed: u64,
    /// Also run the method with each part left out
    #[arg(long)]
    ablations: bool,
    /// Leave out CDA as published, which is by far the slowest
    #[arg(long)]
    no_published: bool,
    #[command(flatten)]
    split: SplitFlags,
}

impl From<ExperimentFlags> for Experiment {
    fn from(flags: ExperimentFlags) -> Self {
        Self {
            protocol: flags.protocol,
            seeds: flags.seeds,
            first_seed: flags.first_seed,
            ablations: flags.ablations,
            no_published: flags.no_published,
            split: flags.split.into(),
        }
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct SplitFlags {
    /// The classes of interest; the rest are unknown [default: half of those that both have; all of them in reid]
    #[arg(long, value_name = "N")]
    known: Option<usize>,
    /// Labels of each class that a site labels [default: 3; 1 in reid]
    #[arg(long, value_name = "N")]
    labels_per_class: Option<usize>,
    /// Labels of unknown rows at each site [default: 9; a quarter of the known individuals in reid]
    #[arg(long, value_name = "N")]
    unknown_labels: Option<usize>,
    /// Of the classes that only the peer labels, remove this many from each site
    #[arg(long, default_value_t, value_name = "N")]
    absent: usize,
    /// Remove every unknown row
    #[arg(long)]
    no_unknown_rows: bool,
    /// The first site labels every known class, and the second nothing
    #[arg(long)]
    one_sided: bool,
}

impl From<SplitFlags> for SplitOptions {
    fn from(flags: SplitFlags) -> Self {
        Self {
            known: flags.known,
            labels_per_class: flags.labels_per_class,
            unknown_labels: flags.unknown_labels,
            absent: flags.absent,
            no_unknown_rows: flags.no_unknown_rows,
            one_sided: flags.one_sided,
        }
    }
}
