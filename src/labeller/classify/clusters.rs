//! Cuts the points into small clusters: one for each class, one for each labelled unknown, and enough
//! others to cover what is left.

use rand::Rng as _;
use rand_distr::Exp1;

use super::{Classifier, GIVEN_WEIGHT, Mapped};
use crate::labeller::Points;
use crate::labeller::guidance::Hints;

use crate::math::{Matrix, Neighbours, Rng, vector};
use crate::names::Label;

const TEMPERATURE: f32 = 0.05;
const ITERATIONS: usize = 4;
/// Another cluster must gain this share of what a usual class's does.
const LEAST_GAIN: f32 = 0.12;
/// How hard the peer's mean draws a class's prototype, against 1 for the points in it.
const PEER_PULL: f32 = 0.2;

pub(super) struct Clusters {
    /// Each point's share in each cluster.
    pub shares: Matrix,
    /// The cluster with each point's largest share.
    pub of_point: Vec<usize>,
    /// The given label that each cluster grew from.
    pub seeds: Vec<Option<Label>>,
}

/// One prototype for each class: its labelled points and the peer's mean, drawn onto the points nearest to them.
fn class_prototypes(
    points: &Matrix,
    given: &[Option<Label>],
    peer_means: &Matrix,
    patch: usize,
) -> Matrix {
    let mut prototypes = Matrix::zeros(peer_means.rows(), points.cols());
    for (point, class) in points
        .iter()
        .zip(given)
        .filter_map(|(point, label)| Some((point, (*label)?.class()?)))
    {
        vector::add_scaled(prototypes.row_mut(class), 1.0, point);
    }
    prototypes = prototypes.normalised();
    prototypes.add_scaled(1.0, peer_means);
    prototypes = prototypes.normalised();
    let similarity = points.dots(&prototypes);
    let nearest: Vec<usize> = similarity.iter().map(vector::argmax).collect();
    for (class, prototype) in prototypes
        .iter_mut()
        .enumerate()
        .filter(|(_, prototype)| vector::norm(prototype) > 0.5)
    {
        let won: Vec<usize> = (0..points.rows())
            .filter(|&point| nearest[point] == class)
            .collect();
        let scores: Vec<f32> = won
            .iter()
            .map(|&point| similarity[(point, class)])
            .collect();
        // A rare class has fewer points than a patch, and the rest would drag its prototype away.
        let bar = 0.7 * vector::max(&scores);
        let mut core = points.mean_of(
            vector::largest(&scores, patch)
                .into_iter()
                .filter(|&rank| scores[rank] >= bar)
                .map(|rank| won[rank]),
        );
        vector::normalise(&mut core);
        vector::add_scaled(prototype, 1.0, &core);
    }
    prototypes.normalised()
}

/// How much similarity the points of a typical class would lose without their prototype.
fn usual_gain(points: &Matrix, prototypes: &Matrix) -> f32 {
    let mut gains = vec![0.0; prototypes.rows()];
    for near in Neighbours::among(points, prototypes, 2)
        .0
        .iter()
        .filter(|near| !near.is_empty())
    {
        gains[near[0].index] +=
            (near[0].similarity - near.get(1).map_or(0.0, |second| second.similarity)).max(0.0);
    }
    vector::median(gains.into_iter().filter(|&gain| gain > 0.0)).unwrap_or(0.0)
}

/// Greedy facility location: the `candidates` that most raise each point's `covered` similarity, while that is
/// worth `least_gain`. A gain can only fall, so stale gains are upper bounds and few need working out again.
fn cover(
    candidates: &Matrix,
    points: &Matrix,
    covered: &mut [f32],
    least_gain: f32,
    most: usize,
) -> Vec<usize> {
    let reach = candidates.dots(points);
    let mut gains = vec![f32::MAX; candidates.rows()];
    let mut chosen = Vec::new();
    while chosen.len() < most && vector::max(&gains) > least_gain {
        let best = vector::argmax(&gains);
        gains[best] = vector::excess(reach.row(best), covered);
        if gains[best] > least_gain && gains[best] >= vector::max(&gains) {
            covered
                .iter_mut()
                .zip(reach.row(best))
                .for_each(|(covered, &reach)| *covered = covered.max(reach));
            gains[best] = 0.0;
            chosen.push(best);
        }
    }
    chosen
}

impl Clusters {
    pub(crate) fn find(
        base: &Classifier,
        points: &Points,
        hints: &Hints,
        mapped: &Mapped,
        rng: &mut Rng,
    ) -> Self {
        let smoothed = &base.smoothed;
        let classes = hints.has_mean.len();
        let count = smoothed.rows();
        let patch = (count / (4 * classes.max(5))).max(2);
        let mut prototypes = class_prototypes(smoothed, &points.given, &hints.means, patch);

        let least_gain = LEAST_GAIN * usual_gain(smoothed, &prototypes);
        let most = 2 * classes + 12;
        let is_labelled = |class| points.given.contains(&Some(Label::Class(class)));
        let mut seeds: Vec<Option<Label>> = (0..classes)
            .map(|class| is_labelled(class).then_some(Label::Class(class)))
            .collect();

        let unknown = (0..count).filter(|&point| points.given[point] == Some(Label::Unknown));
        let unknown = base.blurred.select(unknown.take(8 * most));
        let distinct = cover(
            &unknown,
            &unknown,
            &mut vec![0.9; unknown.rows()],
            0.0,
            most,
        );
        prototypes.append(&unknown.select(distinct));
        seeds.resize(prototypes.rows(), Some(Label::Unknown));

        let mut covered: Vec<f32> = smoothed.dots(&prototypes).iter().map(vector::max).collect();
        // Starts are drawn mostly from what no prototype explains, so that a small class is not missed.
        let urgency: Vec<f32> = covered
            .iter()
            .map(|&covered| (1.01 - covered.max(-1.0)).powi(2) / rng.sample::<f32, _>(Exp1))
            .collect();
        let starts = base
            .blurred
            .select(vector::largest(&urgency, (4 * classes).max(96)));
        let patches = starts.dots(smoothed);
        let candidates = patches
            .iter()
            .map(|similarity| smoothed.mean_of(vector::largest(similarity, patch)));
        let candidates = Matrix::from_rows(smoothed.cols(), candidates).normalised();

        prototypes.append(&candidates.select(cover(
            &candidates,
            smoothed,
            &mut covered,
            least_gain,
            most,
        )));
        seeds.resize(prototypes.rows(), None);

        Self::settle(
            prototypes.times(&mapped.warp).normalised(),
            seeds,
            &points.given,
            mapped,
        )
    }

    /// Soft spherical k-means, in which a labelled point counts only for clusters of its label.
    fn settle(
        mut prototypes: Matrix,
        seeds: Vec<Option<Label>>,
        given: &[Option<Label>],
        mapped: &Mapped,
    ) -> Self {
        let similarity = |prototypes: &Matrix| {
            let mut similarity = mapped.points.dots(prototypes);
            for empty in (0..prototypes.rows())
                .filter(|&cluster| vector::norm(prototypes.row(cluster)) < 0.5)
            {
                similarity.iter_mut().for_each(|row| row[empty] = -2.0);
            }
            similarity
        };
        for _ in 0..ITERATIONS {
            let mut shares = similarity(&prototypes);
            for (row, label) in shares.iter_mut().zip(given) {
                if label.is_some() {
                    row.iter_mut()
                        .zip(&seeds)
                        .filter(|(_, seed)| *seed != label)
                        .for_each(|(score, _)| *score = -9.0);
                }
                vector::softmax(row, TEMPERATURE);
                if label.is_some() {
                    vector::scale(row, GIVEN_WEIGHT);
                }
            }
            prototypes = shares.weighted_sums(&mapped.points).normalised();
            for (prototype, mean) in prototypes.iter_mut().zip(mapped.peer_means.iter()) {
                vector::add_scaled(prototype, PEER_PULL, mean);
                vector::normalise(prototype);
            }
        }
        // A labelled class keeps a cluster even if only its own labelled points would be in it.
        let scores = similarity(&prototypes);
        let mut of_point: Vec<usize> = scores.iter().map(vector::argmax).collect();
        for class in (0..mapped.peer_means.rows()).filter(|&class| seeds[class].is_some()) {
            if !of_point.contains(&class) {
                of_point
                    .iter_mut()
                    .zip(given)
                    .filter(|(_, label)| **label == seeds[class])
                    .for_each(|(cluster, _)| *cluster = class);
            }
        }
        let mut kept = of_point.clone();
        kept.sort_unstable();
        kept.dedup();
        let mut shares = Matrix::from_fn(scores.rows(), kept.len(), |point, cluster| {
            scores[(point, kept[cluster])]
        });
        shares
            .iter_mut()
            .for_each(|row| vector::softmax(row, TEMPERATURE));
        Self {
            shares,
            of_point: of_point
                .iter()
                .map(|cluster| kept.partition_point(|other| other < cluster))
                .collect(),
            seeds: kept.iter().map(|&cluster| seeds[cluster]).collect(),
        }
    }
}
