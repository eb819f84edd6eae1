//! What a site is asked to work on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::{Finished, Reader, Settings};
use crate::data::{Data, Dataset, Given, Naming, ReadOptions, Scale, holds_pictures};
use crate::embed::EmbedSettings;
use crate::labeller::{Choice, Model};
use crate::output::{self, OutputOptions, Summary, check_folder, write_files};
use crate::progress::Progress;
use crate::store::{Card, Output};
use crate::text::printable;
use crate::torch::Device;
use crate::{Error, Result};

/// A site's choices.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The method's settings, which a peer must share.
    pub settings: Settings,
    /// How the columns are scaled.
    pub scale: Scale,
    /// Aliases and private classes.
    pub naming: Naming,
    /// Every row is of a known class, so none is marked unknown.
    pub no_unknown: bool,
    /// With `identities`: no two tracks here are one individual, so each individual is matched to one track at most.
    pub one_to_one: bool,
    /// With `identities`: give an id to each track that nobody labelled, and match those across the cameras.
    pub new_ids: bool,
    /// The device on which GLC refines the result, if it is to.
    pub adapt: Option<Device>,
}

impl Options {
    /// Refuses choices that do not go together.
    pub(super) fn check(&self) -> Result<()> {
        let identities = self.settings.identities;
        let cause = if self.one_to_one && !identities {
            "`one_to_one` needs `identities`"
        } else if self.new_ids && !identities {
            "`new_ids` needs `identities`"
        } else if self.new_ids && self.no_unknown {
            "`new_ids` is for individuals that nobody labelled, and `no_unknown` says that there are none"
        } else if self.new_ids && !self.settings.has_single_rows() {
            "`new_ids` sends a template of each track, which a `min_cell` above 1 forbids"
        } else {
            return Ok(());
        };
        Err(Error::Input(cause.into()))
    }

    /// What the labeller needs of them.
    pub(super) fn choice(&self) -> Choice<'_> {
        Choice {
            no_unknown: self.no_unknown,
            distinct_tracks: self.one_to_one,
            adapt: self.adapt,
            new_ids: self.new_ids,
            ..Choice::plain(&self.settings)
        }
    }
}

/// Where the rows come from.
#[derive(Clone, Debug)]
pub enum Input {
    /// Data that is read each time that it is needed.
    Unread {
        /// A table, a matrix, or a folder of shards or pictures.
        data: Data,
        /// Its labels, and what else is known of its rows.
        given: Box<Given>,
        /// How to read them.
        reader: Box<Reader>,
    },
    /// Rows that have been read.
    Memory(Arc<Dataset>),
}

impl Input {
    /// One file, read in the usual way.
    pub fn file(data: impl Into<PathBuf>) -> Self {
        Self::files(data.into(), Vec::new(), Reader::default())
    }

    /// A file or folder, with files of `id,label` of which a later one wins.
    pub fn files(data: PathBuf, labels: Vec<PathBuf>, reader: Reader) -> Self {
        Self::Unread {
            data: Data::Path(data),
            given: Given::in_files(labels).into(),
            reader: reader.into(),
        }
    }

    /// What embeds the data, if that is a folder of pictures.
    pub(crate) fn embedding(&self) -> Option<&EmbedSettings> {
        match self {
            Self::Unread {
                data: Data::Path(path),
                reader,
                ..
            } if holds_pictures(path) => Some(&reader.embed),
            _ => None,
        }
    }

    /// The same data, with any pictures embedded by `embedding` if there is one.
    pub(crate) fn embedded_by(&self, embedding: Option<EmbedSettings>) -> Self {
        let mut input = self.clone();
        if let (Self::Unread { reader, .. }, Some(embedding)) = (&mut input, embedding) {
            reader.embed = embedding;
        }
        input
    }

    /// Whether `file` is one of its labels files.
    fn reads(&self, file: &Path) -> bool {
        matches!(self, Self::Unread { given, .. } if given.files.iter().any(|other| is_same_file(other, file)))
    }

    /// The same data, without the labels in `file`.
    pub(super) fn without_labels_in(&self, file: &Path) -> Self {
        let mut input = self.clone();
        if let Self::Unread { given, .. } = &mut input {
            given.files.retain(|other| !is_same_file(other, file));
        }
        input
    }

    /// How its files are read.
    pub(super) fn read_options(&self) -> ReadOptions {
        match self {
            Self::Unread { reader, .. } => reader.read.clone(),
            Self::Memory(_) => ReadOptions::default(),
        }
    }

    /// The same data, in which each column that `model` takes is a feature.
    pub(crate) fn with_columns_of(mut self, model: &Model) -> Self {
        if let Self::Unread { reader, .. } = &mut self {
            reader.read.model_columns = model.columns().into_iter().collect();
        }
        self
    }

    /// The rows.
    pub fn load(&self, progress: &dyn Progress) -> Result<Arc<Dataset>> {
        match self {
            Self::Unread {
                data,
                given,
                reader,
            } => reader.take(data, given, progress).map(Arc::new),
            Self::Memory(dataset) => Ok(dataset.clone()),
        }
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(|path| file_id::get_file_id(path).ok());
    one.is_some() && one == other
}

impl From<Dataset> for Input {
    fn from(dataset: Dataset) -> Self {
        Self::Memory(Arc::new(dataset))
    }
}

/// A folder for results. It changes whole or not at all, and a file that colabel did not write is never replaced.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The folder.
    pub folder: PathBuf,
    /// What to write.
    pub options: OutputOptions,
}

impl Destination {
    /// `folder`, with the usual files.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            options: OutputOptions::default(),
        }
    }

    /// The file in which a review of this result keeps its answers.
    pub fn answers(&self) -> PathBuf {
        self.folder.join("corrections.csv")
    }

    /// Refuses a folder that could not take a result in each of `subfolders`. An empty name is the folder itself.
    pub fn check(&self, subfolders: &[&str]) -> Result<()> {
        check_folder(&self.folder, subfolders, &self.options)
    }

    /// Writes each of `results` into its one of `subfolders`.
    pub fn write(
        &self,
        subfolders: &[&str],
        results: &[Finished],
        progress: &dyn Progress,
    ) -> Result<Vec<Summary>> {
        let (output, summaries) = self.stage(subfolders, results, progress)?;
        output::finish(output, progress)?;
        Ok(summaries)
    }

    /// Writes the result of a session, so that it survives a power cut.
    pub(super) fn write_durably(&self, finished: &Finished, progress: &dyn Progress) -> Result<()> {
        let (output, _) = self.stage(&[""], std::slice::from_ref(finished), progress)?;
        output.sync()?;
        output::finish(output, progress)
    }

    fn stage(
        &self,
        subfolders: &[&str],
        results: &[Finished],
        progress: &dyn Progress,
    ) -> Result<(Output, Vec<Summary>)> {
        progress.phase("Writing");
        let output = Output::begin(&self.folder)?;
        let summaries = (subfolders.par_iter().zip(results))
            .map(|(subfolder, finished)| {
                let summary = finished.summary(self.options.min_confidence);
                write_files(
                    finished,
                    &summary,
                    &output,
                    subfolder,
                    &self.options,
                    progress,
                )
                .map(|()| summary)
            })
            .collect::<Result<_>>()?;
        Ok((output, summaries))
    }
}

/// One data set, and what to do with it.
#[derive(Clone, Debug)]
pub struct Job {
    /// The rows.
    pub input: Input,
    /// The site's choices.
    pub options: Options,
    /// The data set's name, which may be empty. A peer that shares several needs it, and lessons are kept under it.
    pub name: String,
    /// Where the result is written, if anywhere.
    pub out: Option<Destination>,
}

impl Job {
    /// Works on `input` with the default options, and writes nothing.
    pub fn new(input: impl Into<Input>) -> Self {
        Self {
            input: input.into(),
            options: Options::default(),
            name: String::new(),
            out: None,
        }
    }

    /// Says so if a review has left answers in the job's folder, and the job does not read them.
    pub(super) fn unused_answers(&self) -> Option<String> {
        let file = self.out.as_ref()?.answers();
        let has_answers = std::fs::read(&file).is_ok_and(|text| text.trim_ascii().contains(&b'\n'));
        (has_answers && !self.input.reads(&file)).then(|| {
            let file = printable(&file.to_string_lossy());
            format!(
                "the answers in \"{file}\" are not used; pass that file as one more of the `labels`"
            )
        })
    }

    /// Finds the faults that need no long work to find.
    pub(crate) fn check(&self) -> Result<()> {
        self.options.check()?;
        if !self.name.is_empty() {
            Card::check_name(&self.name)?;
        }
        self.out.as_ref().map_or(Ok(()), |out| out.check(&[""]))
    }
}
