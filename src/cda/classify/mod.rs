//! Pseudo-labels for classes with many points each. This stands in for the paper's SVM, which needs both sites' rows.
//!
//! The points are cut into more clusters than there are classes (`clusters`). Each class that only the peer
//! labelled claims one cluster or is absent (`anchor`). Each other cluster is then part of a class or unknown
//! (`link`), so the number of unknown prototypes comes from the data. Several clusterings are averaged.

mod anchor;
mod clusters;
mod graph;
mod link;

use rayon::prelude::*;

use self::clusters::Clusters;
use self::graph::ClusterGraph;
use super::evidence::Hints;
use super::{Belief, Inference, Points};
use crate::Result;
use crate::knob::k;
use crate::math::{Matrix, Walk, rng, vector};

/// A given label weighs as much as this many guesses.
const GIVEN_WEIGHT: f32 = 3.0;

pub(super) struct Classifier {
    /// The balanced points.
    plain: Matrix,
    walk: Walk,
    /// The points blended with their neighbours.
    smoothed: Matrix,
    /// The points blended with their wider surroundings, as seeds for clusters.
    blurred: Matrix,
}

impl Classifier {
    pub fn new(points: &Points) -> Self {
        let plain = points.subspace.balanced(points.coordinates.clone());
        let walk = Walk::over(&plain, points.neighbours);
        let cells = points.neighbours < 6;
        let smoothed = walk.smooth(&plain, if cells { k("cfs", 0.5) } else { k("fs", 0.8) }, 2).normalised();
        let blurred = walk.smooth(&smoothed, if cells { k("cbl", 0.5) } else { k("bl", 0.9) }, 2).normalised();
        Self { plain, walk, smoothed, blurred }
    }

    pub fn label(&self, points: &Points, hints: &Hints, seed: u64) -> Result<Inference> {
        let classes = hints.has_mean.len();
        let warp = points.subspace.rebalanced(&hints.warp);
        let mapped = Mapped {
            points: self.smoothed.times(&warp).normalised(),
            peer_means: hints.means.times(&warp).normalised(),
            warp,
        };
        let opinion = |repeat: usize| -> Result<(Matrix, Vec<usize>)> {
            let clusters =
                Clusters::find(self, points, hints, &mapped, repeat, &mut rng(seed.wrapping_add(repeat as u64)));
            let mut graph = ClusterGraph::new(self, points, hints, &clusters);
            anchor::claim_clusters(&mut graph, hints)?;
            Ok((clusters.shares.times(&link::label_clusters(&graph, hints)?), clusters.of_point))
        };
        let mut opinions = (0..points.repeats).into_par_iter().map(opinion).collect::<Result<Vec<_>>>()?;
        let mut scores = Matrix::zeros(self.plain.rows(), classes + 1);
        opinions.iter().for_each(|(opinion, _)| scores.add_scaled(1.0 / points.repeats as f32, opinion));

        let unaided = scores.clone();
        for (row, label) in scores.iter_mut().zip(&points.given).filter_map(|(row, label)| Some((row, (*label)?))) {
            row.fill(0.0);
            row[label.column(classes)] = k("gw2", GIVEN_WEIGHT);
        }
        let cells = points.neighbours < 6;
        let mut scores = self.walk.smooth(&scores, if cells { k("cls", 0.4) } else { k("ls", 0.7) }, 4);
        for point in (0..scores.rows()).filter(|&point| points.given[point].is_some()) {
            let row = scores.row_mut(point);
            row.fill(0.0);
            self.walk.steps(point).iter().for_each(|&(to, weight)| vector::add_scaled(row, weight, unaided.row(to)));
            vector::add_scaled(row, 1.0, unaided.row(point));
        }
        let sharp = k("sharp", 1.0);
        scores.values_mut().iter_mut().for_each(|score| *score = if *score > 1e-6 { score.powf(sharp) } else { 0.0 });
        let fits = self.plain.iter().zip(self.smoothed.iter()).map(|(plain, smoothed)| vector::dot(plain, smoothed));
        Ok(Inference {
            beliefs: scores.iter().map(Belief::from_dense).collect(),
            clusters: opinions.swap_remove(0).1,
            floor: 0.5 * vector::quantile(fits, 0.01).unwrap_or(0.0),
            smoothed: self.smoothed.clone(),
        })
    }
}

/// The smoothed points and the peer's means as this site's map sees them.
struct Mapped {
    warp: Matrix,
    points: Matrix,
    peer_means: Matrix,
}
