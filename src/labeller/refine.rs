//! Hands CDA's aligned features to GLC, and takes its answers back.

use super::{Belief, Candidate, Inference};
use crate::glc::{self, Aligned, GlcPrediction};
use crate::limits::at_most;
use crate::math::Matrix;
use crate::names::Label;
use crate::torch::Device;
use crate::{Error, Result};

/// GLC clusters the rows once for every class.
const MOST_CLASSES: usize = 500;
/// With fewer, a row's neighbours are mostly of other classes, and GLC does harm.
const LEAST_ROWS_A_CLASS: usize = 12;

/// A GLC model's answers as beliefs.
pub(crate) fn glc_beliefs(prediction: &GlcPrediction) -> Vec<Belief> {
    let best = |(class, &score): (&Option<usize>, &f32)| Candidate {
        label: class.map_or(Label::Unknown, Label::Class),
        score,
    };
    prediction
        .classes
        .iter()
        .zip(&prediction.confidence)
        .map(|answer| Belief::from_ranked([best(answer)]))
        .collect()
}

/// New beliefs about the points that have no `given` label.
pub(super) fn refine(
    inference: &Inference,
    given: &[Option<Label>],
    classes: usize,
    no_unknown: bool,
    device: Device,
) -> Result<Vec<Belief>> {
    let beliefs = &inference.beliefs;
    at_most(classes, MOST_CLASSES, "classes for GLC")?;
    if beliefs.len() < LEAST_ROWS_A_CLASS * classes {
        return Err(Error::Input(format!(
            "it needs {LEAST_ROWS_A_CLASS} rows a class, on average, to learn from"
        )));
    }
    let taught = inference.peers.taught();
    let probability = |point: usize, column| {
        let label = Label::from_column(column, classes);
        given[point].map_or_else(
            || beliefs[point].score(label),
            |given| f32::from(given == label),
        )
    };
    let aligned = Aligned {
        rows: &inference.mapped,
        probabilities: &Matrix::from_fn(beliefs.len(), classes + 1, probability),
        given: &given.iter().map(Option::is_some).collect::<Vec<_>>(),
        peer_means: &inference
            .peers
            .shifted
            .select(taught.iter().copied())
            .times(&inference.map)
            .normalised(),
        peer_classes: &taught,
    };
    let mut refined = glc::refine(&aligned, device)?;
    if no_unknown {
        refined
            .iter_mut()
            .for_each(|chances| chances[classes] = 0.0);
    }
    let belief = |point: usize| {
        if aligned.given[point] {
            beliefs[point].clone()
        } else {
            Belief::from_dense(refined.row(point))
        }
    };
    Ok((0..beliefs.len()).map(belief).collect())
}
