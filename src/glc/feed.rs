//! The network's input while it learns: fixed rows, or pictures through a backbone that learns too.

use tch::{Device, Kind, Tensor};

use super::network::input;
use super::preparation::Preparation;
use super::tensor::{BLOCK_VALUES, Random, index};
use crate::embed::Tuner;
use crate::error::Result;
use crate::math::Matrix;
use crate::torch::Norm;

/// Rows with at most this many values in all are prepared once and stay on the device.
const RESIDENT_VALUES: usize = 1 << 29;

enum Supply<'a> {
    Resident(Tensor),
    /// Each batch is prepared when it is needed.
    Streamed,
    /// With the statistics that the backbone's batch norm uses in training.
    Pictures(&'a mut Tuner, Norm),
}

pub(super) struct Feed<'a> {
    rows: &'a Matrix,
    preparation: &'a Preparation,
    device: Device,
    supply: Supply<'a>,
}

/// All of `rows`, prepared, on the device. The host holds only a block more at a time.
fn upload(rows: &Matrix, preparation: &Preparation, device: Device) -> Tensor {
    let all = Tensor::empty(
        [rows.rows() as i64, rows.cols() as i64],
        (Kind::Float, device),
    );
    let each = (BLOCK_VALUES as usize / rows.cols()).max(1);
    for (first, mut block) in (0..).step_by(each).zip(all.split(each as i64, 0)) {
        let prepared = preparation.of_some(rows, first..rows.rows().min(first + each));
        block.copy_(&input(&prepared, Device::Cpu));
    }
    all
}

impl<'a> Feed<'a> {
    pub(super) fn of_rows(rows: &'a Matrix, preparation: &'a Preparation, device: Device) -> Self {
        let supply = if rows.values().len() <= RESIDENT_VALUES {
            Supply::Resident(upload(rows, preparation, device))
        } else {
            Supply::Streamed
        };
        Self {
            rows,
            preparation,
            device,
            supply,
        }
    }

    /// The pictures of the same rows, through `tuner`.
    pub(super) fn through<'b>(&'b self, tuner: &'b mut Tuner, norm: Norm) -> Feed<'b> {
        Feed {
            supply: Supply::Pictures(tuner, norm),
            ..*self
        }
    }

    pub(super) fn dimension(&self) -> usize {
        self.rows.cols()
    }

    pub(super) fn tuner(&self) -> Option<&Tuner> {
        match &self.supply {
            Supply::Pictures(tuner, _) => Some(tuner),
            _ => None,
        }
    }

    /// The input for one step on these `rows`. Pictures are augmented.
    pub(super) fn batch(&mut self, rows: &[usize], random: &mut Random) -> Result<Tensor> {
        Ok(match &mut self.supply {
            Supply::Resident(all) => all.index_select(0, &index(rows, self.device)),
            Supply::Streamed => input(
                &self
                    .preparation
                    .apply(self.rows.select(rows.iter().copied())),
                self.device,
            ),
            Supply::Pictures(tuner, norm) => self
                .preparation
                .with_gradients(tuner.augmented(rows, *norm, random)?),
        })
    }

    /// The input for every row, with no augmentation.
    pub(super) fn all(&mut self) -> Result<Tensor> {
        Ok(match &mut self.supply {
            Supply::Resident(all) => all.shallow_clone(),
            Supply::Streamed => upload(self.rows, self.preparation, self.device),
            Supply::Pictures(tuner, _) => upload(&tuner.features()?, self.preparation, self.device),
        })
    }
}
