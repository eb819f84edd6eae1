//! A person's answers, and the rules by which they change.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use crate::data::{Dataset, Given, ReadOptions, check_class_name};
use crate::names::{Key, UNKNOWN, whole_number};
use crate::output::{Finished, answers_file};
use crate::store::AnswersFile;
use crate::text::quoted;
use crate::{Error, Result};

/// A new answer about a row, and so about its track.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Change {
    pub row: usize,
    /// None takes the answer back.
    pub label: Option<String>,
    /// The answer that the person saw there. If it is another by now, the change is refused.
    pub was: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Reply {
    pub row: usize,
    pub label: String,
}

/// Every answer of this review and of those before it.
pub(super) struct AnswerBook {
    /// Oldest first, and one at most for a row.
    pub replies: Arc<Vec<Reply>>,
    /// The rows with the labels of all other files.
    base: Arc<Dataset>,
    options: ReadOptions,
    file: AnswersFile,
}

/// The rows that the review files of `dataset` answered.
fn replies_in(dataset: &Dataset) -> Vec<Reply> {
    let reply = |&row: &usize| {
        let label = dataset.labels[row].clone()?;
        Some(Reply { row, label })
    };
    let mut seen = HashSet::new();
    dataset
        .reviewed
        .iter()
        .filter(|&&row| seen.insert(row))
        .filter_map(reply)
        .collect()
}

/// `base` with the `replies` as labels.
pub(super) fn answered(base: &Dataset, replies: &[Reply]) -> Dataset {
    let mut dataset = base.clone();
    for Reply { row, label } in replies {
        dataset.labels[*row] = Some(label.clone());
        dataset.reviewed.push(*row);
    }
    dataset
}

/// The answers in a file about the rows of `base`, as `label` would read them.
fn read(path: &Path, base: &Dataset, options: &ReadOptions) -> Result<Vec<Reply>> {
    let blank = Dataset {
        labels: vec![None; base.rows()],
        reviewed: Vec::new(),
        ..base.clone()
    };
    let dataset = blank.with_given(&Given::in_files(vec![path.to_owned()]), options)?;
    if dataset.reviewed.is_empty() && dataset.labels.iter().any(Option::is_some) {
        let cause = "no review wrote this file, and colabel will not replace it; move it, and pass it as `labels`";
        return Err(Error::in_file(path, cause));
    }
    Ok(replies_in(&dataset))
}

impl AnswerBook {
    pub(super) fn open(path: &Path, base: Arc<Dataset>, options: ReadOptions) -> Result<Self> {
        let mut book = Self {
            replies: replies_in(&base).into(),
            file: AnswersFile::claim(path)?,
            base,
            options,
        };
        book.take_in_edits()?;
        Ok(book)
    }

    /// Adds what someone else has written to the file, and says whether anyone has. An answer that is missing there is
    /// kept, as an older copy may have been saved over it.
    pub(super) fn take_in_edits(&mut self) -> Result<bool> {
        let Some(theirs) = self
            .file
            .if_changed(|path| read(path, &self.base, &self.options))?
        else {
            return Ok(false);
        };
        let rows: HashSet<usize> = theirs.iter().map(|reply| reply.row).collect();
        let replies = Arc::make_mut(&mut self.replies);
        replies.retain(|reply| !rows.contains(&reply.row));
        replies.extend(theirs);
        Ok(true)
    }

    /// The rows that must have the same label as `row`.
    fn track_of(&self, row: usize, identities: bool) -> Vec<usize> {
        match self.base.group(row).filter(|_| identities) {
            Some(name) => (0..self.base.rows())
                .filter(|&other| self.base.group(other) == Some(name))
                .collect(),
            None => vec![row],
        }
    }

    /// `label` as the file will give it back.
    fn as_read(&self, label: &str, result: &Finished) -> Result<String> {
        if label == UNKNOWN || result.model().classes.iter().any(|class| class == label) {
            return Ok(label.to_owned());
        }
        let name = whole_number(label);
        check_class_name(&name, &self.options).map(|()| name.into_owned())
    }

    /// Refuses to clear an answer that another file would bring back.
    fn check_clearing(&self, track: &[usize], id: &str) -> Result<()> {
        if self
            .base
            .reviewed
            .iter()
            .any(|row| track.binary_search(row).is_ok())
        {
            return Err(Error::Input(format!(
                "the answer for {} comes from a file passed as `labels`; give another, or take it out of that file",
                quoted(id)
            )));
        }
        Ok(())
    }

    /// Whether the file is still as this review left it.
    pub(super) fn is_saved(&self) -> bool {
        self.file.is_as_known()
    }

    fn apply(&self, change: &Change, replies: &mut Vec<Reply>, result: &Finished) -> Result<()> {
        let Some(id) = self.base.ids.get(change.row) else {
            return Err(Error::Input(format!("there is no row {}", change.row)));
        };
        let track = self.track_of(change.row, result.model().identities);
        let is_about_it = |reply: &Reply| track.binary_search(&reply.row).is_ok();
        let now = replies
            .iter()
            .rfind(|reply| is_about_it(reply))
            .map(|reply| Key::of(&reply.label));
        if [&change.was, &change.label]
            .iter()
            .all(|label| label.as_deref().map(Key::of) != now)
        {
            return Err(Error::Changed(format!(
                "the answer for {} was changed elsewhere, and is kept",
                quoted(id)
            )));
        }
        replies.retain(|reply| !is_about_it(reply));
        let Some(label) = &change.label else {
            return self.check_clearing(&track, id);
        };
        let label = self.as_read(label, result)?;
        // A track cannot have two labels, so the answer replaces any that it has.
        let rows = track
            .iter()
            .filter(|&&row| row == change.row || self.base.labels[row].is_some());
        replies.extend(rows.map(|&row| Reply {
            row,
            label: label.clone(),
        }));
        Ok(())
    }

    /// Makes all of the `changes` to a `result`, or none. They are on disk when this returns.
    pub(super) fn record(&mut self, changes: &[Change], result: &Finished) -> Result<()> {
        let mut replies = self.replies.to_vec();
        for change in changes {
            self.apply(change, &mut replies, result)?;
        }
        let lines = replies
            .iter()
            .map(|reply| (reply.row, reply.label.as_str()));
        self.file.write(answers_file(result, lines))?;
        self.replies = replies.into();
        Ok(())
    }
}
