//! Rows and their labels, read from files or memory as people have them.

mod buffer;
mod dataset;
mod dense;
mod details;
mod features;
mod files;
mod frame;
mod lent;
mod scaling;
mod schema;
mod source;
mod sparse;
mod spellings;
mod vocabulary;
mod wild;

pub use dataset::{Columns, Dataset};
pub use details::{Detail, Texts};
pub use features::Features;
pub(crate) use features::Gap;
pub use files::{
    Data, Decimal, Given, HeldArray, HeldMatrix, LineUp, ReadOptions, read, read_given,
};
pub(crate) use files::{
    Extractor, check_class_name, has_pictures, holds_pictures, picture_type, read_each,
    write_npy_header, write_npy_rows,
};
pub(crate) use frame::{Foreign, Frame};
pub use lent::Memory;
pub use scaling::Scale;
pub(crate) use scaling::Transform;
pub use schema::Schema;
pub use source::Source;
pub(crate) use spellings::Spellings;
pub use vocabulary::Naming;
pub(crate) use vocabulary::Vocabulary;
pub(crate) use wild::{Fences, Oddity};
