//! Which rows are most worth a person's time.

use std::collections::HashSet;

use crate::labeller::Belief;
use crate::math::{Matrix, vector};
use crate::names::Label;

/// The most rows of each kind in the list.
const LENGTH: usize = 500;
/// The most doubtful rows, which are compared with each other.
const POOL: usize = 1200;
/// Rows less similar than this say nothing about each other.
const ALIKE: f32 = 0.4;

pub(crate) fn is_suspect(belief: &Belief, given: Option<Label>) -> bool {
    given.is_some_and(|label| belief.score(label) < 0.2 && belief.best().score > 0.65)
}

/// The columns into which labels are folded to compare beliefs. Labels that share one are rarely near each other.
const FOLDED: usize = 64;

/// The square roots of each belief's probabilities. The inner product of two is how much they have in common.
fn roots<'a>(beliefs: impl ExactSizeIterator<Item = &'a Belief>) -> Matrix {
    let mut roots = Matrix::zeros(beliefs.len(), FOLDED);
    for (row, belief) in roots.iter_mut().zip(beliefs) {
        for (label, score) in belief.weighted(1.0) {
            row[label.class().map_or(0, |class| 1 + class % (FOLDED - 1))] += score;
        }
        row.iter_mut().for_each(|score| *score = score.sqrt());
    }
    roots
}

/// One row for each track: a labelled one if it has any, or else one of the `sample`.
fn delegates(tracks: &[u32], given: &[Option<Label>], sample: &[u32]) -> HashSet<usize> {
    let labelled = (0..given.len()).filter(|&row| given[row].is_some());
    let rows = labelled.chain(sample.iter().map(|&row| row as usize));
    let mut seen = HashSet::new();
    rows.filter(|&row| seen.insert(tracks[row])).collect()
}

/// First the given labels that look wrong. Then, one by one, the row whose answer would settle the most doubt that
/// earlier answers have not: the middle of a doubtful cluster comes before a lone odd row, and one from each
/// cluster before a second from any. `points` are those of the `sample`. Only one row of each of any `tracks` is asked.
pub(super) fn order(
    beliefs: &[Belief],
    given: &[Option<Label>],
    tracks: Option<&[u32]>,
    sample: &[u32],
    points: &Matrix,
) -> Vec<usize> {
    let delegates = tracks.map(|tracks| delegates(tracks, given, sample));
    let may_ask = |row: usize| delegates.as_ref().is_none_or(|all| all.contains(&row));
    let mut order: Vec<usize> = (0..given.len())
        .filter(|&row| is_suspect(&beliefs[row], given[row]) && may_ask(row))
        .collect();
    order.sort_by(|&a, &b| beliefs[b].best().score.total_cmp(&beliefs[a].best().score));
    order.truncate(LENGTH);

    let doubt = |&row: &u32| {
        if given[row as usize].is_some() || !may_ask(row as usize) {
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
    let roots = roots(pool.iter().map(|&point| &beliefs[sample[point] as usize]));
    // An answer settles only the rows that hesitate between the same labels.
    for (reach, common) in reach
        .values_mut()
        .iter_mut()
        .zip(roots.dots(&roots).values())
    {
        let alike = if *reach > ALIKE {
            (*reach - ALIKE) / (1.0 - ALIKE)
        } else {
            0.0
        };
        *reach = if *common > 0.1 {
            alike * common.powi(6)
        } else {
            0.0
        };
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
            // Doubt that shrank without end would become subnormal, which is very slow.
            .for_each(|(open, reach)| *open = *open * (1.0 - reach).abs() + 1e-12);
        gains[best] = -1.0;
        order.push(sample[pool[best]] as usize);
    }
    order
}
