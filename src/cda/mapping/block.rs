//! One site's block of Eq. 9, from its pseudo-labelled cells and the peer's statistics.

use std::collections::BTreeMap;

use super::{Loss, Map, Term, hinge, minimise};
use crate::Result;
use crate::cda::{ClassMean, Settings};
use crate::math::{Matrix, Subspace, vector};
use crate::names::Label;

/// Directions of the peer's means, outside this site's subspace, that the map may move cells along.
const NEW_DIRECTIONS: usize = 32;
/// The pull in units of the mean within-class variance, between sites that differ as much as their classes do.
const PULL: f32 = 1.2;
const ITERATIONS: u64 = 10;

/// This site's cells, and what it takes them for.
pub(crate) struct Guessed<'a> {
    pub subspace: &'a Subspace,
    /// The cells' coordinates in it.
    pub coordinates: &'a Matrix,
    /// Each cell's given label or confident pseudo-label.
    pub labels: &'a [Option<Label>],
    /// The cluster of each cell, which parts the unknown ones into prototypes.
    pub clusters: &'a [usize],
}

/// What the two sites said in one round.
pub(crate) struct Exchanged<'a> {
    pub mine: &'a [ClassMean],
    pub theirs: &'a [ClassMean],
    /// From this site's class means to the peer's nearest unknown cells.
    pub distances: &'a [(usize, f32)],
}

/// This site's map, and the way to it.
pub(crate) struct Fitted {
    pub map: Map,
    /// The loss with no map, at the closed form, and after each of the solver's steps.
    pub losses: Vec<f32>,
}

/// The cells and means in the basis that the map acts on.
pub(super) struct Block {
    basis: Matrix,
    pub cells: Matrix,
    /// The cells of each class that has any.
    pub classes: BTreeMap<usize, Vec<usize>>,
    /// The cells of each unknown prototype.
    pub unknown: Vec<Vec<usize>>,
    /// The classes that both sites have a mean of.
    pub shared: Vec<usize>,
    /// This site's means of those classes.
    sources: Matrix,
    /// The midpoints between those and the peer's.
    pub targets: Matrix,
}

/// The subspace's axes, and then the main directions in which the peer's means leave it.
fn basis(subspace: &Subspace, theirs: &Matrix) -> Result<Matrix> {
    let mut basis = subspace.axes.clone();
    if theirs.rows() > 0 {
        let mut outside = theirs.clone();
        outside.add_scaled(-1.0, &subspace.coordinates(theirs).times(&subspace.axes));
        let (extra, _) = Subspace::fit(&outside, NEW_DIRECTIONS)?;
        let above_rounding = (0..extra.rank()).filter(|&axis| extra.variances[axis] > 1e-5);
        basis.append(&extra.axes.select(above_rounding));
    }
    Ok(basis)
}

fn overall_mean(means: &Matrix) -> Matrix {
    Matrix::from_rows(means.cols(), [means.mean()])
}

impl Block {
    fn new(guessed: &Guessed, exchanged: &Exchanged) -> Result<Self> {
        let mut classes = BTreeMap::<usize, Vec<usize>>::new();
        let mut unknown = BTreeMap::<usize, Vec<usize>>::new();
        for (cell, label) in guessed.labels.iter().enumerate() {
            match label {
                Some(Label::Class(class)) => classes.entry(*class).or_default().push(cell),
                Some(Label::Unknown) => unknown
                    .entry(guessed.clusters[cell])
                    .or_default()
                    .push(cell),
                None => {}
            }
        }

        let mut shared = Vec::new();
        let mut mine = Matrix::zeros(0, guessed.subspace.axes.cols());
        let mut theirs = mine.clone();
        for their_mean in exchanged.theirs {
            if let Ok(place) = exchanged
                .mine
                .binary_search_by_key(&their_mean.class, |mean| mean.class)
            {
                shared.push(their_mean.class);
                mine.push(&exchanged.mine[place].mean);
                theirs.push(&their_mean.mean);
            }
        }

        let basis = basis(guessed.subspace, &theirs)?;
        let sources = mine.dots(&basis);
        let mut targets = theirs.dots(&basis).scaled(0.5);
        targets.add_scaled(0.5, &sources);
        // The cells lie in the subspace, so they are zero along the new directions.
        let mut cells = Matrix::zeros(guessed.labels.len(), basis.rows());
        for (cell, coordinates) in cells.iter_mut().zip(guessed.coordinates.iter()) {
            cell[..coordinates.len()].copy_from_slice(coordinates);
        }
        Ok(Self {
            basis,
            cells,
            classes,
            unknown: unknown.into_values().collect(),
            shared,
            sources,
            targets,
        })
    }

    /// Eq. 7. The unknown class is many things, so each of its prototypes is tightened about its own mean.
    fn scatter(&self) -> Term {
        let groups: Vec<Vec<usize>> = self
            .classes
            .values()
            .chain(&self.unknown)
            .cloned()
            .collect();
        let known_cells: usize = self.classes.values().map(Vec::len).sum();
        let usual_size = (known_cells as f32 / self.classes.len().max(1) as f32).max(1.0);
        // A prototype of a few cells counts for less than a class.
        Term::aggregate(&self.cells, &groups, |group| {
            if group < self.classes.len() {
                1.0
            } else {
                (groups[group].len() as f32 / usual_size).min(1.0)
            }
        })
    }

    /// The pull toward the identity: weak where the sites' means are far apart, and strong where they agree.
    fn pull(&self, scatter: &Term) -> f32 {
        let width = self.cells.cols();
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
    fn quadratic_terms(&self, settings: &Settings) -> Loss {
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
            rest: Matrix::identity(self.cells.cols()),
        };
        Loss(vec![
            (settings.lambda_c, dist_c),
            (settings.lambda_m, dist_m),
            (settings.pull * self.pull(&scatter), pull),
            (settings.lambda_g / 2.0, scatter),
        ])
    }
}

/// Fits this site's map.
pub(crate) fn fit(guessed: &Guessed, exchanged: &Exchanged, settings: &Settings) -> Result<Fitted> {
    let block = Block::new(guessed, exchanged)?;
    let width = block.cells.cols();
    let identity = Matrix::identity(width);

    let mut loss = block.quadratic_terms(settings);
    let start = loss.closed_form(width, width)?;
    let hinge = hinge::under(&start, &block, exchanged.distances, settings.margin);
    loss.0
        .push((settings.lambda_u / 2.0, Term::Separate(hinge)));
    let solution = minimise(&loss, start, ITERATIONS)?;

    let mut losses = vec![loss.evaluate(&identity).0 as f32];
    losses.extend(solution.losses);
    let mut change = solution.w;
    change.add_scaled(-1.0, &identity);
    Ok(Fitted {
        map: Map {
            basis: block.basis,
            change,
        },
        losses,
    })
}
