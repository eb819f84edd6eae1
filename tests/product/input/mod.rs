//! Files as people save them give the rows of a clean file, or a message that names the cause.

mod folders;
mod labels;
mod limits;
mod matrices;
mod parquet;
mod sparse;
mod tables;
mod workbooks;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use colabel::data::{self, Dataset, ReadOptions};

pub use self::parquet::{lists, save_parquet};

const CLEAN: &str = "id,label,x,y\n007,3,1.5,-2\n8,,0.25,1000\n9,cat,3,4.125\n";
const VALUES: [f32; 6] = [1.5, -2.0, 0.25, 1000.0, 3.0, 4.125];

fn read_with(
    name: &str,
    data: &[u8],
    labels: &[&str],
    options: &ReadOptions,
) -> Result<Dataset, String> {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes)
            .map(|()| folder.path().join(name))
            .unwrap()
    };
    let labels: Vec<PathBuf> = labels
        .iter()
        .enumerate()
        .map(|(i, text)| save(&format!("labels{i}.csv"), text.as_bytes()))
        .collect();
    data::read(&save(name, data), &labels, options).map_err(|error| error.to_string())
}

fn table(text: &str) -> Result<Dataset, String> {
    read_with("rows.csv", text.as_bytes(), &[], &ReadOptions::default())
}

fn labels(dataset: &Dataset) -> Vec<&str> {
    dataset
        .labels
        .iter()
        .map(|label| label.as_deref().unwrap_or(""))
        .collect()
}

#[track_caller]
fn assert_clean(dataset: Result<Dataset, String>) {
    let dataset = dataset.unwrap();
    assert_eq!(dataset.ids, ["007", "8", "9"]);
    assert_eq!(labels(&dataset), ["3", "", "cat"]);
    assert_eq!(dataset.features.to_matrix().values(), VALUES);
}

#[track_caller]
fn assert_refused(dataset: Result<Dataset, String>, parts: &[&str]) {
    let message = dataset.unwrap_err();
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "expected {parts:?} in: {message}"
    );
}

#[track_caller]
fn assert_noted(dataset: &Dataset, words: &str) {
    assert!(
        dataset.notes.iter().any(|note| note.contains(words)),
        "expected {words:?} in {:?}",
        dataset.notes
    );
}

fn read(path: impl AsRef<Path>) -> Result<Dataset, String> {
    data::read(path.as_ref(), &[], &ReadOptions::default()).map_err(|error| error.to_string())
}

fn file(name: &str, bytes: &[u8], labels: &[&str]) -> Result<Dataset, String> {
    read_with(name, bytes, labels, &ReadOptions::default())
}

fn values(dataset: &Dataset) -> Vec<f32> {
    dataset.features.to_matrix().into_values()
}

/// Writes a file, and the folders that it lies in.
fn save(path: PathBuf, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

fn zip(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
