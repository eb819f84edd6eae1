//! Whether a table's numbers agree on what marks decimals.

use super::candidate::{CandidateColumn, Example, Sighting};
use super::table::Table;
use crate::data::files::fault::Reading;
use crate::data::files::options::Decimal;
use crate::text::quoted;

/// What points, and what commas, have looked like in all of `candidates`.
fn sightings<'a>(candidates: impl Iterator<Item = &'a CandidateColumn>) -> [Sighting; 2] {
    let mut all = [Sighting::default(), Sighting::default()];
    for candidate in candidates {
        for (all, own) in all.iter_mut().zip([&candidate.point, &candidate.comma]) {
            all.is_sure |= own.is_sure;
            all.follows_thousands |= own.follows_thousands;
            all.first = all.first.take().or_else(|| own.first.clone());
        }
    }
    all
}

impl Table {
    /// The separator to read the table by again, if numbers such as 1,234.5 show that 1,234 was misread.
    pub(super) fn proven_separator(&self) -> Option<Decimal> {
        let [point, comma] = sightings(
            self.candidates
                .iter()
                .filter(|candidate| candidate.words == 0),
        );
        let proves = |one: &Sighting, other: &Sighting| {
            one.follows_thousands && other.first.is_some() && !other.is_sure
        };
        (proves(&point, &comma).then_some(Decimal::Point))
            .or(proves(&comma, &point).then_some(Decimal::Comma))
    }

    /// Refuses `numbers` whose separators could be read in two ways.
    pub(super) fn check_separators(&self, numbers: &[usize]) -> Reading<()> {
        let [point, comma] =
            sightings(numbers.iter().map(|&candidate| &self.candidates[candidate]));
        let cell = |example: Example| {
            format!(
                "{} has {}",
                self.places.describe(example.row),
                quoted(&example.text)
            )
        };
        let doubt = match (point.first, comma.first) {
            (Some(point), Some(comma)) => format!(
                "{} and {}, so the decimal separator is unclear",
                cell(point),
                cell(comma)
            ),
            (Some(_), None) if !self.doubt_points => return Ok(()),
            (Some(only), None) | (None, Some(only)) if !point.is_sure && !comma.is_sure => {
                format!(
                    "{}, whose separator could mark decimals or thousands",
                    cell(only)
                )
            }
            _ => return Ok(()),
        };
        Err(format!("{doubt}; say which it is with `decimal=point` or `decimal=comma`").into())
    }
}
