//! `inspect`, `audit` and `reset-ledger`.

use super::Console;
use super::flags::{Choices, Single};
use crate::output::AuditOptions;
use crate::site::Site;
use crate::text::counted;
use crate::{Error, Result};

const DISCLOSURE: &str = "a reset puts these rows in new cells. A peer that has had sessions on the old cells, or that \
    compares notes with one that has, can subtract old means from new ones and so may isolate single rows. With \
    another embedding, it learns a second view of the same rows. If these are other rows that only reuse the ids, \
    nothing more is disclosed";

#[derive(Debug, clap::Args)]
pub(super) struct Inspect {
    #[command(flatten)]
    input: Single,
    #[command(flatten)]
    choices: Choices,
}

impl Inspect {
    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        console.answer(&site.inspect(&self.choices.job(self.input, false)?, console)?)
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
                "nothing was changed, because {DISCLOSURE}. Pass --yes to go ahead"
            )));
        }
        let standing = site.reset_ledger(&self.choices.job(self.input, false)?, console)?;
        console.answer_as(
            format!(
                "Froze {}. Note that {DISCLOSURE}.\n",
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
