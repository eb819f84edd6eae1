//! ResNet-50 (He et al. 2016) as torchvision has it, with the stride on the 3 by 3 convolution. Inference only.

use tch::{Kind, Tensor};

use super::weights::Weights;
use crate::error::Result;

/// The number of blocks in each stage, and their inner width.
const STAGES: [(usize, i64); 4] = [(3, 64), (4, 128), (6, 256), (3, 512)];
const EXPANSION: i64 = 4;
const NORM_EPSILON: f64 = 1e-5;

/// A convolution with the batch norm that follows it folded in.
struct Convolution {
    weight: Tensor,
    bias: Tensor,
    stride: i64,
    padding: i64,
}

impl Convolution {
    fn load(
        weights: &Weights,
        name: &str,
        norm: &str,
        [outputs, inputs, side]: [i64; 3],
        stride: i64,
    ) -> Result<Self> {
        let part = |part: &str| weights.get(&format!("{norm}.{part}"), &[outputs]);
        let scale = part("weight")? / (part("running_var")? + NORM_EPSILON).sqrt();
        let weight = weights.get(&format!("{name}.weight"), &[outputs, inputs, side, side])?;
        // Channels last in memory, like the pictures.
        let weight = (weight * scale.view([-1, 1, 1, 1]))
            .permute([0, 2, 3, 1])
            .contiguous()
            .permute([0, 3, 1, 2]);
        Ok(Self {
            weight,
            bias: part("bias")? - part("running_mean")? * scale,
            stride,
            padding: side / 2,
        })
    }

    fn apply(&self, x: &Tensor) -> Tensor {
        x.conv2d(
            &self.weight,
            Some(&self.bias),
            [self.stride; 2],
            [self.padding; 2],
            [1; 2],
            1,
        )
    }
}

struct Bottleneck {
    layers: [Convolution; 3],
    shortcut: Option<Convolution>,
}

impl Bottleneck {
    fn load(weights: &Weights, name: &str, inputs: i64, width: i64, stride: i64) -> Result<Self> {
        let layer = |convolution: &str, norm: &str, shape, stride| {
            Convolution::load(
                weights,
                &format!("{name}.{convolution}"),
                &format!("{name}.{norm}"),
                shape,
                stride,
            )
        };
        let outputs = EXPANSION * width;
        Ok(Self {
            layers: [
                layer("conv1", "bn1", [width, inputs, 1], 1)?,
                layer("conv2", "bn2", [width, width, 3], stride)?,
                layer("conv3", "bn3", [outputs, width, 1], 1)?,
            ],
            shortcut: (inputs != outputs)
                .then(|| layer("downsample.0", "downsample.1", [outputs, inputs, 1], stride))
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

/// The network without its ImageNet classifier.
pub(crate) struct Resnet {
    stem: Convolution,
    blocks: Vec<Bottleneck>,
}

impl Resnet {
    /// Takes every layer from `weights`.
    pub(crate) fn load(weights: &Weights) -> Result<Self> {
        let mut inputs = 64;
        let stem = Convolution::load(weights, "conv1", "bn1", [inputs, 3, 7], 2)?;
        let mut blocks = Vec::new();
        for (stage, (count, width)) in (1..).zip(STAGES) {
            for block in 0..count {
                let stride = if stage > 1 && block == 0 { 2 } else { 1 };
                blocks.push(Bottleneck::load(
                    weights,
                    &format!("layer{stage}.{block}"),
                    inputs,
                    width,
                    stride,
                )?);
                inputs = EXPANSION * width;
            }
        }
        Ok(Self { stem, blocks })
    }

    /// The spatial mean of the last stage, for each picture.
    pub(crate) fn embed(&self, pictures: &Tensor) -> Tensor {
        let x = self
            .stem
            .apply(pictures)
            .max_pool2d([3; 2], [2; 2], [1; 2], [1; 2], false)
            .relu_();
        self.blocks
            .iter()
            .fold(x, |x, block| block.apply(x))
            .mean_dim([2, 3].as_slice(), false, Kind::Float)
    }
}
