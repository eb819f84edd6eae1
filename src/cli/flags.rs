//! Groups of flags that several commands take.

use std::path::PathBuf;

use crate::Result;
use crate::cda::Method;
use crate::cells::Scale;
use crate::data::{Dataset, Naming};
use crate::progress::Progress;
use crate::site::{Options, Reader};

/// One data set.
#[derive(Debug, clap::Args)]
pub(super) struct Single {
    /// A table (CSV, TSV, Parquet), a matrix (.npy, .npz, .safetensors), or a folder of Parquet shards or pictures
    pub data: PathBuf,
    /// A file of id,label; may be repeated, and a later file wins
    #[arg(long, value_name = "FILE")]
    pub labels: Vec<PathBuf>,
}

impl Single {
    pub fn load(&self, reader: &Reader, progress: &dyn Progress) -> Result<Dataset> {
        reader.load(&self.data, &self.labels, progress)
    }
}

/// Two data sets.
#[derive(Debug, clap::Args)]
pub(super) struct Pair {
    /// The first site's data: a table, a matrix, or a folder of Parquet shards or pictures
    a: PathBuf,
    /// The second site's data
    b: PathBuf,
    /// Each site's file of id,label, or - for none; may be repeated, and a later file wins
    #[arg(long, num_args = 2, value_names = ["LA", "LB"])]
    labels: Vec<PathBuf>,
}

impl Pair {
    pub fn load(&self, reader: &Reader, progress: &dyn Progress) -> Result<[Dataset; 2]> {
        let load = |data, side: usize| {
            let labels: Vec<PathBuf> =
                self.labels.iter().skip(side).step_by(2).filter(|path| path.as_os_str() != "-").cloned().collect();
            reader.load(data, &labels, progress)
        };
        Ok([load(&self.a, 0)?, load(&self.b, 1)?])
    }
}

/// How data is read, and what the method does with it.
#[derive(Debug, clap::Args)]
pub(super) struct Choices {
    #[command(flatten)]
    method: Method,
    /// How the feature columns are brought to one scale
    #[arg(long, value_enum, default_value_t)]
    scale: Scale,
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    pub reader: Reader,
}

impl Choices {
    /// The checked options. With `adapt`, GLC refines the result.
    pub fn options(&self, adapt: bool) -> Result<Options> {
        let adapt = adapt.then(|| self.reader.device.open()).transpose()?;
        Ok(Options { settings: self.method.clone().check()?, scale: self.scale, naming: self.naming.clone(), adapt })
    }
}
