//! The tables in an output folder: labels and candidates.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::OutputOptions;
use crate::error::At;
use crate::labeller::Belief;
use crate::store::Output;
use crate::text::to_spreadsheet;
use crate::{Error, Result};

/// The individuals listed for each row.
const CANDIDATES: usize = 5;

/// Where a row's label came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A person gave it.
    Given,
    /// It was inferred.
    Inferred,
    /// It was inferred, and only peers had labelled its class.
    Peer,
    /// There is none, as the confidence was below the user's minimum.
    Doubtful,
}

impl Origin {
    /// How `labels.csv` writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Given => "given",
            Self::Inferred => "inferred",
            Self::Peer => "peer",
            Self::Doubtful => "doubtful",
        }
    }
}

/// One line of `labels.csv`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict<'a> {
    /// The row's id.
    pub id: &'a str,
    /// Its label, which is empty if it is doubtful.
    pub label: &'a str,
    /// The chance that the label is right.
    pub confidence: f32,
    /// Where it came from.
    pub origin: Origin,
}

impl<'a> Verdict<'a> {
    /// A label that a person gave.
    pub(super) fn given(id: &'a str, label: &'a str) -> Self {
        Self {
            id,
            label,
            confidence: 1.0,
            origin: Origin::Given,
        }
    }

    /// An inferred label, which is left out if its confidence is below `least`.
    pub(super) fn inferred(id: &'a str, label: &'a str, confidence: f32, least: f32) -> Self {
        // The confidence is compared as it is written.
        let confidence = (confidence * 1000.0).round() / 1000.0;
        let (label, origin) = if confidence < least {
            ("", Origin::Doubtful)
        } else {
            (label, Origin::Inferred)
        };
        Self {
            id,
            label,
            confidence,
            origin,
        }
    }
}

pub(super) fn write_line<'a>(
    table: &mut csv::Writer<impl Write>,
    fields: impl IntoIterator<Item = &'a str>,
) -> io::Result<()> {
    fields
        .into_iter()
        .try_for_each(|field| table.write_field(to_spreadsheet(field).as_bytes()))?;
    Ok(table.write_record(None::<&[u8]>)?)
}

/// Writes `labels.csv`, and if asked `labels.parquet` and `candidates.csv`, a batch of rows at a time.
pub(super) struct VerdictWriter {
    folder: PathBuf,
    labels: csv::Writer<File>,
    parquet: Option<ArrowWriter<File>>,
    candidates: Option<csv::Writer<File>>,
}

fn batch(verdicts: &[Verdict]) -> std::result::Result<RecordBatch, arrow_schema::ArrowError> {
    let labels = verdicts
        .iter()
        .map(|verdict| Some(verdict.label).filter(|label| !label.is_empty()));
    RecordBatch::try_from_iter_with_nullable([
        (
            "id",
            Arc::new(StringArray::from_iter_values(
                verdicts.iter().map(|verdict| verdict.id),
            )) as ArrayRef,
            false,
        ),
        ("label", Arc::new(labels.collect::<StringArray>()), true),
        (
            "confidence",
            Arc::new(Float32Array::from_iter_values(
                verdicts.iter().map(|verdict| verdict.confidence),
            )),
            false,
        ),
        (
            "origin",
            Arc::new(StringArray::from_iter_values(
                verdicts.iter().map(|verdict| verdict.origin.name()),
            )),
            false,
        ),
    ])
}

impl VerdictWriter {
    /// Starts the tables in `subfolder` of `output`.
    pub(crate) fn begin(
        output: &Output,
        subfolder: &str,
        options: &OutputOptions,
        identities: bool,
    ) -> Result<Self> {
        let begin = |folder: &Path| -> io::Result<Self> {
            let table = |name: &str, header: &[String]| -> io::Result<csv::Writer<File>> {
                let mut table = csv::Writer::from_writer(File::create(folder.join(name))?);
                table.write_record(header)?;
                Ok(table)
            };
            let ranks = (1..=CANDIDATES)
                .flat_map(|rank| [format!("candidate_{rank}"), format!("score_{rank}")]);
            let parquet = || {
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .build();
                let schema = batch(&[]).map_err(io::Error::other)?.schema();
                ArrowWriter::try_new(
                    File::create(folder.join("labels.parquet"))?,
                    schema,
                    Some(properties),
                )
                .map_err(io::Error::other)
            };
            Ok(Self {
                labels: table(
                    "labels.csv",
                    &["id", "label", "confidence", "origin"].map(String::from),
                )?,
                parquet: options.parquet.then(parquet).transpose()?,
                candidates: identities
                    .then(|| {
                        table(
                            "candidates.csv",
                            &["id".into()].into_iter().chain(ranks).collect::<Vec<_>>(),
                        )
                    })
                    .transpose()?,
                folder: folder.to_owned(),
            })
        };
        output.within(subfolder, |folder| begin(folder).at(folder))
    }

    /// Adds rows to the labels.
    pub(crate) fn write(&mut self, verdicts: &[Verdict]) -> Result<()> {
        for Verdict {
            id,
            label,
            confidence,
            origin,
        } in verdicts
        {
            write_line(
                &mut self.labels,
                [
                    id,
                    label,
                    format!("{confidence:.3}").as_str(),
                    origin.name(),
                ],
            )
            .at(&self.folder)?;
        }
        let Some(parquet) = &mut self.parquet else {
            return Ok(());
        };
        batch(verdicts)
            .map_err(Into::into)
            .and_then(|batch| parquet.write(&batch))
            .map_err(|error| Error::in_file(&self.folder, error))
    }

    /// Adds a row's best individuals to the candidates, if they are being written.
    pub(crate) fn write_candidates(
        &mut self,
        id: &str,
        belief: &Belief,
        classes: &[String],
    ) -> Result<()> {
        let Some(table) = &mut self.candidates else {
            return Ok(());
        };
        let named = belief
            .candidates()
            .iter()
            .filter_map(|c| Some([classes[c.label.class()?].clone(), format!("{:.4}", c.score)]));
        let fields: Vec<String> = named
            .chain(std::iter::repeat_with(Default::default))
            .take(CANDIDATES)
            .flatten()
            .collect();
        write_line(
            table,
            [id].into_iter().chain(fields.iter().map(String::as_str)),
        )
        .at(&self.folder)
    }

    /// Completes the files.
    pub(crate) fn finish(mut self) -> Result<()> {
        self.labels
            .flush()
            .and(self.candidates.as_mut().map_or(Ok(()), csv::Writer::flush))
            .at(&self.folder)?;
        self.parquet
            .map(ArrowWriter::close)
            .transpose()
            .map(drop)
            .map_err(|error| Error::in_file(&self.folder, error))
    }
}
