//! `check`.

use std::path::PathBuf;

use super::Console;
use super::flags::{Choices, Single};
use crate::daemon::{Config, ConfigSource};
use crate::site::{Job, Site, Whereabouts};
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Check {
    /// The trusted site, which must be listening or at the relay
    name: String,
    /// Its address
    #[arg(long, value_name = "ADDR", required_unless_present_any = ["config", "relay"])]
    connect: Option<String>,
    /// The relay at which it waits
    #[arg(long, value_name = "URL")]
    relay: Option<String>,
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
        let source = self.config.map(|path| ConfigSource {
            path,
            relay: self.relay.clone(),
        });
        let config = source
            .as_ref()
            .map(Config::load)
            .transpose()?
            .unwrap_or_default();
        let given = Whereabouts {
            connect: self.connect,
            relay: self.relay,
        };
        let is_given = given != Whereabouts::default();
        let whereabouts = if is_given {
            given
        } else {
            config.whereabouts(&name)
        };
        if whereabouts == Whereabouts::default() {
            return Err(Error::Input(format!(
                "the configuration has no address for {name}; pass --connect or --relay"
            )));
        }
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
        let reached = site.check(&name, &whereabouts, &jobs, console)?;
        let address = &reached.address;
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
