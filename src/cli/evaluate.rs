//! `evaluate`.

use super::Console;
use super::flags::{Choices, ExperimentFlags, Several};
use crate::evaluate::{Experiment, Truth};
use crate::progress::Progress;
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Evaluate {
    #[command(flatten)]
    sites: Several,
    /// Refine colabel's results with GLC
    #[arg(long)]
    adapt: bool,
    /// In place of a paper's protocol, compare colabel with its rivals in 13 situations that users are in
    #[arg(long, conflicts_with_all = ["protocol", "ablations", "SplitFlags", "no_unknown"])]
    situations: bool,
    #[command(flatten)]
    experiment: ExperimentFlags,
    #[command(flatten)]
    choices: Choices,
}

impl Evaluate {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        if self.sites.count() != 2 {
            return Err(Error::Input(format!(
                "evaluate takes 2 data sets, not {}",
                self.sites.count()
            )));
        }
        let (options, mut reader) = self.choices.check(self.adapt)?;
        reader.read.fully_labelled = true;
        let datasets = self.sites.load(&reader, console)?;
        for note in datasets.iter().flat_map(|dataset| &dataset.notes) {
            console.notice(note);
        }
        let truth = Truth::new([&datasets[0], &datasets[1]])?;
        let experiment = Experiment::from(self.experiment);
        if self.situations {
            return console.answer(&experiment.compare(&truth, &options, console)?);
        }
        console.answer(&experiment.run(&truth, &options, reader.device, console)?)
    }
}
