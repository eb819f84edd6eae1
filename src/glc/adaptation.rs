//! Source-free adaptation: the feature module descends Eq. 6 while the classifier stays frozen.

use rand::SeedableRng;
use tch::{Device, Tensor};

use super::anchor::Anchor;
use super::consensus::{Consensus, MemoryBank};
use super::model::GlcModel;
use super::network::{Descent, Network, Norm, input};
use super::one_vs_all::OneVsAll;
use super::settings::{AdaptSettings, Recipe};
use super::tensor::{Random, batches, cross_entropy, index, sample, targets, unit};
use crate::error::Result;
use crate::math::Matrix;

/// Where the pseudo-labels and the neighbours come from: the one difference between the recipes' methods.
enum Guide {
    /// From the source model and the input features, once.
    Anchored(Anchor),
    /// From the model as it is now, as in the paper.
    Live(OneVsAll),
}

impl Guide {
    /// The pseudo-label of every row, for one epoch.
    fn labels(&self, bank: &MemoryBank, random: &mut Random) -> Tensor {
        match self {
            Self::Anchored(anchor) => anchor.labels.shallow_clone(),
            Self::Live(test) => test
                .test(&bank.embedded, &bank.probabilities, random)
                .labels(),
        }
    }

    /// The neighbours of the rows in `batch`, which the model now maps to `embedded`.
    fn neighbours(
        &self,
        batch: &Tensor,
        embedded: &Tensor,
        bank: &MemoryBank,
        k: usize,
    ) -> Consensus {
        match self {
            Self::Anchored(anchor) => anchor.neighbours.of(batch),
            Self::Live(_) => Consensus::find(embedded, batch, &bank.embedded, k as i64),
        }
    }
}

/// See [`super::adapt`].
pub(crate) fn adapt(
    model: &GlcModel,
    rows: &Matrix,
    settings: &AdaptSettings,
    device: Device,
    progress: &dyn Fn(usize, usize),
) -> Result<GlcModel> {
    let mut random = Random::seed_from_u64(settings.seed);
    let chosen = sample(rows.rows(), settings.sample, &mut random);
    let rows = input(
        rows.select(chosen.iter().copied()),
        model.transform.as_ref(),
        device,
    );
    let mut network = Network::new(model, device);
    let guide = match settings.recipe {
        Recipe::Steady => Guide::Anchored(Anchor::new(&mut network, &rows, settings, &mut random)),
        Recipe::Paper => Guide::Live(OneVsAll::new(
            &MemoryBank::new(&network, &rows),
            settings,
            &mut random,
        )),
    };

    let steps = settings.steps(chosen.len());
    let mut descent = Descent::new(&network.feature_module(), settings.learning_rate(), steps)?;
    while descent.remaining() > 0 {
        let mut bank = MemoryBank::new(&network, &rows);
        let global = targets(&guide.labels(&bank, &mut random), network.classes());
        for batch in batches(chosen.len(), settings.batch_size, &mut random)
            .iter()
            .take(descent.remaining())
        {
            let batch = index(batch, device);
            let embedded = network.embed(&rows.index_select(0, &batch), Norm::Batch);
            let log_probabilities = network.classify(&embedded);
            let embedded = unit(&embedded.detach());
            let local = guide
                .neighbours(&batch, &embedded, &bank, settings.neighbours())
                .mean(&bank.probabilities);
            bank.update(&batch, &embedded, &log_probabilities.detach().exp());
            // Cross-entropy is linear in its target, so the two losses are one.
            let target =
                global.index_select(0, &batch) * settings.eta() + local * settings.local_weight;
            descent.step(&cross_entropy(&target, &log_probabilities))?;
            progress(steps - descent.remaining(), steps);
        }
    }
    Ok(GlcModel {
        omega: settings.omega,
        parts: network.parts()?,
        ..model.clone()
    })
}
