//! The privacy gate. Rows go in, and only a [`CellTable`] comes out towards a session.
//!
//! A [`Book`] is one data set's part of the ledger: it freezes each cell when it is first released.

mod book;
mod core;
mod enlarge;
mod enrol;
mod ids;
mod merge;
mod page;
mod partition;
mod recognise;
mod release;
mod repeats;
mod sketch;
mod survey;
mod table;

pub(crate) use book::Book;
pub(crate) use page::{Page, Search};
pub(crate) use release::Release;
pub use release::Standing;
pub(crate) use repeats::stand_ins;
pub(crate) use survey::{SAMPLE, Survey};
pub(crate) use table::{CellTable, Selection};
