//! `serve`.

use std::io::stderr;
use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::mpsc;
use tracing_subscriber::EnvFilter;

use super::signals;
use super::wording::with_flags;
use crate::Result;
use crate::daemon::{self, Order};
use crate::net::runtime;
use crate::site::Site;
use crate::store::Output;

/// How long a session that is writing its result gets to finish when the daemon stops.
const LAST_WORK: Duration = Duration::from_secs(5);

#[derive(Debug, clap::Args)]
pub(super) struct Serve {
    /// The TOML file; see examples/daemon/colabel.toml
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

/// The orders that signals give.
fn orders() -> Result<mpsc::Receiver<Order>> {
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

impl Serve {
    pub(crate) fn run(self, site: Site, quiet: bool) -> Result<()> {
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
        let runtime = runtime()?;
        let served = runtime
            .block_on(async { daemon::serve(site, &self.config, with_flags, orders()?).await });
        runtime.shutdown_timeout(LAST_WORK);
        std::mem::forget(Output::discard_all());
        served
    }
}
