//! What one cluster holds of each class, and how it stands to the *rest* of that class. That is where a cluster of a new
//! class and another form of a known one differ, so a cluster's own points are left out of each comparison.

use rayon::prelude::*;

use super::prototypes::Prototypes;
use super::shortlist::{Shortlist, Slots};
use super::{BLOCK, Classifier, log};
use crate::math::{Clustering, Matrix, vector};

/// What the clusters of every size are compared with.
pub(super) struct Wholes<'a> {
    pub state: &'a Classifier,
    pub shortlists: &'a [Shortlist],
    prototypes: &'a Prototypes,
    /// The sum of each column's mapped points, each times the belief in it, and the sum of those beliefs.
    sums: Matrix,
    masses: Vec<f32>,
    /// That of the middle class.
    usual_mass: f32,
    /// Each point's inner products with its slots' sums, and with the peers' means.
    products: Vec<[Slots; 2]>,
}

impl<'a> Wholes<'a> {
    pub(super) fn new(
        state: &'a Classifier,
        shortlists: &'a [Shortlist],
        prototypes: &'a Prototypes,
    ) -> Self {
        let mut sums = Matrix::zeros(prototypes.classes.rows(), prototypes.classes.cols());
        let mut masses = vec![0.0; sums.rows()];
        for (belief, point) in state.beliefs.iter().zip(prototypes.points.iter()) {
            for (column, chance) in belief.likely() {
                vector::add_scaled(sums.row_mut(column), chance, point);
                masses[column] += chance;
            }
        }
        let products = (shortlists.par_iter().enumerate().with_min_len(BLOCK))
            .map(|(point, shortlist)| {
                let point = prototypes.points.row(point);
                [&sums, &prototypes.peers]
                    .map(|of| shortlist.each(|column| vector::dot(point, of.row(column))))
            })
            .collect();
        let of_classes = masses[..state.problem.classes].iter().copied();
        Self {
            usual_mass: vector::median(of_classes).unwrap_or(0.0),
            state,
            shortlists,
            prototypes,
            sums,
            masses,
            products,
        }
    }
}

/// The running sums that give a variance.
#[derive(Clone, Copy, Default)]
struct Spread {
    count: f32,
    sum: f32,
    squares: f32,
}

impl Spread {
    fn add(&mut self, value: f32) {
        self.count += 1.0;
        self.sum += value;
        self.squares += value * value;
    }

    /// The logarithm of how many deviations apart two means are, given each point's product with the way between them,
    /// and that way's `squared_length`. Two halves of one long class are closer by this than two classes are.
    fn apart(self, squared_length: f32) -> f32 {
        let scatter = (self.squares - self.sum * self.sum / self.count.max(1.0)).max(0.0);
        // A few points say little of their spread, so one more is imagined, a third of the way along.
        let variance = (scatter + (squared_length / 3.0).powi(2)) / self.count.max(1.0);
        log(squared_length / (variance.sqrt() + 1e-6), 0.5)
    }
}

/// What one cluster holds of one column.
pub(super) struct Holding {
    pub column: usize,
    labels: f32,
    mass: f32,
    /// The column's sum without this cluster's part.
    rest: Vec<f32>,
    /// Of the cluster's points along the ways to that rest, and to the peers' mean.
    spreads: [Spread; 2],
}

/// One cluster.
pub(super) struct Cluster {
    pub size: f32,
    pub mean: Vec<f32>,
    pub labels: f32,
    /// The share of the walk's steps that leave it.
    pub outflow: f32,
    /// Of those steps, the share that reach each colour.
    reached: Vec<f32>,
    /// One for each column on a member's shortlist.
    pub holdings: Vec<Holding>,
}

/// How a cluster stands to one column.
pub(super) struct Relation {
    pub to_rest: f32,
    pub to_peer: f32,
    pub others: [f32; Self::OTHERS],
}

impl Relation {
    pub(super) const OTHERS: usize = 9;
}

impl Cluster {
    /// `places` gets each column's place among the holdings. It may hold anything before.
    pub(super) fn new(
        wholes: &Wholes,
        level: &Clustering,
        members: &[usize],
        places: &mut [usize],
    ) -> Self {
        let mut holdings = Vec::<Holding>::new();
        for (_, column) in members
            .iter()
            .flat_map(|&point| wholes.shortlists[point].slots())
        {
            if holdings
                .get(places[column])
                .is_none_or(|holding| holding.column != column)
            {
                places[column] = holdings.len();
                holdings.push(Holding {
                    column,
                    labels: 0.0,
                    mass: 0.0,
                    rest: wholes.sums.row(column).to_vec(),
                    spreads: Default::default(),
                });
            }
        }
        let mut cluster = Self {
            size: members.len() as f32,
            mean: wholes.prototypes.points.mean_of(members.iter().copied()),
            labels: 0.0,
            outflow: 0.0,
            reached: wholes.state.colours.table(1).into_values(),
            holdings,
        };
        cluster.take_in(wholes, members, places);
        cluster.measure_spreads(wholes, members, places);
        cluster.follow_steps(wholes.state, level, members);
        cluster
    }

    fn holding(&mut self, column: usize, places: &[usize]) -> Option<&mut Holding> {
        let holding = self.holdings.get_mut(places[column]);
        holding.filter(|holding| holding.column == column)
    }

    /// Counts the members' beliefs and labels.
    fn take_in(&mut self, wholes: &Wholes, members: &[usize], places: &[usize]) {
        let Classifier {
            problem, beliefs, ..
        } = wholes.state;
        for &point in members {
            for (column, chance) in beliefs[point].likely() {
                if let Some(holding) = self.holding(column, places) {
                    holding.mass += chance;
                    vector::add_scaled(
                        &mut holding.rest,
                        -chance,
                        wholes.prototypes.points.row(point),
                    );
                }
            }
            if let Some(label) = problem.given[point] {
                self.labels += 1.0;
                if let Some(holding) = self.holding(label.column(problem.classes), places) {
                    holding.labels += 1.0;
                }
            }
        }
    }

    fn measure_spreads(&mut self, wholes: &Wholes, members: &[usize], places: &[usize]) {
        for &point in members {
            let to_mean = vector::dot(wholes.prototypes.points.row(point), &self.mean);
            let [to_wholes, to_peers] = &wholes.products[point];
            for (slot, column) in wholes.shortlists[point].slots() {
                let holding = &mut self.holdings[places[column]];
                // The cluster's part of the class lies about where the cluster does, which saves a product.
                let rest = (wholes.masses[column] - holding.mass).max(0.5);
                let to_rest = (to_wholes[slot] - holding.mass * to_mean) / rest;
                holding.spreads[0].add(to_mean - to_rest);
                holding.spreads[1].add(to_mean - to_peers[slot]);
            }
        }
    }

    /// Finds where the walk goes when it leaves the cluster.
    fn follow_steps(&mut self, state: &Classifier, level: &Clustering, members: &[usize]) {
        let mut leaving = 0.0;
        for &point in members {
            let steps = state.surroundings.walk.steps(point);
            for (to, step) in steps.filter(|&(to, _)| level.of_point[to] != level.of_point[point]) {
                leaving += step;
                for (column, chance) in state.beliefs[to].likely() {
                    self.reached[state.colours.of(column)] += step * chance;
                }
            }
        }
        // One stray edge says little about where a cluster leads.
        vector::scale(&mut self.reached, 1.0 / (leaving + 0.3));
        self.outflow = leaving / self.size.max(1.0);
    }

    pub(super) fn relation(&self, holding: &Holding, wholes: &Wholes) -> Relation {
        let column = holding.column;
        let peer = wholes.prototypes.peers.row(column);
        let rest_mass = (wholes.masses[column] - holding.mass).max(0.0);
        let own = vector::norm(&self.mean).max(1e-6);
        let to_peer = vector::dot(&self.mean, peer) / own;
        let mut to_rest = 0.0;
        let mut from_rest = 0.0;
        // How much closer to the peers' mean the class would be with this cluster than without.
        let mut gain = 0.0;
        if rest_mass > 0.5 {
            let rest = vector::norm(&holding.rest).max(1e-6);
            to_rest = vector::dot(&self.mean, &holding.rest) / (own * rest);
            let rest_to_peer = vector::dot(&holding.rest, peer) / rest;
            let sum = own * self.size;
            let joined = (sum * sum + rest * rest + 2.0 * sum * rest * to_rest)
                .max(1e-6)
                .sqrt();
            gain = (sum * to_peer + rest * rest_to_peer) / joined - rest_to_peer;
            let other = rest / rest_mass;
            from_rest =
                holding.spreads[0].apart(own * own + other * other - 2.0 * own * other * to_rest);
        }
        let has_peer = to_peer != 0.0;
        let from_peer = holding.spreads[1].apart(own * own + 1.0 - 2.0 * own * to_peer);
        // Labels fall on a class's points by chance. This is the log chance that those elsewhere all missed the cluster.
        let elsewhere = wholes.state.labels.counts[column] - holding.labels;
        let missed = -elsewhere * log(1.0 + self.size / (rest_mass + 1.0), 0.0);
        Relation {
            to_rest,
            to_peer,
            others: [
                log(holding.labels, 1.0).min(3.0),
                holding.mass / (self.size + 1e-3),
                holding.mass / (wholes.masses[column] + 0.1),
                self.reached[wholes.state.colours.of(column)],
                gain,
                from_rest,
                from_peer * f32::from(has_peer),
                if holding.labels == 0.0 {
                    log(-missed, 1.0).min(3.0)
                } else {
                    0.0
                },
                log((rest_mass + self.size) / (wholes.usual_mass + 1.0), 0.05),
            ],
        }
    }
}
