//! All that one peer has been told.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use super::introduction::Introduction;
use super::proof::{Doubt, Proof};
use crate::protocol::Message;
use crate::text::{counted, printable, some_of};

#[derive(Debug, Default, Serialize)]
pub(super) struct Totals {
    pub peer: String,
    pub key: String,
    pub sessions: usize,
    pub messages_sent: usize,
    pub bytes_sent: usize,
    pub bytes_received: usize,
    pub means_sent: usize,
    pub distances_sent: usize,
    pub classes_named: BTreeSet<String>,
    /// Each different thing that this site has said of itself.
    pub introductions: Vec<Introduction>,
    /// That of all peers together, as they may compare notes.
    pub smallest_isolable_rows: Option<u32>,
    /// Whether any peers have seen cells from before and after a reset.
    pub spans_a_reset: bool,
    /// The fewest rows behind a mean that was sent as it is.
    pub smallest_mean_rows: Option<u32>,
}

impl Totals {
    pub(super) fn count_sent(&mut self, bytes: Vec<u8>) -> Vec<u8> {
        self.messages_sent += 1;
        self.bytes_sent += bytes.len();
        match Message::decode_stored(&bytes) {
            Ok(Message::Round(_, round)) => {
                self.means_sent += round.means.len();
                self.distances_sent += round.distances.len();
                let rows = round.means.iter().map(|mean| mean.rows);
                self.smallest_mean_rows = rows.chain(self.smallest_mean_rows).min();
                self.classes_named
                    .extend(round.means.into_iter().map(|mean| mean.class));
            }
            Ok(Message::Hello(hello)) => {
                let introduction = Introduction {
                    dataset: hello.dataset,
                    features: hello.terms.schema,
                    settings: hello.terms.method,
                };
                if !self.introductions.contains(&introduction) {
                    self.introductions.push(introduction);
                }
            }
            _ => {}
        }
        bytes
    }

    /// The totals with what the `proof` says, if the peer has had a session.
    pub(super) fn under(self, proof: &Proof) -> Self {
        Self {
            smallest_isolable_rows: proof.smallest_isolable_rows.filter(|_| self.sessions > 0),
            spans_a_reset: proof.doubts.contains(&Doubt::Reset),
            ..self
        }
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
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
        let mut shown = BTreeSet::new();
        for line in self.introductions.iter().flat_map(Introduction::lines) {
            if shown.insert(line.clone()) {
                writeln!(out, "  {}: {}", line.0, line.1)?;
            }
        }
        writeln!(
            out,
            "  {} and {}, with the mean of all cells",
            counted(self.means_sent, "class mean"),
            counted(self.distances_sent, "distance")
        )?;
        let classes: Vec<&String> = self.classes_named.iter().collect();
        writeln!(out, "  Classes named: {}", some_of(&classes, usize::MAX))?;
        let smallest = self
            .smallest_mean_rows
            .map_or("none".into(), |rows| counted(rows as usize, "row"));
        writeln!(out, "  Smallest mean sent: {smallest}")
    }
}
