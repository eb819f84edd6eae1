//! What a whole cluster says of each class. A cluster of a new class and one of another form of a known class differ
//! in how they stand to the *rest* of that class, so a cluster's own points are left out of each comparison.

use super::clusters::Clustering;
use super::prototypes::Prototypes;
use super::shortlist::{SLOTS, Shortlist};
use super::{Classifier, Placement};
use crate::math::{Matrix, vector};

/// The measures of a cluster and a class.
pub(super) const OF_PAIR: usize = 9;
/// The measures of a cluster.
pub(super) const OF_CLUSTER: usize = 7;

/// One clustering's measures.
pub(super) struct Pooled {
    pub of_cluster: Vec<[f32; OF_CLUSTER]>,
    pairs: Vec<[f32; OF_PAIR]>,
    /// For each point and slot, its place among the pairs.
    places: Vec<[u32; SLOTS]>,
}

/// The sum of each column's mapped points, each times the belief in it, and the sum of those beliefs.
pub(super) struct Wholes {
    sums: Matrix,
    masses: Vec<f32>,
}

impl Wholes {
    pub(super) fn new(beliefs: &[Shortlist], prototypes: &Prototypes) -> Self {
        let mut sums = Matrix::zeros(prototypes.classes.rows(), prototypes.classes.cols());
        let mut masses = vec![0.0; sums.rows()];
        for (belief, point) in beliefs.iter().zip(prototypes.points.iter()) {
            for (column, chance) in belief.likely() {
                vector::add_scaled(sums.row_mut(column), chance, point);
                masses[column] += chance;
            }
        }
        Self { sums, masses }
    }
}

/// What one cluster holds of one column.
struct Holding {
    column: usize,
    labels: f32,
    mass: f32,
    /// The column's sum without this cluster's part.
    rest: Vec<f32>,
}

/// One cluster.
struct Cluster {
    size: f32,
    sum: Vec<f32>,
    labels: f32,
    /// The share of the walk's steps that leave it.
    outflow: f32,
    /// Of those steps, the share that reach each colour.
    reached: Vec<f32>,
    holdings: Vec<Holding>,
}

impl Cluster {
    fn new(
        state: &Classifier,
        level: &Clustering,
        members: &[usize],
        columns: Vec<usize>,
        wholes: &Wholes,
        points: &Matrix,
    ) -> Self {
        let mut holdings: Vec<Holding> = (columns.iter())
            .map(|&column| Holding {
                column,
                labels: 0.0,
                mass: 0.0,
                rest: wholes.sums.row(column).to_vec(),
            })
            .collect();
        let mut sum = vec![0.0; points.cols()];
        let mut reached = state.colours.table(1).into_values();
        let mut leaving = 0.0;
        let mut labels = 0.0;
        for &point in members {
            vector::add_scaled(&mut sum, 1.0, points.row(point));
            for (column, chance) in state.beliefs[point].likely() {
                if let Ok(place) = columns.binary_search(&column) {
                    holdings[place].mass += chance;
                    vector::add_scaled(&mut holdings[place].rest, -chance, points.row(point));
                }
            }
            if let Some(label) = state.problem.given[point] {
                labels += 1.0;
                if let Ok(place) = columns.binary_search(&label.column(state.problem.classes)) {
                    holdings[place].labels += 1.0;
                }
            }
            for (to, step) in state
                .surroundings
                .walk
                .steps(point)
                .filter(|&(to, _)| level.of_point[to] != level.of_point[point])
            {
                leaving += step;
                for (column, chance) in state.beliefs[to].likely() {
                    reached[state.colours.of(column)] += step * chance;
                }
            }
        }
        // One stray edge says little about where a cluster leads.
        vector::scale(&mut reached, 1.0 / (leaving + 0.3));
        let size = members.len() as f32;
        Self {
            size,
            sum,
            labels,
            outflow: leaving / size.max(1.0),
            reached,
            holdings,
        }
    }

    /// The last two are filled in once every cluster is known.
    fn pair(
        &self,
        holding: &Holding,
        whole_mass: f32,
        colour: usize,
        peer: &[f32],
    ) -> [f32; OF_PAIR] {
        let has_rest = whole_mass - holding.mass > 0.5;
        let to_rest = if has_rest {
            vector::cosine(&self.sum, &holding.rest)
        } else {
            0.0
        };
        let to_peer = vector::cosine(&self.sum, peer);
        // How much closer to the peers' mean the class would be with this cluster than without.
        let gain = if has_rest {
            let [own, rest] = [&self.sum, &holding.rest].map(|sum| vector::norm(sum));
            let from_rest = vector::dot(&holding.rest, peer);
            let joined = (own * own + rest * rest + 2.0 * own * rest * to_rest)
                .max(1e-6)
                .sqrt();
            (own * to_peer + from_rest) / joined - from_rest / rest.max(1e-6)
        } else {
            0.0
        };
        [
            holding.labels.ln_1p().min(3.0),
            holding.mass / (self.size + 1e-3),
            holding.mass / (whole_mass + 0.1),
            to_rest,
            self.reached[colour],
            gain,
            to_peer,
            0.0,
            0.0,
        ]
    }
}

impl Pooled {
    pub(super) fn new(
        state: &Classifier,
        level: &Clustering,
        shortlists: &[Shortlist],
        wholes: &Wholes,
        prototypes: &Prototypes,
        peers: &Placement,
    ) -> Self {
        const TO_PEER: usize = 6;
        let problem = &state.problem;
        let points = shortlists.len() as f32;

        let mut pooled = Self {
            of_cluster: Vec::new(),
            pairs: Vec::new(),
            places: vec![[0; SLOTS]; shortlists.len()],
        };
        let mut column_of_pair = Vec::new();
        let mut best_cluster = vec![0.0f32; problem.classes + 1];
        for members in level.members() {
            let mut columns: Vec<usize> = members
                .iter()
                .flat_map(|&point| shortlists[point].slots().map(|(_, column)| column))
                .collect();
            columns.sort_unstable();
            columns.dedup();
            let first = pooled.pairs.len();
            for &point in &members {
                for (slot, column) in shortlists[point].slots() {
                    pooled.places[point][slot] =
                        (first + columns.partition_point(|&other| other < column)) as u32;
                }
            }
            column_of_pair.extend_from_slice(&columns);
            let cluster = Cluster::new(state, level, &members, columns, wholes, &prototypes.points);
            let mut best_peers = [0.0f32; 2];
            let mut best_taught = 0.0f32;
            for holding in &cluster.holdings {
                let column = holding.column;
                let pair = cluster.pair(
                    holding,
                    wholes.masses[column],
                    state.colours.of(column),
                    prototypes.peers.row(column),
                );
                let to_peer = pair[TO_PEER];
                best_cluster[column] = best_cluster[column].max(to_peer);
                best_peers = [
                    best_peers[0].max(to_peer),
                    best_peers[1].max(best_peers[0].min(to_peer)),
                ];
                best_taught = best_taught.max(to_peer * f32::from(peers.hearsay[column].is_taught));
                pooled.pairs.push(pair);
            }
            for pair in &mut pooled.pairs[first..] {
                pair[TO_PEER + 1] =
                    pair[TO_PEER] - best_peers[usize::from(pair[TO_PEER] >= best_peers[0])];
            }
            pooled.of_cluster.push([
                (cluster.size * (problem.classes + 1) as f32 / points + 0.03).ln(),
                (cluster.size * problem.rows_each).ln_1p(),
                vector::norm(&cluster.sum) / cluster.size.max(1.0),
                (cluster.outflow + 0.005).ln(),
                cluster.labels.ln_1p().min(3.0),
                (cluster.size * state.labels.rate + 0.1).ln().min(3.0),
                best_taught,
            ]);
        }
        for (pair, column) in pooled.pairs.iter_mut().zip(column_of_pair) {
            pair[TO_PEER + 2] = pair[TO_PEER] - best_cluster[column];
        }
        pooled
    }

    /// The measures of the point's cluster and the class in this slot.
    pub(super) fn pair(&self, point: usize, slot: usize) -> &[f32; OF_PAIR] {
        &self.pairs[self.places[point][slot] as usize]
    }
}
