//! Pseudo-labels for classes with many points each. This stands in for the paper's SVM, which needs both sites' rows.
//!
//! The points are cut into more clusters than there are classes (`clusters`). Each class that only the peer
//! labelled claims one cluster or is absent (`anchor`). Each other cluster is then a part of a class or unknown
//! (`link`), so the number of unknown prototypes comes from the data. Several clusterings are averaged.

mod anchor;
mod clusters;
mod graph;
mod link;

use rayon::prelude::*;

use self::clusters::Clusters;
use self::graph::ClusterGraph;
use super::guidance::Hints;
use super::{Belief, Grain, Inference, Points};
use crate::Result;
use crate::math::{Matrix, Walk, rng, vector};
use crate::names::Label;

/// A given label weighs as much as this many guesses.
const GIVEN_WEIGHT: f32 = 3.0;

/// How much each point leans on its neighbours. A cell is an average already, so it needs less.
struct Smoothing {
    neighbours: usize,
    features: f32,
    seeds: f32,
    scores: f32,
    /// Clusterings that are averaged.
    repeats: usize,
    /// Averaging makes scores too modest, and this power restores their calibration.
    sharpness: f32,
}

impl Grain {
    fn smoothing(self) -> Smoothing {
        match self {
            Self::Cells => Smoothing {
                neighbours: 3,
                features: 0.5,
                seeds: 0.5,
                scores: 0.4,
                repeats: 3,
                sharpness: 1.0,
            },
            Self::Rows => Smoothing {
                neighbours: 9,
                features: 0.8,
                seeds: 0.9,
                scores: 0.7,
                repeats: 4,
                sharpness: 1.2,
            },
        }
    }
}

/// The odds under a logistic model, from each coefficient and its evidence. docs/method.md says how they were fitted.
fn odds<const N: usize>(terms: [(f32, f32); N]) -> f32 {
    terms
        .iter()
        .map(|(coefficient, evidence)| coefficient * evidence)
        .sum::<f32>()
        .min(25.0)
        .exp()
}

pub(super) struct Classifier {
    grain: Grain,
    /// The balanced points.
    plain: Matrix,
    walk: Walk,
    /// The points blended with their neighbours.
    smoothed: Matrix,
    /// The points blended with their wider surroundings, as seeds for clusters.
    blurred: Matrix,
    /// The mean cosine between blurred points that were given the same class.
    same_label_cosine: f32,
}

/// The smoothed points and the peer's means as this site's map sees them.
struct Mapped {
    warp: Matrix,
    points: Matrix,
    peer_means: Matrix,
}

fn same_label_cosine(points: &Matrix, given: &[Option<Label>]) -> f32 {
    let labelled: Vec<usize> = (0..given.len())
        .filter(|&point| matches!(given[point], Some(Label::Class(_))))
        .take(200)
        .collect();
    let pairs = labelled.iter().flat_map(|&a| {
        labelled
            .iter()
            .filter(move |&&b| a < b && given[a] == given[b])
            .map(move |&b| (a, b))
    });
    // Two pairs of a usual value stand in where each class has one label.
    let cosines: Vec<f32> = pairs
        .map(|(a, b)| vector::dot(points.row(a), points.row(b)))
        .chain([0.6; 2])
        .collect();
    cosines.iter().sum::<f32>() / cosines.len() as f32
}

impl Classifier {
    pub(crate) fn new(points: &Points, classes: usize) -> Self {
        let plain = points.subspace.balanced(points.coordinates.clone());
        let smoothing = points.grain.smoothing();
        // Where classes are small, further neighbours would be of other classes.
        let walk = Walk::over(
            &plain,
            smoothing
                .neighbours
                .min((plain.rows() / (2 * classes.max(1))).max(3)),
        );
        let smoothed = walk.smooth(&plain, smoothing.features, 2).normalised();
        let blurred = walk.smooth(&smoothed, smoothing.seeds, 2).normalised();
        Self {
            grain: points.grain,
            same_label_cosine: same_label_cosine(&blurred, &points.given),
            plain,
            walk,
            smoothed,
            blurred,
        }
    }

    pub(crate) fn label(&self, points: &Points, hints: &Hints, seed: u64) -> Result<Inference> {
        let classes = hints.has_mean.len();
        let smoothing = self.grain.smoothing();
        let warp = points.subspace.rebalanced(&hints.warp);
        let mapped = Mapped {
            points: self.smoothed.times(&warp).normalised(),
            peer_means: hints.means.times(&warp).normalised(),
            warp,
        };
        let opinion = |repeat: usize| -> Result<(Matrix, Vec<usize>)> {
            let clusters = Clusters::find(
                self,
                points,
                hints,
                &mapped,
                &mut rng(seed.wrapping_add(repeat as u64)),
            );
            let mut graph = ClusterGraph::new(self, points, hints, &clusters);
            let presence = anchor::claim_clusters(&mut graph, hints)?;
            Ok((
                clusters
                    .shares
                    .times(&link::label_clusters(&graph, hints, self, &presence)?),
                clusters.of_point,
            ))
        };
        let mut opinions = (0..smoothing.repeats)
            .into_par_iter()
            .map(opinion)
            .collect::<Result<Vec<_>>>()?;
        let mut unaided = Matrix::zeros(self.plain.rows(), classes + 1);
        opinions
            .iter()
            .for_each(|(opinion, _)| unaided.add_scaled(1.0 / smoothing.repeats as f32, opinion));

        let labelled = || {
            points
                .given
                .iter()
                .enumerate()
                .filter_map(|(point, label)| Some((point, (*label)?)))
        };
        let mut scores = unaided.clone();
        for (point, label) in labelled() {
            scores.row_mut(point).fill(0.0);
            scores[(point, label.column(classes))] = GIVEN_WEIGHT;
        }
        let mut scores = self.walk.smooth(&scores, smoothing.scores, 4);
        // A labelled point is judged without its own label, so that a wrong one shows.
        for (point, _) in labelled() {
            let row = scores.row_mut(point);
            row.copy_from_slice(unaided.row(point));
            self.walk
                .steps(point)
                .iter()
                .for_each(|&(to, weight)| vector::add_scaled(row, weight, unaided.row(to)));
        }
        let fits = self
            .plain
            .iter()
            .zip(self.smoothed.iter())
            .map(|(plain, smoothed)| vector::dot(plain, smoothed));
        Ok(Inference {
            beliefs: scores
                .iter()
                .map(|scores| Belief::from_dense(scores).sharpened(smoothing.sharpness))
                .collect(),
            clusters: opinions.swap_remove(0).1,
            floor: 0.5 * vector::quantile(fits, 0.01).unwrap_or(0.0),
            smoothed: self.smoothed.clone(),
        })
    }
}
