//! Turns a site's own labels and its lessons into a belief about every row.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::landmarks::{Landmarks, agree_within_groups};
use super::{
    Agreement, Belief, ClassInfo, Conflict, Judgement, Model, Rows, Sample, Teaching, Weighers,
};
use super::{disagreement, new_ids, refine, review};
use crate::cda::Settings;
use crate::math::Matrix;
use crate::names::{Label, UNKNOWN};
use crate::privacy::Survey;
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
    /// Individuals that nobody labelled get ids.
    pub new_ids: bool,
    /// An earlier labelling of the same rows, to which those outside the sample keep. That spares a pass over them all.
    pub draft_from: Option<&'a Labelling>,
}

impl<'a> Choice<'a> {
    /// Nothing but the `settings`.
    pub(crate) fn plain(settings: &'a Settings) -> Self {
        Self {
            settings,
            no_unknown: false,
            distinct_tracks: false,
            adapt: None,
            new_ids: false,
            draft_from: None,
        }
    }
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
    /// Each row's individual, if they were matched as individuals.
    pub tracks: Option<Vec<usize>>,
    /// Whether the rows outside the sample only kept earlier beliefs, or GLC's refinement was put off.
    pub is_draft: bool,
    /// How many new ids are also those of a peer's tracks.
    pub ids_shared: usize,
    /// What labels new rows.
    pub model: Model,
    /// This site's map of the frame's points.
    pub map: Matrix,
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

/// A belief about each row, as far as they are known yet.
struct Filling {
    beliefs: Vec<Belief>,
    /// The rows that have none, in order.
    rest: Vec<u32>,
}

impl Filling {
    /// Gives each row of the sample the belief about its point.
    fn new(rows: usize, points: impl Iterator<Item = (u32, usize)>, of_points: &[Belief]) -> Self {
        let mut is_settled = vec![false; rows];
        let mut beliefs = vec![Belief::from_ranked([]); rows];
        for (row, point) in points {
            beliefs[row as usize] = of_points[point].clone();
            is_settled[row as usize] = true;
        }
        let rest = (0..rows as u32).filter(|&row| !is_settled[row as usize]);
        Self {
            beliefs,
            rest: rest.collect(),
        }
    }

    /// The classes that have a `given` label on a sound row outside the sample.
    fn unseen(&self, survey: &Survey, given: &[Option<Label>]) -> BTreeSet<Label> {
        let is_sound = |row: &&u32| {
            survey
                .wild
                .binary_search_by_key(*row, |wild| wild.0)
                .is_err()
        };
        let labelled = self
            .rest
            .iter()
            .filter(|&&row| given[row as usize].is_some());
        let labels = labelled
            .filter(is_sound)
            .filter_map(|&row| given[row as usize]);
        labels.filter(|&label| label != Label::Unknown).collect()
    }

    fn finish(mut self, of_rest: Vec<Belief>) -> Vec<Belief> {
        for (&row, belief) in self.rest.iter().zip(of_rest) {
            self.beliefs[row as usize] = belief;
        }
        self.beliefs
    }
}

impl Labelling {
    /// Labels `site`'s rows.
    pub(crate) fn new(
        site: &Rows,
        teachings: &[&Teaching],
        choice: &Choice,
        progress: &dyn Progress,
    ) -> Result<Self> {
        progress.phase("Labelling rows");
        if choice.new_ids {
            return new_ids::label(site, teachings, choice, progress);
        }
        Self::from_sample(site, teachings, choice, progress)
    }

    /// A bounded sample is labelled together, and the model that it gives labels the rest.
    pub(super) fn from_sample(
        site: &Rows,
        teachings: &[&Teaching],
        choice: &Choice,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let Rows {
            dataset, survey, ..
        } = site;
        let identities = choice.settings.identities;
        // A peer's proposed ids are no classes.
        let named: Vec<_> = teachings
            .iter()
            .map(|all| new_ids::without_proposals(all))
            .collect();
        let teachings: Vec<&Teaching> = named.iter().map(|teaching| &**teaching).collect();
        let Sample {
            classes,
            judgements,
            given,
            rows,
            repeats,
            problem,
        } = Sample::new(site, &teachings, choice)?;
        let views = problem.views.clone();
        let given_points = problem.given.clone();
        let mut inference = problem.solve(Weighers::shipped())?;
        let adapt = choice.adapt.filter(|_| choice.draft_from.is_none());
        let refined = adapt.map(|device| {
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
        let points = rows.iter().copied().zip(0..).chain(repeats);
        let mut filling = Filling::new(dataset.rows(), points, &inference.beliefs);
        // Wild rows are in no sample, and are too few to be worth a draft.
        let earlier = choice
            .draft_from
            .filter(|_| filling.rest.len() > survey.wild.len());
        let of_rest = if let Some(earlier) = earlier {
            earlier.beliefs_among(&classes, &filling.rest)
        } else {
            let unseen = filling.unseen(survey, &given);
            if !identities && !unseen.is_empty() {
                // The sample could not hold every label, so the model, which can, speaks for all rows.
                landmarks.learn_from_labels(survey, &given, &unseen);
                filling.rest = (0..dataset.rows() as u32).collect();
            }
            landmarks.predict_own(survey, &filling.rest, progress)
        };
        let mut beliefs = filling.finish(of_rest);
        for &(row, _) in &survey.wild {
            beliefs[row as usize].cap(Belief::OF_WILD_ROW);
        }
        let groups = site.stated_tracks(identities);
        if let Some(groups) = &groups {
            agree_within_groups(&mut beliefs, groups, &given);
        }
        Ok(Self {
            review: review::order(
                &beliefs,
                &given,
                groups.as_deref(),
                &rows,
                &inference.smoothed,
            ),
            tracks: inference
                .tracks
                .map(|tracks| site.tracks_from(&rows, &tracks)),
            is_draft: earlier.is_some() || adapt != choice.adapt,
            ids_shared: 0,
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

    /// The beliefs about `rows`, in terms of other `classes`.
    fn beliefs_among(&self, classes: &[ClassInfo], rows: &[u32]) -> Vec<Belief> {
        let numbers = ClassInfo::numbers(classes);
        let new: Vec<Option<usize>> = (self.classes.iter())
            .map(|class| numbers.get(&class.key).copied())
            .collect();
        (rows.par_iter())
            .map(|&row| self.beliefs[row as usize].renumbered(&new))
            .collect()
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
