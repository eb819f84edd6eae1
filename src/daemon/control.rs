//! `colabel status`, over a local socket that only the home's owner can reach.

use std::fmt;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;

use super::schedule::Record;
use super::state::{Service, State};
use crate::error::At;
use crate::site::Site;
use crate::store::Home;
use crate::text::counted;
use crate::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(5);

/// One data set with one peer.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct DatasetStatus {
    name: String,
    due: bool,
    #[serde(flatten)]
    record: Record,
}

/// One trusted peer.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PeerStatus {
    name: String,
    /// Its address, while it is connected.
    connected: Option<String>,
    dial_error: Option<String>,
    datasets: Vec<DatasetStatus>,
}

/// What a running daemon is doing.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Status {
    process: u32,
    listening: Option<String>,
    callers_turned_away: usize,
    peers: Vec<PeerStatus>,
}

impl Status {
    fn of(
        State {
            config,
            peers,
            schedule,
            links,
            dial_errors,
            listening,
            refused,
            ..
        }: &mut State,
    ) -> Self {
        let peers = peers.all().iter().map(|peer| {
            let dataset = |(name, _): (&String, _)| DatasetStatus {
                name: name.clone(),
                due: schedule.is_due(name, &peer.name, Instant::now()),
                record: schedule.record(name, &peer.name),
            };
            PeerStatus {
                name: peer.name.clone(),
                connected: links
                    .get(&peer.key)
                    .filter(|link| !link.is_closed())
                    .map(|link| link.address().to_string()),
                dial_error: dial_errors.get(&peer.name).cloned(),
                datasets: config.allowed(&peer.name).map(dataset).collect(),
            }
        });
        Self {
            process: std::process::id(),
            listening: listening.map(|address| address.to_string()),
            callers_turned_away: *refused,
            peers: peers.collect(),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let listening = self
            .listening
            .as_ref()
            .map_or("not listening".into(), |address| {
                format!("listening on {address}")
            });
        writeln!(
            out,
            "Running as process {}, {listening}; {} turned away",
            self.process,
            counted(self.callers_turned_away, "caller")
        )?;
        for peer in &self.peers {
            match (&peer.connected, &peer.dial_error) {
                (Some(address), _) => writeln!(out, "{}: connected at {address}", peer.name)?,
                (None, Some(cause)) => writeln!(out, "{}: not connected: {cause}", peer.name)?,
                (None, None) => writeln!(out, "{}: not connected", peer.name)?,
            }
            for DatasetStatus { name, due, record } in &peer.datasets {
                let last = record
                    .last_finished
                    .as_ref()
                    .map(|time| format!(", the last at {time}"))
                    .unwrap_or_default();
                writeln!(
                    out,
                    "  {name}: {}{last}{}",
                    counted(record.sessions, "session"),
                    if *due { "; one is due" } else { "" }
                )?;
                record
                    .last_error
                    .iter()
                    .try_for_each(|cause| writeln!(out, "    the last attempt failed: {cause}"))?;
            }
        }
        Ok(())
    }
}

/// The daemon's end. It only tells, and reads nothing.
pub(super) struct Socket {
    path: PathBuf,
    listener: UnixListener,
}

impl Socket {
    /// The caller has claimed the home, so a socket that is there already is a dead daemon's.
    pub(crate) fn open(home: &Home) -> Result<Self> {
        let path = home.control_socket();
        let folder = path.with_file_name("");
        fs::create_dir_all(&folder)
            .and_then(|()| fs::set_permissions(&folder, Permissions::from_mode(0o700)))
            .at(&folder)?;
        fs::remove_file(&path).ok();
        let listener = UnixListener::bind(&path).at(&path)?;
        fs::set_permissions(&path, Permissions::from_mode(0o600)).at(&path)?;
        Ok(Self { path, listener })
    }

    /// Answers one caller. Safe to cancel.
    pub(crate) async fn answer(&self, service: &Service) {
        let Ok((mut stream, _)) = self.listener.accept().await else {
            return tokio::time::sleep(PATIENCE).await;
        };
        let text = serde_json::json!(Status::of(&mut service.state())).to_string();
        tokio::spawn(async move {
            tokio::time::timeout(PATIENCE, stream.write_all(text.as_bytes())).await
        });
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// Asks the daemon that runs from the site's home.
pub(crate) fn status(site: &Site) -> Result<Status> {
    let home = &site.home;
    let path = home.control_socket();
    let not_running = |cause| {
        Error::in_file(
            home.path(),
            format!("no daemon answers for this home ({cause}); start one with `colabel serve`"),
        )
    };
    let stream = std::os::unix::net::UnixStream::connect(&path).map_err(not_running)?;
    stream.set_read_timeout(Some(PATIENCE)).at(&path)?;
    serde_json::from_reader(std::io::BufReader::new(stream))
        .map_err(|error| Error::in_file(&path, error))
}
