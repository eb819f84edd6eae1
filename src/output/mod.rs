//! What people read: the output folder, the terminal's summary, and the views of the ledger and the journal.

mod aligned;
mod audit;
mod discovered;
mod exposure;
mod finished;
mod folder;
mod inspect;
mod introduction;
mod messages;
mod notes;
pub(crate) mod page;
mod prediction;
mod prediction_files;
mod proof;
mod review;
mod summary;
mod summary_text;
mod tables;
mod totals;

pub(crate) use audit::Audit;
pub use audit::AuditOptions;
pub use discovered::ClusterSummary;
pub use finished::Finished;
pub(crate) use finished::{Provenance, Seat, Teacher};
pub use folder::{OutputOptions, write_folder};
pub(crate) use folder::{RESULT_FILES, check_folder, finish, write_files};
pub use inspect::Inspection;
pub use prediction::Prediction;
pub(crate) use prediction_files::PredictionWriter;
pub use prediction_files::Tally;
pub use review::Question;
pub(crate) use review::answers_file;
pub use summary::{ClassSummary, Disagreement, PeerSummary, Summary};
pub use tables::{Origin, Verdict};
