//! The session: a round goes in, and the next comes out. Simulation, the network and resuming all drive it.

use std::collections::BTreeMap;

use super::learner::Learner;
use super::round::Checked;
use super::{Round, Terms};
use crate::cda::{ClassMean, Method, Settings, Statistics};
use crate::labeller::{Disclosure, Guidance, Lesson};
use crate::names::Key;
use crate::privacy::CellTable;
use crate::text::quoted;
use crate::{Error, Result, limits};

/// A class that either site labelled.
struct SharedClass {
    key: Key,
    /// The peer's spelling if it labelled the class, and otherwise this site's.
    name: String,
    from_peer: bool,
}

/// A session in which the peer has named its classes.
struct Acquainted {
    /// Both sites' classes, sorted by key, as the learner numbers them.
    classes: Vec<SharedClass>,
    learner: Learner,
}

impl Acquainted {
    /// Joins the two sites' classes by name, from the peer's `first` round.
    fn new(table: &CellTable, settings: &Settings, first: &Checked) -> Result<Self> {
        if first.means.is_empty() && table.classes().is_empty() {
            let cause = "there are no labels at either site; label a few rows of each class at one";
            return Err(Error::Incompatible(cause.into()));
        }
        if first.means.len() > limits::CLASSES || !first.distances.is_empty() {
            return Err(Error::Misbehaved(
                "round 0 has too many classes, or answers what was not asked".into(),
            ));
        }
        let mine: Vec<Key> = table.classes().iter().map(|name| Key::of(name)).collect();
        let mut all = BTreeMap::new();
        for (key, name) in mine.iter().zip(table.classes()) {
            all.insert(
                key,
                SharedClass {
                    key: key.clone(),
                    name: name.clone(),
                    from_peer: false,
                },
            );
        }
        for (key, mean) in &first.means {
            all.insert(
                key,
                SharedClass {
                    key: key.clone(),
                    name: mean.class.clone(),
                    from_peer: true,
                },
            );
        }
        limits::at_most(
            all.len() * table.schema().width(),
            limits::MEAN_VALUES,
            "classes times features",
        )
        .map_err(|error| Error::Incompatible(error.to_string()))?;
        let classes: Vec<SharedClass> = all.into_values().collect();
        let positions: Vec<usize> = mine
            .iter()
            .map(|key| classes.partition_point(|class| class.key < *key))
            .collect();
        let withheld = classes
            .iter()
            .map(|class| table.withholds(&class.key))
            .collect();
        Ok(Self {
            learner: Learner::new(table, &positions, withheld, settings)?,
            classes,
        })
    }

    fn number(&self, key: &Key) -> Result<usize> {
        self.classes
            .binary_search_by(|class| class.key.cmp(key))
            .map_err(|_| {
                Error::Misbehaved(format!(
                    "neither site named the class {} in round 0",
                    quoted(key.as_str())
                ))
            })
    }

    /// Numbers the round's classes.
    fn statistics(&self, round: &Checked, settings: &Settings) -> Result<Statistics> {
        let mut statistics = Statistics::default();
        for (key, mean) in &round.means {
            statistics.means.push(ClassMean {
                class: self.number(key)?,
                rows: mean.rows,
                mean: mean.values(),
            });
        }
        if !settings.no_distances {
            for (key, distance) in &round.distances {
                statistics.distances.push((self.number(key)?, *distance));
            }
        }
        Ok(statistics)
    }
}

/// A lesson with no classes, about the features of `table`.
fn blank_lesson(table: &CellTable, settings: &Settings, disclosure: Disclosure) -> Lesson {
    Lesson {
        classes: Vec::new(),
        guidance: Guidance::none(0, table.schema().width()),
        unrelated: false,
        schema: table.schema().clone(),
        method: Method::clone(settings),
        disclosure,
    }
}

/// One site's side of a session. Every round that it makes is a function of its cell table and the peer's rounds.
pub(crate) struct Session {
    table: CellTable,
    settings: Settings,
    received: usize,
    acquainted: Option<Acquainted>,
    disclosure: Disclosure,
}

impl Session {
    /// The first round of every session on `table`.
    pub(crate) fn opening(table: &CellTable) -> Round {
        Round::new(0, &Learner::opening(table), |class| &table.classes()[class])
    }

    /// Starts a session, and gives its first round.
    pub(crate) fn start(table: CellTable, settings: Settings) -> (Self, Round) {
        let first = Self::opening(&table);
        let disclosure = Disclosure {
            bytes_sent: first.wire_bytes(),
            bytes_received: 0,
            cells: table.sizes().len(),
            smallest_cell: table.smallest_cell(),
            classes_named: table.classes().to_vec(),
        };
        (
            Self {
                table,
                settings,
                received: 0,
                acquainted: None,
                disclosure,
            },
            first,
        )
    }

    /// Takes the peer's next round, and gives this site's next, or nothing once the session is over.
    pub(crate) fn receive(&mut self, round: Round) -> Result<Option<Round>> {
        if self.received > self.settings.rounds {
            return Err(Error::Misbehaved("a round came after the last".into()));
        }
        self.disclosure.bytes_received += round.wire_bytes();
        let round = round.check(self.received, self.table.schema().width())?;
        let acquainted = match &mut self.acquainted {
            Some(acquainted) => acquainted,
            stranger => stranger.insert(Acquainted::new(&self.table, &self.settings, &round)?),
        };
        let theirs = acquainted.statistics(&round, &self.settings)?;
        acquainted.learner.hear(&theirs)?;
        self.received += 1;
        if self.received > self.settings.rounds {
            return Ok(None);
        }
        let mine = acquainted.learner.answer(&theirs)?;
        let next = Round::new(self.received, &mine, |class| {
            &acquainted.classes[class].name
        });
        self.disclosure.bytes_sent += next.wire_bytes();
        Ok(Some(next))
    }

    /// What the session taught, once it has had every round.
    pub(crate) fn finish(self) -> Result<Lesson> {
        let is_over = self.received > self.settings.rounds;
        let Some(Acquainted { classes, learner }) = self.acquainted.filter(|_| is_over) else {
            return Err(Error::Misbehaved(format!(
                "the session ended before round {}",
                self.received
            )));
        };
        let blank = blank_lesson(&self.table, &self.settings, self.disclosure);
        // Even an unrelated peer's class names would sway the result, so its lesson has none.
        let Some(guidance) = learner.into_guidance() else {
            return Ok(Lesson {
                unrelated: true,
                ..blank
            });
        };
        // This site's own classes stay out of the lesson, as they may have changed by the time that it is used.
        let theirs: Vec<usize> = (0..classes.len())
            .filter(|&class| classes[class].from_peer)
            .collect();
        Ok(Lesson {
            classes: theirs
                .iter()
                .map(|&class| classes[class].name.clone())
                .collect(),
            guidance: guidance.restricted(&theirs),
            ..blank
        })
    }
}

/// What a site learns with no peer: the same rounds, in which nobody answers. That is only a map.
pub(crate) fn alone(table: &CellTable, settings: &Settings) -> Result<Guidance> {
    let count = table.classes().len();
    let positions: Vec<usize> = (0..count).collect();
    let mut learner = Learner::new(table, &positions, vec![false; count], settings)?;
    let silence = Statistics::default();
    learner.hear(&silence)?;
    for _ in 0..settings.rounds {
        learner.answer(&silence)?;
        learner.hear(&silence)?;
    }
    let guidance = learner
        .into_guidance()
        .unwrap_or_else(|| Guidance::none(0, table.schema().width()));
    Ok(guidance.restricted(&[]))
}

/// Runs both sides of a session in memory. `observe` sees each pair of rounds as it is exchanged.
pub(crate) fn run_pair(
    tables: [&CellTable; 2],
    settings: &Settings,
    mut observe: impl FnMut(&[Round; 2]),
) -> Result<[Lesson; 2]> {
    Terms::new(tables[0], settings).agree(&Terms::new(tables[1], settings))?;
    let [(mut a, from_a), (mut b, from_b)] =
        tables.map(|table| Session::start(table.clone(), settings.clone()));
    let mut rounds = Some([from_a, from_b]);
    while let Some(pair) = rounds {
        observe(&pair);
        let [from_a, from_b] = pair;
        let (next_a, next_b) = rayon::join(|| a.receive(from_b), || b.receive(from_a));
        rounds = next_a?.zip(next_b?).map(Into::into);
    }
    Ok([a.finish()?, b.finish()?])
}
