//! The lines of any table that is read as text.

use csv::StringRecord;

use crate::data::files::fault::Reading;

pub(super) trait Lines {
    /// Reads the next line's fields into `record`, and gives its number in the file.
    fn next(&mut self, record: &mut StringRecord) -> Reading<Option<u64>>;

    /// The same for the next line that holds anything.
    fn next_filled(&mut self, record: &mut StringRecord) -> Reading<Option<u64>> {
        loop {
            let line = self.next(record)?;
            if line.is_none() || filled(record).next().is_some() {
                return Ok(line);
            }
        }
    }
}

/// The fields of `record` that hold anything.
pub(super) fn filled(record: &StringRecord) -> impl Iterator<Item = &str> {
    record
        .iter()
        .map(str::trim)
        .filter(|field| !field.is_empty())
}
