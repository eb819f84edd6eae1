//! Clusters whose count is estimated from the points.
//!
//! Merging gives clusterings of every size, and two measures choose among them. The silhouette alone cuts a long cluster
//! into round ones. Modularity alone joins small clusters and splits large ones. Their sum seldom does either.

use rayon::prelude::*;

use super::{Clustering, Matrix, Merging, Neighbours, Walk, vector};

/// The most clusters that are tried.
const MOST: usize = 200;
/// The fewest points in the average cluster, and so in all if there are to be two.
const FEWEST: usize = 4;
/// Modularity's usual resolution of 1 finds parts in any large cluster.
const RESOLUTION: f32 = 0.3;
/// Two clusters run into each other if the middle between them is this share as crowded as the emptier centre.
const CROWDED: f32 = 0.8;

/// Clusters of unit vectors. There is one only, if no gap parts the points.
pub(crate) fn natural_clusters(points: &Matrix) -> Clustering {
    let whole = Clustering {
        of_point: vec![0; points.rows()],
        count: 1,
    };
    if points.rows() < 2 * FEWEST {
        return whole;
    }
    let neighbours = (points.rows() / 8).clamp(3, 12);
    let walk = Walk::over(&Neighbours::within(points, neighbours).0, neighbours);
    let smooth = walk.smooth(points, 0.75, 2).normalised();
    let mut levels = by_traffic(&walk);
    levels.extend(by_likeness(
        &levels[0].clone().tidied(&smooth, &walk).without_empty(),
        &smooth,
    ));
    let tidied: Vec<Clustering> = (levels.into_par_iter())
        .map(|level| level.tidied(&smooth, &walk).without_empty())
        .filter(|level| level.count > 1)
        .collect();
    let merits: Vec<f32> = (tidied.par_iter())
        .map(|level| silhouette(level, points) + modularity(level, &walk))
        .collect();
    if vector::max(&merits) <= modularity(&whole, &walk) {
        return whole;
    }
    let best = &tidied[vector::argmax(&merits)];
    if is_one_lump(best, points) {
        whole
    } else {
        best.clone()
    }
}

/// The number of clusters that is tried after `count`.
fn fewer(count: usize) -> usize {
    count - count.div_ceil(8)
}

/// Ever coarser clusterings, which follow the neighbour graph along a cluster of any shape.
fn by_traffic(walk: &Walk) -> Vec<Clustering> {
    let mut merging = Merging::new(walk);
    let mut levels = Vec::new();
    let mut count = MOST.min(walk.points() / FEWEST);
    while count > 1 {
        let level = merging.merge(count, 0.0).clustering();
        let has_no_links_left = level.count > count;
        levels.push(level);
        if has_no_links_left {
            break;
        }
        count = fewer(count);
    }
    levels
}

/// The same from the `finest`, by the mean cosine between two clusters' points. Unlike the graph, that is not led astray
/// by the stray points between clusters.
fn by_likeness(finest: &Clustering, points: &Matrix) -> Vec<Clustering> {
    let sums = finest.sums(points);
    let mut totals = sums.dots(&sums);
    let mut sizes: Vec<f32> = finest
        .members()
        .iter()
        .map(|all| all.len() as f32)
        .collect();
    let mut merged_into: Vec<usize> = (0..finest.count).collect();
    let mut left = merged_into.clone();
    let mut levels = Vec::new();
    let mut wanted = fewer(finest.count);
    while left.len() > 2 {
        let mut best = (f32::MIN, [0; 2]);
        for (place, &one) in left.iter().enumerate() {
            for &other in &left[place + 1..] {
                let likeness = totals[(one, other)] / (sizes[one] * sizes[other]);
                if likeness > best.0 {
                    best = (likeness, [one, other]);
                }
            }
        }
        let [kept, gone] = best.1;
        left.retain(|&cluster| cluster != gone);
        sizes[kept] += sizes[gone];
        for &other in &left {
            totals[(kept, other)] += totals[(gone, other)];
            totals[(other, kept)] = totals[(kept, other)];
        }
        merged_into
            .iter_mut()
            .filter(|into| **into == gone)
            .for_each(|into| *into = kept);
        if left.len() == wanted {
            let level = Clustering {
                of_point: finest
                    .of_point
                    .iter()
                    .map(|&cluster| merged_into[cluster])
                    .collect(),
                count: finest.count,
            };
            levels.push(level.without_empty());
            wanted = fewer(wanted);
        }
    }
    levels
}

/// The mean silhouette (Rousseeuw, 1987) by cosine distance, for which each cluster's sum is enough.
fn silhouette(clustering: &Clustering, points: &Matrix) -> f32 {
    let members = clustering.members();
    let sizes: Vec<f32> = members.iter().map(|all| all.len() as f32).collect();
    let totals = points.dots(&clustering.sums(points));
    let of_point = |(totals, &own): (&[f32], &usize)| {
        if sizes[own] < 2.0 {
            return 0.0;
        }
        // The total includes the point's cosine with itself.
        let within = 1.0 - (totals[own] - 1.0) / (sizes[own] - 1.0);
        let others = (0..sizes.len()).filter(|&other| other != own);
        let between = others
            .map(|other| 1.0 - totals[other] / sizes[other])
            .fold(f32::MAX, f32::min);
        (between - within) / within.max(between).max(1e-6)
    };
    vector::mean(totals.iter().zip(&clustering.of_point).map(of_point))
}

/// The share of the walk's steps that stay in a cluster, less a part of the share that would by chance.
fn modularity(clustering: &Clustering, walk: &Walk) -> f32 {
    let mut volumes = vec![0.0; clustering.count];
    let mut inside = 0.0;
    for (point, &cluster) in clustering.of_point.iter().enumerate() {
        volumes[cluster] += walk.degree(point);
        for (to, chance) in walk.steps(point) {
            inside += f32::from(clustering.of_point[to] == cluster) * chance * walk.degree(point);
        }
    }
    let total: f32 = volumes.iter().sum();
    inside / total - RESOLUTION * vector::dot(&volumes, &volumes) / (total * total)
}

/// Whether every cluster can be reached from the first through clusters that run into each other. In few dimensions
/// both measures gain from cutting even one round cluster.
fn is_one_lump(clustering: &Clustering, points: &Matrix) -> bool {
    let members = clustering.members();
    let mut apart: Vec<&Vec<usize>> = members[1..].iter().collect();
    let mut frontier = vec![&members[0]];
    while let Some(one) = frontier.pop() {
        frontier.extend(apart.extract_if(.., |other| run_together(one, other, points)));
    }
    apart.is_empty()
}

/// Whether two sets of points have no gap between them, along the line through their centres.
fn run_together(one: &[usize], other: &[usize], points: &Matrix) -> bool {
    let start = points.mean_of(one.iter().copied());
    let line = vector::difference(&points.mean_of(other.iter().copied()), &start);
    let origin = vector::dot(&start, &line);
    let length = vector::dot(&line, &line).max(1e-12);
    // How many lie around the first centre, the middle, and the second centre.
    let mut crowds = [0.0f32; 3];
    for &point in one.iter().chain(other) {
        let along = (vector::dot(points.row(point), &line) - origin) / length;
        let place = (2.0 * along).round();
        if (0.0..=2.0).contains(&place) {
            crowds[place as usize] += 1.0;
        }
    }
    crowds[1] >= CROWDED * crowds[0].min(crowds[2])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::rng;

    /// Clusters of these `sizes`, far apart.
    fn blobs(sizes: &[usize], width: usize) -> (Matrix, Vec<usize>) {
        let truth = (0..sizes.len()).flat_map(|cluster| vec![cluster; sizes[cluster]]);
        let truth: Vec<usize> = truth.collect();
        let centres = Matrix::gaussian(sizes.len(), width, &mut rng(1)).normalised();
        let mut points = centres.select(truth.iter().copied());
        let noise = Matrix::gaussian(truth.len(), width, &mut rng(2));
        points.add_scaled(0.1 / (width as f32).sqrt(), &noise);
        (points.lifted(1.0), truth)
    }

    #[test]
    fn the_count_is_found_for_one_cluster_or_many_of_any_size() {
        let cases: [&[usize]; 6] = [&[1], &[7], &[300], &[6, 6, 6], &[400, 50, 15], &[20; 40]];
        for sizes in cases {
            for width in [4, 40] {
                if sizes.len() > 10 * width / 8 {
                    continue;
                }
                let (points, truth) = blobs(sizes, width);
                let found = natural_clusters(&points);
                assert_eq!(found.count, sizes.len(), "{sizes:?} in {width}");
                for members in found.members() {
                    assert!(members.iter().all(|&one| truth[one] == truth[members[0]]));
                }
            }
        }
    }
}
