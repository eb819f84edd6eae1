//! Mutexes.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Waits for `mutex`. Work that is abandoned unwinds, and must not leave one unusable for good.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
