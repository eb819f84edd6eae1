//! `label`.

use super::Console;
use super::flags::{Choices, OutputFlags, Single};
use crate::Result;
use crate::site::{Destination, Job, Site};

#[derive(Debug, clap::Args)]
pub(super) struct LabelRows {
    #[command(flatten)]
    input: Single,
    /// Use the lessons that were learned under this name, where the home has several data sets
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    /// Refine the result with GLC
    #[arg(long)]
    adapt: bool,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    choices: Choices,
}

impl LabelRows {
    /// The work, and where its result goes.
    pub(super) fn job(self) -> Result<(Job, Destination)> {
        let out = Destination::from(self.output);
        let name = self.dataset.unwrap_or_default();
        let job = Job {
            name,
            out: Some(out.clone()),
            ..self.choices.job(self.input, self.adapt)?
        };
        Ok((job, out))
    }

    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        let (job, out) = self.job()?;
        console.summarise_result(&site.label(&job, console)?, &out)
    }
}
