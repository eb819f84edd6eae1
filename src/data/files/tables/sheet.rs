//! The rows of a table that a person may have laid out, without the lines around and between them.

use std::collections::VecDeque;

use csv::StringRecord;

use super::header_line::{Opening, is_comment};
use super::lines::{Lines, filled};
use super::records::{self, Preamble};
use super::roles::{Header, Request, Role, Wanted};
use super::table::Table;
use super::totals::names_a_total;
use crate::data::files::fault::Reading;
use crate::data::files::folder::Shard;
use crate::text::quoted;

/// More lines than this below the last row are no footer.
const LONGEST_FOOTER: usize = 20;

/// What differs between kinds of file.
pub(super) struct Manner {
    pub place_word: &'static str,
    /// See [`Table::doubt_points`].
    pub doubt_points: bool,
    /// What may lie behind a line with the wrong number of fields.
    pub ragged_hint: &'static str,
}

struct Sheet<'a> {
    lines: &'a mut dyn Lines,
    manner: &'a Manner,
    names: Vec<String>,
    lacks_header: bool,
    wanted: Wanted,
    /// The fields that a line may leave off its end.
    optional: usize,
    /// Lines that are a footer if no row follows them.
    held: VecDeque<(u64, StringRecord)>,
    /// Whether a row has followed them.
    are_rows: bool,
    /// Whether some row starts with a word such as "total", so that the last may too.
    has_rows_named_total: bool,
}

impl Sheet<'_> {
    /// Whether `record` is no row wherever it stands: a blank line, a comment, or the header again, as in joined files.
    fn is_filler(&self, record: &StringRecord) -> bool {
        let Some(first) = filled(record).next() else {
            // That is how a lone label column says "unlabelled".
            return self.names.len() > 1;
        };
        let is_remark = || {
            self.names.len() > 2
                && is_comment(record)
                && filled(record).count() == 1
                && first.contains(' ')
        };
        let fields = record
            .iter()
            .map(|field| field.trim().trim_start_matches('\u{feff}'));
        let is_header = || {
            !self.lacks_header
                && self.names.len() > 1
                && fields
                    .take(self.names.len())
                    .eq(self.names.iter().map(String::as_str))
        };
        is_remark() || is_header()
    }

    fn may_be_footer(&self, record: &StringRecord) -> bool {
        let mut fields = filled(record);
        let Some(first) = fields.next() else {
            return false;
        };
        // In a labels file, an id may stand alone and have spaces.
        let is_prose = self.wanted == Wanted::Data && self.names.len() > 1 && first.contains(' ');
        let is_total = !self.has_rows_named_total && names_a_total(first);
        is_total
            || (fields.next().is_none()
                && (is_prose || first.starts_with("```") || first.starts_with("# ")))
    }

    /// Gives `record` a field for each name.
    fn complete(&self, record: &mut StringRecord, line: u64) -> Reading<Option<u64>> {
        let width = self.names.len();
        if record.len() + self.optional < width
            || (width..record.len()).any(|extra| !record[extra].trim().is_empty())
        {
            let Manner {
                place_word,
                ragged_hint,
                ..
            } = self.manner;
            let fields = record.len();
            return Err(format!("{place_word} {line} is ragged: it has {fields} fields, and the header has {width}{ragged_hint}").into());
        }
        (record.len()..width).for_each(|_| record.push_field(""));
        Ok(Some(line))
    }

    /// Says what was left out below the last row.
    fn footer_note(&self) -> Option<String> {
        let (line, record) = self.held.front()?;
        let more = if self.held.len() > 1 {
            ", nor are those below it"
        } else {
            ""
        };
        Some(format!(
            "{} {line} ({}) is no row{more}",
            self.manner.place_word,
            quoted(filled(record).next()?)
        ))
    }
}

impl Lines for Sheet<'_> {
    fn next(&mut self, record: &mut StringRecord) -> Reading<Option<u64>> {
        loop {
            if self.are_rows
                && let Some((line, held)) = self.held.pop_front()
            {
                *record = held;
                self.has_rows_named_total |= filled(record).next().is_some_and(names_a_total);
                return self.complete(record, line);
            }
            self.are_rows = false;
            let Some(line) = self.lines.next(record)? else {
                return Ok(None);
            };
            if self.is_filler(record) {
                continue;
            }
            let may_be_footer = self.may_be_footer(record);
            if !may_be_footer && self.held.is_empty() {
                return self.complete(record, line);
            }
            self.held.push_back((line, record.clone()));
            self.are_rows = !may_be_footer || self.held.len() > LONGEST_FOOTER;
        }
    }
}

/// Adds the rows of `shard` to `table`. `lines` starts at its top, which has this `opening`.
pub(super) fn read(
    table: &mut Option<Table>,
    opening: Opening,
    lines: &mut dyn Lines,
    manner: &Manner,
    shard: &Shard,
    request: Request,
) -> Reading<()> {
    let Opening {
        names,
        lacks_header,
        skipped,
        mut notes,
    } = opening;
    for _ in 0..skipped {
        lines.next_filled(&mut StringRecord::new())?;
    }
    let ends_with_labels = request.wanted == Wanted::Labels
        && Header::new(names.clone(), request.options)?.roles.last() == Some(&Role::Label);
    let mut sheet = Sheet {
        lines,
        manner,
        names: names.clone(),
        lacks_header,
        wanted: request.wanted,
        optional: usize::from(ends_with_labels),
        held: VecDeque::new(),
        are_rows: false,
        has_rows_named_total: false,
    };
    let preamble = Preamble {
        place_word: manner.place_word,
        names,
        lacks_header,
        doubt_points: manner.doubt_points,
    };
    records::read(table, preamble, &mut sheet, shard, request)?;
    notes.extend(sheet.footer_note());
    if let Some(table) = table {
        notes.retain(|note| !table.notes.contains(note));
        table.notes.extend(notes);
    }
    Ok(())
}
