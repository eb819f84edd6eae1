//! `fit`.

use std::fs;
use std::path::PathBuf;

use super::console::{Console, shown};
use crate::Result;
use crate::error::At;
use crate::fit::Effort;

#[derive(Debug, clap::Args)]
pub(super) struct Fit {
    /// The file for the weights
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Generated pairs of sites
    #[arg(long, default_value_t = Effort::default().episodes as u32, value_name = "N", value_parser = clap::value_parser!(u32).range(8..=1_000_000))]
    episodes: u32,
    /// Steps of the optimiser for each stage
    #[arg(long, default_value_t = Effort::default().steps, value_name = "N")]
    steps: usize,
    /// The seed of every random choice
    #[arg(long, default_value_t = Effort::default().seed, value_name = "N")]
    seed: u64,
}

impl Fit {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        // A file that cannot be written is found before the work, and what it holds stays until the end.
        fs::File::options()
            .create(true)
            .append(true)
            .open(&self.out)
            .at(&self.out)?;
        let effort = Effort {
            episodes: self.episodes as usize,
            steps: self.steps,
            seed: self.seed,
        };
        fs::write(&self.out, effort.fit(console)?.encode()?).at(&self.out)?;
        console.summarise(
            format!("Wrote {}\n", shown(&self.out)),
            &serde_json::json!({"wrote": shown(&self.out)}),
        )
    }
}
