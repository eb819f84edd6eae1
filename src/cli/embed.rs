//! `embed`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Console;
use super::flags::PictureFlags;
use crate::data::{Extractor, write_npy_header, write_npy_rows};
use crate::error::At;
use crate::site::Reader;
use crate::store::replace_file;
use crate::text::{counted, printable, to_spreadsheet};
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Embed {
    /// A folder of JPEG, PNG and WebP pictures, which may have subfolders
    folder: PathBuf,
    /// The matrix to write; FILE.csv beside it gets the ids and labels
    #[arg(long, value_name = "FILE.npy")]
    out: PathBuf,
    #[command(flatten)]
    pictures: PictureFlags,
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

/// People type their labels into FILE.csv, so only a file that is still as colabel wrote it may be replaced.
fn check(matrix: &Path, table: &Path) -> Result<()> {
    if matrix.extension().is_none_or(|ending| ending != "npy") {
        return Err(Error::in_file(matrix, "--out must end in .npy"));
    }
    let written = Extractor::read(matrix)?
        .map(|record| record.written)
        .unwrap_or_default();
    for path in [matrix, table].into_iter().filter(|path| path.exists()) {
        if !written.contains(&hash(&std::fs::read(path).at(path)?)) {
            return Err(Error::in_file(
                path,
                "colabel did not write this file, or it was edited since; move it or choose another --out",
            ));
        }
    }
    std::fs::create_dir_all(matrix.with_file_name("")).at(matrix)
}

impl Embed {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let reader = Reader::from(self.pictures);
        let table = self.out.with_extension("csv");
        let checkpoint = self.out.with_extension("partial");
        check(&self.out, &table)?;
        let dataset = reader.embed_pictures(&self.folder, Some(&checkpoint), console)?;
        let device = reader.device.open()?;

        let mut matrix = Vec::new();
        let mut lines = csv::Writer::from_writer(Vec::new());
        let mut encode = || -> std::io::Result<()> {
            write_npy_header(&mut matrix, dataset.rows(), dataset.features.dimension())?;
            write_npy_rows(&mut matrix, &dataset.features.to_matrix())?;
            lines.write_record(["id", "label"])?;
            for (id, label) in dataset.ids.iter().zip(&dataset.labels) {
                lines.write_record(
                    [id, label.as_deref().unwrap_or("")]
                        .map(|text| to_spreadsheet(text).into_owned()),
                )?;
            }
            lines.flush()
        };
        encode().at(&self.out)?;
        // The record goes first and keeps the earlier hashes, so a crash between the files leaves each replaceable.
        let earlier = Extractor::read(&self.out)?
            .into_iter()
            .flat_map(|record| record.written.into_iter().take(2));
        let record = Extractor {
            version: Extractor::VERSION,
            fingerprint: dataset.extractor.clone().unwrap_or_default(),
            folder: dataset.pictures.clone().unwrap_or_default(),
            written: [hash(&matrix), hash(lines.get_ref())]
                .into_iter()
                .chain(earlier)
                .collect(),
        };
        let text = serde_json::to_vec_pretty(&record)
            .map_err(|error| Error::in_file(&self.folder, error))?;
        replace_file(&Extractor::beside(&self.out), &text)?;
        replace_file(&self.out, &matrix).and_then(|()| replace_file(&table, lines.get_ref()))?;
        std::fs::remove_file(&checkpoint).at(&checkpoint)?;

        let notes: String = dataset
            .notes
            .iter()
            .map(|note| format!("Note: {note}\n"))
            .collect();
        let files = printable(&format!("{} and {}", self.out.display(), table.display()));
        console.summarise(
            format!("Embedded {} on {device}\n{notes}Wrote {files}\n", counted(dataset.rows(), "picture")),
            &json!({"rows": dataset.rows(), "device": device.to_string(), "fingerprint": record.fingerprint, "notes": dataset.notes}),
        )
    }
}
