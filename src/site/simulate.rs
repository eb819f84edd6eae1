//! Both sites on one machine.

use super::{Options, Site};
use crate::Result;
use crate::data::Dataset;
use crate::label::Labelling;
use crate::progress::Progress;
use crate::session::{Outcome, run_pair};

/// A site at the end of its work.
pub struct Finished<'a> {
    /// Its data and cells.
    pub site: Site<'a>,
    /// What its session taught.
    pub outcome: Outcome,
    /// Its labels.
    pub labelling: Labelling,
}

impl<'a> Finished<'a> {
    /// Labels the site's rows.
    pub fn new(site: Site<'a>, outcome: Outcome, progress: &dyn Progress) -> Result<Self> {
        Ok(Self { labelling: site.label(&outcome, progress)?, site, outcome })
    }
}

/// Labels two data sets together, through the same messages that two peers would exchange.
pub fn simulate<'a>(
    [a, b]: [&'a Dataset; 2],
    options: &'a Options,
    progress: &dyn Progress,
) -> Result<[Finished<'a>; 2]> {
    let (a, b) =
        rayon::join(|| Site::without_ledger(a, options, progress), || Site::without_ledger(b, options, progress));
    let (a, b) = (a?, b?);
    progress.phase("Exchanging class means");
    let [for_a, for_b] = run_pair([a.table(), b.table()], &options.settings, |_| {})?;
    let (a, b) = rayon::join(|| Finished::new(a, for_a, progress), || Finished::new(b, for_b, progress));
    Ok([a?, b?])
}
