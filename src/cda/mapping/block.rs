//! Builds one site's block of Eq. 9 from its pseudo-labelled cells and the peer's statistics.

use std::collections::BTreeMap;

use super::{Hinge, Impostor, Loss, Map, Term, minimise};
use crate::Result;
use crate::cda::{ClassMean, Points, Settings};

use crate::math::{Matrix, Neighbours, Subspace, vector};
use crate::names::Label;

/// Directions of the peer's means, outside this site's subspace, that the map may move cells along.
const NEW_DIRECTIONS: usize = 32;
/// Known cells that enter the hinge in one solve.
const HINGE_CELLS: usize = 4000;
/// The pull in units of the mean within-class variance, between sites that differ as much as their classes do.
const PULL: f32 = 1.2;
const ITERATIONS: u64 = 10;

/// What the two sites said in one round.
pub(in crate::cda) struct Exchanged<'a> {
    pub mine: &'a [ClassMean],
    pub theirs: &'a [ClassMean],
    /// From this site's class means to the peer's nearest unknown cells.
    pub distances: &'a [(usize, f32)],
}

/// The cells and means in the basis that the map acts on.
struct Block {
    cells: Matrix,
    /// The cells of each class that has any.
    classes: BTreeMap<usize, Vec<usize>>,
    /// The cells of each unknown prototype.
    unknown: Vec<Vec<usize>>,
    /// The classes that both sites have, this site's means of them, and the midpoints with the peer's.
    shared: Vec<usize>,
    sources: Matrix,
    targets: Matrix,
}

/// The subspace's axes, and then the main directions in which the peer's means leave it.
fn basis(subspace: &Subspace, theirs: &Matrix) -> Result<Matrix> {
    let (mut basis, mut outside) = (subspace.axes.clone(), theirs.clone());
    outside.add_scaled(-1.0, &subspace.coordinates(theirs).times(&subspace.axes));
    if theirs.rows() > 0 {
        let (extra, _) = Subspace::fit(&outside, NEW_DIRECTIONS)?;
        basis.append(&extra.axes.select((0..extra.rank()).filter(|&axis| extra.variances[axis] > 1e-5)));
    }
    Ok(basis)
}

impl Block {
    /// The pull toward the identity: weak where the sites' means are far apart, and strong where they agree.
    fn pull(&self, scatter: &Term) -> f32 {
        let width = self.cells.cols();
        let spread = scatter.evaluate(&Matrix::identity(width)).0 as f32;
        let gaps = self
            .sources
            .iter()
            .zip(self.targets.iter())
            .map(|(a, b)| 4.0 * vector::squared_distance(a, b) / vector::dot(a, a).max(1e-6));
        let shift = vector::median(gaps).unwrap_or(0.5).clamp(0.1, 1.0);
        PULL * spread.max(0.1 * self.classes.len().max(1) as f32) / width as f32 / shift
    }

    /// Eq. 3, with each neighbour found under `w`.
    fn hinge(&self, w: &Matrix, distances: &[(usize, f32)], margin: f32) -> Hinge {
        let width = self.cells.cols();
        let unknown: Vec<usize> = self.unknown.concat();
        let mapped = self.cells.times(w);
        let impostors = mapped.select(unknown.iter().copied());
        // The peer measures before mapping, so its distances shrink as this site's cells do.
        let shrink = vector::dot(mapped.values(), mapped.values())
            / vector::dot(self.cells.values(), self.cells.values()).max(1e-12);
        let empty = Matrix::zeros(0, width);
        let mut hinge =
            Hinge { residuals: empty.clone(), gaps: empty.clone(), targets: empty, squared: true, ..Hinge::default() };
        let difference = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<f32>>();
        let (each, zeros) = (HINGE_CELLS / self.classes.len().max(1) + 1, vec![0.0; width]);
        let known: Vec<usize> = self.classes.values().flat_map(|members| members.iter().take(each).copied()).collect();
        let mut near = Neighbours::closest(&mapped.select(known), &impostors).into_iter();
        let (mut radii, mut pushes) = (Vec::new(), Neighbours::closest(&self.targets, &impostors).into_iter());
        for (class, members) in &self.classes {
            let (mean, mapped_mean) =
                (self.cells.mean_of(members.iter().copied()), mapped.mean_of(members.iter().copied()));
            let remote = distances
                .iter()
                .find(|(answered, _)| answered == class)
                .map(|(_, distance)| shrink * distance * distance);
            let weight = 1.0 / members.len().min(each) as f32;
            for &cell in members.iter().take(each) {
                radii.push(vector::squared_distance(mapped.row(cell), &mapped_mean));
                let local =
                    near.next().flatten().filter(|&(_, distance)| remote.is_none_or(|remote| distance <= remote));
                let impostor = match (local, remote) {
                    (Some((other, _)), _) => {
                        hinge.gaps.push(&difference(self.cells.row(cell), self.cells.row(unknown[other])));
                        hinge.targets.push(&zeros);
                        Impostor::Gap(hinge.gaps.rows() - 1)
                    }
                    (None, Some(distance)) => Impostor::At(distance),
                    (None, None) => continue,
                };
                hinge.residuals.push(&difference(self.cells.row(cell), &mean));
                hinge.pairs.push((weight, impostor));
            }
            // Only this site can move its unknown cell away from the peer's half of the class.
            if let Ok(shared) = self.shared.binary_search(class)
                && let Some((other, _)) = pushes.next().flatten()
            {
                hinge.gaps.push(self.cells.row(unknown[other]));
                hinge.targets.push(self.targets.row(shared));
                hinge.residuals.push(&zeros);
                hinge.pairs.push((1.0, Impostor::Gap(hinge.gaps.rows() - 1)));
            }
        }
        // In units of the usual squared radius, so that one weight suits all data.
        let unit = (radii.iter().sum::<f32>() / radii.len().max(1) as f32).max(1e-3 * shrink).max(1e-9);
        hinge.margin = margin * unit;
        hinge.pairs.iter_mut().for_each(|(weight, _)| *weight /= unit);
        hinge
    }
}

/// Fits this site's map, and returns it with the solver's losses.
pub(in crate::cda) fn fit(
    points: &Points,
    labels: &[Option<Label>],
    clusters: &[usize],
    exchanged: Exchanged,
    settings: &Settings,
) -> Result<(Map, Vec<f32>)> {
    let (mut classes, mut unknown) = (BTreeMap::<usize, Vec<usize>>::new(), BTreeMap::<usize, Vec<usize>>::new());
    for (cell, label) in labels.iter().enumerate() {
        match label {
            Some(Label::Class(class)) => classes.entry(*class).or_default().push(cell),
            Some(Label::Unknown) => unknown.entry(clusters[cell]).or_default().push(cell),
            None => {}
        }
    }
    let counterpart = |theirs: &ClassMean| exchanged.mine.binary_search_by_key(&theirs.class, |mine| mine.class).ok();
    let pairs: Vec<(&ClassMean, &ClassMean)> =
        exchanged.theirs.iter().filter_map(|theirs| Some((&exchanged.mine[counterpart(theirs)?], theirs))).collect();
    let stack = |means: Vec<&Vec<f32>>| Matrix::from_rows(points.subspace.axes.cols(), means);
    let (mine, theirs) = (
        stack(pairs.iter().map(|pair| &pair.0.mean).collect()),
        stack(pairs.iter().map(|pair| &pair.1.mean).collect()),
    );
    let basis = basis(&points.subspace, &theirs)?;
    let (width, rank, sources) = (basis.rows(), points.subspace.rank(), mine.dots(&basis));
    let mut targets = theirs.dots(&basis).scaled(0.5);
    targets.add_scaled(0.5, &sources);
    let block =
        Block {
            cells: Matrix::from_fn(labels.len(), width, |cell, axis| {
                if axis < rank { points.coordinates[(cell, axis)] } else { 0.0 }
            }),
            classes,
            unknown: unknown.into_values().collect(),
            shared: pairs.iter().map(|pair| pair.0.class).collect(),
            sources,
            targets,
        };

    // The unknown class is many things, so each of its prototypes is tightened about its own mean.
    let groups: Vec<Vec<usize>> = block.classes.values().chain(&block.unknown).cloned().collect();
    let usual =
        (block.classes.values().map(Vec::len).sum::<usize>() as f32 / block.classes.len().max(1) as f32).max(1.0);
    let weight =
        |group: usize| if group < block.classes.len() { 1.0 } else { (groups[group].len() as f32 / usual).min(1.0) };
    let scatter = Term::aggregate(&block.cells, &groups, weight);
    let overall = |means: &Matrix| Matrix::from_rows(width, [means.mean()]);
    let mut loss = Loss(vec![
        (settings.lambda_c, Term::Align { sources: block.sources.clone(), targets: block.targets.clone() }),
        (settings.lambda_m, Term::Align { sources: overall(&block.sources), targets: overall(&block.targets) }),
        (settings.pull * block.pull(&scatter), Term::Pull { rest: Matrix::identity(width) }),
        (settings.lambda_g / 2.0, scatter),
    ]);
    let start = loss.closed_form(width, width)?;
    loss.0.push((settings.lambda_u / 2.0, Term::Separate(block.hinge(&start, exchanged.distances, settings.margin))));
    let mut solution = minimise(&loss, start, ITERATIONS)?;
    solution.losses.insert(0, loss.evaluate(&Matrix::identity(width)).0 as f32);
    solution.w.add_scaled(-1.0, &Matrix::identity(width));
    Ok((Map { basis, change: solution.w }, solution.losses))
}
