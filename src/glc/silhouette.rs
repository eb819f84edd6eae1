//! The number of classes in the target, estimated by the silhouette criterion (Section 3.4).

use tch::{Kind, Tensor};

use super::kmeans;
use super::tensor::{Random, index, sample};
use super::tsne::on_a_plane;
use crate::error::Result;
use crate::torch::{to_matrix, to_tensor};

/// The paper's candidates, as multiples of the source's class count.
const MULTIPLES: [f64; 5] = [1.0 / 3.0, 0.5, 1.0, 2.0, 3.0];
/// The criterion compares pairs of rows, so it sees a sample of this many for each source class.
const ROWS_PER_CLASS: usize = 100;
const MOST_ROWS: usize = 5000;
/// The best of this many k-means is taken, as scikit-learn did for the authors.
const STARTS: i64 = 10;
const BLOCK_ROWS: i64 = 256;
const KMEANS_ROUNDS: usize = 15;

/// The candidate count whose clustering of the unit-length `rows` has the highest mean silhouette. As in the authors'
/// code, the rows are first mapped to two dimensions, where clusters stand apart.
pub(crate) fn estimate_classes(
    rows: &Tensor,
    source_classes: i64,
    random: &mut Random,
) -> Result<i64> {
    let most = (ROWS_PER_CLASS * source_classes as usize).min(MOST_ROWS);
    let chosen = sample(rows.size()[0] as usize, most, random);
    let count = chosen.len() as i64;
    let plane = on_a_plane(&to_matrix(
        &rows.index_select(0, &index(&chosen, rows.device())),
    ))?;
    // On a small patch of a sphere, angles are nearly the plane's distances, so clustering by cosine serves.
    let radius = plane
        .values()
        .iter()
        .fold(1e-9, |most, value| value.abs().max(most));
    let points = to_tensor(plane.lifted(5.0 * radius).values(), 3, rows.device());
    let everyone = Tensor::ones([STARTS, count], (Kind::Float, rows.device()));
    let scored = MULTIPLES.map(|multiple| {
        let k = ((multiple * source_classes as f64).round() as i64)
            .min(count)
            .max(2);
        let centres = kmeans::cluster(&points, &everyone, k, KMEANS_ROUNDS, random);
        let (closeness, clusters) = centres.matmul(&points.tr()).max_dim(1, false);
        let best = closeness
            .sum_dim_intlist(1, false, Kind::Double)
            .argmax(0, false)
            .int64_value(&[]);
        (k, silhouette(&points, &clusters.get(best), k))
    });
    let best = scored.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    Ok(best.map_or(source_classes, |(k, _)| k))
}

/// The mean of Eq. 4 over the unit-length `rows`. A row alone in its cluster, or in the only one, counts as 0.
fn silhouette(rows: &Tensor, clusters: &Tensor, k: i64) -> f64 {
    let members = clusters.one_hot(k).to_kind(Kind::Float);
    let sizes = members.sum_dim_intlist(0, false, Kind::Float);
    let sum_distances = |block: &Tensor| {
        (block.matmul(&rows.tr()) * -2.0 + 2.0)
            .relu_()
            .sqrt_()
            .matmul(&members)
    };
    let sums = Tensor::cat(
        &rows
            .split(BLOCK_ROWS, 0)
            .iter()
            .map(sum_distances)
            .collect::<Vec<_>>(),
        0,
    );
    let mates = sizes.index_select(0, clusters) - 1.0;
    let cohesion = (&sums * &members).sum_dim_intlist(1, false, Kind::Float) / &mates;
    let own_or_empty = members.gt(0.0).logical_or(&sizes.eq(0.0));
    let separation = (sums / sizes)
        .masked_fill(&own_or_empty, f64::INFINITY)
        .amin([1], false);
    let values = (&separation - &cohesion) / separation.maximum(&cohesion);
    values
        .nan_to_num(0.0, 0.0, 0.0)
        .mean(Kind::Float)
        .double_value(&[])
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::super::tensor::{normal, unit};
    use super::*;

    #[test]
    fn matches_a_case_worked_by_hand() {
        // Two pairs of right-angled unit vectors. Each row is √2 from its mate, and √2 and 2 from the other pair.
        let rows = Tensor::from_slice(&[1.0f32, 0.0, 0.0, 1.0, -1.0, 0.0, 0.0, -1.0]).view([4, 2]);
        let expected = 1.0 - 2f64.sqrt() / (1.0 + 0.5f64.sqrt());
        assert!(
            (silhouette(&rows, &Tensor::from_slice(&[0i64, 0, 1, 1]), 3) - expected).abs() < 1e-6
        );
    }

    #[test]
    fn finds_fewer_or_more_classes_than_the_source_had() {
        let mut random = Random::seed_from_u64(0);
        let cpu = tch::Device::Cpu;
        for groups in [3, 6, 12] {
            let centres = normal(groups, 64, cpu, &mut random).repeat([20, 1]);
            let rows = unit(&(centres + normal(20 * groups, 64, cpu, &mut random) * 0.05));
            assert_eq!(estimate_classes(&rows, 6, &mut random).unwrap(), groups);
        }
    }
}
