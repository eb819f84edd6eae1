//! What a finished session leaves.

use serde::{Deserialize, Serialize};

use super::Guidance;
use crate::cda::Method;
use crate::data::Schema;

/// What one peer taught. It names no row and no cell, so it still applies when those change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lesson {
    /// The classes that the peer labelled, as it spells them and as the guidance numbers them.
    pub classes: Vec<String>,
    pub guidance: Guidance,
    /// Whether the peer's means looked unrelated to this site's data. It then has no classes.
    pub unrelated: bool,
    /// The features that it is about.
    pub schema: Schema,
    /// The session's settings.
    pub method: Method,
    pub disclosure: Disclosure,
}

/// What this site gave for a lesson.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Disclosure {
    /// The bytes of the rounds that it sent.
    pub bytes_sent: usize,
    /// The bytes of the rounds that it received.
    pub bytes_received: usize,
    /// The cells that its rounds were made from.
    pub cells: usize,
    /// The distinct rows in the smallest of them.
    pub smallest_cell: usize,
    /// The classes that it named.
    pub classes_named: Vec<String>,
}
