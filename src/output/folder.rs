//! Writes one site's output folder.

use std::path::Path;

use serde::Deserialize;

use super::aligned::write_aligned;
use super::discovered::write_discovered;
use super::tables::VerdictWriter;
use super::{Finished, Summary, page, review};
use crate::progress::{Progress, Silent};
use crate::store::Output;
use crate::{Error, Result};

/// The files of every result.
pub(crate) const RESULT_FILES: [&str; 8] = [
    "labels.csv",
    "review.csv",
    "discovered.csv",
    "aligned.npy",
    "report.html",
    "summary.json",
    "model/manifest.json",
    "model/model.safetensors",
];
/// Rows of `labels.csv` that are made at a time.
const BATCH: usize = 1 << 16;

/// What to write.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct OutputOptions {
    /// Leave a row's label empty if its confidence is below this, from 0 to 1.
    pub min_confidence: f32,
    /// Write labels.parquet too.
    pub parquet: bool,
}

impl OutputOptions {
    /// Checks the options' ranges.
    pub fn check(&self) -> Result<()> {
        match self.min_confidence {
            0.0..=1.0 => Ok(()),
            other => Err(Error::Input(format!(
                "`min_confidence` is {other}; it must be from 0 to 1"
            ))),
        }
    }
}

/// Refuses, before any work, a folder that the results could not go to. Each site's go in one of `subfolders`.
pub(crate) fn check_folder(
    target: &Path,
    subfolders: &[&str],
    options: &OutputOptions,
) -> Result<()> {
    options.check()?;
    let paths = subfolders
        .iter()
        .flat_map(|folder| RESULT_FILES.map(|file| Path::new(folder).join(file)));
    Output::check(target, &paths.collect::<Vec<_>>())
}

/// Moves an output into place, and says where any edited files went.
pub(crate) fn finish(output: Output, progress: &dyn Progress) -> Result<()> {
    for kept in output.finish()? {
        progress.warn(&format!(
            "A file that you had edited is kept as {}",
            kept.display()
        ));
    }
    Ok(())
}

fn write_labels(
    finished: &Finished,
    output: &Output,
    subfolder: &str,
    options: &OutputOptions,
    progress: &dyn Progress,
) -> Result<()> {
    let dataset = &finished.rows.dataset;
    let labelling = &finished.labelling;
    let mut writer = VerdictWriter::begin(output, subfolder, options, labelling.model.identities)?;
    for first in (0..dataset.rows()).step_by(BATCH) {
        progress.may_stop();
        let rows = first..dataset.rows().min(first + BATCH);
        writer.write(
            &rows
                .map(|row| finished.verdict(row, options.min_confidence))
                .collect::<Vec<_>>(),
        )?;
    }
    for (row, id) in dataset
        .ids
        .iter()
        .enumerate()
        .filter(|_| labelling.model.identities)
    {
        writer.write_candidates(id, &finished.belief(row), &labelling.model.classes)?;
    }
    writer.finish()
}

/// Writes the site's results into `subfolder` of `output`, with the summary that [`Summary::new`] gives for `peer`.
pub fn write_folder(
    finished: &Finished,
    peer: &str,
    output: &Output,
    subfolder: &str,
    options: &OutputOptions,
) -> Result<Summary> {
    let summary = Summary::new(finished, peer, options.min_confidence);
    write_files(finished, &summary, output, subfolder, options, &Silent)?;
    Ok(summary)
}

/// Writes every file of a result.
pub(crate) fn write_files(
    finished: &Finished,
    summary: &Summary,
    output: &Output,
    subfolder: &str,
    options: &OutputOptions,
    progress: &dyn Progress,
) -> Result<()> {
    let folder = Path::new(subfolder);
    let least = options.min_confidence;
    let write_page = || {
        let page = page::as_file(finished, summary, least)?;
        output.write(folder.join("report.html"), |file| {
            file.write_all(page.as_bytes())
        })
    };
    let write_tables = || {
        write_labels(finished, output, subfolder, options, progress)?;
        output.write(folder.join("review.csv"), |file| {
            review::write_review(finished, file)
        })?;
        output.write(folder.join("discovered.csv"), |file| {
            write_discovered(finished, least, file)
        })?;
        output.within(folder.join("model"), |folder| finished.model().save(folder))?;
        output.write_json(folder.join("summary.json"), summary)
    };
    let write_rows = || {
        output.write(folder.join("aligned.npy"), |file| {
            write_aligned(finished, file, progress)
        })
    };
    // The page takes longest for few rows, and the aligned rows for many.
    let (page, (rows, tables)) = rayon::join(write_page, || rayon::join(write_rows, write_tables));
    rows.and(tables).and(page)?;
    finished.dataset().features.check_unchanged()
}
