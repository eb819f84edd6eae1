//! `check`.

use std::path::PathBuf;

use super::Console;
use super::flags::{Choices, Single};
use crate::daemon::Config;
use crate::site::{Job, Site};
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Check {
    /// The trusted site, which must be listening
    name: String,
    /// Its address
    #[arg(long, value_name = "ADDR", required_unless_present = "config")]
    connect: Option<String>,
    /// A daemon's configuration, which gives the address and the data sets
    #[arg(long, value_name = "FILE", conflicts_with = "data")]
    config: Option<PathBuf>,
    /// Also compare this data's features and the settings with the peer's
    #[arg(long)]
    data: Option<PathBuf>,
    /// The label files that go with --data
    #[arg(long, value_name = "FILE", requires = "data")]
    labels: Vec<PathBuf>,
    /// The name of that data set, where the peer is a daemon that shares several
    #[arg(long, value_name = "NAME", requires = "data")]
    dataset: Option<String>,
    #[command(flatten)]
    choices: Choices,
}

impl Check {
    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        let name = self.name;
        let config = self
            .config
            .as_deref()
            .map(Config::load)
            .transpose()?
            .unwrap_or_default();
        let configured = config.peer.get(&name).map(|peer| &peer.connect);
        let Some(address) = self.connect.as_ref().or(configured) else {
            return Err(Error::Input(format!(
                "the configuration has no address for {name}; pass --connect"
            )));
        };
        let mut jobs: Vec<Job> = config
            .allowed(&name)
            .map(|(name, dataset)| dataset.job(name))
            .collect::<Result<_>>()?;
        if let Some(data) = self.data {
            let job = self.choices.job(
                Single {
                    data,
                    labels: self.labels,
                },
                false,
            )?;
            jobs.push(Job {
                name: self.dataset.unwrap_or_default(),
                ..job
            });
        }
        let reached = site.check(&name, address, &jobs, console)?;
        let data = match jobs.len() {
            0 => "No data was compared; pass --data for that",
            _ => "The features and settings are compatible",
        };
        let text = format!(
            "{name} answers at {address}. Each site trusts the other's key, and they speak one version.\n{data}.\n"
        );
        console.answer_as(text, &reached)
    }
}
