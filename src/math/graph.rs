//! Nearest neighbours by inner product, and a random walk over them.

use rayon::prelude::*;

use super::matrix::product;
use super::{Matrix, vector};

/// Queries compared at a time, so that no matrix of all pairs exists.
const BLOCK: usize = 128;

/// A point near another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Neighbour {
    /// Its row.
    pub index: usize,
    /// Its inner product with the query.
    pub similarity: f32,
}

/// Each query's most similar points, nearest first.
pub(crate) struct Neighbours(pub Vec<Vec<Neighbour>>);

impl Neighbours {
    /// The `k` nearest `points` to each of `queries`.
    pub(crate) fn among(queries: &Matrix, points: &Matrix, k: usize) -> Self {
        Self::search(queries, points, k, |_, _| true)
    }

    /// The `k` nearest other points to each point.
    pub(crate) fn within(points: &Matrix, k: usize) -> Self {
        Self::search(points, points, k, |query, point| query != point)
    }

    /// For each of `queries`, the `k` closest `points` by Euclidean distance, each with that distance squared.
    pub(crate) fn by_distance(
        queries: &Matrix,
        points: &Matrix,
        k: usize,
    ) -> Vec<Vec<(usize, f32)>> {
        // The closest point maximises `q·p - |p|²/2`, an inner product with one more coordinate.
        let extend = |all: &Matrix, last: &dyn Fn(&[f32]) -> f32| {
            Matrix::from_rows(
                all.cols() + 1,
                all.iter().map(|row| [row, &[last(row)]].concat()),
            )
        };
        let near = Self::among(
            &extend(queries, &|_| 1.0),
            &extend(points, &|p| -0.5 * vector::dot(p, p)),
            k,
        );
        let measure = |query, found: &Neighbour| {
            (
                found.index,
                vector::squared_distance(query, points.row(found.index)),
            )
        };
        queries
            .iter()
            .zip(&near.0)
            .map(|(query, near)| near.iter().map(|found| measure(query, found)).collect())
            .collect()
    }

    /// For each of `queries`, the closest of `points` and its squared distance.
    pub(crate) fn closest(queries: &Matrix, points: &Matrix) -> Vec<Option<(usize, f32)>> {
        Self::by_distance(queries, points, 1)
            .into_iter()
            .map(|near| near.first().copied())
            .collect()
    }

    /// The `k` nearest `points` to each of `queries`, among the pairs that are `allowed`.
    pub(crate) fn search(
        queries: &Matrix,
        points: &Matrix,
        k: usize,
        allowed: impl Fn(usize, usize) -> bool + Sync,
    ) -> Self {
        let blocks = (0..queries.rows().div_ceil(BLOCK))
            .into_par_iter()
            .flat_map_iter(|block| {
                let first = block * BLOCK;
                let rows = BLOCK.min(queries.rows() - first);
                let similarity = product(
                    queries.view().subrows(first, rows),
                    points.view().transpose(),
                );
                (0..rows)
                    .map(|i| nearest(similarity.row(i), k, |point| allowed(first + i, point)))
                    .collect::<Vec<_>>()
            });
        Self(blocks.collect())
    }
}

fn nearest(similarities: &[f32], k: usize, allowed: impl Fn(usize) -> bool) -> Vec<Neighbour> {
    const RUN: usize = 32;
    let mut best: Vec<Neighbour> = Vec::with_capacity(k + 1);
    let mut bar = f32::NEG_INFINITY;
    for (run, values) in similarities.chunks(RUN).enumerate() {
        // Nearly every run holds no candidate, and this test of a whole run is vectorised.
        if !values
            .iter()
            .fold(false, |found, &value| found | (value > bar))
        {
            continue;
        }
        for (index, &similarity) in (run * RUN..).zip(values) {
            if similarity > bar && allowed(index) {
                best.insert(
                    best.partition_point(|n| n.similarity >= similarity),
                    Neighbour { index, similarity },
                );
                best.truncate(k);
                if best.len() == k {
                    bar = best.last().map_or(f32::INFINITY, |last| last.similarity);
                }
            }
        }
    }
    best
}

/// A random walk on a symmetric neighbour graph: each point's steps, with their probabilities.
pub(crate) struct Walk(Vec<Vec<(usize, f32)>>);

impl Walk {
    /// Joins each point to its `k` nearest and to those that it is nearest to.
    pub(crate) fn over(points: &Matrix, k: usize) -> Self {
        let mut steps = vec![Vec::<(usize, f32)>::new(); points.rows()];
        for (i, near) in Neighbours::within(points, k).0.into_iter().enumerate() {
            for Neighbour { index, similarity } in near {
                let weight = similarity.max(1e-3).powi(3);
                for (from, to) in [(i, index), (index, i)] {
                    match steps[from].iter_mut().find(|step| step.0 == to) {
                        Some(step) => step.1 += weight,
                        None => steps[from].push((to, weight)),
                    }
                }
            }
        }
        for (i, steps) in steps.iter_mut().enumerate() {
            if steps.is_empty() {
                steps.push((i, 1.0));
            }
            let total: f32 = steps.iter().map(|step| step.1).sum();
            steps.iter_mut().for_each(|step| step.1 /= total);
        }
        Self(steps)
    }

    /// Where the walk goes from `point`, and with what probability.
    pub(crate) fn steps(&self, point: usize) -> &[(usize, f32)] {
        &self.0[point]
    }

    /// Repeats `next = share * (mean over neighbours) + (1 - share) * values`.
    pub(crate) fn smooth(&self, values: &Matrix, share: f32, repeats: usize) -> Matrix {
        let mut current = values.clone();
        for _ in 0..repeats {
            let mut next = values.clone().scaled(1.0 - share);
            let rows = next.values_mut().par_chunks_mut(values.cols().max(1));
            rows.zip(&self.0)
                .with_min_len(BLOCK)
                .for_each(|(row, steps)| {
                    steps.iter().for_each(|&(to, weight)| {
                        vector::add_scaled(row, share * weight, current.row(to))
                    });
                });
            current = next;
        }
        current
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::rng;

    #[test]
    fn neighbours_are_those_of_a_full_sort() {
        let points = Matrix::gaussian(BLOCK + 40, 6, &mut rng(0)).normalised();
        let all = points.dots(&points);
        for (i, near) in Neighbours::within(&points, 4).0.iter().enumerate() {
            let found: Vec<usize> = near.iter().map(|n| n.index).collect();
            assert_eq!(found, vector::largest(all.row(i), 5)[1..]);
        }
    }
}
