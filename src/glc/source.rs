//! Training the source model, by cross-entropy with label smoothing.

use rand::SeedableRng;
use tch::{Device, Kind, Tensor};

use super::model::{Model, Scaling};
use super::network::{Descent, Network, Statistics, scale};
use super::settings::{Recipe, TrainSettings};
use super::tensor::{Random, batches, cross_entropy, dropout, gather, index, targets};
use crate::error::Result;
use crate::math::Matrix;
use crate::torch::{to_matrix, to_tensor};

/// Rows with fewer columns are taken for measurements, each in its own unit, and their length carries information.
const NARROW: usize = 32;

/// See [`super::train`]. Only one batch is on the device at a time.
pub fn train(
    rows: &Matrix,
    labels: &[usize],
    classes: &[String],
    settings: &TrainSettings,
    device: Device,
    progress: &dyn Fn(usize, usize),
) -> Result<Model> {
    let scaling = match settings.recipe {
        Recipe::Paper => Scaling::None,
        Recipe::Steady if rows.cols() < NARROW => standard(rows),
        Recipe::Steady => Scaling::RootUnit,
    };
    let (dimension, count, steps) = (rows.cols(), classes.len() as i64, settings.steps(rows.rows()));
    let mut random = Random::seed_from_u64(settings.seed);
    let network = Network::random(dimension as i64, count, device, &mut random);
    let trained = [network.feature_module(), network.classifier()].concat();
    let mut descent = Descent::new(&trained, settings.learning_rate, steps)?;
    while descent.remaining() > 0 {
        for batch in batches(rows.rows(), settings.batch_size, &mut random).iter().take(descent.remaining()) {
            let x = dropout(scale(gather(rows, batch, device), &scaling), settings.dropout(dimension), &mut random);
            let truth = targets(&index(&batch.iter().map(|&row| labels[row]).collect::<Vec<_>>(), device), count);
            let smoothed = truth * (1.0 - settings.label_smoothing) + settings.label_smoothing / count as f64;
            descent.step(&cross_entropy(&smoothed, &network.classify(&network.embed(&x, Statistics::Batch))))?;
            progress(steps - descent.remaining(), steps);
        }
    }
    let (classes, omega) = (classes.to_vec(), settings.omega);
    Ok(Model { features: None, classes, dimension, scaling, omega, parts: network.parts()? })
}

/// The scaling that gives each column of `rows` mean 0 and deviation 1. A constant column is only centred.
fn standard(rows: &Matrix) -> Scaling {
    let all = to_tensor(rows.values(), rows.cols(), Device::Cpu).to_kind(Kind::Double);
    let values = |x: Tensor| to_matrix(&x).values().to_vec();
    let deviation = values(all.std_dim(0, false, false)).into_iter().map(|x| if x > 0.0 { x } else { 1.0 }).collect();
    Scaling::Standard { mean: values(all.mean_dim(0, false, Kind::Double)), deviation }
}
