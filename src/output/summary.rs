//! The figures of one site's result, for `summary.json`.

use std::time::Duration;

use serde::Serialize;

use super::{ClusterSummary, Finished, Origin, Teacher, notes};
use crate::cda::Method;
use crate::clock;
use crate::labeller::{Judgement, LabelledBy};
use crate::names::UNKNOWN;
use crate::privacy::Standing;

/// One class's figures.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ClassSummary {
    /// Its name.
    pub name: String,
    /// Who labelled it, unless it is the unknown class.
    pub labelled_by: Option<LabelledBy>,
    /// The peers that labelled it.
    pub taught_by: Vec<String>,
    /// The rows that have it.
    pub rows: usize,
    /// Those of them whose label was given.
    pub given: usize,
    /// The mean confidence of the others.
    pub confidence: Option<f32>,
}

/// What one peer's lesson added, and what it cost.
#[derive(Clone, Debug, Serialize)]
pub struct PeerSummary {
    /// The peer.
    pub name: String,
    /// When the lesson was learned, in RFC 3339, unless it was simulated.
    pub learned: Option<String>,
    /// How long ago that was when this summary was made.
    pub age_seconds: Option<u64>,
    /// Whether its means were used.
    pub helped: bool,
    /// Its classes that are not used, as they mean something else here or are at another level.
    pub set_aside: Vec<String>,
    /// Every other class that it labelled.
    pub taught: Vec<String>,
    /// Those that this site has not labelled, and that were found here.
    pub new_classes: Vec<String>,
    /// The bytes of the rounds sent to it.
    pub bytes_sent: usize,
    /// The bytes of the rounds received from it.
    pub bytes_received: usize,
    /// The cells that the rounds sent were made from.
    pub cells: usize,
    /// The distinct rows in the smallest of them.
    pub smallest_cell: usize,
}

/// Two peers that mean different rows by one name, or the same rows by two names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Disagreement {
    /// The peers.
    pub peers: [String; 2],
    /// Each one's class.
    pub classes: [String; 2],
}

/// One site's result in figures. It displays as the terminal's summary.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The version of this format.
    pub version: u32,
    /// The peers' names, with commas between them.
    pub peer: String,
    /// Each peer whose lesson applies.
    pub peers: Vec<PeerSummary>,
    /// Where they disagree.
    pub disagreements: Vec<Disagreement>,
    /// All rows.
    pub rows: usize,
    /// The rows whose label was given.
    pub given: usize,
    /// The rows left empty by `min_confidence`.
    pub doubtful: usize,
    /// The ids of given labels that look wrong.
    pub suspect_labels: Vec<String>,
    /// Each class, and last the unknown class.
    pub classes: Vec<ClassSummary>,
    /// The clusters of the unknown rows, largest first.
    pub discovered: Vec<ClusterSummary>,
    /// The classes that only peers labelled, and that some rows here got.
    pub learned_from_peer: Vec<String>,
    /// The classes that only peers labelled, and that no row here got.
    pub absent: Vec<String>,
    /// Whether any peer's means were used.
    pub peer_helped: bool,
    /// The bytes of the rounds sent for these lessons.
    pub bytes_sent: usize,
    /// The bytes of the rounds received.
    pub bytes_received: usize,
    /// The cells, if a session was just held on them.
    pub privacy: Option<Standing>,
    /// The settings.
    pub settings: Method,
    /// The device on which GLC refined the result, if it did.
    pub device: Option<String>,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// The rows of one label.
#[derive(Clone, Default)]
struct Count {
    given: usize,
    inferred: usize,
    doubtful: usize,
    /// The sum over the inferred rows.
    confidence: f64,
}

impl Count {
    fn is_found(&self) -> bool {
        self.given + self.inferred > 0
    }

    fn summary(&self, name: &str) -> ClassSummary {
        ClassSummary {
            name: name.to_owned(),
            rows: self.given + self.inferred,
            given: self.given,
            confidence: (self.inferred > 0)
                .then(|| (self.confidence / self.inferred as f64) as f32),
            ..ClassSummary::default()
        }
    }
}

/// The counts for each class, and last for the unknown label.
fn count_rows(finished: &Finished, least: f32) -> Vec<Count> {
    let classes = finished.labelling.classes.len();
    let mut counts = vec![Count::default(); classes + 1];
    for row in 0..finished.dataset().rows() {
        let count = &mut counts[finished.labelling.label(row).column(classes)];
        let verdict = finished.verdict(row, least);
        match verdict.origin {
            Origin::Given => count.given += 1,
            Origin::Doubtful => count.doubtful += 1,
            Origin::Inferred | Origin::Peer => {
                count.inferred += 1;
                count.confidence += f64::from(verdict.confidence);
            }
        }
    }
    counts
}

impl PeerSummary {
    fn new(name: &str, teacher: &Teacher, judgement: &Judgement) -> Self {
        let disclosure = &teacher.lesson.disclosure;
        // A clock that has been set back since makes a lesson new, not negative.
        let age = teacher
            .learned
            .map(|time| time.elapsed().unwrap_or(Duration::ZERO));
        Self {
            name: name.to_owned(),
            learned: teacher.learned.map(clock::written),
            age_seconds: age.map(|age| age.as_secs()),
            helped: judgement.teaches,
            set_aside: judgement
                .findings
                .iter()
                .map(|finding| finding.theirs().to_owned())
                .collect(),
            taught: Vec::new(),
            new_classes: Vec::new(),
            bytes_sent: disclosure.bytes_sent,
            bytes_received: disclosure.bytes_received,
            cells: disclosure.cells,
            smallest_cell: disclosure.smallest_cell,
        }
    }
}

impl Summary {
    /// [`Finished::summary`], with `peer` as the name of the other site of a pair. Several peers keep their names.
    pub fn new(finished: &Finished, peer: &str, least: f32) -> Self {
        match finished.teachers.len() {
            1 => Self::naming(finished, &[peer], least),
            _ => finished.summary(least),
        }
    }

    /// Counts the result, whose teachers have these `names`.
    pub(super) fn naming(finished: &Finished, names: &[&str], least: f32) -> Self {
        let labelling = &finished.labelling;
        let counts = count_rows(finished, least);
        let mut peers: Vec<PeerSummary> = names
            .iter()
            .zip(&finished.teachers)
            .zip(&labelling.judgements)
            .map(|((name, teacher), judgement)| PeerSummary::new(name, teacher, judgement))
            .collect();
        let mut classes = Vec::new();
        let mut learned_from_peer = Vec::new();
        let mut absent = Vec::new();
        for (class, count) in labelling.classes.iter().zip(&counts) {
            for &teacher in &class.teachers {
                peers[teacher].taught.push(class.name.clone());
                if !class.is_own && count.is_found() {
                    peers[teacher].new_classes.push(class.name.clone());
                }
            }
            if class.labelled_by() == LabelledBy::Peer {
                let list = if count.is_found() {
                    &mut learned_from_peer
                } else {
                    &mut absent
                };
                list.push(class.name.clone());
            }
            classes.push(ClassSummary {
                labelled_by: Some(class.labelled_by()),
                taught_by: class
                    .teachers
                    .iter()
                    .map(|&teacher| names[teacher].to_owned())
                    .collect(),
                ..count.summary(&class.name)
            });
        }
        classes.push(counts[labelling.classes.len()].summary(UNKNOWN));

        let disagreements = labelling.conflicts.iter().map(|conflict| Disagreement {
            peers: conflict.teachers.map(|teacher| names[teacher].to_owned()),
            classes: conflict
                .classes
                .map(|class| labelling.classes[class].name.clone()),
        });
        let ids = &finished.dataset().ids;
        let suspects = (0..ids.len()).filter(|&row| labelling.is_suspect(row));
        let mut summary = Self {
            version: 1,
            peer: names.join(", "),
            disagreements: disagreements.collect(),
            rows: ids.len(),
            given: counts.iter().map(|count| count.given).sum(),
            doubtful: counts.iter().map(|count| count.doubtful).sum(),
            suspect_labels: suspects.map(|row| ids[row].clone()).collect(),
            classes,
            discovered: finished.cluster_summaries(least),
            learned_from_peer,
            absent,
            peer_helped: peers.iter().any(|peer| peer.helped),
            bytes_sent: peers.iter().map(|peer| peer.bytes_sent).sum(),
            bytes_received: peers.iter().map(|peer| peer.bytes_received).sum(),
            peers,
            privacy: finished.standing,
            settings: Method::clone(&finished.settings),
            device: labelling
                .refined
                .iter()
                .flatten()
                .map(ToString::to_string)
                .next(),
            notes: Vec::new(),
        };
        summary.notes = notes::of(finished, &summary);
        summary
    }
}
