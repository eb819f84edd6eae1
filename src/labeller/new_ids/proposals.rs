//! The ids that a camera proposes for its tracks that have no label.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::data::Vocabulary;
use crate::labeller::{Choice, Rows, Sample, Teaching, Told, individuals};
use crate::math::{Matrix, vector};
use crate::names::Label;
use crate::privacy::hash_row;
use crate::{Result, limits};

const PREFIX: &str = "new-";
/// Among a million tracks, two then have one id by chance less than once in 500 times.
const DIGITS: usize = 12;
/// What follows an id on the wire. The second says that no two of the camera's tracks are one individual.
const ENDINGS: [&str; 2] = [" (proposed)", " (proposed, one to one)"];

/// The id that a class's name proposes, if it is a proposal.
pub(super) fn proposed_id(name: &str) -> Option<&str> {
    let (id, ending) = name.split_at_checked(PREFIX.len() + DIGITS)?;
    let is_id = id
        .strip_prefix(PREFIX)?
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit());
    (is_id && ENDINGS.contains(&ending)).then_some(id)
}

/// Whether `name` is a proposed id, and no label that a person gave.
pub(crate) fn is_proposal(name: &str) -> bool {
    proposed_id(name).is_some()
}

/// Whether the camera that taught this has said that its tracks are all different individuals.
pub(super) fn is_one_to_one(teaching: &Teaching) -> bool {
    teaching
        .taught()
        .any(|name| is_proposal(name) && name.ends_with(ENDINGS[1]))
}

/// What people labelled of `teaching`.
pub(in crate::labeller) fn without_proposals(teaching: &Teaching) -> Cow<'_, Teaching> {
    let mut named = Cow::Borrowed(teaching);
    if teaching.classes.iter().any(|told| is_proposal(&told.name)) {
        named
            .to_mut()
            .classes
            .retain(|told| !is_proposal(&told.name));
    }
    named
}

/// A site's unlabelled tracks. They owe nothing to any peer, so they may be sent to all.
pub(crate) struct Proposals {
    /// The rows of each, under its name on the wire.
    pub(super) tracks: BTreeMap<String, Vec<usize>>,
    /// The rows that have no label but are of a track that has, under that class's name on the wire.
    pub(super) companions: BTreeMap<String, Vec<usize>>,
}

impl Proposals {
    pub(crate) fn new(site: &Rows, choice: &Choice) -> Result<Self> {
        let Sample { rows, problem, .. } = Sample::new(site, &[], choice)?;
        let tracks = site.tracks_from(&rows, &individuals::tracks(&problem));
        let mut members = BTreeMap::<usize, Vec<usize>>::new();
        for (row, track) in tracks.into_iter().enumerate() {
            members.entry(track).or_default().push(row);
        }
        let given = &site.vocabulary.labels;
        let mut all = Self {
            tracks: BTreeMap::new(),
            companions: BTreeMap::new(),
        };
        for rows in members.into_values() {
            if let Some(label) = rows.iter().find_map(|&row| given[row]) {
                if let Some(class) = label.class() {
                    let name = site.vocabulary.classes[class].shared_name.clone();
                    let unlabelled = rows.into_iter().filter(|&row| given[row].is_none());
                    all.companions.entry(name).or_default().extend(unlabelled);
                }
                continue;
            }
            // The id comes from features, which the template discloses anyway. A track's name could be a number plate.
            let features = site.dataset.features.select(rows.iter().copied());
            let hash = features.iter().map(hash_row).min().unwrap_or_default();
            let number = hash % (1 << (4 * DIGITS));
            let ending = ENDINGS[usize::from(choice.distinct_tracks)];
            let name = format!("{PREFIX}{number:0DIGITS$x}{ending}");
            all.tracks.entry(name).or_default().extend(rows);
        }
        let individuals = all.tracks.len() + site.vocabulary.classes.len();
        limits::at_most(individuals, limits::CLASSES, "individuals with `new_ids`")?;
        let values = individuals * site.dataset.features.dimension();
        limits::at_most(values, limits::MEAN_VALUES, "individuals times features")?;
        Ok(all)
    }

    /// The site's labels with these proposals, as a session is to send them.
    pub(crate) fn vocabulary(&self, site: &Rows) -> Vocabulary {
        let tracks = self.tracks.iter();
        site.vocabulary
            .with(tracks.map(|(name, rows)| (name.as_str(), rows.as_slice())))
    }

    /// What a peer would be taught by these rows, but for rounding.
    pub(super) fn teaching(&self, site: &Rows) -> Teaching {
        let Vocabulary {
            classes, labels, ..
        } = self.vocabulary(site);
        let transform = &site.survey.frame.transform;
        let dimension = site.dataset.features.dimension();
        let columns = labels
            .iter()
            .map(|label| label.unwrap_or(Label::Unknown).column(classes.len()));
        let members = vector::members(columns, classes.len() + 1);
        let mean = |rows: &Vec<usize>| {
            let raw = site.dataset.features.select(rows.iter().copied());
            transform.unfitted(transform.apply(raw)).mean()
        };
        let means = Matrix::from_rows(dimension, members.iter().map(mean));
        let told = |(class, name): (usize, String)| {
            let mean = means.row(class).to_vec();
            let rows = members[class].len() as u32;
            Told {
                name,
                labelled: Some((mean.clone(), rows)),
                mean,
                rows,
                probe: None,
            }
        };
        let sizes = members.iter().map(|rows| rows.len() as u32);
        Teaching {
            schema: site.schema(),
            centre: Some(means.weighted_mean(sizes.enumerate())),
            classes: classes
                .into_iter()
                .map(|class| class.shared_name)
                .enumerate()
                .map(told)
                .collect(),
        }
    }
}
