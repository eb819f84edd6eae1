//! Fits the labeller's networks, on data that is generated here. No real data set enters them.
//!
//! A `world` is a set of classes and two sites that see them differently. `circumstances` gives those sites labels as
//! users might, and an `episode` passes them through the product's own cells, sessions and measures. `training`
//! then fits one stage after another, each on what the stages before it believe.

mod circumstances;
mod episode;
mod training;
mod world;

use rand::Rng as _;
use rayon::prelude::*;

use self::episode::{Episode, Exercise};
use self::training::Examples;
use crate::Result;
use crate::labeller::Weighers;
use crate::math::rng;
use crate::progress::Progress;

/// The stages of the labeller. More gain little, and each costs time.
const STAGES: usize = 3;
/// Sessions need a labeller, so a rough one is fitted first: with this many stages, on a share of the episodes.
const ROUGH_STAGES: usize = 1;
const ROUGH_SHARE: usize = 4;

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
            episodes: 2600,
            steps: 7000,
            seed: 0,
        }
    }
}

impl Effort {
    /// Fits every stage's network.
    pub(crate) fn fit(&self, progress: &dyn Progress) -> Result<Weighers> {
        progress.phase("Generating first rounds");
        let rough = Self {
            episodes: self.episodes.div_ceil(ROUGH_SHARE),
            steps: self.steps.div_ceil(ROUGH_SHARE),
            seed: !self.seed,
        };
        let rough = rough.stages(
            rough.exercises(Episode::first_round)?,
            ROUGH_STAGES,
            progress,
        )?;
        progress.phase("Generating sessions");
        self.stages(
            self.exercises(|episode| episode.session(&rough))?,
            STAGES,
            progress,
        )
    }

    fn exercises(
        &self,
        of: impl Fn(Episode) -> Result<Vec<Exercise>> + Sync,
    ) -> Result<Vec<Exercise>> {
        let mut rng = rng(self.seed);
        let seeds: Vec<u64> = (0..self.episodes).map(|_| rng.random()).collect();
        let each: Vec<Vec<Exercise>> = seeds
            .into_par_iter()
            .map(|seed| of(Episode::new(seed)?))
            .collect::<Result<_>>()?;
        Ok(each.into_iter().flatten().collect())
    }

    fn stages(
        &self,
        mut exercises: Vec<Exercise>,
        stages: usize,
        progress: &dyn Progress,
    ) -> Result<Weighers> {
        let mut networks = Weighers::default();
        for stage in 0..stages {
            progress.phase(&format!("Fitting stage {} of {stages}", stage + 1));
            let drawn = exercises
                .par_iter_mut()
                .map(|exercise| exercise.advance(networks.0.last(), stage + 1 == stages));
            let examples = Examples::joined(drawn.collect::<Result<_>>()?);
            let (network, loss) =
                training::train(&examples, networks.0.last(), self.steps, self.seed);
            progress.notice(&format!(
                "Stage {}: {} points, cross-entropy {loss:.3}",
                stage + 1,
                examples.len()
            ));
            networks.0.push(network);
        }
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
