//! Passing rows through the privacy gate.

use std::sync::Arc;

use super::continuity::OnLoss;
use super::{Job, Options, Site};
use crate::data::{Dataset, Scale, Vocabulary};
use crate::labeller::{Proposals, Rows, is_proposal};
use crate::privacy::{Edition, Page, Release, Rule, Search};
use crate::progress::Progress;
use crate::store::{Expectations, Fingerprint, Ledger, Snapshot};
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
        Self::on_page(dataset, options, page, None, progress)
    }

    fn on_page(
        dataset: Arc<Dataset>,
        options: &Options,
        page: Page,
        peer: Option<Fingerprint>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        progress.phase("Forming cells");
        let frozen = page.scale();
        if frozen.is_some_and(|frozen| ![Scale::Auto, frozen].contains(&options.scale)) {
            let cause =
                "the ledger has frozen another `scale` for this data; see `colabel reset-ledger`";
            return Err(Error::Privacy(cause.into()));
        }
        let settings = &options.settings;
        let rows = Rows::new(
            dataset,
            &options.naming,
            frozen.unwrap_or(options.scale),
            settings.identities,
        )?;
        let rule = Rule {
            min_cell: settings.cell_size(),
            peer: peer.map(|key| key.0),
            private: rows.private(settings)?,
        };
        let public = rows.survey_without(&rule.private, settings.identities)?;
        let survey = public.as_ref().unwrap_or(&rows.survey);
        let proposals = options
            .new_ids
            .then(|| Proposals::new(&rows, &options.choice()));
        let proposed = proposals
            .transpose()?
            .map(|proposals| proposals.vocabulary(&rows));
        let vocabulary = proposed.as_ref().unwrap_or(&rows.vocabulary);
        let mut release = Release::new(page, &rows.dataset, vocabulary, survey, &rule)?;
        release.untaught.retain(|name| !is_proposal(name));
        rows.dataset.check_whole()?;
        Ok(Self { rows, release })
    }
}

/// Rows whose cells are formed as the ledger allows. The ledger changes only with [`Gated::record`].
pub(super) struct Gated {
    pub prepared: Prepared,
    /// The number of the book that knows most of them.
    pub book: u32,
    /// Every book that knows some of them.
    pub books: Vec<u32>,
    pub ledger: Ledger,
    pub seen: Snapshot,
}

impl Gated {
    /// Freezes the cells for good, and says how far each of their books has grown.
    pub(crate) fn record(&self) -> Result<Vec<(u32, Edition)>> {
        self.ledger.record(&self.prepared.release.books, &self.seen)
    }
}

/// For whom, and in which books, cells are formed.
#[derive(Clone, Copy)]
pub(super) enum Occasion {
    /// For this peer or for a new one, in the books that know the rows.
    Session(Option<Fingerprint>),
    /// In a new book.
    Reset,
}

impl Occasion {
    fn page(self, search: Search, options: &Options) -> Result<Page> {
        match self {
            Self::Session(_) => search.page(options.settings.has_single_rows()),
            Self::Reset => Ok(search.reset()),
        }
    }
}

impl Site {
    /// Reads the job's rows, and forms their cells.
    pub(super) fn gate(
        &self,
        job: &Job,
        occasion: Occasion,
        progress: &dyn Progress,
    ) -> Result<Gated> {
        let dataset = job.input.load(progress)?;
        if !job.options.naming.private.is_empty() {
            Vocabulary::check_private(&[&Vocabulary::new(&dataset, &job.options.naming)?])?;
        }
        progress.phase("Checking the ledger");
        let expectations = Expectations::of(&self.home)?;
        let ledger = Ledger::of(&self.home);
        let (mut search, seen) = ledger.search(&dataset)?;
        search.reserve(expectations.last_book());
        let (peer, on_loss) = match occasion {
            Occasion::Session(peer) => (peer, OnLoss::Refuse),
            Occasion::Reset => (None, OnLoss::Accept),
        };
        self.check_continuity(&expectations, &seen, on_loss)?;

        let mut books = search.books();
        let page = occasion.page(search, &job.options)?;
        let book = page.number;
        books.push(book);
        let prepared = Prepared::on_page(dataset, &job.options, page, peer, progress)?;
        Ok(Gated {
            prepared,
            book,
            books,
            ledger,
            seen,
        })
    }
}
