//! What the individuals that both cameras labelled show: how the cameras differ, and what a true match looks like.

use crate::Result;
use crate::math::{Eigen, Matrix, vector};

const FOLDS: usize = 3;
/// Rows of each side that are enough to measure chance similarity.
const IMPOSTOR_SAMPLE: usize = 300;

/// The two cameras' views of the same individuals, row by row.
pub(super) struct Views {
    pub mine: Matrix,
    pub theirs: Matrix,
}

impl Views {
    /// A linear map that shrinks the directions in which the two views of one individual differ.
    pub(crate) fn metric(&self) -> Result<Matrix> {
        if self.mine.rows() < 2 {
            return Ok(Matrix::identity(self.mine.cols()));
        }
        let mut differences = self.mine.clone();
        differences.add_scaled(-1.0, &self.theirs);
        let Eigen { values, vectors } = Eigen::of(&differences.weighted_sums(&differences))?;
        // Half the mean variance keeps the directions that few pairs have measured from being trusted too much.
        let measured = self.mine.rows().min(self.mine.cols());
        let floor = 0.5 * values.iter().sum::<f32>() / measured as f32 + 1e-6;
        Ok(Matrix::from_fn(vectors.rows(), vectors.cols(), |i, j| {
            vectors[(i, j)] / (values[i].max(0.0) + floor).sqrt()
        }))
    }

    fn subset(&self, pairs: Vec<usize>) -> Self {
        Self {
            mine: self.mine.select(pairs.iter().copied()),
            theirs: self.theirs.select(pairs),
        }
    }

    /// The similarity of each pair under a metric that was fitted without it.
    pub(crate) fn held_out_similarities(&self) -> Result<Vec<f32>> {
        let mut similarities = Vec::new();
        for fold in 0..FOLDS {
            let (held_out, rest) = (0..self.mine.rows()).partition(|pair| pair % FOLDS == fold);
            let metric = self.subset(rest).metric()?;
            let held_out = self.subset(held_out);
            let mine = held_out.mine.dots(&metric).normalised();
            let theirs = held_out.theirs.dots(&metric).normalised();
            similarities.extend(
                mine.iter()
                    .zip(theirs.iter())
                    .map(|(a, b)| vector::dot(a, b)),
            );
        }
        Ok(similarities)
    }
}

/// The mean and variance.
fn moments(values: &[f32]) -> (f32, f32) {
    let count = values.len().max(1) as f32;
    let mean = values.iter().sum::<f32>() / count;
    (
        mean,
        values
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum::<f32>()
            / count,
    )
}

fn thinned(rows: &Matrix) -> Matrix {
    rows.select((0..rows.rows()).step_by(rows.rows() / IMPOSTOR_SAMPLE + 1))
}

/// The similarity between different individuals, which nearly all pairs are.
pub(super) struct Impostors {
    mean: f32,
    deviation: f32,
}

impl Impostors {
    pub(crate) fn between(tracks: &Matrix, templates: &Matrix) -> Self {
        let (mean, variance) = moments(thinned(tracks).dots(&thinned(templates)).values());
        Self {
            mean,
            deviation: variance.sqrt().max(1e-3),
        }
    }

    /// How many deviations `similarity` is above theirs.
    pub(crate) fn z(&self, similarity: f32) -> f32 {
        (similarity - self.mean) / self.deviation
    }
}

/// True matches, as a normal distribution of [`Impostors::z`].
pub(super) struct Genuine {
    gap: f32,
    variance: f32,
}

impl Genuine {
    /// From the `z` of some true matches, or if there are none, from a `guess` at their mean.
    pub(crate) fn fit(matches: &[f32], guess: f32) -> Self {
        let (gap, variance) = if matches.is_empty() {
            (guess, 1.0)
        } else {
            moments(matches)
        };
        // One variance serves matches and impostors, whose own is 1, so that the ratio rises with similarity.
        Self {
            gap: gap.max(0.5),
            variance: 0.8 * (variance + 1.0) / 2.0,
        }
    }

    /// How much likelier `z` is for a true match than for an impostor.
    pub(crate) fn ratio(&self, z: f32) -> f32 {
        ((z - self.gap / 2.0) * self.gap / self.variance)
            .min(60.0)
            .exp()
    }
}
