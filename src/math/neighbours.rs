//! Nearest neighbours by inner product.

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

/// Values that are tested together, which the compiler vectorises.
const RUN: usize = 16;
/// Interleaved parts of a long row, whose maxima show cheaply how large its largest values are.
const PARTS: usize = 64;

/// A value that more than `k` of `values` reach, and usually not many more.
fn likely_bar(values: &[f32], k: usize) -> Option<f32> {
    let (stretches, _) = values.as_chunks::<PARTS>();
    let (first, others) = stretches
        .split_first()
        .filter(|_| k < PARTS - 1 && stretches.len() > 1)?;
    let mut maxima = *first;
    for stretch in others {
        maxima = std::array::from_fn(|part| {
            if stretch[part] > maxima[part] {
                stretch[part]
            } else {
                maxima[part]
            }
        });
    }
    Some(*maxima.select_nth_unstable_by(k, |a, b| b.total_cmp(a)).1)
}

/// The `k` largest `similarities` that are `allowed`, largest first. The earlier wins a tie.
pub(crate) fn nearest(
    similarities: &[f32],
    k: usize,
    allowed: impl Fn(usize) -> bool,
) -> Vec<Neighbour> {
    let above = |mut bar: f32| {
        let mut best: Vec<Neighbour> = Vec::with_capacity(k + 1);
        for (run, values) in similarities.chunks(RUN).enumerate() {
            // Nearly every run holds no candidate.
            if !values
                .iter()
                .fold(false, |found, &value| found | (value > bar))
            {
                continue;
            }
            for (index, &similarity) in (run * RUN..).zip(values) {
                if similarity > bar && allowed(index) {
                    let place = best
                        .iter()
                        .filter(|other| other.similarity >= similarity)
                        .count();
                    best.insert(place, Neighbour { index, similarity });
                    best.truncate(k);
                    if best.len() == k {
                        bar = best.last().map_or(f32::INFINITY, |last| last.similarity);
                    }
                }
            }
        }
        best
    };
    let quick = likely_bar(similarities, k).map(|bar| above(bar.next_down()));
    quick
        .filter(|best| best.len() == k)
        .unwrap_or_else(|| above(f32::NEG_INFINITY))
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
