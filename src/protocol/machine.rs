//! A session in memory: a round goes in, and the next comes out.

use super::{Dialogue, Learner, Round, Terms};
use crate::Result;
use crate::cda::{Method, Settings};
use crate::labeller::{Lesson, Weighers};
use crate::privacy::CellTable;

/// One site's side of a session. Every round that it makes is a function of its cell table and the peer's rounds.
pub(crate) struct Session {
    pub learner: Learner,
    pub dialogue: Dialogue,
}

impl Session {
    /// Starts a session on the features of `table`, and gives its first round.
    pub(crate) fn start(table: CellTable, settings: &Settings) -> Result<(Self, Round)> {
        let first = Learner::opening(&table);
        let mut dialogue = Dialogue::new(table.schema().clone(), Method::clone(settings));
        dialogue.say(first.clone());
        Ok((
            Self {
                learner: Learner::new(table, settings)?,
                dialogue,
            },
            first,
        ))
    }

    /// Takes the peer's next round, and gives this site's next, or nothing once the session is over.
    pub(crate) fn receive(&mut self, round: Round) -> Result<Option<Round>> {
        self.dialogue.hear(round)?;
        if self.dialogue.is_over() {
            return Ok(None);
        }
        let next = self.learner.answer(&self.dialogue, Weighers::shipped())?;
        self.dialogue.say(next.clone());
        Ok(Some(next))
    }

    /// What the session taught, once it has had every round.
    pub(crate) fn finish(self) -> Result<Lesson> {
        self.dialogue.lesson(self.learner.table())
    }
}

/// Runs both sides of a session in memory. `observe` sees each pair of rounds as it is exchanged.
pub(crate) fn run_pair(
    tables: [&CellTable; 2],
    settings: &Settings,
    mut observe: impl FnMut(&[Round; 2]),
) -> Result<[Lesson; 2]> {
    let start = |side: usize| {
        let shared =
            Terms::new(tables[side], settings).agree(&Terms::new(tables[1 - side], settings))?;
        Session::start(tables[side].on(&shared), settings)
    };
    let (a, b) = rayon::join(|| start(0), || start(1));
    let (mut a, from_a) = a?;
    let (mut b, from_b) = b?;
    let mut rounds = Some([from_a, from_b]);
    while let Some(pair) = rounds {
        observe(&pair);
        let [from_a, from_b] = pair;
        let (next_a, next_b) = rayon::join(|| a.receive(from_b), || b.receive(from_a));
        rounds = next_a?.zip(next_b?).map(Into::into);
    }
    let mut lessons = [a.finish()?, b.finish()?];
    for (lesson, table) in lessons.iter_mut().zip(tables) {
        lesson.disclosure.features.clone_from(table.schema());
    }
    Ok(lessons)
}
