//! Labels points whose classes have many points each. This stands in for the paper's SVM, which needs both sites' rows.
//!
//! Each point has a `shortlist` of likely labels. The `evidence` for each comes from the given `labels`, from the
//! `peers`' means, from the last beliefs through CDA's map (`prototypes`), and from the clusters around the point
//! (`pooled`). A small `network` weighs its `measures`. That is one stage, and each stage has its own network.
//!
//! The networks are fitted by `colabel fit`, on generated data. The other constants here only shape the evidence:
//! the networks learn what it is worth, so none is a threshold, and changing one means fitting again.

mod candidates;
mod colours;
mod evidence;
mod holdings;
mod labels;
mod measures;
mod network;
mod overview;
mod peers;
mod pooled;
mod prototypes;
mod ranks;
mod shortlist;
mod surroundings;

use rayon::prelude::*;

use self::colours::Colours;
pub(crate) use self::evidence::Evidence;
pub(crate) use self::labels::Agreement;
use self::labels::FromLabels;
pub(crate) use self::measures::Batch;
pub(crate) use self::network::{Passage, Weigher, Weighers};
pub(crate) use self::overview::SITE_MEASURES;
pub(super) use self::peers::Placement;
use self::prototypes::{Masses, Prototypes, fit_map};
pub(crate) use self::shortlist::{SLOTS, Shortlist};
use self::surroundings::Surroundings;
use super::{Belief, Inference, Problem};
use crate::Result;
use crate::math::vector;

/// The stage before which neighbours and clusters are found again, in the mapped space. It is the first to follow a map
/// that rests on beliefs, and not on the given labels alone.
const REMAPPING_STAGE: usize = 2;
/// The solver's steps on Eq. 9 in the last stage. The others take the closed form, which is nearly there.
const SOLVER_STEPS: u64 = 5;
/// Points that are measured and weighed at a time.
const BLOCK: usize = 128;

/// A rough logarithm that levels off below `least`. A float's bits, read as an integer, rise in step with its
/// logarithm to within 0.06, and reading them is vectorised.
fn log(value: f32, least: f32) -> f32 {
    let bits = (if value > 0.0 { value + least } else { least }).to_bits() as i32;
    (bits - 1.0f32.to_bits() as i32) as f32 * (std::f32::consts::LN_2 / (1 << 23) as f32)
}

/// What is believed before any stage.
fn first_beliefs(problem: &Problem) -> Vec<Shortlist> {
    let given = problem.given.iter();
    given
        .map(|&given| Shortlist::of_label(given, problem.classes))
        .collect()
}

/// One problem, part of the way through its stages.
pub(crate) struct Classifier {
    problem: Problem,
    colours: Colours,
    surroundings: Surroundings,
    labels: FromLabels,
    beliefs: Vec<Shortlist>,
    stage: usize,
}

impl Classifier {
    pub(crate) fn new(problem: Problem) -> Result<Self> {
        let surroundings = Surroundings::new(&problem);
        let beliefs = first_beliefs(&problem);
        let masses = Masses::new(&problem, &beliefs);
        let peers = Placement::new(&problem, &masses)?;
        let colours = Colours::new(&masses.anchors(&peers));
        let labels = FromLabels::new(&problem, &surroundings, &colours, &peers)?;
        Ok(Self {
            problem,
            colours,
            surroundings,
            labels,
            beliefs,
            stage: 0,
        })
    }

    pub(crate) fn problem(&self) -> &Problem {
        &self.problem
    }

    /// Fits the map to the present beliefs, and gathers what the next stage's measures are read from.
    pub(crate) fn gather(&self, is_last: bool) -> Result<Evidence> {
        let problem = &self.problem;
        let masses = Masses::new(problem, &self.beliefs);
        let peers = Placement::new(problem, &masses)?;
        let guesses: Vec<_> = self
            .beliefs
            .iter()
            .map(|belief| belief.guess(problem.classes))
            .collect();
        let steps = if is_last { SOLVER_STEPS } else { 0 };
        let map = fit_map(
            problem,
            &guesses,
            &self.surroundings.prototype_clusters().of_point,
            &peers,
            steps,
        )?;
        let mapped = problem.points.times(&map).normalised();
        let prototypes = Prototypes::new(self, &masses, &peers, map, mapped)?;
        Ok(Evidence::new(self, masses, peers, prototypes))
    }

    /// Has `network` weigh the `evidence`, which ends the stage.
    pub(crate) fn weigh(&mut self, evidence: &Evidence, network: &Weigher) -> Result<()> {
        let points: Vec<usize> = (0..self.beliefs.len()).collect();
        self.beliefs = (points.par_chunks(BLOCK))
            .flat_map_iter(|block| {
                let chances = network.chances(evidence.measure(self, block));
                block
                    .iter()
                    .zip(chances)
                    .map(|(&point, chances)| evidence.shortlist(point).with_chances(chances))
            })
            .collect();
        self.stage += 1;
        if self.stage == REMAPPING_STAGE {
            let Prototypes { points, map, .. } = &evidence.prototypes;
            self.surroundings = self.surroundings.remapped(&self.problem, points, map);
            self.labels = FromLabels::new(
                &self.problem,
                &self.surroundings,
                &self.colours,
                &evidence.peers,
            )?;
        }
        Ok(())
    }

    /// Runs every stage, and takes the mean of their beliefs: a later stage is better on average, but it also confirms its
    /// own mistakes.
    pub(crate) fn label(mut self, networks: &Weighers) -> Result<Inference> {
        let mut last = None;
        let mut votes = vec![Vec::new(); self.beliefs.len()];
        for (stage, network) in networks.0.iter().enumerate() {
            let evidence = self.gather(stage + 1 == networks.0.len())?;
            self.weigh(&evidence, network)?;
            for (votes, belief) in votes.iter_mut().zip(&self.beliefs) {
                votes.extend(belief.labels(self.problem.classes));
            }
            last = Some(evidence);
        }
        let Evidence {
            peers, prototypes, ..
        } = last.map_or_else(|| self.gather(true), Ok)?;
        let Prototypes {
            map,
            smooth,
            points,
            ..
        } = prototypes;
        let fits = points
            .iter()
            .zip(smooth.iter())
            .map(|(point, smooth)| vector::dot(point, smooth));
        Ok(Inference {
            beliefs: votes
                .into_par_iter()
                .map(|votes| Belief::from_weights(votes).doubted(self.problem.surprise))
                .collect(),
            floor: 0.5 * vector::quantile(fits, 0.01).unwrap_or(0.0),
            patches: self.surroundings.patches.of_point.clone(),
            clusters: self.surroundings.prototype_clusters().of_point.clone(),
            tracks: None,
            agreement: self.labels.agreement,
            mapped: points,
            smoothed: smooth,
            peers,
            map,
        })
    }
}

/// What needs no stage: where the peers' means lie by the given labels alone.
pub(super) fn first_placement(problem: &Problem) -> Result<Placement> {
    Placement::new(problem, &Masses::new(problem, &first_beliefs(problem)))
}
