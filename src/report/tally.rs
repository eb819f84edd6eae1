//! The figures of a prediction, for `summary.json` and the terminal.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::summary::{LISTED, column_width};
use super::{Origin, Verdict};
use crate::text::{counted, printable};

/// The figures of a prediction.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    /// All rows.
    pub rows: usize,
    /// The rows with each label.
    pub classes: BTreeMap<String, usize>,
    /// The rows left empty by `--min-confidence`.
    pub doubtful: usize,
    /// The device that libtorch used, if it was used.
    pub device: Option<String>,
    /// What the user should know.
    pub notes: Vec<String>,
}

impl Tally {
    /// Counts more rows, and keeps the `notes` about them that are new.
    pub fn add(&mut self, verdicts: &[Verdict], notes: &[String]) {
        self.notes.extend(notes.iter().filter(|note| !self.notes.contains(note)).cloned().collect::<Vec<_>>());
        self.rows += verdicts.len();
        for verdict in verdicts {
            match verdict.origin {
                Origin::Doubtful => self.doubtful += 1,
                _ => *self.classes.entry(verdict.label.to_owned()).or_default() += 1,
            }
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let device = self.device.as_ref().map(|device| format!(" on {device}")).unwrap_or_default();
        writeln!(out, "{} labelled{device}, {} left empty", counted(self.rows - self.doubtful, "row"), self.doubtful)?;
        let width = column_width(self.classes.keys().take(LISTED));
        self.classes
            .iter()
            .take(LISTED)
            .try_for_each(|(name, rows)| writeln!(out, "  {:width$} {rows:>8}", printable(name)))?;
        if self.classes.len() > LISTED {
            writeln!(out, "  and {} more classes, in summary.json", self.classes.len() - LISTED)?;
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "Note: {}", printable(note)))
    }
}
