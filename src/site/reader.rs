//! Loads a data set from a table, a matrix, a folder of shards or a folder of pictures.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::data::{self, Data, Dataset, Given, ReadOptions, Source};
use crate::embed::{self, EmbedSettings};
use crate::error::At;
use crate::progress::Progress;
use crate::text::printable;
use crate::torch::DeviceChoice;
use crate::{Error, Result};

/// Everything that says how to read data.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Reader {
    /// How to read tables and matrices.
    pub read: ReadOptions,
    /// Label each picture with the name of its subfolder.
    pub labels_from_folders: bool,
    /// Where libtorch runs.
    pub device: DeviceChoice,
    /// How to embed pictures.
    pub embed: EmbedSettings,
    /// The folder in which each row's id is the path of its picture, for the review to show.
    pub pictures: Option<PathBuf>,
}

impl Reader {
    /// Reads `data` and applies the label files.
    pub fn load(
        &self,
        data: &Path,
        labels: &[PathBuf],
        progress: &dyn Progress,
    ) -> Result<Dataset> {
        self.take(
            &Data::Path(data.to_owned()),
            &Given::in_files(labels.to_vec()),
            progress,
        )
    }

    /// The same for rows and labels that may be in memory.
    pub fn take(&self, data: &Data, given: &Given, progress: &dyn Progress) -> Result<Dataset> {
        if let Data::Path(folder) = data
            && data::holds_pictures(folder)
        {
            return self
                .embed_pictures(folder, None, progress)?
                .with_given(given, &self.read);
        }
        progress.phase("Reading");
        let mut dataset = data::read_given(data, given, &self.read)?;
        if let Some(folder) = &self.pictures {
            dataset.pictures = Some(std::path::absolute(folder).at(folder)?);
        }
        Ok(dataset)
    }

    /// Embeds the pictures in `folder`, resuming from `checkpoint` if there is one.
    pub fn embed_pictures(
        &self,
        folder: &Path,
        checkpoint: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Dataset> {
        if folder.is_dir() && !data::has_pictures(folder) {
            return Err(Error::in_file(
                folder,
                "it holds no readable JPEG, PNG or WebP picture",
            ));
        }
        let device = self.device.open()?;
        progress.phase(&format!("Embedding pictures on {device}"));
        let embedded =
            embed::embed_folder(folder, &self.embed, checkpoint, device, &|done, total| {
                progress.advance(done, total)
            })?;
        let unreadable = |(path, cause): &(PathBuf, String)| {
            printable(&format!("left out {}: {cause}", path.display()))
        };
        let unlabelled = Dataset::with_ids(embedded.features.into(), embedded.ids);
        Ok(Dataset {
            source: Source::at(folder),
            labels: if self.labels_from_folders {
                embedded.labels
            } else {
                unlabelled.labels
            },
            extractor: Some(embedded.fingerprint),
            pictures: std::path::absolute(folder).ok(),
            notes: embedded.unreadable.iter().map(unreadable).collect(),
            ..unlabelled
        })
    }
}
