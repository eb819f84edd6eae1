//! What the individuals that both cameras labelled show: how the cameras differ, and what a true match looks like.

use crate::Result;
use crate::math::{Eigen, Matrix, Neighbour, vector};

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

/// The similarity that one in a hundred of `count` points would have with another by chance, judged by the pairs of
/// `points` that are `different` individuals. Fisher's transform makes cosines about normal.
pub(super) fn look_alike(
    points: &Matrix,
    count: usize,
    different: impl Fn(usize, usize) -> bool,
) -> f32 {
    let pairs = (0..points.rows().min(IMPOSTOR_SAMPLE))
        .flat_map(|one| (0..one).map(move |other| (one, other)));
    let cosines = pairs
        .filter(|&(one, other)| different(one, other))
        .map(|(one, other)| vector::dot(points.row(one), points.row(other)));
    let (mean, variance) = moments(
        &cosines
            .map(|cosine| cosine.clamp(-0.99, 0.99).atanh())
            .collect::<Vec<_>>(),
    );
    // The largest of `n` normal numbers is about half a deviation short of the root of `2 ln n`.
    let deviations = (2.0 * (100.0 * count as f32).ln()).sqrt() - 0.5;
    (mean + deviations * variance.sqrt()).tanh()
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

    /// The same for each track's `nearest` templates.
    pub(super) fn z_of(&self, nearest: &[Vec<Neighbour>]) -> Vec<Vec<f32>> {
        nearest
            .iter()
            .map(|near| near.iter().map(|other| self.z(other.similarity)).collect())
            .collect()
    }
}

/// True matches, as a normal distribution of [`Impostors::z`].
pub(super) struct Genuine {
    gap: f32,
    variance: f32,
}

/// How much likelier some templates are to be a track's individual than to be impostors.
#[derive(Default)]
pub(super) struct Ratios {
    /// For each of the nearest.
    pub near: Vec<f32>,
    /// The sum for all the others.
    pub rest: f32,
}

impl Genuine {
    /// From the `z` of some true matches, or if there are none, from a `guess` at their mean.
    pub(super) fn fit(matches: &[f32], guess: f32) -> Self {
        let (gap, variance) = if matches.is_empty() {
            (guess, 1.0)
        } else {
            moments(matches)
        };
        // Few matches say little of their spread, so a few more are imagined that spread as impostors do.
        let count = matches.len() as f32;
        Self {
            gap: gap.max(0.5),
            variance: (variance * count + 4.0) / (count + 4.0),
        }
    }

    /// Without known matches: those that best explain the `z` of each track's nearest `templates`, if this share of the
    /// tracks are `strangers`.
    pub(super) fn likeliest(z: &[Vec<f32>], templates: usize, strangers: f32) -> Self {
        let scale = tail_scale(z);
        let with_gap = |step: usize| Self {
            gap: 0.5 + step as f32 / 8.0,
            variance: 1.0,
        };
        let likelihood = |step| {
            let each = z
                .iter()
                .step_by(z.len() / (4 * IMPOSTOR_SAMPLE) + 1)
                .map(|z| {
                    let Ratios { near, rest } = with_gap(step).in_tail(z, templates, scale, -6.0);
                    ((1.0 - strangers) * (near.iter().sum::<f32>() + rest) / templates as f32
                        + strangers)
                        .ln()
                });
            vector::mean(each)
        };
        with_gap(vector::argmax(
            &(0..100).map(likelihood).collect::<Vec<_>>(),
        ))
    }

    /// The ratios of a track whose nearest of `templates` have these `z`, largest first.
    pub(super) fn ratios(&self, z: &[f32], templates: usize, tail: Option<f32>) -> Ratios {
        if let Some(scale) = tail {
            // A match is never the less likely for being closer than is usual.
            return self.in_tail(z, templates, scale, 0.0);
        }
        // One variance serves matches and impostors, whose own is 1, so that the ratio rises with similarity.
        let slope = 2.0 * self.gap / (self.variance + 1.0);
        Ratios {
            near: z
                .iter()
                .map(|z| ((z - self.gap / 2.0) * slope).min(40.0).exp())
                .collect(),
            rest: 0.0,
        }
    }

    /// The last of the nearest shows how common this track's look is. Above it, impostors thin out at the measured `scale`
    /// at first, and then ever faster, as a normal distribution does.
    /// A match counts as at least `least` deviations below the usual.
    fn in_tail(&self, z: &[f32], templates: usize, scale: f32, least: f32) -> Ratios {
        let last = z.last().copied().unwrap_or(0.0);
        let density = z.len() as f32 / templates as f32 / scale;
        let deviation = self.variance.sqrt();
        let ratio = |z: &f32| {
            let rarity = (z - last) / scale + (z - last).powi(2) / 2.0;
            let below = ((self.gap - z) / deviation).clamp(least, 6.0);
            (rarity - below * below / 2.0).min(40.0).exp()
                / (deviation * std::f32::consts::TAU.sqrt() * density)
        };
        // A logistic curve with this slope is within 0.01 of the normal distribution.
        let share_below = 1.0 / (1.0 + (1.7 * (self.gap - last) / deviation).exp());
        Ratios {
            near: z.iter().map(ratio).collect(),
            rest: share_below * templates as f32,
        }
    }
}

/// The scale of the exponential tail of impostors' `z`, from each track's nearest templates.
///
/// In such a tail the gap after the `k`-th is the scale over `k`. The first two may hold the true match.
pub(super) fn tail_scale(nearest: &[Vec<f32>]) -> f32 {
    let gaps = nearest.iter().flat_map(|z| {
        z.windows(2)
            .zip(1..)
            .skip(2)
            .map(|(pair, k)| k as f32 * (pair[0] - pair[1]))
    });
    vector::mean(gaps).max(0.05)
}
