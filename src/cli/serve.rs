//! `serve`.

use std::io::stderr;
use std::path::PathBuf;
use std::time::Duration;

use tracing_subscriber::EnvFilter;

use super::runtime;
use crate::store::{Home, Output};
use crate::{Result, daemon};

/// How long a session that is writing its result gets to finish when the daemon stops.
const LAST_WORK: Duration = Duration::from_secs(5);

#[derive(Debug, clap::Args)]
pub(super) struct Serve {
    /// The TOML file; see examples/daemon/colabel.toml
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

impl Serve {
    pub fn run(self, home: Home, quiet: bool) -> Result<()> {
        let filter = EnvFilter::try_from_default_env()
            .unwrap_or_else(|_| EnvFilter::new(if quiet { "colabel=warn" } else { "colabel=info" }));
        tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_target(false)
            .with_writer(stderr)
            .log_internal_errors(false)
            .init();
        let runtime = runtime()?;
        let served = runtime.block_on(daemon::serve(home, &self.config));
        runtime.shutdown_timeout(LAST_WORK);
        std::mem::forget(Output::discard_all());
        served
    }
}
