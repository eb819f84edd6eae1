//! `aligned.npy`: every row, prepared and mapped into the space that the sites share.

use std::io::{self, Write};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::Finished;
use crate::data::{Dataset, write_npy_header, write_npy_rows};
use crate::math::Matrix;

/// The columns that wider sparse rows are folded into. Cosines then change by about 0.03.
const FOLDED: usize = 1024;

/// Adds each feature to one of a few columns, with a sign. Both depend only on its name, so every site folds alike.
struct Folding(Vec<(usize, f32)>);

impl Folding {
    /// Centred rows are dense, so a sparse matrix of genes would otherwise fill the disk.
    fn of(dataset: &Dataset) -> Option<Self> {
        let dimension = dataset.features.dimension();
        let target = |column: usize| {
            let name = dataset
                .columns
                .as_ref()
                .and_then(|columns| columns.names.get(column).cloned());
            let hash = xxh3_64(name.unwrap_or_else(|| column.to_string()).as_bytes());
            (
                (hash >> 1) as usize % FOLDED,
                if hash & 1 == 0 { 1.0 } else { -1.0 },
            )
        };
        (dataset.features.is_sparse() && dimension > 2 * FOLDED)
            .then(|| Self((0..dimension).map(target).collect()))
    }

    fn apply(&self, rows: &Matrix) -> Matrix {
        let mut folded = Matrix::zeros(rows.rows(), FOLDED);
        for (folded, row) in folded.iter_mut().zip(rows.iter()) {
            for (&(column, sign), value) in self.0.iter().zip(row) {
                folded[column] += sign * value;
            }
        }
        folded
    }
}

pub(super) fn write_aligned(finished: &Finished, file: &mut dyn Write) -> io::Result<()> {
    let survey = &finished.rows.survey;
    let frame = &survey.frame;
    let folding = Folding::of(finished.dataset());
    let fold = |rows: Matrix| match &folding {
        Some(folding) => folding.apply(&rows),
        None => rows,
    };
    let axes = fold(frame.subspace.axes.clone());
    write_npy_header(file, survey.features.rows(), axes.cols())?;
    // A few blocks at a time keep every thread busy and little in memory.
    for blocks in survey.features.blocks().chunks(4) {
        let aligned: Vec<Matrix> = (blocks.par_iter())
            .map(|rows| {
                let rows: Vec<u32> = rows.clone().map(|row| row as u32).collect();
                let moves = frame.moves(&survey.coordinates(&rows), &finished.labelling.map.w);
                let mut offsets = fold(frame.offsets(survey.raw(&rows)));
                offsets.add_scaled(1.0, &moves.times(&axes));
                offsets.normalised()
            })
            .collect();
        aligned
            .iter()
            .try_for_each(|rows| write_npy_rows(file, rows))?;
    }
    Ok(())
}
