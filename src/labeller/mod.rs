//! Decides what points are, from a few given labels and what peers taught.
//!
//! During a session the points are cells, and the [`Problem`] holds nothing else. Afterwards they are the site's rows,
//! and that [`Labelling`] is never sent or fed back into a session.

mod belief;
mod classes;
mod classify;
mod disagreement;
mod discovery;
mod individuals;
mod judgement;
mod jury;
mod labelling;
mod landmarks;
mod landmarks_file;
mod lesson;
mod model;
mod new_ids;
mod problem;
mod refine;
mod review;
mod rows;
mod sample;
mod source_free;
mod view;

pub use belief::{Belief, Candidate};
pub use classes::LabelledBy;
pub(crate) use classes::{ClassInfo, OwnClass, Syllabus};
pub(crate) use classify::{
    Agreement, Batch, Classifier, Evidence, Passage, SITE_MEASURES, SLOTS, Weigher, Weighers,
};
pub(crate) use disagreement::Conflict;
pub(crate) use discovery::Discovery;
pub(crate) use judgement::{Finding, Judgement};
pub(crate) use labelling::{Choice, Labelling};
pub(crate) use lesson::{Disclosure, Lesson, Probe, Teaching, Told};
pub use model::Model;
pub(crate) use new_ids::{Proposals, is_proposal};
pub(crate) use problem::{Inference, Problem};
pub(crate) use refine::glc_beliefs;
pub(crate) use review::is_suspect;
pub(crate) use rows::Rows;
pub(crate) use sample::Sample;
pub(crate) use view::View;
