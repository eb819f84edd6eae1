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
    let mut totals = BTreeMap::<Label, (f32, f32)>::new();
    for belief in beliefs {
        let (sum, count) = totals.entry(belief.best().label).or_default();
        (*sum, *count) = (*sum + belief.entropy(), *count + 1.0);
    }
    let keep = |(belief, given): (&Belief, &Option<Label>)| {
        let (sum, count) = totals[&belief.best().label];
        given.or((belief.entropy() <= (STRICTNESS * sum / count).max(CERTAIN)).then_some(belief.best().label))
    };
    beliefs.iter().zip(given).map(keep).collect()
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
    }
}
