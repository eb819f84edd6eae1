//! A session with a real peer: journalled, resumable, and within this site's policy.

mod check;
mod handshake;
mod once;
mod party;
mod rounds;

pub use check::{answer_check, check};
pub use handshake::Handshake;
pub use once::{Route, run_once};
pub use party::{Concluded, Party, SESSIONS_PER_DAY, check_grant};
