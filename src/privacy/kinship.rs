//! Whether rows that reuse a book's ids are its own in another embedding, or unrelated rows.
//!
//! Any embedding keeps some of who is near whom. So each row's nearest by the old sketches is compared, in the new
//! features, with a row a few lines from that one. The comparison is blind to two files that are merely sorted alike.

use super::sketch::Sketch;
use crate::data::{Features, Scale, Transform};
use crate::math::{Matrix, Neighbours, vector};

/// With fewer rows, nothing can be told.
pub(super) const LEAST_ROWS: usize = 30;
/// The sample is this many runs of this many rows, so that it holds each row's neighbours in the file.
const RUNS: usize = 15;
const RUN: usize = 100;
/// Where the row for comparison lies, in turn.
const OFFSETS: [isize; 8] = [1, -2, 3, -4, -1, 2, -3, 4];

/// Whether these rows of `features` are placed as the sketches that their ids once had.
pub(super) fn are_kin(features: &Features, pairs: &[(usize, Sketch)]) -> bool {
    let runs = pairs.chunks(RUN).step_by(pairs.len().div_ceil(RUN * RUNS));
    let (rows, sketches): (Vec<usize>, Vec<Sketch>) = runs.flatten().copied().unzip();
    let rows = features.select(rows);
    let rows = Transform::fit(&rows, Scale::Auto).scaled(rows);
    let sketches = Matrix::from_rows(size_of::<Sketch>() / size_of::<f32>(), sketches);

    let mut wins = Vec::new();
    for (row, near) in Neighbours::by_distance(&sketches, &sketches, 2)
        .iter()
        .enumerate()
    {
        let Some(&(partner, _)) = near.iter().find(|(other, _)| *other != row) else {
            continue;
        };
        let other = partner.checked_add_signed(OFFSETS[row % OFFSETS.len()]);
        if let Some(other) = other.filter(|&other| other != row && other < rows.rows()) {
            let [to_partner, to_other] =
                [partner, other].map(|to| vector::squared_distance(rows.row(row), rows.row(to)));
            wins.push(f32::from(to_partner < to_other));
        }
    }
    // Chance wins half. The bar is two and a half of its deviations above that, and a tenth at least.
    let bar = 0.5 + (1.25 / (wins.len() as f32).sqrt()).max(0.1);
    vector::mean(wins) > bar
}
