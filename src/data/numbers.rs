//! Numbers in a text table, with decimal points or decimal commas.

use serde::Deserialize;

use crate::text::quoted;

/// The character between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// 1234.5, or 1,234.5.
    Point,
    /// 1234,5, or 1.234,5.
    Comma,
}

/// What one separator has looked like so far in a file.
#[derive(Default)]
struct Sighting {
    first: Option<(u64, String)>,
    /// It has stood where a thousands separator cannot.
    surely_decimal: bool,
}

/// Reads one file's numbers, and checks that they follow one convention.
pub(super) struct Numbers {
    chosen: Option<Decimal>,
    /// Whether a point may be a thousands separator, as in the countries that save with semicolons.
    doubt_points: bool,
    point: Sighting,
    comma: Sighting,
}

fn could_group_thousands(text: &str, separator: char) -> bool {
    let mut parts = text.trim_start_matches(['-', '+']).split(separator);
    let leads = parts
        .next()
        .is_some_and(|part| (1..=3).contains(&part.len()) && !part.starts_with('0'));
    leads && parts.all(|part| part.len() == 3 && part.bytes().all(|b| b.is_ascii_digit()))
}

/// Whether `text` is a number in either convention.
pub(super) fn value_of(text: &str) -> Option<f64> {
    text.replace(',', ".")
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
}

impl Numbers {
    pub(crate) fn new(chosen: Option<Decimal>, delimiter: u8) -> Self {
        Self {
            chosen,
            doubt_points: delimiter == b';',
            point: Sighting::default(),
            comma: Sighting::default(),
        }
    }

    pub(crate) fn parse(&mut self, text: &str, line: u64) -> Result<f32, String> {
        // Parsing as f64 first gives the value that NumPy would, so a table equals its matrix.
        let parsed = match self.chosen {
            Some(Decimal::Point) => Self::parse_with(text, '.', ','),
            Some(Decimal::Comma) => Self::parse_with(text, ',', '.'),
            None => self.parse_either(text, line),
        };
        match parsed.map(|value| value as f32) {
            Some(value) if value.is_finite() => Ok(value),
            Some(_) => Err(format!(
                "{} is missing or not a finite 32-bit number; fill it in or drop the row",
                quoted(text)
            )),
            None if text.eq_ignore_ascii_case("true") => Ok(1.0),
            None if text.eq_ignore_ascii_case("false") => Ok(0.0),
            None if text.is_empty() || super::labels::is_missing_marker(text) => Err(format!(
                "the value is missing ({}); fill it in, drop the row, or `ignore` the column",
                quoted(text)
            )),
            None if text.replace(['.', ','], "").parse::<i128>().is_ok() => Err(format!(
                "{} has thousands separators; say which is which with `decimal=point` or comma",
                quoted(text)
            )),
            None => Err(format!(
                "{} is not a number; leave the column out with `ignore`, or name it with `id_column`, \
                 `label_column` or `group_column`",
                quoted(text)
            )),
        }
    }

    fn parse_with(text: &str, decimal: char, thousands: char) -> Option<f64> {
        let whole = text.split(decimal).next()?;
        let well_grouped = !text.contains(thousands)
            || (whole.contains(thousands) && could_group_thousands(whole, thousands));
        well_grouped.then(|| {
            text.replace(thousands, "")
                .replace(decimal, ".")
                .parse()
                .ok()
        })?
    }

    fn parse_either(&mut self, text: &str, line: u64) -> Option<f64> {
        let (value, sighting, separator) = match text.parse() {
            Ok(value) => (value, &mut self.point, '.'),
            Err(_) => (
                text.replace(',', ".")
                    .replace('\u{2212}', "-")
                    .parse()
                    .ok()?,
                &mut self.comma,
                ',',
            ),
        };
        if !sighting.surely_decimal && text.contains(separator) {
            sighting
                .first
                .get_or_insert_with(|| (line, text.to_owned()));
            sighting.surely_decimal = !could_group_thousands(text, separator);
        }
        Some(value)
    }

    /// Refuses a file whose numbers could be read in two ways.
    pub(crate) fn finish(self) -> Result<(), String> {
        let advice = "say which it is with `decimal=point` or `decimal=comma`";
        let unclear = |(line, text): (u64, String)| {
            Err(format!(
                "line {line}: the separator in {} could mark decimals or thousands; {advice}",
                quoted(&text)
            ))
        };
        match (self.point.first, self.comma.first) {
            (Some((a, point)), Some((b, comma))) => Err(format!(
                "line {a} has {} and line {b} has {}, so the decimal separator is unclear; {advice}",
                quoted(&point),
                quoted(&comma)
            )),
            (Some(point), None) if self.doubt_points && !self.point.surely_decimal => {
                unclear(point)
            }
            (None, Some(comma)) if !self.comma.surely_decimal => unclear(comma),
            _ => Ok(()),
        }
    }
}
