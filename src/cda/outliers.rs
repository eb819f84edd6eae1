//! The entropy filter (Eq. 1).

use std::collections::BTreeMap;

use super::Method;
use crate::names::Label;

/// Entropy this low is certainty, whatever the class's mean is.
const CERTAIN: f32 = 0.1;

/// A point's pseudo-label, and the entropy of the probabilities behind it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guess {
    pub label: Label,
    pub entropy: f32,
}

fn threshold(entropies: &[f32]) -> f32 {
    let mean = entropies.iter().sum::<f32>() / entropies.len() as f32;
    // A class whose points are all equally doubtful keeps them.
    let least = entropies.iter().copied().fold(f32::MAX, f32::min);
    mean.max(1.1 * least).max(CERTAIN)
}

/// Each point's pseudo-label, if it has one that is less uncertain than is usual in its class.
///
/// The paper takes one mean over all points, which can drop every point of a hard class.
pub(crate) fn confident(guesses: &[Option<Guess>], method: &Method) -> Vec<Option<Label>> {
    let mut entropies = BTreeMap::<Label, Vec<f32>>::new();
    for guess in guesses.iter().flatten() {
        entropies
            .entry(guess.label)
            .or_default()
            .push(guess.entropy);
    }
    let thresholds: BTreeMap<Label, f32> = entropies
        .iter()
        .map(|(&label, all)| (label, threshold(all)))
        .collect();
    (guesses.iter())
        .map(|guess| {
            guess.filter(|guess| {
                method.no_entropy_filter || guess.entropy <= thresholds[&guess.label]
            })
        })
        .map(|guess| guess.map(|guess| guess.label))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_doubtful_are_dropped_class_by_class() {
        let class = Label::Class(0);
        let unknown = Label::Unknown;
        let guesses = [
            (class, 0.06),
            (class, 0.33),
            (class, 0.69),
            (class, 0.69),
            (unknown, 0.33),
            (unknown, 0.69),
        ]
        .map(|(label, entropy)| Some(Guess { label, entropy }));
        let method = Method::default();
        assert_eq!(
            confident(&guesses, &method),
            [Some(class), Some(class), None, None, Some(unknown), None]
        );
        assert_eq!(confident(&guesses[2..4], &method), [Some(class); 2]);
    }
}
