//! Turns a site's own labels and its lessons into a belief about every row.

use std::collections::HashMap;

use super::landmarks::{Landmarks, agree_within_groups};
use super::{Belief, ClassInfo, Conflict, Grain, Guidance, Labeller, Lesson, Model, Points, Rows};
use super::{classes, disagreement, refine, review};
use crate::cda::Settings;
use crate::names::{Key, Label, UNKNOWN};
use crate::progress::Progress;
use crate::torch::Device;
use crate::{Error, Result};

/// Rows near each labelled row and each of the peers' means that a sample of a large data set keeps.
const NEAR: usize = 12;

/// A site's labels.
pub(crate) struct Labelling {
    /// The classes, which [`Label::Class`] numbers.
    pub classes: Vec<ClassInfo>,
    /// Each row's given label.
    pub given: Vec<Option<Label>>,
    /// Each row's belief. That of a labelled row is what the other rows say of it.
    pub beliefs: Vec<Belief>,
    /// The rows most worth a person's time, in order.
    pub review: Vec<usize>,
    /// What labels new rows.
    pub model: Model,
    /// What all the lessons taught together.
    pub guidance: Guidance,
    /// Where they disagree.
    pub conflicts: Vec<Conflict>,
    /// Where GLC refined the result or why it could not, if it was asked to.
    pub refined: Option<std::result::Result<Device, Error>>,
}

impl Labelling {
    /// Labels `rows` with `lessons`, or if none is of use, with what the site learns `alone`. A bounded sample is
    /// labelled together, and the model that it gives labels the rest. With `adapt`, GLC refines the sample.
    pub(crate) fn new(
        rows: &Rows,
        lessons: &[&Lesson],
        alone: impl FnOnce() -> Result<Guidance>,
        settings: &Settings,
        adapt: Option<Device>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let Rows {
            dataset,
            vocabulary,
            survey,
        } = rows;
        progress.phase("Labelling rows");
        let classes = classes::join(vocabulary, lessons);
        let places: HashMap<&Key, usize> =
            classes.iter().map(|class| &class.key).zip(0..).collect();
        let own_places: Vec<usize> = vocabulary
            .classes
            .iter()
            .map(|class| places[&class.key])
            .collect();
        let given: Vec<Option<Label>> = vocabulary
            .labels
            .iter()
            .map(|label| label.map(|label| label.renumbered(|own| own_places[own])))
            .collect();
        let mut each_peer = Vec::new();
        for lesson in lessons {
            let positions: Vec<usize> = lesson
                .classes
                .iter()
                .map(|name| places[&Key::of(name)])
                .collect();
            each_peer.push(lesson.guidance.renumbered(&positions, classes.len()));
        }
        let related = lessons
            .iter()
            .zip(&each_peer)
            .filter(|(lesson, _)| !lesson.unrelated);
        let guidance = match Guidance::merged(
            related.map(|(_, guidance)| guidance).collect(),
            &survey.subspace,
        ) {
            Some(merged) => merged,
            None => alone()?.renumbered(&[], classes.len()),
        };
        let taught = guidance.taught();
        let peer_means = survey
            .subspace
            .coordinates(&guidance.peer_means.select(taught.iter().copied()));
        let peer_means = survey.subspace.balanced(peer_means);

        let groups = dataset.group_numbers();
        let capacity = Labeller::capacity(classes.len(), settings);
        let sample = survey.sample(&survey.order, &given, &peer_means, NEAR, capacity);
        let points = Points {
            subspace: survey.subspace.clone(),
            coordinates: survey.coordinates(&sample),
            given: sample.iter().map(|&row| given[row as usize]).collect(),
            tracks: sample
                .iter()
                .map(|&row| {
                    if settings.identities {
                        groups[row as usize]
                    } else {
                        row
                    }
                })
                .collect(),
            grain: Grain::Rows,
        };
        let labeller = Labeller::new(points, classes.len(), settings);
        let mut inference = labeller.label(&guidance)?;
        let refined = adapt.map(|device| {
            progress.phase("Refining with GLC");
            inference.beliefs =
                refine::refine(labeller.points(), &inference.beliefs, &guidance, device)?;
            Ok(device)
        });
        let conflicts = disagreement::find(&each_peer, &survey.subspace, &inference.smoothed);

        let mut landmarks = Landmarks::new(
            rows,
            &inference,
            &labeller.points().given,
            settings.identities,
        );
        if settings.identities {
            landmarks.add_templates(&peer_means, &taught);
        }
        let mut beliefs = if sample.len() < dataset.rows() {
            landmarks.predict_each(&dataset.features, progress)
        } else {
            inference.beliefs.clone()
        };
        for (&row, belief) in sample.iter().zip(inference.beliefs) {
            beliefs[row as usize] = belief;
        }
        if settings.identities && dataset.groups.is_some() {
            agree_within_groups(&mut beliefs, &groups, &given);
        }
        let review = review::order(&beliefs, &given, &sample, &inference.smoothed);
        let model = Model::of_landmarks(
            classes.iter().map(|class| class.name.clone()).collect(),
            landmarks,
        );
        Ok(Self {
            classes,
            given,
            beliefs,
            review,
            model,
            guidance,
            conflicts,
            refined,
        })
    }

    /// The row's given label, or else its most likely.
    pub(crate) fn label(&self, row: usize) -> Label {
        self.given[row].unwrap_or(self.beliefs[row].best().label)
    }

    /// How `label` is written.
    pub(crate) fn name(&self, label: Label) -> &str {
        label
            .class()
            .map_or(UNKNOWN, |class| &self.classes[class].name)
    }

    /// Whether the row has a given label that the rows around it contradict.
    pub(crate) fn is_suspect(&self, row: usize) -> bool {
        review::is_suspect(&self.beliefs[row], self.given[row])
    }
}
