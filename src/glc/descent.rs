//! The optimiser that the paper takes from SHOT: SGD with Nesterov momentum, whose rate falls to a sixth over the run.

use tch::{COptimizer, Tensor};

use super::feed::Feed;
use super::settings::Steps;
use crate::error::Result;

const MOMENTUM: f64 = 0.9;
const WEIGHT_DECAY: f64 = 1e-3;
/// A step on fewer input values than this runs on one thread. It is too small to share, and idle OpenMP threads spin,
/// which on a busy machine costs several times the work.
const SHARED_VALUES: usize = 1 << 19;

pub(super) struct Descent {
    optimiser: COptimizer,
    schedule: Steps,
    /// The learning rate of each group of tensors, over the schedule's.
    paces: Vec<f64>,
    step: usize,
    threads_before: i32,
}

impl Descent {
    /// Prepares to train the `head`, and the backbone of `feed` if it has one. Every other tensor stays frozen.
    pub(super) fn new(head: &[&Tensor], feed: &Feed, schedule: Steps) -> Result<Self> {
        let mut groups = vec![(head.to_vec(), 1.0)];
        groups.extend(feed.tuner().map(|tuner| (tuner.learnable(), tuner.pace())));
        let mut optimiser = COptimizer::sgd(schedule.rate, MOMENTUM, 0.0, WEIGHT_DECAY, true)?;
        for (group, (tensors, _)) in groups.iter().enumerate() {
            for tensor in tensors {
                optimiser.add_parameters(&tensor.set_requires_grad(true), group)?;
            }
        }
        let threads_before = tch::get_num_threads();
        if feed.tuner().is_none() && schedule.batch * feed.dimension() < SHARED_VALUES {
            tch::set_num_threads(1);
        }
        let paces = groups.iter().map(|&(_, pace)| pace).collect();
        Ok(Self {
            optimiser,
            schedule,
            paces,
            step: 0,
            threads_before,
        })
    }

    /// The number of steps still to take.
    pub(super) fn remaining(&self) -> usize {
        self.schedule.steps - self.step
    }

    /// Takes one step down `loss`, and tells `progress`.
    pub(super) fn step(&mut self, loss: &Tensor, progress: &dyn Fn(usize, usize)) -> Result<()> {
        self.step += 1;
        let Steps { rate, steps, .. } = self.schedule;
        let rate = rate * (1.0 + 10.0 * self.step as f64 / steps as f64).powf(-0.75);
        for (group, pace) in self.paces.iter().enumerate() {
            self.optimiser.set_learning_rate_group(group, rate * pace)?;
        }
        self.optimiser.zero_grad()?;
        loss.f_backward()?;
        self.optimiser.step()?;
        progress(self.step, steps);
        Ok(())
    }
}

impl Drop for Descent {
    fn drop(&mut self) {
        tch::set_num_threads(self.threads_before);
    }
}
