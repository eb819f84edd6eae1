//! What is wrong at this site, and needs its operator. A peer that is away or declines is no trouble here.

use std::io::Write;
use std::path::Path;

use tracing::warn;

use super::state::Service;
use crate::error::At;
use crate::{Error, Result};

/// What a trouble is about. It lasts until the same thing next succeeds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Configuration,
    Port,
    Relays,
    Trust,
    Labelling { dataset: String },
    Session { dataset: String, peer: String },
}

/// A trouble, in words.
pub(super) struct Trouble {
    text: String,
    /// Whether it is with files, so that writing the data set's result shows it to be over.
    pub is_with_files: bool,
}

impl Topic {
    fn lead(&self) -> String {
        match self {
            Self::Configuration => "the configuration is not reloaded".into(),
            Self::Port => "it is not listening".into(),
            Self::Relays => "it is not at its relay".into(),
            Self::Trust => "nobody is trusted until this is mended".into(),
            Self::Labelling { dataset } => format!("labelling failed for {dataset}"),
            Self::Session { dataset, peer } => {
                format!("the last session on {dataset} with {peer} failed here")
            }
        }
    }

    pub(super) fn is_about(&self, name: &str) -> bool {
        matches!(self, Self::Labelling { dataset } | Self::Session { dataset, .. } if dataset == name)
    }
}

/// Whether the fault for `error` lies at this site.
pub(super) fn is_own(error: &Error) -> bool {
    matches!(
        error,
        Error::Input(_) | Error::File { .. } | Error::Privacy(_) | Error::Compute(_)
    )
}

/// Writes a little in `folder`. An empty file would fit on a full disk.
fn try_writing(folder: &Path) -> Result<()> {
    let written = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[0; 1 << 16]));
    written.at(folder)
}

impl Service {
    /// Notes how the `topic` has just fared, and logs a trouble that is new.
    pub(super) fn note(&self, topic: Topic, error: Option<Error>) {
        let Some(error) = error else {
            self.state().troubles.remove(&topic);
            return;
        };
        self.note_failure(topic, &error);
    }

    pub(super) fn note_failure(&self, topic: Topic, error: &Error) {
        let text = format!("{}: {}", topic.lead(), self.describe(error));
        // A session's failure is logged whoever is at fault.
        let is_logged = matches!(topic, Topic::Session { .. });
        let trouble = Trouble {
            text: text.clone(),
            is_with_files: matches!(error, Error::File { .. } | Error::Input(_)),
        };
        let earlier = self.state().troubles.insert(topic, trouble);
        if !is_logged && earlier.is_none_or(|earlier| earlier.text != text) {
            warn!("{text}");
        }
    }

    /// The troubles that were noted, and those that a look at the relays and the disk shows now.
    pub(super) fn troubles(&self) -> Vec<String> {
        let state = self.state();
        let config = state.config.clone();
        let written = state.written.clone();
        let mut all: Vec<String> = state
            .troubles
            .values()
            .map(|trouble| trouble.text.clone())
            .collect();
        let mut errors: Vec<Error> = state
            .relays
            .values()
            .filter_map(|relay| relay.outage())
            .collect();
        drop(state);
        errors.extend(try_writing(self.site.path()).err());
        for (name, dataset) in &config.dataset {
            errors.extend(
                dataset
                    .out
                    .is_dir()
                    .then(|| try_writing(&dataset.out).err())
                    .flatten(),
            );
            if written.contains(name) && self.site.has_lost_result(&dataset.out) {
                errors.push(Error::in_file(
                    &dataset.out,
                    "the result is gone, and has not been written again yet",
                ));
            }
        }
        all.extend(errors.iter().map(|error| self.describe(error)));
        all
    }
}
