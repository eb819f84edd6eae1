//! One site's block of Eq. 9, from its pseudo-labelled points and the peer's statistics.

use std::collections::BTreeMap;

use super::{Loss, Term, hinge, minimise};
use crate::Result;
use crate::cda::Method;
use crate::math::{Matrix, vector};
use crate::names::Label;

/// The pull in units of the mean within-class variance, between sites that differ as much as their classes do.
/// A direction that varies that much within classes is about halved.
const PULL: f32 = 1.2;

/// This site's points, and what it takes them for.
pub(crate) struct Guessed<'a> {
    pub points: &'a Matrix,
    /// Each point's given label or confident pseudo-label.
    pub labels: &'a [Option<Label>],
    /// The cluster of each point, which parts the unknown ones into prototypes.
    pub clusters: &'a [usize],
}

/// What peers said of one class.
pub(crate) struct Shared<'a> {
    pub class: usize,
    /// Their mean, in the coordinates of this site's points.
    pub mean: &'a [f32],
    /// From this site's mean to their nearest unknown cell.
    pub distance: Option<f32>,
}

/// The points and means that the loss is made of.
pub(super) struct Block<'a> {
    pub points: &'a Matrix,
    /// The points of each class that has any.
    pub classes: BTreeMap<usize, Vec<usize>>,
    /// The points of each unknown prototype.
    pub unknown: Vec<Vec<usize>>,
    /// The classes that both sides have a mean of, in rising order.
    pub shared: Vec<&'a Shared<'a>>,
    /// This site's means of those classes.
    sources: Matrix,
    /// The midpoints between those and the peers'.
    pub targets: Matrix,
}

fn overall_mean(means: &Matrix) -> Matrix {
    Matrix::from_rows(means.cols(), [means.mean()])
}

impl<'a> Block<'a> {
    fn new(guessed: &Guessed<'a>, theirs: &'a [Shared<'a>]) -> Self {
        let mut classes = BTreeMap::<usize, Vec<usize>>::new();
        let mut unknown = BTreeMap::<usize, Vec<usize>>::new();
        for (point, label) in guessed.labels.iter().enumerate() {
            match label {
                Some(Label::Class(class)) => classes.entry(*class).or_default().push(point),
                Some(Label::Unknown) => unknown
                    .entry(guessed.clusters[point])
                    .or_default()
                    .push(point),
                None => {}
            }
        }
        let points = guessed.points;
        let shared: Vec<&Shared> = theirs
            .iter()
            .filter(|shared| classes.contains_key(&shared.class))
            .collect();
        let sources = shared
            .iter()
            .map(|shared| points.mean_of(classes[&shared.class].iter().copied()));
        let sources = Matrix::from_rows(points.cols(), sources);
        let mut targets = sources.clone().scaled(0.5);
        for ((target, source), shared) in targets.iter_mut().zip(sources.iter()).zip(&shared) {
            // A mean of unit vectors is as short as its class is loose, which is no shift between the sites.
            vector::add_scaled(
                target,
                0.5 * vector::norm(source) / vector::norm(shared.mean).max(1e-6),
                shared.mean,
            );
        }
        Self {
            points,
            classes,
            unknown: unknown.into_values().collect(),
            shared,
            sources,
            targets,
        }
    }

    /// Eq. 7. The unknown class is many things, so each of its prototypes is tightened about its own mean.
    fn scatter(&self) -> Term {
        let groups: Vec<Vec<usize>> = self
            .classes
            .values()
            .chain(&self.unknown)
            .cloned()
            .collect();
        let known_points: usize = self.classes.values().map(Vec::len).sum();
        let usual_size = (known_points as f32 / self.classes.len().max(1) as f32).max(1.0);
        // A prototype of a few points counts for less than a class.
        Term::aggregate(self.points, &groups, |group| {
            if group < self.classes.len() {
                1.0
            } else {
                (groups[group].len() as f32 / usual_size).min(1.0)
            }
        })
    }

    /// The pull toward the identity: weak where the sites' means are far apart, and strong where they agree.
    fn pull(&self, scatter: &Term) -> f32 {
        let width = self.points.cols();
        let spread = scatter.evaluate(&Matrix::identity(width)).0 as f32;
        let spread = spread.max(0.1 * self.classes.len().max(1) as f32);
        // A target is a midpoint, so the peer's mean is twice as far, and its square four times.
        let gaps = (self.sources.iter().zip(self.targets.iter())).map(|(mine, target)| {
            4.0 * vector::squared_distance(mine, target) / vector::dot(mine, mine).max(1e-6)
        });
        let shift = vector::median(gaps).unwrap_or(0.5).clamp(0.1, 1.0);
        PULL * spread / width as f32 / shift
    }

    /// Every term but the hinge.
    fn quadratic_terms(&self, method: &Method) -> Loss {
        let dist_c = Term::Align {
            sources: self.sources.clone(),
            targets: self.targets.clone(),
        };
        let dist_m = Term::Align {
            sources: overall_mean(&self.sources),
            targets: overall_mean(&self.targets),
        };
        let scatter = self.scatter();
        let pull = Term::Pull {
            rest: Matrix::identity(self.points.cols()),
        };
        Loss(vec![
            (method.lambda_c, dist_c),
            (method.lambda_m, dist_m),
            (method.pull * self.pull(&scatter), pull),
            (method.lambda_g / 2.0, scatter),
        ])
    }
}

/// Fits this site's map: the closed form of the quadratic terms, and then up to `steps` of the solver on all four.
pub(crate) fn fit(
    guessed: &Guessed,
    theirs: &[Shared],
    method: &Method,
    steps: u64,
) -> Result<Matrix> {
    let block = Block::new(guessed, theirs);
    let width = block.points.cols();
    let mut loss = block.quadratic_terms(method);
    let start = loss.closed_form(width, width)?;
    if steps == 0 {
        return Ok(start);
    }
    loss.0.push((
        method.lambda_u / 2.0,
        Term::Separate(hinge::under(&start, &block, method.margin)),
    ));
    Ok(minimise(&loss, start, steps)?.w)
}
