//! Gathers what one stage's measures are read from.

use rayon::prelude::*;

use super::candidates::shortlists;
use super::holdings::Wholes;
use super::pooled::Pooled;
use super::prototypes::{Masses, Prototypes};
use super::ranks::Ranks;
use super::shortlist::{Shortlist, Slots};
use super::{BLOCK, Classifier, Placement, overview};
use crate::math::{Matrix, vector};

/// All that one stage's measures are read from, besides the classifier.
pub(crate) struct Evidence {
    pub(super) peers: Placement,
    pub(super) prototypes: Prototypes,
    pub(super) shortlists: Vec<Shortlist>,
    /// The last beliefs by colour, averaged over each point's neighbours, and spread widely.
    pub(super) around: Matrix,
    pub(super) widely: Matrix,
    /// For each point, its cosines with the peers' means in three placements, and last with the labelled points' means.
    pub(super) to_means: Vec<[Slots; 4]>,
    /// The ranks of the last two.
    pub(super) ranks: [Ranks; 2],
    /// For each column, the largest of the first three.
    pub(super) best_to_peers: Vec<[f32; 3]>,
    pub(super) levels: Vec<Pooled>,
    /// The measures of each column, and of the site.
    pub(super) of_class: Matrix,
    pub(super) of_site: Vec<f32>,
}

/// The last beliefs, with a column for each colour.
fn believed(state: &Classifier) -> Matrix {
    let mut table = state.colours.table(state.beliefs.len());
    for (row, belief) in table.iter_mut().zip(&state.beliefs) {
        for (slot, column) in belief.slots() {
            row[state.colours.of(column)] += belief.chances[slot];
        }
    }
    table
}

/// See [`Evidence::to_means`].
fn to_means(state: &Classifier, peers: &Placement, shortlists: &[Shortlist]) -> Vec<[Slots; 4]> {
    let means = [
        &peers.centred,
        &peers.unmoved,
        &peers.bent,
        &state.labels.means,
    ];
    (shortlists.par_iter().enumerate().with_min_len(BLOCK))
        .map(|(point, shortlist)| {
            let point = state.surroundings.smooth.row(point);
            means.map(|means| shortlist.each(|column| vector::dot(point, means.row(column))))
        })
        .collect()
}

impl Evidence {
    pub(super) fn new(
        state: &Classifier,
        masses: Masses,
        peers: Placement,
        prototypes: Prototypes,
    ) -> Self {
        let columns = state.problem.classes + 1;
        let walk = &state.surroundings.walk;
        let around = walk.smooth(&believed(state), 1.0, 1);
        let widely = walk.smooth(&around, 0.9, 5);
        let shortlists = shortlists(state, &peers, &prototypes, &widely);

        let to_means = to_means(state, &peers, &shortlists);
        let mut best_to_peers = vec![[0.0f32; 3]; columns];
        for (shortlist, cosines) in shortlists.iter().zip(&to_means) {
            for (slot, column) in shortlist.slots() {
                for (best, cosines) in best_to_peers[column].iter_mut().zip(cosines) {
                    *best = best.max(cosines[slot]);
                }
            }
        }
        let ranks = [2, 3].map(|way| {
            let cosines = to_means.iter().map(|cosines| &cosines[way]);
            Ranks::new(columns, shortlists.iter().zip(cosines))
        });
        let wholes = Wholes::new(state, &shortlists, &prototypes);
        let levels = (state.surroundings.levels.par_iter())
            .map(|level| Pooled::new(level, &wholes, &peers))
            .collect();
        let mut evidence = Self {
            peers,
            prototypes,
            shortlists,
            around,
            widely,
            to_means,
            ranks,
            best_to_peers,
            levels,
            of_class: Matrix::default(),
            of_site: Vec::new(),
        };
        let leads = overview::Leads::new(&evidence);
        evidence.of_class = overview::of_classes(&evidence, state, &masses, &leads);
        evidence.of_site = overview::of_site(&evidence, state, &masses, &leads);
        evidence
    }

    pub(crate) fn shortlist(&self, point: usize) -> Shortlist {
        self.shortlists[point]
    }
}
