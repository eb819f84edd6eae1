//! Looks for one camera's proposed tracks among another's templates.
//!
//! It uses only what the cameras have told each other. So each camera can work out what every other one finds.

use std::collections::{BTreeMap, HashMap};

use super::proposals::{is_one_to_one, is_proposal};
use crate::Result;
use crate::cda::Method;
use crate::data::{Frame, Transform};
use crate::labeller::{Belief, OwnClass, Problem, Syllabus, Teaching, View, Weighers, individuals};
use crate::math::Matrix;
use crate::names::{Key, Label};

/// The chance that two templates are one individual, if they are too alike to be two.
const TOO_ALIKE: f32 = 0.95;

/// What one proposed track may be, by one other camera.
pub(super) struct Trace {
    pub track: Key,
    /// Individuals with their chances, likeliest first. None stands for one that neither camera has a template of.
    pub guesses: Vec<(Option<Key>, f32)>,
    /// A labelled or earlier template of its own camera that is too alike to be another individual.
    pub same_as: Option<Key>,
}

/// One camera's templates, as points.
pub(super) struct Camera<'a> {
    pub teaching: &'a Teaching,
    keys: Vec<Key>,
    frame: Frame,
    points: Matrix,
    /// The individuals that a person labelled there.
    named: Vec<OwnClass>,
}

impl<'a> Camera<'a> {
    /// None for a camera that proposes nothing.
    pub(super) fn new(teaching: &'a Teaching) -> Result<Option<Self>> {
        if !teaching.taught().any(is_proposal) {
            return Ok(None);
        }
        let templates = teaching.classes.iter().map(|told| &told.mean);
        let templates = Matrix::from_rows(teaching.schema.dimension, templates);
        let transform = Transform::fit(&templates, teaching.schema.scale);
        let scaled = transform.scaled_means(templates);
        let rank = Problem::rank_for(scaled.rows(), true, true);
        let (frame, coordinates) = Frame::fit(transform, scaled.clone(), rank)?;
        let named = (teaching.taught().enumerate())
            .filter(|(_, name)| !is_proposal(name))
            .map(|(place, name)| OwnClass {
                key: Key::of(name),
                name: name.to_owned(),
                examples: frame.centred(scaled.select([place])),
            })
            .collect();
        Ok(Some(Self {
            teaching,
            keys: teaching.taught().map(Key::of).collect(),
            points: frame.points(&coordinates),
            frame,
            named,
        }))
    }

    /// Each proposed track among this camera's own individuals, and those of any `other`.
    pub(super) fn traces(&self, other: Option<&Teaching>, method: &Method) -> Result<Vec<Trace>> {
        let schema = &self.teaching.schema;
        let comparable = other.filter(|other| other.schema.shared_with(schema).is_ok());
        let view = comparable.map(|other| View::new(other, &self.frame, schema));
        let views = view.into_iter().collect::<Result<_>>()?;
        let Syllabus { classes, views, .. } =
            Syllabus::new(&self.named, views, &BTreeMap::new(), &self.frame, true);
        let own = classes.iter().zip(0..).filter(|(class, _)| class.is_own);
        let own: HashMap<&Key, Label> = own
            .map(|(class, number)| (&class.key, Label::Class(number)))
            .collect();
        let given: Vec<Option<Label>> = self.keys.iter().map(|key| own.get(key).copied()).collect();
        let problem = Problem {
            points: self.points.clone(),
            lift: self.frame.lift,
            rows_each: 1.0,
            given: given.clone(),
            tracks: (0..self.keys.len() as u32).collect(),
            classes: classes.len(),
            views,
            may_be_unknown: true,
            surprise: 0.0,
            tracks_are_distinct: is_one_to_one(self.teaching),
            // Whoever asks for ids has not labelled everyone, so tracks beyond the templates are likely strangers.
            strangers: (1.0 - classes.len() as f32 / self.keys.len() as f32)
                .clamp(Problem::STRANGERS, 0.95),
            method: method.clone(),
        };
        let tracks = individuals::tracks(&problem);
        let beliefs = if classes.len() < individuals::FEWEST_TO_JUDGE && comparable.is_none() {
            // So few say nothing of how alike two individuals can be, and would claim strangers.
            vec![Belief::certain(Label::Unknown); given.len()]
        } else {
            problem.solve(Weighers::shipped())?.beliefs
        };

        let labelled = (0..given.len()).filter(|&point| given[point].is_some());
        let mut first_of_track: HashMap<usize, usize> =
            labelled.map(|point| (tracks[point], point)).collect();
        let mut traces = Vec::new();
        for point in (0..given.len()).filter(|&point| given[point].is_none()) {
            let first = *first_of_track.entry(tracks[point]).or_insert(point);
            let guess = |(label, chance): (Label, f32)| {
                (
                    label.class().map(|class| classes[class].key.clone()),
                    chance,
                )
            };
            let guesses = match given[first] {
                Some(_) => vec![(Some(self.keys[first].clone()), TOO_ALIKE)],
                None => beliefs[point].weighted(1.0).map(guess).collect(),
            };
            traces.push(Trace {
                track: self.keys[point].clone(),
                guesses,
                same_as: (first != point).then(|| self.keys[first].clone()),
            });
        }
        Ok(traces)
    }
}
