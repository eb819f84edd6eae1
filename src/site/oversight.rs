//! What an operator sees of the ledger and the journal, and the two ways to change the ledger by hand.

use std::io::Write;

use serde::Serialize;

use super::release::{Occasion, Prepared};
use super::{Input, Job, Site};
use crate::output::{Audit, AuditOptions, Inspection};
use crate::privacy::Standing;
use crate::progress::Progress;
use crate::store::{Identity, Ledger, Peers};
use crate::{Error, Result};

/// What a person must have read before [`Site::reset_ledger`].
pub const RESET_DISCLOSURE: &str = "a reset puts these rows in new cells. A peer that has had sessions on the old cells, or that \
    compares notes with one that has, can subtract old means from new ones and so may isolate single rows. With \
    another embedding, it learns a second view of the same rows. A home that has lost sessions goes on without \
    them. Either way, `colabel audit` can no longer prove a floor";

/// What [`Site::forget`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Forgetting {
    /// The data sets in the ledger that it applied to.
    pub datasets: usize,
    /// The rows that were once in their cells and are not in the data, if data was given.
    pub missing_rows: Option<usize>,
}

impl Site {
    /// Shows what was read, and what the trusted `peer` or else a new one could learn from a session on it. Nothing is
    /// sent or changed.
    pub fn inspect(
        &self,
        job: &Job,
        peer: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Inspection> {
        let key = |name| Ok::<_, Error>(Peers::load(&self.home)?.named(name)?.key);
        let occasion = Occasion::Session(peer.map(key).transpose()?);
        let Prepared { rows, release } = self.gate(job, occasion, progress)?.prepared;
        Ok(Inspection::new(
            &rows,
            &release,
            &job.name,
            &job.options.settings,
            progress.wording(),
        ))
    }

    /// Keeps deleted and edited rows out of every later message, even to a peer that was given their cells before.
    ///
    /// It applies to the data set that `input` is now, or to all. What was sent cannot be taken back.
    pub fn forget(&self, input: Option<&Input>, progress: &dyn Progress) -> Result<Forgetting> {
        Identity::load(&self.home)?;
        let ledger = Ledger::of(&self.home);
        let mut books = ledger.numbers()?;
        let mut missing_rows = None;
        if let Some(input) = input {
            let dataset = input.load(progress)?;
            progress.phase("Checking the ledger");
            let (search, _) = ledger.search(&dataset)?;
            books = search.books();
            missing_rows = Some(search.missing());
            if books.is_empty() {
                return Err(Error::Input(
                    "the ledger knows none of these rows; check the file and `home`, or name no data to forget in all".into(),
                ));
            }
        }
        ledger.forget(&books)?;
        Ok(Forgetting {
            datasets: books.len(),
            missing_rows,
        })
    }

    /// Freezes new cells for rows that may have been released before, and lets a home that has lost sessions go on.
    ///
    /// A peer that has had sessions on the old cells can subtract old means from new ones, and so may isolate
    /// single rows.
    pub fn reset_ledger(&self, job: &Job, progress: &dyn Progress) -> Result<Standing> {
        Identity::load(&self.home)?;
        let gated = self.gate(job, Occasion::Reset, progress)?;
        gated.record()?;
        Ok(gated.prepared.release.standing)
    }

    /// Writes every message sent and received to `out`, and what each peer has been told in all.
    pub fn audit(&self, options: &AuditOptions, out: &mut dyn Write) -> Result<()> {
        Audit::write(&self.home, options, out)
    }
}
