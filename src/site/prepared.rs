//! A site whose cells are formed.

use std::collections::HashMap;

use crate::cda::{RANK, Settings};
use crate::cells::{Book, CellTable, Release, Scale, Survey};
use crate::data::{Dataset, Naming, Vocabulary};
use crate::label::{Labelling, Rows};
use crate::progress::Progress;
use crate::session::Outcome;
use crate::store::{Ledger, Page};
use crate::text::quoted;
use crate::torch::Device;
use crate::{Error, Result};

/// A site's choices.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The method's settings, which the peer must share.
    pub settings: Settings,
    /// How the columns are scaled.
    pub scale: Scale,
    /// Aliases and private classes.
    pub naming: Naming,
    /// The device on which GLC refines the result, if it is to.
    pub adapt: Option<Device>,
}

/// A data set that has passed the privacy gate.
pub struct Site<'a> {
    /// The rows.
    pub dataset: &'a Dataset,
    /// The site's choices.
    pub options: &'a Options,
    /// Its classes.
    pub vocabulary: Vocabulary,
    /// Its private view of the rows.
    pub survey: Survey<'a>,
    /// Its cell table.
    pub release: Release,
    /// The frozen cells, with any that are new.
    pub book: Book,
    /// Where that book belongs in the ledger.
    pub page: Page,
}

impl<'a> Site<'a> {
    /// Forms cells with no ledger. That is safe only for a result that stays on this machine.
    pub fn without_ledger(dataset: &'a Dataset, options: &'a Options, progress: &dyn Progress) -> Result<Self> {
        Self::on_page(dataset, options, Page::blank(dataset.rows()), progress)
    }

    /// Forms cells as `ledger` allows. The ledger changes only when a session begins.
    pub fn new(dataset: &'a Dataset, options: &'a Options, ledger: &Ledger, progress: &dyn Progress) -> Result<Self> {
        progress.phase("Checking the ledger");
        Self::on_page(dataset, options, ledger.look_up(dataset, options.settings.cell_size() == 1, false)?, progress)
    }

    /// Forms cells on a page that has been looked up.
    pub fn on_page(
        dataset: &'a Dataset,
        options: &'a Options,
        mut page: Page,
        progress: &dyn Progress,
    ) -> Result<Self> {
        progress.phase("Forming cells");
        let vocabulary = Vocabulary::new(dataset, &options.naming)?;
        if options.settings.identities {
            check_tracks(dataset, &vocabulary)?;
        }
        let frozen = page.found.as_ref().map(|(book, _)| book.transform());
        if frozen.is_some_and(|frozen| ![Scale::Auto, frozen.scale()].contains(&options.scale)) {
            return Err(Error::Privacy(
                "the ledger has frozen another --scale for this data; see `colabel reset-ledger --help`".into(),
            ));
        }
        let survey = Survey::new(&dataset.features, frozen, options.scale, RANK)?;
        let (mut book, matches) = page.found.take().unwrap_or_else(|| {
            let book = Book::new(&survey, options.settings.cell_size() == 1, page.is_reset);
            let matches = book.recognise(dataset);
            (book, matches)
        });
        let release =
            book.release(dataset, &vocabulary, &survey, matches, &page.elsewhere, options.settings.cell_size())?;
        Ok(Self { dataset, options, vocabulary, survey, release, book, page })
    }

    /// All that a session may see.
    pub fn table(&self) -> &CellTable {
        &self.release.table
    }

    /// Labels every row with no peer.
    pub fn label_alone(&self, progress: &dyn Progress) -> Result<Labelling> {
        self.label(&Outcome::alone(self.table(), &self.options.settings)?, progress)
    }

    /// Labels every row with what a session taught.
    pub fn label(&self, outcome: &Outcome, progress: &dyn Progress) -> Result<Labelling> {
        let rows = Rows { dataset: self.dataset, vocabulary: &self.vocabulary, survey: &self.survey };
        Labelling::new(rows, outcome, &self.options.settings, self.options.adapt, progress)
    }
}

/// A track is one individual, so it cannot have two labels.
fn check_tracks(dataset: &Dataset, vocabulary: &Vocabulary) -> Result<()> {
    let mut first = HashMap::new();
    for (row, group) in dataset.groups.iter().flatten().enumerate().filter(|(_, group)| !group.is_empty()) {
        let Some(label) = vocabulary.labels[row] else { continue };
        let (other_row, other) = *first.entry(group).or_insert((row, label));
        if other != label {
            let [a, b] = [(other_row, other), (row, label)]
                .map(|(row, label)| format!("{} on id {}", quoted(vocabulary.name(label)), quoted(&dataset.ids[row])));
            return Err(Error::Input(format!(
                "the group {} is one individual but has two labels: {a} and {b}",
                quoted(group)
            )));
        }
    }
    Ok(())
}
