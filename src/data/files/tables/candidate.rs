//! A column that is a feature if it proves to hold numbers.

use super::identifiers::is_named_like_an_id;
use super::numbers::CellValue;
use crate::data::details::Texts;
use crate::data::files::options::Decimal;

/// A cell that a message may have to name.
#[derive(Clone)]
pub(super) struct Example {
    pub row: usize,
    pub text: String,
}

/// What one separator has looked like so far.
#[derive(Clone, Default)]
pub(super) struct Sighting {
    pub first: Option<Example>,
    pub is_sure: bool,
    pub follows_thousands: bool,
}

#[derive(Default)]
pub(super) struct CandidateColumn {
    /// Its place in the header.
    pub column: usize,
    /// Its cells as text, from the first batch that showed that they may be needed.
    pub texts: Option<Texts>,
    pub words: usize,
    /// The cells that are neither numbers nor missing, which takes in the words.
    pub strays: usize,
    /// The first of those, and what is wrong with it.
    pub first_stray: Option<(Example, &'static str)>,
    pub point: Sighting,
    pub comma: Sighting,
}

const NOT_A_NUMBER: &str = "is not a number, as most of its column is; correct it or leave the cell empty, or leave the column \
    out with `ignore`, or name it with `id_column`, `label_column` or `group_column`";

impl CandidateColumn {
    pub(super) fn new(column: usize, name: &str) -> Self {
        Self {
            column,
            texts: is_named_like_an_id(name).then(Texts::default),
            ..Self::default()
        }
    }

    /// The separator that its further cells can be read by without a look at each. With `doubt_points`, a point may be
    /// a thousands separator.
    pub(super) fn settled(&self, doubt_points: bool) -> Option<Decimal> {
        if self.point.is_sure || (self.point.first.is_some() && !doubt_points) {
            return Some(Decimal::Point);
        }
        self.comma.is_sure.then_some(Decimal::Comma)
    }

    /// The value of its cell in `row`, or NaN if that has none.
    pub(super) fn read(&mut self, text: &str, row: usize, chosen: Option<Decimal>) -> f32 {
        let example = || Example {
            row,
            text: text.to_owned(),
        };
        let fault = match CellValue::of(text, chosen) {
            CellValue::Missing => return f32::NAN,
            CellValue::Number(value, None) => return value,
            CellValue::Number(value, Some(separator)) => {
                let sighting = match separator.decimal {
                    Decimal::Point => &mut self.point,
                    Decimal::Comma => &mut self.comma,
                };
                sighting.first.get_or_insert_with(example);
                sighting.is_sure |= separator.is_sure;
                sighting.follows_thousands |= separator.follows_thousands;
                return value;
            }
            CellValue::Flawed(fault) => fault,
            CellValue::Word => {
                self.words += 1;
                self.texts.get_or_insert_default();
                NOT_A_NUMBER
            }
        };
        self.strays += 1;
        self.first_stray.get_or_insert_with(|| (example(), fault));
        f32::NAN
    }

    /// Keeps `cells`, which are those from `first_row` on, if it may not be a feature.
    pub(super) fn keep_texts<'a>(
        &mut self,
        first_row: usize,
        cells: impl Iterator<Item = &'a str>,
    ) {
        if let Some(texts) = &mut self.texts {
            texts.pad(first_row, "");
            cells.for_each(|cell| texts.push_start(cell.trim()));
        }
    }
}
