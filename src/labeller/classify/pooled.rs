//! The measures of whole clusters: each against each class, each by itself, and all together.

use super::Placement;
use super::holdings::{Cluster, Relation, Wholes};
use super::shortlist::SLOTS;
use crate::math::{Clustering, vector};

/// The measures of a cluster and a class.
pub(super) const OF_PAIR: usize = Relation::OTHERS + 5;
/// The measures of a cluster.
const OF_CLUSTER: usize = 8;
/// The measures of all the clusters together.
const OF_SITE: usize = 4;

/// One clustering's measures.
pub(super) struct Pooled {
    pub of_cluster: Vec<[f32; OF_CLUSTER]>,
    /// The shares of the points in clusters with no label, and with no peer's mean either; and their clusters' usual
    /// outflow and nearness to such a mean.
    pub of_site: [f32; OF_SITE],
    /// For each column, the cosine between the peers' mean and the nearest cluster.
    pub landings: Vec<f32>,
    pairs: Vec<[f32; OF_PAIR]>,
    /// For each point and slot, its place among the pairs.
    places: Vec<[u32; SLOTS]>,
}

/// The two largest of some cosines.
#[derive(Clone, Copy, Default)]
struct Leaders([f32; 2]);

impl Leaders {
    fn admit(&mut self, value: f32) {
        let [first, second] = self.0;
        self.0 = [first.max(value), second.max(first.min(value))];
    }

    /// One of them, less the largest of the others.
    fn margin(self, value: f32) -> f32 {
        value - self.0[usize::from(value >= self.0[0])]
    }
}

impl Pooled {
    pub(super) fn new(level: &Clustering, wholes: &Wholes, peers: &Placement) -> Self {
        let columns = wholes.state.problem.classes + 1;
        let mut pooled = Self {
            of_cluster: Vec::new(),
            of_site: [0.0; OF_SITE],
            landings: Vec::new(),
            pairs: Vec::new(),
            places: vec![[0; SLOTS]; wholes.shortlists.len()],
        };
        let mut places = vec![0; columns];
        let mut pairs = 0;
        let mut clusters = Vec::new();
        let mut best_clusters = vec![Leaders::default(); columns];
        for members in level.members() {
            let mut cluster = Cluster::new(wholes, level, &members, &mut places);
            for &point in &members {
                for (slot, column) in wholes.shortlists[point].slots() {
                    pooled.places[point][slot] = (pairs + places[column]) as u32;
                }
            }
            let relations: Vec<(usize, Relation)> = std::mem::take(&mut cluster.holdings)
                .into_iter()
                .map(|holding| (holding.column, cluster.relation(&holding, wholes)))
                .collect();
            for (column, relation) in &relations {
                best_clusters[*column].admit(relation.to_peer);
            }
            pairs += relations.len();
            clusters.push((cluster, relations));
        }
        for (cluster, relations) in &clusters {
            pooled.add(cluster, relations, &best_clusters, wholes, peers);
        }
        pooled.landings = best_clusters.iter().map(|best| best.0[0]).collect();
        pooled
    }

    /// Adds a cluster's measures. `best_clusters` has, for each column, the clusters that are nearest to the peers' mean.
    fn add(
        &mut self,
        cluster: &Cluster,
        relations: &[(usize, Relation)],
        best_clusters: &[Leaders],
        wholes: &Wholes,
        peers: &Placement,
    ) {
        let mut best_peers = Leaders::default();
        let mut best_rests = Leaders::default();
        for (_, relation) in relations {
            best_peers.admit(relation.to_peer);
            best_rests.admit(relation.to_rest);
        }
        let mut best_taught = 0.0f32;
        // How near the cluster is to being the best for some class that a peer taught.
        let mut claim = -0.5f32;
        for &(
            column,
            Relation {
                to_rest,
                to_peer,
                others,
            },
        ) in relations
        {
            let among_clusters = best_clusters[column].margin(to_peer);
            let mut pair = [0.0; OF_PAIR];
            let (first, last) = pair.split_at_mut(Relation::OTHERS);
            first.copy_from_slice(&others);
            last.copy_from_slice(&[
                to_rest,
                best_rests.margin(to_rest),
                to_peer,
                best_peers.margin(to_peer),
                among_clusters,
            ]);
            self.pairs.push(pair);
            if peers.hearsay[column].is_taught {
                best_taught = best_taught.max(to_peer);
                claim = claim.max(among_clusters);
            }
        }
        let share = cluster.size / self.places.len() as f32;
        let outflow = (cluster.outflow + 0.005).ln();
        self.of_cluster.push([
            (share * best_clusters.len() as f32 + 0.03).ln(),
            (cluster.size * wholes.state.problem.rows_each).ln_1p(),
            vector::norm(&cluster.mean),
            outflow,
            cluster.labels.ln_1p().min(3.0),
            (cluster.size * wholes.state.labels.rate + 0.1)
                .ln()
                .min(3.0),
            best_taught,
            claim,
        ]);
        let is_unlabelled = cluster.labels == 0.0;
        let is_unclaimed = is_unlabelled && claim < -0.1;
        let parts = [
            f32::from(is_unlabelled),
            f32::from(is_unclaimed),
            outflow,
            best_taught,
        ];
        vector::add_scaled(&mut self.of_site, share, &parts);
    }

    /// The measures of the point's cluster and the class in this slot.
    pub(super) fn pair(&self, point: usize, slot: usize) -> &[f32; OF_PAIR] {
        &self.pairs[self.places[point][slot] as usize]
    }
}
