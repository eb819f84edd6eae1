//! The session: a round goes in, and the next comes out. Simulation, the network and resuming all drive it.

use std::collections::BTreeMap;

use super::round::Checked;
use super::{Message, Round, SessionId, Terms};
use crate::cda::{ClassMean, Learner, Lesson, Settings, Statistics};
use crate::cells::CellTable;
use crate::names::Key;
use crate::text::quoted;
use crate::{Error, Result, limits};

/// A class that either site labelled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedClass {
    /// What matches it across the sites.
    pub key: Key,
    /// The peer's spelling if it labelled the class, and otherwise this site's.
    pub name: String,
    /// Whether the peer labelled it.
    pub from_peer: bool,
}

/// What a finished session leaves.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The classes, sorted by key, as the lesson numbers them.
    pub classes: Vec<SharedClass>,
    /// What was learned.
    pub lesson: Lesson,
    /// The bytes of the rounds that this site sent.
    pub bytes_sent: usize,
    /// The bytes of the rounds that it received.
    pub bytes_received: usize,
}

impl Outcome {
    fn empty(table: &CellTable) -> Self {
        let lesson = Lesson::none(0, table.schema().width());
        Self { classes: Vec::new(), lesson, bytes_sent: 0, bytes_received: 0 }
    }

    /// What a site learns with no peer: the same rounds, in which nobody answers.
    pub fn alone(table: &CellTable, settings: &Settings) -> Result<Self> {
        let (count, silence) = (table.classes().len(), Statistics::default());
        let mut learner = Learner::new(table, &(0..count).collect::<Vec<_>>(), vec![false; count], settings)?;
        learner.hear(&silence)?;
        (0..settings.rounds).try_for_each(|_| learner.answer(&silence).and_then(|_| learner.hear(&silence)))?;
        let class = |name: &String| SharedClass { key: Key::of(name), name: name.clone(), from_peer: false };
        Ok(Self {
            classes: table.classes().iter().map(class).collect(),
            lesson: learner.lesson().clone(),
            ..Self::empty(table)
        })
    }
}

/// One site's side of a session. Every round that it makes is a function of its cell table and the peer's rounds.
pub struct Session {
    table: CellTable,
    settings: Settings,
    received: usize,
    /// Present once the peer has named its classes.
    learner: Option<Learner>,
    outcome: Outcome,
}

fn wire_bytes(round: &Round) -> usize {
    Message::Round(SessionId([0; 16]), round.clone()).encode().len()
}

impl Session {
    /// Starts a session, and gives its first round.
    pub fn start(table: CellTable, settings: Settings) -> (Self, Round) {
        let first = Round::new(0, &Learner::opening(&table), |class| &table.classes()[class]);
        let outcome = Outcome { bytes_sent: wire_bytes(&first), ..Outcome::empty(&table) };
        (Self { table, settings, received: 0, learner: None, outcome }, first)
    }

    /// Takes the peer's next round, and gives this site's next, or nothing once the session is over.
    pub fn receive(&mut self, round: Round) -> Result<Option<Round>> {
        if self.received > self.settings.rounds {
            return Err(Error::Misbehaved("a round came after the last".into()));
        }
        let bytes = wire_bytes(&round);
        let round = round.check(self.received, self.table.schema().width())?;
        let learner = match self.learner.take() {
            Some(learner) => learner,
            None => self.meet(&round)?,
        };
        let theirs = self.statistics(round);
        let learner = self.learner.insert(learner);
        let theirs = theirs?;
        learner.hear(&theirs)?;
        self.received += 1;
        self.outcome.bytes_received += bytes;
        if self.received > self.settings.rounds {
            return Ok(None);
        }
        let next = Round::new(self.received, &learner.answer(&theirs)?, |class| &self.outcome.classes[class].name);
        self.outcome.bytes_sent += wire_bytes(&next);
        Ok(Some(next))
    }

    /// What the session taught, once it has had every round.
    pub fn finish(self) -> Result<Outcome> {
        match self.learner.filter(|_| self.received > self.settings.rounds) {
            // Even an unrelated peer's class names would sway the result, so it is worked out again without them.
            Some(learner) if learner.lesson().unrelated => {
                let Outcome { classes, lesson, .. } = Outcome::alone(&self.table, &self.settings)?;
                Ok(Outcome { classes, lesson: Lesson { unrelated: true, ..lesson }, ..self.outcome })
            }
            Some(learner) => Ok(Outcome { lesson: learner.lesson().clone(), ..self.outcome }),
            None => Err(Error::Misbehaved(format!("the session ended before round {}", self.received))),
        }
    }

    /// Joins the two sites' classes by name.
    fn meet(&mut self, first: &Checked) -> Result<Learner> {
        if first.means.is_empty() && self.table.classes().is_empty() {
            return Err(Error::Incompatible(
                "there are no labels at either site; label a few rows of each class at one".into(),
            ));
        }
        if first.means.len() > limits::CLASSES || !first.distances.is_empty() {
            return Err(Error::Misbehaved("round 0 has too many classes, or answers what was not asked".into()));
        }
        let mine: Vec<Key> = self.table.classes().iter().map(|name| Key::of(name)).collect();
        let theirs = first.means.iter();
        let all = mine.iter().zip(self.table.classes()).map(|(key, name)| (key, (name, false)));
        let all: BTreeMap<&Key, (&String, bool)> =
            all.chain(theirs.map(|(key, mean)| (key, (&mean.class, true)))).collect();
        limits::at_most(all.len() * self.table.schema().width(), limits::MEAN_VALUES, "classes times features")
            .map_err(|error| Error::Incompatible(error.to_string()))?;
        let class = |(key, (name, from_peer)): (&Key, (&String, bool))| SharedClass {
            key: key.clone(),
            name: name.clone(),
            from_peer,
        };
        self.outcome.classes = all.into_iter().map(class).collect();
        let positions: Vec<usize> =
            mine.iter().map(|key| self.outcome.classes.partition_point(|class| class.key < *key)).collect();
        let withheld = self.outcome.classes.iter().map(|class| self.table.withholds(&class.key)).collect();
        Learner::new(&self.table, &positions, withheld, &self.settings)
    }

    /// Numbers the round's classes.
    fn statistics(&self, round: Checked) -> Result<Statistics> {
        let find = |key: &Key| {
            let unnamed =
                |_| Error::Misbehaved(format!("neither site named the class {} in round 0", quoted(key.as_str())));
            self.outcome.classes.binary_search_by(|class| class.key.cmp(key)).map_err(unnamed)
        };
        let means = round.means.iter();
        let distances = round.distances.iter().filter(|_| !self.settings.no_distances);
        Ok(Statistics {
            means: means
                .map(|(key, mean)| Ok(ClassMean { class: find(key)?, rows: mean.rows, mean: mean.values() }))
                .collect::<Result<_>>()?,
            distances: distances.map(|(key, distance)| Ok((find(key)?, *distance))).collect::<Result<_>>()?,
        })
    }
}

/// Runs both sides of a session in memory. `observe` sees each pair of rounds as it is exchanged.
pub fn run_pair(
    tables: [&CellTable; 2],
    settings: &Settings,
    mut observe: impl FnMut(&[Round; 2]),
) -> Result<[Outcome; 2]> {
    Terms::new(tables[0], settings).agree(&Terms::new(tables[1], settings))?;
    let [(mut a, from_a), (mut b, from_b)] = tables.map(|table| Session::start(table.clone(), settings.clone()));
    let mut rounds = Some([from_a, from_b]);
    while let Some(pair) = rounds {
        observe(&pair);
        let [from_a, from_b] = pair;
        let (next_a, next_b) = rayon::join(|| a.receive(from_b), || b.receive(from_a));
        rounds = next_a?.zip(next_b?).map(Into::into);
    }
    Ok([a.finish()?, b.finish()?])
}
