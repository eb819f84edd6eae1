//! `inspect` and `reset-ledger`.

use super::Console;
use super::flags::{Choices, Single};
use crate::report::Inspection;
use crate::site::Site;
use crate::store::{Home, Identity, Ledger};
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
    pub fn run(self, home: &Home, console: &Console) -> Result<()> {
        let (options, dataset) = (self.choices.options(false)?, self.input.load(&self.choices.reader, console)?);
        console.answer(&Inspection::new(&Site::new(&dataset, &options, &Ledger::of(home), console)?))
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
    pub fn run(self, home: &Home, console: &Console) -> Result<()> {
        Identity::load(home)?;
        if !self.yes {
            return Err(Error::Privacy(format!("nothing was changed, because {DISCLOSURE}. Pass --yes to go ahead")));
        }
        let (options, dataset, ledger) =
            (self.choices.options(false)?, self.input.load(&self.choices.reader, console)?, Ledger::of(home));
        let site = Site::on_page(
            &dataset,
            &options,
            ledger.look_up(&dataset, options.settings.cell_size() == 1, true)?,
            console,
        )?;
        ledger.record(&site.page, &site.book)?;
        let standing = site.release.standing;
        console
            .answer_as(format!("Froze {}. Note that {DISCLOSURE}.\n", counted(standing.cells, "new cell")), &standing)
    }
}
