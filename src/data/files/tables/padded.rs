//! Columns that are lined up with spaces.

use std::ops::Range;

use csv::StringRecord;

use super::header_line::{LOOK_AHEAD, is_comment};
use super::lines::Lines;
use crate::data::files::fault::Reading;

/// Lines that were parted at every space, as lines that are parted at every run of them.
pub(super) struct Padded<L> {
    lines: L,
    /// The characters that each column takes up. It is empty unless the columns are lined up.
    spans: Vec<Range<usize>>,
    parted: StringRecord,
}

/// Each word of a line that was `parted` at every space, with the characters that it takes up.
fn words(parted: &StringRecord) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut start = 0;
    let spans = parted.iter().map(move |word| {
        let span = start..start + word.chars().count();
        start = span.end + 1;
        (word, span)
    });
    spans.filter(|(word, _)| !word.is_empty())
}

/// Where the words of each of the first `lines` stand.
fn top_words(lines: &mut dyn Lines) -> Reading<Vec<Vec<Range<usize>>>> {
    let mut top = Vec::new();
    let mut parted = StringRecord::new();
    while top.len() < LOOK_AHEAD && lines.next_filled(&mut parted)?.is_some() {
        if !is_comment(&parted) {
            top.push(words(&parted).map(|(_, span)| span).collect());
        }
    }
    Ok(top)
}

/// The stretches that are not blank all the way down the `top`, if they are its columns and counting words will not do.
fn spans(mut top: Vec<Vec<Range<usize>>>) -> Vec<Range<usize>> {
    let mut counts: Vec<usize> = top.iter().map(Vec::len).collect();
    counts.sort_unstable();
    let [header, row, ..] = &top[..] else {
        return Vec::new();
    };
    if counts.first() == counts.last() && header[0].start < row[0].end {
        return Vec::new();
    }
    // A word of the header that stands over nothing belongs to a name that goes on after one space.
    let (header, rows) = top.split_at_mut(1);
    for word in 1..header[0].len() {
        let next = header[0][word].start;
        let before = &mut header[0][word - 1];
        let is_over_values = rows
            .iter()
            .flatten()
            .any(|value| value.start < before.end && before.start < value.end);
        if before.end + 1 == next && !is_over_values {
            before.end = next;
        }
    }
    let mut all = top.concat();
    all.sort_by_key(|span| span.start);
    let mut spans = Vec::<Range<usize>>::new();
    for span in all {
        match spans.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => spans.push(span),
        }
    }
    // An index has no heading, and a column of labels may be empty so far, so there may be one more than any line has.
    let likely = counts[counts.len() / 2]..=counts[counts.len() - 1] + 1;
    if likely.contains(&spans.len()) {
        spans
    } else {
        Vec::new()
    }
}

impl<L: Lines> Padded<L> {
    /// `open` gives the lines from the start, parted at every space.
    pub(super) fn new(open: impl Fn() -> Reading<L>) -> Reading<Self> {
        Ok(Self {
            spans: spans(top_words(&mut open()?)?),
            lines: open()?,
            parted: StringRecord::new(),
        })
    }

    /// The line's fields, if each word lies under just one column.
    fn lined_up(&self) -> Option<Vec<String>> {
        let mut fields = vec![String::new(); self.spans.len()];
        for (word, span) in words(&self.parted) {
            let column = self
                .spans
                .partition_point(|column| column.end <= span.start);
            let is_under = |column: usize| {
                self.spans
                    .get(column)
                    .is_some_and(|column| column.start < span.end)
            };
            if !is_under(column) || is_under(column + 1) {
                return None;
            }
            if !fields[column].is_empty() {
                fields[column].push(' ');
            }
            fields[column].push_str(word);
        }
        Some(fields)
    }
}

impl<L: Lines> Lines for Padded<L> {
    fn next(&mut self, record: &mut StringRecord) -> Reading<Option<u64>> {
        let Some(line) = self.lines.next(&mut self.parted)? else {
            return Ok(None);
        };
        record.clear();
        match self.lined_up().filter(|_| !is_comment(&self.parted)) {
            Some(fields) => record.extend(fields),
            None => record.extend(words(&self.parted).map(|(word, _)| word)),
        }
        Ok(Some(line))
    }
}
