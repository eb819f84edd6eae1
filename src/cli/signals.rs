//! Signals, alike on every system.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{Error, Result};

/// Ctrl-C, and a service manager's request to stop.
pub(super) const STOPS: [c_int; 2] = [SIGINT, SIGTERM];
/// A flag is all that a handler can set on every system, so it has to be looked at.
const LOOK: Duration = Duration::from_millis(20);

/// Has `react` called on a thread of its own for each of the `signals` that comes.
pub(super) fn watch(signals: &[c_int], react: impl Fn(c_int) + Send + 'static) -> Result<()> {
    let mut flags = Vec::new();
    for &signal in signals {
        let flag = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(signal, flag.clone())
            .map_err(|error| Error::Compute(format!("signals cannot be handled: {error}")))?;
        flags.push((signal, flag));
    }
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(LOOK);
            for (signal, flag) in &flags {
                if flag.swap(false, Ordering::Relaxed) {
                    react(*signal);
                }
            }
        }
    });
    Ok(())
}
