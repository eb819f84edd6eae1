//! `relay`.

use std::path::PathBuf;

use tracing::info;

use super::{Console, service};
use crate::Result;
use crate::daemon::Order;
use crate::net::runtime;
use crate::relay::{Relay, RelayOptions};

#[derive(Debug, clap::Args)]
pub(super) struct RunRelay {
    /// Listen on this TCP address; :PORT means every interface
    #[arg(long, value_name = "ADDR")]
    listen: String,
    /// A certificate chain in PEM, to serve wss:// in place of ws://
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// Its private key in PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Admit only the sites whose cards are in this file, one on each line
    #[arg(long, value_name = "FILE")]
    allow: Option<PathBuf>,
    /// The most sites at once
    #[arg(long, default_value_t = 1000, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=100_000))]
    max_sites: u32,
    /// The most that one site may send, in megabytes a second
    #[arg(long, default_value_t = 10, value_name = "MB", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    max_rate: u32,
}

impl RunRelay {
    pub(crate) fn run(self, quiet: bool, console: &Console) -> Result<()> {
        service::start_log(quiet);
        let scheme = if self.cert.is_some() { "wss" } else { "ws" };
        let options = RelayOptions {
            listen: self.listen,
            tls: self.cert.zip(self.key).map(<[PathBuf; 2]>::from),
            allow: self.allow,
            max_sites: self.max_sites as usize,
            max_rate: 1_000_000 * u64::from(self.max_rate),
        };
        runtime()?.block_on(async {
            let mut orders = service::orders()?;
            let relay = Relay::open(options)?;
            let url = format!("{scheme}://{}", relay.address()?);
            console.answer_as(format!("{url}\n"), &serde_json::json!({ "url": url }))?;
            info!("relaying");
            tokio::spawn(relay.serve());
            // It follows its files by itself, so an order to reload needs nothing.
            while let Some(Order::Reload) = orders.recv().await {}
            Ok(())
        })
    }
}
