//! Passing rows through the privacy gate, and the views of what passed.

use std::io::Write;
use std::sync::Arc;

use super::{Job, Options, Site};
use crate::data::{Dataset, Scale};
use crate::labeller::Rows;
use crate::output::{Audit, AuditOptions, Inspection};
use crate::privacy::{Page, Release, Search, Standing};
use crate::progress::Progress;
use crate::store::{Identity, Ledger, Snapshot};
use crate::{Error, Result};

/// Rows whose cells are formed.
pub(super) struct Prepared {
    pub rows: Rows,
    pub release: Release,
}

impl Prepared {
    /// Forms cells with no ledger. That is safe only for a result that stays on this machine.
    pub(crate) fn without_ledger(
        dataset: Arc<Dataset>,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let page = Page::blank(dataset.rows());
        Self::on_page(dataset, options, page, progress)
    }

    fn on_page(
        dataset: Arc<Dataset>,
        options: &Options,
        page: Page,
        progress: &dyn Progress,
    ) -> Result<Self> {
        progress.phase("Forming cells");
        let frozen = page.scale();
        if frozen.is_some_and(|frozen| ![Scale::Auto, frozen].contains(&options.scale)) {
            let cause =
                "the ledger has frozen another `scale` for this data; see `colabel reset-ledger`";
            return Err(Error::Privacy(cause.into()));
        }
        let rows = Rows::new(
            dataset,
            &options.naming,
            frozen.unwrap_or(options.scale),
            options.settings.identities,
        )?;
        let release = Release::new(
            page,
            &rows.dataset,
            &rows.vocabulary,
            &rows.survey,
            options.settings.cell_size(),
        )?;
        Ok(Self { rows, release })
    }
}

/// Rows whose cells are formed as the ledger allows. The ledger changes only with [`Gated::record`].
pub(super) struct Gated {
    pub prepared: Prepared,
    /// The number of their book.
    pub book: u32,
    /// Every book that knows some of them.
    pub books: Vec<u32>,
    ledger: Ledger,
    seen: Snapshot,
}

impl Gated {
    /// Freezes the cells for good.
    pub(crate) fn record(&self) -> Result<()> {
        self.ledger
            .record(self.book, &self.prepared.release.book, &self.seen)
    }
}

impl Site {
    /// Reads the job's rows, and forms their cells in the book that knows them.
    pub(super) fn gate(&self, job: &Job, progress: &dyn Progress) -> Result<Gated> {
        self.gate_on(
            job,
            |search| search.page(job.options.settings.has_single_rows()),
            progress,
        )
    }

    fn gate_on(
        &self,
        job: &Job,
        choose: impl FnOnce(Search) -> Result<Page>,
        progress: &dyn Progress,
    ) -> Result<Gated> {
        let dataset = job.input.load(progress)?;
        progress.phase("Checking the ledger");
        let ledger = Ledger::of(&self.home);
        let (search, seen) = ledger.search(&dataset)?;
        let mut books = search.books();
        let page = choose(search)?;
        let book = page.number;
        books.push(book);
        let prepared = Prepared::on_page(dataset, &job.options, page, progress)?;
        Ok(Gated {
            prepared,
            book,
            books,
            ledger,
            seen,
        })
    }

    /// Shows what was read, and what a peer could learn from a session on it. Nothing is sent or changed.
    pub fn inspect(&self, job: &Job, progress: &dyn Progress) -> Result<Inspection> {
        let Prepared { rows, release } = self.gate(job, progress)?.prepared;
        Ok(Inspection::new(
            &rows,
            &release,
            &job.options.settings,
            progress.wording(),
        ))
    }

    /// Freezes new cells for rows that may have been released before.
    ///
    /// A peer that has had sessions on the old cells can subtract old means from new ones, and so may isolate
    /// single rows.
    pub fn reset_ledger(&self, job: &Job, progress: &dyn Progress) -> Result<Standing> {
        Identity::load(&self.home)?;
        let gated = self.gate_on(job, |search| Ok(search.reset()), progress)?;
        gated.record()?;
        Ok(gated.prepared.release.standing)
    }

    /// Writes every message sent and received to `out`, and what each peer has been told in all.
    pub fn audit(&self, options: &AuditOptions, out: &mut dyn Write) -> Result<()> {
        Audit::write(&self.home, options, out)
    }
}
