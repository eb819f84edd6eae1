//! Two sites label their data together without sharing a row.
//!
//! [`site::simulate`] labels two data sets on one machine, through the messages that two peers would exchange:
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
//! | Work with a real peer | [`site::Site::new`], [`peer::run_once`], [`site::Finished::new`] |
//! | Carry the rounds yourself | [`session::Session`] |
//! | Write the output folder | [`report::write_folder`] |
//! | Label new rows | [`label::Model`] |
#![warn(missing_docs)]

pub mod cda;
pub mod cells;
pub mod cli;
pub mod codec;
pub mod daemon;
pub mod data;
pub mod embed;
pub mod error;
pub mod evaluate;
pub mod glc;

pub mod label;
pub mod limits;
pub mod math;
pub mod model_folder;
pub mod names;
pub mod net;
pub mod peer;
pub mod progress;
pub mod report;
pub mod session;
pub mod site;
pub mod store;
pub mod text;
pub mod torch;

pub use error::{Error, Result};
