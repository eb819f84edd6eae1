//! A backbone whose last blocks learn, and the augmented pictures that it learns from.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rand::Rng;
use rayon::prelude::*;
use tch::{Device, Kind, Tensor};

use super::layers::Layers;
use super::picture::{self, RESIZED_SIDE, SIDE};
use super::weights::{self, Weights};
use super::{Backbone, Tuned, Tuning};
use crate::error::{Error, Result};
use crate::math::{Matrix, rng};
use crate::torch::{Norm, to_matrix};

/// Where the frozen part's output is kept, a picture has only this many crops, of which the centre is one.
const VIEWS: u64 = 4;
/// The most bytes that are kept of pixels, and again of the frozen part's output. The rest is made anew each time.
const KEPT_BYTES: usize = 2 << 30;
const MARGIN: usize = (RESIZED_SIDE - SIDE) as usize;
const COLOURS: usize = 3;

/// The paper's augmentation: a square from anywhere in the resized picture, mirrored half of the time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Crop {
    picture: usize,
    left: usize,
    top: usize,
    is_mirrored: bool,
}

impl Crop {
    fn centre(picture: usize) -> Self {
        Self {
            picture,
            left: MARGIN / 2,
            top: MARGIN / 2,
            is_mirrored: false,
        }
    }

    fn random(picture: usize, random: &mut impl Rng) -> Self {
        Self {
            picture,
            left: random.random_range(0..=MARGIN),
            top: random.random_range(0..=MARGIN),
            is_mirrored: random.random(),
        }
    }

    /// One of the picture's few fixed crops.
    fn among_few(picture: usize, random: &mut impl Rng) -> Self {
        match random.random_range(0..VIEWS) {
            0 => Self::centre(picture),
            view => Self::random(picture, &mut rng(picture as u64 * VIEWS + view)),
        }
    }

    fn cut(self, resized: &[u8]) -> Vec<u8> {
        let lines = resized
            .as_chunks::<COLOURS>()
            .0
            .chunks(RESIZED_SIDE as usize);
        let mut square = Vec::with_capacity((SIDE * SIDE) as usize);
        for line in lines.skip(self.top).take(SIDE as usize) {
            let line = &line[self.left..][..SIDE as usize];
            if self.is_mirrored {
                square.extend(line.iter().rev());
            } else {
                square.extend_from_slice(line);
            }
        }
        square.into_flattened()
    }
}

/// A backbone in training. Pictures are known by their places in [`Tuning::pictures`].
pub(crate) struct Tuner {
    weights: Weights,
    frozen: Layers,
    /// The layers that learn.
    learning: Range<usize>,
    device: Device,
    paths: Vec<PathBuf>,
    resized: HashMap<usize, Arc<Vec<u8>>>,
    /// What the frozen layers made of each crop, if they are enough of the work to be worth fewer crops.
    outputs: Option<HashMap<Crop, Tensor>>,
}

impl Tuner {
    pub(crate) fn new(tuning: &Tuning, device: Device) -> Result<Self> {
        let backbone = tuning.start.backbone;
        let (path, bytes) = weights::load(tuning.start)?;
        let weights = Weights::parse(&bytes, &path, backbone, device)?;
        let end = backbone.blocks() + 1;
        let first = if tuning.blocks < backbone.blocks() {
            end - tuning.blocks
        } else {
            0
        };
        Ok(Self {
            frozen: Layers::load(&weights, 0..first, Norm::Stored)?,
            weights,
            learning: first..end,
            device,
            paths: tuning.pictures.clone(),
            resized: HashMap::new(),
            outputs: (2 * first > end).then(HashMap::new),
        })
    }

    /// The tensors for an optimiser. Those of the frozen layers get no gradient, so it leaves them alone.
    pub(crate) fn learnable(&self) -> Vec<&Tensor> {
        self.weights.learnable()
    }

    /// The backbone's learning rate over that of the layers on top. The paper's tenth would wreck a transformer.
    pub(crate) fn pace(&self) -> f64 {
        match self.weights.backbone {
            Backbone::Resnet50 => 0.1,
            Backbone::Dinov2Small => 0.0005,
        }
    }

    /// The pixels of each of `crops`, one after another.
    fn pixels(&mut self, crops: &[Crop]) -> Result<Vec<u8>> {
        let Self {
            resized: kept,
            paths,
            ..
        } = self;
        let load = |crop: &Crop| -> Result<_> {
            let path = &paths[crop.picture];
            let resized = match kept.get(&crop.picture) {
                Some(resized) => resized.clone(),
                None => picture::read(path)
                    .and_then(|bytes| picture::prepare(&bytes, RESIZED_SIDE))
                    .map_err(|cause| Error::in_file(path, cause))?
                    .into(),
            };
            Ok((crop.cut(&resized), resized))
        };
        let loaded = crops.par_iter().map(load).collect::<Result<Vec<_>>>()?;
        let mut pixels = Vec::new();
        for (crop, (square, resized)) in crops.iter().zip(loaded) {
            pixels.extend(square);
            if kept.len() * resized.len() < KEPT_BYTES {
                kept.insert(crop.picture, resized);
            }
        }
        Ok(pixels)
    }

    fn through_frozen(&mut self, crops: &[Crop]) -> Result<Tensor> {
        let pixels = self.pixels(crops)?;
        let parts =
            picture::batch(&pixels, self.device).split(Layers::batch(self.device) as i64, 0);
        let outputs: Vec<_> = parts
            .into_iter()
            .map(|part| self.frozen.apply(part))
            .collect();
        Ok(Tensor::cat(&outputs, 0))
    }

    /// What the first layer that learns is given for `crops`.
    fn inputs(&mut self, crops: &[Crop]) -> Result<Tensor> {
        let _frozen = tch::no_grad_guard();
        let Some(mut kept) = self.outputs.take() else {
            return self.through_frozen(crops);
        };
        let new: Vec<Crop> = crops
            .iter()
            .copied()
            .filter(|crop| !kept.contains_key(crop))
            .collect();
        if !new.is_empty() {
            let outputs = self.through_frozen(&new)?.to_kind(Kind::BFloat16);
            kept.extend(new.iter().copied().zip(outputs.unbind(0)));
        }
        let inputs: Vec<&Tensor> = crops.iter().map(|crop| &kept[crop]).collect();
        let bytes_each = inputs[0].numel() * Kind::BFloat16.elt_size_in_bytes();
        let inputs = Tensor::stack(&inputs, 0).to_kind(Kind::Float);
        if kept.len() * bytes_each > KEPT_BYTES {
            kept.retain(|crop, _| !new.contains(crop));
        }
        self.outputs = Some(kept);
        Ok(inputs)
    }

    /// The features of a random crop of each of `pictures`, with gradients.
    pub(crate) fn augmented(
        &mut self,
        pictures: &[usize],
        norm: Norm,
        random: &mut impl Rng,
    ) -> Result<Tensor> {
        let draw = if self.outputs.is_some() {
            Crop::among_few
        } else {
            Crop::random
        };
        let crops: Vec<Crop> = pictures
            .iter()
            .map(|&picture| draw(picture, random))
            .collect();
        let inputs = self.inputs(&crops)?;
        Ok(Layers::load(&self.weights, self.learning.clone(), norm)?.apply(inputs))
    }

    /// The features of every picture, as `embed` would now give them.
    pub(crate) fn features(&mut self) -> Result<Matrix> {
        let _frozen = tch::no_grad_guard();
        let layers = Layers::load(&self.weights, self.learning.clone(), Norm::Stored)?;
        let crops: Vec<Crop> = (0..self.paths.len()).map(Crop::centre).collect();
        let mut features = Matrix::zeros(0, self.weights.backbone.dimension());
        for crops in crops.chunks(Layers::batch(self.device)) {
            features.append(&to_matrix(&layers.apply(self.inputs(crops)?)));
        }
        Ok(features)
    }

    pub(crate) fn tuned(&self) -> Result<Tuned> {
        Ok(Tuned {
            backbone: self.weights.backbone,
            file: self.weights.encode()?.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crop_is_cut_at_its_place_and_mirrored_by_whole_pixels() {
        let resized: Vec<u8> = (0..=255)
            .flat_map(|y| (0..=255).flat_map(move |x| [x, y, 7]))
            .collect();
        let crop = Crop {
            picture: 0,
            left: 32,
            top: 5,
            is_mirrored: false,
        };
        let square = crop.cut(&resized);
        assert_eq!(square[..6], [32, 5, 7, 33, 5, 7]);
        assert_eq!(square[square.len() - 3..], [255, 228, 7]);
        assert_eq!(
            Crop {
                is_mirrored: true,
                ..crop
            }
            .cut(&resized)[..6],
            [255, 5, 7, 254, 5, 7]
        );
    }
}
