//! `colabel audit`: every message in the journal, and what each peer has been told in all.

use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::messages::{as_text, decoded};
use super::proof::Proof;
use super::totals::Totals;
use crate::error::At;
use crate::protocol::Event;
use crate::store::{Entry, Home, Journal, Peers};
use crate::text::printable;
use crate::{Result, clock};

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
            options,
            out,
            written: 0,
        };
        let json = options.json;
        let peers = Peers::load(home)?;
        audit.emit(|out| {
            if json {
                write!(out, "{{\"messages\":[")
            } else {
                Ok(())
            }
        })?;
        let mut digests = Vec::new();
        let mut shown = Vec::new();
        for key in Journal::keys(home)? {
            let journal = Journal::of(home, key);
            let trusted = peers.with_key(key).map(|peer| peer.name.clone());
            let name = trusted.map_or_else(|| former_name(&journal), Ok)?;
            let is_wanted = options.peer.as_ref().is_none_or(|wanted| *wanted == name);
            let lists = is_wanted && !options.totals;
            let digest = journal.go_through(|entry| {
                if lists {
                    audit.entry(&name, entry)
                } else {
                    Ok(())
                }
            })?;
            if is_wanted {
                shown.push((name, key, digest.clone(), journal.digest()?.sessions));
            }
            digests.push(digest);
        }
        let proof = Proof::of(home, &digests)?;
        let totals = |(name, key, digest, folded)| Totals::new(name, key, digest, folded, &proof);
        let all: Vec<Totals> = shown.into_iter().map(totals).collect();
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

    fn entry(&mut self, peer: &str, entry: &Entry) -> Result<()> {
        let (direction, bytes) = match &entry.event {
            Event::Begin(_) => return Ok(()),
            Event::Sent(bytes) => ("sent", bytes),
            Event::Received(bytes) => ("received", bytes),
        };
        let time = clock::written(entry.time);
        let envelope =
            json!({"time": time, "peer": peer, "direction": direction, "bytes": bytes.len()});
        self.message(&envelope, decoded(bytes))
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

/// What a peer that is no longer trusted was called in its last session.
fn former_name(journal: &Journal) -> Result<String> {
    match journal.sessions()?.last() {
        Some(file) => Ok(file.transcript()?.begin.peer),
        None => Ok("(no longer trusted)".into()),
    }
}
