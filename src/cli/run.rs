//! `run`.

use std::path::PathBuf;
use std::time::Duration;

use super::flags::{Choices, Single};
use super::{Console, runtime};
use crate::net::{Transport, bind, resolve};
use crate::peer::{Party, Route, SESSIONS_PER_DAY, check_grant, run_once};
use crate::progress::Progress;
use crate::report::{OutputOptions, check_folder, write_folder};
use crate::site::{Finished, Site};
use crate::store::{Card, Home, Identity, Ledger, Output, Peers};
use crate::text::printable;
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("route").required(true))]
pub(super) struct Run {
    #[command(flatten)]
    input: Single,
    /// The trusted site to work with
    #[arg(long, value_name = "NAME")]
    peer: String,
    /// Wait for the peer on this UDP address; :PORT means every interface
    #[arg(long, value_name = "ADDR", group = "route")]
    listen: Option<String>,
    /// Dial the peer at HOST:PORT until it answers
    #[arg(long, value_name = "ADDR", group = "route")]
    connect: Option<String>,
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Give up after this long without progress: seconds, or such as 10m
    #[arg(long, default_value = "120", value_parser = parse_duration, value_name = "TIME")]
    timeout: Duration,
    /// The data set's name, where the peer is a daemon that shares several
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    /// The most sessions with this peer on this data in a day
    #[arg(long, default_value_t = SESSIONS_PER_DAY, value_name = "N")]
    sessions_per_day: usize,
    /// Refine the result locally with GLC
    #[arg(long)]
    adapt: bool,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    choices: Choices,
}

fn parse_duration(text: &str) -> std::result::Result<Duration, String> {
    let time = text
        .parse()
        .map(Duration::from_secs)
        .or_else(|_| humantime::parse_duration(text))
        .map_err(|error| error.to_string())?;
    let allowed = Duration::from_secs(1)..=Duration::from_secs(30 * 86_400);
    allowed.contains(&time).then_some(time).ok_or("it must be from a second to 30 days".into())
}

impl Run {
    pub fn run(self, home: &Home, console: &Console) -> Result<()> {
        let (identity, options, peers) = (Identity::load(home)?, self.choices.options(self.adapt)?, Peers::load(home)?);
        let peer = peers.named(&self.peer)?;
        check_grant(peer, &options.settings)?;
        self.dataset.iter().try_for_each(|name| Card::check_name(name))?;
        check_folder(&self.out, &[""], &self.output)?;
        let _claim = home.claim()?;
        let route = match (self.listen, self.connect) {
            (Some(address), _) => Route::Listen(bind(&address)?),
            (None, address) => {
                let address = address.unwrap_or_default();
                // A name that is not found now may be found later, but a malformed address never will.
                if let Err(malformed @ Error::Input(_)) = resolve(&address) {
                    return Err(malformed);
                }
                Route::Connect(address)
            }
        };
        let dataset = self.input.load(&self.choices.reader, console)?;
        let site = Site::new(&dataset, &options, &Ledger::of(home), console)?;
        let name = self.dataset.as_deref().unwrap_or("");
        let party = Party {
            home,
            me: identity.card().key,
            peer,
            dataset: name,
            site: &site,
            sessions_per_day: self.sessions_per_day,
            progress: console,
        };
        let concluded = run_once(&party, runtime()?.handle(), &Transport::new(&identity)?, route, self.timeout)?;

        let finished = Finished::new(site, concluded.outcome.clone(), console)?;
        console.phase("Writing");
        let output = Output::begin(&self.out)?;
        let summary = write_folder(&finished, &peer.name, &output, "", &self.output)?;
        output.sync().and_then(|()| console.finish(output))?;
        let out = printable(&self.out.display().to_string());
        console.summarise(format!("{summary}Wrote {out}; open {out}/report.html\n"), &summary)?;
        // This comes last: if the process is killed any earlier, the same command finishes without the peer.
        drop(finished);
        drop(dataset);
        concluded.deliver()
    }
}
