//! A model's answers for new rows.

use std::sync::Arc;

use super::Verdict;
use crate::Result;
use crate::data::Dataset;
use crate::labeller::{Belief, Model};
use crate::progress::Progress;

/// What a model makes of some rows.
pub struct Prediction {
    /// The rows.
    pub dataset: Arc<Dataset>,
    /// The model's classes, as the beliefs number them.
    pub classes: Vec<String>,
    /// The model's belief about each row, whatever label it was given.
    pub beliefs: Vec<Belief>,
    /// What the user should know.
    pub notes: Vec<String>,
}

impl Prediction {
    pub(crate) fn new(
        model: &Model,
        dataset: Arc<Dataset>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        progress.phase("Labelling rows");
        let beliefs = model.predict(&dataset, progress)?;
        dataset.check_whole()?;
        let notes = dataset.notes.iter().cloned().chain(model.note_on(&dataset));
        Ok(Self {
            notes: notes.map(|note| progress.wording()(&note)).collect(),
            classes: model.classes.clone(),
            beliefs,
            dataset,
        })
    }

    /// The row's line in `labels.csv`, if labels less confident than `least` are left out. A given label is kept.
    pub fn verdict(&self, row: usize, least: f32) -> Verdict<'_> {
        let id = &self.dataset.ids[row];
        if let Some(label) = &self.dataset.labels[row] {
            return Verdict::given(id, label);
        }
        let best = self.beliefs[row].best();
        Verdict::inferred(id, best.label.name(&self.classes), best.score, least)
    }
}
