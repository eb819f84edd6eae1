//! Writes one site's output folder.

use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;
use serde::Deserialize;

use super::{Summary, VerdictWriter, html, review};
use crate::cda::Belief;
use crate::data::NpyWriter;
use crate::site::Finished;
use crate::store::Output;
use crate::{Error, Result};

/// Rows of `labels.csv` that are made at a time.
const BATCH: usize = 1 << 16;

/// What to write.
#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[command(next_help_heading = "Output")]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct OutputOptions {
    /// Leave a row's label empty if its confidence is below this, from 0 to 1
    #[arg(long, default_value_t, value_name = "P")]
    pub min_confidence: f32,
    /// Write labels.parquet too
    #[arg(long)]
    pub parquet: bool,
}

impl OutputOptions {
    /// Checks the options' ranges.
    pub fn check(&self) -> Result<()> {
        match self.min_confidence {
            0.0..=1.0 => Ok(()),
            other => Err(Error::Input(format!("--min-confidence is {other}; it must be from 0 to 1"))),
        }
    }
}

/// Refuses, before any work, a folder that the results could not go to. Each site's go in one of `subfolders`.
pub fn check_folder(target: &Path, subfolders: &[&str], options: &OutputOptions) -> Result<()> {
    let files = [
        "labels.csv",
        "review.csv",
        "aligned.npy",
        "report.html",
        "summary.json",
        "model/manifest.json",
        "model/model.safetensors",
    ];
    let paths: Vec<_> = subfolders.iter().flat_map(|folder| files.map(|file| Path::new(folder).join(file))).collect();
    options.check().and_then(|()| Output::check(target, &paths))
}

/// Every row, prepared and mapped into the space that the two sites share.
fn write_aligned(finished: &Finished, writer: &mut dyn Write) -> io::Result<()> {
    let survey = &finished.site.survey;
    let align = |rows: &std::ops::Range<usize>| {
        let prepared = survey.transform.apply(survey.features.select(rows.clone()));
        finished.labelling.lesson.map.apply(prepared.directions_from(&survey.centre))
    };
    let mut file = NpyWriter::begin(writer, survey.features.rows(), survey.centre.len())?;
    for blocks in survey.features.blocks().chunks(4) {
        blocks.par_iter().map(align).collect::<Vec<_>>().iter().try_for_each(|rows| file.write(rows))?;
    }
    Ok(())
}

fn write_labels(finished: &Finished, output: &Output, subfolder: &str, options: &OutputOptions) -> Result<()> {
    let (dataset, labelling) = (finished.site.dataset, &finished.labelling);
    let mut writer = VerdictWriter::begin(output, subfolder, options, labelling.model.identities)?;
    for first in (0..dataset.rows()).step_by(BATCH) {
        let rows = first..dataset.rows().min(first + BATCH);
        writer.write(&rows.map(|row| finished.verdict(row, options.min_confidence)).collect::<Vec<_>>())?;
    }
    for (row, id) in dataset.ids.iter().enumerate().filter(|_| labelling.model.identities) {
        let given = labelling.given[row].map(Belief::certain);
        writer.write_candidates(id, given.as_ref().unwrap_or(&labelling.beliefs[row]), &labelling.model.classes)?;
    }
    writer.finish()
}

/// Writes the site's results into `subfolder` of `output`.
pub fn write_folder(
    finished: &Finished,
    peer: &str,
    output: &Output,
    subfolder: &str,
    options: &OutputOptions,
) -> Result<Summary> {
    let path = |name: &str| Path::new(subfolder).join(name);
    let summary = Summary::new(finished, peer, options.min_confidence);
    let the_rest = || {
        write_labels(finished, output, subfolder, options)?;
        output.write(path("review.csv"), |file| review::write_review(finished, file))?;
        output.within(path("model"), |folder| finished.labelling.model.save(folder))?;
        let page = html::render(finished, &summary)?;
        output.write(path("report.html"), |file| file.write_all(page.as_bytes()))?;
        output.write_json(path("summary.json"), &summary)
    };
    let (aligned, rest) =
        rayon::join(|| output.write(path("aligned.npy"), |file| write_aligned(finished, file)), the_rest);
    aligned.and(rest).map(|()| summary)
}
