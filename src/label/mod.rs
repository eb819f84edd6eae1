//! Labels a site's rows after a session. Nothing here is sent, or fed back into a session.

mod classes;
mod labelling;
mod model;
mod model_file;
mod refine;
mod review;

pub use classes::{ClassInfo, LabelledBy};
pub use labelling::{Labelling, Rows};
pub use model::Model;
pub use refine::glc_beliefs;
