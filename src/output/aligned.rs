//! `aligned.npy`: every row, prepared and mapped into the space that the sites share.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::Finished;
use crate::Result;
use crate::data::{Dataset, write_npy_header, write_npy_rows};
use crate::math::Matrix;
use crate::progress::Progress;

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

/// Makes the aligned form of any of a result's rows.
struct Aligner<'a> {
    finished: &'a Finished,
    folding: Option<Folding>,
    axes: Matrix,
}

impl<'a> Aligner<'a> {
    fn new(finished: &'a Finished) -> Self {
        let folding = Folding::of(finished.dataset());
        let axes = &finished.rows.survey.frame.subspace.axes;
        Self {
            axes: folding
                .as_ref()
                .map_or_else(|| axes.clone(), |folding| folding.apply(axes)),
            finished,
            folding,
        }
    }

    fn rows(&self, rows: Range<usize>) -> Matrix {
        let survey = &self.finished.rows.survey;
        let rows: Vec<u32> = rows.map(|row| row as u32).collect();
        let moves = survey
            .frame
            .moves(&survey.coordinates(&rows), &self.finished.labelling.map);
        let mut offsets = survey.frame.offsets(survey.raw(&rows));
        if let Some(folding) = &self.folding {
            offsets = folding.apply(&offsets);
        }
        offsets.add_scaled(1.0, &moves.times(&self.axes));
        offsets.normalised()
    }
}

impl Finished {
    /// The columns of `aligned.npy`.
    pub fn aligned_width(&self) -> usize {
        Aligner::new(self).axes.cols()
    }

    /// Writes the rows of `aligned.npy` to `target`, one after another.
    ///
    /// # Panics
    ///
    /// Unless `target` has [`Finished::aligned_width`] values for each row.
    pub fn align_into(&self, target: &mut [f32], progress: &dyn Progress) -> Result<()> {
        progress.phase("Aligning");
        let aligner = Aligner::new(self);
        let features = &self.dataset().features;
        assert_eq!(target.len(), features.rows() * aligner.axes.cols());
        let blocks = features.blocks();
        let done = AtomicUsize::new(0);
        let parts = target.par_chunks_mut(blocks[0].len() * aligner.axes.cols());
        parts.zip(blocks).for_each(|(part, rows)| {
            progress.advance(
                done.fetch_add(rows.len(), Ordering::Relaxed),
                features.rows(),
            );
            part.copy_from_slice(aligner.rows(rows).values());
        });
        features.check_unchanged()
    }
}

pub(super) fn write_aligned(
    finished: &Finished,
    file: &mut dyn Write,
    progress: &dyn Progress,
) -> io::Result<()> {
    let aligner = Aligner::new(finished);
    let features = &finished.dataset().features;
    write_npy_header(file, features.rows(), aligner.axes.cols())?;
    // A few blocks at a time keep every thread busy and little in memory.
    for blocks in features.blocks().chunks(4) {
        progress.may_stop();
        let aligned: Vec<Matrix> = blocks
            .par_iter()
            .map(|rows| aligner.rows(rows.clone()))
            .collect();
        aligned
            .iter()
            .try_for_each(|rows| write_npy_rows(file, rows))?;
    }
    Ok(())
}
