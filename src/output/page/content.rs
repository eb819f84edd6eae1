//! All that the page's script draws.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::Delivery;
use super::cards::{Answered, Dealer, RowCard, striking_columns};
use super::map::Chart;
use crate::data::Dataset;
use crate::math::vector;
use crate::output::discovered::Specimens;
use crate::output::{Finished, PeerSummary, Summary};
use crate::privacy::hash_row;
use crate::{Result, clock};

/// The most rows in the queue, clusters, and earlier answers whose rows are shown.
const LISTED: usize = 100;
/// The most examples of a class, and of all classes together unless each has but one.
const EXAMPLES: usize = 4;
const ALL_EXAMPLES: usize = 2000;
const BINS: usize = 10;
/// The rows by which the browser knows a data set again.
const WITNESSES: usize = 32;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ClassLine<'a> {
    name: &'a str,
    rows: usize,
    given: usize,
    confidence: Option<f32>,
    source: String,
    /// Rows that a person gave it, or if there are none, those that most surely have it.
    examples: Vec<usize>,
}

#[derive(Serialize)]
struct ClusterLine {
    rows: usize,
    typical: Vec<usize>,
    borderline: Vec<usize>,
    striking: Option<String>,
    /// Its rows that are on the map.
    dots: Vec<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PageContent<'a> {
    is_live: bool,
    witnesses: Vec<String>,
    site: Option<&'a str>,
    data: Option<String>,
    /// In milliseconds since 1970.
    made: u128,
    rows: usize,
    given: usize,
    doubtful: usize,
    learned: usize,
    absent: usize,
    peers: &'a [PeerSummary],
    notes: &'a [String],
    /// The inferred labels in each tenth of confidence.
    bins: [usize; BINS],
    /// The unknown class is last.
    classes: Vec<ClassLine<'a>>,
    cluster_count: usize,
    clusters: Vec<ClusterLine>,
    queue: &'a [usize],
    answers: Vec<Answered<'a>>,
    map: Chart,
    cards: Vec<RowCard<'a>>,
}

/// A hash of the id and the features of a few rows. They are chosen by their content, so most stay as rows come and go.
fn witnesses(finished: &Finished) -> Vec<String> {
    let survey = &finished.rows.survey;
    let rows = &survey.order[..survey.order.len().min(WITNESSES)];
    // Two sites of a simulation may have the same rows.
    let place = finished.provenance.seat.map_or(0, |seat| seat.place);
    let witness = |(&row, features): (&u32, &[f32])| {
        let id = &finished.dataset().ids[row as usize];
        let hash = blake3::hash(format!("{place} {} {id}", hash_row(features)).as_bytes());
        hash.to_hex()[..12].to_owned()
    };
    rows.iter()
        .zip(survey.raw(rows).iter())
        .map(witness)
        .collect()
}

/// The data set's name, or else its file's.
fn data_name(finished: &Finished) -> Option<String> {
    let name = Some(finished.provenance.dataset.clone()).filter(|name| !name.is_empty());
    name.or_else(|| {
        Some(
            finished
                .dataset()
                .source
                .path()?
                .file_name()?
                .to_string_lossy()
                .into_owned(),
        )
    })
}

fn bins(finished: &Finished) -> [usize; BINS] {
    let labelling = &finished.labelling;
    let mut bins = [0; BINS];
    for (belief, given) in labelling.beliefs.iter().zip(&labelling.given) {
        let bin = (belief.best().score * BINS as f32) as usize;
        bins[bin.min(BINS - 1)] += usize::from(given.is_none());
    }
    bins
}

fn class_lines<'a>(finished: &Finished, summary: &'a Summary) -> Vec<ClassLine<'a>> {
    let labelling = &finished.labelling;
    let classes = labelling.classes.len();
    let most = (ALL_EXAMPLES / (classes + 1)).clamp(1, EXAMPLES);
    let columns = (0..labelling.given.len()).map(|row| labelling.label(row).column(classes));
    let members = vector::members(columns, classes + 1);
    let lines = summary
        .classes
        .iter()
        .zip(members)
        .map(|(class, mut rows)| {
            if class.given > 0 {
                rows.retain(|&row| labelling.given[row].is_some());
            }
            let sureness: Vec<f32> = rows
                .iter()
                .map(|&row| labelling.beliefs[row].score(labelling.label(row)))
                .collect();
            let surest = vector::largest(&sureness, most).into_iter();
            ClassLine {
                name: &class.name,
                rows: class.rows,
                given: class.given,
                confidence: class.confidence,
                source: class.source(),
                examples: surest.map(|place| rows[place]).collect(),
            }
        });
    lines.collect()
}

fn cluster_lines(finished: &Finished, least: f32, map: &Chart) -> Vec<ClusterLine> {
    let mut is_drawn = vec![false; finished.dataset().rows()];
    map.dots.iter().for_each(|dot| is_drawn[dot.row] = true);
    let line = |members: &Vec<usize>| {
        let Specimens {
            typical,
            borderline,
        } = Specimens::of(members);
        ClusterLine {
            rows: members.len(),
            striking: striking_columns(finished, &members[..members.len().min(50)]),
            dots: members
                .iter()
                .copied()
                .filter(|&row| is_drawn[row])
                .collect(),
            typical,
            borderline,
        }
    };
    finished
        .clusters(least)
        .iter()
        .take(LISTED)
        .map(line)
        .collect()
}

/// The rows that were answered in earlier reviews, oldest first, each once.
fn answered(dataset: &Dataset) -> Vec<usize> {
    let mut seen = HashSet::new();
    dataset
        .reviewed
        .iter()
        .copied()
        .filter(|&row| seen.insert(row))
        .collect()
}

impl<'a> PageContent<'a> {
    pub(super) fn new(
        finished: &'a Finished,
        summary: &'a Summary,
        least: f32,
        delivery: Delivery,
    ) -> Result<Self> {
        let dataset = finished.dataset();
        let map = Chart::new(finished)?;
        let answered = answered(dataset);
        let answers = (answered.iter()).filter_map(|&row| {
            Some(Answered::new(
                finished,
                row,
                dataset.labels[row].as_deref()?,
            ))
        });
        let mut content = Self {
            is_live: delivery == Delivery::Live,
            witnesses: witnesses(finished),
            site: finished.provenance.site.as_deref(),
            data: data_name(finished),
            made: clock::since_1970(clock::now()).as_millis(),
            rows: summary.rows,
            given: summary.given,
            doubtful: summary.doubtful,
            learned: summary.learned_from_peer.len(),
            absent: summary.absent.len(),
            peers: &summary.peers,
            notes: &summary.notes,
            bins: bins(finished),
            classes: class_lines(finished, summary),
            cluster_count: summary.discovered.len(),
            clusters: cluster_lines(finished, least, &map),
            queue: &finished.review()[..finished.review().len().min(LISTED)],
            answers: answers.collect(),
            map,
            cards: Vec::new(),
        };
        content.cards = content.deal(finished, &Dealer::new(finished, least, delivery), &answered);
        Ok(content)
    }

    /// The card of every row that the page names.
    fn deal(
        &self,
        finished: &Finished,
        dealer: &Dealer<'a>,
        answered: &[usize],
    ) -> Vec<RowCard<'a>> {
        let mut cards: BTreeMap<usize, RowCard> = self
            .queue
            .iter()
            .map(|&row| (row, dealer.full_card(row)))
            .collect();
        // Those that matter most come first, as only so many get a thumbnail.
        let mut rows = self.queue.to_vec();
        let examples = self.classes.iter().flat_map(|class| &class.examples);
        rows.extend(examples.clone().take(2 * LISTED));
        rows.extend(
            self.clusters
                .iter()
                .flat_map(|cluster| cluster.typical.iter().chain(&cluster.borderline)),
        );
        rows.extend(
            cards
                .values()
                .flat_map(|card| &card.track)
                .flat_map(|track| &track.mates),
        );
        rows.extend(answered.iter().rev().take(LISTED).chain(examples));
        for &row in rows.iter().chain(self.map.dots.iter().map(|dot| &dot.row)) {
            cards.entry(row).or_insert_with(|| dealer.card(row));
        }
        if !self.is_live {
            for (row, address) in finished.scenery.thumbnails.of(finished.dataset(), &rows) {
                cards
                    .entry(row)
                    .and_modify(|card| card.thumbnail = Some(address));
            }
        }
        cards.into_values().collect()
    }
}
