//! Turns a site's own labels and its lessons into a belief about every row.

use std::collections::BTreeSet;

use super::landmarks::{Landmarks, agree_within_groups};
use super::{
    Agreement, Belief, ClassInfo, Conflict, Judgement, Model, Rows, Sample, Teaching, Weighers,
};
use super::{disagreement, refine, review};
use crate::cda::Settings;
use crate::cda::mapping::Fitted;
use crate::math::Matrix;
use crate::names::{Label, UNKNOWN};
use crate::progress::Progress;
use crate::torch::Device;
use crate::{Error, Result};

/// How a site wants its rows labelled.
#[derive(Clone, Copy)]
pub(crate) struct Choice<'a> {
    pub settings: &'a Settings,
    /// Every row is of a known class.
    pub no_unknown: bool,
    /// No two tracks are one individual.
    pub distinct_tracks: bool,
    /// The device on which GLC refines the result, if it is to.
    pub adapt: Option<Device>,
}

/// A site's labels.
pub(crate) struct Labelling {
    /// The classes, which [`Label::Class`] numbers.
    pub classes: Vec<ClassInfo>,
    /// Each row's given label.
    pub given: Vec<Option<Label>>,
    /// Each row's belief. That of a labelled row weighs its label against what the other rows say.
    pub beliefs: Vec<Belief>,
    /// The rows most worth a person's time, in order.
    pub review: Vec<usize>,
    /// What labels new rows.
    pub model: Model,
    /// This site's map of the frame's points.
    pub map: Fitted,
    /// The peers' mean of each class, as such a point, or zeros.
    pub peer_means: Matrix,
    /// How well the given labels agree with each other.
    pub agreement: Agreement,
    /// What was made of each teaching.
    pub judgements: Vec<Judgement>,
    /// Where two of them disagree.
    pub conflicts: Vec<Conflict>,
    /// Where GLC refined the result or why it could not, if it was asked to.
    pub refined: Option<std::result::Result<Device, Error>>,
}

impl Labelling {
    /// Labels `site`'s rows. A bounded sample is labelled together, and the model that it gives labels the rest.
    pub(crate) fn new(
        site: &Rows,
        teachings: &[&Teaching],
        choice: &Choice,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let Rows {
            dataset, survey, ..
        } = site;
        progress.phase("Labelling rows");
        let Sample {
            classes,
            judgements,
            given,
            rows,
            repeats,
            problem,
        } = Sample::new(site, teachings, choice)?;
        let views = problem.views.clone();
        let given_points = problem.given.clone();
        let mut inference = problem.solve(Weighers::shipped())?;
        let refined = choice.adapt.map(|device| {
            progress.phase("Refining with GLC");
            inference.beliefs = refine::refine(
                &inference,
                &given_points,
                classes.len(),
                choice.no_unknown,
                device,
            )?;
            Ok(device)
        });
        let conflicts = disagreement::find(&views, &inference, survey.frame.lift);

        let mut landmarks = Landmarks::new(site, &inference, &given_points, choice);
        let mut is_settled = vec![false; dataset.rows()];
        let mut beliefs = vec![Belief::from_ranked([]); dataset.rows()];
        for (row, point) in rows.iter().copied().zip(0..).chain(repeats) {
            beliefs[row as usize] = inference.beliefs[point].clone();
            is_settled[row as usize] = true;
        }
        let unseen = survey
            .order
            .iter()
            .filter(|&&row| !is_settled[row as usize])
            .filter_map(|&row| given[row as usize]);
        let unseen: BTreeSet<Label> = unseen.filter(|&label| label != Label::Unknown).collect();
        if !choice.settings.identities && !unseen.is_empty() {
            // The sample could not hold every label, so the model, which can, speaks for all rows.
            landmarks.learn_from_labels(survey, &given, &unseen);
            is_settled.fill(false);
        }
        let rest: Vec<u32> = (0..dataset.rows() as u32)
            .filter(|&row| !is_settled[row as usize])
            .collect();
        for (&row, belief) in rest
            .iter()
            .zip(landmarks.predict_own(survey, &rest, progress))
        {
            beliefs[row as usize] = belief;
        }
        for &(row, _) in &survey.wild {
            beliefs[row as usize].cap(Belief::OF_WILD_ROW);
        }
        if choice.settings.identities && dataset.groups.is_some() {
            agree_within_groups(&mut beliefs, &dataset.group_numbers(), &given);
        }
        Ok(Self {
            review: review::order(&beliefs, &given, &rows, &inference.smoothed),
            model: Model::of_landmarks(
                classes.iter().map(|class| class.name.clone()).collect(),
                landmarks,
            ),
            map: inference.map,
            peer_means: inference.peers.shifted,
            agreement: inference.agreement,
            classes,
            given,
            beliefs,
            judgements,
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
