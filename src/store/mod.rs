//! What lives on disk: a site's home with its key, peers, ledger, journal and lessons, and the output folder.

mod answers;
mod card;
mod digest;
mod files;
mod first_entry;
mod folding;
mod home;
mod identity;
mod journal;
mod ledger;
mod lessons;
mod log;
mod losses;
mod output;
mod peers;
mod platform;

pub(crate) use answers::AnswersFile;
pub use card::{Card, Fingerprint};
pub(crate) use digest::Digest;
use digest::Stub;
pub(crate) use files::replace_file;
pub(crate) use home::{Claim, Home};
pub(crate) use identity::Identity;
pub(crate) use journal::{Journal, SessionFile};
pub(crate) use ledger::{Ledger, Snapshot};
pub(crate) use lessons::{KeptLesson, Lessons};
pub(crate) use log::{Entry, Log};
pub(crate) use losses::{Expectations, Losses};
pub(crate) use output::OPTIONAL_FILES;
pub use output::Output;
pub use peers::Peer;
pub(crate) use peers::Peers;
pub(crate) use platform::{link_folder, make_private};
