//! GLC's protocols: a model trained on one data set is adapted to the other, in both directions.

use super::{Experiment, Protocol, Scores, Trial, Truth};
use crate::data::Dataset;
use crate::glc::{self, AdaptSettings, GlcModel, Recipe, TrainSettings, Transfer};
use crate::labeller::glc_beliefs;
use crate::math::{Matrix, rng};
use crate::names::{Key, Label};
use crate::progress::Progress;
use crate::torch::{Device, DeviceChoice};
use crate::{Error, Result};

/// The fit's class splits start at this seed, so that `evaluate` reports on others.
const FIT_SEEDS: u64 = 1000;

/// The rows of `classes` at one site, each with its place among the `taught` classes.
fn rows_of(pair: &Truth, side: usize, classes: &[&Key], taught: &[&Key]) -> (Matrix, Vec<usize>) {
    let place = |class: &&Key| {
        taught
            .iter()
            .position(|other| other == class)
            .unwrap_or(taught.len())
    };
    let (rows, labels): (Vec<usize>, _) = classes
        .iter()
        .flat_map(|class| {
            pair.classes[side][class]
                .iter()
                .map(|&row| (row, place(class)))
        })
        .unzip();
    (pair.datasets[side].features.select(rows), labels)
}

fn score(model: &GlcModel, rows: &Matrix, truth: &[usize], device: Device) -> Result<Scores> {
    let beliefs = glc_beliefs(&model.predict(rows, device)?);
    let truth = truth
        .iter()
        .map(|&column| Label::from_column(column, model.classes().len()));
    Ok(Scores::new(&truth.zip(&beliefs).collect::<Vec<_>>(), false))
}

/// The classes of the source, and those of the target.
struct Shift<'a> {
    taught: Vec<&'a Key>,
    asked: Vec<&'a Key>,
}

impl<'a> Shift<'a> {
    /// The classes fall in thirds, as Office-31's do in the paper: common, private to the source, private to the target.
    fn draw(pair: &'a Truth, protocol: Protocol, seed: u64) -> Result<Self> {
        let all = pair.shared(2, &mut rng(seed));
        let third = all.len() / 3;
        if third < 2 {
            return Err(Error::Input(format!(
                "GLC's protocols need 6 classes that both data sets have, not {}",
                all.len()
            )));
        }
        let open = [&all[..third], &all[2 * third..]].concat();
        let (taught, asked) = match protocol {
            Protocol::Opda => (all[..2 * third].to_vec(), open),
            Protocol::Osda => (all[..third].to_vec(), open),
            Protocol::Pda => (all.clone(), all[..third].to_vec()),
            _ => (all.clone(), all),
        };
        Ok(Self { taught, asked })
    }

    fn train(
        &self,
        pair: &Truth,
        source: usize,
        recipe: Recipe,
        device: Device,
    ) -> Result<GlcModel> {
        let (rows, labels) = rows_of(pair, source, &self.taught, &self.taught);
        let names: Vec<String> = self
            .taught
            .iter()
            .map(|key| key.as_str().to_owned())
            .collect();
        let settings = TrainSettings {
            recipe,
            ..TrainSettings::default()
        };
        glc::train(&rows, None, &labels, &names, &settings, device, &|_, _| {})
    }
}

/// A model of the first of `datasets`, to be adapted to the second.
fn task(
    datasets: [&Dataset; 2],
    protocol: Protocol,
    seed: u64,
    device: Device,
) -> Result<Transfer> {
    let pair = Truth::new(datasets)?;
    let shift = Shift::draw(&pair, protocol, seed)?;
    let source = shift.train(&pair, 0, Recipe::Steady, device)?;
    let (rows, truth) = rows_of(&pair, 1, &shift.asked, &shift.taught);
    let scores = score(&source, &rows, &truth, device)?;
    let before = scores.h_score.or(scores.accuracy).unwrap_or(0.0).into();
    Ok(Transfer {
        source,
        rows,
        truth,
        before,
    })
}

/// Fits [`glc::fit_weights`] to each category shift, on this many random class `splits` of each of the `sets`. A set
/// has two or more domains, whose pairs take turns.
pub(crate) fn fit_glc(
    sets: &[Vec<Dataset>],
    splits: u64,
    progress: &dyn Progress,
) -> Result<Vec<f32>> {
    let device = DeviceChoice::Cpu.open()?;
    let protocols = [
        Protocol::Opda,
        Protocol::Osda,
        Protocol::Pda,
        Protocol::Closed,
    ];
    let mut plans = Vec::new();
    for domains in sets {
        let count = domains.len();
        let pairs = (1..count).flat_map(|gap| {
            (0..count).map(move |one| [&domains[one], &domains[(one + gap) % count]])
        });
        let shifts = protocols
            .iter()
            .flat_map(|&protocol| (0..splits).map(move |split| (protocol, split)));
        plans.extend(shifts.zip(pairs.cycle()));
    }
    progress.phase("Training source models");
    glc::fit_weights(
        plans
            .iter()
            .enumerate()
            .map(|(done, &((protocol, seed), pair))| {
                progress.advance(done, plans.len());
                task(pair, protocol, FIT_SEEDS + seed, device)
            }),
    )
}

/// Each variant's scores in both directions, on one random split of the classes.
pub(super) fn trial(
    experiment: &Experiment,
    pair: &Truth,
    protocol: Protocol,
    device: Device,
    seed: u64,
) -> Result<Vec<Trial>> {
    let shift = Shift::draw(pair, protocol, seed)?;
    let full = AdaptSettings::default();
    let mut variants = vec![("GLC", full.clone())];
    if experiment.ablations {
        variants.extend([
            (
                "GLC without local clustering",
                AdaptSettings {
                    local_weight: 0.0,
                    ..full.clone()
                },
            ),
            (
                "GLC without global clustering",
                AdaptSettings {
                    eta: Some(0.0),
                    ..full.clone()
                },
            ),
            (
                "GLC with the paper's recipe",
                AdaptSettings {
                    recipe: Recipe::Paper,
                    // The authors reject no row where the target has no unknown class.
                    omega: if matches!(protocol, Protocol::Opda | Protocol::Osda) {
                        full.omega
                    } else {
                        1.0
                    },
                    ..full
                },
            ),
        ]);
    }
    let direction = |source: usize| -> Result<Vec<Scores>> {
        let (rows, truth) = rows_of(pair, 1 - source, &shift.asked, &shift.taught);
        let train = |recipe| shift.train(pair, source, recipe, device);
        let model = train(Recipe::Steady)?;
        let adapted = variants.iter().map(|(_, settings)| {
            let own_source = (settings.recipe == Recipe::Paper)
                .then(|| train(Recipe::Paper))
                .transpose()?;
            let adapted = glc::adapt(
                own_source.as_ref().unwrap_or(&model),
                &rows.select(glc::sample(rows.rows(), settings)),
                None,
                settings,
                device,
                &|_, _| {},
            )?;
            score(&adapted, &rows, &truth, device)
        });
        std::iter::once(score(&model, &rows, &truth, device))
            .chain(adapted)
            .collect()
    };
    let names = std::iter::once("source model").chain(variants.iter().map(|(name, _)| *name));
    Ok(names
        .zip(direction(0)?.into_iter().zip(direction(1)?))
        .map(|(name, scores)| (name.to_owned(), scores.into()))
        .collect())
}
