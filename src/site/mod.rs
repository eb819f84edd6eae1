//! One site's work around a session: reading its data, passing the privacy gate, and labelling its rows.

mod prepared;
mod simulate;
mod source;

pub use prepared::{Options, Site};
pub use simulate::{Finished, simulate};
pub use source::Reader;
