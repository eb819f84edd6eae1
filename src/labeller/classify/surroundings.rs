//! What the points show without any label: their neighbours and their clusters.

use rayon::prelude::*;

use crate::labeller::Problem;
use crate::math::{Clustering, Matrix, Merging, Neighbour, Neighbours, Walk, nearest, vector};

/// Neighbours that are kept, so that the nearest under the map can be picked from among them.
const POOL: usize = 32;
/// The share of a cluster's edges that must lead to another for the two to be one natural cluster: tight, and loose.
const NATURAL: [f32; 2] = [0.06, 0.015];

pub(super) struct Surroundings {
    pool: Vec<Vec<u32>>,
    pub walk: Walk,
    /// The points blended with their neighbours.
    pub smooth: Matrix,
    /// Each point's mean similarity to its neighbours.
    pub closeness: Vec<f32>,
    /// Clusters of a few points.
    pub patches: Clustering,
    /// Two clusterings whose counts follow the classes, finest first, and then the two natural ones.
    pub levels: Vec<Clustering>,
}

impl Surroundings {
    pub(super) fn new(problem: &Problem) -> Self {
        let near = Neighbours::within(&problem.points, POOL).0;
        let pool = near
            .iter()
            .map(|near| near.iter().map(|other| other.index as u32).collect())
            .collect();
        Self {
            pool,
            ..Self::over(problem, &near, None)
        }
    }

    /// The surroundings of the points as the map `w` has `mapped` them.
    pub(super) fn remapped(&self, problem: &Problem, mapped: &Matrix, w: &Matrix) -> Self {
        let near: Vec<Vec<Neighbour>> = (self.pool.par_iter().enumerate())
            .map(|(point, pool)| {
                let similarities: Vec<f32> = pool
                    .iter()
                    .map(|&other| vector::dot(mapped.row(point), mapped.row(other as usize)))
                    .collect();
                let best = nearest(&similarities, Self::neighbours(problem), |_| true).into_iter();
                best.map(|found| Neighbour {
                    index: pool[found.index] as usize,
                    ..found
                })
                .collect()
            })
            .collect();
        Self::over(problem, &near, Some(w))
    }

    /// Where classes have few points, further neighbours would be of other classes.
    fn neighbours(problem: &Problem) -> usize {
        let most = if problem.rows_each > 1.5 { 4 } else { 9 };
        (problem.points.rows() / (2 * problem.classes.max(1))).clamp(3, most)
    }

    fn over(problem: &Problem, near: &[Vec<Neighbour>], w: Option<&Matrix>) -> Self {
        let k = Self::neighbours(problem);
        let walk = Walk::over(near, k);
        // A cell is a mean already, and its neighbours are more often of other classes.
        let share = 0.75 / problem.rows_each.powf(0.4);
        let smooth = walk.smooth(&problem.points, share, 2).normalised();
        let mapped = w.map(|w| smooth.times(w).normalised());

        let points = problem.points.rows();
        let classes = problem.classes;
        let counts = [(3 * classes + 9, 0.7), (3 * classes / 2 + 2, 0.5)];
        let counts = counts.map(|(count, most)| count.min((most * points as f32).ceil() as usize));
        let mut merging = Merging::new(&walk);
        let patches = merging.merge((points / 8).max(counts[0]), 0.0).clustering();
        let mut natural = merging.merge(counts[0], 0.0).clone();
        let mut levels = Vec::new();
        for count in counts {
            levels.push(
                merging
                    .merge(count, 0.0)
                    .clustering()
                    .tidied(mapped.as_ref().unwrap_or(&smooth), &walk),
            );
        }
        levels.extend(NATURAL.map(|share| natural.merge(1, share).clustering()));
        let closeness = near
            .iter()
            .map(|near| vector::mean(near.iter().take(k).map(|other| other.similarity)))
            .collect();
        Self {
            pool: Vec::new(),
            walk,
            smooth,
            closeness,
            patches,
            levels,
        }
    }

    /// The clusters that part the unknown points into prototypes.
    pub(super) fn prototype_clusters(&self) -> &Clustering {
        &self.levels[0]
    }
}
