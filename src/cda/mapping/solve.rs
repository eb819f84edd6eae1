//! Minimises a [`Loss`] with argmin's L-BFGS, from the closed form of its quadratic terms.

use std::cell::RefCell;

use argmin::core::{CostFunction, Executor, Gradient, State, TerminationReason};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use nalgebra::DVector;

use super::{Loss, Term};
use crate::math::{Matrix, solve_positive};
use crate::{Error, Result};

const HISTORY: usize = 5;
/// The solver stops when a step gains less than this share of the first value.
const TOLERANCE: f64 = 1e-3;

/// A minimum, and the way there.
pub(crate) struct Solution {
    /// The map.
    pub w: Matrix,
    /// The loss at the start and after each improvement.
    pub losses: Vec<f32>,
}

impl Loss {
    /// The `rows` by `cols` minimiser of every term but the hinge.
    pub(crate) fn closed_form(&self, rows: usize, cols: usize) -> Result<Matrix> {
        let mut normal = Matrix::zeros(rows, rows);
        let mut right = Matrix::zeros(rows, cols);
        let mut ridge = 0.0;
        for (weight, term) in &self.0 {
            match term {
                Term::Align { sources, targets } => {
                    normal.add_scaled(*weight, &sources.weighted_sums(sources));
                    right.add_scaled(*weight, &sources.weighted_sums(targets));
                }
                Term::Aggregate { scatter } => normal.add_scaled(*weight, scatter),
                Term::Pull { rest } => {
                    ridge += weight;
                    right.add_scaled(*weight, rest);
                }
                Term::Separate(_) => {}
            }
        }
        solve_positive(&normal, ridge, &right)
    }
}

struct Visited {
    point: DVector<f64>,
    value: f64,
    gradient: DVector<f64>,
}

/// argmin asks for the cost and the gradient separately, and one evaluation gives both.
struct Objective<'a> {
    loss: &'a Loss,
    last: RefCell<Option<Visited>>,
    best: &'a RefCell<Solution>,
}

fn flatten(matrix: &Matrix) -> DVector<f64> {
    DVector::from_iterator(
        matrix.values().len(),
        matrix.values().iter().map(|&value| f64::from(value)),
    )
}

impl Objective<'_> {
    fn at(
        &self,
        point: &DVector<f64>,
    ) -> std::result::Result<(f64, DVector<f64>), argmin::core::Error> {
        if let Some(last) = self
            .last
            .borrow()
            .as_ref()
            .filter(|last| last.point == *point)
        {
            return Ok((last.value, last.gradient.clone()));
        }
        let mut best = self.best.borrow_mut();
        let w = Matrix::new(
            best.w.rows(),
            best.w.cols(),
            point.iter().map(|&value| value as f32).collect(),
        );
        let (value, gradient) = self.loss.evaluate(&w);
        if !value.is_finite() {
            return Err(argmin::core::Error::msg("the loss is not finite"));
        }
        if best
            .losses
            .last()
            .is_none_or(|&least| (value as f32) < least)
        {
            best.losses.push(value as f32);
            best.w = w;
        }
        let gradient = flatten(&gradient);
        self.last.replace(Some(Visited {
            point: point.clone(),
            value,
            gradient: gradient.clone(),
        }));
        Ok((value, gradient))
    }
}

impl CostFunction for Objective<'_> {
    type Param = DVector<f64>;
    type Output = f64;

    fn cost(&self, point: &DVector<f64>) -> std::result::Result<f64, argmin::core::Error> {
        Ok(self.at(point)?.0)
    }
}

impl Gradient for Objective<'_> {
    type Param = DVector<f64>;
    type Gradient = DVector<f64>;

    fn gradient(
        &self,
        point: &DVector<f64>,
    ) -> std::result::Result<DVector<f64>, argmin::core::Error> {
        Ok(self.at(point)?.1)
    }
}

/// Improves on `start` for at most `iterations` steps. The result is never worse than `start`.
pub(crate) fn minimise(loss: &Loss, start: Matrix, iterations: u64) -> Result<Solution> {
    let failed = |error| Error::Compute(format!("the map could not be fitted: {error}"));
    let point = flatten(&start);
    let best = RefCell::new(Solution {
        w: start,
        losses: Vec::new(),
    });
    let problem = Objective {
        loss,
        last: RefCell::new(None),
        best: &best,
    };
    let (first, gradient) = problem.at(&point).map_err(failed)?;
    // At a minimum already, rounding noise is all that a line search could follow.
    if gradient.norm_squared() > 1e-8 * first {
        let solver = LBFGS::new(MoreThuenteLineSearch::new(), HISTORY)
            .with_tolerance_cost(TOLERANCE * first)
            .map_err(failed)?;
        let run = Executor::new(problem, solver)
            .configure(|state| state.param(point).max_iters(iterations))
            .run()
            .map_err(failed)?;
        // argmin reports a failed line search as a normal end. The best point so far is then still sound.
        if let Some(TerminationReason::SolverExit(reason)) = run.state().get_termination_reason() {
            tracing::debug!("L-BFGS stopped early: {reason}");
        }
    }
    Ok(best.replace(Solution {
        w: Matrix::default(),
        losses: Vec::new(),
    }))
}
