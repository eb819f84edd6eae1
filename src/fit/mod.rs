//! Fits the labeller's networks, on data that is generated here. No real data set enters them.
//!
//! A `world` is a set of classes and two sites that see them differently. `circumstances` gives those sites labels as
//! users might, and an `episode` passes them through the product's own cells, sessions and measures, which gives
//! `examples`. Generating and `training` take turns, so each stage learns from what the sessions and the stages before it
//! really believe, and only the newest examples are kept.

mod circumstances;
mod episode;
mod examples;
mod gradient;
mod training;
mod world;

use rand::Rng as _;
use rayon::prelude::*;

use self::episode::Episode;
use self::examples::Examples;
use self::training::Trainee;
use crate::Result;
use crate::labeller::Weighers;
use crate::math::rng;
use crate::progress::Progress;

/// The stages of the labeller. More gain little, and each costs time.
const STAGES: usize = 3;
/// Episodes that are generated between two turns of training.
const TURN: usize = 100;
/// The fewest turns. Each of the first adds a stage.
const LEAST_TURNS: usize = STAGES + 1;

/// How much is fitted on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// Generated pairs of sites.
    pub episodes: usize,
    /// Steps of the optimiser for each stage.
    pub steps: usize,
    pub seed: u64,
}

impl Default for Effort {
    /// What the shipped networks were fitted with.
    fn default() -> Self {
        Self {
            episodes: 7000,
            steps: 21_000,
            seed: 0,
        }
    }
}

/// For each stage that can be reached with `networks`, the examples of the episodes with these `seeds`.
fn generate(seeds: Vec<u64>, networks: &Weighers) -> Result<Vec<Examples>> {
    let episodes: Vec<Vec<Vec<Examples>>> = seeds
        .into_par_iter()
        .with_max_len(1)
        .map(|seed| Episode::new(seed)?.examples(networks))
        .collect::<Result<_>>()?;
    let mut stages = Vec::<Examples>::new();
    for of_problem in episodes.into_iter().flatten() {
        for (stage, examples) in of_problem.into_iter().enumerate() {
            match stages.get_mut(stage) {
                Some(all) => all.append(examples),
                None => stages.push(examples),
            }
        }
    }
    Ok(stages)
}

impl Effort {
    /// Fits every stage's network.
    pub(crate) fn fit(&self, progress: &dyn Progress) -> Result<Weighers> {
        progress.phase("Fitting the labeller");
        let turns = self.episodes.div_ceil(TURN).max(LEAST_TURNS);
        let mut rng = rng(self.seed);
        let mut trainees = Vec::<Trainee>::new();
        let mut networks = Weighers::default();
        let mut losses = [0.0; STAGES];
        let judged = turns.div_ceil(4);
        for turn in 0..turns {
            progress.advance(turn, turns);
            let seeds = (0..self.episodes.div_ceil(turns)).map(|_| rng.random());
            let fresh = generate(seeds.collect(), &networks)?;
            let span = turn as f32 / turns as f32..(turn + 1) as f32 / turns as f32;
            for (stage, examples) in fresh.into_iter().enumerate() {
                if stage == trainees.len() {
                    trainees.push(Trainee::new(&examples, trainees.last(), rng.random()));
                }
                if turn + judged >= turns {
                    losses[stage] += trainees[stage].loss(&examples) / judged as f32;
                }
                trainees[stage].learn(examples, self.steps.div_ceil(turns), span.clone());
            }
            networks = Weighers(trainees.iter().map(Trainee::network).collect());
        }
        progress.notice(&format!(
            "Cross-entropy of each stage on new episodes: {losses:.3?}"
        ));
        Ok(networks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::progress::Silent;

    #[test]
    fn a_fit_can_be_repeated_and_has_the_shape_of_the_shipped_networks() {
        let effort = Effort {
            episodes: 4,
            steps: 4,
            seed: 1,
        };
        let bytes = effort.fit(&Silent).unwrap().encode().unwrap();
        let one_thread = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap();
        assert!(
            bytes
                == one_thread
                    .install(|| effort.fit(&Silent))
                    .unwrap()
                    .encode()
                    .unwrap()
        );
        assert_eq!(bytes.len(), Weighers::shipped().encode().unwrap().len());
    }
}
