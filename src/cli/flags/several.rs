//! Several sites' data, each with its label files.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::data::Dataset;
use crate::progress::Progress;
use crate::site::Reader;
use crate::text::counted;
use crate::{Error, Result};

/// clap's derive would run the uses of `--labels` together, and each must have one file for each site.
#[derive(Debug)]
pub(crate) struct Several {
    data: Vec<PathBuf>,
    labels: Vec<Vec<PathBuf>>,
}

impl Args for Several {
    fn augment_args(command: Command) -> Command {
        let data = Arg::new("data")
            .value_name("DATA")
            .num_args(1..)
            .required_unless_present("labels")
            .value_parser(value_parser!(PathBuf))
            .help("Each site's data: a table, a matrix, or a folder of shards or pictures");
        let labels = Arg::new("labels")
            .long("labels")
            .value_name("FILE")
            .num_args(1..)
            .action(ArgAction::Append)
            .value_parser(value_parser!(PathBuf))
            .help("Each site's file of id,label, or - for none; may be repeated, and a later file wins");
        command.arg(data).arg(labels)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Several {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let mut data: Vec<PathBuf> = matches
            .get_many("data")
            .into_iter()
            .flatten()
            .cloned()
            .collect();
        let uses = matches
            .get_occurrences::<PathBuf>("labels")
            .into_iter()
            .flatten();
        let mut labels: Vec<Vec<PathBuf>> = uses.map(|files| files.cloned().collect()).collect();
        // Where the data follows the flag, the flag has taken it too: it is the second half.
        if data.is_empty()
            && let Some(longest) = labels.iter_mut().max_by_key(|files| files.len())
        {
            data = longest.split_off(longest.len() / 2);
        }
        Ok(Self { data, labels })
    }

    fn update_from_arg_matches(
        &mut self,
        matches: &ArgMatches,
    ) -> std::result::Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Several {
    pub(crate) fn count(&self) -> usize {
        self.data.len()
    }

    pub(crate) fn load(&self, reader: &Reader, progress: &dyn Progress) -> Result<Vec<Dataset>> {
        if let Some(files) = self.labels.iter().find(|files| files.len() != self.count()) {
            return Err(Error::Input(format!(
                "--labels has {} for {}; give one for each, or - for none",
                counted(files.len(), "file"),
                counted(self.count(), "site")
            )));
        }
        let mut datasets = Vec::new();
        for (site, data) in self.data.iter().enumerate() {
            let mut labels: Vec<PathBuf> = self
                .labels
                .iter()
                .map(|files| files[site].clone())
                .collect();
            labels.retain(|path| path.as_os_str() != "-");
            datasets.push(reader.load(data, &labels, progress)?);
        }
        Ok(datasets)
    }
}
