//! DINOv2's small vision transformer, ViT-S/14 (Oquab et al. 2023).

use tch::Tensor;

use super::picture::SIDE;
use super::weights::Weights;
use crate::error::Result;
use crate::torch::Layer;

const WIDTH: i64 = 384;
const HIDDEN: i64 = 4 * WIDTH;
const HEADS: i64 = 6;
const PATCH: i64 = 14;
/// The stored positions are those of a picture this many patches a side.
const TRAINED_GRID: i64 = 37;
const NORM_EPSILON: f64 = 1e-6;

/// The weight and bias of a linear layer or a layer norm.
struct Affine {
    weight: Tensor,
    bias: Tensor,
}

impl Affine {
    fn load(weights: &Weights, name: &str, shape: &[i64]) -> Result<Self> {
        let weight = weights.get(&format!("{name}.weight"), shape)?;
        Ok(Self {
            weight,
            bias: weights.get(&format!("{name}.bias"), &shape[..1])?,
        })
    }

    /// Folds in the layer scale that follows a linear layer.
    fn scaled(self, scale: Tensor) -> Self {
        Self {
            weight: self.weight * scale.unsqueeze(1),
            bias: self.bias * scale,
        }
    }

    fn linear(&self, x: &Tensor) -> Tensor {
        x.linear(&self.weight, Some(&self.bias))
    }

    fn normalise(&self, x: &Tensor) -> Tensor {
        x.layer_norm(
            [WIDTH],
            Some(&self.weight),
            Some(&self.bias),
            NORM_EPSILON,
            false,
        )
    }
}

struct TransformerBlock {
    attention_norm: Affine,
    query_key_value: Affine,
    projection: Affine,
    perceptron_norm: Affine,
    widen: Affine,
    narrow: Affine,
}

impl TransformerBlock {
    fn load(weights: &Weights, index: usize) -> Result<Self> {
        let layer = |name: &str, shape: &[i64]| {
            Affine::load(weights, &format!("blocks.{index}.{name}"), shape)
        };
        let scale = |name: &str| weights.get(&format!("blocks.{index}.{name}.gamma"), &[WIDTH]);
        Ok(Self {
            attention_norm: layer("norm1", &[WIDTH])?,
            query_key_value: layer("attn.qkv", &[3 * WIDTH, WIDTH])?,
            projection: layer("attn.proj", &[WIDTH, WIDTH])?.scaled(scale("ls1")?),
            perceptron_norm: layer("norm2", &[WIDTH])?,
            widen: layer("mlp.fc1", &[HIDDEN, WIDTH])?,
            narrow: layer("mlp.fc2", &[WIDTH, HIDDEN])?.scaled(scale("ls2")?),
        })
    }

    /// The block's output for the first `wanted` tokens of each picture.
    fn apply(&self, x: &Tensor, wanted: i64) -> Tensor {
        let pictures = x.size()[0];
        let parts = self
            .query_key_value
            .linear(&self.attention_norm.normalise(x));
        let parts = parts
            .reshape([pictures, -1, 3, HEADS, WIDTH / HEADS])
            .permute([2, 0, 3, 1, 4]);
        let query = parts.get(0).narrow(2, 0, wanted);
        let key = parts.get(1);
        let value = parts.get(2);
        let mixed = Tensor::scaled_dot_product_attention(
            &query,
            &key,
            &value,
            None::<Tensor>,
            0.0,
            false,
            None,
            false,
        );
        let mut y = self
            .projection
            .linear(&mixed.transpose(1, 2).reshape([pictures, wanted, WIDTH]));
        y += x.narrow(1, 0, wanted);
        let mut hidden = self.widen.linear(&self.perceptron_norm.normalise(&y));
        self.narrow.linear(&hidden.gelu_("none")) + y
    }
}

/// Turns pictures into tokens, with the positions resampled for pictures of [`SIDE`].
fn stem(weights: &Weights) -> Result<Layer> {
    let stored = weights.get("pos_embed", &[1, 1 + TRAINED_GRID * TRAINED_GRID, WIDTH])?;
    let grid =
        stored
            .slice(1, 1, None, 1)
            .transpose(1, 2)
            .reshape([1, WIDTH, TRAINED_GRID, TRAINED_GRID]);
    let grid = grid.internal_upsample_bicubic2d_aa([SIDE / PATCH; 2], false, None, None);
    let positions = grid.flatten(2, 3).transpose(1, 2).contiguous();
    let class_token = weights.get("cls_token", &[1, 1, WIDTH])? + stored.narrow(1, 0, 1);
    let Affine { weight, bias } =
        Affine::load(weights, "patch_embed.proj", &[WIDTH, 3, PATCH, PATCH])?;
    Ok(Box::new(move |pictures| {
        let patches = pictures.conv2d(&weight, Some(&bias), [PATCH; 2], [0; 2], [1; 2], 1);
        let patches = patches.flatten(2, 3).transpose(1, 2) + &positions;
        Tensor::cat(
            &[
                class_token.expand([pictures.size()[0], 1, WIDTH], false),
                patches,
            ],
            1,
        )
    }))
}

/// The stem for `index` 0, and then each block. The last gives only the class token.
pub(super) fn layer(weights: &Weights, index: usize) -> Result<Layer> {
    if index == 0 {
        return stem(weights);
    }
    let block = TransformerBlock::load(weights, index - 1)?;
    if index < weights.backbone.blocks() {
        return Ok(Box::new(move |x| block.apply(&x, x.size()[1])));
    }
    let norm = Affine::load(weights, "norm", &[WIDTH])?;
    Ok(Box::new(move |x| {
        norm.normalise(&block.apply(&x, 1)).squeeze_dim(1)
    }))
}
