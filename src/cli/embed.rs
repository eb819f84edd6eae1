//! `embed`.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Console;
use crate::data::{Extractor, NpyWriter};
use crate::embed::EmbedSettings;
use crate::error::At;
use crate::site::Reader;
use crate::store::replace_file;
use crate::text::{counted, printable, to_spreadsheet};
use crate::torch::DeviceChoice;
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Embed {
    /// A folder of JPEG, PNG and WebP pictures, which may have subfolders
    folder: PathBuf,
    /// The matrix to write; FILE.csv beside it gets the ids and labels
    #[arg(long, value_name = "FILE.npy")]
    out: PathBuf,
    /// Label each picture with the name of its subfolder
    #[arg(long)]
    labels_from_folders: bool,
    /// Where libtorch runs
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
    #[command(flatten)]
    settings: EmbedSettings,
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

impl Embed {
    /// People type their labels into FILE.csv, so only a file that is still as colabel wrote it may be replaced.
    fn check(&self, files: [&Path; 2]) -> Result<()> {
        if self.out.extension().is_none_or(|ending| ending != "npy") {
            return Err(Error::in_file(&self.out, "--out must end in .npy"));
        }
        let written = Extractor::read(&self.out)?.map(|record| record.written).unwrap_or_default();
        for path in files.into_iter().filter(|path| path.exists()) {
            if !written.contains(&hash(&std::fs::read(path).at(path)?)) {
                return Err(Error::in_file(
                    path,
                    "colabel did not write this file, or it was edited since; move it or choose another --out",
                ));
            }
        }
        std::fs::create_dir_all(self.out.with_file_name("")).at(&self.out)
    }

    pub fn run(self, console: &Console) -> Result<()> {
        let (device, table, checkpoint) =
            (self.device.open()?, self.out.with_extension("csv"), self.out.with_extension("partial"));
        self.check([&self.out, &table])?;
        let reader = Reader {
            labels_from_folders: self.labels_from_folders,
            device: self.device,
            embed: self.settings,
            ..Reader::default()
        };
        let dataset = reader.embed_pictures(&self.folder, Some(&checkpoint), console)?;

        let (mut matrix, mut lines) = (Vec::new(), csv::Writer::from_writer(Vec::new()));
        let mut encode = || -> std::io::Result<()> {
            NpyWriter::begin(matrix.by_ref(), dataset.rows(), dataset.features.dimension())?
                .write(&dataset.features.to_matrix())?;
            lines.write_record(["id", "label"])?;
            for (id, label) in dataset.ids.iter().zip(&dataset.labels) {
                lines
                    .write_record([id, label.as_deref().unwrap_or("")].map(|text| to_spreadsheet(text).into_owned()))?;
            }
            lines.flush()
        };
        encode().at(&self.out)?;
        // The record goes first and keeps the earlier hashes, so a crash between the files leaves each replaceable.
        let earlier = Extractor::read(&self.out)?.into_iter().flat_map(|record| record.written.into_iter().take(2));
        let record = Extractor {
            version: Extractor::VERSION,
            fingerprint: dataset.extractor.clone().unwrap_or_default(),
            folder: dataset.pictures.clone().unwrap_or_default(),
            written: [hash(&matrix), hash(lines.get_ref())].into_iter().chain(earlier).collect(),
        };
        let text = serde_json::to_vec_pretty(&record).map_err(|error| Error::in_file(&self.folder, error))?;
        replace_file(&Extractor::beside(&self.out), &text)?;
        replace_file(&self.out, &matrix).and_then(|()| replace_file(&table, lines.get_ref()))?;
        std::fs::remove_file(&checkpoint).at(&checkpoint)?;

        let notes: String = dataset.notes.iter().map(|note| format!("Note: {note}\n")).collect();
        let files = printable(&format!("{} and {}", self.out.display(), table.display()));
        console.summarise(
            format!("Embedded {} on {device}\n{notes}Wrote {files}\n", counted(dataset.rows(), "picture")),
            &json!({"rows": dataset.rows(), "device": device.to_string(), "fingerprint": record.fingerprint, "notes": dataset.notes}),
        )
    }
}
