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

/// The stretches of the first `lines` that are not blank all the way down, if each holds one word at most.
fn spans(lines: &mut dyn Lines) -> Reading<Vec<Range<usize>>> {
    let mut all = Vec::new();
    let mut most_words = 0;
    let mut parted = StringRecord::new();
    let mut seen = 0;
    while seen < LOOK_AHEAD && lines.next_filled(&mut parted)?.is_some() {
        if !is_comment(&parted) {
            all.extend(words(&parted).map(|(_, span)| span));
            most_words = words(&parted).count().max(most_words);
            seen += 1;
        }
    }
    all.sort_by_key(|span| span.start);
    let mut spans = Vec::<Range<usize>>::new();
    for span in all {
        match spans.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => spans.push(span),
        }
    }
    Ok(if spans.len() == most_words {
        spans
    } else {
        Vec::new()
    })
}

impl<L: Lines> Padded<L> {
    /// `open` gives the lines from the start, parted at every space.
    pub(super) fn new(open: impl Fn() -> Reading<L>) -> Reading<Self> {
        Ok(Self {
            spans: spans(&mut open()?)?,
            lines: open()?,
            parted: StringRecord::new(),
        })
    }

    /// The fields of a line with too few words, if each word lies under just one column.
    fn lined_up(&self) -> Option<Vec<&str>> {
        let mut fields = vec![""; self.spans.len()];
        for (word, span) in words(&self.parted) {
            let mut under = (0..fields.len()).filter(|&column| {
                self.spans[column].start < span.end && span.start < self.spans[column].end
            });
            let column = under
                .next()
                .filter(|&column| under.next().is_none() && fields[column].is_empty())?;
            fields[column] = word;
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
        record.extend(self.parted.iter().filter(|word| !word.is_empty()));
        if record.len() < self.spans.len()
            && !is_comment(record)
            && let Some(fields) = self.lined_up()
        {
            record.clear();
            record.extend(fields);
        }
        Ok(Some(line))
    }
}
