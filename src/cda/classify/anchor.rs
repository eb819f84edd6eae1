//! Finds the cluster of each class that only the peer labelled, or finds the class absent.

use super::graph::{ClusterGraph, is_class, is_unknown};
use crate::Result;
use crate::cda::evidence::Hints;
use crate::knob::k;
use crate::math::{Matrix, solve_positive, vector};
use crate::names::Label;

/// Where the peer's means would lie at this site, by kernel ridge regression on the classes that both labelled.
fn transferred(graph: &ClusterGraph, hints: &Hints) -> Result<Matrix> {
    let shared = (0..hints.has_mean.len()).filter(|&class| hints.has_mean[class]);
    let (classes, anchors): (Vec<usize>, Vec<usize>) =
        shared.filter_map(|class| Some((class, graph.anchor(class)?))).unzip();
    let (theirs, mut shifts) = (hints.means.select(classes), graph.centres.select(anchors));
    shifts.add_scaled(-1.0, &theirs);
    let mut moved = hints.means.dots(&theirs).times(&solve_positive(&theirs.dots(&theirs), k("ridge", 0.5), &shifts)?);
    moved.add_scaled(1.0, &hints.means);
    Ok(moved.normalised())
}

pub(super) fn claim_clusters(graph: &mut ClusterGraph, hints: &Hints) -> Result<()> {
    let classes = hints.has_mean.len();
    let wanted: Vec<usize> =
        (0..classes).filter(|&class| hints.has_mean[class] && graph.anchor(class).is_none()).collect();
    let free: Vec<usize> = graph.clusters().filter(|&cluster| graph.owners[cluster].is_none()).collect();
    let to_moved = graph.centres.dots(&transferred(graph, hints)?);
    let mean_size = graph.sizes.iter().sum::<f32>() / graph.sizes.len() as f32;
    let weights = crate::knob::w(
        "A",
        17,
        &[(0, 5.2), (1, 3.9), (2, 2.9), (3, 8.2), (4, 0.4), (5, -4.0), (6, -1.6), (7, -7.0), (16, -0.6)],
    );
    let best = |m: &Matrix, class: usize| graph.clusters().map(|c| m[(c, class)]).fold(-1.0, f32::max);
    let typr = vector::median((0..classes).filter(|&c| hints.has_mean[c]).map(|c| best(&graph.to_peer_unbalanced, c)))
        .unwrap_or(1.0);
    let per: Vec<[f32; 3]> = graph
        .clusters()
        .map(|c| {
            [graph.closest(c, is_class), graph.closest(c, is_unknown), graph.outflow(c, is_unknown) / graph.sizes[c]]
        })
        .collect();
    let mut odds = Matrix::zeros(wanted.len(), free.len());
    for (&class, odds) in wanted.iter().zip(odds.iter_mut()) {
        let top = best(&graph.to_peer, class);
        let mut log = Vec::new();
        for (&cluster, odds) in free.iter().zip(odds.iter_mut()) {
            let cosine = graph.to_peer[(cluster, class)];
            let rival = (0..classes)
                .filter(|&other| other != class)
                .map(|other| graph.to_peer[(cluster, other)])
                .fold(0.0, f32::max);
            let probe = hints
                .probes
                .iter()
                .rev()
                .filter(|p| p.class == class)
                .map(|p| (vector::dot(&p.direction, graph.centres.row(cluster)), p.doubt))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            let near = probe.map_or(0.0, |p| ((p.0 - 0.5) / 0.3).clamp(0.0, 1.0));
            let f = vec![
                graph.to_peer_unbalanced[(cluster, class)],
                (cosine - rival).min(0.3),
                cosine - top,
                to_moved[(cluster, class)] - cosine,
                (graph.sizes[cluster] / mean_size).ln(),
                per[cluster][0],
                per[cluster][1],
                per[cluster][2],
                near * probe.map_or(0.0, |p| p.1),
                near,
                typr,
                cosine,
                graph.cells,
                vector::norm(hints.coordinates.row(class)),
                graph.votes.row(cluster).iter().sum::<f32>().min(1.0),
                vector::norm(graph.sums.row(cluster)) / graph.sizes[cluster],
                1.0,
            ];
            *odds = vector::dot(&f, &weights).exp();
            if let Some(t) = &graph.truth {
                log.push((t[cluster] == class, f));
            }
        }
        crate::knob::log(0.0 + 2.0 * graph.cells, 1.0, log);
        let total: f32 = odds.iter().sum();
        vector::scale(odds, if total > k("pth", 1.0) { 1.0 / (1.0 + total) } else { 0.0 });
    }
    while vector::max(odds.values()) > 0.1 {
        let place = vector::argmax(odds.values());
        let (class, cluster) = (place / free.len(), place % free.len());
        graph.owners[free[cluster]] = Some(Label::Class(wanted[class]));
        odds.row_mut(class).fill(0.0);
        odds.iter_mut().for_each(|odds| odds[cluster] = 0.0);
    }
    Ok(())
}
