//! Decides whether each cluster that stands for no class is a part of one, or unknown.

use super::graph::{ClusterGraph, is_unknown};
use super::{Classifier, odds};
use crate::Result;
use crate::labeller::Grain;
use crate::labeller::guidance::Hints;
use crate::math::{Matrix, solve_positive, vector};

/// The chance that the walk between clusters takes another step.
const STAMINA: f32 = 0.97;

/// For a walk that leaves each cluster: the chance that the first labelled cluster it meets has each column's label.
fn arrivals(graph: &ClusterGraph, classes: usize) -> Result<Matrix> {
    let totals: Vec<f32> = graph.traffic.iter().map(|row| row.iter().sum()).collect();
    let is_owned_by = |cluster: usize, column| {
        graph.owners[cluster].is_some_and(|label| label.column(classes) == column)
    };
    let mut reached = Matrix::from_fn(totals.len(), classes + 1, |cluster, column| {
        f32::from(is_owned_by(cluster, column))
    });
    let free: Vec<usize> = graph
        .clusters()
        .filter(|&cluster| graph.owners[cluster].is_none())
        .collect();
    let system = Matrix::from_fn(free.len(), free.len(), |a, b| {
        f32::from(a == b) * totals[free[a]] - STAMINA * graph.traffic[(free[a], free[b])]
    });
    let solved = solve_positive(
        &system,
        0.0,
        &graph
            .traffic
            .select(free.iter().copied())
            .times(&reached)
            .scaled(STAMINA),
    )?;
    free.iter()
        .zip(solved.iter())
        .for_each(|(&cluster, row)| reached.row_mut(cluster).copy_from_slice(row));
    let leave = Matrix::from_fn(totals.len(), totals.len(), |from, to| {
        f32::from(from != to) * STAMINA * graph.traffic[(from, to)]
            / (totals[from] - STAMINA * graph.traffic[(from, from)])
    });
    Ok(leave.times(&reached))
}

/// What the data as a whole says: the more of it is unknown, the more likely it is that one more cluster is.
fn prior(graph: &ClusterGraph, arrivals: &Matrix, base: &Classifier) -> f32 {
    let classes = arrivals.cols() - 1;
    let share = |counted: &dyn Fn(usize) -> f32| {
        graph
            .clusters()
            .map(|cluster| graph.sizes[cluster] * counted(cluster))
            .sum::<f32>()
            / graph.points()
    };
    let out_of_reach = |cluster: usize| {
        f32::from(graph.owners[cluster].is_none())
            * (1.0 - arrivals.row(cluster)[..classes].iter().sum::<f32>())
    };
    odds([
        (-8.24, share(&out_of_reach)),
        (
            -2.50,
            share(&|cluster| f32::from(is_unknown(graph.owners[cluster]))),
        ),
        (
            -0.44,
            f32::from(graph.votes.iter().any(|votes| votes[classes] > 0.0)),
        ),
        // Many clusters to a class, or labels of one class that lie apart, mean that classes come in several parts.
        (2.26, (graph.sizes.len() as f32 / classes as f32).ln()),
        (-2.98, base.same_label_cosine),
        (-0.90, f32::from(base.grain == Grain::Cells)),
        (5.78, 1.0),
    ])
}

/// How much closer to the peer's mean of `class` its `anchor` would be if it took in `cluster`.
fn gain_towards_peer(graph: &ClusterGraph, cluster: usize, (class, anchor): (usize, usize)) -> f32 {
    let a = graph.lengths[cluster];
    let b = graph.lengths[anchor];
    let length = (a * a + b * b + 2.0 * a * b * graph.cosines[(cluster, anchor)])
        .max(1e-6)
        .sqrt();
    (a * graph.to_peer[(cluster, class)] + b * graph.to_peer[(anchor, class)]) / length
        - graph.to_peer[(anchor, class)]
}

/// Each cluster's probability of each class, and last of being unknown. A class is here with its `presence`.
pub(super) fn label_clusters(
    graph: &ClusterGraph,
    hints: &Hints,
    base: &Classifier,
    presence: &[f32],
) -> Result<Matrix> {
    let classes = presence.len();
    let anchors = graph.anchors();
    let arrivals = arrivals(graph, classes)?;
    let prior = prior(graph, &arrivals, base);
    let best_match = graph.best_match(hints);
    let usual_size =
        vector::median(anchors.iter().map(|&(_, anchor)| graph.sizes[anchor])).unwrap_or(1.0);
    let votes = |cluster: usize, column: usize| graph.votes[(cluster, column)].min(3.0).sqrt();
    let mut result = Matrix::zeros(graph.sizes.len(), classes + 1);
    for (cluster, chances) in result.iter_mut().enumerate() {
        if let Some(class) = graph.owners[cluster].and_then(|label| label.class()) {
            chances[class] = 1.0;
        } else {
            // A large, tight cluster that leads to labelled unknowns is a thing of its own.
            let of_cluster = odds([
                (-0.77, graph.sizes[cluster].ln()),
                (-2.99, graph.lengths[cluster] / graph.sizes[cluster]),
                (-1.05, arrivals[(cluster, classes)]),
                (-1.17, votes(cluster, classes)),
                (-1.41, f32::from(is_unknown(graph.owners[cluster]))),
                (1.36, graph.closest(cluster, |_| true)),
            ]);
            let outflow =
                graph.traffic.row(cluster).iter().sum::<f32>() - graph.traffic[(cluster, cluster)];
            for &(class, anchor) in &anchors {
                let has_mean = f32::from(hints.has_mean[class]);
                let of_pair = odds([
                    (2.05, graph.cosines[(cluster, anchor)]),
                    (0.49, (arrivals[(cluster, class)].max(0.0) + 0.01).ln()),
                    (3.17, graph.traffic[(cluster, anchor)] / (outflow + 1.0)),
                    (2.73, votes(cluster, class)),
                    (
                        1.14,
                        has_mean * (graph.to_peer[(cluster, class)] / best_match - 0.5),
                    ),
                    (
                        5.47,
                        has_mean * gain_towards_peer(graph, cluster, (class, anchor)),
                    ),
                    // An anchor that is small, or has no label of its own, is more likely to lack a part.
                    (-0.69, (graph.sizes[anchor] / usual_size).ln().max(-1.5)),
                    (-1.01, f32::from(graph.votes[(anchor, class)] > 0.0)),
                ]);
                chances[class] = prior * of_cluster * of_pair;
            }
            chances[classes] = 1.0;
            vector::to_shares(chances);
        }
        for class in 0..classes {
            chances[classes] += chances[class] * (1.0 - presence[class]);
            chances[class] *= presence[class];
        }
    }
    Ok(result)
}
