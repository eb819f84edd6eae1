//! `check`.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::flags::Choices;
use super::{Console, runtime};
use crate::daemon::Config;
use crate::net::{Closing, Purpose, Transport};
use crate::peer::check;
use crate::progress::Progress;
use crate::session::Terms;
use crate::site::{Options, Reader, Site};
use crate::store::{Home, Identity, Journal, Ledger, Peers};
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
    pub fn run(self, home: &Home, console: &Console) -> Result<()> {
        let (transport, peers) = (Transport::new(&Identity::load(home)?)?, Peers::load(home)?);
        let (peer, config) =
            (peers.named(&self.name)?, self.config.as_deref().map(Config::load).transpose()?.unwrap_or_default());
        let address = self.connect.as_ref().or(config.peer.get(&self.name).map(|peer| &peer.connect));
        let address = address.ok_or_else(|| {
            Error::Input(format!("the configuration has no address for {}; pass --connect", self.name))
        })?;
        let terms = |reader: &Reader, data: &PathBuf, labels: &[PathBuf], options: Options| -> Result<Terms> {
            let dataset = reader.load(data, labels, console)?;
            Ok(Terms::new(Site::new(&dataset, &options, &Ledger::of(home), console)?.table(), &options.settings))
        };
        let mut datasets = Vec::new();
        for (name, dataset) in config.allowed(&self.name) {
            datasets
                .push((name.as_str(), terms(&dataset.reader(), &dataset.data, &dataset.labels, dataset.options()?)?));
        }
        if let Some(data) = &self.data {
            datasets.push((
                self.dataset.as_deref().unwrap_or(""),
                terms(&self.choices.reader, data, &self.labels, self.choices.options(false)?)?,
            ));
        }

        console.phase(&format!("Calling {}", self.name));
        let runtime = runtime()?;
        for data in [None].into_iter().chain(datasets.iter().map(|(name, terms)| Some((*name, terms)))) {
            let connection = runtime.block_on(transport.dial(address, peer.key, Purpose::Check))?;
            let result =
                check(runtime.handle(), &connection, &Journal::of(home, peer.key), data, Duration::from_secs(120));
            connection.close(Closing::Done);
            result.inspect_err(|_| {
                data.iter()
                    .filter(|(name, _)| !name.is_empty())
                    .for_each(|(name, _)| console.notice(&format!("Data set {name}:")))
            })?;
        }
        let data = if datasets.is_empty() {
            "No data was compared; pass --data for that"
        } else {
            "The features and settings are compatible"
        };
        let text = format!(
            "{} answers at {address}. Each site trusts the other's key, and they speak one version.\n{data}.\n",
            self.name
        );
        console.answer_as(text, &json!({"peer": self.name, "address": address, "datasets_compared": datasets.len()}))
    }
}
