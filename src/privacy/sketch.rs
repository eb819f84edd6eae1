//! Short random projections by which a row is recognised, even after rounding or a little noise.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Features, Transform};
use crate::math::{Matrix, vector};

const WIDTH: usize = 16;
const LEAF: usize = 16;
/// Up to this many points, a search is exact.
const EXACT: usize = 20_000;

/// A prepared row, projected. Distances between sketches are about those between their rows.
pub(super) type Sketch = [f32; WIDTH];

/// Makes sketches, and says how close two must be to count as one row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sketcher {
    directions: Matrix,
    /// A squared distance.
    pub tolerance: f32,
}

impl Sketcher {
    /// Near-duplicates are much closer to each other than a row is to its usual neighbours in `sample`.
    pub(crate) fn fit(sample: &Matrix) -> Self {
        let directions = Matrix::gaussian(WIDTH, sample.cols(), &mut crate::math::rng(0))
            .scaled((WIDTH as f32).powf(-0.5));
        let sketches = sample.dots(&directions);
        let centre = sketches.mean();
        let spread = sketches
            .iter()
            .map(|s| vector::squared_distance(s, &centre))
            .sum::<f32>()
            / sketches.rows() as f32;
        let to_neighbours = |probe: &[f32]| {
            let distances = sketches
                .iter()
                .map(|other| vector::squared_distance(probe, other));
            vector::quantile(distances, (8.0 / sketches.rows() as f32).min(0.5))
        };
        let usual =
            vector::median(sketches.iter().take(32).filter_map(to_neighbours)).unwrap_or(0.0);
        Self {
            directions,
            tolerance: (0.02 * usual)
                .clamp(1e-4 * spread, 1e-2 * spread)
                .max(1e-10),
        }
    }

    pub(crate) fn sketch_all(&self, features: &Features, transform: &Transform) -> Vec<Sketch> {
        let block = |rows| {
            transform
                .apply(features.select(rows))
                .dots(&self.directions)
                .values()
                .as_chunks()
                .0
                .to_vec()
        };
        features
            .blocks()
            .into_par_iter()
            .flat_map_iter(block)
            .collect()
    }
}

/// A k-d tree in one array. Searches with a small radius visit only a few leaves.
pub(super) struct Tree {
    points: Vec<(Sketch, u32)>,
    /// For the node whose halves meet at each position: the axis and the value that part them.
    cuts: Vec<(u8, f32)>,
    /// The share of the tolerance for which a search crosses cuts. It falls as the points crowd, which keeps a
    /// search's cost flat. A copy within that share is always found, and one beyond it usually.
    reach: f32,
}

impl Tree {
    pub(crate) fn new(points: impl IntoIterator<Item = (Sketch, u32)>) -> Self {
        let mut points: Vec<(Sketch, u32)> = points.into_iter().collect();
        let mut cuts = vec![(0, 0.0); points.len()];
        Self::build(&mut points, &mut cuts);
        Self {
            reach: (EXACT as f32 / points.len().max(1) as f32).clamp(0.01, 1.0),
            points,
            cuts,
        }
    }

    fn build(points: &mut [(Sketch, u32)], cuts: &mut [(u8, f32)]) {
        if points.len() <= LEAF {
            return;
        }
        let sample = || points.iter().step_by(points.len() / LEAF);
        let extent = |axis: usize| {
            sample()
                .map(|p| (p.0[axis] - points[0].0[axis]).abs())
                .sum::<f32>()
        };
        let axis = vector::argmax(&std::array::from_fn::<_, WIDTH, _>(extent));
        let middle = points.len() / 2;
        points.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]));
        cuts[middle] = (axis as u8, points[middle].0[axis]);
        let (low, high) = points.split_at_mut(middle);
        let (low_cuts, high_cuts) = cuts.split_at_mut(middle);
        Self::build(low, low_cuts);
        Self::build(high, high_cuts);
    }

    /// Calls `found` with the number and squared distance of each point within `tolerance` of `query`.
    pub(crate) fn within(&self, query: &Sketch, tolerance: f32, found: &mut impl FnMut(u32, f32)) {
        self.visit(
            0..self.points.len(),
            query,
            tolerance,
            &mut [0.0; WIDTH],
            found,
        );
    }

    /// The nearest point within `tolerance` of `query`.
    pub(crate) fn nearest(&self, query: &Sketch, tolerance: f32) -> Option<u32> {
        let mut best = (f32::INFINITY, None);
        self.within(query, tolerance, &mut |number, distance| {
            if distance < best.0 {
                best = (distance, Some(number));
            }
        });
        best.1
    }

    /// The points in an order that keeps neighbours together.
    pub(crate) fn points(&self) -> &[(Sketch, u32)] {
        &self.points
    }

    /// `gaps` holds the squared distance along each axis from `query` to the node's box.
    fn visit(
        &self,
        node: std::ops::Range<usize>,
        query: &Sketch,
        tolerance: f32,
        gaps: &mut Sketch,
        found: &mut impl FnMut(u32, f32),
    ) {
        if node.len() <= LEAF {
            for (point, number) in &self.points[node] {
                let distance = vector::squared_distance(point, query);
                if distance <= tolerance {
                    found(*number, distance);
                }
            }
            return;
        }
        let middle = node.start + node.len() / 2;
        let axis = usize::from(self.cuts[middle].0);
        let offset = query[usize::from(self.cuts[middle].0)] - self.cuts[middle].1;
        let low = node.start..middle;
        let high = middle..node.end;
        let (near, far) = if offset < 0.0 {
            (low, high)
        } else {
            (high, low)
        };
        self.visit(near, query, tolerance, gaps, found);
        let before = std::mem::replace(&mut gaps[axis], offset * offset);
        if gaps[axis] <= self.reach * tolerance
            && gaps.iter().sum::<f32>() <= self.reach * tolerance
        {
            self.visit(far, query, tolerance, gaps, found);
        }
        gaps[axis] = before;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowded_tree_finds_every_close_copy() {
        let points = Matrix::gaussian(5 * EXACT, WIDTH, &mut crate::math::rng(1));
        let points: &[Sketch] = points.values().as_chunks().0;
        let tree = Tree::new(points.iter().copied().zip(0..));
        assert!(
            (0..)
                .zip(points)
                .take(2000)
                .all(|(number, point)| tree.nearest(&point.map(|x| x + 0.03), 0.1) == Some(number))
        );
    }

    #[test]
    fn the_tree_finds_what_a_full_scan_finds() {
        let points = Matrix::gaussian(500, WIDTH, &mut crate::math::rng(1));
        let points: &[Sketch] = points.values().as_chunks().0;
        let tree = Tree::new(points.iter().copied().zip(0..));
        for query in points {
            let mut found = Vec::new();
            tree.within(query, 12.0, &mut |number, _| found.push(number));
            found.sort_unstable();
            let scan =
                (0..500).filter(|&i| vector::squared_distance(&points[i as usize], query) <= 12.0);
            assert_eq!(found, scan.collect::<Vec<u32>>());
        }
    }
}
