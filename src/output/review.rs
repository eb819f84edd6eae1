//! The review queue, and `review.csv`.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::Finished;
use super::tables::write_line;
use crate::names::Label;
use crate::text::printable;

/// The most columns that are shown with a row.
pub(super) const MOST_DETAILS: usize = 20;

/// One row of the review queue.
pub struct Question<'a> {
    /// The row's id.
    pub id: &'a str,
    /// Its most likely label.
    pub suggested: &'a str,
    /// The chance that this is right.
    pub confidence: f32,
    /// The next most likely, which may be empty.
    pub runner_up: &'a str,
    /// Its given label, which looks wrong.
    pub given: Option<&'a str>,
    /// The names and texts of its columns that are no features.
    pub details: Vec<(&'a str, &'a str)>,
}

impl<'a> Question<'a> {
    /// What to ask about `row`.
    pub fn new(finished: &'a Finished, row: usize) -> Self {
        let labelling = &finished.labelling;
        let belief = &finished.labelling.beliefs[row];
        let second: Option<Label> = belief.candidates().get(1).map(|candidate| candidate.label);
        Self {
            id: &finished.rows.dataset.ids[row],
            suggested: labelling.name(belief.best().label),
            confidence: belief.best().score,
            runner_up: second.map_or("", |label| labelling.name(label)),
            given: finished.rows.dataset.labels[row].as_deref(),
            details: finished
                .rows
                .dataset
                .details_of(row)
                .take(MOST_DETAILS)
                .collect(),
        }
    }
}

/// The `label` column is left empty, so that only what a person writes there becomes a given label.
/// Answers from earlier review files come last, so that this file can stand in for them.
pub(super) fn write_review(finished: &Finished, writer: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(writer);
    // The details share one column, as their own names could be any of the others.
    let has_details = !finished.rows.dataset.details.is_empty();
    let header = [
        "id",
        "label",
        "suggested",
        "confidence",
        "runner_up",
        "reason",
    ];
    table.write_record(header.into_iter().chain(has_details.then_some("details")))?;
    let answered: BTreeSet<usize> = finished.rows.dataset.reviewed.iter().copied().collect();
    for &row in finished
        .labelling
        .review
        .iter()
        .filter(|row| !answered.contains(row))
        .chain(&answered)
    {
        let Question {
            id,
            suggested,
            confidence,
            runner_up,
            given,
            details,
        } = Question::new(finished, row);
        let (label, reason) = match given {
            Some(label) if answered.contains(&row) => (label, "answered earlier".to_owned()),
            Some(label) => ("", format!("its given label, {label}, looks wrong")),
            None => ("", "uncertain".to_owned()),
        };
        let confidence = format!("{confidence:.3}");
        let details: Vec<String> = details
            .iter()
            .map(|(name, text)| format!("{name}: {}", printable(text)))
            .collect();
        let details = details.join("; ");
        let fields = [id, label, suggested, &confidence, runner_up, &reason];
        write_line(
            &mut table,
            fields.into_iter().chain(has_details.then_some(&*details)),
        )?;
    }
    table.flush()
}

/// `corrections.csv`, with a line for each row and its label. Its `suggested` column marks it as a review's, in which `unknown`
/// is an answer whatever that word means in the user's own files.
pub(crate) fn answers_file<'a>(
    finished: &'a Finished,
    answers: impl Iterator<Item = (usize, &'a str)>,
) -> io::Result<Vec<u8>> {
    let labelling = &finished.labelling;
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["id", "label", "suggested"])?;
    for (row, label) in answers {
        let suggested = labelling.name(labelling.beliefs[row].best().label);
        write_line(&mut table, [&finished.dataset().ids[row], label, suggested])?;
    }
    table.into_inner().map_err(csv::IntoInnerError::into_error)
}
