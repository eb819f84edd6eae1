//! Collaborative Distribution Alignment (Tan, Jiao and Zheng, CVPR 2019), on cells and class means.
//!
//! A [`Learner`] is one site's half of a session. Nothing here can see a row.

mod belief;
mod classify;
mod evidence;
mod identify;
mod labeller;
mod learner;
pub mod mapping;
mod outliers;
mod relatedness;
mod settings;

pub use belief::{Belief, Candidate};
pub use evidence::{ClassMean, Lesson, Statistics};
pub use labeller::{Grain, Inference, Labeller, Points};
pub use learner::Learner;
pub use outliers::confident;
pub use settings::{Method, Settings};

/// The dimensions that labelling and mapping work in.
pub const RANK: usize = 128;
