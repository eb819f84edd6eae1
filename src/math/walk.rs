//! A random walk on a symmetric graph of nearest neighbours.

use rayon::prelude::*;

use super::{Matrix, Neighbour, vector};

/// Points that one thread smooths at a time.
const BLOCK: usize = 256;
/// The numbers in a vector register.
const RUN: usize = 8;

/// Each point's steps, with their probabilities.
pub(crate) struct Walk {
    /// Where each point's steps begin, and last where they all end.
    starts: Vec<u32>,
    steps: Vec<(u32, f32)>,
    /// The weight of each point's edges, before they were made probabilities.
    degrees: Vec<f32>,
}

fn distance(neighbour: &Neighbour) -> f32 {
    (1.0 - neighbour.similarity).max(1e-5)
}

impl Walk {
    /// Joins each unit vector to the first `k` that are `near` it, and to those that it is near.
    ///
    /// An edge is weighed against the distances around its two ends, so that tight and loose classes walk alike.
    pub(crate) fn over(near: &[Vec<Neighbour>], k: usize) -> Self {
        let reach: Vec<f32> = near
            .iter()
            .map(|near| near.iter().take(k).next_back().map_or(1.0, distance))
            .collect();
        let mut edges = vec![Vec::<(u32, f32)>::with_capacity(2 * k); near.len()];
        for (point, near) in near.iter().enumerate() {
            for other in near.iter().take(k) {
                let scale = (reach[point] * reach[other.index]).sqrt();
                let weight = (-2.0 * distance(other) / scale).exp() + 1e-6;
                for (from, to) in [(point, other.index as u32), (other.index, point as u32)] {
                    match edges[from].iter_mut().find(|edge| edge.0 == to) {
                        Some(edge) => edge.1 += weight,
                        None => edges[from].push((to, weight)),
                    }
                }
            }
        }
        let mut walk = Self {
            starts: vec![0],
            steps: Vec::new(),
            degrees: Vec::new(),
        };
        for (point, mut edges) in edges.into_iter().enumerate() {
            if edges.is_empty() {
                edges.push((point as u32, 1.0));
            }
            let degree: f32 = edges.iter().map(|edge| edge.1).sum();
            walk.steps
                .extend(edges.iter().map(|&(to, weight)| (to, weight / degree)));
            walk.starts.push(walk.steps.len() as u32);
            walk.degrees.push(degree);
        }
        walk
    }

    /// The number of points.
    pub(crate) fn points(&self) -> usize {
        self.degrees.len()
    }

    /// The weight of the edges at `point`. Times a step's probability, it gives that edge's weight.
    pub(crate) fn degree(&self, point: usize) -> f32 {
        self.degrees[point]
    }

    /// Where the walk goes from `point`, and with what probability.
    pub(crate) fn steps(&self, point: usize) -> impl Iterator<Item = (usize, f32)> {
        let steps = &self.steps[self.starts[point] as usize..self.starts[point + 1] as usize];
        steps.iter().map(|&(to, chance)| (to as usize, chance))
    }

    /// Sets `row` to `share` of the mean of `values` over the neighbours of `point`.
    #[inline(always)]
    fn gather(&self, point: usize, values: &Matrix, share: f32, row: &mut [f32]) {
        // A run's sum stays in a register while the neighbours pass.
        let (runs, rest) = row.as_chunks_mut::<RUN>();
        for (first, run) in (0..).step_by(RUN).zip(runs) {
            let mut sum = [0.0; RUN];
            for (to, chance) in self.steps(point) {
                let start = to * values.cols() + first;
                vector::add_scaled(
                    &mut sum,
                    share * chance,
                    &values.values()[start..start + RUN],
                );
            }
            *run = sum;
        }
        for (column, target) in (values.cols() - rest.len()..).zip(rest) {
            *target = self
                .steps(point)
                .map(|(to, chance)| share * chance * values[(to, column)])
                .sum();
        }
    }

    /// Repeats `next = share * (mean over neighbours) + (1 - share) * values`.
    pub(crate) fn smooth(&self, values: &Matrix, share: f32, repeats: usize) -> Matrix {
        let width = values.cols().max(1);
        let mut current = values.clone();
        let mut next = values.clone();
        for _ in 0..repeats {
            next.values_mut()
                .par_chunks_mut(BLOCK * width)
                .enumerate()
                .for_each(|(block, rows)| {
                    vector::vectorised(
                        #[inline(always)]
                        || {
                            for (point, row) in (block * BLOCK..).zip(rows.chunks_mut(width)) {
                                self.gather(point, &current, share, row);
                                vector::add_scaled(row, 1.0 - share, values.row(point));
                            }
                        },
                    );
                });
            std::mem::swap(&mut current, &mut next);
        }
        current
    }
}
