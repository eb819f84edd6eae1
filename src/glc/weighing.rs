//! Fits the weights in `signs.rs` to tasks whose true labels are known.

use tch::{COptimizer, Device, Kind, Tensor};

use super::adaptation::Adaptation;
use super::signs::SIGNS;
use super::{AdaptSettings, Transfer};
use crate::error::Result;
use crate::torch::{to_matrix, to_tensor};

/// A task that ends below its source model counts this many more times, from about this far above it.
const HARM: f64 = 2.0;
const HARM_MARGIN: f64 = 0.02;
/// Keeps the weights small, so that few rows lie where the soft answer and the real one differ.
const PENALTY: f64 = 5e-5;
const STEPS: usize = 300;
const RATE: f64 = 0.2;
/// About the most rows of a task that count.
const ROWS: usize = 1000;

/// What a task's score would be under any weights.
struct Stakes {
    signs: Tensor,
    /// What each row adds to the accuracy on known classes if it is accepted.
    if_known: Tensor,
    /// What it adds to that on unknown rows if it is rejected, where the task has any.
    if_unknown: Option<Tensor>,
    before: f64,
}

impl Stakes {
    fn of(task: &Transfer) -> Result<Self> {
        let settings = AdaptSettings::default();
        let adaptation = Adaptation {
            source: &task.source,
            rows: &task.rows,
            settings: &settings,
            device: Device::Cpu,
            progress: &|_, _| {},
        };
        let guesses = adaptation.anchor()?.guesses;
        let some = || {
            guesses
                .iter()
                .zip(&task.truth)
                .step_by(guesses.len().div_ceil(ROWS))
        };
        let unknown = task.source.classes.len();
        let mut sizes = vec![0.0; unknown + 1];
        some().for_each(|(_, &class)| sizes[class] += 1.0);
        let is_open = sizes[unknown] > 0.0;
        let present = sizes[..unknown].iter().filter(|&&size| size > 0.0).count() as f32;
        // The H-score takes the mean over classes, and accuracy that over rows.
        let count = sizes.iter().sum::<f32>();
        let worth = |class: usize| {
            1.0 / if is_open {
                present * sizes[class]
            } else {
                count
            }
        };
        let if_known: Vec<f32> = some()
            .map(|(&(guess, _), &class)| if guess == class { worth(class) } else { 0.0 })
            .collect();
        let if_unknown: Vec<f32> = some()
            .map(|(_, &class)| f32::from(class == unknown) / sizes[unknown])
            .collect();
        let signs: Vec<f32> = some()
            .flat_map(|((_, signs), _)| signs.values(settings.rho as f32))
            .collect();
        Ok(Self {
            signs: to_tensor(&signs, SIGNS, Device::Cpu),
            if_known: Tensor::from_slice(&if_known),
            if_unknown: is_open.then(|| Tensor::from_slice(&if_unknown)),
            before: task.before,
        })
    }

    /// Less the score, with a row's rejection as a matter of degree.
    fn loss(&self, weights: &Tensor) -> Tensor {
        let rejected = self.signs.mv(weights).sigmoid();
        let known = self.if_known.dot(&(rejected.neg() + 1.0));
        let score = match &self.if_unknown {
            None => known,
            Some(if_unknown) => {
                let unknown = if_unknown.dot(&rejected);
                &known * &unknown * 2.0 / (known + unknown + 1e-9)
            }
        };
        let harm = ((score.neg() + self.before) / HARM_MARGIN).softplus() * HARM_MARGIN;
        harm * HARM - score
    }
}

/// See [`super::fit_weights`].
pub(super) fn fit(tasks: impl Iterator<Item = Result<Transfer>>) -> Result<Vec<f32>> {
    let stakes = tasks
        .map(|task| Stakes::of(&task?))
        .collect::<Result<Vec<_>>>()?;
    // The search is over the weights of standardised signs, on which one rate serves all.
    let all = Tensor::cat(
        &stakes.iter().map(|task| &task.signs).collect::<Vec<_>>(),
        0,
    )
    .narrow(1, 0, SIGNS as i64 - 1);
    let (deviation, mean) = all.std_mean_dim(0, true, false);
    let options = (Kind::Float, Device::Cpu);
    let slopes = Tensor::ones(SIGNS as i64 - 1, options).set_requires_grad(true);
    let offset = Tensor::zeros(1, options).set_requires_grad(true);
    let weights = || {
        let raw = &slopes / deviation.clamp_min(1e-6);
        Tensor::cat(&[&raw, &(&offset - raw.dot(&mean))], 0)
    };
    let mut optimiser = COptimizer::adam(RATE, 0.9, 0.999, 0.0, 1e-8, false)?;
    optimiser.add_parameters(&slopes, 0)?;
    optimiser.add_parameters(&offset, 0)?;
    for _ in 0..STEPS {
        let weights = weights();
        let losses: Vec<Tensor> = stakes.iter().map(|task| task.loss(&weights)).collect();
        let loss = Tensor::stack(&losses, 0).mean(Kind::Float) + slopes.dot(&slopes) * PENALTY;
        optimiser.zero_grad()?;
        loss.f_backward()?;
        optimiser.step()?;
    }
    Ok(to_matrix(&weights()).into_values())
}
