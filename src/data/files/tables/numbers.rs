//! One cell of a table as a number, with a decimal point or a decimal comma.

use unicode_normalization::UnicodeNormalization;

use super::markers::is_missing_marker;
use crate::data::files::options::Decimal;

/// The longest number that the quick way takes with a decimal comma.
const LONGEST: usize = 32;

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CellValue {
    /// With the separator that it has, if it has one.
    Number(f32, Option<Separator>),
    Missing,
    /// Something that is meant as a number and cannot be used as one, with the reason.
    Flawed(&'static str),
    Word,
}

/// A point or a comma that was read as decimal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Separator {
    pub decimal: Decimal,
    /// It stands where a thousands separator cannot.
    pub is_sure: bool,
    /// The number has the other one too, as in 1,234.5.
    pub follows_thousands: bool,
}

impl Decimal {
    /// The decimal separator, and the one that it leaves for thousands.
    fn marks(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }

    /// Parsing as f64 first gives the value that NumPy would, so a table equals its matrix.
    fn parse(self, text: &str) -> Option<f64> {
        let (decimal, thousands) = self.marks();
        let (whole, fraction) = text.split_at(text.find(decimal).unwrap_or(text.len()));
        let whole = match whole
            .chars()
            .find(|&c| [thousands, ' ', '\'', '\u{2019}'].contains(&c))
        {
            Some(mark) if could_group_thousands(whole, mark) => whole.replace(mark, ""),
            Some(_) => return None,
            None => whole.to_owned(),
        };
        (whole + &fraction.replacen(decimal, ".", 1)).parse().ok()
    }
}

fn could_group_thousands(text: &str, separator: char) -> bool {
    let mut parts = text.trim_start_matches(['-', '+']).split(separator);
    let leads = parts
        .next()
        .is_some_and(|part| (1..=3).contains(&part.len()) && !part.starts_with('0'));
    leads && parts.all(|part| part.len() == 3 && part.bytes().all(|b| b.is_ascii_digit()))
}

/// The value of a plain number in a column whose separator is `settled`, and otherwise NaN. This takes nearly every cell.
pub(super) fn quickly(text: &str, settled: Option<Decimal>) -> f32 {
    let text = text.trim_ascii();
    let value = match (settled, text.as_bytes()) {
        (_, &[digit @ b'0'..=b'9']) => return f32::from(digit - b'0'),
        (Some(Decimal::Point), _) => text.parse::<f64>().ok(),
        _ if text.contains('.') => None,
        (Some(Decimal::Comma), bytes) if bytes.len() <= LONGEST => {
            let mut swapped = [0; LONGEST];
            for (target, &byte) in swapped.iter_mut().zip(bytes) {
                *target = if byte == b',' { b'.' } else { byte };
            }
            str::from_utf8(&swapped[..bytes.len()])
                .ok()
                .and_then(|text| text.parse().ok())
        }
        _ => text.parse().ok(),
    };
    value
        .map(|value| value as f32)
        .filter(|value| value.is_finite())
        .unwrap_or(f32::NAN)
}

/// The separator that `text` suggests: of a point and a comma, the later.
fn separator(text: &str) -> Option<Separator> {
    let decimal = match text.bytes().rfind(|byte| b".,".contains(byte))? {
        b'.' => Decimal::Point,
        _ => Decimal::Comma,
    };
    Some(Separator {
        decimal,
        follows_thousands: text.contains(decimal.marks().1),
        is_sure: !could_group_thousands(text, decimal.marks().0),
    })
}

fn is_number_either_way(text: &str) -> bool {
    Decimal::Point
        .parse(text)
        .or_else(|| Decimal::Comma.parse(text))
        .is_some()
}

impl CellValue {
    /// What `text` is, under the `chosen` separator or else the one that it suggests.
    pub(super) fn of(text: &str, chosen: Option<Decimal>) -> Self {
        if text.is_empty() || is_missing_marker(text) {
            return Self::Missing;
        }
        if let Some(truth) = ["false", "true"]
            .iter()
            .position(|word| text.eq_ignore_ascii_case(word))
        {
            return Self::Number(truth as f32, None);
        }
        let is_infinity = || text.parse::<f32>().is_ok_and(f32::is_infinite);
        // Sentences and dates leave here, before anything is allocated.
        let is_wordy = |c: char| c.is_alphabetic() && !c.eq_ignore_ascii_case(&'e');
        if (text.contains(is_wordy) && !is_infinity()) || text.contains([':', '/']) {
            return Self::Word;
        }
        // This takes in wide digits, and the spaces that keep thousands on one line.
        let plain: String = match text.is_ascii() {
            true => text.to_owned(),
            false => text
                .nfkc()
                .map(|c| if c == '\u{2212}' { '-' } else { c })
                .collect(),
        };
        let seen = separator(&plain).filter(|_| chosen.is_none());
        let decimal = chosen
            .or(seen.map(|seen| seen.decimal))
            .unwrap_or(Decimal::Point);
        let bare = plain.trim_matches(|c| "$€£¥₹%()<>=~≈≤≥ -".contains(c));
        match decimal.parse(&plain).map(|value| value as f32) {
            Some(value) if value.is_finite() => Self::Number(value, seen),
            Some(_) => {
                Self::Flawed("is not a finite 32-bit number; correct it, or leave the cell empty")
            }
            None if is_number_either_way(&plain) => Self::Flawed(
                "has separators that are unclear; say which marks decimals with `decimal=point` or `decimal=comma`",
            ),
            None if is_number_either_way(bare) => Self::Flawed(
                "has a unit, a bracket or a sign around its number; save plain numbers, or `ignore` the column",
            ),
            None => Self::Word,
        }
    }
}

/// The value of `text`, if it is a number in either convention.
pub(super) fn value_of(text: &str) -> Option<f32> {
    match CellValue::of(text, None) {
        CellValue::Number(value, _) if text.contains(|c: char| c.is_numeric()) => Some(value),
        _ => None,
    }
}

/// The items of a list such as `[0.5, 2]`, or NumPy's `[0.5 2.]`, if `text` is in brackets.
pub(super) fn list_items(text: &str) -> Option<impl Iterator<Item = &str>> {
    let inside = text.trim().strip_prefix('[')?.strip_suffix(']')?;
    // A pattern of characters would decode each one, and lists are most of such a file.
    let mut rest = inside;
    Some(std::iter::from_fn(move || {
        let is_gap = |byte: u8| byte == b',' || byte <= b' ';
        let start = rest.bytes().position(|byte| !is_gap(byte))?;
        let length = rest
            .bytes()
            .skip(start)
            .position(is_gap)
            .unwrap_or(rest.len() - start);
        let item = &rest[start..start + length];
        rest = &rest[start + length..];
        Some(item)
    }))
}
