//! Rows that repeat one another, exactly or with a little noise. A labeller would take each such knot for a class.

use super::sketch::{Sketch, Tree};
use crate::math::{Matrix, Neighbours, vector};
use crate::names::Label;

/// Rows among which the usual distance to a neighbour is measured.
const PROBES: usize = 512;
/// That neighbour's rank: far enough not to be a copy.
const USUAL_RANK: usize = 8;
/// The squared distance at which two rows are the same but for rounding.
const SAME: f32 = 1e-6;

/// The squared distance within which rows may be noisy copies: a quarter of the usual one, and from 3% to 15% of the
/// data's radius.
fn tolerance(coordinates: &Matrix) -> f32 {
    let probes = coordinates.select(0..coordinates.rows().min(PROBES));
    let near = Neighbours::by_distance(
        &probes.select(0..probes.rows().min(64)),
        &probes,
        USUAL_RANK + 1,
    );
    let usual = vector::median(near.iter().filter_map(|near| Some(near.last()?.1))).unwrap_or(0.0);
    (usual / 16.0).clamp(0.03 * 0.03, 0.15 * 0.15)
}

/// For each row with these `coordinates`, the row that stands in for it. That is a labelled one where any copy is,
/// and rows with different labels never stand in for each other.
pub(crate) fn stand_ins(coordinates: &Matrix, labels: &[Option<Label>]) -> Vec<usize> {
    // The first coordinates are the widest, and no distance on them is larger than the whole.
    let sketches: Vec<Sketch> = coordinates
        .iter()
        .map(|row| std::array::from_fn(|axis| row.get(axis).copied().unwrap_or(0.0)))
        .collect();
    let tree = Tree::new(sketches.iter().copied().zip(0..));
    let tolerance = tolerance(coordinates);
    let within = |row: usize, reach: f32| {
        let mut found = Vec::new();
        tree.within(&sketches[row], reach, &mut |other, _| {
            let distance =
                vector::squared_distance(coordinates.row(row), coordinates.row(other as usize));
            found.extend((distance <= reach).then_some((other as usize, distance)));
        });
        found
    };

    let mut order: Vec<usize> = (0..coordinates.rows()).collect();
    order.sort_by_key(|&row| labels[row].is_none());
    let mut stand_in = vec![None; coordinates.rows()];
    for row in order {
        if stand_in[row].is_some() {
            continue;
        }
        stand_in[row] = Some(row);
        let close = within(row, tolerance);
        // In dense data many rows are close. Copies differ in that few more lie at twice the distance.
        let is_knot = close.len() > 1 && 2 * within(row, 4.0 * tolerance).len() <= 3 * close.len();
        for (other, distance) in close {
            if (is_knot || distance <= SAME)
                && labels[other].is_none_or(|label| labels[row] == Some(label))
            {
                stand_in[other].get_or_insert(row);
            }
        }
    }
    stand_in.into_iter().flatten().collect()
}
