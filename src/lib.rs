//! Sites label their data together without sharing a row.
//!
//! [`site::simulate`] labels several data sets on one machine, through the messages that peers would exchange:
//!
//! ```
//! use colabel::data::Dataset;
//! use colabel::math::{Matrix, rng};
//! use colabel::progress::Silent;
//! use colabel::site::{Options, simulate};
//!
//! // Both sites hold cats, dogs and foxes. One has labelled a cat and a dog, and the other a dog and a fox.
//! let centres = Matrix::gaussian(3, 40, &mut rng(0));
//! let site = |seed, labelled: [usize; 2]| {
//!     let mut rows = centres.select((0..90).map(|row| row % 3));
//!     rows.add_scaled(0.5, &Matrix::gaussian(90, 40, &mut rng(seed)));
//!     let label = |row| labelled.contains(&row).then(|| ["cat", "dog", "fox"][row].to_owned());
//!     Dataset::from_matrix(rows, (0..90).map(label).collect())
//! };
//! let (north, south, options) = (site(1, [0, 1])?, site(2, [1, 2])?, Options::default());
//! let [at_north, _] = simulate([&north, &south], &options, &Silent)?;
//! assert_eq!(at_north.verdict(5, 0.0).label, "fox");
//! # Ok::<(), colabel::Error>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | Read files | [`data::read`], or [`site::Reader`] for pictures too |
//! | Take arrays and Arrow tables from memory | [`data::read_given`] |
//! | Work with real peers, and label with their lessons | [`site::Site`] |
//! | Label one data set, with no home | [`site::label_alone`] |
//! | Write the output folder | [`site::Destination`], or [`report::write_folder`] for one part of it |
//! | Serve the review page | [`live::LivePage`] |
//! | Label new rows | [`label::Model`] |
//!
//! A message names a setting as `` `min_cell` ``, by its field in Rust. See [`progress::Wording`].
#![warn(missing_docs, unreachable_pub)]

// The tests beside the code share a file with those outside, which name the crate.
#[cfg(test)]
extern crate self as colabel;

mod cda;
mod cli;
mod clock;
mod codec;
mod daemon;
pub mod data;
mod embed;
mod error;
mod evaluate;
mod fit;
mod glc;
mod labeller;
mod limits;
pub mod live;
mod lock;
pub mod math;
mod model_folder;
mod names;
mod net;
mod output;
mod privacy;
pub mod progress;
mod protocol;
mod relay;
pub mod site;
pub mod store;
#[cfg(test)]
#[allow(
    unreachable_pub,
    reason = "a part of it is shared with the tests outside"
)]
mod testing;
mod text;
mod torch;

pub use cli::command_line;
pub use embed::{Backbone, EmbedSettings};
pub use error::{Error, Obstacle, Result};
#[cfg(fuzzing)]
pub use protocol::fuzz::receive as fuzz_message;
pub use torch::{Device, DeviceChoice};

/// Models that label new rows, and what they answer.
pub mod label {
    pub use crate::glc::{AdaptSettings, Recipe, TrainSettings};
    pub use crate::labeller::{Belief, Candidate, LabelledBy, Model};
    pub use crate::names::Label;
}

/// What people read: a result's rows and figures, and the views of what a site sends.
pub mod report {
    pub use crate::output::{AuditOptions, Inspection, OutputOptions, Tally, write_folder};
    pub use crate::output::{
        ClassSummary, ClusterSummary, Disagreement, Origin, PeerSummary, Summary, Verdict,
    };
    pub use crate::output::{Prediction, Question};
    pub use crate::privacy::Standing;
}
