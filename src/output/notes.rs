//! What a user should know about a result, in sentences.

use super::{Disagreement, Finished, Summary};
use crate::labeller::{ClassInfo, LabelledBy};
use crate::text::{counted, quoted, some_of};

/// The most notes of one kind.
const MOST: usize = 10;
/// The classes of each side that are compared for near misses, pair by pair.
const COMPARED: usize = 200;

fn unhelpful_peers(finished: &Finished, summary: &Summary) -> Vec<String> {
    let mut notes = Vec::new();
    for (peer, teacher) in summary
        .peers
        .iter()
        .zip(&finished.teachers)
        .filter(|(peer, _)| !peer.helped)
    {
        let cause = match teacher.lesson.unrelated {
            true => "its class means look unrelated to this data and were set aside",
            false => "it has no labels",
        };
        notes.push(match summary.peers.len() {
            1 => format!("the peer did not help: {cause}, so the labels rest on this site's own"),
            _ => format!("the peer {} did not help: {cause}", peer.name),
        });
    }
    notes
}

fn disagreement(
    Disagreement {
        peers: [one, other],
        classes,
    }: &Disagreement,
) -> String {
    let [first, second] = classes.each_ref().map(|class| quoted(class));
    if classes[0] == classes[1] {
        format!("{one} and {other} disagree: each means other rows here by {first}")
    } else {
        format!(
            "{one} and {other} disagree: the rows that {one} calls {first}, {other} calls {second}"
        )
    }
}

fn near_misses(classes: &[ClassInfo]) -> Vec<String> {
    let only = |side| {
        classes
            .iter()
            .filter(move |class| class.labelled_by() == side)
            .take(COMPARED)
    };
    let mut notes = Vec::new();
    for mine in only(LabelledBy::Here) {
        for theirs in only(LabelledBy::Peer).filter(|theirs| mine.key.nearly(&theirs.key)) {
            notes.push(format!(
                "my class {} and the peer's {} are treated as two; if they are one, pass `alias={}`",
                quoted(&mine.name),
                quoted(&theirs.name),
                quoted(&format!("{}={}", mine.name, theirs.name))
            ));
        }
    }
    notes.truncate(MOST);
    notes
}

/// The notes for `summary`, in the words of the shell that asked for the result.
pub(super) fn of(finished: &Finished, summary: &Summary) -> Vec<String> {
    let mut notes = finished.dataset().notes.clone();
    notes.extend(finished.lesson_notes.iter().cloned());
    notes.extend(unhelpful_peers(finished, summary));
    notes.extend(summary.disagreements.iter().take(MOST).map(disagreement));
    if summary.disagreements.len() > MOST {
        notes.push(format!(
            "summary.json lists all {} disagreements",
            summary.disagreements.len()
        ));
    }
    notes.extend(near_misses(&finished.labelling.classes));
    let suspects = &summary.suspect_labels;
    if !suspects.is_empty() {
        let count = counted(suspects.len(), "given label");
        notes.push(format!(
            "{count} kept but may be wrong (see review.csv): {}",
            some_of(suspects, 5)
        ));
    }
    let standing = finished.standing.unwrap_or_default();
    for (count, state) in [
        (standing.waiting, "waiting to fill a new cell"),
        (standing.retired, "edited or in a retired cell"),
    ] {
        if count > 0 {
            notes.push(format!(
                "{} {state}, and not used in the session",
                counted(count, "row")
            ));
        }
    }
    if let Some(Err(cause)) = &finished.labelling.refined {
        notes.push(format!(
            "GLC could not refine the result, so CDA's is kept: {cause}"
        ));
    }
    notes.iter().map(|note| (finished.wording)(note)).collect()
}
