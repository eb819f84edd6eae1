//! What the commands that keep running share: a log, and orders by signal.

use std::io::stderr;

use tokio::sync::mpsc;
use tracing_subscriber::EnvFilter;

use super::signals;
use crate::Result;
use crate::daemon::Order;

/// The orders that signals give.
pub(super) fn orders() -> Result<mpsc::Receiver<Order>> {
    let (sender, orders) = mpsc::channel(4);
    let giving = |order| {
        let sender = sender.clone();
        move |_| sender.blocking_send(order).unwrap_or_default()
    };
    signals::watch(&signals::STOPS, giving(Order::Stop))?;
    #[cfg(unix)]
    signals::watch(&[signal_hook::consts::SIGHUP], giving(Order::Reload))?;
    Ok(orders)
}

/// Logs to standard error.
pub(super) fn start_log(quiet: bool) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| {
        EnvFilter::new(if quiet {
            "colabel=warn"
        } else {
            "colabel=info"
        })
    });
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_writer(stderr)
        .log_internal_errors(false)
        .init();
}
