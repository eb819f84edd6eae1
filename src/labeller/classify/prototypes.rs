//! What the last beliefs make of each class: its mean, CDA's map, and its prototype in the mapped space.

use super::labels::linear_fit;
use super::{Classifier, Placement, Shortlist};
use crate::Result;
use crate::cda::mapping::{Guessed, Shared, fit};
use crate::cda::{Guess, confident};
use crate::labeller::Problem;
use crate::math::{Matrix, Neighbours, vector};
use crate::names::Label;

/// A given label counts as this many guesses in the linear fit.
const GIVEN_WEIGHT: f32 = 5.0;

/// How much of each column there is, and where. A belief counts with its square, so that doubtful points count little.
pub(super) struct Masses {
    /// The sum of the beliefs.
    pub believed: Vec<f32>,
    /// The sum of their squares.
    pub sure: Vec<f32>,
    /// The mean coordinates.
    pub means: Matrix,
    pub is_labelled: Vec<bool>,
    lift: f32,
}

impl Masses {
    pub(super) fn new(problem: &Problem, beliefs: &[Shortlist]) -> Self {
        let columns = problem.classes + 1;
        let rank = problem.points.cols() - 1;
        let mut believed = vec![0.0; columns];
        let mut sure = vec![0.0; columns];
        let mut means = Matrix::zeros(columns, rank);
        for (belief, point) in beliefs.iter().zip(problem.points.iter()) {
            for (column, chance) in belief.likely() {
                believed[column] += chance;
                sure[column] += chance * chance;
                // Dividing by the last coordinate undoes the lifting, and gives what a peer's mean is a mean of.
                vector::add_scaled(
                    means.row_mut(column),
                    chance * chance * problem.lift / point[rank],
                    &point[..rank],
                );
            }
        }
        means
            .iter_mut()
            .zip(&sure)
            .for_each(|(mean, sure)| vector::scale(mean, 1.0 / sure.max(1e-3)));
        let mut is_labelled = vec![false; columns];
        problem
            .labelled()
            .for_each(|(_, column)| is_labelled[column] = true);
        Self {
            believed,
            sure,
            means,
            is_labelled,
            lift: problem.lift,
        }
    }

    /// A point for each class: its own mean if it is labelled here, and otherwise the peers'.
    pub(super) fn anchors(&self, peers: &Placement) -> Matrix {
        let own = self.means.lifted(self.lift);
        let classes = 0..self.sure.len() - 1;
        Matrix::from_rows(
            own.cols(),
            classes.map(|class| {
                if self.is_labelled[class] {
                    &own
                } else {
                    &peers.bent
                }
                .row(class)
            }),
        )
    }
}

/// Fits this site's map (Eq. 9) to the `guesses` that pass the entropy filter (Eq. 1).
pub(super) fn fit_map(
    problem: &Problem,
    guesses: &[Option<Guess>],
    clusters: &[usize],
    peers: &Placement,
    steps: u64,
) -> Result<Matrix> {
    let labels: Vec<Option<Label>> = confident(guesses, &problem.method);
    let theirs: Vec<Shared> = (0..problem.classes)
        .filter(|&class| peers.hearsay[class].has_mean)
        .map(|class| Shared {
            class,
            mean: peers.shifted.row(class),
            distance: peers.answers[class].as_ref().map(|answer| answer.distance),
        })
        .collect();
    fit(
        &Guessed {
            points: &problem.points,
            labels: &labels,
            clusters,
        },
        &theirs,
        &problem.method,
        steps,
    )
}

/// The points and the classes in the mapped space.
pub(super) struct Prototypes {
    pub map: Matrix,
    pub points: Matrix,
    pub smooth: Matrix,
    /// Each class's direction. One with no points yet has the peers' mean.
    pub classes: Matrix,
    pub peers: Matrix,
    /// The mean and deviation of the cosines between each column's points and its direction.
    pub usual: Vec<(f32, f32)>,
    /// For each point, the cosine with the nearest cluster of unknown points.
    pub nearest_unknown: Vec<f32>,
    /// For each column, the weights of a linear fit to the beliefs.
    pub linear: Matrix,
}

impl Prototypes {
    pub(super) fn new(
        state: &Classifier,
        masses: &Masses,
        peers: &Placement,
        map: Matrix,
        points: Matrix,
    ) -> Result<Self> {
        let Classifier {
            problem,
            surroundings,
            beliefs,
            ..
        } = state;
        let smooth = surroundings.smooth.times(&map).normalised();
        let peers = peers.bent.times(&map).normalised();
        let clusters = surroundings.prototype_clusters();

        let mut classes = peers.clone().scaled(0.05);
        let mut unknown = Matrix::zeros(clusters.count, points.cols());
        let mut targets = Matrix::zeros(classes.rows(), points.cols());
        let mut weighted = problem.points.clone();
        for (point, belief) in beliefs.iter().enumerate() {
            let weight = if problem.given[point].is_some() {
                GIVEN_WEIGHT
            } else {
                1.0
            };
            vector::scale(
                weighted.row_mut(point),
                (weight * belief.chances.iter().sum::<f32>()).sqrt(),
            );
            for (column, chance) in belief.likely() {
                vector::add_scaled(classes.row_mut(column), chance * chance, points.row(point));
                vector::add_scaled(
                    targets.row_mut(column),
                    weight * chance,
                    problem.points.row(point),
                );
                if column == problem.classes {
                    vector::add_scaled(
                        unknown.row_mut(clusters.of_point[point]),
                        chance * chance,
                        smooth.row(point),
                    );
                }
            }
        }
        let classes = classes.normalised();
        let unknown = Matrix::from_rows(
            unknown.cols(),
            unknown.iter().filter(|sum| vector::norm(sum) > 0.6),
        )
        .normalised();
        let nearest = Neighbours::among(&smooth, &unknown, 1).0;

        let mut moments = vec![(0.0, 0.0); classes.rows()];
        for (belief, point) in beliefs.iter().zip(smooth.iter()) {
            for (column, chance) in belief.likely() {
                let cosine = vector::dot(point, classes.row(column));
                let share = chance * chance / masses.sure[column];
                moments[column].0 += share * cosine;
                moments[column].1 += share * cosine * cosine;
            }
        }
        Ok(Self {
            usual: moments
                .into_iter()
                .map(|(mean, square)| (mean, ((square - mean * mean).max(0.0) + 1e-3).sqrt()))
                .collect(),
            nearest_unknown: nearest
                .iter()
                .map(|near| near.first().map_or(0.0, |near| near.similarity))
                .collect(),
            linear: linear_fit(&weighted.weighted_sums(&weighted), &targets)?,
            map,
            points,
            smooth,
            classes,
            peers,
        })
    }
}
