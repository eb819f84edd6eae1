//! The privacy gate. Rows go in, and only a [`CellTable`] comes out towards a session.
//!
//! A [`Book`] is one data set's page of the ledger: it freezes each cell when it is first released.

mod book;
mod ids;
mod merge;
mod partition;
mod sketch;
mod survey;
mod table;
mod transform;

pub use book::{Book, Matches, Release, Standing};
pub use survey::Survey;
pub use table::{CellTable, Recipe, Schema};
pub use transform::{Scale, Transform};
