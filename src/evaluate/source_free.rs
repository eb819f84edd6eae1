//! GLC's protocols: a model trained on one data set is adapted to the other, in both directions.

use super::{Experiment, Protocol, Scores, Trial, Truth};
use crate::glc::{self, AdaptSettings, GlcModel, Recipe, TrainSettings};
use crate::labeller::glc_beliefs;
use crate::math::{Matrix, rng};
use crate::names::{Key, Label};
use crate::torch::Device;
use crate::{Error, Result};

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

/// The classes fall in thirds, as Office-31's do in the paper: common, private to the source, private to the target.
pub(super) fn trial(
    experiment: &Experiment,
    pair: &Truth,
    shift: Protocol,
    device: Device,
    seed: u64,
) -> Result<Vec<Trial>> {
    let all = pair.shared(2, &mut rng(seed));
    let third = all.len() / 3;
    if third < 2 {
        return Err(Error::Input(format!(
            "GLC's protocols need 6 classes that both data sets have, not {}",
            all.len()
        )));
    }
    let open = [&all[..third], &all[2 * third..]].concat();
    let (taught, asked) = match shift {
        Protocol::Opda => (&all[..2 * third], &open[..]),
        Protocol::Osda => (&all[..third], &open[..]),
        Protocol::Pda => (&all[..], &all[..third]),
        _ => (&all[..], &all[..]),
    };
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
                    ..full
                },
            ),
        ]);
    }
    let names: Vec<String> = taught.iter().map(|key| key.as_str().to_owned()).collect();
    let direction = |source: usize| -> Result<Vec<Scores>> {
        let (examples, labels) = rows_of(pair, source, taught, taught);
        let (rows, truth) = rows_of(pair, 1 - source, asked, taught);
        let model = glc::train(
            &examples,
            &labels,
            &names,
            &TrainSettings::default(),
            device,
            &|_, _| {},
        )?;
        let adapted = variants.iter().map(|(_, settings)| {
            score(
                &glc::adapt(&model, &rows, settings, device, &|_, _| {})?,
                &rows,
                &truth,
                device,
            )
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
