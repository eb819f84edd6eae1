//! CDA as its paper has it, with no privacy: pooled rows, SVM pseudo-labels, and both maps in one loss.

use std::collections::BTreeMap;

use super::svm::{linear_svm, nearest};
use crate::Result;
use crate::cda::Method;
use crate::cda::mapping::{Hinge, Impostor, Loss, Term, minimise};
use crate::labeller::Belief;
use crate::math::{Matrix, Neighbours, Subspace, vector};
use crate::names::Label;

/// The paper's Figure 4 converges in about five rounds.
const ROUNDS: usize = 5;
const RANK: usize = 128;
const ITERATIONS: u64 = 10;

/// The SVM's cost suits rows of unit length, whatever size the maps have taken.
fn at_unit_scale(rows: &Matrix) -> Matrix {
    rows.clone()
        .scaled((rows.rows() as f32).sqrt() / vector::norm(rows.values()).max(1e-12))
}

/// Both sites' rows, one after the other.
pub(super) struct Pool {
    pub rows: Matrix,
    pub given: Vec<Option<Label>>,
    /// The rows of the first site.
    pub first: usize,
    pub identities: bool,
}

impl Pool {
    /// The rows of one site.
    pub(super) fn part(&self, side: usize) -> std::ops::Range<usize> {
        if side == 0 {
            0..self.first
        } else {
            self.first..self.rows.rows()
        }
    }

    /// The paper's base classifier, trained on the labelled rows among `teachers`.
    pub(crate) fn classify(
        &self,
        points: &Matrix,
        teachers: std::ops::Range<usize>,
        use_svm: bool,
    ) -> Vec<Belief> {
        let (examples, labels): (Vec<usize>, Vec<Label>) = teachers
            .filter_map(|row| Some((row, self.given[row]?)))
            .unzip();
        (if use_svm { linear_svm } else { nearest })(&points.select(examples), &labels, points)
    }

    /// Runs CDA in the pooled rows' principal subspace. Without `dual`, both sites share one map.
    pub(crate) fn cda(&self, method: &Method, dual: bool) -> Result<Vec<Belief>> {
        let (_, coordinates) = Subspace::fit(&self.rows, RANK)?;
        let count = coordinates.rows();
        let rank = coordinates.cols();
        // Each site's rows get columns of their own, so that one matrix holds W_A above W_B.
        let width = if dual { 2 * rank } else { rank };
        let owns = |row: usize, column: usize| !dual || (row < self.first) == (column < rank);
        let points = Matrix::from_fn(count, width, |row, column| {
            if owns(row, column) {
                coordinates[(row, column % rank)]
            } else {
                0.0
            }
        });
        let mut w = Matrix::from_fn(width, rank, |row, column| f32::from(row % rank == column));
        for _ in 0..ROUNDS {
            let mapped = points.times(&w);
            let beliefs = self.classify(&at_unit_scale(&mapped), 0..count, true);
            let threshold = beliefs
                .iter()
                .map(|belief| belief.guess().entropy)
                .sum::<f32>()
                / count as f32;
            let is_sure =
                |belief: &Belief| method.no_entropy_filter || belief.guess().entropy < threshold;
            let labels: Vec<Option<Label>> = beliefs
                .iter()
                .zip(&self.given)
                .map(|(b, given)| given.or(is_sure(b).then_some(b.best().label)))
                .collect();
            w = minimise(&self.loss(&points, &mapped, &labels, method), w, ITERATIONS)?.w;
        }
        Ok(self.classify(
            &at_unit_scale(&points.times(&w)),
            0..count,
            !self.identities,
        ))
    }

    /// Eq. 9.
    fn loss(
        &self,
        points: &Matrix,
        mapped: &Matrix,
        labels: &[Option<Label>],
        method: &Method,
    ) -> Loss {
        let mut members = BTreeMap::<(Label, bool), Vec<usize>>::new();
        for (row, label) in labels
            .iter()
            .enumerate()
            .filter_map(|(row, label)| Some((row, (*label)?)))
        {
            members
                .entry((label, row < self.first))
                .or_default()
                .push(row);
        }
        let width = points.cols();
        let rank = mapped.cols();
        let mean = |rows: &[usize]| points.mean_of(rows.iter().copied());
        let align = |gaps: Vec<Vec<f32>>| Term::Align {
            targets: Matrix::zeros(gaps.len(), rank),
            sources: Matrix::from_rows(width, gaps),
        };
        let known = || {
            members
                .iter()
                .filter(|((label, _), _)| *label != Label::Unknown)
        };
        let by_class = known()
            .filter(|((_, first), _)| *first)
            .filter_map(|((label, _), a)| {
                Some(vector::difference(
                    &mean(a),
                    &mean(members.get(&(*label, false))?),
                ))
            });
        let of_site = |site: bool| {
            known()
                .filter(|((_, first), _)| *first == site)
                .flat_map(|(_, rows)| rows.clone())
                .collect::<Vec<_>>()
        };

        let unknown: Vec<usize> = (0..labels.len())
            .filter(|&row| labels[row] == Some(Label::Unknown))
            .collect();
        let empty = Matrix::zeros(0, width);
        let mut hinge = Hinge {
            residuals: empty.clone(),
            gaps: empty,
            margin: 1.0,
            squared: false,
            ..Hinge::default()
        };
        let impostors = mapped.select(unknown.iter().copied());
        for (_, rows) in known() {
            let centre = mean(rows);
            for (&row, near) in rows.iter().zip(Neighbours::closest(
                &mapped.select(rows.iter().copied()),
                &impostors,
            )) {
                let Some((impostor, _)) = near else { continue };
                hinge.pairs.push((1.0, Impostor::Gap(hinge.gaps.rows())));
                hinge
                    .residuals
                    .push(&vector::difference(points.row(row), &centre));
                hinge.gaps.push(&vector::difference(
                    points.row(row),
                    points.row(unknown[impostor]),
                ));
            }
        }
        hinge.targets = Matrix::zeros(hinge.gaps.rows(), rank);
        let lambda_u = if self.identities {
            10.0 * method.lambda_u
        } else {
            method.lambda_u
        };
        Loss(vec![
            (method.lambda_c / 2.0, align(by_class.collect())),
            (
                method.lambda_m / 2.0,
                align(vec![vector::difference(
                    &mean(&of_site(true)),
                    &mean(&of_site(false)),
                )]),
            ),
            (
                method.lambda_g / 2.0,
                Term::aggregate(
                    points,
                    &members.values().cloned().collect::<Vec<_>>(),
                    |_| 1.0,
                ),
            ),
            (lambda_u / 2.0, Term::Separate(hinge)),
        ])
    }
}
