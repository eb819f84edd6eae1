//! A site's rows, ready to be labelled.

use std::collections::HashMap;
use std::sync::Arc;

use super::judgement::judge;
use super::{Choice, Labelling, OwnClass, Problem, Teaching, View};
use crate::cda::Settings;
use crate::data::{Dataset, Naming, Scale, Schema, Vocabulary};
use crate::names::Label;
use crate::privacy::Survey;
use crate::progress::Silent;
use crate::text::quoted;
use crate::{Error, Result};

/// A site's rows, and what it knows of them without a peer.
#[derive(Clone)]
pub(crate) struct Rows {
    pub dataset: Arc<Dataset>,
    /// Their classes and given labels.
    pub vocabulary: Vocabulary,
    /// Their prepared form.
    pub survey: Arc<Survey>,
}

impl Rows {
    /// Prepares `dataset` at `scale`. With `identities`, its classes are individuals.
    pub(crate) fn new(
        dataset: Arc<Dataset>,
        naming: &Naming,
        scale: Scale,
        identities: bool,
    ) -> Result<Self> {
        let vocabulary = Vocabulary::new(&dataset, naming)?;
        let survey = Survey::new(
            &dataset.features,
            scale,
            Problem::rank_for(dataset.rows(), identities, false),
        )?;
        let rows = Self {
            dataset,
            vocabulary,
            survey: survey.into(),
        };
        rows.checked(identities)
    }

    /// The same rows with the labels of `dataset`, which must have the same features.
    pub(crate) fn relabelled(
        &self,
        dataset: Arc<Dataset>,
        naming: &Naming,
        identities: bool,
    ) -> Result<Self> {
        let rows = Self {
            vocabulary: Vocabulary::new(&dataset, naming)?,
            dataset,
            survey: self.survey.clone(),
        };
        rows.checked(identities)
    }

    fn checked(self, identities: bool) -> Result<Self> {
        if identities {
            self.check_tracks()?;
        }
        Ok(self)
    }

    /// What the features are.
    pub(crate) fn schema(&self) -> Schema {
        Schema::of(&self.dataset, self.survey.frame.transform.scale())
    }

    /// Whether the means in `teaching` look unrelated to these rows.
    pub(crate) fn are_unrelated_to(&self, teaching: &Teaching) -> bool {
        let frame = &self.survey.frame;
        View::new(teaching, frame, &self.schema())
            .is_ok_and(|mut view| judge(&mut view, &self.own_classes(), frame, true).is_unrelated)
    }

    /// Whether each row is or may be of a private class. That shapes what is sent, so no peer's lesson has a say.
    pub(crate) fn private(&self, settings: &Settings) -> Result<Vec<bool>> {
        let withheld = &self.vocabulary.withheld;
        if !self.vocabulary.classes.iter().any(|class| class.private) {
            return Ok(vec![false; self.dataset.rows()]);
        }
        let Labelling {
            classes,
            given,
            beliefs,
            ..
        } = Labelling::new(self, &[], &Choice::plain(settings), &Silent)?;
        let is_private = |label: Label| {
            label
                .class()
                .is_some_and(|class| withheld.contains(&classes[class].key))
        };
        let rows = given.iter().zip(&beliefs);
        Ok(rows
            .map(|(given, belief)| given.map_or_else(|| belief.may_be(is_private), is_private))
            .collect())
    }

    /// The survey of a site that lacks the `private` rows, unless there are none.
    pub(crate) fn survey_without(
        &self,
        private: &[bool],
        identities: bool,
    ) -> Result<Option<Survey>> {
        let public = private.iter().filter(|&&is_private| !is_private).count();
        if public == private.len() {
            return Ok(None);
        }
        if self.survey.order.iter().all(|&row| private[row as usize]) {
            return Err(Error::Privacy(
                "every row may be of a `private` class, so nothing can be sent".into(),
            ));
        }
        let rank = Problem::rank_for(public, identities, false);
        Survey::without(&self.dataset.features, private, self.schema().scale, rank).map(Some)
    }

    /// A number for each row that is equal within a track, if the classes are `identities` and the data has groups.
    pub(crate) fn stated_tracks(&self, identities: bool) -> Option<Vec<u32>> {
        (identities && self.dataset.groups.is_some()).then(|| self.dataset.group_numbers())
    }

    /// A number for each row that is equal for one individual, given such numbers for the rows of a `sample`.
    pub(super) fn tracks_from(&self, sample: &[u32], tracks: &[usize]) -> Vec<usize> {
        let groups = self.dataset.group_numbers();
        let mut of_group: Vec<usize> = (sample.len()..).take(groups.len()).collect();
        for (&row, &track) in sample.iter().zip(tracks) {
            of_group[groups[row as usize] as usize] = track;
        }
        groups
            .iter()
            .map(|&group| of_group[group as usize])
            .collect()
    }

    /// A track is one individual, so it cannot have two labels.
    fn check_tracks(&self) -> Result<()> {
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

    /// Each class, with some of its labelled rows. A wild row stands for a class only if it has no other.
    pub(super) fn own_classes(&self) -> Vec<OwnClass> {
        let mut examples = vec![Vec::new(); self.vocabulary.classes.len()];
        let sound = self
            .survey
            .order
            .iter()
            .map(|&row| (row, OwnClass::EXAMPLES));
        for (row, most) in sound.chain(self.survey.wild.iter().map(|&(row, _)| (row, 1))) {
            if let Some(Label::Class(class)) = self.vocabulary.labels[row as usize]
                && examples[class].len() < most
            {
                examples[class].push(row);
            }
        }
        (self.vocabulary.classes.iter().zip(examples))
            .map(|(class, rows)| OwnClass {
                key: class.key.clone(),
                name: class.name.clone(),
                examples: self.survey.frame.offsets(self.survey.raw(&rows)),
            })
            .collect()
    }
}
