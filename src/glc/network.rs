//! The model on a device: the feature module `g` and the classifier `h`.

use tch::{Device, Kind, Tensor};

use super::model::{GlcModel, PARTS, WIDTH, layout};
use super::tensor::{BLOCK_VALUES, Random, entropy, normal, uniform, unit};
use super::{GlcPrediction, Recipe};
use crate::error::{Error, Result};
use crate::math::Matrix;
use crate::torch::{Norm, to_matrix, to_tensor};

/// Prepared `rows` on the device.
pub(crate) fn input(rows: &Matrix, device: Device) -> Tensor {
    to_tensor(rows.values(), rows.cols(), device)
}

/// A linear bottleneck with batch norm and perhaps a rectifier, then a weight-normalised linear classifier. The bottleneck has no bias, as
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
    /// See [`GlcModel::is_rectified`].
    is_rectified: bool,
}

impl Network {
    /// An untrained network.
    pub(crate) fn random(
        dimension: i64,
        classes: i64,
        recipe: Recipe,
        device: Device,
        random: &mut Random,
    ) -> Self {
        let width = WIDTH as i64;
        let options = (Kind::Float, device);
        let xavier = |rows, cols, random: &mut Random| {
            normal(rows, cols, device, random) * (2.0 / (rows + cols) as f64).sqrt()
        };
        let direction = match recipe {
            Recipe::Steady => xavier(classes, width, random),
            // The authors call Xavier's too, but weight norm has already kept PyTorch's own start.
            Recipe::Paper => uniform(classes, width, device, random) / (width as f64).sqrt(),
        };
        Self {
            bottleneck: xavier(width, dimension, random),
            scale: Tensor::ones(width, options),
            shift: Tensor::zeros(width, options),
            mean: Tensor::zeros(width, options),
            variance: Tensor::ones(width, options),
            length: direction.norm_scalaropt_dim(2, [1], false),
            direction,
            bias: Tensor::zeros(classes, options),
            is_rectified: recipe == Recipe::Steady,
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
            is_rectified: model.is_rectified,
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
            ..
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

    /// The class probabilities of prepared `rows`.
    pub(crate) fn probabilities(&self, rows: &Matrix) -> Tensor {
        let _frozen = tch::no_grad_guard();
        self.classify(&self.embed(&input(rows, self.bias.device()), Norm::Stored))
            .exp()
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
        let narrow = rows.linear(&self.bottleneck, None::<Tensor>);
        let normed = statistics.apply(
            &narrow,
            [&self.scale, &self.shift, &self.mean, &self.variance],
        );
        if self.is_rectified {
            normed.relu()
        } else {
            normed
        }
    }

    /// The logarithm of `h`'s class probabilities.
    pub(crate) fn classify(&self, embedded: &Tensor) -> Tensor {
        let weight = unit(&self.direction) * self.length.unsqueeze(1);
        embedded
            .linear(&weight, Some(&self.bias))
            .log_softmax(1, Kind::Float)
    }
}

/// Classifies `rows` a block at a time, and rejects by normalised entropy (Eq. 7 and 8).
pub(crate) fn predict(model: &GlcModel, rows: &Matrix, device: Device) -> Result<GlcPrediction> {
    let network = Network::new(model, device);
    let block_rows = (BLOCK_VALUES as usize / model.dimension.max(WIDTH)).max(1);
    let mut classes = Vec::new();
    let mut confidence = Vec::new();
    let mut values = Vec::new();
    for first in (0..rows.rows()).step_by(block_rows) {
        let block = first..rows.rows().min(first + block_rows);
        let probabilities = network.probabilities(&model.preparation.of_some(rows, block));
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
            let known = model.omega >= 1.0 || f64::from(entropy) < model.omega;
            classes.push(known.then_some(class as usize));
            confidence.push(if known { top } else { entropy.min(1.0) });
        }
        values.extend(to_matrix(&probabilities).values());
    }
    Ok(GlcPrediction {
        classes,
        confidence,
        probabilities: Matrix::new(rows.rows(), model.classes.len(), values),
    })
}
