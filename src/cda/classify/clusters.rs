//! Cuts the points into small clusters: one for each class, one for each labelled unknown, and enough
//! others to cover what is left.

use rand::seq::index;

use super::{Classifier, GIVEN_WEIGHT, Mapped};
use crate::cda::Points;
use crate::cda::evidence::Hints;
use crate::knob::k;
use crate::math::{Matrix, Neighbours, Rng, vector};
use crate::names::Label;

const TEMPERATURE: f32 = 0.05;

pub(super) struct Clusters {
    /// Each point's share in each cluster.
    pub shares: Matrix,
    /// The cluster with each point's largest share.
    pub of_point: Vec<usize>,
    /// The given label that each cluster grew from.
    pub seeds: Vec<Option<Label>>,
}

/// One prototype for each class: its labelled points and the peer's mean, drawn onto the points nearest to them.
fn class_prototypes(points: &Matrix, given: &[Option<Label>], peer_means: &Matrix, patch: usize) -> Matrix {
    let mut prototypes = Matrix::zeros(peer_means.rows(), points.cols());
    for (point, class) in points.iter().zip(given).filter_map(|(point, label)| Some((point, (*label)?.class()?))) {
        vector::add_scaled(prototypes.row_mut(class), 1.0, point);
    }
    prototypes = prototypes.normalised();
    prototypes.add_scaled(k("pw", 1.0), peer_means);
    prototypes = prototypes.normalised();
    let similarity = points.dots(&prototypes);
    let nearest: Vec<usize> = similarity.iter().map(vector::argmax).collect();
    for (class, prototype) in prototypes.iter_mut().enumerate().filter(|(_, prototype)| vector::norm(prototype) > 0.5) {
        let won: Vec<usize> = (0..points.rows()).filter(|&point| nearest[point] == class).collect();
        let scores: Vec<f32> = won.iter().map(|&point| similarity[(point, class)]).collect();
        let mut core = points.mean_of(vector::largest(&scores, patch).into_iter().map(|rank| won[rank]));
        vector::normalise(&mut core);
        vector::add_scaled(prototype, 1.0, &core);
    }
    prototypes.normalised()
}

/// How much similarity the points of a typical class would lose without their prototype.
fn usual_gain(points: &Matrix, prototypes: &Matrix) -> f32 {
    let mut gains = vec![0.0; prototypes.rows()];
    for near in Neighbours::among(points, prototypes, 2).0.iter().filter(|near| !near.is_empty()) {
        gains[near[0].index] += (near[0].similarity - near.get(1).map_or(0.0, |second| second.similarity)).max(0.0);
    }
    vector::median(gains.into_iter().filter(|&gain| gain > 0.0)).unwrap_or(0.0)
}

/// Greedy facility location: the `candidates` that most raise each point's `covered` similarity, while that is
/// worth `least_gain`. A gain can only fall, so stale gains are upper bounds and few need working out again.
fn cover(candidates: &Matrix, points: &Matrix, covered: &mut [f32], least_gain: f32, most: usize) -> Vec<usize> {
    let reach = candidates.dots(points);
    let (mut gains, mut chosen) = (vec![f32::MAX; candidates.rows()], Vec::new());
    while chosen.len() < most && vector::max(&gains) > least_gain {
        let best = vector::argmax(&gains);
        gains[best] = vector::excess(reach.row(best), covered);
        if gains[best] > least_gain && gains[best] >= vector::max(&gains) {
            covered.iter_mut().zip(reach.row(best)).for_each(|(covered, &reach)| *covered = covered.max(reach));
            gains[best] = 0.0;
            chosen.push(best);
        }
    }
    chosen
}

impl Clusters {
    pub fn find(
        base: &Classifier,
        points: &Points,
        hints: &Hints,
        mapped: &Mapped,
        repeat: usize,
        rng: &mut Rng,
    ) -> Self {
        let (smoothed, classes) = (&base.smoothed, hints.has_mean.len());
        let count = smoothed.rows();
        let patch = ((count as f32 / (k("few", 4.0) * classes.max(5) as f32)) as usize).max(2);
        let mut prototypes = class_prototypes(smoothed, &points.given, &hints.means, patch);
        let scale = 1.0 + k("vary", 0.0) * (repeat % 3) as f32;
        let (least_gain, most) = (k("gain", 0.12) * scale * usual_gain(smoothed, &prototypes), 2 * classes + 12);
        let is_labelled = |class| points.given.contains(&Some(Label::Class(class)));
        let mut seeds: Vec<Option<Label>> =
            (0..classes).map(|class| is_labelled(class).then_some(Label::Class(class))).collect();

        let unknown = (0..count).filter(|&point| points.given[point] == Some(Label::Unknown));
        let unknown = base.blurred.select(unknown.take(8 * most));
        let distinct = cover(&unknown, &unknown, &mut vec![0.9; unknown.rows()], 0.0, most);
        prototypes.append(&unknown.select(distinct));
        seeds.resize(prototypes.rows(), Some(Label::Unknown));

        let starts = base.blurred.select(index::sample(rng, count, (4 * classes).max(96).min(count)));
        let patches = starts.dots(smoothed);
        let candidates = patches.iter().map(|similarity| smoothed.mean_of(vector::largest(similarity, patch)));
        let candidates = Matrix::from_rows(smoothed.cols(), candidates).normalised();
        let mut covered: Vec<f32> = smoothed.dots(&prototypes).iter().map(vector::max).collect();
        prototypes.append(&candidates.select(cover(&candidates, smoothed, &mut covered, least_gain, most)));
        seeds.resize(prototypes.rows(), None);

        Self::settle(prototypes.times(&mapped.warp).normalised(), seeds, &points.given, mapped)
    }

    /// Soft spherical k-means, in which a labelled point counts only for clusters of its label.
    fn settle(mut prototypes: Matrix, seeds: Vec<Option<Label>>, given: &[Option<Label>], mapped: &Mapped) -> Self {
        let temperature = k("T", TEMPERATURE);
        let (gw, pw2) = (k("gw", GIVEN_WEIGHT), k("pw2", 0.2));
        let similarity = |prototypes: &Matrix| {
            let mut similarity = mapped.points.dots(prototypes);
            for empty in (0..prototypes.rows()).filter(|&cluster| vector::norm(prototypes.row(cluster)) < 0.5) {
                similarity.iter_mut().for_each(|row| row[empty] = -2.0);
            }
            similarity
        };
        for _ in 0..k("it", 4.0) as usize {
            let mut shares = similarity(&prototypes);
            for (row, label) in shares.iter_mut().zip(given) {
                if label.is_some() {
                    row.iter_mut().zip(&seeds).filter(|(_, seed)| *seed != label).for_each(|(score, _)| *score = -9.0);
                }
                vector::softmax(row, temperature);
                if label.is_some() {
                    vector::scale(row, gw);
                }
            }
            prototypes = shares.weighted_sums(&mapped.points).normalised();
            for (prototype, mean) in prototypes.iter_mut().zip(mapped.peer_means.iter()) {
                vector::add_scaled(prototype, pw2, mean);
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
        let mut shares = Matrix::from_fn(scores.rows(), kept.len(), |point, cluster| scores[(point, kept[cluster])]);
        shares.iter_mut().for_each(|row| vector::softmax(row, temperature));
        Self {
            shares,
            of_point: of_point.iter().map(|cluster| kept.partition_point(|other| other < cluster)).collect(),
            seeds: kept.iter().map(|&cluster| seeds[cluster]).collect(),
        }
    }
}
