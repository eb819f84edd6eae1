//! Decides what points are, from a few given labels and what peers taught.
//!
//! During a session the points are cells, and a [`Labeller`] sees nothing else. Afterwards they are the site's rows,
//! and that [`Labelling`] is never sent or fed back into a session.

mod belief;
mod classes;
mod classify;
mod disagreement;
mod guidance;
mod individuals;
mod labelling;
mod landmarks;
mod landmarks_file;
mod lesson;
mod model;
mod points;
mod refine;
mod relatedness;
mod review;
mod rows;

pub use belief::{Belief, Candidate};
pub(crate) use classes::ClassInfo;
pub use classes::LabelledBy;
pub(crate) use disagreement::Conflict;
pub(crate) use guidance::{Guidance, Probe};
pub(crate) use labelling::Labelling;
pub(crate) use lesson::{Disclosure, Lesson};
pub use model::Model;
pub(crate) use points::{Grain, Inference, Labeller, Points};
pub(crate) use refine::glc_beliefs;
pub(crate) use relatedness::is_unrelated;
pub(crate) use rows::Rows;
