//! Which files of a Delta table are current. Its folder keeps those of earlier versions too.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use parquet::file::reader::SerializedFileReader;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::fault::Reading;

/// The digits of a version in the name of a file of the log.
const VERSION_DIGITS: usize = 20;

/// The files of a table's log.
#[derive(Default)]
struct DeltaLog {
    commits: BTreeMap<u64, PathBuf>,
    /// Each holds the whole state at its version, perhaps in several files.
    checkpoints: BTreeMap<u64, Vec<PathBuf>>,
}

impl DeltaLog {
    fn list(folder: &Path) -> Reading<Self> {
        let mut log = Self::default();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let (version, rest) = name.split_at_checked(VERSION_DIGITS).unwrap_or_default();
            let Ok(version) = version.parse() else {
                continue;
            };
            if rest == ".json" {
                log.commits.insert(version, entry.path());
            } else if rest.starts_with(".checkpoint.") && rest.ends_with(".parquet") {
                log.checkpoints
                    .entry(version)
                    .or_default()
                    .push(entry.path());
            }
        }
        Ok(log)
    }

    /// Gives `apply` every action from the start or the last checkpoint on, and says whether none is missing.
    fn replay(mut self, mut apply: impl FnMut(&Value)) -> Reading<bool> {
        let mut next = 0;
        if let Some((version, files)) = self.checkpoints.pop_last() {
            for file in files {
                for row in SerializedFileReader::new(File::open(file)?)? {
                    apply(&row?.to_json_value());
                }
            }
            next = version + 1;
        }
        let commits = self.commits.split_off(&next);
        for path in commits.values() {
            let text = fs::read_to_string(path)?;
            let mut actions: Vec<Value> = serde_json::Deserializer::from_str(&text)
                .into_iter()
                .collect::<Result<_, _>>()?;
            // One commit may remove a file and add it again.
            actions.sort_by_key(|action| action["remove"].is_null());
            actions.iter().for_each(&mut apply);
        }
        Ok(commits
            .into_keys()
            .zip(next..)
            .all(|(version, expected)| version == expected))
    }
}

/// The files that hold the table's rows today, if `folder` is a Delta table. It has the files `on_disk`.
pub(super) fn current_files<'a>(
    folder: &Path,
    on_disk: impl Iterator<Item = &'a Path>,
) -> Reading<Option<HashSet<PathBuf>>> {
    let log = folder.join("_delta_log");
    if !log.is_dir() {
        return Ok(None);
    }
    let file_of = |action: &Value| {
        Some(folder.join(&*percent_decode_str(action["path"].as_str()?).decode_utf8_lossy()))
    };
    // Each current file, with whether some of its rows are marked as deleted.
    let mut current = HashMap::new();
    let mut removed = HashSet::new();
    let mut is_plain = true;
    let apply = |action: &Value| {
        if let Some(file) = file_of(&action["add"]) {
            current.insert(file, !action["add"]["deletionVector"].is_null());
        }
        if let Some(file) = file_of(&action["remove"]) {
            current.remove(&file);
            removed.insert(file);
        }
        let mapping = action["metaData"]["configuration"]["delta.columnMapping.mode"].as_str();
        is_plain &= mapping.is_none_or(|mode| mode == "none") && action["sidecar"].is_null();
    };
    let replayed = DeltaLog::list(&log).and_then(|log| log.replay(apply));
    let is_complete =
        replayed.map_err(|fault| format!("the log of this Delta table cannot be read: {fault}"))?;

    let on_disk: HashSet<&Path> = on_disk.collect();
    let is_unexplained = |file: &&Path| !current.contains_key(*file) && !removed.contains(*file);
    let trouble = if !is_plain || current.values().any(|&has_deletions| has_deletions) {
        "uses deletion vectors, column mapping or sidecars".to_owned()
    } else if let Some(file) = current
        .keys()
        .filter(|file| !on_disk.contains(file.as_path()))
        .min()
    {
        format!("lacks its file {}", file.display())
    } else if !is_complete && on_disk.iter().any(is_unexplained) {
        "has lost a part of its log".to_owned()
    } else {
        return Ok(Some(current.into_keys().collect()));
    };
    Err(format!("this Delta table {trouble}; export it as plain Parquet").into())
}
