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

/// Refuses a `count` of `what` that is past `limit`.
pub(crate) fn at_most(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        return Err(Error::Input(format!(
            "{count} {what} is past the limit of {limit}"
        )));
    }
    Ok(())
}
