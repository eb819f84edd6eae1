//! Finds the cluster of each class that only the peer labelled, and the chance that the class is here at all.

use super::graph::{ClusterGraph, is_class, is_unknown};
use super::odds;
use crate::Result;
use crate::labeller::guidance::Hints;
use crate::math::{Matrix, solve_positive, vector};
use crate::names::Label;

/// A class whose odds of being here are lower than this gets no cluster.
const LEAST_ODDS: f32 = 0.3;
const RIDGE: f32 = 0.5;

/// Where the peer's means would lie at this site, by kernel ridge regression on the `shared` classes' clusters.
fn transferred(graph: &ClusterGraph, hints: &Hints, shared: &[(usize, usize)]) -> Result<Matrix> {
    let theirs = hints.means.select(shared.iter().map(|&(class, _)| class));
    let mut shifts = graph
        .centres
        .select(shared.iter().map(|&(_, cluster)| cluster));
    shifts.add_scaled(-1.0, &theirs);
    let mut moved =
        hints
            .means
            .dots(&theirs)
            .times(&solve_positive(&theirs.dots(&theirs), RIDGE, &shifts)?);
    moved.add_scaled(1.0, &hints.means);
    Ok(moved.normalised())
}

/// The cosine that a class's cluster usually has with the peer's mean of it.
fn usual_match(graph: &ClusterGraph, hints: &Hints, shared: &[(usize, usize)]) -> f32 {
    let known: f32 = shared
        .iter()
        .map(|&(class, cluster)| graph.to_peer[(cluster, class)])
        .sum();
    (known + graph.best_match(hints)) / (shared.len() + 1) as f32
}

/// What the peer's distance said of an earlier guess at `class`, in so far as `centre` resembles that guess.
fn doubt(hints: &Hints, class: usize, centre: &[f32]) -> f32 {
    let probes = hints
        .probes
        .iter()
        .rev()
        .filter(|probe| probe.class == class);
    let nearest = probes
        .map(|probe| (vector::dot(&probe.direction, centre), probe.doubt))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map_or(0.0, |(cosine, doubt)| {
        doubt * ((cosine - 0.5) / 0.3).clamp(0.0, 1.0)
    })
}

/// Gives clusters to the peer's classes, the surest first, and returns each class's chance of being here.
pub(super) fn claim_clusters(graph: &mut ClusterGraph, hints: &Hints) -> Result<Vec<f32>> {
    let shared: Vec<(usize, usize)> = graph
        .anchors()
        .into_iter()
        .filter(|&(class, _)| hints.has_mean[class])
        .collect();
    let wanted: Vec<usize> = hints
        .taught()
        .filter(|class| shared.iter().all(|(other, _)| other != class))
        .collect();
    let free: Vec<usize> = graph
        .clusters()
        .filter(|&cluster| graph.owners[cluster].is_none())
        .collect();
    let to_moved = graph.centres.dots(&transferred(graph, hints, &shared)?);
    let usual = usual_match(graph, hints, &shared);
    let mean_size = graph.points() / graph.sizes.len() as f32;

    let mut table = Matrix::zeros(wanted.len(), free.len());
    for (column, &cluster) in free.iter().enumerate() {
        // A cluster that is small, close to a labelled one or holds a label is more likely a part of something else.
        let of_cluster = odds([
            (0.79, (graph.sizes[cluster] / mean_size).ln().max(-1.5)),
            (-3.48, graph.closest(cluster, is_class)),
            (-1.73, graph.closest(cluster, is_unknown)),
            (-1.62, graph.votes.row(cluster).iter().sum::<f32>().min(1.0)),
            (-4.18, usual),
            (-3.21, 1.0),
        ]);
        let best_two = vector::largest(graph.to_peer.row(cluster), 2);
        for (row, &class) in wanted.iter().enumerate() {
            let cosine = graph.to_peer[(cluster, class)];
            let rival = best_two
                .iter()
                .find(|&&other| other != class)
                .map_or(0.0, |&other| graph.to_peer[(cluster, other)].max(0.0));
            table[(row, column)] = of_cluster
                * odds([
                    (7.02, cosine),
                    (-1.40, graph.to_peer_unbalanced[(cluster, class)]),
                    (3.70, (cosine - rival).min(0.3)),
                    (8.82, to_moved[(cluster, class)] - cosine),
                    // Rows of a class widen the subspace towards its mean, so little of an absent one's lies in it.
                    (5.05, vector::norm(hints.coordinates.row(class))),
                    (-2.51, doubt(hints, class, graph.centres.row(cluster))),
                ]);
        }
    }
    let mut presence = vec![1.0; hints.has_mean.len()];
    for (&class, row) in wanted.iter().zip(table.iter_mut()) {
        let total: f32 = row.iter().sum();
        presence[class] = total / (1.0 + total);
        vector::scale(
            row,
            if total > LEAST_ODDS {
                1.0 / (1.0 + total)
            } else {
                0.0
            },
        );
    }
    while vector::max(table.values()) > 0.1 {
        let place = vector::argmax(table.values());
        let row = place / free.len();
        let column = place % free.len();
        graph.owners[free[column]] = Some(Label::Class(wanted[row]));
        table.row_mut(row).fill(0.0);
        table.iter_mut().for_each(|chances| chances[column] = 0.0);
    }
    Ok(presence)
}
