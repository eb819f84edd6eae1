//! One site's result.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use super::page::Scenery;
use super::{Origin, Summary, Verdict};
use crate::cda::Settings;
use crate::data::Dataset;
use crate::labeller::{Belief, Candidate, Discovery, LabelledBy, Labelling, Lesson, Model, Rows};
use crate::privacy::Standing;
use crate::progress::Wording;

/// A peer whose lesson went into a result.
pub(crate) struct Teacher {
    pub name: String,
    /// When the lesson was learned, unless it was simulated.
    pub learned: Option<SystemTime>,
    pub lesson: Lesson,
}

/// One of the sites of a simulation.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    /// Its place among them, from 0.
    pub place: usize,
    pub sites: usize,
}

/// Whose result it is.
#[derive(Clone, Default)]
pub(crate) struct Provenance {
    /// The site's name, if it has one.
    pub site: Option<String>,
    /// The data set's, which may be empty.
    pub dataset: String,
    pub seat: Option<Seat>,
}

/// A site's rows with their labels, from its own labels and all of its lessons.
pub struct Finished {
    pub(crate) rows: Rows,
    pub(crate) labelling: Labelling,
    pub(crate) discovery: Discovery,
    pub(crate) provenance: Provenance,
    pub(crate) scenery: Arc<Scenery>,
    /// As the labelling numbers them.
    pub(crate) teachers: Vec<Teacher>,
    pub(crate) settings: Settings,
    /// The cells, if a session was just held on them.
    pub(crate) standing: Option<Standing>,
    /// The labelled classes that such a session could not teach.
    pub(crate) untaught: Vec<String>,
    /// Why some lessons or answers were not used, or were used with care.
    pub(crate) lesson_notes: Vec<String>,
    pub(crate) wording: Wording,
}

impl Finished {
    /// The rows.
    pub fn dataset(&self) -> &Dataset {
        &self.rows.dataset
    }

    /// The row's line in `labels.csv`, if labels less confident than `least` are left out.
    pub fn verdict(&self, row: usize, least: f32) -> Verdict<'_> {
        let dataset = self.dataset();
        let id = &dataset.ids[row];
        if let Some(label) = &dataset.labels[row] {
            return Verdict::given(id, label);
        }
        let Candidate { label, score } = self.labelling.beliefs[row].best();
        let mut verdict = Verdict::inferred(id, self.labelling.name(label), score, least);
        let is_from_peers = label
            .class()
            .is_some_and(|class| self.labelling.classes[class].labelled_by() == LabelledBy::Peer);
        if is_from_peers && verdict.origin == Origin::Inferred {
            verdict.origin = Origin::Peer;
        }
        verdict
    }

    /// The row's few most likely labels, in terms of the model's classes. A given label is certain.
    pub fn belief(&self, row: usize) -> Cow<'_, Belief> {
        match self.labelling.given[row] {
            Some(label) => Cow::Owned(Belief::certain(label)),
            None => Cow::Borrowed(&self.labelling.beliefs[row]),
        }
    }

    /// The result in figures, if labels less confident than `least` are left out.
    pub fn summary(&self, least: f32) -> Summary {
        let names: Vec<&str> = self
            .teachers
            .iter()
            .map(|teacher| teacher.name.as_str())
            .collect();
        Summary::naming(self, &names, least)
    }

    /// The rows most worth a person's time, in order.
    pub fn review(&self) -> &[usize] {
        &self.labelling.review
    }

    /// What labels new rows.
    pub fn model(&self) -> &Model {
        &self.labelling.model
    }
}
