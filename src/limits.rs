//! The stated limits. Input past one of them is refused before any work is done.

use crate::{Error, Result};

/// The most rows at one site.
pub(crate) const ROWS: usize = 20_000_000;
/// The most features in a row.
pub(crate) const DIMENSION: usize = 65_536;
/// The most classes that one site may name.
pub(crate) const CLASSES: usize = 10_000;
/// The longest class, column or data set name, in bytes.
pub(crate) const NAME_BYTES: usize = 256;
/// The largest message, in bytes.
pub(crate) const MESSAGE_BYTES: usize = 128 << 20;
/// The most numbers in one site's class means: classes times features. They fit one message.
pub(crate) const MEAN_VALUES: usize = 50_000_000;
/// The longest line of a text file, in bytes: the most columns, each with the longest name.
pub(crate) const LINE_BYTES: usize = DIMENSION * NAME_BYTES;
/// How many times its size a packed file may unpack to. Counts that are 99% zeros stay under this.
const EXPANSION: u64 = 200;
/// What any file may unpack to, in bytes.
const FREE_EXPANSION: u64 = 128 << 20;
/// About what a row takes in memory besides its numbers, in bytes.
pub(crate) const ROW_BYTES: u64 = 100;

/// Refuses a `count` of `what` that is past `limit`.
pub(crate) fn at_most(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        return Err(Error::Input(format!(
            "{count} {what} is past the limit of {limit}"
        )));
    }
    Ok(())
}

/// Refuses a shape that has no columns, or is past the limits.
pub(crate) fn check_shape(rows: usize, dimension: usize) -> Result<()> {
    if dimension == 0 {
        return Err(Error::Input("there are no feature columns".into()));
    }
    at_most(rows, ROWS, "rows")?;
    at_most(dimension, DIMENSION, "features")
}

/// The most bytes that a packed file of this `size` may unpack to.
fn allowance(size: u64) -> u64 {
    size.saturating_mul(EXPANSION).max(FREE_EXPANSION)
}

/// Refuses a file of this `size` that unpacks to more `bytes` than its allowance. `remedy` says how else to give it.
pub(crate) fn check_expansion(size: u64, bytes: u64, remedy: &str) -> Result<()> {
    if bytes > allowance(size) {
        return Err(Error::Input(format!(
            "its {size} bytes expand to over {} MiB, which is past the limit of {EXPANSION} times a file's size; if that \
             is right, {remedy}",
            allowance(size) >> 20
        )));
    }
    Ok(())
}

/// Makes room for `more` items, or says that there is none. A plain `reserve` would abort the process.
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| {
        let bytes = items
            .len()
            .saturating_add(more)
            .saturating_mul(size_of::<T>());
        Error::Input(format!(
            "there is not enough memory for its {} MiB of numbers",
            bytes >> 20
        ))
    })
}
