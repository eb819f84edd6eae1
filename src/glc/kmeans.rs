//! K-means by cosine similarity, for many subsets of the same rows at once.

use rand::Rng;
use tch::{Kind, Tensor};

use super::tensor::{Random, unit};

/// Clusters each subset of the unit-length `rows` into `k`, and returns unit-length centres `[subset, k, feature]`.
///
/// `members` is `[subset, row]`: 1 where the row belongs to the subset, else 0.
pub(crate) fn cluster(
    rows: &Tensor,
    members: &Tensor,
    k: i64,
    rounds: usize,
    random: &mut Random,
) -> Tensor {
    let mut centres = spread(rows, members, k, random);
    let mut previous: Option<Tensor> = None;
    for _ in 0..rounds {
        let similarity = centres.matmul(&rows.tr());
        let nearest = similarity.max_dim(1, true).1;
        if previous.is_some_and(|previous| previous.equal(&nearest)) {
            break;
        }
        // A product and not `index_add`, whose order of summing varies on a GPU.
        let sums = similarity
            .zeros_like()
            .scatter_(1, &nearest, &members.unsqueeze(1))
            .matmul(rows);
        // The trace of the old centre keeps an empty cluster where it was.
        centres = unit(&(sums + centres * 1e-6));
        previous = Some(nearest);
    }
    centres
}

/// K-means++: each centre is a member, drawn in proportion to its squared distance from the centres so far.
fn spread(rows: &Tensor, members: &Tensor, k: i64, random: &mut Random) -> Tensor {
    let subsets = members.size()[0];
    let count = members.size()[1];
    let draws: Vec<f32> = (0..k * subsets).map(|_| random.random()).collect();
    let draws = Tensor::from_slice(&draws)
        .view([k, subsets, 1])
        .to(rows.device());
    let mut distance = members * 2.0;
    let mut centres = Vec::new();
    for index in 0..k {
        let reach = distance.cumsum(1, Kind::Float);
        let passed = reach.le_tensor(&(draws.get(index) * reach.narrow(1, count - 1, 1)));
        let centre = rows.index_select(
            0,
            &passed
                .sum_dim_intlist(1, false, Kind::Int64)
                .clamp_max(count - 1),
        );
        distance = distance.minimum(&(centre.matmul(&rows.tr()).neg() + 1.0).relu());
        centres.push(centre);
    }
    Tensor::stack(&centres, 1)
}
