//! Both sites' rows together, as the rivals that need no privacy see them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Split;
use super::nearest::nearest;
use super::svm::{MOST_CLASSES, Opinion, linear_svm};
use crate::Result;
use crate::data::Scale;
use crate::labeller::Belief;
use crate::math::{Matrix, vector};
use crate::names::Label;
use crate::privacy::Survey;

/// The SVM's cost, for rows whose squared spread is 1.
const COST: f64 = 10.0;
/// The same for the paper's baseline. That is libsvm's default of 1 on raw ResNet-50 features.
const RAW_COST: f64 = 300.0;

/// Both sites' rows, one after the other.
pub(super) struct Pool {
    pub rows: Matrix,
    pub given: Vec<Option<Label>>,
    /// The rows of the first site.
    pub first: usize,
    pub identities: bool,
    cost: f64,
}

/// `rows` about their mean, with a squared spread of 1.
fn at_unit_spread(rows: &Matrix) -> Matrix {
    let centred = rows.clone().less(&rows.mean());
    let spread = vector::mean(centred.iter().map(|row| vector::dot(row, row)));
    centred.scaled(spread.max(1e-24).powf(-0.5))
}

impl Pool {
    fn new(split: &Split, views: [Matrix; 2], identities: bool, cost: f64) -> Self {
        let [mut rows, second] = views;
        let first = rows.rows();
        rows.append(&second);
        let given = split
            .sites
            .iter()
            .flat_map(|site| site.given.clone())
            .collect();
        Self {
            rows: at_unit_spread(&rows),
            given,
            first,
            identities,
            cost,
        }
    }

    /// The features as they are, as the paper has them.
    pub(super) fn raw(split: &Split, identities: bool) -> Self {
        let views = split
            .sites
            .each_ref()
            .map(|site| site.dataset.features.to_matrix());
        Self::new(split, views, identities, RAW_COST)
    }

    /// As a careful user would prepare them: at unit length about each site's own mean, with unlike columns scaled.
    pub(super) fn centred(split: &Split, scale: Scale, identities: bool) -> Result<Self> {
        let [one, other] = split.sites.each_ref().map(|site| -> Result<Matrix> {
            let survey = Survey::new(&site.dataset.features, scale, 1)?;
            let rows = survey
                .frame
                .transform
                .apply(site.dataset.features.to_matrix());
            let centre = rows.mean();
            Ok(rows.directions_from(&centre))
        });
        Ok(Self::new(split, [one?, other?], identities, COST))
    }

    /// The rows of one site.
    pub(super) fn part(&self, side: usize) -> Range<usize> {
        if side == 0 {
            0..self.first
        } else {
            self.first..self.rows.rows()
        }
    }

    fn examples(&self, points: &Matrix, teachers: Range<usize>) -> (Matrix, Vec<Label>) {
        let (rows, labels): (Vec<usize>, _) = teachers
            .filter_map(|row| Some((row, self.given[row]?)))
            .unzip();
        (points.select(rows), labels)
    }

    /// What the SVM makes of `points`, one for each row, from the labels among `teachers`.
    pub(super) fn opinions(&self, points: &Matrix, teachers: Range<usize>) -> Vec<Opinion> {
        let points = at_unit_spread(points);
        let (examples, labels) = self.examples(&points, teachers);
        if labels.iter().collect::<BTreeSet<_>>().len() <= MOST_CLASSES {
            return linear_svm(&examples, &labels, &points, self.cost);
        }
        let beliefs = nearest(&examples, &labels, &points).into_iter();
        beliefs
            .map(|belief| Opinion {
                entropy: belief.guess().entropy,
                belief,
            })
            .collect()
    }

    /// The same by the paper's last classifier, which for individuals is the nearest labelled row.
    pub(super) fn classify(&self, points: &Matrix, teachers: Range<usize>) -> Vec<Belief> {
        if self.identities {
            let (examples, labels) = self.examples(points, teachers);
            return nearest(&examples, &labels, points);
        }
        self.opinions(points, teachers)
            .into_iter()
            .map(|opinion| opinion.belief)
            .collect()
    }
}
