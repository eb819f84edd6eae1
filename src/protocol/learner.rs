//! One site's half of CDA's loop: pseudo-label the cells, and tell the peer their means and its distances.

use std::collections::BTreeMap;

use super::{Dialogue, Round};
use crate::Result;
use crate::cda::{Guess, Method, class_means, confident, unknown_distances};
use crate::data::{Frame, Transform};
use crate::labeller::{
    ClassInfo, Inference, OwnClass, Problem, Syllabus, View, Weighers, is_suspect,
};
use crate::math::{Matrix, vector};
use crate::names::{Key, Label};
use crate::privacy::CellTable;

/// The most cells that are labelled together. Only cells of one row come in such numbers.
const MOST_CELLS: usize = 40_000;

/// Makes each round from a cell table and the dialogue so far, and from nothing else.
pub(crate) struct Learner {
    table: CellTable,
    method: Method,
    /// The cells that are labelled together, and their points.
    cells: Vec<usize>,
    points: Matrix,
    frame: Frame,
    own: Vec<OwnClass>,
}

/// What the cells are to be labelled from in one round.
pub(crate) struct Task {
    pub problem: Problem,
    pub classes: Vec<ClassInfo>,
    /// All that the peer said, whether it is used or not.
    view: View,
}

fn centre(table: &CellTable) -> Vec<f32> {
    table
        .means()
        .weighted_mean(table.sizes().iter().copied().enumerate())
}

impl Learner {
    /// The first round of every session on `table`: the means of its labelled cells.
    pub(crate) fn opening(table: &CellTable) -> Round {
        let means = class_means(table.means(), table.sizes(), table.labels());
        Round::new(
            0,
            centre(table),
            means
                .iter()
                .map(|mean| (&*table.classes()[mean.class], mean)),
            [],
        )
    }

    pub(crate) fn new(table: CellTable, method: &Method) -> Result<Self> {
        let mut cells: Vec<usize> = (0..table.sizes().len()).collect();
        cells.sort_by_key(|&cell| table.labels()[cell].is_none());
        cells.truncate(MOST_CELLS);
        cells.sort_unstable();

        let means = table.means().select(cells.iter().copied());
        let transform = Transform::fit(&means, table.schema().scale);
        let scaled = transform.scaled_means(means);
        let mut examples = vec![Vec::new(); table.classes().len()];
        for (place, &cell) in cells.iter().enumerate() {
            if let Some(Label::Class(class)) = table.labels()[cell] {
                examples[class].push(place);
            }
        }
        let examples = examples
            .into_iter()
            .map(|places| scaled.select(places.into_iter().take(OwnClass::EXAMPLES)));
        let examples: Vec<Matrix> = examples.collect();
        let (frame, coordinates) = Frame::fit(
            transform,
            scaled,
            Problem::rank_for(cells.len(), method.identities, true),
        )?;
        let own = (table.classes().iter().zip(examples))
            .map(|(name, examples)| OwnClass {
                key: Key::of(name),
                name: name.clone(),
                examples: frame.centred(examples),
            })
            .collect();
        Ok(Self {
            points: frame.points(&coordinates),
            table,
            method: method.clone(),
            cells,
            frame,
            own,
        })
    }

    pub(crate) fn table(&self) -> &CellTable {
        &self.table
    }

    /// The cells, with what the peer has said so far.
    pub(crate) fn task(&self, dialogue: &Dialogue) -> Result<Task> {
        let view = View::new(&dialogue.teaching(), &self.frame, self.table.schema())?;
        let syllabus = Syllabus::new(
            &self.own,
            vec![view.clone()],
            &BTreeMap::new(),
            &self.frame,
            self.method.identities,
        );
        let numbers = syllabus.numbers(self.own.iter().map(|class| &class.key));
        let given = self
            .cells
            .iter()
            .map(|&cell| Some(self.table.labels()[cell]?.renumbered(|own| numbers[own])));
        let problem = Problem {
            points: self.points.clone(),
            lift: self.frame.lift,
            rows_each: vector::median(self.table.sizes().iter().map(|&size| size as f32))
                .unwrap_or(1.0),
            given: given.collect(),
            tracks: (0..self.cells.len() as u32).collect(),
            classes: syllabus.classes.len(),
            views: syllabus.views,
            may_be_unknown: true,
            // Nobody reads a cell's confidence.
            surprise: 0.0,
            tracks_are_distinct: false,
            strangers: Problem::STRANGERS,
            method: self.method.clone(),
        };
        Ok(Task {
            problem,
            classes: syllabus.classes,
            view,
        })
    }

    /// Pseudo-labels the cells, and answers the peer's last round.
    pub(crate) fn answer(&self, dialogue: &Dialogue, networks: &Weighers) -> Result<Round> {
        let Task {
            problem,
            classes,
            view,
        } = self.task(dialogue)?;
        let given = problem.given.clone();
        let inference = problem.solve(networks)?;
        let trusted: Vec<Option<Label>> = given
            .iter()
            .zip(&inference.beliefs)
            .map(|(&given, belief)| given.filter(|_| !is_suspect(belief, given)))
            .collect();
        let guesses: Vec<Option<Guess>> = inference
            .beliefs
            .iter()
            .map(|belief| Some(belief.guess()))
            .collect();

        // The peer's mean of a private class shows which cells may still hold its rows. Those join no mean, and
        // are not unknown if that class is their likeliest.
        let is_private = |label: Label| {
            label
                .class()
                .is_some_and(|class| self.table.withholds(&classes[class].key))
        };
        let mut labels = vec![None; self.table.sizes().len()];
        let mut unknown = Vec::new();
        for (place, guess) in confident(&guesses, &self.method).into_iter().enumerate() {
            let belief = &inference.beliefs[place];
            let guess = guess.filter(|_| !belief.may_be(is_private));
            labels[self.cells[place]] = trusted[place].or(guess);
            if trusted[place].unwrap_or(belief.best().label) == Label::Unknown {
                unknown.push(place);
            }
        }
        let mut means = class_means(self.table.means(), self.table.sizes(), &labels);
        means.sort_by_key(|mean| &classes[mean.class].key);
        let means = means.iter().map(|mean| (&*classes[mean.class].name, mean));
        let distances = self.distances(dialogue, &view, &inference, unknown);
        Ok(Round::new(
            dialogue.next_index(),
            centre(&self.table),
            means,
            distances,
        ))
    }

    /// From each of the peer's last means, moved by the shift between the sites, to the nearest of the `unknown` cells (Eq. 3).
    fn distances<'a>(
        &self,
        dialogue: &Dialogue,
        view: &'a View,
        inference: &Inference,
        unknown: Vec<usize>,
    ) -> Vec<(&'a str, f32)> {
        if self.method.no_distances {
            return Vec::new();
        }
        let asked = dialogue.asked();
        let hints: Vec<_> = view
            .hints
            .iter()
            .filter(|hint| asked.contains(&hint.key))
            .collect();
        let mut means = Matrix::from_rows(
            self.frame.rank(),
            hints.iter().map(|hint| &hint.coordinates),
        );
        means
            .iter_mut()
            .for_each(|mean| vector::add_scaled(mean, 1.0, &inference.peers.shifts[0]));
        let unknown = self.points.select(unknown);
        hints
            .iter()
            .map(|hint| &*hint.name)
            .zip(unknown_distances(&self.frame.points(&means), &unknown))
            .collect()
    }
}
