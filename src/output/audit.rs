//! `colabel audit`: every message in the journal, and what each peer has been told in all.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use crate::error::At;
use crate::privacy::Book;
use crate::protocol::{Distance, Event, Mean, Message};
use crate::store::{Entry, Fingerprint, Home, Journal, Ledger, Log, Peers};
use crate::text::{counted, printable, quoted, some_of};
use crate::{Error, Result};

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

/// All that one key has been told.
#[derive(Debug, Default, Serialize)]
struct Totals {
    peer: String,
    key: String,
    sessions: usize,
    messages_sent: usize,
    bytes_sent: usize,
    bytes_received: usize,
    means_sent: usize,
    distances_sent: usize,
    classes_named: BTreeSet<String>,
    /// The smallest cell that any message was computed from. No arithmetic on the messages isolates fewer rows.
    smallest_isolable_rows: Option<u32>,
    /// Whether the peer has seen cells from before and after a reset, which may overlap down to one row.
    spans_a_reset: bool,
    /// The fewest rows behind a mean that was sent as it is.
    smallest_mean_rows: Option<u32>,
}

/// Reads a home's journal.
pub(crate) struct Audit<'a> {
    home: &'a Home,
    options: &'a AuditOptions,
    out: &'a mut dyn Write,
    books: BTreeMap<u32, Book>,
    written: usize,
}

fn lower(least: &mut Option<u32>, values: impl Iterator<Item = u32>) {
    *least = values.chain(*least).min();
}

fn decoded(bytes: &[u8]) -> Value {
    match Message::decode_stored(bytes) {
        Ok(Message::Round(session, round)) => {
            let mean = |mean: &Mean| json!({"class": mean.class, "rows": mean.rows, "values": round.values(mean)});
            let distance = |distance: &Distance| json!({"class": distance.class, "distance": distance.value()});
            let (means, distances): (Vec<_>, Vec<_>) = (
                round.means.iter().map(mean).collect(),
                round.distances.iter().map(distance).collect(),
            );
            let mut shown = json!({"kind": "round", "session": session.to_string(), "round": round.index, "means": means, "distances": distances});
            if !round.centre.is_empty() {
                shown["centre"] = json!(round.centre);
            }
            shown
        }
        Ok(Message::Hello(hello)) => json!({
            "kind": "hello", "dataset": hello.dataset, "features": hello.terms.schema, "settings": hello.terms.method,
            "nonce": data_encoding::HEXLOWER.encode(&hello.nonce), "unfinished": hello.unfinished.map(|id| id.to_string()),
        }),
        Ok(Message::Resume(held)) => {
            let held = held
                .iter()
                .flatten()
                .map(|h| json!({"session": h.session.to_string(), "received": h.received, "outdated": h.outdated}));
            json!({"kind": "resume", "held": held.collect::<Vec<_>>()})
        }
        Ok(Message::Finished(session)) => {
            json!({"kind": "finished", "session": session.to_string()})
        }
        Ok(Message::Wake(dataset)) => json!({"kind": "wake", "dataset": dataset}),
        Ok(Message::Ping) => json!({"kind": "ping"}),
        Ok(Message::Refuse(refusal)) => json!({"kind": "refusal", "cause": refusal}),
        Err(error) => json!({"kind": "unreadable", "cause": error.to_string()}),
    }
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
            books: BTreeMap::new(),
            written: 0,
        };
        let json = options.json;
        let peers = Peers::load(home)?;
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
                all.push(audit.peer(key, name)?);
            }
        }
        if let Some(name) = options.peer.as_ref().filter(|_| all.is_empty()) {
            peers.named(name)?;
        }
        audit.emit(|out| match json {
            true => writeln!(out, "],\"peers\":{}}}", json!(all)),
            false if all.is_empty() => writeln!(out, "Nothing has been sent from this home."),
            false => all.iter().try_for_each(|totals| totals.write(out)),
        })
    }

    fn emit(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        write(self.out).at(Path::new("standard output"))
    }

    fn former_name(&self, key: Fingerprint) -> Result<String> {
        let last = Journal::of(self.home, key)
            .sessions()?
            .pop()
            .map(|file| Log::read(&file.path))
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
        let mut books = BTreeSet::new();
        for path in logs {
            for Entry { time, event } in Log::read(&path)? {
                let (direction, bytes) = match event {
                    Event::Begin(begin) => {
                        if !self.books.contains_key(&begin.book) {
                            self.books
                                .insert(begin.book, Ledger::of(self.home).book(begin.book)?);
                        }
                        let table = self.books[&begin.book]
                            .table(begin.selection)
                            .map_err(|error| Error::in_file(&path, error))?;
                        lower(
                            &mut totals.smallest_isolable_rows,
                            table.sizes().iter().copied(),
                        );
                        books.insert(begin.book);
                        if books.len() > 1 && books.iter().any(|book| self.books[book].is_reset()) {
                            (totals.spans_a_reset, totals.smallest_isolable_rows) = (true, Some(1));
                        }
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

    fn message(&mut self, envelope: &Value, mut content: Value) -> Result<()> {
        self.written += 1;
        if self.options.json {
            let mut whole = envelope.clone();
            let comma = if self.written > 1 { "," } else { "" };
            whole["message"] = content;
            return self.emit(|out| write!(out, "{comma}\n{whole}"));
        }
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let mut take = |name: &str| {
            content
                .as_object_mut()
                .and_then(|fields| fields.remove(name))
                .unwrap_or_default()
        };
        let kind = take("kind");
        let means = take("means");
        let distances = take("distances");
        let centre = take("centre");
        let towards = if envelope["direction"] == "sent" {
            "sent to"
        } else {
            "received from"
        };
        let fields = content
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null());
        let mut lines = vec![format!(
            "{} {towards} {}: {}, {} bytes",
            text(&envelope["time"]),
            text(&envelope["peer"]),
            text(&kind),
            envelope["bytes"]
        )];
        lines.extend(fields.map(|(name, value)| format!("    {name}: {}", text(value))));
        let numbers = |values: &Value| {
            let values = values.as_array().into_iter().flatten();
            let values: Vec<String> = values
                .map(|value| format!("{:.5}", value.as_f64().unwrap_or(f64::NAN)))
                .collect();
            some_of(&values, if self.options.values { usize::MAX } else { 4 })
        };
        if !centre.is_null() {
            lines.push(format!("    mean of all cells: {}", numbers(&centre)));
        }
        for mean in means.as_array().into_iter().flatten() {
            let shown = numbers(&mean["values"]);
            lines.push(format!(
                "    mean of {} over {} rows: {shown}",
                quoted(&text(&mean["class"])),
                mean["rows"]
            ));
        }
        for distance in distances.as_array().into_iter().flatten() {
            lines.push(format!(
                "    from the mean of {} to the nearest unknown cell: {}",
                quoted(&text(&distance["class"])),
                distance["distance"]
            ));
        }
        self.emit(|out| {
            lines
                .iter()
                .try_for_each(|line| writeln!(out, "{}", printable(line)))
        })
    }
}

impl Totals {
    fn count_sent(&mut self, bytes: Vec<u8>) -> Vec<u8> {
        self.messages_sent += 1;
        self.bytes_sent += bytes.len();
        if let Ok(Message::Round(_, round)) = Message::decode_stored(&bytes) {
            self.means_sent += round.means.len();
            self.distances_sent += round.distances.len();
            lower(
                &mut self.smallest_mean_rows,
                round.means.iter().map(|mean| mean.rows),
            );
            self.classes_named
                .extend(round.means.into_iter().map(|mean| mean.class));
        }
        bytes
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let rows =
            |least: Option<u32>| least.map_or("none".into(), |rows| counted(rows as usize, "row"));
        writeln!(
            out,
            "\nDisclosed to {} (key {})",
            printable(&self.peer),
            self.key
        )?;
        writeln!(
            out,
            "  {}, {}, {} bytes",
            counted(self.sessions, "session"),
            counted(self.messages_sent, "message"),
            self.bytes_sent
        )?;
        writeln!(
            out,
            "  {} and {}",
            counted(self.means_sent, "class mean"),
            counted(self.distances_sent, "distance")
        )?;
        writeln!(
            out,
            "  Classes named: {}",
            some_of(&self.classes_named.iter().collect::<Vec<_>>(), 50)
        )?;
        if self.spans_a_reset {
            writeln!(
                out,
                "  It has had sessions on both sides of a ledger reset, so its cells may overlap"
            )?;
        }
        writeln!(
            out,
            "  Smallest mean sent: {}",
            rows(self.smallest_mean_rows)
        )?;
        writeln!(
            out,
            "  Smallest set that all these messages together can isolate: {}",
            rows(self.smallest_isolable_rows)
        )
    }
}
