//! Nearest neighbours among many points, for which comparing each query with all would take too long.

use super::{Matrix, Neighbour, Neighbours};

/// Up to this many points, a search is exact.
const EXACT: usize = 1 << 16;
/// The lists that a query is compared with.
const PROBES: usize = 8;

/// Unit vectors, in lists by their nearest centre if they are many.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Index {
    points: Matrix,
    centres: Matrix,
    lists: Vec<(Vec<usize>, Matrix)>,
}

impl Index {
    pub(crate) fn new(points: Matrix) -> Self {
        let mut centres = Matrix::zeros(0, points.cols());
        let mut members = Vec::new();
        if points.rows() > EXACT {
            let count = points.rows().isqrt();
            centres = points.select((0..count).map(|centre| centre * points.rows() / count));
            for _ in 0..2 {
                members = vec![Vec::new(); count];
                for (point, near) in Neighbours::among(&points, &centres, 1).0.iter().enumerate() {
                    members[near.first().map_or(0, |centre| centre.index)].push(point);
                }
                let means = members
                    .iter()
                    .map(|members| points.mean_of(members.iter().copied()));
                centres = Matrix::from_rows(points.cols(), means).normalised();
            }
        }
        let lists = members
            .into_iter()
            .map(|members| (members.clone(), points.select(members)))
            .collect();
        Self {
            points,
            centres,
            lists,
        }
    }

    pub(crate) fn points(&self) -> &Matrix {
        &self.points
    }

    /// The `k` nearest points to each query, nearest first. Among many, one in a list that is not probed is missed.
    pub(crate) fn nearest(&self, queries: &Matrix, k: usize) -> Vec<Vec<Neighbour>> {
        if self.lists.is_empty() {
            return Neighbours::among(queries, &self.points, k).0;
        }
        let mut askers = vec![Vec::new(); self.lists.len()];
        for (query, near) in Neighbours::among(queries, &self.centres, PROBES)
            .0
            .iter()
            .enumerate()
        {
            near.iter().for_each(|list| askers[list.index].push(query));
        }
        let mut found = vec![Vec::new(); queries.rows()];
        for (askers, (members, points)) in askers.iter().zip(&self.lists) {
            for (&query, near) in askers
                .iter()
                .zip(Neighbours::among(&queries.select(askers.iter().copied()), points, k).0)
            {
                found[query].extend(near.into_iter().map(|near| Neighbour {
                    index: members[near.index],
                    ..near
                }));
            }
        }
        for near in &mut found {
            near.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
            near.truncate(k);
        }
        found
    }
}
