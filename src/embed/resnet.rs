//! ResNet-50 (He et al. 2016) as torchvision has it, with the stride on the 3 by 3 convolution.

use tch::{Kind, Tensor};

use super::weights::Weights;
use crate::error::Result;
use crate::torch::{Layer, Norm};

/// The number of blocks in each stage, and their inner width.
const STAGES: [(usize, i64); 4] = [(3, 64), (4, 128), (6, 256), (3, 512)];
const EXPANSION: i64 = 4;
const STEM_WIDTH: i64 = 64;

/// A convolution and the batch norm that follows it.
struct Convolution {
    weight: Tensor,
    finish: Finish,
    stride: i64,
    padding: i64,
}

enum Finish {
    /// The stored statistics are folded into the weight and this bias.
    Folded(Tensor),
    /// See [`Norm::apply`].
    Batch([Tensor; 4]),
}

impl Convolution {
    /// `names` are those of the convolution and of its batch norm.
    fn load(
        weights: &Weights,
        names: [&str; 2],
        [outputs, inputs, side]: [i64; 3],
        stride: i64,
        norm: Norm,
    ) -> Result<Self> {
        let weight = weights.get(
            &format!("{}.weight", names[0]),
            &[outputs, inputs, side, side],
        )?;
        let part = |part: &str| weights.get(&format!("{}.{part}", names[1]), &[outputs]);
        let parts = [
            part("weight")?,
            part("bias")?,
            part("running_mean")?,
            part("running_var")?,
        ];
        let (weight, finish) = match norm {
            Norm::Batch => (weight, Finish::Batch(parts)),
            Norm::Stored => {
                let [scale, bias, mean, variance] = parts;
                let scale = scale / (variance + Norm::EPSILON).sqrt();
                (
                    weight * scale.view([-1, 1, 1, 1]),
                    Finish::Folded(bias - mean * scale),
                )
            }
        };
        Ok(Self {
            // Channels last in memory, like the pictures.
            weight: weight
                .permute([0, 2, 3, 1])
                .contiguous()
                .permute([0, 3, 1, 2]),
            finish,
            stride,
            padding: side / 2,
        })
    }

    fn apply(&self, x: &Tensor) -> Tensor {
        let convolve = |bias| {
            x.conv2d(
                &self.weight,
                bias,
                [self.stride; 2],
                [self.padding; 2],
                [1; 2],
                1,
            )
        };
        match &self.finish {
            Finish::Folded(bias) => convolve(Some(bias)),
            Finish::Batch(parts) => Norm::Batch.apply(&convolve(None), parts.each_ref()),
        }
    }
}

/// Where a block lies, and its sizes.
struct Shape {
    name: String,
    inputs: i64,
    width: i64,
    stride: i64,
}

fn shapes() -> Vec<Shape> {
    let mut inputs = STEM_WIDTH;
    let mut shapes = Vec::new();
    for (stage, (count, width)) in (1..).zip(STAGES) {
        for block in 0..count {
            let stride = if stage > 1 && block == 0 { 2 } else { 1 };
            shapes.push(Shape {
                name: format!("layer{stage}.{block}"),
                inputs,
                width,
                stride,
            });
            inputs = EXPANSION * width;
        }
    }
    shapes
}

struct Bottleneck {
    layers: [Convolution; 3],
    shortcut: Option<Convolution>,
}

impl Bottleneck {
    fn load(weights: &Weights, shape: &Shape, norm: Norm) -> Result<Self> {
        let Shape {
            ref name,
            inputs,
            width,
            stride,
        } = *shape;
        let layer = |parts: [&str; 2], shape, stride| {
            let names = parts.map(|part| format!("{name}.{part}"));
            Convolution::load(weights, [&names[0], &names[1]], shape, stride, norm)
        };
        let outputs = EXPANSION * width;
        Ok(Self {
            layers: [
                layer(["conv1", "bn1"], [width, inputs, 1], 1)?,
                layer(["conv2", "bn2"], [width, width, 3], stride)?,
                layer(["conv3", "bn3"], [outputs, width, 1], 1)?,
            ],
            shortcut: (inputs != outputs)
                .then(|| {
                    layer(
                        ["downsample.0", "downsample.1"],
                        [outputs, inputs, 1],
                        stride,
                    )
                })
                .transpose()?,
        })
    }

    fn apply(&self, x: Tensor) -> Tensor {
        let [narrow, spatial, widen] = &self.layers;
        let mut y = widen.apply(&spatial.apply(&narrow.apply(&x).relu_()).relu_());
        y += match &self.shortcut {
            Some(shortcut) => shortcut.apply(&x),
            None => x,
        };
        y.relu_()
    }
}

/// The stem for `index` 0, and then each block. The last also takes the spatial mean.
pub(super) fn layer(weights: &Weights, index: usize, norm: Norm) -> Result<Layer> {
    if index == 0 {
        let stem = Convolution::load(weights, ["conv1", "bn1"], [STEM_WIDTH, 3, 7], 2, norm)?;
        return Ok(Box::new(move |pictures| {
            stem.apply(&pictures)
                .max_pool2d([3; 2], [2; 2], [1; 2], [1; 2], false)
                .relu_()
        }));
    }
    let shapes = shapes();
    let block = Bottleneck::load(weights, &shapes[index - 1], norm)?;
    if index < shapes.len() {
        return Ok(Box::new(move |x| block.apply(x)));
    }
    Ok(Box::new(move |x| {
        block
            .apply(x)
            .mean_dim([2, 3].as_slice(), false, Kind::Float)
    }))
}
