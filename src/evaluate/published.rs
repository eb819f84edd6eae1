//! CDA as its paper has it, with no privacy: pooled rows, SVM pseudo-labels, and both maps in one loss.

use std::collections::BTreeMap;

use super::pool::Pool;
use super::svm::Opinion;
use crate::Result;
use crate::cda::Method;
use crate::cda::mapping::{Hinge, Impostor, Loss, Term, minimise};
use crate::labeller::Belief;
use crate::math::{Matrix, Neighbours, Subspace, vector};
use crate::names::Label;

/// The paper's Figure 4 converges in about five rounds.
const ROUNDS: usize = 5;
/// The principal directions that the maps work in. The paper's are as wide as its features.
const RANK: usize = 400;
/// The paper's margin of 1 is for raw ResNet-50 features, whose squared spread is some hundreds. Here it is about 1.
const MARGIN: f32 = 0.002;
/// The weight of a pull toward the identity. The paper has none, but its terms are all least where the maps are zero.
const PULL: f32 = 0.1;
const ITERATIONS: u64 = 10;

impl Pool {
    /// Runs CDA in the pooled rows' principal subspace. Without `dual`, both sites share one map.
    pub(crate) fn cda(&self, method: &Method, dual: bool) -> Result<Vec<Belief>> {
        let (_, coordinates) = Subspace::fit(&self.rows.clone().normalised(), RANK)?;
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
        let rest = Matrix::from_fn(width, rank, |row, column| f32::from(row % rank == column));
        let mut w = rest.clone();
        for _ in 0..ROUNDS {
            let mapped = points.times(&w);
            // The maps shrink some rows far more than others, so the SVM gets their directions.
            let opinions = self.opinions(&mapped.clone().normalised(), 0..count);
            let threshold = vector::mean(opinions.iter().map(|opinion| opinion.entropy));
            let guess = |opinion: &Opinion| {
                let is_sure = method.no_entropy_filter || opinion.entropy < threshold;
                is_sure.then_some(opinion.belief.best().label)
            };
            let labels: Vec<Option<Label>> = opinions
                .iter()
                .zip(&self.given)
                .map(|(opinion, given)| given.or(guess(opinion)))
                .collect();
            let mut loss = self.loss(&points, &mapped, &labels, method);
            loss.0.push((PULL, Term::Pull { rest: rest.clone() }));
            w = minimise(&loss, w, ITERATIONS)?.w;
        }
        Ok(self.classify(&points.times(&w).normalised(), 0..count))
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
            margin: MARGIN,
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
