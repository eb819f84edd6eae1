//! A site's rows, ready to be labelled.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Lesson, is_unrelated};
use crate::cda::{ClassMean, RANK, class_means};
use crate::data::{Dataset, Naming, Scale, Schema, Transform, Vocabulary};
use crate::names::{Key, Label};
use crate::privacy::Survey;
use crate::text::quoted;
use crate::{Error, Result};

/// Labelled rows that are enough to judge a lesson by.
const JUDGES: usize = 4000;

/// A site's rows, and what it knows of them without a peer.
pub(crate) struct Rows {
    pub dataset: Arc<Dataset>,
    /// Their classes and given labels.
    pub vocabulary: Vocabulary,
    /// Their prepared form.
    pub survey: Survey,
}

impl Rows {
    /// Prepares `dataset` through the `frozen` transform, or else through one fitted at `scale`.
    pub(crate) fn new(
        dataset: Arc<Dataset>,
        naming: &Naming,
        frozen: Option<&Transform>,
        scale: Scale,
    ) -> Result<Self> {
        let vocabulary = Vocabulary::new(&dataset, naming)?;
        let survey = Survey::new(&dataset.features, frozen, scale, RANK)?;
        Ok(Self {
            dataset,
            vocabulary,
            survey,
        })
    }

    /// What the features are.
    pub(crate) fn schema(&self) -> Schema {
        Schema::of(&self.dataset, self.survey.transform.scale())
    }

    /// A track is one individual, so it cannot have two labels.
    pub(crate) fn check_tracks(&self) -> Result<()> {
        let mut first = HashMap::new();
        for (row, group) in self.dataset.groups.iter().flatten().enumerate() {
            let Some(label) = self.vocabulary.labels[row].filter(|_| !group.is_empty()) else {
                continue;
            };
            let (other_row, other_label) = *first.entry(group).or_insert((row, label));
            if other_label != label {
                return Err(Error::Input(format!(
                    "the group {} is one individual but has two labels: {} and {}",
                    quoted(group),
                    self.describe(other_row, other_label),
                    self.describe(row, label)
                )));
            }
        }
        Ok(())
    }

    fn describe(&self, row: usize, label: Label) -> String {
        format!(
            "{} on id {}",
            quoted(self.vocabulary.name(label)),
            quoted(&self.dataset.ids[row])
        )
    }

    /// Whether a lesson that was learned on other rows has nothing to do with these.
    pub(crate) fn are_unrelated_to(&self, lesson: &Lesson) -> bool {
        let numbers: HashMap<Key, usize> = lesson
            .classes
            .iter()
            .map(|name| Key::of(name))
            .zip(0..)
            .collect();
        let (rows, labels): (Vec<u32>, Vec<Option<Label>>) = (self.survey.order.iter())
            .filter_map(|&row| {
                let class = self.vocabulary.labels[row as usize]?.class()?;
                let theirs = numbers.get(&self.vocabulary.classes[class].key)?;
                Some((row, Some(Label::Class(*theirs))))
            })
            .take(JUDGES)
            .unzip();
        let directions = self
            .survey
            .prepared(&rows)
            .directions_from(&self.survey.centre);
        let mine = class_means(&directions, &vec![1; rows.len()], &labels);
        let theirs: Vec<ClassMean> = (lesson.guidance.taught().into_iter())
            .map(|class| ClassMean {
                class,
                rows: 0,
                mean: lesson.guidance.peer_means.row(class).to_vec(),
            })
            .collect();
        is_unrelated(&mine, &theirs, &self.survey.subspace)
    }
}
