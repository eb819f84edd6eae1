//! The files that rows come from, and whether they held still while they were read.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::error::At;
use crate::{Error, Result};

/// A file that changed less than this long ago may have a writer that has only paused.
const FRESH: Duration = Duration::from_secs(5);

/// One file at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
struct FileState {
    path: PathBuf,
    length: u64,
    modified: Option<SystemTime>,
}

impl FileState {
    /// Of the file at `path`, or of each in that folder.
    fn all(path: &Path) -> Vec<Self> {
        let entries = WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        let shown = entries.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        });
        let files = shown.flatten().filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| Self::of(entry.path())).collect()
    }

    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        Some(Self {
            path: path.to_owned(),
            length: metadata.len(),
            modified: metadata.modified().ok(),
        })
    }

    fn is_fresh(&self) -> bool {
        let age = self.modified.and_then(|modified| modified.elapsed().ok());
        age.is_some_and(|age| age < FRESH)
    }
}

fn changed(path: &Path) -> Error {
    Error::Changed(format!(
        "{} was being written while it was read",
        path.display()
    ))
}

/// Where rows came from. The default is nowhere, for rows that were made in memory.
#[derive(Clone, Debug, Default)]
pub struct Source {
    path: Option<PathBuf>,
    /// Its files that had only just been written.
    fresh: Vec<FileState>,
}

impl Source {
    /// A file or folder that needs no watching.
    pub(crate) fn at(path: &Path) -> Self {
        Self {
            path: Some(path.to_owned()),
            fresh: Vec::new(),
        }
    }

    /// The file or folder.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Runs `read` on the file or folder at `path`, and refuses its outcome if anything there changed meanwhile.
    pub(super) fn watch<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<(T, Self)> {
        fs::metadata(path).at(path)?;
        let before = FileState::all(path);
        let fresh = before
            .iter()
            .filter(|file| file.is_fresh())
            .cloned()
            .collect();
        let outcome = read();
        if FileState::all(path) != before {
            return Err(changed(path));
        }
        Ok((
            outcome?,
            Self {
                fresh,
                ..Self::at(path)
            },
        ))
    }

    /// Refuses rows whose file has turned out to be unfinished. A table that ends at a line's end looks whole, so this
    /// is asked again once work on the rows has given their writer time to go on.
    pub(crate) fn check_whole(&self) -> Result<()> {
        let has_grown = |file: &&FileState| {
            FileState::of(&file.path).is_some_and(|now| now.length > file.length)
        };
        self.fresh
            .iter()
            .find(has_grown)
            .map_or(Ok(()), |file| Err(changed(&file.path)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_during_the_reading_is_an_error_that_names_the_file_and_so_is_growth_soon_after() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rows.csv");
        fs::write(&path, "x\n1\n").unwrap();
        let rewrite = || fs::write(&path, "x\n1\n2\n").at(&path);
        let error = Source::watch(&path, rewrite).unwrap_err();
        assert!(matches!(&error, Error::Changed(cause) if cause.contains("rows.csv")));
        let add_part = || fs::write(folder.path().join("more.csv"), "x\n").at(&path);
        assert!(matches!(
            Source::watch(folder.path(), add_part),
            Err(Error::Changed(_))
        ));

        let ((), source) = Source::watch(&path, || Ok(())).unwrap();
        source.check_whole().unwrap();
        fs::write(&path, "x\n1\n2\n3\n").unwrap();
        assert!(matches!(source.check_whole(), Err(Error::Changed(_))));
    }
}
