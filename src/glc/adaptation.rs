//! Source-free adaptation: the feature module descends Eq. 6 while the classifier stays frozen.

use rand::SeedableRng;
use tch::{Device, Tensor};

use super::anchor::Anchor;
use super::consensus::{Consensus, MemoryBank};
use super::descent::Descent;
use super::feed::Feed;
use super::model::GlcModel;
use super::network::{Network, predict};
use super::one_vs_all::OneVsAll;
use super::preparation::Centring;
use super::settings::{AdaptSettings, Recipe, Scope};
use super::tensor::{Random, batches, cross_entropy, index, targets, unit};
use crate::embed::{Tuner, Tuning};
use crate::error::Result;
use crate::math::Matrix;
use crate::torch::{Norm, to_matrix};

/// Where the pseudo-labels and the neighbours come from: the one difference between the recipes' methods.
enum Guide {
    /// From the source model and the input features, once.
    Anchored {
        labels: Tensor,
        neighbours: Consensus,
    },
    /// From the model as it is now, as in the paper.
    Live(OneVsAll),
}

impl Guide {
    /// The pseudo-label of every row, for one epoch.
    fn labels(&self, bank: &MemoryBank, random: &mut Random) -> Tensor {
        match self {
            Self::Anchored { labels, .. } => labels.shallow_clone(),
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
            Self::Anchored { neighbours, .. } => neighbours.of(batch),
            Self::Live(_) => Consensus::find(embedded, batch, &bank.embedded, k as i64),
        }
    }
}

/// A source model, and the rows that it is adapted to.
pub(super) struct Adaptation<'a> {
    pub source: &'a GlcModel,
    pub rows: &'a Matrix,
    pub settings: &'a AdaptSettings,
    pub device: Device,
    pub progress: &'a dyn Fn(usize, usize),
}

impl Adaptation<'_> {
    /// Trains `network` further, and returns the model that it then is.
    fn descend(
        &self,
        network: &Network,
        feed: &mut Feed,
        guide: &Guide,
        scope: Scope,
        random: &mut Random,
    ) -> Result<GlcModel> {
        let settings = self.settings;
        let schedule = settings.schedule(scope, self.rows.rows());
        let mut descent = Descent::new(&network.feature_module(), feed, schedule)?;
        while descent.remaining() > 0 {
            let mut bank = MemoryBank::new(network, &feed.all()?);
            let global = targets(&guide.labels(&bank, random), network.classes());
            for batch in batches(self.rows.rows(), schedule.batch, random)
                .iter()
                .take(descent.remaining())
            {
                let embedded = network.embed(&feed.batch(batch, random)?, Norm::Batch);
                let log_probabilities = network.classify(&embedded);
                let embedded = unit(&embedded.detach());
                let batch = index(batch, self.device);
                let local = guide
                    .neighbours(&batch, &embedded, &bank, settings.neighbours())
                    .mean(&bank.probabilities);
                bank.update(&batch, &embedded, &log_probabilities.detach().exp());
                // Cross-entropy is linear in its target, so the two losses are one.
                let target =
                    global.index_select(0, &batch) * settings.eta() + local * settings.local_weight;
                descent.step(&cross_entropy(&target, &log_probabilities), self.progress)?;
            }
        }
        let backbone = feed.tuner().map(Tuner::tuned).transpose()?;
        Ok(GlcModel {
            omega: settings.omega,
            parts: network.parts()?,
            backbone: backbone.or_else(|| self.source.backbone.clone()),
            ..self.source.clone()
        })
    }

    /// The adapted model. With `tuning`, which has the rows' pictures, the backbone learns too.
    pub(super) fn run(&self, tuning: Option<&Tuning>) -> Result<GlcModel> {
        let tuner = tuning
            .map(|tuning| Tuner::new(tuning, self.device))
            .transpose()?;
        let network = Network::new(self.source, self.device);
        let feed = Feed::of_rows(self.rows, &self.source.preparation, self.device);
        let mut random = Random::seed_from_u64(self.settings.seed);
        match self.settings.recipe {
            Recipe::Steady => self.anchored(&network, feed, tuner, &mut random),
            Recipe::Paper => self.as_published(&network, feed, tuner, &mut random),
        }
    }

    fn as_published(
        &self,
        network: &Network,
        mut feed: Feed,
        tuner: Option<Tuner>,
        random: &mut Random,
    ) -> Result<GlcModel> {
        let bank = MemoryBank::new(network, &feed.all()?);
        let guide = Guide::Live(OneVsAll::new(&bank, self.settings, random)?);
        match tuner {
            None => self.descend(network, &mut feed, &guide, Scope::Head, random),
            Some(mut tuner) => self.descend(
                network,
                &mut feed.through(&mut tuner, Norm::Batch),
                &guide,
                Scope::Tuning,
                random,
            ),
        }
    }

    /// What the source model makes of the rows and their neighbours.
    pub(super) fn anchor(&self) -> Result<Anchor> {
        let network = Network::new(self.source, self.device);
        let prepared = self
            .source
            .preparation
            .of_some(self.rows, 0..self.rows.rows());
        let classify = |rows: &Matrix| to_matrix(&network.probabilities(rows));
        if self.source.preparation.centring.is_some() {
            return Anchor::new(&prepared, self.source, &classify, self.settings);
        }
        // The anchor's measures need an origin and a unit. This model does not know its source's, so the target's serve.
        let centring = Centring::fit(&prepared);
        let classify = |rows: &Matrix| classify(&centring.undo(rows));
        Anchor::new(
            &centring.apply(prepared),
            self.source,
            &classify,
            self.settings,
        )
    }

    fn anchored(
        &self,
        network: &Network,
        mut feed: Feed,
        tuner: Option<Tuner>,
        random: &mut Random,
    ) -> Result<GlcModel> {
        let anchor = self.anchor()?;
        let guide = Guide::Anchored {
            labels: index(&anchor.labels, self.device),
            neighbours: Consensus::of_graph(&anchor.neighbours, self.device),
        };
        let agreement = |model: &GlcModel, rows: &Matrix| {
            predict(model, rows, self.device)
                .map(|prediction| anchor.agreement(&prediction.classes, model.classes.len()))
        };
        let mut best = self.source.clone();
        if self.settings.omega >= 1.0 {
            best.forget_unknown();
        }
        // Training can fail to reach its own pseudo-labels, as it does with too high a rate. Without the global loss
        // it does not aim at them.
        let least = if self.settings.eta() > 0.0 {
            agreement(&best, self.rows)?
        } else {
            0.0
        };

        let scope = if tuner.is_some() {
            Scope::BesideTuning
        } else {
            Scope::Head
        };
        let adapted = self.descend(network, &mut feed, &guide, scope, random)?;
        if agreement(&adapted, self.rows)? >= least {
            best = adapted;
        }
        if let Some(mut tuner) = tuner {
            // A batch's statistics would be those of its classes where the target has few.
            let tuned = self.descend(
                network,
                &mut feed.through(&mut tuner, Norm::Stored),
                &guide,
                Scope::Tuning,
                random,
            )?;
            if agreement(&tuned, &tuner.features()?)? >= least {
                best = tuned;
            }
        }
        Ok(best)
    }
}
