//! Cuts the neighbour graph into clusters of several sizes, by merging the pairs that most of the walk passes between.

use super::{Matrix, Walk, vector};

/// Points in clusters.
#[derive(Clone)]
pub(crate) struct Clustering {
    pub of_point: Vec<usize>,
    pub count: usize,
}

impl Clustering {
    /// The sum of each cluster's `points`.
    pub(crate) fn sums(&self, points: &Matrix) -> Matrix {
        let mut sums = Matrix::zeros(self.count, points.cols());
        for (&cluster, point) in self.of_point.iter().zip(points.iter()) {
            vector::add_scaled(sums.row_mut(cluster), 1.0, point);
        }
        sums
    }

    /// The points of each cluster.
    pub(crate) fn members(&self) -> Vec<Vec<usize>> {
        vector::members(self.of_point.iter().copied(), self.count)
    }

    /// The same clusters, numbered without those that have no point.
    pub(super) fn without_empty(mut self) -> Self {
        let mut used = self.of_point.clone();
        used.sort_unstable();
        used.dedup();
        for cluster in &mut self.of_point {
            *cluster = used.partition_point(|other| other < cluster);
        }
        self.count = used.len();
        self
    }

    /// Two steps of k-means, in which a point may move to the cluster of a neighbour. Merging leaves ragged borders.
    pub(crate) fn tidied(mut self, points: &Matrix, walk: &Walk) -> Self {
        for _ in 0..2 {
            let centres = self.sums(points).normalised();
            let mut tried = Vec::new();
            let mut moved = self.of_point.clone();
            for (point, best) in moved.iter_mut().enumerate() {
                tried.clear();
                tried.extend(
                    walk.steps(point)
                        .map(|(to, _)| self.of_point[to])
                        .filter(|cluster| cluster != best),
                );
                if tried.is_empty() {
                    continue;
                }
                tried.sort_unstable();
                tried.dedup();
                let mut highest = vector::dot(points.row(point), centres.row(*best));
                for &cluster in &tried {
                    let similarity = vector::dot(points.row(point), centres.row(cluster));
                    if similarity > highest {
                        highest = similarity;
                        *best = cluster;
                    }
                }
            }
            self.of_point = moved;
        }
        self
    }
}

#[derive(Clone, Copy)]
struct Bond {
    ends: [u32; 2],
    weight: f32,
}

/// Clusters that are being merged, and the weight of the edges between them.
#[derive(Clone)]
pub(crate) struct Merging {
    of_point: Vec<usize>,
    /// The weight of all the edges at each cluster's points.
    volumes: Vec<f32>,
    links: Vec<Bond>,
}

impl Merging {
    /// Each point by itself.
    pub(crate) fn new(walk: &Walk) -> Self {
        let mut links = Vec::new();
        for point in 0..walk.points() {
            for (to, chance) in walk.steps(point).filter(|&(to, _)| to > point) {
                links.push(Bond {
                    ends: [point as u32, to as u32],
                    weight: chance * walk.degree(point),
                });
            }
        }
        let volumes = (0..walk.points()).map(|point| walk.degree(point)).collect();
        Self {
            of_point: (0..walk.points()).collect(),
            volumes,
            links,
        }
    }

    pub(crate) fn clustering(&self) -> Clustering {
        Clustering {
            of_point: self.of_point.clone(),
            count: self.volumes.len(),
        }
    }

    /// Merges until there are `count` clusters, or no two are joined by this `share` of the smaller one's edges.
    pub(crate) fn merge(&mut self, count: usize, share: f32) -> &mut Self {
        while self.volumes.len() > count {
            let pairs = self.best_pairs(share, self.volumes.len() - count);
            if pairs.is_empty() {
                break;
            }
            self.contract(&pairs);
        }
        self
    }

    /// At most `most` disjoint pairs, among those whose link is strongest for their sizes.
    fn best_pairs(&self, share: f32, most: usize) -> Vec<[usize; 2]> {
        let mut best = vec![(0.0, [0; 2]); self.volumes.len()];
        for link in &self.links {
            let ends = link.ends.map(|end| end as usize);
            let [one, other] = ends.map(|end| self.volumes[end]);
            if link.weight < share * one.min(other) {
                continue;
            }
            // This is the traffic between the two, against what clusters of their sizes would have by chance.
            let strength = link.weight / (one * other);
            for end in ends {
                if strength > best[end].0 {
                    best[end] = (strength, ends);
                }
            }
        }
        best.retain(|&(strength, _)| strength > 0.0);
        best.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        // The weaker half waits, as a merge nearby may give it a better partner.
        best.truncate(best.len().div_ceil(2));
        let mut is_paired = vec![false; self.volumes.len()];
        let mut pairs = Vec::new();
        for (_, [one, other]) in best {
            if pairs.len() < most && !is_paired[one] && !is_paired[other] {
                is_paired[one] = true;
                is_paired[other] = true;
                pairs.push([one, other]);
            }
        }
        pairs
    }

    /// Merges each of `pairs`, whose first cluster has the lower number.
    fn contract(&mut self, pairs: &[[usize; 2]]) {
        let mut partner = vec![None; self.volumes.len()];
        for &[lower, higher] in pairs {
            partner[higher] = Some(lower);
        }
        let mut numbers: Vec<usize> = Vec::with_capacity(partner.len());
        let mut volumes = Vec::new();
        for (&volume, partner) in self.volumes.iter().zip(partner) {
            let number = partner.map_or(volumes.len(), |lower| numbers[lower]);
            volumes.resize(volumes.len().max(number + 1), 0.0);
            volumes[number] += volume;
            numbers.push(number);
        }
        self.volumes = volumes;
        self.of_point
            .iter_mut()
            .for_each(|cluster| *cluster = numbers[*cluster]);
        for link in &mut self.links {
            let [one, other] = link.ends.map(|end| numbers[end as usize] as u32);
            link.ends = [one.min(other), one.max(other)];
        }
        self.links.retain(|link| link.ends[0] != link.ends[1]);
        self.links
            .sort_by_key(|link| u64::from(link.ends[0]) << 32 | u64::from(link.ends[1]));
        self.links.dedup_by(|later, kept| {
            let is_same = later.ends == kept.ends;
            kept.weight += if is_same { later.weight } else { 0.0 };
            is_same
        });
    }
}
