//! A [`Summary`] in a terminal.

use std::fmt;

use super::{ClassSummary, PeerSummary, Summary};
use crate::labeller::LabelledBy;
use crate::text::{counted, printable, some_of};

/// Classes that the terminal lists.
pub(super) const LISTED: usize = 40;
/// Classes that one sentence names.
const NAMED: usize = 12;

pub(super) fn column_width<'a>(names: impl Iterator<Item = &'a String>) -> usize {
    names
        .map(|name| printable(name).chars().count())
        .max()
        .unwrap_or(0)
        .clamp(5, 40)
}

/// An age in its largest whole unit.
fn age(seconds: u64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    match units.into_iter().find(|&(length, _)| seconds >= length) {
        Some((length, unit)) => counted((seconds / length) as usize, unit),
        None => "under a minute".into(),
    }
}

impl ClassSummary {
    /// Who labelled it, in a few words.
    pub(super) fn source(&self) -> String {
        let peers = some_of(&self.taught_by, 4);
        match self.labelled_by {
            None => String::new(),
            Some(LabelledBy::Nobody) => "nobody (new id)".into(),
            Some(LabelledBy::Here) => "here".into(),
            Some(LabelledBy::Both) => format!("here, {peers}"),
            Some(LabelledBy::Peer) if self.rows == 0 => format!("{peers} (absent here)"),
            Some(LabelledBy::Peer) => peers,
        }
    }
}

impl PeerSummary {
    fn write(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let learned = if self.new_classes.is_empty() {
            "no new class".into()
        } else {
            some_of(&self.new_classes, NAMED)
        };
        writeln!(out, "Learned from {}: {learned}", self.name)?;
        write!(out, "  ")?;
        if let Some(seconds) = self.age_seconds {
            write!(out, "The lesson is {} old. ", age(seconds))?;
        }
        let cells = counted(self.cells, "cell");
        let rows = counted(self.smallest_cell, "row");
        writeln!(
            out,
            "Sent {} bytes for it, made from {cells} of at least {rows}",
            self.bytes_sent
        )
    }
}

impl Summary {
    fn write_discovered(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let sizes: Vec<String> = self
            .discovered
            .iter()
            .map(|cluster| cluster.rows.to_string())
            .collect();
        if sizes.is_empty() {
            return Ok(());
        }
        let clusters = counted(sizes.len(), "cluster");
        writeln!(
            out,
            "The unknown rows form {clusters}, of sizes {}",
            some_of(&sizes, NAMED)
        )
    }

    fn write_classes(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (known, unknown) = self.classes.split_at(self.classes.len() - 1);
        let listed: Vec<&ClassSummary> = known.iter().take(LISTED).chain(unknown).collect();
        let width = column_width(listed.iter().map(|class| &class.name));
        writeln!(
            out,
            "  {:width$} {:>8} {:>6} {:>10}  labelled by",
            "class", "rows", "given", "confidence"
        )?;
        for class in listed {
            let name = printable(&class.name);
            let confidence = class
                .confidence
                .map_or("-".into(), |confidence| format!("{confidence:.2}"));
            let line = format!(
                "  {name:width$} {:>8} {:>6} {confidence:>10}  {}",
                class.rows,
                class.given,
                class.source()
            );
            writeln!(out, "{}", line.trim_end())?;
        }
        if known.len() > LISTED {
            writeln!(
                out,
                "  and {} more classes, in summary.json",
                known.len() - LISTED
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let rows = counted(self.rows - self.doubtful, "row");
        let company = if self.peers.is_empty() {
            "with no peer".into()
        } else {
            format!("together with {}", self.peer)
        };
        writeln!(
            out,
            "{rows} labelled {company}, from {} given here",
            counted(self.given, "label")
        )?;
        self.write_classes(out)?;
        self.write_discovered(out)?;
        if self.doubtful > 0 {
            writeln!(
                out,
                "Left empty as doubtful: {}",
                counted(self.doubtful, "row")
            )?;
        }
        for peer in &self.peers {
            peer.write(out)?;
        }
        if !self.absent.is_empty() {
            writeln!(out, "Absent here: {}", some_of(&self.absent, NAMED))?;
        }
        if let Some(device) = &self.device {
            writeln!(out, "Refined by GLC on {device}")?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(out, "Note: {}", printable(note)))
    }
}
