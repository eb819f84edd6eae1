//! Synthetic classes, and a source model of them.

use std::ops::Range;
use std::sync::LazyLock;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::glc::{self, AdaptSettings, GlcModel, TrainSettings};
use crate::math::Matrix;
use crate::torch::{Device, DeviceChoice};

pub(super) const WIDTH: usize = 160;
pub(super) const KNOWN: usize = 8;

pub(super) fn cpu() -> Device {
    DeviceChoice::Cpu.open().unwrap()
}

pub(super) fn normal(seed: usize, count: usize) -> Vec<f32> {
    ChaCha8Rng::seed_from_u64(seed as u64)
        .sample_iter(StandardNormal)
        .take(count)
        .collect()
}

/// `each` noisy rows of every class, all moved by `shift` along one direction. Classes from `KNOWN` are unknown.
pub(super) fn site(classes: Range<usize>, each: usize, shift: f32) -> (Matrix, Vec<usize>) {
    let truth = classes.collect::<Vec<_>>().repeat(each);
    let direction = normal(999, WIDTH);
    let rows = truth.iter().enumerate().flat_map(|(row, &class)| {
        let centre = normal(class, WIDTH);
        let noise = normal(1000 + row + (shift * 1e4) as usize, WIDTH);
        (0..WIDTH)
            .map(|i| centre[i] + noise[i] + shift * direction[i])
            .collect::<Vec<_>>()
    });
    (
        Matrix::new(truth.len(), WIDTH, rows.collect()),
        truth.iter().map(|&class| class.min(KNOWN)).collect(),
    )
}

pub(super) fn names() -> Vec<String> {
    (0..KNOWN).map(|class| format!("class-{class}")).collect()
}

pub(super) fn train(settings: &TrainSettings) -> GlcModel {
    let (rows, labels) = site(0..KNOWN, 40, 0.0);
    glc::train(&rows, None, &labels, &names(), settings, cpu(), &|_, _| {}).unwrap()
}

pub(super) static SOURCE: LazyLock<GlcModel> = LazyLock::new(|| train(&TrainSettings::default()));

pub(super) fn adapt(rows: &Matrix, settings: &AdaptSettings) -> GlcModel {
    glc::adapt(&SOURCE, rows, None, settings, cpu(), &|_, _| {}).unwrap()
}

pub(super) fn accuracy(model: &GlcModel, (rows, truth): &(Matrix, Vec<usize>)) -> f64 {
    let answers = model.predict(rows, cpu()).unwrap().classes;
    answers
        .iter()
        .zip(truth)
        .filter(|&(answer, &class)| answer.unwrap_or(KNOWN) == class)
        .count() as f64
        / truth.len() as f64
}
