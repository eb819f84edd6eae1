//! Turns a session's outcome into a belief about every row.

use std::collections::HashMap;

use super::classes::join;
use super::model::agree_within_groups;
use super::{ClassInfo, Model, refine, review};
use crate::cda::{Belief, Grain, Labeller, Lesson, Points, Settings};
use crate::cells::{Schema, Survey};
use crate::data::{Dataset, Vocabulary};

use crate::names::{Key, Label, UNKNOWN};
use crate::progress::Progress;
use crate::session::Outcome;
use crate::torch::Device;
use crate::{Error, Result};

/// Rows near each labelled row and each of the peer's means that a sample of a large data set keeps.
const NEAR: usize = 12;

/// A site's rows, and what it knew of them before the session.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// The rows.
    pub dataset: &'a Dataset,
    /// Their classes and given labels.
    pub vocabulary: &'a Vocabulary,
    /// Their prepared form.
    pub survey: &'a Survey<'a>,
}

/// A site's result.
pub struct Labelling {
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
    /// What the session taught.
    pub lesson: Lesson,
    /// Where GLC refined the result or why it could not, if it was asked to.
    pub refined: Option<std::result::Result<Device, Error>>,
}

impl Labelling {
    /// Labels `rows`. A bounded sample is labelled together, and the model that it gives labels the rest.
    /// With `adapt`, GLC refines the sample's labels on that device.
    pub fn new(
        rows: Rows,
        outcome: &Outcome,
        settings: &Settings,
        adapt: Option<Device>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let Rows { dataset, vocabulary, survey } = rows;
        progress.phase("Labelling rows");
        let classes = join(vocabulary, &outcome.classes);
        let places: HashMap<&Key, usize> = classes.iter().map(|class| &class.key).zip(0..).collect();
        let position = |key: &Key| places[key];
        let renumber =
            |label: Label| label.class().map_or(label, |class| Label::Class(position(&vocabulary.classes[class].key)));
        let given: Vec<Option<Label>> = vocabulary.labels.iter().map(|label| label.map(renumber)).collect();
        let positions: Vec<usize> = outcome.classes.iter().map(|class| position(&class.key)).collect();
        let lesson = outcome.lesson.renumbered(&positions, classes.len());
        let taught: Vec<usize> = (0..classes.len()).filter(|&class| lesson.has_mean(class)).collect();
        let peer_means =
            survey.subspace.balanced(survey.subspace.coordinates(&lesson.peer_means.select(taught.iter().copied())));

        let groups = dataset.group_numbers();
        let sample =
            survey.sample(&survey.order, &given, &peer_means, NEAR, Labeller::capacity(classes.len(), settings));
        let points = Points {
            subspace: survey.subspace.clone(),
            coordinates: survey.coordinates(&sample),
            given: sample.iter().map(|&row| given[row as usize]).collect(),
            tracks: sample.iter().map(|&row| if settings.identities { groups[row as usize] } else { row }).collect(),
            grain: Grain::Rows,
        };
        let labeller = Labeller::new(points, classes.len(), settings);
        let mut inference = labeller.label(&lesson)?;
        let refined = adapt.map(|device| {
            progress.phase("Refining with GLC");
            inference.beliefs = refine::refine(labeller.points(), &inference.beliefs, &lesson, &taught, device)?;
            Ok(device)
        });

        let trusted =
            |(belief, given): (&Belief, &Option<Label>)| given.map_or_else(|| belief.clone(), Belief::certain);
        let mut model = Model {
            classes: classes.iter().map(|class| class.name.clone()).collect(),
            schema: Schema::of(dataset, survey.transform.scale()),
            identities: settings.identities,
            floor: inference.floor,
            transform: survey.transform.clone(),
            centre: survey.centre.clone(),
            subspace: survey.subspace.clone(),
            landmarks: inference.smoothed,
            beliefs: inference.beliefs.iter().zip(&labeller.points().given).map(trusted).collect(),
        };
        if settings.identities {
            model.landmarks.append(&peer_means);
            model.beliefs.extend(taught.iter().map(|&class| Belief::certain(Label::Class(class))));
        }
        let mut beliefs = if sample.len() < dataset.rows() {
            model.predict_each(&dataset.features, progress)
        } else {
            inference.beliefs.clone()
        };
        sample.iter().zip(inference.beliefs).for_each(|(&row, belief)| beliefs[row as usize] = belief);
        if settings.identities && dataset.groups.is_some() {
            agree_within_groups(&mut beliefs, &groups, &given);
        }
        let review = review::order(&beliefs, &given, &sample, &model.landmarks);
        Ok(Self { classes, given, beliefs, review, model, lesson, refined })
    }

    /// The row's given label, or else its most likely.
    pub fn label(&self, row: usize) -> Label {
        self.given[row].unwrap_or(self.beliefs[row].best().label)
    }

    /// How `label` is written.
    pub fn name(&self, label: Label) -> &str {
        label.class().map_or(UNKNOWN, |class| &self.classes[class].name)
    }

    /// Whether the row has a given label that the rows around it contradict.
    pub fn is_suspect(&self, row: usize) -> bool {
        review::is_suspect(&self.beliefs[row], self.given[row])
    }
}
