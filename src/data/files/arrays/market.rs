//! The Matrix Market format: a banner, comments, the shape, and then a value on each line.

use std::io::{BufRead, Read};
use std::path::Path;

use rayon::prelude::*;

use crate::data::files::fault::Reading;
use crate::data::files::overlap::overlapped;
use crate::data::files::stream::{self, Text};
use crate::data::sparse::Triplet;
use crate::text::quoted;

/// A batch is this many pieces of about this many bytes.
const PIECES: usize = 8;
const PIECE: u64 = 1 << 17;

/// A file, positioned at its first value.
pub(super) struct Market {
    pub shape: [usize; 2],
    pub count: usize,
    /// Whether a comment says that Cell Ranger wrote it.
    pub is_from_10x: bool,
    style: Style,
    lines: usize,
    text: Text,
}

/// What a line gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    PlaceAndValue,
    /// The value is 1.
    Place,
    /// The values come column by column.
    Value,
}

impl Style {
    fn of(banner: &str) -> Reading<Self> {
        let words: Vec<&str> = banner.split_whitespace().collect();
        match words[..] {
            ["%%matrixmarket", "matrix", "coordinate", "real" | "double" | "integer", "general"] => Ok(Self::PlaceAndValue),
            ["%%matrixmarket", "matrix", "coordinate", "pattern", "general"] => Ok(Self::Place),
            ["%%matrixmarket", "matrix", "array", "real" | "double" | "integer", "general"] => Ok(Self::Value),
            _ => Err(format!("line 1 is {}; a Matrix Market file of features is a general matrix of real numbers", quoted(banner)).into()),
        }
    }

    /// `line` with its row and column from 0, if it is what this style calls for.
    fn parse(self, mut line: &[u8]) -> Option<Triplet> {
        let mut triplet = Triplet {
            row: 0,
            column: 0,
            value: 1.0,
        };
        if self != Self::Value {
            triplet.row = take_whole(&mut line)?.checked_sub(1)?;
            triplet.column = take_whole(&mut line)?.checked_sub(1)?;
        }
        if self == Self::Place {
            return line.is_empty().then_some(triplet);
        }
        // Most such files hold counts.
        let mut rest = line;
        triplet.value = match take_whole(&mut rest) {
            Some(count) if rest.is_empty() => count as f32,
            _ => str::from_utf8(line).ok()?.parse::<f64>().ok()? as f32,
        };
        Some(triplet)
    }

    /// The values in `piece`, or the place of the first line in it that is none.
    fn parse_all(self, piece: &[u8]) -> Result<Vec<Triplet>, usize> {
        let mut triplets = Vec::with_capacity(piece.len() / 8);
        let mut start = 0;
        for (place, end) in memchr::memchr_iter(b'\n', piece).enumerate() {
            let line = piece[start..end].trim_ascii();
            if !line.is_empty() {
                triplets.push(self.parse(line).ok_or(place)?);
            }
            start = end + 1;
        }
        Ok(triplets)
    }
}

/// Takes a whole number, and the spaces after it, off the start of `line`.
fn take_whole(line: &mut &[u8]) -> Option<u32> {
    let mut number = 0u32;
    let mut digits = 0;
    while let Some(&digit @ b'0'..=b'9') = line.get(digits) {
        number = number
            .checked_mul(10)?
            .checked_add(u32::from(digit - b'0'))?;
        digits += 1;
    }
    let ends_there = line.get(digits).is_none_or(u8::is_ascii_whitespace);
    *line = line[digits..].trim_ascii_start();
    (digits > 0 && ends_there).then_some(number)
}

impl Market {
    pub(super) fn open(path: &Path) -> Reading<Self> {
        let mut text = stream::open(path)?;
        let mut line = String::new();
        text.read_line(&mut line)?;
        let style = Style::of(line.to_lowercase().trim())?;
        let mut lines = 1;
        let mut is_from_10x = false;
        while line.starts_with('%') || line.trim().is_empty() {
            is_from_10x |= line.to_lowercase().contains("cellranger");
            line.clear();
            lines += 1;
            if text.read_line(&mut line)? == 0 {
                return Err("the file is cut short before the matrix's shape".into());
            }
        }
        let numbers: Result<Vec<usize>, _> = line.split_whitespace().map(str::parse).collect();
        let (shape, count) = match (style, numbers.as_deref()) {
            (Style::Value, Ok(&[rows, columns])) => ([rows, columns], rows.saturating_mul(columns)),
            (Style::Place | Style::PlaceAndValue, Ok(&[rows, columns, count])) => {
                ([rows, columns], count)
            }
            _ => {
                return Err(format!(
                    "line {lines}: {} is not the matrix's shape",
                    quoted(line.trim())
                )
                .into());
            }
        };
        Ok(Self {
            shape,
            count,
            is_from_10x,
            style,
            lines,
            text,
        })
    }

    /// Gives `take` the values, some at a time.
    pub(super) fn each_value(
        self,
        mut take: impl FnMut(Vec<Triplet>) -> Reading<()> + Send,
    ) -> Reading<()> {
        let Self {
            shape: [rows, columns],
            count,
            style,
            mut lines,
            mut text,
            ..
        } = self;
        let fill = |pieces: &mut [Vec<u8>; PIECES]| {
            for piece in pieces.iter_mut() {
                piece.clear();
                text.by_ref().take(PIECE).read_to_end(piece)?;
                text.read_until(b'\n', piece)?;
            }
            Ok(!pieces[0].is_empty())
        };
        let mut seen = 0;
        overlapped(Default::default(), fill, |pieces| {
            let parsed: Vec<_> = pieces
                .par_iter()
                .map(|piece| style.parse_all(piece))
                .collect();
            for (piece, triplets) in pieces.iter().zip(parsed) {
                let mut triplets = triplets.map_err(|place| {
                    format!("line {} is not a value of the matrix", lines + place + 1)
                })?;
                lines += memchr::memchr_iter(b'\n', piece).count();
                if seen + triplets.len() > count {
                    return Err(format!(
                        "it holds more than the {count} values that its header promises"
                    )
                    .into());
                }
                for (place, triplet) in (seen..).zip(&mut triplets) {
                    if style == Style::Value {
                        triplet.row = (place % rows) as u32;
                        triplet.column = (place / rows) as u32;
                    }
                    if triplet.row as usize >= rows || triplet.column as usize >= columns {
                        return Err(format!(
                            "value {} lies outside the {rows} by {columns} matrix",
                            place + 1
                        )
                        .into());
                    }
                }
                seen += triplets.len();
                take(triplets)?;
            }
            Ok(())
        })?;
        if seen < count {
            return Err(format!(
                "the file is cut short: its header promises {count} values, and it holds {seen}"
            )
            .into());
        }
        Ok(())
    }
}
