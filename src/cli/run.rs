//! `run`.

use std::time::Duration;

use super::Console;
use super::flags::{Choices, OutputFlags, Single};
use crate::Result;
use crate::site::{Destination, Job, Meeting, Route, SESSIONS_PER_DAY, Site};

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("route").required(true).multiple(true))]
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
    #[arg(long, value_name = "ADDR", group = "route", conflicts_with = "listen")]
    connect: Option<String>,
    /// Meet the peer at this relay, unless a direct connection comes first: wss://HOST, or ws://HOST:PORT
    #[arg(long, value_name = "URL", group = "route")]
    relay: Option<String>,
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
    output: OutputFlags,
    #[command(flatten)]
    choices: Choices,
}

fn parse_duration(text: &str) -> std::result::Result<Duration, String> {
    let time = text
        .parse()
        .map(Duration::from_secs)
        .or_else(|_| humantime::parse_duration(text))
        .map_err(|error| error.to_string())?;
    Ok(Meeting::checked_timeout(time.as_secs_f64())?)
}

impl Run {
    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        let out = Destination::from(self.output);
        let name = self.dataset.unwrap_or_default();
        let job = Job {
            name,
            out: Some(out.clone()),
            ..self.choices.job(self.input, self.adapt)?
        };
        let meeting = Meeting {
            peer: self.peer,
            route: self
                .listen
                .map(Route::Listen)
                .or(self.connect.map(Route::Connect)),
            relay: self.relay,
            timeout: self.timeout,
            sessions_per_day: self.sessions_per_day,
        };
        console.summarise_result(&site.run(&job, meeting, console)?, &out)
    }
}
