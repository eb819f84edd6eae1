//! The output of a model on new rows: its tables, and its figures for `summary.json` and the terminal.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::summary_text::{LISTED, column_width};
use super::tables::VerdictWriter;
use super::{Origin, OutputOptions, Prediction, Verdict};
use crate::Result;
use crate::data::Dataset;
use crate::labeller::Model;
use crate::progress::Progress;
use crate::store::Output;
use crate::text::{counted, printable};

/// The figures of a prediction.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    /// All rows.
    pub rows: usize,
    /// The rows with each label.
    pub classes: BTreeMap<String, usize>,
    /// The rows left empty by `min_confidence`.
    pub doubtful: usize,
    /// The device that libtorch used, if it was used.
    pub device: Option<String>,
    /// What the user should know.
    pub notes: Vec<String>,
}

impl Tally {
    fn count(&mut self, verdicts: &[Verdict]) {
        self.rows += verdicts.len();
        for verdict in verdicts {
            match verdict.origin {
                Origin::Doubtful => self.doubtful += 1,
                _ => *self.classes.entry(verdict.label.to_owned()).or_default() += 1,
            }
        }
    }
}

/// Labels one part of the rows after another, and writes them to one set of tables.
pub(crate) struct PredictionWriter<'a> {
    model: &'a Model,
    output: &'a Output,
    least_confidence: f32,
    tables: VerdictWriter,
    tally: Tally,
}

impl<'a> PredictionWriter<'a> {
    pub(crate) fn begin(
        model: &'a Model,
        output: &'a Output,
        options: &OutputOptions,
    ) -> Result<Self> {
        let tables = VerdictWriter::begin(output, "", options, model.identities)?;
        let tally = Tally {
            device: model.device().map(|device| device.to_string()),
            ..Tally::default()
        };
        Ok(Self {
            model,
            output,
            least_confidence: options.min_confidence,
            tables,
            tally,
        })
    }

    /// Labels the rows of `dataset`. A label that it has already is kept.
    pub(crate) fn add(&mut self, dataset: Arc<Dataset>, progress: &dyn Progress) -> Result<()> {
        let prediction = Prediction::new(self.model, dataset, progress)?;
        let mut verdicts = Vec::with_capacity(prediction.beliefs.len());
        for (row, belief) in prediction.beliefs.iter().enumerate() {
            let verdict = prediction.verdict(row, self.least_confidence);
            self.tables
                .write_candidates(verdict.id, belief, &self.model.classes)?;
            verdicts.push(verdict);
        }
        self.tables.write(&verdicts)?;
        self.tally.count(&verdicts);
        for note in prediction.notes {
            if !self.tally.notes.contains(&note) {
                self.tally.notes.push(note);
            }
        }
        Ok(())
    }

    /// Completes the files.
    pub(crate) fn finish(self) -> Result<Tally> {
        self.tables.finish()?;
        self.output.write_json("summary.json", &self.tally)?;
        Ok(self.tally)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let device = self
            .device
            .as_ref()
            .map(|device| format!(" on {device}"))
            .unwrap_or_default();
        writeln!(
            out,
            "{} labelled{device}, {} left empty",
            counted(self.rows - self.doubtful, "row"),
            self.doubtful
        )?;
        let width = column_width(self.classes.keys().take(LISTED));
        self.classes
            .iter()
            .take(LISTED)
            .try_for_each(|(name, rows)| writeln!(out, "  {:width$} {rows:>8}", printable(name)))?;
        if self.classes.len() > LISTED {
            writeln!(
                out,
                "  and {} more classes, in summary.json",
                self.classes.len() - LISTED
            )?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(out, "Note: {}", printable(note)))
    }
}
