//! The daemon's TOML file. Nothing that it does not list is allowed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::cda::Method;
use crate::data::{Naming, ReadOptions, Scale};
use crate::embed::EmbedSettings;
use crate::error::At;
use crate::net::relay::RelayUrl;
use crate::net::relay::wire::MOST_EXPECTED;
use crate::output::{OutputOptions, RESULT_FILES};
use crate::site::{Destination, Input, Job, Options, Reader, SESSIONS_PER_DAY, Whereabouts};
use crate::store::{Card, OPTIONAL_FILES};
use crate::text::{printable, quoted};
use crate::torch::DeviceChoice;
use crate::{Error, Result, limits};

/// The whole file.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    /// The address to listen on, if any.
    pub listen: Option<String>,
    /// The relay at which to meet peers, if any.
    pub relay: Option<String>,
    /// How long a changed file must stay the same before it is used.
    pub settle_seconds: f32,
    /// How long to wait for one of a peer's messages.
    pub patience_seconds: f32,
    /// The most sessions with one peer on one data set in a day.
    pub sessions_per_day: usize,
    /// How to reach trusted peers, by name.
    pub peer: BTreeMap<String, PeerConfig>,
    /// The data sets, by the name that both sites use.
    pub dataset: BTreeMap<String, DatasetConfig>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: None,
            relay: None,
            settle_seconds: 5.0,
            patience_seconds: 120.0,
            sessions_per_day: SESSIONS_PER_DAY,
            peer: BTreeMap::new(),
            dataset: BTreeMap::new(),
        }
    }
}

/// A peer that this site dials.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PeerConfig {
    /// Its address.
    connect: Option<String>,
    /// The relay at which it waits, if that is not the usual one.
    relay: Option<String>,
}

/// Where the configuration comes from.
#[derive(Clone, Debug)]
pub(crate) struct ConfigSource {
    pub path: PathBuf,
    /// Stands in place of the file's `relay`.
    pub relay: Option<String>,
}

/// One data set.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct DatasetConfig {
    /// The data.
    pub data: PathBuf,
    /// Its label files. A later one wins.
    #[serde(default)]
    pub labels: Vec<PathBuf>,
    /// The folder for its result.
    pub out: PathBuf,
    /// The peers that may use it.
    #[serde(default)]
    pub peers: Vec<String>,
    #[serde(default)]
    adapt: bool,
    #[serde(default)]
    no_unknown: bool,
    #[serde(default)]
    one_to_one: bool,
    #[serde(default)]
    new_ids: bool,
    #[serde(default)]
    device: DeviceChoice,
    #[serde(default)]
    scale: Scale,
    #[serde(default)]
    labels_from_folders: bool,
    pictures: Option<PathBuf>,
    #[serde(default)]
    private: Vec<String>,
    #[serde(default)]
    aliases: BTreeMap<String, String>,
    #[serde(default)]
    read: ReadOptions,
    #[serde(default)]
    embed: EmbedSettings,
    /// The method's settings.
    #[serde(default)]
    pub method: Method,
    /// What to write.
    #[serde(default)]
    pub output: OutputOptions,
}

impl DatasetConfig {
    /// The work on it under this `name`, with its settings checked.
    pub(crate) fn job(&self, name: &str) -> Result<Job> {
        let reader = Reader {
            read: self.read.clone(),
            labels_from_folders: self.labels_from_folders,
            device: self.device,
            embed: self.embed.clone(),
            pictures: self.pictures.clone(),
        };
        let alias = self
            .aliases
            .iter()
            .map(|(mine, theirs)| format!("{mine}={theirs}"))
            .collect();
        let options = Options {
            settings: self.method.clone().check()?,
            scale: self.scale,
            no_unknown: self.no_unknown,
            one_to_one: self.one_to_one,
            new_ids: self.new_ids,
            naming: Naming {
                alias,
                private: self.private.clone(),
            },
            adapt: self.adapt.then(|| self.device.open()).transpose()?,
        };
        self.output.check()?;
        Ok(Job {
            input: Input::files(self.data.clone(), self.labels.clone(), reader),
            options,
            name: name.to_owned(),
            out: Some(Destination {
                folder: self.out.clone(),
                options: self.output.clone(),
            }),
        })
    }

    /// Whether writing its result would change `input`.
    fn overwrites(&self, input: &Path) -> bool {
        let mut written = RESULT_FILES.iter().chain(&OPTIONAL_FILES);
        self.out.starts_with(input) || written.any(|file| input == self.out.join(file))
    }

    /// The files and folders that it is read from.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.data).chain(&self.labels)
    }
}

impl Config {
    /// Reads and checks the file. Its paths are relative to its folder.
    pub(crate) fn load(source: &ConfigSource) -> Result<Self> {
        let path = &source.path;
        let text = std::fs::read_to_string(path).at(path)?;
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let line = error
                .span()
                .map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            Error::in_file(path, format!("line {line}: {}", error.message()))
        })?;
        config.relay = source.relay.clone().or(config.relay);
        let folder = std::path::absolute(path).at(path)?.with_file_name("");
        for dataset in config.dataset.values_mut() {
            let paths = [&mut dataset.data, &mut dataset.out]
                .into_iter()
                .chain(&mut dataset.labels)
                .chain(&mut dataset.pictures)
                .chain(&mut dataset.embed.weights);
            paths.for_each(|path| *path = folder.join(&path));
        }
        config
            .check()
            .map_err(|error| Error::in_file(path, error))?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        let refuse = |cause: String| Err(Error::Input(cause));
        if self.listen.is_none() && self.relay.is_none() && self.peer.is_empty() {
            return refuse(
                "it neither listens nor dials; set listen or relay, or connect under [peer.NAME]"
                    .into(),
            );
        }
        for url in self
            .peer
            .values()
            .flat_map(|peer| &peer.relay)
            .chain(&self.relay)
        {
            url.parse::<RelayUrl>()?;
        }
        for name in self.peer.keys() {
            if self.whereabouts(name) == Whereabouts::default() {
                return refuse(format!("[peer.{}] needs connect or relay", printable(name)));
            }
        }
        for peers in self.peers_by_relay().values() {
            limits::at_most(peers.len(), MOST_EXPECTED, "peers at one relay")?;
        }
        if !(0.0..=86_400.0).contains(&self.settle_seconds)
            || !(1.0..=86_400.0).contains(&self.patience_seconds)
        {
            return refuse(
                "settle-seconds must be from 0 to 86400, and patience-seconds from 1".into(),
            );
        }
        for (name, dataset) in &self.dataset {
            dataset
                .peers
                .iter()
                .chain([name])
                .try_for_each(|name| Card::check_name(name))?;
            dataset
                .job(name)
                .map_err(|error| error.about(&format!("data set {name}")))?;
            for (other_name, other) in &self.dataset {
                if name != other_name && dataset.out == other.out {
                    return refuse(format!(
                        "the data sets {name} and {other_name} have the same out"
                    ));
                }
                if let Some(input) = dataset.inputs().find(|input| other.overwrites(input)) {
                    return refuse(format!(
                        "the input {} overlaps an output, so each run would cause another",
                        input.display()
                    ));
                }
            }
        }
        Ok(())
    }

    /// Every peer that it names.
    pub(crate) fn peers(&self) -> BTreeSet<&String> {
        let of_data = self.dataset.values().flat_map(|dataset| &dataset.peers);
        self.peer.keys().chain(of_data).collect()
    }

    /// Where this site can call the peer of this `name`.
    pub(crate) fn whereabouts(&self, name: &str) -> Whereabouts {
        let own = self.peer.get(name);
        Whereabouts {
            connect: own.and_then(|peer| peer.connect.clone()),
            relay: own
                .and_then(|peer| peer.relay.clone())
                .or(self.relay.clone()),
        }
    }

    /// The peers that are met at each relay.
    pub(crate) fn peers_by_relay(&self) -> BTreeMap<String, Vec<&String>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for name in self.peers() {
            if let Some(url) = self.whereabouts(name).relay {
                all.entry(url).or_default().push(name);
            }
        }
        all
    }

    /// How long to wait for one of a peer's messages.
    pub(crate) fn patience(&self) -> Duration {
        Duration::from_secs_f32(self.patience_seconds)
    }

    /// The data sets that `peer` may use.
    pub(crate) fn allowed(&self, peer: &str) -> impl Iterator<Item = (&String, &DatasetConfig)> {
        self.dataset
            .iter()
            .filter(move |(_, dataset)| dataset.peers.iter().any(|allowed| allowed == peer))
    }

    /// The data set that `peer` means by `name`. No name means its only one.
    /// The refusal is the same whether or not the data set exists.
    pub(crate) fn grant(&self, peer: &str, name: &str) -> Result<(&String, &DatasetConfig)> {
        match self
            .allowed(peer)
            .filter(|(candidate, _)| name.is_empty() || *candidate == name)
            .collect::<Vec<_>>()[..]
        {
            [only] => Ok(only),
            [] if name.is_empty() => Err(Error::Forbidden(
                "no data set is shared with this peer".into(),
            )),
            [] => Err(Error::Forbidden(format!(
                "no data set called {} is shared with this peer",
                quoted(name)
            ))),
            _ => Err(Error::Forbidden(
                "several data sets are shared with this peer; name one with `dataset`".into(),
            )),
        }
    }
}
