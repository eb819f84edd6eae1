//! The terms of Eq. 9, each with its gradient.

use crate::math::{Matrix, vector};

/// The unknown neighbour that a known point must stay clear of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Impostor {
    /// A row of [`Hinge::gaps`], less the same row of [`Hinge::targets`] after mapping.
    Gap(usize),
    /// One at the other site, of which only the squared distance is known.
    At(f32),
}

/// Eq. 3 with frozen neighbours: the sum of `weight * [margin + f_c - f_u]₊^power`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hinge {
    /// Each known point less its class mean, so that `f_c = |residual W|²`.
    pub residuals: Matrix,
    /// Each one's weight and nearest unknown neighbour.
    pub pairs: Vec<(f32, Impostor)>,
    /// `f_u = |gap W - target|²`.
    pub gaps: Matrix,
    /// Zeros where both points are at this site, and otherwise where the other site's point lies.
    pub targets: Matrix,
    /// The margin of Eq. 2.
    pub margin: f32,
    /// Whether the hinge is squared, which makes it smooth.
    pub squared: bool,
}

/// One term of the loss, as a function of `W`.
#[derive(Clone, Debug)]
pub(crate) enum Term {
    /// `|sources W - targets|²`: Eq. 5 and 6.
    Align {
        /// This site's means.
        sources: Matrix,
        /// Where each should go.
        targets: Matrix,
    },
    /// `trace(Wᵀ scatter W)`: Eq. 7, where `scatter` sums each class's covariance.
    Aggregate {
        /// The within-class scatter.
        scatter: Matrix,
    },
    /// Eq. 3.
    Separate(Hinge),
    /// `|W - rest|²`, without which `W = 0` would satisfy every quadratic term.
    Pull {
        /// The map to stay near.
        rest: Matrix,
    },
}

fn square(matrix: &Matrix) -> f64 {
    matrix
        .iter()
        .map(|row| f64::from(vector::dot(row, row)))
        .sum()
}

fn less(mut matrix: Matrix, other: &Matrix) -> Matrix {
    matrix.add_scaled(-1.0, other);
    matrix
}

impl Hinge {
    fn evaluate(&self, w: &Matrix) -> (f64, Matrix) {
        let mut inner = self.residuals.times(w);
        let mut outer = less(self.gaps.times(w), &self.targets);
        let mut value = 0.0;
        let mut outer_slopes = vec![0.0; outer.rows()];
        for (residual, &(weight, impostor)) in inner.iter_mut().zip(&self.pairs) {
            let to_unknown = match impostor {
                Impostor::Gap(gap) => vector::dot(outer.row(gap), outer.row(gap)),
                Impostor::At(distance) => distance,
            };
            let excess = (self.margin + vector::dot(residual, residual) - to_unknown).max(0.0);
            let (cost, slope) = if self.squared {
                (excess * excess, 2.0 * excess)
            } else {
                (excess, f32::from(excess > 0.0))
            };
            value += f64::from(weight * cost);
            vector::scale(residual, 2.0 * weight * slope);
            if let Impostor::Gap(gap) = impostor {
                outer_slopes[gap] += 2.0 * weight * slope;
            }
        }
        outer
            .iter_mut()
            .zip(outer_slopes)
            .for_each(|(gap, slope)| vector::scale(gap, slope));
        (
            value,
            less(
                self.residuals.weighted_sums(&inner),
                &self.gaps.weighted_sums(&outer),
            ),
        )
    }
}

impl Term {
    /// The value and the gradient at `w`.
    pub(crate) fn evaluate(&self, w: &Matrix) -> (f64, Matrix) {
        match self {
            Self::Align { sources, targets } => {
                let misses = less(sources.times(w), targets);
                (square(&misses), sources.weighted_sums(&misses).scaled(2.0))
            }
            Self::Aggregate { scatter } => {
                let half = scatter.times(w);
                (
                    half.iter()
                        .zip(w.iter())
                        .map(|(a, b)| f64::from(vector::dot(a, b)))
                        .sum(),
                    half.scaled(2.0),
                )
            }
            Self::Separate(hinge) => hinge.evaluate(w),
            Self::Pull { rest } => {
                let change = less(w.clone(), rest);
                (square(&change), change.scaled(2.0))
            }
        }
    }

    /// Eq. 7's term for `points`, each of which is in a group with a weight, or in none.
    pub(crate) fn aggregate(
        points: &Matrix,
        groups: &[Vec<usize>],
        weight: impl Fn(usize) -> f32,
    ) -> Self {
        let mut residuals = Matrix::zeros(0, points.cols());
        for (group, members) in groups
            .iter()
            .enumerate()
            .filter(|(_, members)| members.len() > 1)
        {
            let mean = points.mean_of(members.iter().copied());
            let factor = (weight(group) / members.len() as f32).sqrt();
            for &member in members {
                residuals.push(
                    &points
                        .row(member)
                        .iter()
                        .zip(&mean)
                        .map(|(x, mean)| factor * (x - mean))
                        .collect::<Vec<_>>(),
                );
            }
        }
        Self::Aggregate {
            scatter: residuals.weighted_sums(&residuals),
        }
    }
}

/// A weighted sum of terms.
#[derive(Clone, Debug)]
pub(crate) struct Loss(pub Vec<(f32, Term)>);

impl Loss {
    /// The value and the gradient at `w`.
    pub(crate) fn evaluate(&self, w: &Matrix) -> (f64, Matrix) {
        let mut total = 0.0;
        let mut gradient = Matrix::zeros(w.rows(), w.cols());
        for (weight, term) in self.0.iter().filter(|(weight, _)| *weight > 0.0) {
            let (value, slope) = term.evaluate(w);
            total += f64::from(*weight) * value;
            gradient.add_scaled(*weight, &slope);
        }
        (total, gradient)
    }
}
