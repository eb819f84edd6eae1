//! Lets tracks compete for individuals, by belief propagation on the graph of likely matches.
//!
//! Unlike the Hungarian method, this gives each match a probability.

use crate::labeller::{Belief, Candidate};
use crate::math::vector;
use crate::names::Label;

/// The messages have settled by then.
const PASSES: usize = 30;

/// What one track may be.
#[derive(Clone)]
pub(super) struct Prospects {
    /// Individuals, each with its weight if no other track were it.
    pub individuals: Vec<(usize, f32)>,
    /// The weight of being nobody known.
    pub unknown: f32,
    /// The weight of all the individuals that are too far to be listed.
    pub others: f32,
}

impl Prospects {
    /// The belief, if each individual's weight is multiplied by its one of `factors`, and the others' by `usual`.
    fn belief(&self, factors: &[f32], usual: f32) -> Belief {
        let weights = self
            .individuals
            .iter()
            .zip(factors)
            .map(|(&(class, weight), factor)| (Label::Class(class), weight * factor));
        let weights: Vec<(Label, f32)> = weights.chain([(Label::Unknown, self.unknown)]).collect();
        let listed: f32 = weights.iter().map(|(_, weight)| weight).sum();
        let mut belief = Belief::from_weights(weights);
        belief.cap(belief.best().score * listed / (listed + usual * self.others));
        belief
    }
}

/// Each track's belief. An individual's weight is multiplied by `first` while it has no track, and by `again` once it
/// `is_taken`, or as far as other tracks claim it.
pub(super) fn beliefs(
    tracks: &[Prospects],
    is_taken: &[bool],
    first: f32,
    again: f32,
) -> Vec<Belief> {
    let mut factors: Vec<Vec<f32>> = tracks
        .iter()
        .map(|track| vec![1.0; track.individuals.len()])
        .collect();
    let mut claims: Vec<Vec<f64>> = tracks
        .iter()
        .map(|track| vec![0.0; track.individuals.len()])
        .collect();
    // The sums lose a strong claim's rivals to rounding in single precision.
    let mut totals = vec![0.0f64; is_taken.len()];
    let against =
        |rivals: f64| first * (1.0 + again * rivals as f32) / (1.0 + first * rivals as f32);
    let mut usual = 1.0;
    for _ in 0..PASSES {
        for ((track, factors), claims) in tracks.iter().zip(&mut factors).zip(&mut claims) {
            for ((&(class, _), factor), claim) in track
                .individuals
                .iter()
                .zip(factors.iter_mut())
                .zip(&*claims)
            {
                *factor = if is_taken[class] {
                    again
                } else {
                    against((totals[class] - claim).max(0.0))
                };
            }
            let weights = || {
                track
                    .individuals
                    .iter()
                    .zip(&*factors)
                    .map(|((_, weight), factor)| weight * factor)
            };
            for (place, (&(class, weight), claim)) in
                track.individuals.iter().zip(claims).enumerate()
            {
                let elsewhere: f32 = weights()
                    .enumerate()
                    .filter(|(other, _)| *other != place)
                    .map(|(_, weight)| weight)
                    .sum();
                let new =
                    f64::from(weight / (elsewhere + track.unknown + usual * track.others + 1e-6))
                        .min(1e9);
                totals[class] += new - std::mem::replace(claim, new);
            }
        }
        let free = totals
            .iter()
            .zip(is_taken)
            .filter(|(_, is_taken)| !**is_taken);
        usual = vector::mean(free.map(|(total, _)| against(total.max(0.0))));
    }
    tracks
        .iter()
        .zip(&factors)
        .map(|(track, factors)| track.belief(factors, usual))
        .collect()
}

/// Gives each individual to its likeliest track only. The others put their best free label first. A track that has
/// none left gets a score of 0, and unless it `may_be_unknown`, an individual that is left over.
pub(super) fn make_distinct(beliefs: &mut [Belief], mut is_taken: Vec<bool>, may_be_unknown: bool) {
    let mut bids: Vec<(usize, Candidate)> = Vec::new();
    for (track, belief) in beliefs.iter().enumerate() {
        bids.extend(
            belief
                .candidates()
                .iter()
                .map(|&candidate| (track, candidate)),
        );
    }
    bids.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    let mut chosen = vec![None; beliefs.len()];
    for (track, bid) in bids {
        if chosen[track].is_none()
            && bid
                .label
                .class()
                .is_none_or(|class| !std::mem::replace(&mut is_taken[class], true))
        {
            chosen[track] = Some(bid);
        }
    }
    let mut left_over = (0..is_taken.len()).filter(|&class| !is_taken[class] && !may_be_unknown);
    for (belief, chosen) in beliefs.iter_mut().zip(chosen) {
        let first = chosen.unwrap_or_else(|| Candidate {
            label: left_over.next().map_or(Label::Unknown, Label::Class),
            score: 0.0,
        });
        let rest = belief
            .candidates()
            .iter()
            .copied()
            .filter(|other| other.label != first.label);
        *belief = Belief::from_ranked([first].into_iter().chain(rest).take(Belief::KEPT));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_tracks_that_want_one_individual_get_the_exact_probabilities() {
        let track = |individuals| Prospects {
            individuals,
            unknown: 1.0,
            others: 0.0,
        };
        let tracks = [track(vec![(0, 6.0), (1, 4.0)]), track(vec![(0, 5.0)])];
        // The matchings weigh 1, 6, 4, 5 and 4 * 5, which is 36 in all.
        let beliefs = beliefs(&tracks, &[false; 2], 1.0, 0.0);
        assert!((beliefs[0].score(Label::Class(1)) - 24.0 / 36.0).abs() < 1e-4);
        assert!((beliefs[1].score(Label::Class(0)) - 25.0 / 36.0).abs() < 1e-4);
    }
}
