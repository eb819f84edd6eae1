//! What is known about each cluster, and about each pair of them.

use super::Classifier;
use super::clusters::Clusters;
use crate::cda::Points;
use crate::cda::evidence::Hints;
use crate::math::{Matrix, vector};
use crate::names::Label;

pub(super) struct ClusterGraph {
    /// The label that each cluster stands for, if any.
    pub owners: Vec<Option<Label>>,
    /// The points in each.
    pub sizes: Vec<f32>,
    /// The sum of each one's balanced points.
    pub sums: Matrix,
    /// The directions of those sums.
    pub centres: Matrix,
    /// The cosine between each pair of centres.
    pub cosines: Matrix,
    /// The neighbour walk's traffic between each pair, and within each cluster on the diagonal.
    pub traffic: Matrix,
    /// The given labels in each, by column.
    pub votes: Matrix,
    /// The cosine between each centre and each of the peer's means.
    pub to_peer: Matrix,
    /// The same in the input space, where a mean outside this site's subspace is far from everything.
    pub to_peer_unbalanced: Matrix,
    pub truth: Option<Vec<usize>>,
    pub cells: f32,
    pub same: f32,
}

impl ClusterGraph {
    pub fn new(base: &Classifier, points: &Points, hints: &Hints, clusters: &Clusters) -> Self {
        let (count, classes) = (clusters.seeds.len(), hints.has_mean.len());
        let (mut sizes, mut traffic, mut votes) =
            (vec![0.0; count], Matrix::zeros(count, count), Matrix::zeros(count, classes + 1));
        let (mut sums, mut unbalanced) =
            (Matrix::zeros(count, base.plain.cols()), Matrix::zeros(count, base.plain.cols()));
        for (point, &cluster) in clusters.of_point.iter().enumerate() {
            sizes[cluster] += 1.0;
            vector::add_scaled(sums.row_mut(cluster), 1.0, base.plain.row(point));
            vector::add_scaled(unbalanced.row_mut(cluster), 1.0, points.coordinates.row(point));
            for &(to, weight) in base.walk.steps(point) {
                traffic[(cluster, clusters.of_point[to])] += weight / 2.0;
                traffic[(clusters.of_point[to], cluster)] += weight / 2.0;
            }
            if let Some(label) = points.given[point] {
                votes[(cluster, label.column(classes))] += 1.0;
            }
        }
        let centres = sums.clone().normalised();
        let lab: Vec<usize> =
            (0..points.given.len()).filter(|&p| matches!(points.given[p], Some(Label::Class(_)))).take(200).collect();
        let (mut s, mut n) = (0.6 * 2.0, 2.0);
        for &a in &lab {
            for &b in &lab {
                if a < b && points.given[a] == points.given[b] {
                    s += vector::dot(base.blurred.row(a), base.blurred.row(b));
                    n += 1.0;
                }
            }
        }
        Self {
            owners: clusters.seeds.clone(),
            cosines: centres.dots(&centres),
            to_peer: centres.dots(&hints.means),
            to_peer_unbalanced: unbalanced.normalised().dots(&hints.coordinates),
            sizes,
            sums,
            centres,
            traffic,
            votes,
            truth: crate::knob::truths(&clusters.of_point, count, classes),
            cells: f32::from(points.neighbours < 6),
            same: s / n,
        }
    }

    pub fn clusters(&self) -> std::ops::Range<usize> {
        0..self.sizes.len()
    }

    /// The cluster that stands for `class`.
    pub fn anchor(&self, class: usize) -> Option<usize> {
        self.owners.iter().position(|&owner| owner == Some(Label::Class(class)))
    }

    /// The traffic from `cluster` to the other clusters that are `counted`.
    pub fn outflow(&self, cluster: usize, counted: impl Fn(Option<Label>) -> bool) -> f32 {
        self.clusters()
            .filter(|&other| other != cluster && counted(self.owners[other]))
            .map(|other| self.traffic[(cluster, other)])
            .sum()
    }

    /// The largest cosine, or zero, from `cluster` to the other clusters that are `counted`.
    pub fn closest(&self, cluster: usize, counted: impl Fn(Option<Label>) -> bool) -> f32 {
        let others = self.clusters().filter(|&other| other != cluster && counted(self.owners[other]));
        others.map(|other| self.cosines[(cluster, other)]).fold(0.0, f32::max)
    }
}

pub(super) fn is_unknown(owner: Option<Label>) -> bool {
    owner == Some(Label::Unknown)
}

pub(super) fn is_class(owner: Option<Label>) -> bool {
    matches!(owner, Some(Label::Class(_)))
}
