//! The way in: a [`Site`] for work with real peers, and [`simulate`] for several sites on one machine.

mod attempts;
mod checks;
mod contact;
mod continuity;
mod engagement;
mod job;
mod keys;
mod label;
mod lessons;
mod meeting;
mod models;
mod oversight;
mod predict;
mod reader;
mod release;
mod review;
mod simulate;
mod stopping;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use checks::{Reached, Whereabouts};
pub(crate) use engagement::Engagement;
pub use job::{Destination, Input, Job, Options};
pub use keys::Trust;
pub(crate) use label::Untaught;
pub use label::label_alone;
pub use meeting::{Meeting, Route, SESSIONS_PER_DAY};
pub(crate) use models::check_model_folder;
pub use models::{adapt, predict, save_model, train};
pub use oversight::{Forgetting, RESET_DISCLOSURE};
pub use predict::{adapt_into, predict_into};
pub use reader::Reader;
pub(crate) use review::{Bulletin, Change, Review};
pub use simulate::{MOST_SITES, simulate, simulate_all, site_names};

use crate::Result;
pub use crate::cda::{Method, Settings};
pub use crate::output::Finished;
use crate::store::Home;
pub use crate::store::{Card, Fingerprint, Peer};

/// One site: its home, with its key, peers, ledger, journal and lessons.
///
/// Everything that can send goes through it. It claims the home, checks the peer's grant, records the ledger before
/// the first round and stores the lesson after the last. Its calls block, so keep them off an async runtime's threads.
///
/// ```no_run
/// use colabel::progress::Silent;
/// use colabel::site::{Input, Job, Meeting, Route, Site, Trust};
///
/// let site = Site::at("north-home");
/// println!("{}", site.init("north")?);
/// site.trust(&"the card that south printed".parse()?, &Trust::default())?;
///
/// let job = Job::new(Input::file("rows.csv"));
/// let result = site.run(&job, Meeting::new("south", Route::Listen(":7470".into())), &Silent)?;
/// print!("{}", result.summary(0.0));
///
/// // Later, with south gone.
/// let again = site.label(&job, &Silent)?;
/// assert_eq!(again.verdict(0, 0.0), result.verdict(0, 0.0));
/// # Ok::<(), colabel::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Site {
    pub(crate) home: Home,
    /// Held from reading the lessons to writing the result, so that the last result written has every lesson.
    delivering: Arc<Mutex<()>>,
}

impl Site {
    /// The site whose home is `folder`. Nothing is made there until [`Site::init`].
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self {
            home: Home::at(folder.into()),
            delivering: Arc::default(),
        }
    }

    /// The site whose home is `colabel` in the platform's data folder.
    pub fn usual() -> Result<Self> {
        Home::usual_path().map(Self::at)
    }

    /// Its home's folder.
    pub fn path(&self) -> &Path {
        self.home.path()
    }
}
