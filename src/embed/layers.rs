//! A backbone as a chain of layers, of which any stretch can be run by itself.

use std::ops::Range;

use tch::{Device, Tensor};

use super::weights::Weights;
use super::{Backbone, dinov2, resnet};
use crate::error::Result;
use crate::torch::{Layer, Norm};

/// Small enough for a layer's activations to stay in the processor's cache.
const CPU_BATCH: usize = 4;
const CUDA_BATCH: usize = 128;

/// Consecutive layers. Layer 0 takes pictures, each later one is a block, and the last gives the features.
pub(super) struct Layers(Vec<Layer>);

impl Layers {
    /// Makes the layers in `range` from the `weights` as they are now. Gradients reach those through them.
    pub(super) fn load(weights: &Weights, range: Range<usize>, norm: Norm) -> Result<Self> {
        let layer = |index| match weights.backbone {
            Backbone::Dinov2Small => dinov2::layer(weights, index),
            Backbone::Resnet50 => resnet::layer(weights, index, norm),
        };
        range.map(layer).collect::<Result<_>>().map(Self)
    }

    /// How many pictures at a time are fastest, where nothing is learnt.
    pub(super) fn batch(device: Device) -> usize {
        if device.is_cuda() {
            CUDA_BATCH
        } else {
            CPU_BATCH.max(tch::get_num_threads() as usize)
        }
    }

    pub(super) fn apply(&self, x: Tensor) -> Tensor {
        self.0.iter().fold(x, |x, layer| layer(x))
    }
}
