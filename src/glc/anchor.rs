//! The steady recipe's pseudo-labels and neighbours.
//!
//! The paper takes both from the model in training. A source-private class that claims some unknown rows then grows
//! confident on them, which lifts its own suppression. Here both come once from the source model and the input
//! features, so training has nothing to feed back into. Its one-vs-all test becomes one on the neighbour graph: a class
//! claims the rows that a walk reaches from those most like it.

use super::exemplars::Exemplars;
use super::model::GlcModel;
use super::settings::AdaptSettings;
use super::signs::Signs;
use crate::data::{Frame, Transform};
use crate::error::Result;
use crate::math::{Matrix, Neighbour, Neighbours, Walk, vector};

/// Neighbours are sought along this many leading directions of the input.
const DIRECTIONS: usize = 128;
/// How far an opinion is spread over the graph, and how far a class's claim: the share from neighbours, and the steps.
const NEAR: (f32, usize) = (0.9, 12);
const FAR: (f32, usize) = (0.99, 40);
/// A class's chance grows by a factor of e with this much more cosine to one of its exemplars.
const COSINE_SCALE: f32 = 0.05;
/// A class claims from its best rows, which are this share of those that it would have if all were equal.
const SEED_SHARE: f32 = 0.25;
/// The share of the target that is taken to be easy rows of known classes.
const EASY_SHARE: f32 = 0.2;
const SHIFT_ROUNDS: usize = 2;

/// What stays fixed while the model adapts.
pub(super) struct Anchor {
    /// Each row's pseudo-label; the class count stands for unknown.
    pub labels: Vec<usize>,
    /// Each row's likeliest class, and the signs that it is of none.
    pub guesses: Vec<(usize, Signs)>,
    /// Each row's neighbours among the input features, where unknown classes are still apart.
    pub neighbours: Vec<Vec<Neighbour>>,
}

/// The target's rows, and what the source model knows.
struct Target<'a> {
    rows: &'a Matrix,
    /// Their mean. The source's is zero.
    centre: Vec<f32>,
    walk: Walk,
    exemplars: Exemplars,
    /// The source network's probabilities for any rows.
    classify: &'a dyn Fn(&Matrix) -> Matrix,
}

/// The rows with some of the shift taken off, and what they then look like. All have a row for each.
struct Outlook {
    rows: Matrix,
    cosines: Matrix,
    chances: Matrix,
    /// The normalised entropy of the network's own answer.
    doubts: Vec<f32>,
}

/// Eq. 7 for each row.
fn entropies(chances: &Matrix) -> Vec<f32> {
    let greatest = (chances.cols() as f32).ln();
    chances
        .iter()
        .map(|row| vector::entropy(row) / greatest)
        .collect()
}

/// The value that has half of the weight on each side.
fn weighted_median(mut weighted: Vec<(f32, f32)>) -> f32 {
    weighted.sort_by(|one, other| one.0.total_cmp(&other.0));
    let mut left = weighted.iter().map(|&(_, weight)| weight).sum::<f32>() / 2.0;
    let middle = weighted.into_iter().find(|&(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    middle.map_or(0.0, |(value, _)| value)
}

impl Target<'_> {
    /// With this `share` of the way between the two centres taken for a shift.
    fn outlook(&self, share: f32) -> Outlook {
        let mut rows = self.rows.clone();
        rows.iter_mut()
            .for_each(|row| vector::add_scaled(row, -share, &self.centre));
        let answers = (self.classify)(&rows);
        let doubts = entropies(&answers);
        let mut chances = answers.scaled(0.5);
        let cosines = self.exemplars.cosines(&rows, chances.cols());
        for (chances, cosines) in chances.iter_mut().zip(cosines.iter()) {
            let mut by_exemplars = cosines.to_vec();
            vector::softmax(&mut by_exemplars, |gap| gap / COSINE_SCALE);
            vector::add_scaled(chances, 0.5, &by_exemplars);
        }
        let [cosines, chances] =
            [cosines, chances].map(|table| self.walk.smooth(&table, NEAR.0, NEAR.1));
        Outlook {
            rows,
            cosines,
            chances,
            doubts,
        }
    }

    /// The centres also differ because the classes do. The share that is a shift shows in each class's surest rows.
    /// It is their median, as some classes' rows are strangers.
    fn share_of_shift(&self, chances: &Matrix) -> f32 {
        let mut members = vector::members(chances.iter().map(vector::argmax), chances.cols());
        let usual = self.rows.rows() as f32 / chances.cols() as f32;
        let length = vector::dot(&self.centre, &self.centre).max(1e-9);
        let mut shares = Vec::new();
        for (class, rows) in members
            .iter_mut()
            .enumerate()
            .filter(|(_, rows)| !rows.is_empty())
        {
            rows.sort_by(|&one, &other| chances[(other, class)].total_cmp(&chances[(one, class)]));
            let surest = &rows[..rows.len().div_ceil(2)];
            let confidence = vector::mean(surest.iter().map(|&row| chances[(row, class)]));
            let weight = (rows.len() as f32 / usual).min(1.0) * confidence * confidence;
            let gap = vector::difference(
                &self.rows.mean_of(surest.iter().copied()),
                &self.exemplars.mean(class),
            );
            shares.push((vector::dot(&gap, &self.centre) / length, weight));
        }
        weighted_median(shares).clamp(0.0, 1.0)
    }

    /// How strongly each class reaches each row from its `seeds` best rows, where it is about 1.
    fn claims(&self, cosines: &Matrix, seeds: usize) -> Matrix {
        let best: Vec<Vec<usize>> = cosines
            .transposed()
            .iter()
            .map(|cosines| vector::largest(cosines, seeds))
            .collect();
        let mut claims = Matrix::zeros(cosines.rows(), cosines.cols());
        for (class, rows) in best.iter().enumerate() {
            rows.iter().for_each(|&row| claims[(row, class)] = 1.0);
        }
        let claims = self.walk.smooth(&claims, FAR.0, FAR.1);
        let at_seeds: Vec<f32> = best
            .iter()
            .enumerate()
            .map(|(class, rows)| vector::mean(rows.iter().map(|&row| claims[(row, class)])))
            .collect();
        Matrix::from_fn(claims.rows(), claims.cols(), |row, class| {
            claims[(row, class)] / at_seeds[class]
        })
    }

    /// See [`Signs::remoteness`].
    fn distances(&self, rows: &Matrix) -> Vec<f32> {
        let nearest = Neighbours::closest(rows, &self.exemplars.points)
            .into_iter()
            .flatten();
        let squares: Vec<f32> = nearest.map(|(_, square)| square.max(0.0)).collect();
        let least = 0.05 * vector::median(squares.iter().copied()).unwrap_or(0.0) + 1e-9;
        self.locally(
            squares
                .iter()
                .map(|square| ((square + least) / rows.cols() as f32).ln()),
        )
    }

    /// A value for each row, averaged over its surroundings.
    fn locally(&self, values: impl Iterator<Item = f32>) -> Vec<f32> {
        let column = Matrix::new(self.rows.rows(), 1, values.collect());
        self.walk.smooth(&column, NEAR.0, NEAR.1).into_values()
    }

    /// See [`Anchor::guesses`]. The source model rejects from `omega`.
    fn guesses(&self, seeds: usize, omega: f32) -> Vec<(usize, Signs)> {
        let mut outlook = self.outlook(0.0);
        for _ in 0..SHIFT_ROUNDS {
            outlook = self.outlook(self.share_of_shift(&outlook.chances));
        }
        let claims = self.claims(&outlook.cosines, seeds);
        let distances = self.distances(&outlook.rows);
        let entropies = entropies(&outlook.chances);
        let rejected = self.locally(
            outlook
                .doubts
                .iter()
                .map(|&doubt| f32::from(doubt >= omega)),
        );
        let quantile =
            |values: &[f32], share| vector::quantile(values.iter().copied(), share).unwrap_or(0.0);
        let easy_distance = quantile(&distances, EASY_SHARE);
        let divide = quantile(&entropies, 1.0 - EASY_SHARE) - quantile(&entropies, EASY_SHARE);
        let guess = |(row, chances): (usize, &[f32])| {
            let class = vector::argmax(chances);
            let signs = Signs {
                unclaimed: -(claims[(row, class)].min(1.0) + 0.02).ln(),
                remoteness: distances[row],
                distance: distances[row] - easy_distance,
                entropy: entropies[row],
                rejected: rejected[row],
                divide,
            };
            (class, signs)
        };
        outlook.chances.iter().enumerate().map(guess).collect()
    }
}

impl Anchor {
    /// Labels prepared `rows` by the `source` model's exemplars, and by the probabilities that it gives in `classify`.
    pub(super) fn new(
        rows: &Matrix,
        source: &GlcModel,
        classify: &dyn Fn(&Matrix) -> Matrix,
        settings: &AdaptSettings,
    ) -> Result<Self> {
        let unshifted = classify(rows);
        let classes = unshifted.cols();
        let each = rows.rows() / settings.target_classes.unwrap_or(classes);
        let seeds = ((SEED_SHARE * each as f32) as usize)
            .max(3)
            .min(rows.rows());
        // Where classes have few rows, further neighbours would be of other classes.
        let count = settings
            .neighbours
            .unwrap_or((each / 3).clamp(2, settings.neighbours()));
        let (frame, coordinates) = Frame::fit(Transform::Rows, rows.clone(), DIRECTIONS)?;
        let neighbours = Neighbours::within(&frame.points(&coordinates), count).0;
        let target = Target {
            rows,
            centre: rows.mean(),
            walk: Walk::over(&neighbours, count),
            exemplars: source.exemplars.clone().completed(rows, &unshifted, seeds),
            classify,
        };
        let guesses = target.guesses(seeds, source.omega as f32);
        let label = |(class, signs): &(usize, Signs)| {
            let is_unknown = settings.omega < 1.0 && signs.say_unknown(settings.rho as f32);
            if is_unknown { classes } else { *class }
        };
        let labels = guesses.iter().map(label).collect();
        Ok(Self {
            labels,
            guesses,
            neighbours,
        })
    }

    /// The share of the rows for which `answers` are the pseudo-labels. It needs no true label.
    pub(super) fn agreement(&self, answers: &[Option<usize>], classes: usize) -> f32 {
        vector::mean(
            answers
                .iter()
                .zip(&self.labels)
                .map(|(answer, &label)| f32::from(answer.unwrap_or(classes) == label)),
        )
    }
}
