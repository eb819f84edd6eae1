//! Groups the rows that came out unknown, so that a person can name a whole group at once.

use std::collections::{BTreeMap, HashMap};

use super::{Labelling, Rows};
use crate::math::{natural_clusters, vector};
use crate::names::Label;
use crate::privacy::{Survey, stand_ins};

/// The most rows that form the clusters, which takes time with their square. The others join the nearest.
const SAMPLE: usize = 4000;

/// The unknown rows in clusters. Each cluster runs from its most typical row to its least.
pub(crate) struct Discovery(pub Vec<Vec<usize>>);

/// Where a row belongs.
#[derive(Clone, Copy)]
struct Membership {
    cluster: usize,
    /// Its cosine with that cluster's centre.
    fit: f32,
}

impl Discovery {
    pub(crate) fn new(site: &Rows, labelling: &Labelling) -> Self {
        let unknown: Vec<u32> = (0..site.dataset.rows() as u32)
            .filter(|&row| labelling.label(row as usize) == Label::Unknown)
            .collect();
        let mut memberships = match &labelling.tracks {
            Some(tracks) => by_track(tracks, &unknown),
            None => by_likeness(&site.survey, &unknown),
        };
        if labelling.model.identities {
            keep_groups_together(&mut memberships, &unknown, &site.dataset.group_numbers());
        }
        let mut clusters = BTreeMap::<usize, Vec<(f32, usize)>>::new();
        for (&row, Membership { cluster, fit }) in unknown.iter().zip(memberships) {
            clusters
                .entry(cluster)
                .or_default()
                .push((fit, row as usize));
        }
        let in_order = |mut members: Vec<(f32, usize)>| {
            members.sort_by(|one, other| other.0.total_cmp(&one.0));
            members.into_iter().map(|(_, row)| row).collect()
        };
        Self(clusters.into_values().map(in_order).collect())
    }
}

/// Each individual is a cluster.
fn by_track(tracks: &[usize], rows: &[u32]) -> Vec<Membership> {
    let membership = |&row: &u32| Membership {
        cluster: tracks[row as usize],
        fit: 1.0,
    };
    rows.iter().map(membership).collect()
}

/// A sample of `rows`, with no wild row and no repeat.
fn sample(survey: &Survey, rows: &[u32]) -> Vec<u32> {
    let mut is_wanted = vec![false; survey.features.rows()];
    rows.iter().for_each(|&row| is_wanted[row as usize] = true);
    let wanted = survey.order.iter().filter(|&&row| is_wanted[row as usize]);
    let drawn: Vec<u32> = wanted.copied().take(SAMPLE).collect();
    let stand_in = stand_ins(&survey.coordinates(&drawn), &vec![None; drawn.len()]);
    let distinct = (0..drawn.len()).filter(|&place| stand_in[place] == place);
    distinct.map(|place| drawn[place]).collect()
}

/// The clusters are found before CDA's map, which draws the rows toward the known classes.
fn by_likeness(survey: &Survey, rows: &[u32]) -> Vec<Membership> {
    let sample = sample(survey, rows);
    let points = survey.points(&sample);
    let clustering = natural_clusters(&points);
    let centres = clustering.sums(&points).normalised();
    let settled: HashMap<u32, usize> = sample.into_iter().zip(clustering.of_point).collect();
    let membership = |(row, fits): (&u32, &[f32])| {
        let cluster = settled
            .get(row)
            .copied()
            .unwrap_or_else(|| vector::argmax(fits));
        Membership {
            cluster,
            fit: fits[cluster],
        }
    };
    let blocks = survey.stream(rows, |block| {
        let fits = survey.points(block).dots(&centres);
        block
            .iter()
            .zip(fits.iter())
            .map(membership)
            .collect::<Vec<_>>()
    });
    blocks.concat()
}

/// A track is one individual, so all of it goes where its best fitting row does.
fn keep_groups_together(memberships: &mut [Membership], rows: &[u32], groups: &[u32]) {
    let mut best = HashMap::<u32, Membership>::new();
    for (&row, &membership) in rows.iter().zip(&*memberships) {
        let held = best.entry(groups[row as usize]).or_insert(membership);
        if membership.fit > held.fit {
            *held = membership;
        }
    }
    for (&row, membership) in rows.iter().zip(memberships) {
        membership.cluster = best[&groups[row as usize]].cluster;
    }
}
