//! The privacy gate. Rows go in, and only a [`CellTable`] comes out towards a session.
//!
//! A [`Book`] is one data set's part of the ledger: it freezes each cell when it is first released. Later cells are
//! only ever wholly new, unions of cells, or a cell less enough rows. So any two are nested or disjoint.

mod applicant;
mod book;
mod census;
mod coarsen;
mod core;
mod edits;
mod enlarge;
mod enrol;
mod ids;
mod kept;
mod kinship;
mod merge;
mod page;
mod partition;
mod pieces;
mod recognise;
mod release;
mod repeats;
mod shed;
mod sketch;
mod standing;
mod survey;
mod table;
mod version_1;
mod votes;

pub(crate) use applicant::Rule;
pub(crate) use book::{Book, Edition, Recipient};
pub(crate) use page::{Page, Search};
pub(crate) use release::Release;
pub(crate) use repeats::stand_ins;
pub use standing::Standing;
pub(crate) use survey::{SAMPLE, Survey, hash_row};
pub(crate) use table::{CellTable, Selection};
pub(crate) use version_1::{FirstBook, FirstSelection};
