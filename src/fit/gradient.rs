//! The cross-entropy of a stage's network, and its gradient.

use super::Examples;
use crate::labeller::{Passage, SLOTS, Weigher};
use crate::math::{Matrix, vector};

/// The weights that are fitted.
pub(super) fn weights(network: &mut Weigher) -> [&mut Matrix; 5] {
    [
        &mut network.of_pair,
        &mut network.of_point,
        &mut network.of_slot,
        &mut network.of_others,
        &mut network.score,
    ]
}

/// The sum of each point's slots' rows.
fn over_slots(slots: &Matrix) -> Matrix {
    let mut sums = Matrix::zeros(slots.rows() / SLOTS, slots.cols());
    slots
        .iter()
        .enumerate()
        .for_each(|(pair, row)| vector::add_scaled(sums.row_mut(pair / SLOTS), 1.0, row));
    sums
}

/// `slopes` where the units of `layer` were active, and zero elsewhere.
fn where_active(mut slopes: Matrix, layer: &Matrix) -> Matrix {
    for (slope, &unit) in slopes.values_mut().iter_mut().zip(layer.values()) {
        *slope = if unit > 0.0 { *slope } else { 0.0 };
    }
    slopes
}

/// The summed cross-entropy, and its gradient in the order of [`weights`]. Rows that no slot fits count for nothing.
pub(super) fn gradient(
    network: &Weigher,
    Examples { batch, targets }: Examples,
) -> (f32, [Matrix; 5]) {
    let filled = batch.filled.clone();
    let Passage {
        pairs,
        points,
        first,
        others,
        second,
        chances,
    } = network.pass(batch);
    let hidden = first.cols();
    let loss = targets
        .as_flattened()
        .iter()
        .zip(chances.as_flattened())
        .map(|(target, chance)| -target * (chance + 1e-9).ln())
        .sum();
    let at_scores = Matrix::from_fn(first.rows(), 1, |pair, _| {
        let target = &targets[pair / SLOTS];
        chances[pair / SLOTS][pair % SLOTS] * target.iter().sum::<f32>() - target[pair % SLOTS]
    });
    let at_second = where_active(at_scores.times(&network.score), &second);
    let at_shared = over_slots(&at_second);
    let at_others = at_shared.dots(&network.of_others);
    let mut at_first = at_second.dots(&network.of_slot);
    for pair in (0..first.rows()).filter(|pair| filled[pair / SLOTS][pair % SLOTS]) {
        let half = if pair % SLOTS == 0 { 0 } else { hidden };
        let largest = others.row(pair / SLOTS)[half..]
            .iter()
            .zip(&at_others.row(pair / SLOTS)[half..]);
        for ((slope, unit), (largest, passed)) in at_first
            .row_mut(pair)
            .iter_mut()
            .zip(first.row(pair))
            .zip(largest)
        {
            *slope += if unit >= largest { *passed } else { 0.0 };
        }
    }
    let at_first = where_active(at_first, &first);
    let slopes = [
        pairs.weighted_sums(&at_first),
        points.weighted_sums(&over_slots(&at_first)),
        first.weighted_sums(&at_second),
        others.weighted_sums(&at_shared),
        at_scores.weighted_sums(&second),
    ];
    (loss, slopes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::labeller::Batch;
    use crate::math::rng;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut rng = rng(1);
        let batch = Batch {
            pairs: Matrix::gaussian(6 * SLOTS, 5, &mut rng),
            points: Matrix::gaussian(6, 3, &mut rng),
            filled: (0..6)
                .map(|point| std::array::from_fn(|slot| slot != point + 2))
                .collect(),
        };
        let targets = (0..6)
            .map(|point| std::array::from_fn(|slot| 0.8 * f32::from(slot == point % 2)))
            .collect();
        let examples = Examples { batch, targets };
        let network = super::super::training::initial(&examples, &mut rng);
        let at = |network: &Weigher| gradient(network, examples.clone());
        for (layer, slopes) in at(&network).1.iter().enumerate() {
            let length = vector::norm(slopes.values());
            let [up, down] = [1e-3, -1e-3].map(|step| {
                let mut moved = network.clone();
                weights(&mut moved)[layer].add_scaled(step / length, slopes);
                at(&moved).0
            });
            let measured = (up - down) / 2e-3;
            assert!(
                (measured / length - 1.0).abs() < 0.03,
                "layer {layer}: {measured} and {length}"
            );
        }
    }
}
