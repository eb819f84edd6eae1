//! `serve` and `status`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::wording::with_flags;
use super::{Console, service};
use crate::Result;
use crate::daemon::{self, ConfigSource};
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
    /// Meet peers at this relay, in place of the file's own `relay`: wss://HOST, or ws://HOST:PORT
    #[arg(long, value_name = "URL")]
    relay: Option<String>,
}

impl Serve {
    pub(crate) fn run(self, site: Site, quiet: bool) -> Result<()> {
        service::start_log(quiet);
        let runtime = runtime()?;
        let source = ConfigSource {
            path: self.config,
            relay: self.relay,
        };
        let served = runtime.block_on(daemon::serve(site, source, with_flags, service::orders()?));
        runtime.shutdown_timeout(LAST_WORK);
        std::mem::forget(Output::discard_all());
        served
    }
}

/// Prints the daemon's status, and fails if it has a trouble.
pub(super) fn status(site: &Site, console: &Console) -> Result<ExitCode> {
    let status = daemon::status(site)?;
    console.answer(&status)?;
    Ok(if status.is_healthy() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
