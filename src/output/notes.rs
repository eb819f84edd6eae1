//! What a user should know about a result, in sentences.

use super::{Disagreement, Finished, Summary};
use crate::data::{Dataset, Oddity};
use crate::labeller::{Agreement, ClassInfo, Finding, Judgement, LabelledBy, Labelling, Rows};
use crate::privacy::Standing;
use crate::text::{counted, printable, quoted, some_of};

/// The most notes of one kind.
const MOST: usize = 10;
/// The classes of each side that are compared for near misses, pair by pair.
const COMPARED: usize = 200;
/// The rows whose pictures are looked for.
const PICTURES_TRIED: usize = 200;

fn unhelpful_peer(judgement: &Judgement) -> Option<&'static str> {
    match judgement {
        Judgement { teaches: true, .. } => None,
        Judgement {
            is_unrelated: true, ..
        } => Some("its class means look unrelated to this data and were set aside"),
        Judgement { findings, .. } if findings.is_empty() => Some("it has no labels"),
        _ => Some("all its classes were set aside"),
    }
}

fn finding(peer: &str, finding: &Finding) -> String {
    let theirs = quoted(finding.theirs());
    match finding {
        Finding::Clash { like, .. } => {
            let like = like.as_ref().map_or(String::new(), |mine| {
                format!(" and looks like my {}", quoted(mine))
            });
            format!(
                "the class {theirs} means something else at {peer}{like}, so its mean was set aside"
            )
        }
        Finding::Part { of, .. } => {
            format!(
                "the class {theirs} of {peer} looks like a part of my {}, so those rows keep my name",
                quoted(of)
            )
        }
        Finding::Whole { over, .. } => {
            format!(
                "my class {} looks like a part of the class {theirs} of {peer}, which was set aside",
                quoted(over)
            )
        }
    }
}

/// What was made of each peer and its classes.
fn on_peers(finished: &Finished, summary: &Summary) -> Vec<String> {
    let mut notes = Vec::new();
    let is_alone = summary.peers.len() == 1;
    let judged = finished.teachers.iter().zip(&finished.labelling.judgements);
    for (peer, (teacher, judgement)) in summary.peers.iter().zip(judged) {
        let peer = if is_alone {
            "the peer".to_owned()
        } else {
            format!("the peer {}", peer.name)
        };
        if let Some(missing) = finished
            .rows
            .schema()
            .describe_missing(&teacher.lesson.teaching.schema, finished.dataset())
        {
            notes.push(format!(
                "{peer} lacks {missing}, so the sites were compared on the shared columns"
            ));
        }
        if let Some(cause) = unhelpful_peer(judgement) {
            let outcome = if is_alone {
                ", so the labels rest on this site's own"
            } else {
                ""
            };
            notes.push(format!("{peer} did not help: {cause}{outcome}"));
        }
        notes.extend(
            judgement
                .findings
                .iter()
                .take(MOST)
                .map(|found| finding(&peer, found)),
        );
    }
    notes
}

/// How the files were read, and what is odd about their rows and labels.
pub(super) fn on_rows(rows: &Rows) -> Vec<String> {
    let vocabulary = &rows.vocabulary;
    let classes = &vocabulary.classes[..vocabulary.classes.len().min(COMPARED)];
    let pairs = classes
        .iter()
        .enumerate()
        .flat_map(|(place, one)| classes[place + 1..].iter().map(move |other| [one, other]));
    let near = pairs
        .filter(|[one, other]| one.key.nearly(&other.key))
        .take(MOST);
    let near = near.map(|[one, other]| near_miss(&other.name, "my", &one.name));
    [
        rows.dataset.notes.clone(),
        vocabulary.written.notes(),
        near.collect(),
        wild_rows(rows),
    ]
    .concat()
}

fn near_miss(name: &str, whose_other: &str, other: &str) -> String {
    format!(
        "my class {} and {whose_other} {} are treated as two; if they are one, pass `alias={}`",
        quoted(name),
        quoted(other),
        quoted(&format!("{name}={other}"))
    )
}

/// Which rows are wild, and why.
fn wild_rows(rows: &Rows) -> Vec<String> {
    let dataset = &rows.dataset;
    let mut zeros = Vec::new();
    let mut hollow = Vec::new();
    let mut values = Vec::new();
    for &(row, oddity) in &rows.survey.wild {
        let id = quoted(&dataset.ids[row as usize]);
        match oddity {
            Oddity::AllZero => zeros.push(id),
            Oddity::Hollow => hollow.push(id),
            Oddity::Value { column, value } => {
                let column = dataset.describe_column(column);
                values.push(format!("id {id} has {value} in column {column}"));
            }
        }
    }
    let kinds = [
        (zeros, "nothing but zeros"),
        (hollow, "most values missing"),
        (values, "a value far outside the others"),
    ];
    let note = |(rows, what): &(Vec<String>, &str)| {
        format!(
            "{} with {what} had no say in the other rows' labels, and got a low confidence: {}",
            counted(rows.len(), "row"),
            some_of(rows, 5)
        )
    };
    kinds
        .iter()
        .filter(|(rows, _)| !rows.is_empty())
        .map(note)
        .collect()
}

/// Which rows and classes a session leaves out, and which deleted rows it does not.
pub(super) fn on_cells(standing: &Standing, untaught: &[String], rows: &Rows) -> Vec<String> {
    let waiting = standing.waiting.saturating_sub(rows.survey.wild.len());
    let states = [
        (
            waiting,
            "waiting to fill a new cell, and not used in the session",
        ),
        (
            standing.retired,
            "edited, shed or in a retired cell, and not used in the session",
        ),
        (
            standing.lingering,
            "deleted or edited, but still in cells that this peer had before; `colabel forget` takes them out",
        ),
    ];
    let states = states.iter().filter(|(count, _)| *count > 0);
    let mut notes: Vec<String> = states
        .map(|(count, state)| format!("{} {state}", counted(*count, "row")))
        .collect();
    if !untaught.is_empty() {
        let names: Vec<String> = untaught.iter().map(|name| quoted(name)).collect();
        notes.push(format!(
            "peers are not taught {}, as no cell has that label alone; more rows of it, or a smaller `min_cell`, may mend that",
            some_of(&names, MOST)
        ));
    }
    notes
}

fn inseparable(agreement: &Agreement) -> Option<String> {
    agreement.is_near_chance().then(|| {
        format!(
            "the features do not seem to separate the classes: {:.0}% of the labelled rows have the label of the nearest \
             other, and {:.0}% would by chance",
            100.0 * agreement.share,
            100.0 * agreement.by_chance
        )
    })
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
            notes.push(near_miss(&mine.name, "the peer's", &theirs.name));
        }
    }
    notes.truncate(MOST);
    notes
}

/// Says if the pictures are not where they should be, judging by a few.
fn missing_pictures(dataset: &Dataset) -> Option<String> {
    let folder = printable(&dataset.pictures.as_ref()?.to_string_lossy());
    let mut tried = (0..dataset.rows()).step_by(dataset.rows().div_ceil(PICTURES_TRIED));
    let missing = tried.find(|&row| !dataset.picture(row).is_some_and(|path| path.is_file()))?;
    Some(format!(
        "the review cannot show every picture, as the folder \"{folder}\" has no {}; if it has moved, name it with `pictures`",
        quoted(&dataset.ids[missing])
    ))
}

fn new_ids(labelling: &Labelling) -> Option<String> {
    let classes = labelling.classes.iter();
    let count = classes
        .filter(|class| class.labelled_by() == LabelledBy::Nobody)
        .count();
    (count > 0).then(|| {
        format!(
            "{} that nobody labelled got a new id, which for {} of them a peer has too",
            counted(count, "individual"),
            labelling.ids_shared
        )
    })
}

/// The notes for `summary`, in the words of the shell that asked for the result.
pub(super) fn of(finished: &Finished, summary: &Summary) -> Vec<String> {
    let mut notes = on_rows(&finished.rows);
    notes.extend(finished.lesson_notes.iter().cloned());
    notes.extend(missing_pictures(finished.dataset()));
    notes.extend(new_ids(&finished.labelling));
    notes.extend(inseparable(&finished.labelling.agreement));
    notes.extend(on_peers(finished, summary));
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
    if let Some(standing) = &finished.standing {
        notes.extend(on_cells(standing, &finished.untaught, &finished.rows));
    }
    if let Some(Err(cause)) = &finished.labelling.refined {
        notes.push(format!(
            "GLC could not refine the result, so CDA's is kept: {cause}"
        ));
    }
    notes.iter().map(|note| (finished.wording)(note)).collect()
}
