//! Which rows are most worth a person's time.

use crate::labeller::Belief;

use crate::math::{Matrix, vector};
use crate::names::Label;

/// The most rows of each kind in the list.
const LENGTH: usize = 500;
/// The most doubtful rows, which are compared with each other.
const POOL: usize = 1200;
/// Rows less similar than this say nothing about each other.
const ALIKE: f32 = 0.4;

pub(super) fn is_suspect(belief: &Belief, given: Option<Label>) -> bool {
    given.is_some_and(|label| belief.score(label) < 0.1 && belief.best().score > 0.7)
}

/// The probability that two beliefs have in common.
fn overlap(a: &Belief, b: &Belief) -> f32 {
    a.candidates()
        .iter()
        .map(|candidate| candidate.score.min(b.score(candidate.label)))
        .sum()
}

/// First the given labels that look wrong. Then, one by one, the row whose answer would settle the most doubt that
/// earlier answers have not: the middle of a doubtful cluster comes before a lone odd row, and one from each
/// cluster before a second from any. `points` are those of the `sample`.
pub(super) fn order(
    beliefs: &[Belief],
    given: &[Option<Label>],
    sample: &[u32],
    points: &Matrix,
) -> Vec<usize> {
    let mut order: Vec<usize> = (0..given.len())
        .filter(|&row| is_suspect(&beliefs[row], given[row]))
        .collect();
    order.sort_by(|&a, &b| beliefs[b].best().score.total_cmp(&beliefs[a].best().score));
    order.truncate(LENGTH);

    let doubt = |&row: &u32| {
        if given[row as usize].is_some() {
            -1.0
        } else {
            1.0 - beliefs[row as usize].best().score
        }
    };
    let doubts: Vec<f32> = sample.iter().map(doubt).collect();
    let pool: Vec<usize> = vector::largest(&doubts, POOL)
        .into_iter()
        .filter(|&point| doubts[point] >= 0.0)
        .collect();
    let own: Vec<f32> = pool.iter().map(|&point| doubts[point] + 1e-6).collect();
    let pooled = points.select(pool.iter().copied());
    let mut reach = pooled.dots(&pooled);
    let belief = |place: usize| &beliefs[sample[pool[place]] as usize];
    for (a, reach) in reach.iter_mut().enumerate() {
        for (b, reach) in reach.iter_mut().enumerate() {
            // An answer settles only the rows that hesitate between the same labels.
            *reach = if *reach > ALIKE {
                (*reach - ALIKE) / (1.0 - ALIKE) * overlap(belief(a), belief(b)).powi(3)
            } else {
                0.0
            };
        }
    }
    // A gain can only fall, so a stale one is an upper bound and few need working out again.
    let mut open = own.clone();
    let mut gains = vec![f32::MAX; pool.len()];
    for _ in 0..LENGTH.min(pool.len()) {
        let best = loop {
            let best = vector::argmax(&gains);
            gains[best] = own[best].sqrt() * vector::dot(reach.row(best), &open);
            if gains[best] >= vector::max(&gains) {
                break best;
            }
        };
        open.iter_mut()
            .zip(reach.row(best))
            .for_each(|(open, reach)| *open *= (1.0 - reach).max(0.0));
        gains[best] = -1.0;
        order.push(sample[pool[best]] as usize);
    }
    order
}
