//! The rounds of one session so far, and what they teach. Nothing else goes into a lesson.

use std::collections::{BTreeMap, BTreeSet};

use super::Round;
use crate::cda::Method;
use crate::data::Schema;
use crate::labeller::{Disclosure, Lesson, Probe, Teaching, Told};
use crate::math::vector;
use crate::names::Key;
use crate::privacy::CellTable;
use crate::text::quoted;
use crate::{Error, Result, limits};

/// Both sites' rounds. The peer's have been checked.
pub(crate) struct Dialogue {
    schema: Schema,
    method: Method,
    said: Vec<Round>,
    heard: Vec<Round>,
}

impl Dialogue {
    /// Begins a dialogue about the features that the sites share.
    pub(crate) fn new(schema: Schema, method: Method) -> Self {
        Self {
            schema,
            method,
            said: Vec::new(),
            heard: Vec::new(),
        }
    }

    /// The number of the round that this site makes next.
    pub(super) fn next_index(&self) -> usize {
        self.said.len()
    }

    /// Whether the peer has sent every round.
    pub(crate) fn is_over(&self) -> bool {
        self.heard.len() > self.method.rounds
    }

    pub(crate) fn say(&mut self, round: Round) {
        self.said.push(round);
    }

    /// Takes the peer's round, which follows this site's of the same number.
    pub(crate) fn hear(&mut self, round: Round) -> Result<()> {
        if self.is_over() {
            return Err(Error::Misbehaved("a round came after the last".into()));
        }
        round.check(self.heard.len(), &self.schema)?;
        let openings = self
            .said
            .first()
            .into_iter()
            .chain([self.heard.first().unwrap_or(&round)]);
        let named: BTreeSet<Key> = openings
            .flat_map(|opening| &opening.means)
            .map(|mean| Key::of(&mean.class))
            .collect();
        if self.heard.is_empty() {
            self.check_opening(&round, named.len())?;
        }
        if let Some(stray) = round
            .classes()
            .find(|class| !named.contains(&Key::of(class)))
        {
            return Err(Error::Misbehaved(format!(
                "neither site named the class {} in round 0",
                quoted(stray)
            )));
        }
        self.heard.push(round);
        Ok(())
    }

    fn check_opening(&self, theirs: &Round, classes: usize) -> Result<()> {
        if classes == 0 {
            let cause = "there are no labels at either site; label a few rows of each class at one";
            return Err(Error::Incompatible(cause.into()));
        }
        if theirs.means.len() > limits::CLASSES || !theirs.distances.is_empty() {
            return Err(Error::Misbehaved(
                "round 0 has too many classes, or answers what was not asked".into(),
            ));
        }
        limits::at_most(
            classes * self.schema.dimension,
            limits::MEAN_VALUES,
            "classes times features",
        )
        .map_err(|error| Error::Incompatible(error.to_string()))
    }

    /// The classes of which the peer's last round has a mean.
    pub(super) fn asked(&self) -> BTreeSet<Key> {
        self.heard
            .last()
            .into_iter()
            .flat_map(|round| &round.means)
            .map(|mean| Key::of(&mean.class))
            .collect()
    }

    /// The peer's latest answers, each with the mean of this site's that it is about.
    fn probes(&self) -> BTreeMap<Key, Probe> {
        let Some(asking) = self
            .heard
            .len()
            .checked_sub(2)
            .filter(|_| !self.method.no_distances)
        else {
            return BTreeMap::new();
        };
        let question = &self.said[asking];
        let means: BTreeMap<Key, _> = question
            .means
            .iter()
            .map(|mean| (Key::of(&mean.class), mean))
            .collect();
        let answers = self.heard[asking + 1]
            .distances
            .iter()
            .filter_map(|answer| {
                let key = Key::of(&answer.class);
                let mean = question.values(means.get(&key)?);
                let distance = if question.is_of_version_1() {
                    between_directions(&mean, answer.value())
                } else {
                    answer.value()
                };
                Some((key, Probe { mean, distance }))
            });
        answers.collect()
    }

    /// All that the peer has said so far.
    pub(crate) fn teaching(&self) -> Teaching {
        let mut classes = BTreeMap::<Key, Told>::new();
        for round in &self.heard {
            for mean in &round.means {
                let values = round.values(mean);
                let told = classes.entry(Key::of(&mean.class)).or_insert_with(|| Told {
                    name: mean.class.clone(),
                    mean: Vec::new(),
                    rows: 0,
                    labelled: (round.index == 0).then(|| (values.clone(), mean.rows)),
                    probe: None,
                });
                told.mean = values;
                told.rows = mean.rows;
            }
        }
        for (key, probe) in self.probes() {
            classes
                .entry(key)
                .and_modify(|told| told.probe = Some(probe));
        }
        let last = self.heard.last().filter(|round| !round.is_of_version_1());
        Teaching {
            schema: self.schema.clone(),
            centre: last.map(|round| round.centre.clone()),
            classes: classes.into_values().collect(),
        }
    }

    /// What the session on `table` taught, once it has had every round.
    pub(crate) fn lesson(&self, table: &CellTable) -> Result<Lesson> {
        if !self.is_over() {
            return Err(Error::Misbehaved(format!(
                "the session ended before round {}",
                self.heard.len()
            )));
        }
        let own: BTreeSet<&String> = table.classes().iter().collect();
        let spoken_of: BTreeSet<&String> = self
            .said
            .iter()
            .flat_map(|round| &round.means)
            .map(|mean| &mean.class)
            .collect();
        let disclosure = Disclosure {
            dataset: String::new(),
            features: table.schema().clone(),
            classes_found: spoken_of
                .difference(&own)
                .map(|&name| name.clone())
                .collect(),
            bytes_sent: self.said.iter().map(Round::wire_bytes).sum(),
            bytes_received: self.heard.iter().map(Round::wire_bytes).sum(),
            cells: table.sizes().len(),
            smallest_cell: table.smallest_cell(),
            classes_named: table.classes().to_vec(),
        };
        Ok(Lesson {
            teaching: self.teaching(),
            method: self.method.clone(),
            disclosure,
        })
    }
}

/// Version 1 measured from a `mean` shorter than 1 to a cell of unit length. This is the distance from its direction.
fn between_directions(mean: &[f32], distance: f32) -> f32 {
    let length = vector::norm(mean).max(1e-3);
    let cosine = (1.0 + length * length - distance * distance) / (2.0 * length);
    (2.0 - 2.0 * cosine.clamp(-1.0, 1.0)).sqrt()
}
