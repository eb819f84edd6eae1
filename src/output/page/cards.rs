//! What the page shows of one row.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Delivery, pictures};
use crate::data::Dataset;
use crate::math::vector;
use crate::output::review::MOST_DETAILS;
use crate::output::{Finished, Origin};

/// The labels that a row suggests.
const SUGGESTED: usize = 2;
/// The other rows of its track that it shows.
const MATES: usize = 4;
/// The columns that are named for standing out.
const STRIKING: usize = 5;
/// The rows that the live page asks for at a time.
const SCREENFUL: usize = 60;

#[derive(Serialize)]
struct Suggestion<'a> {
    label: &'a str,
    chance: f32,
}

/// The rows that are one individual, and so get one answer.
#[derive(Serialize)]
pub(super) struct TrackCard<'a> {
    name: &'a str,
    rows: usize,
    /// A few of the others.
    pub mates: Vec<usize>,
    /// The ids of those that have a label, which an answer must replace.
    labelled: Vec<&'a str>,
    /// That label.
    given: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RowCard<'a> {
    row: usize,
    id: &'a str,
    /// The class that it is counted in, which is empty if it is doubtful.
    label: &'a str,
    suggestions: Vec<Suggestion<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    given: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    looks_wrong: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track: Option<TrackCard<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<(&'a str, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    picture: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thumbnail: Option<String>,
}

/// A label that a person gave in a review.
#[derive(Serialize)]
pub(crate) struct Answered<'a> {
    row: usize,
    id: &'a str,
    label: &'a str,
    track: Option<&'a str>,
}

impl<'a> Answered<'a> {
    pub(crate) fn new(finished: &'a Finished, row: usize, label: &'a str) -> Self {
        let dataset = finished.dataset();
        Self {
            row,
            id: &dataset.ids[row],
            label,
            track: dataset.group(row).filter(|_| finished.model().identities),
        }
    }
}

/// Makes the cards of a result.
pub(super) struct Dealer<'a> {
    finished: &'a Finished,
    least: f32,
    delivery: Delivery,
    tracks: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Dealer<'a> {
    pub(super) fn new(finished: &'a Finished, least: f32, delivery: Delivery) -> Self {
        let dataset = finished.dataset();
        let mut tracks = HashMap::<_, Vec<_>>::new();
        for row in (0..dataset.rows()).take_while(|_| finished.model().identities) {
            if let Some(name) = dataset.group(row) {
                tracks.entry(name).or_default().push(row);
            }
        }
        Self {
            finished,
            least,
            delivery,
            tracks,
        }
    }

    fn track(&self, row: usize) -> Option<TrackCard<'a>> {
        let Dataset { ids, labels, .. } = self.finished.dataset();
        let name = self.finished.dataset().group(row)?;
        let rows = self.tracks.get(name)?;
        let others = rows.iter().copied().filter(|&other| other != row);
        let labelled = rows.iter().filter(|&&row| labels[row].is_some());
        Some(TrackCard {
            name,
            rows: rows.len(),
            mates: others
                .step_by(rows.len().div_ceil(MATES + 1))
                .take(MATES)
                .collect(),
            labelled: labelled.map(|&row| ids[row].as_str()).collect(),
            given: rows.iter().find_map(|&row| labels[row].as_deref()),
        })
    }

    pub(super) fn card(&self, row: usize) -> RowCard<'a> {
        let dataset = self.finished.dataset();
        let labelling = &self.finished.labelling;
        let track = self.track(row);
        let group = dataset.group(row).filter(|_| track.is_none());
        let details = group
            .map(|name| ("group", name))
            .into_iter()
            .chain(dataset.details_of(row));
        let suggestions = labelling.beliefs[row].weighted(1.0).take(SUGGESTED);
        RowCard {
            row,
            id: &dataset.ids[row],
            label: class_of(self.finished, row, self.least),
            suggestions: suggestions
                .map(|(label, chance)| Suggestion {
                    label: labelling.name(label),
                    chance: (100.0 * chance).round() / 100.0,
                })
                .collect(),
            given: dataset.labels[row].as_deref(),
            looks_wrong: labelling.is_suspect(row),
            track,
            details: details
                .take(MOST_DETAILS)
                .map(|(name, text)| (name, text.to_owned()))
                .collect(),
            picture: pictures::address(dataset, row, self.delivery),
            thumbnail: None,
        }
    }

    /// The card of a row that a person is to judge. One that has no picture names its striking columns.
    pub(super) fn full_card(&self, row: usize) -> RowCard<'a> {
        let mut card = self.card(row);
        let striking = striking_columns(self.finished, &[row]).filter(|_| card.picture.is_none());
        card.details
            .extend(striking.map(|columns| ("highest in", columns)));
        card
    }
}

/// The columns in which `rows` lie furthest above the others, such as a cell type's genes. Those of an embedding,
/// which are only numbered, say nothing to a person.
pub(super) fn striking_columns(finished: &Finished, rows: &[usize]) -> Option<String> {
    let names = &finished.dataset().columns.as_ref()?.spellings;
    let stem = |name: &String| {
        name.trim_end_matches(|c: char| c.is_ascii_digit())
            .to_owned()
    };
    if names.first().map(stem) == names.last().map(stem) {
        return None;
    }
    let raw = finished.dataset().features.select(rows.iter().copied());
    let offset = finished.rows.survey.frame.offsets(raw).mean();
    let highest = vector::largest(&offset, STRIKING).into_iter();
    let above: Vec<&str> = highest
        .filter(|&column| offset[column] > 0.0)
        .map(|column| &*names[column])
        .collect();
    (!above.is_empty()).then(|| above.join(", "))
}

/// Rows that the live page can ask for.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Subset {
    /// Those with this label, the least confident first.
    Class(String),
    /// Those in the cluster that has this row. A cluster's number would change with the next answer.
    Cluster(usize),
}

/// A screenful of rows.
#[derive(Serialize)]
pub(crate) struct Listing<'a> {
    total: usize,
    cards: Vec<RowCard<'a>>,
}

impl<'a> Listing<'a> {
    pub(super) fn new(finished: &'a Finished, least: f32, subset: &Subset, skipped: usize) -> Self {
        let rows = match subset {
            Subset::Class(name) => {
                let all = 0..finished.dataset().rows();
                let mut rows: Vec<usize> = all
                    .filter(|&row| class_of(finished, row, least) == name)
                    .collect();
                rows.sort_by_cached_key(|&row| finished.verdict(row, least).confidence.to_bits());
                rows
            }
            Subset::Cluster(member) => {
                let mut clusters = finished.clusters(least).into_iter();
                clusters
                    .find(|rows| rows.contains(member))
                    .unwrap_or_default()
            }
        };
        let dealer = Dealer::new(finished, least, Delivery::Live);
        let shown = rows.iter().skip(skipped).take(SCREENFUL);
        Self {
            total: rows.len(),
            cards: shown.map(|&row| dealer.full_card(row)).collect(),
        }
    }
}

/// The row's label in `labels.csv`, but as its class is spelt.
fn class_of(finished: &Finished, row: usize, least: f32) -> &str {
    let labelling = &finished.labelling;
    match finished.verdict(row, least).origin {
        Origin::Doubtful => "",
        _ => labelling.name(labelling.label(row)),
    }
}
