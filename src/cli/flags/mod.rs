//! Groups of flags that several commands take, and the library's settings that they stand for.

mod experiment;
mod glc;
mod method;
mod reading;
mod several;
mod values;

use std::path::PathBuf;

pub(crate) use experiment::ExperimentFlags;
pub(crate) use glc::{AdaptFlags, TrainFlags};
pub(crate) use reading::{PictureFlags, ReaderFlags};
pub(crate) use several::Several;

use self::method::{MethodFlags, NamingFlags};
use crate::Result;
use crate::data::Scale;
use crate::output::OutputOptions;
use crate::site::{Destination, Input, Job, Method, Options, Reader};

#[derive(Debug, clap::Args)]
pub(crate) struct Single {
    /// A table (CSV, Parquet, .xlsx, JSON Lines), a matrix (.npy, .npz, .safetensors, .mtx), or a folder of shards or pictures
    pub data: PathBuf,
    /// A file of id,label; may be repeated, and a later file wins
    #[arg(long, value_name = "FILE")]
    pub labels: Vec<PathBuf>,
}

impl Single {
    pub(crate) fn input(self, reader: Reader) -> Input {
        Input::files(self.data, self.labels, reader)
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Leave a row's label empty if its confidence is below this, from 0 to 1
    #[arg(long, default_value_t, value_name = "P")]
    min_confidence: f32,
    /// Write labels.parquet too
    #[arg(long)]
    parquet: bool,
}

impl From<OutputFlags> for Destination {
    fn from(flags: OutputFlags) -> Self {
        let options = OutputOptions {
            min_confidence: flags.min_confidence,
            parquet: flags.parquet,
        };
        Self {
            folder: flags.out,
            options,
        }
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct Choices {
    #[command(flatten)]
    method: MethodFlags,
    /// How the feature columns are brought to one scale
    #[arg(long, value_enum, default_value_t)]
    scale: Scale,
    /// Every row here is of a class that some site has labelled, so mark none as unknown
    #[arg(long)]
    no_unknown: bool,
    /// Each track here is a different individual, so match them one to one
    #[arg(long, requires = "identities")]
    one_to_one: bool,
    /// Give an id to each track that nobody labelled, and match those across the cameras. Their templates are sent
    #[arg(long, requires = "identities")]
    new_ids: bool,
    #[command(flatten)]
    naming: NamingFlags,
    #[command(flatten)]
    reader: ReaderFlags,
}

impl Choices {
    /// The checked options, and how to read data. With `adapt`, GLC refines the result.
    pub(crate) fn check(self, adapt: bool) -> Result<(Options, Reader)> {
        let reader = Reader::from(self.reader);
        let options = Options {
            adapt: adapt.then(|| reader.device.open()).transpose()?,
            settings: Method::from(self.method).check()?,
            scale: self.scale,
            no_unknown: self.no_unknown,
            one_to_one: self.one_to_one,
            new_ids: self.new_ids,
            naming: self.naming.into(),
        };
        Ok((options, reader))
    }

    /// The work on `data`, with no name and no output yet.
    pub(crate) fn job(self, data: Single, adapt: bool) -> Result<Job> {
        let (options, reader) = self.check(adapt)?;
        Ok(Job {
            options,
            ..Job::new(data.input(reader))
        })
    }
}
