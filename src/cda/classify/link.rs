//! Decides whether each cluster that stands for no class is part of one, or unknown.

use super::graph::{ClusterGraph, is_class, is_unknown};
use crate::Result;
use crate::cda::evidence::Hints;
use crate::knob::k;
use crate::math::{Matrix, solve_positive, vector};

/// For a walk that leaves each cluster and tires a little at each step: the chance that the first other
/// cluster with a label that it meets has the label of each column.
fn arrivals(graph: &ClusterGraph, columns: usize) -> Result<Matrix> {
    let stamina = k("al", 0.97);
    let (count, total) = (graph.sizes.len(), |cluster: usize| graph.traffic.row(cluster).iter().sum::<f32>());
    let mut reached = Matrix::from_fn(count, columns, |cluster, column| {
        f32::from(graph.owners[cluster].map(|label| label.column(columns - 1)) == Some(column))
    });
    let free: Vec<usize> = graph.clusters().filter(|&cluster| graph.owners[cluster].is_none()).collect();
    let system = Matrix::from_fn(free.len(), free.len(), |a, b| {
        (if a == b { total(free[a]) } else { 0.0 }) - stamina * graph.traffic[(free[a], free[b])]
    });
    let solved =
        solve_positive(&system, 0.0, &graph.traffic.select(free.iter().copied()).times(&reached).scaled(stamina))?;
    free.iter().zip(solved.iter()).for_each(|(&cluster, row)| reached.row_mut(cluster).copy_from_slice(row));
    let leave = Matrix::from_fn(count, count, |from, to| {
        if from == to {
            0.0
        } else {
            stamina * graph.traffic[(from, to)] / (total(from) - stamina * graph.traffic[(from, from)])
        }
    });
    Ok(leave.times(&reached))
}

/// Each cluster's probability of each class, and last of being unknown.
pub(super) fn label_clusters(graph: &ClusterGraph, hints: &Hints) -> Result<Matrix> {
    let classes = hints.has_mean.len();
    let anchors: Vec<(usize, usize)> = (0..classes).filter_map(|class| Some((class, graph.anchor(class)?))).collect();
    let arrivals = arrivals(graph, classes + 1)?;
    let points: f32 = graph.sizes.iter().sum();
    let mass = |counted: &dyn Fn(usize) -> f32| {
        graph.clusters().map(|cluster| graph.sizes[cluster] * counted(cluster)).sum::<f32>() / points
    };
    let usual_size = vector::median(anchors.iter().map(|&(_, anchor)| graph.sizes[anchor])).unwrap_or(1.0);
    let sep = vector::median(anchors.iter().map(|&(_, a)| 1.0 - graph.closest(a, |o| o.is_some()))).unwrap_or(1.0);
    let spread = (1.02 - mass(&|c| vector::norm(graph.sums.row(c)) / graph.sizes[c]).powi(2)).ln();
    let dense = (mass(&|c| graph.outflow(c, |_| true) / graph.sizes[c]) + 0.01).ln();
    let ubest = mass(&|c| f32::from(is_unknown(graph.owners[c])));
    let far =
        mass(&|c| if graph.owners[c].is_none() { 1.0 - arrivals.row(c)[..classes].iter().sum::<f32>() } else { 0.0 });
    let un: Vec<usize> = graph.clusters().filter(|&c| is_unknown(graph.owners[c])).collect();
    let uv: f32 = graph.clusters().map(|c| graph.votes[(c, classes)]).sum();
    let cover = un.iter().map(|&c| graph.closest(c, is_unknown) - graph.closest(c, is_class)).sum::<f32>()
        / (un.len() as f32 + 1.0);
    let cover2 = un
        .iter()
        .map(|&c| {
            let v = graph.votes[(c, classes)];
            if v > 1.0 { v } else { graph.outflow(c, is_unknown) / (graph.outflow(c, |_| true) + 0.5) }
        })
        .sum::<f32>()
        / (uv + 2.0);
    let typ = vector::median(
        (0..classes)
            .filter(|&c| hints.has_mean[c])
            .map(|class| graph.clusters().map(|c| graph.to_peer[(c, class)]).fold(0.1, f32::max)),
    )
    .unwrap_or(1.0);
    let weights = crate::knob::w(
        "L",
        31,
        &[
            (0, 1.4),
            (1, 0.84),
            (2, -1.07),
            (3, 1.04),
            (4, 0.9),
            (5, 3.7),
            (6, -0.84),
            (7, -1.74),
            (8, -2.6),
            (9, 1.5),
            (10, -3.0),
            (11, 2.0),
            (13, -2.4),
            (14, 1.83),
            (15, -3.2),
            (16, -2.5),
            (17, -2.9),
            (18, -0.87),
            (30, 6.5),
        ],
    );
    let mut result = Matrix::zeros(graph.sizes.len(), classes + 1);
    for (cluster, odds) in result.iter_mut().enumerate() {
        if let Some(class) = graph.owners[cluster].and_then(|label| label.class()) {
            odds[class] = 1.0;
            continue;
        }
        let (out, n) = (graph.outflow(cluster, |_| true), graph.sizes[cluster]);
        let (rival, ucos) = (graph.closest(cluster, |_| true), graph.closest(cluster, is_unknown));
        let bestp = vector::max(graph.to_peer.row(cluster));
        let time = 1.0 - arrivals.row(cluster).iter().sum::<f32>();
        let mut log = Vec::new();
        for &(class, anchor) in &anchors {
            let cosine = graph.cosines[(cluster, anchor)];
            let hs = f32::from(hints.has_mean[class]);
            let (a, b) = (vector::norm(graph.sums.row(cluster)), vector::norm(graph.sums.row(anchor)));
            let merged = (a * graph.to_peer[(cluster, class)] + b * graph.to_peer[(anchor, class)])
                / (a * a + b * b + 2.0 * a * b * cosine).max(1e-6).sqrt();
            let loc = f32::from(graph.votes[(anchor, class)] > 0.0);
            let f = vec![
                (arrivals[(cluster, class)].max(0.0) + 0.01).ln(),
                cosine,
                ((1.02 - cosine) / (sep + 0.02)).ln(),
                graph.traffic[(cluster, anchor)] / (out + 1.0),
                hs * (graph.to_peer[(cluster, class)] / typ - 0.5),
                hs * (merged - graph.to_peer[(anchor, class)]),
                (graph.sizes[anchor] / usual_size).ln(),
                arrivals[(cluster, classes)],
                time,
                graph.votes[(cluster, class)].min(3.0).sqrt(),
                graph.votes[(cluster, classes)].min(3.0).sqrt(),
                cover,
                cover2,
                graph.same,
                dense,
                spread,
                far,
                ubest,
                loc,
                graph.cells,
                (n / usual_size).ln(),
                cosine - rival,
                ucos,
                hs * (graph.to_peer[(cluster, class)] - bestp),
                (graph.sizes.len() as f32 / classes as f32).ln(),
                f32::from(uv > 0.0),
                f32::from(graph.owners[cluster].is_some()),
                (graph.votes.row(cluster)[..classes].iter().sum::<f32>() - graph.votes[(cluster, class)]).min(1.0),
                n.ln(),
                a / n,
                1.0,
            ];
            odds[class] = vector::dot(&f, &weights).min(40.0).exp();
            if let Some(t) = &graph.truth {
                log.push((t[cluster] == class, f));
            }
        }
        crate::knob::log(1.0 + 2.0 * graph.cells, n / points, log);
        odds[classes] = 1.0;
        vector::to_shares(odds);
    }
    Ok(result)
}
