//! What is known about each cluster, and about each pair of them.

use super::Classifier;
use super::clusters::Clusters;
use crate::labeller::Points;
use crate::labeller::guidance::Hints;
use crate::math::{Matrix, vector};
use crate::names::Label;

pub(super) struct ClusterGraph {
    /// The label that each cluster stands for, if any.
    pub owners: Vec<Option<Label>>,
    /// The points in each.
    pub sizes: Vec<f32>,
    /// The direction of the sum of each one's balanced points.
    pub centres: Matrix,
    /// The length of that sum.
    pub lengths: Vec<f32>,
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
}

impl ClusterGraph {
    pub(crate) fn new(
        base: &Classifier,
        points: &Points,
        hints: &Hints,
        clusters: &Clusters,
    ) -> Self {
        let count = clusters.seeds.len();
        let classes = hints.has_mean.len();
        let mut sizes = vec![0.0; count];
        let mut traffic = Matrix::zeros(count, count);
        let mut votes = Matrix::zeros(count, classes + 1);
        let [mut sums, mut unbalanced] = [(); 2].map(|()| Matrix::zeros(count, base.plain.cols()));
        for (point, &cluster) in clusters.of_point.iter().enumerate() {
            sizes[cluster] += 1.0;
            vector::add_scaled(sums.row_mut(cluster), 1.0, base.plain.row(point));
            vector::add_scaled(
                unbalanced.row_mut(cluster),
                1.0,
                points.coordinates.row(point),
            );
            for &(to, weight) in base.walk.steps(point) {
                traffic[(cluster, clusters.of_point[to])] += weight / 2.0;
                traffic[(clusters.of_point[to], cluster)] += weight / 2.0;
            }
            if let Some(label) = points.given[point] {
                votes[(cluster, label.column(classes))] += 1.0;
            }
        }
        let lengths = sums.iter().map(vector::norm).collect();
        let centres = sums.normalised();
        Self {
            owners: clusters.seeds.clone(),
            cosines: centres.dots(&centres),
            to_peer: centres.dots(&hints.means),
            to_peer_unbalanced: unbalanced.normalised().dots(&hints.coordinates),
            sizes,
            centres,
            lengths,
            traffic,
            votes,
        }
    }

    pub(crate) fn clusters(&self) -> std::ops::Range<usize> {
        0..self.sizes.len()
    }

    pub(crate) fn points(&self) -> f32 {
        self.sizes.iter().sum()
    }

    /// Each class that a cluster stands for, with that cluster.
    pub(crate) fn anchors(&self) -> Vec<(usize, usize)> {
        self.clusters()
            .filter_map(|cluster| Some((self.owners[cluster]?.class()?, cluster)))
            .collect()
    }

    /// The usual cosine between one of the peer's means and the cluster nearest to it.
    pub(crate) fn best_match(&self, hints: &Hints) -> f32 {
        let best = |class| {
            self.clusters()
                .map(|cluster| self.to_peer[(cluster, class)])
                .fold(0.1, f32::max)
        };
        vector::median(hints.taught().map(best)).unwrap_or(1.0)
    }

    /// The largest cosine, or zero, from `cluster` to the other clusters that are `counted`.
    pub(crate) fn closest(&self, cluster: usize, counted: impl Fn(Option<Label>) -> bool) -> f32 {
        let others = self
            .clusters()
            .filter(|&other| other != cluster && counted(self.owners[other]));
        others
            .map(|other| self.cosines[(cluster, other)])
            .fold(0.0, f32::max)
    }
}

pub(super) fn is_unknown(owner: Option<Label>) -> bool {
    owner == Some(Label::Unknown)
}

pub(super) fn is_class(owner: Option<Label>) -> bool {
    matches!(owner, Some(Label::Class(_)))
}
