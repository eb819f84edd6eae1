//! The rows of an unfinished embedding, kept so that it can resume.
//!
//! After two lines of text, a signature and the fingerprint, the file is records of one size: the hash of a
//! picture's bytes, its row as little-endian `f32`, and a hash of both.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use blake3::{Hash, OUT_LEN};

use crate::error::{At, Error, Result};

const SIGNATURE: &str = "colabel embedding checkpoint 1\n";

/// An open checkpoint file.
pub(crate) struct Checkpoint {
    file: File,
    path: PathBuf,
    rows: HashMap<Hash, Vec<f32>>,
}

impl Checkpoint {
    /// Opens or creates the file. Rows of another fingerprint are dropped, and so is a damaged end.
    pub(crate) fn open(path: &Path, fingerprint: &str, dimension: usize) -> Result<Self> {
        let mut file = File::options()
            .read(true)
            .write(true)
            .truncate(false)
            .create(true)
            .open(path)
            .at(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).at(path)?;
        if !bytes.starts_with(SIGNATURE.as_bytes()) && !SIGNATURE.as_bytes().starts_with(&bytes) {
            return Err(Error::in_file(
                path,
                "this is not a checkpoint that colabel wrote; move it away",
            ));
        }
        let header = format!("{SIGNATURE}{fingerprint}\n");
        let size = OUT_LEN + dimension * size_of::<f32>() + OUT_LEN;
        let rows: Vec<_> = match bytes.strip_prefix(header.as_bytes()) {
            Some(records) => records.chunks_exact(size).map_while(parse).collect(),
            None => {
                file.set_len(0)
                    .and_then(|()| file.rewind())
                    .and_then(|()| file.write_all(header.as_bytes()))
                    .at(path)?;
                Vec::new()
            }
        };
        file.set_len((header.len() + rows.len() * size) as u64)
            .and_then(|()| file.seek(SeekFrom::End(0)))
            .at(path)?;
        Ok(Self {
            file,
            path: path.to_owned(),
            rows: rows.into_iter().collect(),
        })
    }

    /// The row that an earlier run made from the picture with this hash.
    pub(crate) fn get(&self, picture: &Hash) -> Option<&[f32]> {
        self.rows.get(picture).map(Vec::as_slice)
    }

    /// Appends a row. It is not synced: a row lost to a power cut is only computed again.
    pub(crate) fn add(&mut self, picture: &Hash, row: &[f32]) -> Result<()> {
        let mut record = picture.as_bytes().to_vec();
        record.extend(row.iter().flat_map(|value| value.to_le_bytes()));
        record.extend(*blake3::hash(&record).as_bytes());
        self.file.write_all(&record).at(&self.path)
    }
}

fn parse(record: &[u8]) -> Option<(Hash, Vec<f32>)> {
    let (body, check) = record.split_last_chunk::<OUT_LEN>()?;
    let (picture, row) = body.split_first_chunk::<OUT_LEN>()?;
    let row = row
        .as_chunks()
        .0
        .iter()
        .map(|&value| f32::from_le_bytes(value));
    (blake3::hash(body) == *check).then(|| (Hash::from_bytes(*picture), row.collect()))
}
