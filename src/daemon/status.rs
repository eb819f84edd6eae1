//! What `colabel status` tells.

use std::fmt;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::schedule::Record;
use super::state::{Service, State};
use crate::text::counted;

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
    /// The relays that it is at, or trying to reach.
    relays: Vec<String>,
    peers: Vec<PeerStatus>,
    /// What is wrong at this site.
    troubles: Vec<String>,
}

impl Status {
    pub(crate) fn is_healthy(&self) -> bool {
        self.troubles.is_empty()
    }

    pub(super) fn of(service: &Service) -> Self {
        let troubles = service.troubles();
        let State {
            config,
            peers,
            schedule,
            links,
            dial_errors,
            listening,
            refused,
            relays,
            ..
        } = &mut *service.state();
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
                    .map(|link| link.address()),
                dial_error: dial_errors.get(&peer.name).cloned(),
                datasets: config.allowed(&peer.name).map(dataset).collect(),
            }
        });
        Self {
            process: std::process::id(),
            listening: listening.map(|address| address.to_string()),
            callers_turned_away: *refused,
            relays: relays.keys().cloned().collect(),
            peers: peers.collect(),
            troubles,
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
        for trouble in &self.troubles {
            writeln!(out, "Trouble: {trouble}")?;
        }
        for relay in &self.relays {
            writeln!(out, "Relay: {relay}")?;
        }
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
