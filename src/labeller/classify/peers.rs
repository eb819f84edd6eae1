//! Where the peers' means lie among this site's points.
//!
//! Two sites' centres differ because their rows are shifted, or because they hold other classes. Which it is shows in
//! the classes that both have, so each mean is placed in several ways, and the evidence decides.

use super::prototypes::Masses;
use crate::Result;
use crate::labeller::Problem;
use crate::labeller::view::{Hint, View};
use crate::math::{Matrix, solve_positive, vector};

/// Before any class is shared, this share of the gap between two sites' centres is taken for a shift.
const USUAL_SHIFT: f32 = 0.7;
/// How much of the bending toward shared classes is held back, as a ridge on unit vectors.
const STIFFNESS: f32 = 0.5;

/// What peers said of a class besides where it is. All zeros if they said nothing.
#[derive(Clone, Default)]
pub(super) struct Hearsay {
    pub is_taught: bool,
    pub has_mean: bool,
    /// See [`Hint::traits`].
    pub traits: [f32; Hint::TRAITS],
}

impl Hearsay {
    /// The share of the mean that lies in this site's directions.
    pub(super) fn share_inside(&self) -> f32 {
        self.traits[0]
    }

    /// The logarithm of the rows behind it, as a share of those of the peer's usual class.
    pub(super) fn log_size(&self) -> f32 {
        self.traits[4]
    }
}

/// A mean that this site once sent, and how close a peer's unknown cell came to it.
#[derive(Clone)]
pub(super) struct Answer {
    pub point: Vec<f32>,
    pub distance: f32,
    /// Its cosine with that cell, less its cosine with the peer's mean of the class. Above zero, the cells that were
    /// taken for the class are more likely something else.
    pub doubt: f32,
}

/// All the peers' means of each class, as points. A class without one has zeros.
pub(crate) struct Placement {
    /// As if the sites' centres were the same point.
    pub(super) centred: Matrix,
    /// As if there were no shift.
    pub(super) unmoved: Matrix,
    /// Moved by the shift that the shared classes show.
    pub shifted: Matrix,
    /// Moved further, each toward where the shared classes near it went.
    pub(super) bent: Matrix,
    pub(super) hearsay: Vec<Hearsay>,
    pub(super) answers: Vec<Option<Answer>>,
    /// For each view, the shift that is added to its coordinates.
    pub shifts: Vec<Vec<f32>>,
    /// The mean over peers of what [`Placed::summary`] holds.
    pub(super) summary: [f32; 7],
}

/// One peer's means as points, hint by hint.
struct Placed {
    ways: [Matrix; 4],
    shift: Vec<f32>,
    /// How well the first three ways fit the shared classes, how many those are, how far the peer's centre is, how much
    /// of that is shift, and whether it has unknown cells.
    summary: [f32; 7],
}

/// How far a class that both sides have can be trusted to show the shift.
fn trust(hint: &Hint, masses: &Masses) -> f32 {
    match (masses.is_labelled[hint.class], hint.is_taught) {
        _ if masses.sure[hint.class] < 0.5 => 0.0,
        (true, true) => 1.0,
        _ => 0.4,
    }
}

impl Placed {
    fn new(view: &View, masses: &Masses, lift: f32) -> Result<Self> {
        let theirs = Matrix::from_rows(
            view.centre.len(),
            view.hints.iter().map(|hint| &hint.coordinates),
        );
        let trusts: Vec<f32> = view.hints.iter().map(|hint| trust(hint, masses)).collect();
        let total: f32 = trusts.iter().sum();
        let mut gap = vec![0.0; view.centre.len()];
        for (hint, trust) in view
            .hints
            .iter()
            .zip(&trusts)
            .filter(|(_, trust)| **trust > 0.0)
        {
            vector::add_scaled(
                &mut gap,
                trust / total,
                &vector::difference(&hint.coordinates, masses.means.row(hint.class)),
            );
        }
        // The gap is read first along the line between the centres, where one class already says much.
        let apart = vector::dot(&view.centre, &view.centre);
        let prior = 0.05 + 0.3 * apart;
        let along = (total * vector::dot(&gap, &view.centre) + USUAL_SHIFT * prior)
            / (total * apart + prior);
        let along = along.clamp(0.0, 1.2);
        let measured = total / (total + 1.5);
        let mut shift = vec![0.0; gap.len()];
        vector::add_scaled(&mut shift, -along * (1.0 - measured), &view.centre);
        vector::add_scaled(&mut shift, -measured, &gap);

        let mut shifted = theirs.clone();
        shifted
            .iter_mut()
            .for_each(|mean| vector::add_scaled(mean, 1.0, &shift));
        let shifted = shifted.lifted(lift);
        let mine = masses
            .means
            .select(view.hints.iter().map(|hint| hint.class))
            .lifted(lift);
        let bent = bend(&shifted, &mine, &trusts)?;
        let ways = [
            theirs.clone().less(&view.centre).lifted(lift),
            theirs.lifted(lift),
            shifted,
            bent,
        ];
        let [centred, unmoved, moved] = [0, 1, 2].map(|way| {
            let fits = ways[way]
                .iter()
                .zip(mine.iter())
                .zip(&trusts)
                .map(|((a, b), trust)| trust * vector::dot(a, b));
            fits.sum::<f32>() / (total + 0.5)
        });
        let summary = [
            centred,
            unmoved,
            moved,
            total.ln_1p(),
            view.centre_distance.ln_1p(),
            along,
            f32::from(view.has_unknown),
        ];
        Ok(Self {
            ways,
            shift,
            summary,
        })
    }
}

/// A ridge regression of the moves from `theirs` to `mine`, applied to all of `theirs`.
fn bend(theirs: &Matrix, mine: &Matrix, trusts: &[f32]) -> Result<Matrix> {
    let shared: Vec<usize> = (0..trusts.len())
        .filter(|&hint| trusts[hint] > 0.0)
        .collect();
    let mut sources = theirs.select(shared.iter().copied());
    let mut moves = mine.select(shared.iter().copied());
    moves.add_scaled(-1.0, &sources);
    for (place, &hint) in shared.iter().enumerate() {
        vector::scale(sources.row_mut(place), trusts[hint].sqrt());
        vector::scale(moves.row_mut(place), trusts[hint].sqrt());
    }
    // The two forms are equal, and each solves a system of its own size.
    let mut bent = if shared.len() < theirs.cols() {
        theirs
            .dots(&sources)
            .times(&solve_positive(&sources.dots(&sources), STIFFNESS, &moves)?)
    } else {
        theirs.times(&solve_positive(
            &sources.weighted_sums(&sources),
            STIFFNESS,
            &sources.weighted_sums(&moves),
        )?)
    };
    bent.add_scaled(1.0, theirs);
    Ok(bent.normalised())
}

impl Placement {
    pub(super) fn new(problem: &Problem, masses: &Masses) -> Result<Self> {
        let columns = problem.classes + 1;
        let mut ways = [(); 4].map(|()| Matrix::zeros(columns, problem.points.cols()));
        let mut hearsay = vec![Hearsay::default(); columns];
        let mut weights = vec![0.0; columns];
        let mut answers: Vec<Option<Answer>> = vec![None; columns];
        let mut shifts: Vec<Vec<f32>> = problem
            .views
            .iter()
            .map(|view| view.centre.iter().map(|value| -value).collect())
            .collect();
        let mut summary = [0.0; 7];
        let heard: Vec<usize> = problem.views_in_order();
        for &number in &heard {
            let view = &problem.views[number];
            let placed = Placed::new(view, masses, problem.lift)?;
            for (place, hint) in view.hints.iter().enumerate() {
                // A mean of a class that the peer did not label mostly echoes this site's own.
                let weight = if hint.is_taught { 1.0 } else { 0.1 };
                for (sum, way) in ways.iter_mut().zip(&placed.ways) {
                    vector::add_scaled(sum.row_mut(hint.class), weight, way.row(place));
                }
                let said = &mut hearsay[hint.class];
                said.has_mean = true;
                said.is_taught |= hint.is_taught;
                vector::add_scaled(&mut said.traits, weight, &hint.traits);
                weights[hint.class] += weight;
                if let Some((coordinates, distance)) = &hint.probe
                    && (hint.is_taught || answers[hint.class].is_none())
                {
                    let point = Matrix::from_rows(coordinates.len(), [coordinates])
                        .lifted(problem.lift)
                        .into_values();
                    let doubt = 1.0
                        - distance * distance / 2.0
                        - vector::dot(&point, placed.ways[2].row(place));
                    answers[hint.class] = Some(Answer {
                        point,
                        distance: *distance,
                        doubt,
                    });
                }
            }
            vector::add_scaled(&mut summary, 1.0 / heard.len() as f32, &placed.summary);
            shifts[number] = placed.shift;
        }
        for (said, weight) in hearsay
            .iter_mut()
            .zip(weights)
            .filter(|(said, _)| said.has_mean)
        {
            vector::scale(&mut said.traits, 1.0 / weight);
        }
        let [centred, unmoved, shifted, bent] = ways.map(Matrix::normalised);
        Ok(Self {
            centred,
            unmoved,
            shifted,
            bent,
            hearsay,
            answers,
            shifts,
            summary,
        })
    }

    /// The classes that a peer labelled.
    pub(crate) fn taught(&self) -> Vec<usize> {
        (0..self.hearsay.len())
            .filter(|&class| self.hearsay[class].is_taught)
            .collect()
    }
}
