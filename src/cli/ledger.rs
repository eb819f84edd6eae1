//! `inspect`, `audit`, `forget` and `reset-ledger`.

use std::path::PathBuf;

use super::Console;
use super::flags::{Choices, ReaderFlags, Single};
use crate::output::AuditOptions;
use crate::site::{Job, RESET_DISCLOSURE, Site};
use crate::text::counted;
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Inspect {
    #[command(flatten)]
    input: Single,
    /// What this trusted peer would get, which may have been given cells before [default: a new peer]
    #[arg(long, value_name = "NAME")]
    peer: Option<String>,
    /// The data set's name, as `run` would give it
    #[arg(long, value_name = "NAME", default_value = "")]
    dataset: String,
    #[command(flatten)]
    choices: Choices,
}

impl Inspect {
    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        let job = Job {
            name: self.dataset,
            ..self.choices.job(self.input, false)?
        };
        console.answer(&site.inspect(&job, self.peer.as_deref(), console)?)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Forget {
    /// The data set, with the rows deleted from it [default: every data set]
    data: Option<PathBuf>,
    /// A file of id,label, which gives the rows of a matrix their ids
    #[arg(long, value_name = "FILE", requires = "data")]
    labels: Vec<PathBuf>,
    #[command(flatten)]
    reader: ReaderFlags,
}

impl Forget {
    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        let Self {
            data,
            labels,
            reader,
        } = self;
        let input = data.map(|data| Single { data, labels }.input(reader.into()));
        let forgetting = site.forget(input.as_ref(), console)?;
        let scope = match forgetting.missing_rows {
            Some(0) => "No released row is missing from this data yet, so delete the rows before the next session.".into(),
            Some(rows) => format!("This data lacks {} that had been released.", counted(rows, "row")),
            None => format!("The ledger has {}.", counted(forgetting.datasets, "data set")),
        };
        let text = format!(
            "{scope} Each peer's next session leaves out every row that is missing by then, and replaces its lesson. What \
             was sent before cannot be taken back.\n"
        );
        console.answer_as(text, &forgetting)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Reset {
    #[command(flatten)]
    input: Single,
    /// Go ahead; without this, the command only says what a reset discloses
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    choices: Choices,
}

impl Reset {
    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        if !self.yes {
            return Err(Error::Privacy(format!(
                "nothing was changed, because {RESET_DISCLOSURE}. Pass --yes to go ahead"
            )));
        }
        let standing = site.reset_ledger(&self.choices.job(self.input, false)?, console)?;
        console.answer_as(
            format!(
                "Froze {}. Note that {RESET_DISCLOSURE}.\n",
                counted(standing.cells, "new cell")
            ),
            &standing,
        )
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct ShowAudit {
    /// Only this peer
    #[arg(long, value_name = "NAME")]
    peer: Option<String>,
    /// Only each peer's totals
    #[arg(long)]
    totals: bool,
    /// Every number of each mean, which --json always gives
    #[arg(long)]
    values: bool,
}

impl ShowAudit {
    pub(crate) fn run(self, site: &Site, json: bool, console: &Console) -> Result<()> {
        let options = AuditOptions {
            peer: self.peer,
            totals: self.totals,
            values: self.values,
            json,
        };
        console.stream(|out| site.audit(&options, out))
    }
}
