//! All that one peer has been told.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use super::introduction::Introduction;
use super::proof::{Doubt, Proof};
use crate::protocol::Terms;
use crate::store::{Digest, Fingerprint};
use crate::text::{counted, printable, some_of};

#[derive(Debug, Serialize)]
pub(super) struct Totals {
    pub peer: String,
    pub key: String,
    pub sessions: usize,
    /// Those of them that count in these totals and in the proof, but whose messages are no longer kept.
    pub sessions_folded: usize,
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
    /// From the sum of `all` of a peer's logs, of which this many sessions' are `folded`.
    pub(super) fn new(
        peer: String,
        key: Fingerprint,
        all: Digest,
        folded: usize,
        proof: &Proof,
    ) -> Self {
        let introduction = |(dataset, terms): (String, Terms)| Introduction {
            dataset,
            features: terms.schema,
            settings: terms.method,
        };
        Self {
            peer,
            key: key.to_string(),
            sessions: all.sessions,
            sessions_folded: folded,
            messages_sent: all.messages_sent,
            bytes_sent: all.bytes_sent,
            bytes_received: all.bytes_received,
            means_sent: all.means_sent,
            distances_sent: all.distances_sent,
            classes_named: all.classes_named,
            introductions: all.introductions.into_iter().map(introduction).collect(),
            smallest_isolable_rows: proof.smallest_isolable_rows.filter(|_| all.sessions > 0),
            spans_a_reset: proof.doubts.contains(&Doubt::Reset),
            smallest_mean_rows: all.smallest_mean_rows,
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
        if self.sessions_folded > 0 {
            let folded = counted(self.sessions_folded, "older session");
            writeln!(
                out,
                "  That includes {folded}, whose messages are no longer kept"
            )?;
        }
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
