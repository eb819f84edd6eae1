//! The model on a device: the feature module `g`, the classifier `h`, and the optimiser that the paper takes from SHOT.

use tch::{COptimizer, Device, Kind, Tensor};

use super::Prediction;
use super::model::{GlcModel, PARTS, WIDTH, layout};
use super::tensor::{BLOCK_VALUES, Random, entropy, normal, unit};
use crate::data::Transform;
use crate::error::{Error, Result};
use crate::math::Matrix;
use crate::torch::{to_matrix, to_tensor};

const NORM_MOMENTUM: f64 = 0.1;
const NORM_EPSILON: f64 = 1e-5;
const MOMENTUM: f64 = 0.9;
const WEIGHT_DECAY: f64 = 1e-3;

/// Turns raw rows into the network's input.
pub(crate) fn input(rows: Matrix, transform: Option<&Transform>, device: Device) -> Tensor {
    let rows = match transform {
        None => rows,
        // Values of about 1, so that batch norm's epsilon stays negligible at any width.
        Some(unit_length @ Transform::Rows) => {
            let length = (rows.cols() as f32).sqrt();
            unit_length.scaled(rows).scaled(length)
        }
        Some(columns) => columns.scaled(rows),
    };
    to_tensor(rows.values(), rows.cols(), device)
}

/// Which statistics batch norm uses.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Norm {
    /// Those of the batch, which also move the stored ones.
    Batch,
    /// The stored ones, so that a row's result depends on no other row.
    Stored,
}

/// A linear bottleneck with batch norm, then a weight-normalised linear classifier. The bottleneck has no bias, as
/// batch norm would remove it.
pub(crate) struct Network {
    bottleneck: Tensor,
    scale: Tensor,
    shift: Tensor,
    mean: Tensor,
    variance: Tensor,
    direction: Tensor,
    length: Tensor,
    bias: Tensor,
}

impl Network {
    /// An untrained network, with Xavier's initial weights.
    pub(crate) fn random(
        dimension: i64,
        classes: i64,
        device: Device,
        random: &mut Random,
    ) -> Self {
        let width = WIDTH as i64;
        let options = (Kind::Float, device);
        let mut xavier =
            |rows, cols| normal(rows, cols, device, random) * (2.0 / (rows + cols) as f64).sqrt();
        let direction = xavier(classes, width);
        Self {
            bottleneck: xavier(width, dimension),
            scale: Tensor::ones(width, options),
            shift: Tensor::zeros(width, options),
            mean: Tensor::zeros(width, options),
            variance: Tensor::ones(width, options),
            length: direction.norm_scalaropt_dim(2, [1], false),
            direction,
            bias: Tensor::zeros(classes, options),
        }
    }

    /// Copies `model` to the device.
    pub(crate) fn new(model: &GlcModel, device: Device) -> Self {
        let layout = layout(model.dimension, model.classes.len());
        let [
            bottleneck,
            scale,
            shift,
            mean,
            variance,
            direction,
            length,
            bias,
        ] = std::array::from_fn(|part| {
            let shape: Vec<_> = layout[part].1.iter().map(|&size| size as i64).collect();
            Tensor::from_slice(&model.parts[part])
                .view(shape.as_slice())
                .to(device)
        });
        Self {
            bottleneck,
            scale,
            shift,
            mean,
            variance,
            direction,
            length,
            bias,
        }
    }

    /// Copies the tensors back from the device, unless training has overflowed.
    pub(crate) fn parts(&self) -> Result<[Vec<f32>; PARTS]> {
        let Self {
            bottleneck,
            scale,
            shift,
            mean,
            variance,
            direction,
            length,
            bias,
        } = self;
        let parts = [
            bottleneck, scale, shift, mean, variance, direction, length, bias,
        ];
        let parts = parts.map(|part| to_matrix(part).values().to_vec());
        if parts.iter().flatten().all(|value| value.is_finite()) {
            return Ok(parts);
        }
        Err(Error::Compute(
            "training overflowed: scale the features down, or lower the learning rate".into(),
        ))
    }

    /// A copy whose batch norm subtracts the mean of `rows`.
    pub(crate) fn centred_on(&self, rows: &Tensor) -> Self {
        let Self {
            bottleneck,
            scale,
            shift,
            variance,
            direction,
            length,
            bias,
            ..
        } = self;
        let [bottleneck, scale, shift, variance, direction, length, bias] =
            [bottleneck, scale, shift, variance, direction, length, bias].map(Tensor::copy);
        let mean = bottleneck.mv(&rows.mean_dim(0, false, Kind::Float));
        Self {
            bottleneck,
            scale,
            shift,
            mean,
            variance,
            direction,
            length,
            bias,
        }
    }

    /// The number of known classes, `C_s`.
    pub(crate) fn classes(&self) -> i64 {
        self.bias.size()[0]
    }

    /// The trainable tensors of `g`.
    pub(crate) fn feature_module(&self) -> [&Tensor; 3] {
        [&self.bottleneck, &self.scale, &self.shift]
    }

    /// The trainable tensors of `h`.
    pub(crate) fn classifier(&self) -> [&Tensor; 3] {
        [&self.direction, &self.length, &self.bias]
    }

    /// `g(x)`.
    pub(crate) fn embed(&self, rows: &Tensor, statistics: Norm) -> Tensor {
        let [scale, shift, mean, variance] =
            [&self.scale, &self.shift, &self.mean, &self.variance].map(Some);
        let training = statistics == Norm::Batch;
        let narrow = rows.linear(&self.bottleneck, None::<Tensor>);
        narrow.batch_norm(
            scale,
            shift,
            mean,
            variance,
            training,
            NORM_MOMENTUM,
            NORM_EPSILON,
            false,
        )
    }

    /// The logarithm of `h`'s class probabilities.
    pub(crate) fn classify(&self, embedded: &Tensor) -> Tensor {
        let weight = unit(&self.direction) * self.length.unsqueeze(1);
        embedded
            .linear(&weight, Some(&self.bias))
            .log_softmax(1, Kind::Float)
    }
}

/// SGD with Nesterov momentum, whose rate falls to a sixth over the run.
///
/// While it lives, libtorch uses one thread. A step is too small to share, and idle OpenMP threads spin, which on a
/// busy machine costs several times the work.
pub(crate) struct Descent {
    optimiser: COptimizer,
    rate: f64,
    step: usize,
    steps: usize,
    threads_before: i32,
}

impl Descent {
    /// Prepares `steps` steps on `tensors`. Every other tensor stays frozen.
    pub(crate) fn new(tensors: &[&Tensor], rate: f64, steps: usize) -> Result<Self> {
        let mut optimiser = COptimizer::sgd(rate, MOMENTUM, 0.0, WEIGHT_DECAY, true)?;
        for tensor in tensors {
            optimiser.add_parameters(&tensor.set_requires_grad(true), 0)?;
        }
        let threads_before = tch::get_num_threads();
        tch::set_num_threads(1);
        Ok(Self {
            optimiser,
            rate,
            step: 0,
            steps,
            threads_before,
        })
    }

    /// The number of steps still to take.
    pub(crate) fn remaining(&self) -> usize {
        self.steps - self.step
    }

    /// Takes one step down `loss`.
    pub(crate) fn step(&mut self, loss: &Tensor) -> Result<()> {
        self.step += 1;
        self.optimiser.set_learning_rate(
            self.rate * (1.0 + 10.0 * self.step as f64 / self.steps as f64).powf(-0.75),
        )?;
        self.optimiser.zero_grad()?;
        loss.f_backward()?;
        Ok(self.optimiser.step()?)
    }
}

impl Drop for Descent {
    fn drop(&mut self) {
        tch::set_num_threads(self.threads_before);
    }
}

/// Classifies `rows` a block at a time, and rejects by normalised entropy (Eq. 7 and 8).
pub(crate) fn predict(model: &GlcModel, rows: &Matrix, device: Device) -> Result<Prediction> {
    let network = Network::new(model, device);
    let block_rows = (BLOCK_VALUES as usize / model.dimension.max(WIDTH)).max(1);
    let mut classes = Vec::new();
    let mut confidence = Vec::new();
    let mut values = Vec::new();
    for first in (0..rows.rows()).step_by(block_rows) {
        let block = rows.select(first..rows.rows().min(first + block_rows));
        let block = input(block, model.transform.as_ref(), device);
        let embedded = network.embed(&block, Norm::Stored);
        let probabilities = network.classify(&embedded).exp();
        let (top, class) = probabilities.max_dim(1, false);
        let summary = to_matrix(&Tensor::stack(
            &[entropy(&probabilities), top, class.to_kind(Kind::Float)],
            1,
        ));
        for &[entropy, top, class] in summary.values().as_chunks().0 {
            if entropy.is_nan() {
                return Err(Error::Input(format!(
                    "row {} has values too large for this model",
                    classes.len()
                )));
            }
            let known = f64::from(entropy) < model.omega;
            classes.push(known.then_some(class as usize));
            confidence.push(if known { top } else { entropy.min(1.0) });
        }
        values.extend(to_matrix(&probabilities).values());
    }
    Ok(Prediction {
        classes,
        confidence,
        probabilities: Matrix::new(rows.rows(), model.classes.len(), values),
    })
}
