//! What people read: the output folder, the terminal's summary, and the views of the ledger and the journal.

mod audit;
mod folder;
mod html;
mod inspect;
mod review;
mod scatter;
mod summary;
mod tables;
mod tally;

pub use audit::{Audit, AuditOptions};
pub use folder::{OutputOptions, check_folder, write_folder};
pub use inspect::Inspection;
pub use summary::Summary;
pub use tables::{Origin, Verdict, VerdictWriter};
pub use tally::Tally;
