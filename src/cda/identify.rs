//! Matches individuals across two cameras, where a class may have a single point.
//!
//! Points that are surely one individual are joined into tracks. Each track is then scored against every
//! individual's templates by a likelihood ratio that is calibrated on the individuals that both sites labelled.

use super::evidence::Hints;
use super::{Belief, Inference, Points};
use crate::Result;
use crate::math::{Eigen, Matrix, Neighbours, vector};
use crate::names::Label;

const NEIGHBOURS: usize = 6;
/// Templates that are scored for each track.
const SHORTLIST: usize = 8;
/// The share of tracks that, before any evidence, belong to nobody labelled.
const STRANGERS: f32 = 0.1;
/// Two tracks join only if their centres are also nearly as alike as their closest points must be.
const CENTRE_SHARE: f32 = 0.9;

pub(super) struct Identifier {
    plain: Matrix,
    /// Pairs of neighbours with their similarity, closest first.
    edges: Vec<(f32, usize, usize)>,
}

/// Sets of points that are one individual.
struct Tracks {
    of_point: Vec<usize>,
    sums: Matrix,
    labels: Vec<Option<Label>>,
}

/// The mean and standard deviation of the similarity between different individuals.
struct Impostors {
    mean: f32,
    deviation: f32,
}

impl Impostors {
    fn between(tracks: &Matrix, templates: &Matrix) -> Self {
        let some = |all: &Matrix| all.select((0..all.rows()).step_by(all.rows() / 300 + 1));
        let (mean, variance) = moments(some(tracks).dots(&some(templates)).values());
        Self { mean, deviation: variance.sqrt().max(1e-3) }
    }

    fn z(&self, similarity: f32) -> f32 {
        (similarity - self.mean) / self.deviation
    }
}

fn moments(values: &[f32]) -> (f32, f32) {
    let count = values.len().max(1) as f32;
    let mean = values.iter().sum::<f32>() / count;
    (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / count)
}

/// A linear map that shrinks the directions in which the two cameras' views of one individual differ.
fn camera_metric(mine: &Matrix, theirs: &Matrix) -> Result<Matrix> {
    if mine.rows() < 2 {
        return Ok(Matrix::identity(mine.cols()));
    }
    let mut differences = mine.clone();
    differences.add_scaled(-1.0, theirs);
    let Eigen { values, vectors } = Eigen::of(&differences.weighted_sums(&differences))?;
    let floor = 0.5 * values.iter().sum::<f32>() / mine.rows().min(mine.cols()) as f32 + 1e-6;
    Ok(Matrix::from_fn(vectors.rows(), vectors.cols(), |i, j| vectors[(i, j)] / (values[i].max(0.0) + floor).sqrt()))
}

/// The similarity of each pair under a metric that was fitted without it.
fn held_out_similarities(mine: &Matrix, theirs: &Matrix) -> Result<Vec<f32>> {
    let mut similarities = Vec::new();
    for fold in 0..3 {
        let part =
            |all: &Matrix, held_out: bool| all.select((0..all.rows()).filter(|pair| (pair % 3 == fold) == held_out));
        let metric = camera_metric(&part(mine, false), &part(theirs, false))?;
        let [mine, theirs] = [mine, theirs].map(|side| part(side, true).dots(&metric).normalised());
        similarities.extend(mine.iter().zip(theirs.iter()).map(|(a, b)| vector::dot(a, b)));
    }
    Ok(similarities)
}

impl Identifier {
    pub fn new(points: &Points) -> Self {
        let plain = points.subspace.balanced(points.coordinates.clone());
        let near = Neighbours::within(&plain, NEIGHBOURS).0;
        let mut edges: Vec<_> = near
            .iter()
            .enumerate()
            .flat_map(|(a, near)| near.iter().map(move |b| (b.similarity, a, b.index)))
            .collect();
        edges.sort_by(|a, b| b.0.total_cmp(&a.0));
        Self { plain, edges }
    }

    /// A similarity that two different individuals hardly ever reach, judged by those with labels.
    fn same_individual(&self, given: &[Option<Label>], peer_means: &Matrix) -> f32 {
        let labelled: Vec<usize> = (0..given.len()).filter(|&point| given[point].is_some()).take(4000).collect();
        let points = self.plain.select(labelled.iter().copied());
        let mut near = Neighbours::search(&points, &points, 1, |a, b| given[labelled[a]] != given[labelled[b]]).0;
        if labelled.len() < 6 {
            near.extend(Neighbours::within(peer_means, 1).0);
        }
        vector::quantile(near.iter().flatten().map(|other| other.similarity), 0.99).unwrap_or(0.8).max(0.3)
    }

    fn tracks(&self, points: &Points, threshold: f32) -> Tracks {
        let (mut parents, mut sums, mut labels): (Vec<usize>, _, _) =
            ((0..self.plain.rows()).collect(), self.plain.clone(), points.given.clone());
        let mut first = std::collections::HashMap::new();
        let stated = points
            .tracks
            .iter()
            .enumerate()
            .map(|(point, track)| (f32::INFINITY, point, *first.entry(track).or_insert(point)));
        let found = self.edges.iter().copied().take_while(|edge| edge.0 >= threshold);
        let root = |parents: &mut [usize], mut point: usize| {
            while parents[point] != point {
                parents[point] = parents[parents[point]];
                point = parents[point];
            }
            point
        };
        for (similarity, a, b) in stated.chain(found) {
            let (a, b) = (root(&mut parents, a), root(&mut parents, b));
            let conflict = labels[a].zip(labels[b]).is_some_and(|(a, b)| a != b);
            let cosine =
                || vector::dot(sums.row(a), sums.row(b)) / (vector::norm(sums.row(a)) * vector::norm(sums.row(b)));
            if a != b && !conflict && (similarity.is_infinite() || cosine() >= CENTRE_SHARE * threshold) {
                let sum = sums.row(a).to_vec();
                vector::add_scaled(sums.row_mut(b), 1.0, &sum);
                (parents[a], labels[b]) = (b, labels[b].or(labels[a]));
            }
        }
        let roots: Vec<usize> = (0..parents.len()).filter(|&point| parents[point] == point).collect();
        let track = |point| {
            let root = root(&mut parents, point);
            roots.partition_point(|&other| other < root)
        };
        Tracks {
            of_point: (0..self.plain.rows()).map(track).collect(),
            sums: sums.select(roots.iter().copied()),
            labels: roots.iter().map(|&root| labels[root]).collect(),
        }
    }

    pub fn label(&self, points: &Points, hints: &Hints) -> Result<Inference> {
        let classes = hints.has_mean.len();
        let peer_classes: Vec<usize> = hints.taught().collect();
        let theirs = hints.means.select(peer_classes.iter().copied());
        let threshold = self.same_individual(&points.given, &theirs);
        let tracks = self.tracks(points, threshold);

        let (mut by_class, mut seen_here) = (Matrix::zeros(classes, self.plain.cols()), vec![false; classes]);
        for (sum, class) in
            tracks.sums.iter().zip(&tracks.labels).filter_map(|(sum, label)| Some((sum, (*label)?.class()?)))
        {
            vector::add_scaled(by_class.row_mut(class), 1.0, sum);
            seen_here[class] = true;
        }
        let shared = || peer_classes.iter().copied().filter(|&class| seen_here[class]);
        let pairs = (by_class.select(shared()).normalised(), hints.means.select(shared()));
        let metric = camera_metric(&pairs.0, &pairs.1)?;
        let (centres, theirs) = (tracks.sums.dots(&metric).normalised(), theirs.dots(&metric).normalised());
        let labelled: Vec<usize> = (0..centres.rows()).filter(|&track| tracks.labels[track].is_some()).collect();
        let mine = centres.select(labelled.iter().copied());

        let (across, within) = (Impostors::between(&centres, &theirs), Impostors::between(&centres, &mine));
        let mut genuine: Vec<f32> =
            held_out_similarities(&pairs.0, &pairs.1)?.into_iter().map(|s| across.z(s)).collect();
        if genuine.len() < 3 {
            genuine.extend(
                Neighbours::among(&theirs, &centres, 1).0.iter().flatten().map(|best| across.z(best.similarity)),
            );
        }
        let (gap, variance) = if genuine.is_empty() { (within.z(threshold), 1.0) } else { moments(&genuine) };
        let (gap, variance) = (gap.max(0.5), 0.8 * (variance + 1.0) / 2.0);
        let ratio = |z: f32| ((z - gap / 2.0) * gap / variance).min(60.0).exp();

        // With one track to an individual, someone who is labelled here is unlikely to be any other track too.
        let each = (centres.rows() as f32 * (1.0 - STRANGERS) / classes.max(1) as f32).max(1.02);
        let prior = |label: Label| if label.class().is_none_or(|class| seen_here[class]) { each - 1.0 } else { each };
        let near_theirs = Neighbours::among(&centres, &theirs, SHORTLIST).0;
        let near_mine = Neighbours::search(&centres, &mine, SHORTLIST, |track, other| track != labelled[other]).0;
        let belief = |track: usize| {
            let from_peer = near_theirs[track]
                .iter()
                .map(|near| (Label::Class(peer_classes[near.index]), across.z(near.similarity)));
            let from_here = near_mine[track]
                .iter()
                .filter_map(|near| Some((tracks.labels[labelled[near.index]]?, within.z(near.similarity))));
            let weights = from_peer.chain(from_here).map(|(label, z)| (label, prior(label) * ratio(z)));
            let others = Belief::from_weights(weights.chain([(Label::Unknown, STRANGERS * centres.rows() as f32)]));
            match tracks.labels[track] {
                Some(label) => Belief::from_weights(others.weighted(0.04).chain([(label, 0.96)])),
                None => others,
            }
        };
        let beliefs: Vec<Belief> = (0..centres.rows()).map(belief).collect();
        Ok(Inference {
            beliefs: tracks.of_point.iter().map(|&track| beliefs[track].clone()).collect(),
            clusters: tracks.of_point,
            smoothed: self.plain.clone(),
            floor: 0.7 * threshold,
        })
    }
}
