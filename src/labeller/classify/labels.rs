//! What the given labels say of every point: the nearest, their means, two diffusions and a linear fit.

use super::Placement;
use super::colours::Colours;
use super::surroundings::Surroundings;
use crate::Result;
use crate::labeller::Problem;
use crate::math::{Clustering, Matrix, Neighbours, solve_positive, vector};

/// Labelled points that are kept as each point's nearest.
const NEAREST: usize = 12;
/// Labelled points that the nearest are sought among. Where there are more, the diffusions say as much.
const SEARCHED: usize = 600;
/// Points that stand in for the labels of a class that a peer taught.
const SEEDS: usize = 4;
/// Steadies a linear fit to fewer points than dimensions. The points have unit length.
pub(super) const RIDGE: f32 = 0.3;

/// How often a labelled point has the label of the nearest other.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Agreement {
    /// The points that could be compared: those whose label has another.
    pub compared: usize,
    pub share: f32,
    /// What that share would be if the labels were shuffled.
    pub by_chance: f32,
}

impl Agreement {
    /// Whether enough labels were compared, and they agree less than a fifth of the way from chance to always.
    pub(crate) fn is_near_chance(&self) -> bool {
        self.compared >= 8 && self.share < self.by_chance + 0.2 * (1.0 - self.by_chance)
    }
}

pub(super) struct FromLabels {
    /// The labels in each column.
    pub counts: Vec<f32>,
    /// The share of points that have one, but never zero.
    pub rate: f32,
    /// For each point, the columns of the nearest other labelled points, with their similarities.
    pub nearest: Vec<Vec<(u32, f32)>>,
    /// The direction of each column's labelled points.
    pub means: Matrix,
    /// The labels by colour, spread a short and a long way over the graph.
    pub short: Matrix,
    pub long: Matrix,
    /// The same as `long`, with each label divided by its column's count.
    pub even: Matrix,
    /// The same again, from the few points that are nearest to each mean that a peer taught.
    pub taught: Matrix,
    /// The usual similarity between two labelled points of one class, and from one to the nearest of another.
    pub usual: [f32; 2],
    /// For each clustering, the share of pairs of labelled points of one class that it keeps together.
    pub cohesion: Vec<f32>,
    /// For each column, the weights of a linear fit to it.
    pub linear: Matrix,
    pub agreement: Agreement,
}

/// The weights that best give each column's `targets`, which are sums of points, given the points' `gram` matrix.
pub(super) fn linear_fit(gram: &Matrix, targets: &Matrix) -> Result<Matrix> {
    Ok(solve_positive(gram, RIDGE, &targets.transposed())?.transposed())
}

/// At most about `most` of the `labelled` points, taking from each column in turn.
fn in_turns(labelled: &[(usize, usize)], columns: usize, most: usize) -> Vec<(usize, usize)> {
    let mut taken = vec![0; columns];
    let mut turns: Vec<(usize, (usize, usize))> = Vec::new();
    for &(point, column) in labelled {
        turns.push((taken[column], (point, column)));
        taken[column] += 1;
    }
    turns.sort_unstable();
    turns
        .into_iter()
        .take(most)
        .map(|(_, labelled)| labelled)
        .collect()
}

/// For each class that a peer taught, a weight of at most 1 over the `points` nearest to its mean.
fn peers_seeds(peers: &Placement, points: &Matrix, colours: &Colours) -> Matrix {
    let taught = peers.taught();
    let mut seeds = colours.table(points.rows());
    for (&class, near) in taught
        .iter()
        .zip(Neighbours::among(&peers.bent.select(taught.iter().copied()), points, SEEDS).0)
    {
        for seed in near {
            seeds[(seed.index, colours.of(class))] +=
                seed.similarity.max(0.0).powi(2) / SEEDS as f32;
        }
    }
    seeds
}

impl FromLabels {
    pub(super) fn new(
        problem: &Problem,
        surroundings: &Surroundings,
        colours: &Colours,
        peers: &Placement,
    ) -> Result<Self> {
        let Surroundings { walk, smooth, .. } = surroundings;
        let columns = problem.classes + 1;
        let labelled: Vec<(usize, usize)> = problem.labelled().collect();
        let mut counts = vec![0.0; columns];
        let mut means = Matrix::zeros(columns, smooth.cols());
        let mut sums = means.clone();
        for &(point, column) in &labelled {
            counts[column] += 1.0;
            vector::add_scaled(means.row_mut(column), 1.0, smooth.row(point));
            vector::add_scaled(sums.row_mut(column), 1.0, problem.points.row(point));
        }
        let examples = problem
            .points
            .select(labelled.iter().map(|&(point, _)| point));

        let mut seeds = colours.table(smooth.rows());
        let mut shares = seeds.clone();
        for &(point, column) in &labelled {
            seeds[(point, colours.of(column))] = 1.0;
            shares[(point, colours.of(column))] = 1.0 / counts[column];
        }

        let searched = in_turns(&labelled, columns, SEARCHED.max(3 * columns));
        let among = smooth.select(searched.iter().map(|&(point, _)| point));
        let near = Neighbours::search(smooth, &among, NEAREST, |point, other| {
            point != searched[other].0
        })
        .0;
        let nearest: Vec<Vec<(u32, f32)>> = (near.iter())
            .map(|near| {
                near.iter()
                    .map(|other| (searched[other.index].1 as u32, other.similarity))
                    .collect()
            })
            .collect();

        let compared: Vec<&(usize, usize)> = searched
            .iter()
            .filter(|(_, column)| counts[*column] > 1.0)
            .collect();
        let mut searched_counts = vec![0.0; columns];
        searched
            .iter()
            .for_each(|&(_, column)| searched_counts[column] += 1.0);
        let mut last_of_class = vec![None; problem.classes];
        let known = searched
            .iter()
            .filter(|&&(_, column)| column < problem.classes);
        let pairs: Vec<[usize; 2]> = known
            .filter_map(|&(point, class)| Some([last_of_class[class].replace(point)?, point]))
            .collect();
        let together = |level: &Clustering| {
            let kept = pairs
                .iter()
                .filter(|&&[one, other]| level.of_point[one] == level.of_point[other])
                .count();
            (kept as f32 + 1.0) / (pairs.len() as f32 + 2.0)
        };
        let agrees = |&&(point, column): &&(usize, usize)| {
            f32::from(
                nearest[point]
                    .first()
                    .is_some_and(|near| near.0 == column as u32),
            )
        };
        let agreement =
            Agreement {
                compared: compared.len(),
                share: vector::mean(compared.iter().map(agrees)),
                by_chance: vector::mean(compared.iter().map(|(_, column)| {
                    (searched_counts[*column] - 1.0) / (searched.len() - 1) as f32
                })),
            };
        Ok(Self {
            short: walk.smooth(&seeds, 0.75, 4),
            long: walk.smooth(&seeds, 0.97, 16),
            even: walk.smooth(&shares, 0.97, 16),
            linear: linear_fit(&examples.weighted_sums(&examples), &sums)?,
            means: means.normalised(),
            taught: walk.smooth(&peers_seeds(peers, smooth, colours), 0.97, 16),
            usual: [
                vector::mean(
                    pairs
                        .iter()
                        .map(|&[one, other]| vector::dot(smooth.row(one), smooth.row(other))),
                ),
                vector::mean(searched.iter().filter_map(|&(point, column)| {
                    Some(
                        nearest[point]
                            .iter()
                            .find(|near| near.0 != column as u32)?
                            .1,
                    )
                })),
            ],
            cohesion: surroundings.levels.iter().map(together).collect(),
            counts,
            rate: (labelled.len() as f32 + 0.5) / smooth.rows() as f32,
            nearest,
            agreement,
        })
    }
}
