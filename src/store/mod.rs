//! What lives on disk: a site's home with its key, peers, ledger and journal, and the output folder.

mod card;
mod files;
mod home;
mod identity;
mod journal;
mod ledger;
mod log;
mod output;
mod peers;

pub use card::{Card, Fingerprint};
pub use files::replace_file;
pub use home::Home;
pub use identity::Identity;
pub use journal::{Begin, DAY, Journal, SessionFile, SessionLog, State};
pub use ledger::{Ledger, Page};
pub use log::{Entry, Event, Log};
pub use output::Output;
pub use peers::{Peer, Peers};
