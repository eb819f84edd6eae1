//! Columns of numbers that name or date rows, and measure nothing.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::names::Key;

/// Fewer rows than this count up by chance too often.
const LEAST_COUNTED: usize = 8;
/// The fewest and the most rows that a column's look is judged by.
const LEAST_JUDGED: usize = 20;
const MOST_JUDGED: usize = 1000;
/// Measurements that are whole numbers are seldom this large and all of one length.
const LONG: f32 = 1e4;
/// The days from 1990 to 2040, as a spreadsheet numbers them.
const SERIAL_DATES: RangeInclusive<f32> = 32_874.0..=51_136.0;

/// The last word of a name such as `patient_id`, `Sample no.` or `PassengerId`.
fn last_word(name: &str) -> String {
    let name = name.trim_end_matches(|c: char| !c.is_alphanumeric());
    let word = name
        .rsplit(|c: char| !c.is_alphanumeric())
        .next()
        .unwrap_or_default();
    let humps = word
        .char_indices()
        .skip(1)
        .zip(word.chars())
        .filter(|((_, c), before)| c.is_uppercase() && before.is_lowercase());
    let start = humps.last().map_or(0, |((start, _), _)| start);
    word[start..].to_lowercase()
}

pub(super) fn is_named_like_an_id(name: &str) -> bool {
    ["id", "uid", "uuid", "guid", "mrn", "barcode", "identifier"].contains(&&*last_word(name))
}

/// A measurement such as "days to date" has small values.
fn are_dates(name: &str, mut values: impl Iterator<Item = f32>) -> bool {
    let is_named = ["date", "datetime", "timestamp", "dob"].contains(&&*last_word(name));
    is_named && values.all(|value| value >= LONG)
}

/// Why a column is no measurement.
pub(super) enum Suspicion {
    CountsRows,
    /// Its name says that it holds ids or dates, and its values agree.
    NamedSo,
    /// Only its values suggest it, so it stays a feature.
    LooksLikeIds,
}

fn is_whole(value: f32) -> bool {
    value.fract() == 0.0
}

/// Whether whole `values` could be dates, or nearly all differ and have the name or the pattern of ids.
fn look_like_ids(name: &str, values: &[f32]) -> bool {
    let distinct: HashSet<u32> = values.iter().map(|value| value.to_bits()).collect();
    let least = values.iter().copied().fold(f32::MAX, f32::min);
    let most = values.iter().copied().fold(f32::MIN, f32::max);
    // Neighbouring whole numbers this large are equal as 32-bit floats.
    let are_blurred = least > 1.0 / f32::EPSILON && distinct.len() > 1;
    let all_differ = are_blurred || 10 * distinct.len() >= 9 * values.len();
    let word = last_word(name);
    let is_named = word.ends_with("id")
        || ["no", "nr", "num", "number", "code", "key", "serial"].contains(&&*word);
    let is_a_run = values.is_sorted() || most - least < 2.0 * values.len() as f32;
    let may_be_dates =
        least < most && SERIAL_DATES.contains(&least) && SERIAL_DATES.contains(&most);
    may_be_dates || (all_differ && (is_named || is_a_run || (least >= LONG && most < 10.0 * least)))
}

impl Suspicion {
    /// Of the column with this `name` and these `values`, which `may_be_index` if it is the table's first.
    pub(super) fn of(
        name: &str,
        may_be_index: bool,
        values: impl ExactSizeIterator<Item = f32> + Clone,
    ) -> Option<Self> {
        let first = values.clone().next()?;
        let counts = (first == 0.0 || first == 1.0)
            && values
                .clone()
                .enumerate()
                .all(|(row, value)| value == first + row as f32);
        // R and pandas give old row numbers these names.
        let is_old_index =
            may_be_index && ["x", "row", "rowid"].contains(&Key::of(name).as_str()) && {
                let mut seen = HashSet::new();
                values
                    .clone()
                    .all(|value| value >= 0.0 && is_whole(value) && seen.insert(value.to_bits()))
            };
        if values.len() >= LEAST_COUNTED && (counts || is_old_index) {
            return Some(Self::CountsRows);
        }
        let present = values.filter(|value| !value.is_nan());
        if (is_named_like_an_id(name) && present.clone().all(is_whole))
            || are_dates(name, present.clone())
        {
            return Some(Self::NamedSo);
        }
        let sample = present
            .take(MOST_JUDGED)
            .map(|value| (value > 0.0 && is_whole(value)).then_some(value));
        let sample: Vec<f32> = sample.collect::<Option<_>>()?;
        (sample.len() >= LEAST_JUDGED && look_like_ids(name, &sample)).then_some(Self::LooksLikeIds)
    }
}
