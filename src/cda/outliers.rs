//! The entropy filter (Eq. 1).

use std::collections::BTreeMap;

use super::Belief;
use crate::names::Label;

/// Each point's given label, or else its pseudo-label if that is less uncertain than is usual in its class.
///
/// The paper takes one mean over all points, which can drop every point of a hard class.
pub fn confident(beliefs: &[Belief], given: &[Option<Label>]) -> Vec<Option<Label>> {
    /// Entropy this low is certainty, whatever the class's mean is.
    const CERTAIN: f32 = 0.1;
    /// The threshold as a share of the mean.
    const STRICTNESS: f32 = 0.85;
    let mut entropies = BTreeMap::<Label, Vec<f32>>::new();
    beliefs.iter().for_each(|belief| entropies.entry(belief.best().label).or_default().push(belief.entropy()));
    // A class whose points are all equally doubtful keeps them.
    let threshold = |(label, all): (Label, Vec<f32>)| {
        let (mean, least) = (all.iter().sum::<f32>() / all.len() as f32, all.iter().copied().fold(f32::MAX, f32::min));
        (label, (STRICTNESS * mean).max(1.1 * least).max(CERTAIN))
    };
    let thresholds: BTreeMap<Label, f32> = entropies.into_iter().map(threshold).collect();
    let sure = |belief: &Belief| Some(belief.best().label).filter(|label| belief.entropy() <= thresholds[label]);
    beliefs.iter().zip(given).map(|(belief, given)| given.or(sure(belief))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_doubtful_are_dropped_class_by_class_and_given_labels_stay() {
        let beliefs = [[0.99, 0.01], [0.9, 0.1], [0.55, 0.45], [0.55, 0.45], [0.1, 0.9], [0.49, 0.51]];
        let beliefs = beliefs.map(|weights| Belief::from_dense(&weights));
        let (class, unknown) = (Some(Label::Class(0)), Some(Label::Unknown));
        let kept = confident(&beliefs, &[None, None, None, unknown, None, None]);
        assert_eq!(kept, [class, class, None, unknown, unknown, None]);
        assert_eq!(confident(&[beliefs[2].clone(), beliefs[3].clone()], &[None; 2]), [class; 2]);
    }
}
