//! Joins the points that are surely one individual.

use std::collections::HashMap;

use crate::labeller::Problem;
use crate::math::{Matrix, Neighbours, vector};
use crate::names::Label;

/// The neighbours that each point may join.
const NEIGHBOURS: usize = 6;
/// Two tracks join only if their centres are also nearly as alike as their closest points must be.
const CENTRE_SHARE: f32 = 0.9;

/// Two neighbouring points.
struct Edge {
    similarity: f32,
    ends: [usize; 2],
}

/// The edges to each point's neighbours, closest first.
fn edges(points: &Matrix) -> Vec<Edge> {
    let mut edges = Vec::new();
    for (point, near) in Neighbours::within(points, NEIGHBOURS).0.iter().enumerate() {
        edges.extend(near.iter().map(|other| Edge {
            similarity: other.similarity,
            ends: [point, other.index],
        }));
    }
    edges.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
    edges
}

/// Sets of points that are one individual.
pub(super) struct Tracks {
    pub of_point: Vec<usize>,
    /// The sum of each track's points.
    pub sums: Matrix,
    /// Each track's given label.
    pub labels: Vec<Option<Label>>,
}

/// Disjoint sets of points. A set's sum and label are kept at its root.
struct Forest {
    parents: Vec<usize>,
    sums: Matrix,
    labels: Vec<Option<Label>>,
}

impl Forest {
    fn root(&mut self, mut point: usize) -> usize {
        while self.parents[point] != point {
            self.parents[point] = self.parents[self.parents[point]];
            point = self.parents[point];
        }
        point
    }

    /// Joins the sets of two points, if their labels allow it and their centres have at least this cosine.
    fn join(&mut self, ends: [usize; 2], least_cosine: Option<f32>) {
        let [from, to] = ends.map(|point| self.root(point));
        let labels_differ = self.labels[from]
            .zip(self.labels[to])
            .is_some_and(|(one, other)| one != other);
        if from == to || labels_differ {
            return;
        }
        let sum = self.sums.row(from).to_vec();
        let cosine = vector::dot(&sum, self.sums.row(to))
            / (vector::norm(&sum) * vector::norm(self.sums.row(to)));
        if least_cosine.is_none_or(|least| cosine >= least) {
            vector::add_scaled(self.sums.row_mut(to), 1.0, &sum);
            self.parents[from] = to;
            self.labels[to] = self.labels[to].or(self.labels[from]);
        }
    }
}

impl Tracks {
    /// Joins the tracks that the user stated, and then points that are at least `threshold` alike.
    pub(crate) fn find(problem: &Problem, threshold: f32) -> Self {
        let edges = if problem.tracks_are_distinct {
            Vec::new()
        } else {
            edges(&problem.points)
        };
        let count = problem.points.rows();
        let mut forest = Forest {
            parents: (0..count).collect(),
            sums: problem.points.clone(),
            labels: problem.given.clone(),
        };
        let mut first_of_track = HashMap::new();
        for (point, track) in problem.tracks.iter().enumerate() {
            let first = *first_of_track.entry(track).or_insert(point);
            forest.join([point, first], None);
        }
        for edge in edges.iter().take_while(|edge| edge.similarity >= threshold) {
            forest.join(edge.ends, Some(CENTRE_SHARE * threshold));
        }

        let roots: Vec<usize> = (0..count)
            .filter(|&point| forest.parents[point] == point)
            .collect();
        let mut of_point = Vec::with_capacity(count);
        for point in 0..count {
            let root = forest.root(point);
            of_point.push(roots.partition_point(|&other| other < root));
        }
        let labels = roots.iter().map(|&root| forest.labels[root]).collect();
        Self {
            of_point,
            sums: forest.sums.select(roots),
            labels,
        }
    }

    /// For each of `classes`, the sum of the tracks that were given it, or zeros.
    pub(crate) fn sums_by_class(&self, classes: usize) -> Matrix {
        let mut sums = Matrix::zeros(classes, self.sums.cols());
        for (sum, label) in self.sums.iter().zip(&self.labels) {
            if let Some(Label::Class(class)) = label {
                vector::add_scaled(sums.row_mut(*class), 1.0, sum);
            }
        }
        sums
    }
}
