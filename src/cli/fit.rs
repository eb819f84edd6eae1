//! `fit` and `fit-glc`.

use std::fs;
use std::path::{Path, PathBuf};

use super::console::{Console, shown};
use crate::data::{self, Dataset, ReadOptions};
use crate::error::At;
use crate::evaluate::fit_glc;
use crate::fit::Effort;
use crate::{Error, Result};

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

#[derive(Debug, clap::Args)]
pub(super) struct FitGlc {
    /// A folder for each data set, with NAME.npy and its labels NAME.csv for each of two or more domains
    #[arg(required = true, value_name = "FOLDER")]
    sets: Vec<PathBuf>,
    /// Random class splits of each data set
    #[arg(long, default_value_t = 6, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1000))]
    splits: u64,
}

fn domains(folder: &Path) -> Result<Vec<Dataset>> {
    let entries = fs::read_dir(folder)
        .at(folder)?
        .map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<std::io::Result<Vec<_>>>().at(folder)?;
    paths.retain(|path| path.extension() == Some("npy".as_ref()));
    paths.sort();
    if paths.len() < 2 {
        return Err(Error::in_file(
            folder,
            "it needs a .npy file for each of at least 2 domains",
        ));
    }
    let options = ReadOptions {
        fully_labelled: true,
        ..ReadOptions::default()
    };
    paths
        .iter()
        .map(|path| data::read(path, &[path.with_extension("csv")], &options))
        .collect()
}

impl FitGlc {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let sets = self
            .sets
            .iter()
            .map(|folder| domains(folder))
            .collect::<Result<Vec<_>>>()?;
        let weights = fit_glc(&sets, self.splits, console)?;
        console.summarise(
            format!("{weights:.2?}\n"),
            &serde_json::json!({"weights": weights}),
        )
    }
}
