//! How much a cell's mean shows of its rows.

use serde::Serialize;

use crate::math::{Matrix, Neighbours, Subspace, vector};
use crate::privacy::{Release, Survey};

/// Rows that are compared with their cells.
const SAMPLE: usize = 2000;

/// The cosine between a row and its cell's mean, both taken from the site's centre. At 1 the mean shows the row.
#[derive(Debug, Serialize)]
pub(super) struct Resemblance {
    /// The median over rows.
    pub median: f32,
    /// The 95th percentile.
    pub high: f32,
    /// The largest.
    pub highest: f32,
    /// How often a peer that holds two rows and every cell's mean picks the one that is here over one that is not, by the
    /// whitened cosine with the nearest mean. Guessing gets a half.
    pub told_apart: f32,
}

/// `offsets` with every wide direction shrunk to the middle one. What rows share then counts for little, and what is a
/// row's own for much.
fn flattened(mut offsets: Matrix, subspace: &Subspace) -> Matrix {
    let middle = vector::median(subspace.variances.iter().copied()).unwrap_or(0.0);
    let mut excess = subspace.coordinates(&offsets);
    for row in excess.iter_mut() {
        for (value, &variance) in row.iter_mut().zip(&subspace.variances) {
            *value *= 1.0 - (middle / variance.max(1e-12)).min(1.0).sqrt();
        }
    }
    offsets.add_scaled(-1.0, &excess.times(&subspace.axes));
    offsets
}

/// See [`Resemblance::told_apart`]. Each of `rows` is in the cell that `homes` gives, of `means` and `sizes`.
fn told_apart(rows: &Matrix, homes: &[usize], means: &Matrix, sizes: &[u32]) -> f32 {
    let [queries, cells] = [rows, means].map(|offsets| offsets.clone().normalised());
    let others = Neighbours::search(&queries, &cells, 1, |row, cell| cell != homes[row]).0;
    let mut if_here = Vec::new();
    let mut if_absent = Vec::new();
    for ((row, &home), other) in rows.iter().zip(homes).zip(others) {
        let to_other = other.first().map_or(0.0, |other| other.similarity);
        let mut without = means.row(home).to_vec();
        vector::add_scaled(&mut without, -1.0 / sizes[home] as f32, row);
        let to_rest = if sizes[home] > 1 {
            vector::cosine(row, &without)
        } else {
            0.0
        };
        if_here.push(vector::cosine(row, means.row(home)).max(to_other));
        if_absent.push(to_rest.max(to_other));
    }
    if_absent.sort_unstable_by(f32::total_cmp);
    let beaten = |cosine: &f32| if_absent.partition_point(|other| other < cosine) as f32;
    vector::mean(if_here.iter().map(beaten)) / if_absent.len().max(1) as f32
}

impl Resemblance {
    pub(super) fn of(survey: &Survey, release: &Release) -> Self {
        let placed = (survey.order.iter())
            .filter_map(|&row| Some((row, release.cell_of_row[row as usize]? as usize)));
        let (rows, homes): (Vec<u32>, Vec<usize>) = placed.take(SAMPLE).unzip();
        let frame = &survey.frame;
        let means = frame.centred(frame.transform.scaled_means(release.table.means().clone()));
        let rows = frame.offsets(survey.raw(&rows));
        let cosines: Vec<f32> = rows
            .iter()
            .zip(&homes)
            .map(|(row, &home)| vector::cosine(row, means.row(home)))
            .collect();
        let [median, high, highest] = [0.5, 0.95, 1.0]
            .map(|share| vector::quantile(cosines.iter().copied(), share).unwrap_or(0.0));
        let [rows, means] = [rows, means].map(|offsets| flattened(offsets, &frame.subspace));
        Self {
            median,
            high,
            highest,
            told_apart: told_apart(&rows, &homes, &means, release.table.sizes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::rng;

    #[test]
    fn a_row_is_found_in_a_mean_of_few_rows_and_many_columns() {
        let found = |width: usize, size: usize| {
            let rows = Matrix::gaussian(1000, width, &mut rng(0));
            let homes: Vec<usize> = (0..1000).map(|row| row / size).collect();
            let means = (0..1000)
                .step_by(size)
                .map(|first| rows.mean_of(first..first + size));
            told_apart(
                &rows,
                &homes,
                &Matrix::from_rows(width, means),
                &vec![size as u32; 1000],
            )
        };
        assert!(found(500, 10) > 0.99);
        assert!(found(10, 200) < 0.6);
    }
}
