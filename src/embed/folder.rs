//! Walking a folder, and feeding its pictures to the backbone in batches.

use std::fs;
use std::path::{Path, PathBuf};

use blake3::Hash;
use rayon::prelude::*;
use tch::Device;
use walkdir::WalkDir;

use super::checkpoint::Checkpoint;
use super::layers::Layers;
use super::picture::{self, Fault};
use super::weights::{self, Weights};
use super::{EmbedSettings, Embedded};
use crate::error::{At, Error, Result};
use crate::math::Matrix;
use crate::torch::{Norm, to_matrix};

/// A backbone, ready to run.
struct Embedder {
    layers: Layers,
    fingerprint: String,
    device: Device,
}

impl Embedder {
    fn load(settings: &EmbedSettings, device: Device) -> Result<Self> {
        let (path, bytes) = weights::load(settings)?;
        let weights = Weights::parse(&bytes, &path, settings.backbone, device)?;
        Ok(Self {
            layers: Layers::load(&weights, 0..settings.backbone.blocks() + 1, Norm::Stored)?,
            fingerprint: settings.backbone.fingerprint(&bytes),
            device,
        })
    }

    /// One row for each of the prepared pictures in `pixels`.
    fn embed(&self, pixels: &[u8]) -> Matrix {
        if pixels.is_empty() {
            return Matrix::default();
        }
        to_matrix(&self.layers.apply(picture::batch(pixels, self.device)))
    }
}

/// A readable picture.
struct Picture {
    id: String,
    hash: Hash,
    content: Content,
}

enum Content {
    /// Its row, from the checkpoint.
    Row(Vec<f32>),
    /// Its prepared pixels, which the backbone has yet to see.
    Pixels(Vec<u8>),
}

impl Picture {
    fn load(
        folder: &Path,
        path: &Path,
        checkpoint: Option<&Checkpoint>,
    ) -> std::result::Result<Self, Fault> {
        let parts: Option<Vec<_>> = path
            .strip_prefix(folder)?
            .iter()
            .map(|part| part.to_str())
            .collect();
        let id = parts
            .ok_or("its name is not UTF-8, so it cannot be an id")?
            .join("/");
        let bytes = picture::read(path)?;
        let hash = blake3::hash(&bytes);
        let content = match checkpoint.and_then(|checkpoint| checkpoint.get(&hash)) {
            Some(row) => Content::Row(row.to_vec()),
            None => Content::Pixels(picture::prepare(&bytes, picture::SIDE)?),
        };
        Ok(Self { id, hash, content })
    }
}

/// The files under `folder` in order of path. What cannot be listed goes to `unreadable`.
fn list(folder: &Path, unreadable: &mut Vec<(PathBuf, String)>) -> Result<Vec<PathBuf>> {
    // The walk would take a missing folder, or a file in its place, for one bad entry.
    fs::read_dir(folder).at(folder)?;
    let walk = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    }) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => {
                unreadable.push((error.path().unwrap_or(folder).to_owned(), error.to_string()))
            }
        }
    }
    Ok(files)
}

fn no_pictures(folder: &Path, unreadable: &[(PathBuf, String)]) -> Error {
    let example = unreadable
        .first()
        .map(|(path, cause)| format!(" ({}: {cause})", path.display()));
    Error::in_file(
        folder,
        format!(
            "it holds no readable JPEG, PNG or WebP picture{}",
            example.unwrap_or_default()
        ),
    )
}

/// See [`super::embed_folder`].
pub(crate) fn embed(
    folder: &Path,
    settings: &EmbedSettings,
    checkpoint: Option<&Path>,
    device: Device,
    progress: &dyn Fn(usize, usize),
) -> Result<Embedded> {
    let mut unreadable = Vec::new();
    let files = list(folder, &mut unreadable)?;
    if files.is_empty() {
        return Err(no_pictures(folder, &unreadable));
    }
    let embedder = Embedder::load(settings, device)?;
    let dimension = settings.backbone.dimension();
    let mut checkpoint = checkpoint
        .map(|path| Checkpoint::open(path, &embedder.fingerprint, dimension))
        .transpose()?;

    let mut ids = Vec::new();
    let mut values = Vec::new();
    let mut resumed = 0;
    let mut done = 0;
    for paths in files.chunks(Layers::batch(device)) {
        let loaded: Vec<_> = paths
            .par_iter()
            .map(|path| Picture::load(folder, path, checkpoint.as_ref()))
            .collect();
        let mut pixels = Vec::new();
        for picture in loaded.iter().flatten() {
            if let Content::Pixels(own) = &picture.content {
                pixels.extend_from_slice(own);
            }
        }
        let rows = embedder.embed(&pixels);
        let mut next = 0;
        for (path, picture) in paths.iter().zip(loaded) {
            match picture {
                Ok(Picture {
                    id,
                    content: Content::Row(row),
                    ..
                }) => {
                    values.extend(row);
                    ids.push(id);
                    resumed += 1;
                }
                Ok(Picture { id, hash, .. }) => {
                    if let Some(checkpoint) = &mut checkpoint {
                        checkpoint.add(&hash, rows.row(next))?;
                    }
                    values.extend(rows.row(next));
                    ids.push(id);
                    next += 1;
                }
                Err(cause) => unreadable.push((path.clone(), cause.to_string())),
            }
        }
        done += paths.len();
        progress(done, files.len());
    }
    if ids.is_empty() {
        return Err(no_pictures(folder, &unreadable));
    }
    let labels = ids
        .iter()
        .map(|id| {
            id.split_once('/')
                .map(|(subfolder, _)| subfolder.to_owned())
        })
        .collect();
    let features = Matrix::new(ids.len(), dimension, values);
    Ok(Embedded {
        ids,
        labels,
        features,
        fingerprint: embedder.fingerprint,
        unreadable,
        resumed,
    })
}
