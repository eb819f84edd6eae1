//! `evaluate`.

use super::Console;
use super::flags::{Choices, Pair};
use crate::Result;
use crate::evaluate::{Experiment, Truth};
use crate::progress::Progress;

#[derive(Debug, clap::Args)]
pub(super) struct Evaluate {
    #[command(flatten)]
    pair: Pair,
    /// Refine colabel's results with GLC
    #[arg(long)]
    adapt: bool,
    #[command(flatten)]
    experiment: Experiment,
    #[command(flatten)]
    choices: Choices,
}

impl Evaluate {
    pub fn run(self, console: &Console) -> Result<()> {
        let (options, datasets) = (self.choices.options(self.adapt)?, self.pair.load(&self.choices.reader, console)?);
        datasets.iter().flat_map(|dataset| &dataset.notes).for_each(|note| console.notice(note));
        console.answer(&self.experiment.run(
            &Truth::new(datasets.each_ref())?,
            &options,
            self.choices.reader.device,
            console,
        )?)
    }
}
