//! The figures of one site's result, for `summary.json` and the terminal.

use std::fmt;

use serde::Serialize;

use super::Origin;
use crate::cda::Method;
use crate::cells::Standing;
use crate::label::{ClassInfo, LabelledBy};
use crate::names::Label;
use crate::site::Finished;
use crate::text::{counted, printable, quoted, some_of};

/// Classes that the terminal lists.
pub(super) const LISTED: usize = 40;

/// One class's figures.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ClassSummary {
    /// Its name.
    pub name: String,
    /// Who labelled it, unless it is the unknown class.
    pub labelled_by: Option<LabelledBy>,
    /// The rows that have it.
    pub rows: usize,
    /// Those of them whose label was given.
    pub given: usize,
    /// The mean confidence of the others.
    pub confidence: Option<f32>,
}

impl ClassSummary {
    /// Who labelled it, in a few words.
    pub fn source(&self) -> &'static str {
        match self.labelled_by {
            None => "",
            Some(LabelledBy::Here) => "here",
            Some(LabelledBy::Both) => "both",
            Some(LabelledBy::Peer) if self.rows == 0 => "peer (absent here)",
            Some(LabelledBy::Peer) => "peer",
        }
    }
}

/// One site's result in figures.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The version of this format.
    pub version: u32,
    /// The other site.
    pub peer: String,
    /// All rows.
    pub rows: usize,
    /// The rows whose label was given.
    pub given: usize,
    /// The rows left empty by `--min-confidence`.
    pub doubtful: usize,
    /// The ids of given labels that look wrong.
    pub suspect_labels: Vec<String>,
    /// Each class, and last the unknown class.
    pub classes: Vec<ClassSummary>,
    /// The classes that only the peer labelled, and that were found here.
    pub learned_from_peer: Vec<String>,
    /// The classes that only the peer labelled, and that have no rows here.
    pub absent: Vec<String>,
    /// Whether the peer's means were used.
    pub peer_helped: bool,
    /// The bytes of the rounds sent.
    pub bytes_sent: usize,
    /// The bytes of the rounds received.
    pub bytes_received: usize,
    /// The cells.
    pub privacy: Standing,
    /// The settings.
    pub settings: Method,
    /// The device on which GLC refined the result, if it did.
    pub device: Option<String>,
    /// What the user should know.
    pub notes: Vec<String>,
}

fn near_misses(classes: &[ClassInfo]) -> Vec<String> {
    let only = |side| classes.iter().filter(move |class| class.labelled_by == side).take(200);
    let pairs = only(LabelledBy::Here).flat_map(|mine| only(LabelledBy::Peer).map(move |theirs| (mine, theirs)));
    let advice = |(mine, theirs): (&ClassInfo, &ClassInfo)| {
        let alias = quoted(&format!("{}={}", mine.name, theirs.name));
        format!(
            "my class {} and the peer's {} are treated as two; if they are one, pass --alias {alias}",
            quoted(&mine.name),
            quoted(&theirs.name)
        )
    };
    pairs.filter(|(mine, theirs)| mine.key.nearly(&theirs.key)).take(10).map(advice).collect()
}

fn notes(finished: &Finished, peer_helped: bool, suspects: &[String]) -> Vec<String> {
    let (labelling, standing) = (&finished.labelling, finished.site.release.standing);
    let mut notes = finished.site.dataset.notes.clone();
    if !peer_helped {
        let cause = if labelling.lesson.unrelated {
            "its class means look unrelated to this data and were set aside"
        } else {
            "it has no labels"
        };
        notes.push(format!("the peer did not help: {cause}, so the labels rest on this site's own"));
    }
    notes.extend(near_misses(&labelling.classes));
    if !suspects.is_empty() {
        notes.push(format!(
            "{} kept but may be wrong (see review.csv): {}",
            counted(suspects.len(), "given label"),
            some_of(suspects, 5)
        ));
    }
    for (count, what) in [
        (standing.waiting, "waiting to fill a new cell, and not used in the session"),
        (standing.retired, "edited or in a retired cell, and not used in the session"),
    ] {
        notes.extend((count > 0).then(|| format!("{} {what}", counted(count, "row"))));
    }
    if let Some(Err(cause)) = &labelling.refined {
        notes.push(format!("GLC could not refine the result, so CDA's is kept: {cause}"));
    }
    notes
}

impl Summary {
    /// Counts the result, with labels less confident than `least` left out.
    pub fn new(finished: &Finished, peer: &str, least: f32) -> Self {
        let (labelling, rows) = (&finished.labelling, finished.site.dataset.rows());
        let named = |class: &ClassInfo| ClassSummary {
            name: class.name.clone(),
            labelled_by: Some(class.labelled_by),
            ..ClassSummary::default()
        };
        let unknown = ClassSummary { name: labelling.name(Label::Unknown).to_owned(), ..ClassSummary::default() };
        let mut classes: Vec<ClassSummary> = labelling.classes.iter().map(named).chain([unknown]).collect();
        let (mut confidences, mut found) = (vec![0.0; classes.len()], vec![false; classes.len()]);
        for row in 0..rows {
            let (column, verdict) =
                (labelling.label(row).column(labelling.classes.len()), finished.verdict(row, least));
            found[column] = true;
            classes[column].rows += usize::from(verdict.origin != Origin::Doubtful);
            classes[column].given += usize::from(verdict.origin == Origin::Given);
            confidences[column] += if matches!(verdict.origin, Origin::Inferred | Origin::Peer) {
                f64::from(verdict.confidence)
            } else {
                0.0
            };
        }
        for (class, sum) in classes.iter_mut().zip(confidences).filter(|(class, _)| class.rows > class.given) {
            class.confidence = Some((sum / (class.rows - class.given) as f64) as f32);
        }
        let from_peer = |present: bool| {
            let theirs = classes
                .iter()
                .zip(&found)
                .filter(|(class, found)| class.labelled_by == Some(LabelledBy::Peer) && **found == present);
            theirs.map(|(class, _)| class.name.clone()).collect()
        };
        let suspects = (0..rows).filter(|&row| labelling.is_suspect(row));
        let suspect_labels: Vec<String> = suspects.map(|row| finished.site.dataset.ids[row].clone()).collect();
        let peer_helped = (0..labelling.classes.len()).any(|class| labelling.lesson.has_mean(class));
        Self {
            version: 1,
            peer: peer.to_owned(),
            rows,
            given: classes.iter().map(|class| class.given).sum(),
            doubtful: rows - classes.iter().map(|class| class.rows).sum::<usize>(),
            learned_from_peer: from_peer(true),
            absent: from_peer(false),
            peer_helped,
            bytes_sent: finished.outcome.bytes_sent,
            bytes_received: finished.outcome.bytes_received,
            privacy: finished.site.release.standing,
            settings: Method::clone(&finished.site.options.settings),
            device: labelling.refined.as_ref().and_then(|refined| Some(refined.as_ref().ok()?.to_string())),
            notes: notes(finished, peer_helped, &suspect_labels),
            suspect_labels,
            classes,
        }
    }
}

pub(super) fn column_width<'a>(names: impl Iterator<Item = &'a String>) -> usize {
    names.map(|name| printable(name).chars().count()).max().unwrap_or(0).clamp(5, 40)
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "{} labelled together with {}, from {} labels given here",
            counted(self.rows - self.doubtful, "row"),
            self.peer,
            self.given
        )?;
        let (known, unknown) = self.classes.split_at(self.classes.len() - 1);
        let listed = || known.iter().take(LISTED).chain(unknown);
        let width = column_width(listed().map(|class| &class.name));
        writeln!(out, "  {:width$} {:>8} {:>6} {:>10}  labelled by", "class", "rows", "given", "confidence")?;
        for class in listed() {
            let confidence = class.confidence.map_or("-".into(), |confidence| format!("{confidence:.2}"));
            let line = format!(
                "  {:width$} {:>8} {:>6} {confidence:>10}  {}",
                printable(&class.name),
                class.rows,
                class.given,
                class.source()
            );
            writeln!(out, "{}", line.trim_end())?;
        }
        if known.len() > LISTED {
            writeln!(out, "  and {} more classes, in summary.json", known.len() - LISTED)?;
        }
        if self.doubtful > 0 {
            writeln!(out, "Left empty as doubtful: {}", counted(self.doubtful, "row"))?;
        }
        let learned = if self.learned_from_peer.is_empty() {
            "no new class".into()
        } else {
            some_of(&self.learned_from_peer, 12)
        };
        writeln!(out, "Learned from {}: {learned}", self.peer)?;
        if !self.absent.is_empty() {
            writeln!(out, "Absent here: {}", some_of(&self.absent, 12))?;
        }
        if let Some(device) = &self.device {
            writeln!(out, "Refined by GLC on {device}")?;
        }
        let Standing { cells, smallest_cell, .. } = self.privacy;
        writeln!(
            out,
            "Sent {} bytes, made from {} of at least {}",
            self.bytes_sent,
            counted(cells, "cell"),
            counted(smallest_cell, "row")
        )?;
        self.notes.iter().try_for_each(|note| writeln!(out, "Note: {}", printable(note)))
    }
}
