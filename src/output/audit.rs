//! `colabel audit`: every message in the journal, and what each peer has been told in all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::messages::{as_text, decoded};
use super::proof::Proof;
use super::totals::Totals;
use crate::Result;
use crate::error::At;
use crate::protocol::Event;
use crate::store::{Entry, Fingerprint, Home, Journal, Peers};
use crate::text::printable;

/// What to show.
#[derive(Clone, Debug, Default)]
pub struct AuditOptions {
    /// Only this peer.
    pub peer: Option<String>,
    /// Only each peer's totals.
    pub totals: bool,
    /// Every number of each mean, which JSON always gives.
    pub values: bool,
    /// One JSON object in place of text.
    pub json: bool,
}

/// Reads a home's journal.
pub(crate) struct Audit<'a> {
    home: &'a Home,
    options: &'a AuditOptions,
    out: &'a mut dyn Write,
    written: usize,
}

impl<'a> Audit<'a> {
    /// Writes the audit to `out`, one message at a time, as text or as one JSON object.
    pub(crate) fn write(
        home: &'a Home,
        options: &'a AuditOptions,
        out: &'a mut dyn Write,
    ) -> Result<()> {
        let mut audit = Self {
            home,
            options,
            out,
            written: 0,
        };
        let json = options.json;
        let peers = Peers::load(home)?;
        let proof = Proof::of(home)?;
        let mut all = Vec::new();
        audit.emit(|out| {
            if json {
                write!(out, "{{\"messages\":[")
            } else {
                Ok(())
            }
        })?;
        for key in Journal::keys(home)? {
            let trusted = peers.with_key(key).map(|peer| peer.name.clone());
            let name = trusted.map_or_else(|| audit.former_name(key), Ok)?;
            if options.peer.as_ref().is_none_or(|wanted| *wanted == name) {
                all.push(audit.peer(key, name)?.under(&proof));
            }
        }
        if let Some(name) = options.peer.as_ref().filter(|_| all.is_empty()) {
            peers.named(name)?;
        }
        audit.emit(|out| match json {
            true => writeln!(
                out,
                "],\"peers\":{},\"all_peers\":{}}}",
                json!(all),
                json!(proof)
            ),
            false if all.is_empty() && proof.smallest_isolable_rows.is_none() => {
                writeln!(out, "Nothing has been sent from this home.")
            }
            false => all
                .iter()
                .try_for_each(|totals| totals.write(out))
                .and_then(|()| proof.write(out)),
        })
    }

    fn emit(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        write(self.out).at(Path::new("standard output"))
    }

    fn former_name(&self, key: Fingerprint) -> Result<String> {
        let last = Journal::of(self.home, key)
            .sessions()?
            .pop()
            .map(|file| Journal::read(&file.path))
            .transpose()?;
        Ok(match last.and_then(|entries| entries.into_iter().next()) {
            Some(Entry {
                event: Event::Begin(begin),
                ..
            }) => begin.peer,
            _ => "(no longer trusted)".into(),
        })
    }

    fn peer(&mut self, key: Fingerprint, peer: String) -> Result<Totals> {
        let journal = Journal::of(self.home, key);
        let mut totals = Totals {
            peer,
            key: key.to_string(),
            ..Totals::default()
        };
        let mut logs: Vec<PathBuf> = journal
            .sessions()?
            .into_iter()
            .map(|file| file.path)
            .chain(journal.handshakes()?)
            .collect();
        logs.sort();
        for path in logs {
            for Entry { time, event } in Journal::read(&path)? {
                let (direction, bytes) = match event {
                    Event::Begin(_) => {
                        totals.sessions += 1;
                        continue;
                    }
                    Event::Sent(bytes) => ("sent", totals.count_sent(bytes)),
                    Event::Received(bytes) => {
                        totals.bytes_received += bytes.len();
                        ("received", bytes)
                    }
                };
                if !self.options.totals {
                    let time = humantime::format_rfc3339_seconds(time).to_string();
                    self.message(
                        &json!({"time": time, "peer": totals.peer, "direction": direction, "bytes": bytes.len()}),
                        decoded(&bytes),
                    )?;
                }
            }
        }
        Ok(totals)
    }

    fn message(&mut self, envelope: &Value, content: Value) -> Result<()> {
        self.written += 1;
        if self.options.json {
            let mut whole = envelope.clone();
            let comma = if self.written > 1 { "," } else { "" };
            whole["message"] = content;
            return self.emit(|out| write!(out, "{comma}\n{whole}"));
        }
        let lines = as_text(envelope, content, self.options.values);
        self.emit(|out| {
            lines
                .iter()
                .try_for_each(|line| writeln!(out, "{}", printable(line)))
        })
    }
}
