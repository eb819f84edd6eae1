//! `simulate`.

use std::collections::BTreeMap;

use super::console::{Console, shown};
use super::flags::{Choices, OutputFlags, Several};
use crate::Result;
use crate::site::{Destination, simulate_all, site_names};

#[derive(Debug, clap::Args)]
pub(super) struct Simulate {
    #[command(flatten)]
    sites: Several,
    /// Refine each result locally with GLC
    #[arg(long)]
    adapt: bool,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    choices: Choices,
}

impl Simulate {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let names = site_names(self.sites.count())?;
        let (options, reader) = self.choices.check(self.adapt)?;
        let out = Destination::from(self.output);
        out.check(names)?;
        let results = simulate_all(self.sites.load(&reader, console)?, &options, console)?;
        let summaries: BTreeMap<_, _> = names
            .iter()
            .zip(out.write(names, &results, console)?)
            .collect();

        let text: String = summaries
            .iter()
            .map(|(name, summary)| format!("Site {name}: {summary}\n"))
            .collect();
        let folder = shown(&out.folder);
        let last = names[names.len() - 1];
        let between = if names.len() == 2 { "and" } else { "to" };
        console.summarise(
            format!("{text}Wrote {folder}/a {between} {folder}/{last}; open report.html in each\n"),
            &summaries,
        )
    }
}
