//! What a finished session leaves.

use serde::{Deserialize, Serialize};

use crate::cda::Method;
use crate::data::Schema;

/// What one session taught. It names no row and no cell, so it still applies when those change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lesson {
    pub teaching: Teaching,
    /// The session's settings.
    pub method: Method,
    pub disclosure: Disclosure,
}

/// What a peer has said. The means owe nothing to either site's scaling, so the receiver applies its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Teaching {
    /// The features that it is about.
    pub schema: Schema,
    /// The mean of all the peer's cells. Version 1 of the protocol sent none, and each mean as a direction from it.
    pub centre: Option<Vec<f32>>,
    /// In the order of their keys.
    pub classes: Vec<Told>,
}

impl Teaching {
    /// The names of the classes that the peer labelled.
    pub(crate) fn taught(&self) -> impl Iterator<Item = &str> {
        let taught = self.classes.iter().filter(|told| told.labelled.is_some());
        taught.map(|told| told.name.as_str())
    }
}

/// What a peer has said of one class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Told {
    pub name: String,
    /// Its latest mean, and the rows that it says are behind that.
    pub mean: Vec<f32>,
    pub rows: u32,
    /// The same for its labelled cells, if it labelled the class. If not, it only echoes this site's class.
    pub labelled: Option<(Vec<f32>, u32)>,
    pub probe: Option<Probe>,
}

/// The last mean of a class that this site sent and the peer answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Probe {
    pub mean: Vec<f32>,
    /// From there to the peer's nearest unknown cell.
    pub distance: f32,
}

/// What this site gave for a lesson.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Disclosure {
    /// The name that it gave the data set, which may be empty.
    pub dataset: String,
    /// What it said of its features, those that the peer lacks too.
    pub features: Schema,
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
    /// The peer's classes of which it sent a mean.
    pub classes_found: Vec<String>,
}
