//! Training the source model, by cross-entropy with label smoothing.

use rand::SeedableRng;
use tch::Device;

use super::model::GlcModel;
use super::network::{Descent, Network, Norm, input};
use super::settings::{Recipe, TrainSettings};
use super::tensor::{Random, batches, cross_entropy, dropout, index, targets};
use crate::data::{Scale, Transform};
use crate::error::Result;
use crate::math::Matrix;

/// See [`super::train`]. Only one batch is on the device at a time.
pub(crate) fn train(
    rows: &Matrix,
    labels: &[usize],
    classes: &[String],
    settings: &TrainSettings,
    device: Device,
    progress: &dyn Fn(usize, usize),
) -> Result<GlcModel> {
    let transform = match settings.recipe {
        Recipe::Paper => None,
        Recipe::Steady => Some(Transform::fit(rows, Scale::Auto)),
    };
    let dimension = rows.cols();
    let count = classes.len() as i64;
    let steps = settings.steps(rows.rows());
    let mut random = Random::seed_from_u64(settings.seed);
    let network = Network::random(dimension as i64, count, device, &mut random);
    let trained = [network.feature_module(), network.classifier()].concat();
    let mut descent = Descent::new(&trained, settings.learning_rate, steps)?;
    while descent.remaining() > 0 {
        for batch in batches(rows.rows(), settings.batch_size, &mut random)
            .iter()
            .take(descent.remaining())
        {
            let x = input(
                rows.select(batch.iter().copied()),
                transform.as_ref(),
                device,
            );
            let x = dropout(x, settings.dropout(dimension), &mut random);
            let truth = targets(
                &index(
                    &batch.iter().map(|&row| labels[row]).collect::<Vec<_>>(),
                    device,
                ),
                count,
            );
            let smoothed =
                truth * (1.0 - settings.label_smoothing) + settings.label_smoothing / count as f64;
            descent.step(&cross_entropy(
                &smoothed,
                &network.classify(&network.embed(&x, Norm::Batch)),
            ))?;
            progress(steps - descent.remaining(), steps);
        }
    }
    let classes = classes.to_vec();
    let omega = settings.omega;
    Ok(GlcModel {
        features: None,
        classes,
        dimension,
        transform,
        omega,
        parts: network.parts()?,
    })
}
