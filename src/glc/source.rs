//! Training the source model, by cross-entropy with label smoothing.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use tch::Device;

use super::descent::Descent;
use super::exemplars::Exemplars;
use super::feed::Feed;
use super::model::GlcModel;
use super::network::Network;
use super::preparation::Preparation;
use super::settings::{Recipe, Scope, TrainSettings};
use super::tensor::{Dropout, Random, batches, cross_entropy, entropy, index, targets};
use crate::embed::{Tuner, Tuning};
use crate::error::Result;
use crate::math::{Matrix, rng, vector};
use crate::torch::{Norm, to_matrix};

/// The most rows that are held out, and the most that are, as one in this many of each class.
const MOST_HELD_OUT: usize = 400;
const ONE_IN: usize = 4;
/// With fewer than this many rows for each that is held out, the model is trained again on all.
const SPARED: usize = 10;
/// The threshold lies above this share of the held-out rows' entropies, by this share of the way to the greatest possible.
const ACCEPTED: f32 = 0.97;
const LEEWAY: f32 = 0.15;

/// The labels of some rows, and how to learn from them.
pub(super) struct Course<'a> {
    /// Each is an index into `classes`, or their count for a row known to be unknown.
    pub labels: &'a [usize],
    pub classes: &'a [String],
    pub settings: &'a TrainSettings,
    pub device: Device,
    pub progress: &'a dyn Fn(usize, usize),
}

impl Course<'_> {
    fn all(&self) -> Vec<usize> {
        (0..self.labels.len()).collect()
    }

    fn untrained(&self, dimension: usize) -> (Network, Random) {
        let mut random = Random::seed_from_u64(self.settings.seed);
        let classes = self.classes.len() as i64;
        let network = Network::random(
            dimension as i64,
            classes,
            self.settings.recipe,
            self.device,
            &mut random,
        );
        (network, random)
    }

    /// Trains `network` further on the `used` rows.
    fn descend(
        &self,
        network: &Network,
        feed: &mut Feed,
        used: &[usize],
        scope: Scope,
        random: &mut Random,
    ) -> Result<()> {
        let Self {
            settings, device, ..
        } = *self;
        let classes = network.classes();
        let schedule = settings.schedule(scope, used.len());
        let values = schedule.batch.min(used.len()) * feed.dimension();
        let dropout = Dropout::new(settings.dropout(feed.dimension()), values, device, random);
        let trained = [network.feature_module(), network.classifier()].concat();
        let mut descent = Descent::new(&trained, feed, schedule)?;
        while descent.remaining() > 0 {
            for batch in batches(used.len(), schedule.batch, random)
                .iter()
                .take(descent.remaining())
            {
                let rows: Vec<usize> = batch.iter().map(|&place| used[place]).collect();
                let labels: Vec<usize> = rows.iter().map(|&row| self.labels[row]).collect();
                let x = dropout.apply(feed.batch(&rows, random)?, random);
                let truth = targets(&index(&labels, device), classes);
                let smoothed = truth * (1.0 - settings.label_smoothing)
                    + settings.label_smoothing / classes as f64;
                let answers = network.classify(&network.embed(&x, Norm::Batch));
                descent.step(&cross_entropy(&smoothed, &answers), self.progress)?;
            }
        }
        Ok(())
    }

    /// A new network, trained on the `used` rows.
    fn learn(&self, feed: &mut Feed, used: &[usize], scope: Scope) -> Result<Network> {
        let (network, mut random) = self.untrained(feed.dimension());
        self.descend(&network, feed, used, scope, &mut random)?;
        Ok(network)
    }

    /// Some rows of known classes, and the others. Every class keeps a row among those.
    fn hold_out(&self) -> (Vec<usize>, Vec<usize>) {
        let mut rows = self.all();
        rows.shuffle(&mut rng(self.settings.seed));
        let mut seen = vec![0; self.classes.len() + 1];
        let mut held = 0;
        rows.into_iter().partition(|&row| {
            let class = self.labels[row];
            seen[class] += 1;
            let is_held =
                class < self.classes.len() && seen[class] % ONE_IN == 2 && held < MOST_HELD_OUT;
            held += usize::from(is_held);
            is_held
        })
    }

    /// A network, and a threshold under which it accepts nearly all rows that are like these.
    fn learn_with_threshold(
        &self,
        rows: &Matrix,
        preparation: &Preparation,
        scope: Scope,
    ) -> Result<(Network, f64)> {
        let mut feed = Feed::of_rows(rows, preparation, self.device);
        let (held_out, kept) = self.hold_out();
        if let Some(omega) = self.settings.omega().or(held_out.is_empty().then_some(1.0)) {
            return Ok((self.learn(&mut feed, &self.all(), scope)?, omega));
        }
        let mut network = self.learn(&mut feed, &kept, scope)?;
        let unseen = preparation.apply(rows.select(held_out.iter().copied()));
        let entropies = to_matrix(&entropy(&network.probabilities(&unseen))).into_values();
        let high = vector::quantile(entropies, ACCEPTED)
            .unwrap_or(1.0)
            .min(1.0);
        // A few rows say little of the next one, so the leeway is wider for them.
        let leeway = LEEWAY.max((held_out.len() as f32 + 1.0).powf(-0.5));
        if rows.rows() < SPARED * held_out.len() {
            network = self.learn(&mut feed, &self.all(), scope)?;
        }
        let omega = f64::from(high + leeway * (1.0 - high));
        // With few digits, the manifest gives it back exactly.
        Ok((network, (omega * 1e4).round() / 1e4))
    }

    fn model(&self, network: &Network, dimension: usize, omega: f64) -> Result<GlcModel> {
        Ok(GlcModel {
            features: None,
            backbone: None,
            classes: self.classes.to_vec(),
            dimension,
            preparation: Preparation::default(),
            is_rectified: self.settings.recipe == Recipe::Steady,
            exemplars: Exemplars::default(),
            omega,
            parts: network.parts()?,
        })
    }

    /// A model of `rows` as they are.
    pub(super) fn on_rows(&self, rows: &Matrix, scope: Scope) -> Result<GlcModel> {
        let is_steady = self.settings.recipe == Recipe::Steady;
        let preparation = if is_steady {
            Preparation::fit(rows)
        } else {
            Preparation::default()
        };
        let (network, omega) = self.learn_with_threshold(rows, &preparation, scope)?;
        let mut model = self.model(&network, rows.cols(), omega)?;
        if is_steady {
            let prepared = |some: &[usize]| preparation.apply(rows.select(some.iter().copied()));
            model.exemplars = Exemplars::of(
                self.labels,
                self.classes.len(),
                prepared,
                &mut rng(self.settings.seed),
            );
        }
        Ok(GlcModel {
            preparation,
            ..model
        })
    }

    /// A model with a backbone, which is fine-tuned on the pictures that gave `rows`.
    pub(super) fn on_pictures(&self, rows: &Matrix, tuning: &Tuning) -> Result<GlcModel> {
        let mut tuner = Tuner::new(tuning, self.device)?;
        let model = match (self.settings.recipe, self.settings.omega()) {
            (Recipe::Paper, Some(omega)) => {
                let plain = Preparation::default();
                let feed = Feed::of_rows(rows, &plain, self.device);
                let network = self.learn(
                    &mut feed.through(&mut tuner, Norm::Batch),
                    &self.all(),
                    Scope::Tuning,
                )?;
                self.model(&network, rows.cols(), omega)?
            }
            _ => match self.tuned_features(rows, &mut tuner)? {
                Some(features) => self.on_rows(&features, Scope::BesideTuning)?,
                None => return self.on_rows(rows, Scope::BesideTuning),
            },
        };
        Ok(GlcModel {
            backbone: Some(tuner.tuned()?),
            ..model
        })
    }

    /// Tunes the backbone under a head that has learnt already, whose gradients do not wreck it. The held-out rows take
    /// no part, so that they can give the threshold later. Nothing is returned if they show that it did harm.
    fn tuned_features(&self, rows: &Matrix, tuner: &mut Tuner) -> Result<Option<Matrix>> {
        let (held_out, kept) = self.hold_out();
        let preparation = Preparation::fit(rows);
        let mut feed = Feed::of_rows(rows, &preparation, self.device);
        let (network, mut random) = self.untrained(rows.cols());
        let errors = |rows: &Matrix| {
            let chances = to_matrix(&network.probabilities(&preparation.apply(rows.clone())));
            let is_wrong = |row: &&usize| vector::argmax(chances.row(**row)) != self.labels[**row];
            held_out.iter().filter(is_wrong).count() as f32
        };
        self.descend(&network, &mut feed, &kept, Scope::BesideTuning, &mut random)?;
        let before = errors(rows);
        self.descend(
            &network,
            &mut feed.through(tuner, Norm::Stored),
            &kept,
            Scope::Tuning,
            &mut random,
        )?;
        let features = tuner.features()?;
        let is_finite = features.values().iter().all(|value| value.is_finite());
        // A count of errors varies by about its root.
        Ok((is_finite && errors(&features) <= before + before.sqrt() + 1.0).then_some(features))
    }
}
