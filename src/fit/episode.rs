//! One generated pair of sites, passed through the product to give problems whose answers are known.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::Rng as _;
use rand::seq::{IndexedRandom, SliceRandom, index};

use super::circumstances::{Circumstances, Stock};
use super::world::World;
use super::{Examples, STAGES};
use crate::Result;
use crate::cda::{Method, Settings};
use crate::data::{Dataset, Naming, Scale};
use crate::labeller::{
    Choice, ClassInfo, Classifier, Evidence, Problem, Rows, SLOTS, Sample, Weighers,
};
use crate::math::{Rng, rng};
use crate::names::{Label, UNKNOWN};
use crate::privacy::{Page, Release, Rule};
use crate::protocol::{Session, Task};

/// Points that are drawn from a problem of rows for each stage. A problem of cells gives half as many.
const DRAWN: usize = 36;

/// A problem, and the columns of the rows behind each of its points.
struct Exercise {
    classifier: Classifier,
    truth: Vec<Vec<usize>>,
    /// How often each point is drawn.
    weights: Vec<f32>,
    rng: Rng,
}

impl Exercise {
    /// `truth` holds the world's classes. Those that are not among the problem's `classes` are unknown.
    fn new(
        problem: Problem,
        classes: &[ClassInfo],
        mut truth: Vec<Vec<usize>>,
        seed: u64,
    ) -> Result<Option<Self>> {
        if classes.is_empty() {
            return Ok(None);
        }
        // Small classes are drawn more than their share, so that they are not given up. Labelled points are the easy ones.
        let mut sizes = BTreeMap::<usize, f32>::new();
        truth
            .iter()
            .for_each(|rows| *sizes.entry(rows[0]).or_default() += 1.0);
        let weight = |(rows, given): (&Vec<usize>, &Option<Label>)| {
            sizes[&rows[0]].powf(-0.35) * if given.is_some() { 0.6 } else { 1.0 }
        };
        let weights = truth.iter().zip(&problem.given).map(weight).collect();

        let columns: BTreeMap<&str, usize> =
            classes.iter().map(|class| &*class.name).zip(0..).collect();
        let column = |class: usize| {
            columns
                .get(&*name(Label::Class(class)))
                .copied()
                .unwrap_or(classes.len())
        };
        truth
            .iter_mut()
            .flatten()
            .for_each(|class| *class = column(*class));
        Ok(Some(Self {
            classifier: Classifier::new(problem)?,
            truth,
            weights,
            rng: rng(seed),
        }))
    }

    /// The examples of each stage, up to the first that has no network yet.
    fn examples(mut self, networks: &Weighers) -> Result<Vec<Examples>> {
        let mut stages = Vec::new();
        for stage in 0..STAGES.min(networks.0.len() + 1) {
            let is_last = stage + 1 == STAGES;
            let evidence = self.classifier.gather(is_last)?;
            stages.push(self.draw(&evidence));
            if let Some(network) = networks.0.get(stage).filter(|_| !is_last) {
                self.classifier.weigh(&evidence, network)?;
            }
        }
        Ok(stages)
    }

    fn draw(&mut self, evidence: &Evidence) -> Examples {
        let problem = self.classifier.problem();

        let count = (if problem.rows_each > 1.0 {
            DRAWN / 2
        } else {
            DRAWN
        })
        .min(self.truth.len());
        let points = index::sample_weighted(
            &mut self.rng,
            self.truth.len(),
            |point| self.weights[point],
            count,
        )
        .expect("the weights are positive")
        .into_vec();
        let target = |&point: &usize| -> [f32; SLOTS] {
            let rows = &self.truth[point];
            let share = |column: u32| {
                rows.iter().filter(|&&row| row == column as usize).count() as f32
                    / rows.len() as f32
            };
            evidence
                .shortlist(point)
                .columns
                .map(|column| column.map_or(0.0, share))
        };
        Examples {
            batch: evidence.measure(&self.classifier, &points),
            targets: points.iter().map(target).collect(),
        }
    }
}

fn name(label: Label) -> String {
    label
        .class()
        .map_or(UNKNOWN.to_owned(), |class| format!("c{class}"))
}

/// One generated site, which has heard the other's first round.
struct Participant {
    rows: Rows,
    /// The class of each row, and those of each cell's rows.
    classes: Vec<usize>,
    of_cells: Vec<Vec<usize>>,
    session: Session,
}

impl Participant {
    fn cells(&self, seed: u64) -> Result<Option<Exercise>> {
        let Task {
            problem, classes, ..
        } = self.session.learner.task(&self.session.dialogue)?;
        Exercise::new(problem, &classes, self.of_cells.clone(), seed)
    }

    fn labelling(&self, rng: &mut Rng) -> Result<Option<Exercise>> {
        let teaching = self.session.dialogue.teaching();
        let teachings = if rng.random_bool(0.08) {
            vec![]
        } else {
            vec![&teaching]
        };
        let settings = Settings::default();
        let choice = Choice::plain(&settings);
        let Sample {
            mut problem,
            classes,
            rows,
            ..
        } = Sample::new(&self.rows, &teachings, &choice)?;
        let is_known = |&class: &usize| {
            classes
                .iter()
                .any(|known| known.name == name(Label::Class(class)))
        };
        if self.classes.iter().all(is_known) && !problem.given.contains(&Some(Label::Unknown)) {
            problem.may_be_unknown = rng.random_bool(0.65);
        }
        let truth = rows
            .iter()
            .map(|&row| vec![self.classes[row as usize]])
            .collect();
        Exercise::new(problem, &classes, truth, rng.random())
    }
}

/// Two generated sites.
pub(super) struct Episode {
    sides: Vec<Participant>,
    rng: Rng,
}

impl Episode {
    pub(super) fn new(seed: u64) -> Result<Self> {
        let mut rng = rng(seed);

        let circumstances = Circumstances::new(&mut rng);
        let world = World::new(&mut rng, circumstances.classes);
        // Now and then some of the names at one site mean other things than at the other.
        let mut meanings: Vec<usize> = (0..circumstances.classes).collect();
        if rng.random_bool(0.03) {
            let count = rng.random_range(2..=meanings.len());
            meanings[..count].shuffle(&mut rng);
        }
        // In a few worlds the features say nothing at all.
        let is_noise = rng.random_bool(0.01);
        let no_distances = rng.random_bool(0.06);
        let mut scale = Scale::Auto;
        let mut sides = Vec::new();
        let mut openings = Vec::new();
        for (side, Stock { classes, given }) in circumstances.sites.into_iter().enumerate() {
            let looks = |&class: &usize| {
                let class = if is_noise {
                    classes[rng.random_range(0..classes.len())]
                } else {
                    class
                };
                if side == 0 { meanings[class] } else { class }
            };
            let shown: Vec<usize> = classes.iter().map(looks).collect();
            let dataset = Dataset::from_matrix(
                world.rows(&mut rng, side, &shown),
                given.iter().map(|label| label.map(name)).collect(),
            )?;
            let rows = Rows::new(Arc::new(dataset), &Naming::default(), scale, false)?;
            scale = rows.schema().scale;
            let min_cell = *[1, 3, 5, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 20]
                .choose(&mut rng)
                .unwrap_or(&10);
            let min_cell = min_cell.min(classes.len() / 3);
            let release = Release::new(
                Page::blank(classes.len()),
                &rows.dataset,
                &rows.vocabulary,
                &rows.survey,
                &Rule {
                    min_cell,
                    peer: None,
                    private: vec![false; classes.len()],
                },
            )?;
            let mut of_cells = vec![Vec::new(); release.table.sizes().len()];
            for (cell, &class) in release.cell_of_row.iter().zip(&classes) {
                cell.inspect(|&cell| of_cells[cell as usize].push(class));
            }
            let (session, opening) = Session::start(
                release.table,
                &Method {
                    no_distances,
                    ..Method::default()
                }
                .check()?,
            )?;
            openings.push(opening);
            sides.push(Participant {
                rows,
                classes,
                of_cells,
                session,
            });
        }
        // Where the labels in every cell conflict, there is nothing to say.
        if openings.iter().all(|opening| opening.means.is_empty()) {
            sides.clear();
        }
        for (side, opening) in sides.iter_mut().zip(openings.into_iter().rev()) {
            side.session.dialogue.hear(opening)?;
        }
        Ok(Self { sides, rng })
    }

    /// Holds the session with these `networks`, and gives each problem's examples for each stage. One site gives its
    /// cells in one round, and both give their rows at the end.
    pub(super) fn examples(mut self, networks: &Weighers) -> Result<Vec<Vec<Examples>>> {
        let mut exercises = Vec::new();
        let rounds = Method::default().rounds;
        let chosen = self.rng.random_range(0..rounds);
        for round in 0..rounds {
            if let Some(side) = self.sides.choose(&mut self.rng).filter(|_| round == chosen) {
                exercises.extend(side.cells(self.rng.random())?);
            }
            let answers = self.sides.iter().map(|side| {
                side.session
                    .learner
                    .answer(&side.session.dialogue, networks)
            });
            let answers: Vec<_> = answers.collect::<Result<_>>()?;
            for (place, side) in self.sides.iter_mut().enumerate() {
                side.session.dialogue.say(answers[place].clone());
                side.session.dialogue.hear(answers[1 - place].clone())?;
            }
        }
        // A site whose rows nearly all have labels has little to show.
        self.sides.retain(|side| {
            5 * side.rows.vocabulary.labels.iter().flatten().count() < 4 * side.classes.len()
        });
        for side in &self.sides {
            exercises.extend(side.labelling(&mut self.rng)?);
        }
        exercises
            .into_iter()
            .map(|exercise| exercise.examples(networks))
            .collect()
    }
}
