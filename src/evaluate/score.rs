//! The measures.

use std::collections::BTreeMap;

use super::Figure;
use crate::labeller::Belief;
use crate::names::Label;

const BINS: usize = 15;

/// One site's measures, from 0 to 1. One that does not apply is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Scores {
    /// The share of rows with the right label.
    pub accuracy: Option<f32>,
    /// The harmonic mean of the known classes' mean accuracy and the unknown rows' accuracy.
    pub h_score: Option<f32>,
    /// The share of known individuals' rows whose first candidate is right.
    pub rank_1: Option<f32>,
    /// The same, among five candidates.
    pub rank_5: Option<f32>,
    /// The expected calibration error over 15 bins.
    pub calibration: Option<f32>,
    /// The mean F1 of the true labels.
    pub macro_f1: f32,
    /// The shares of rows that have a confidence of 0.9 or more, and that have it and are wrong.
    pub sure: f32,
    pub sure_and_wrong: f32,
}

fn mean(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| {
        (sum + f64::from(value), count + 1.0)
    });
    (count > 0.0).then(|| (sum / count) as f32)
}

impl Scores {
    /// Scores beliefs against the truth. `ranked` adds the measures of re-identification.
    pub(crate) fn new(rows: &[(Label, &Belief)], ranked: bool) -> Self {
        let mut hits = BTreeMap::<Label, Vec<f32>>::new();
        let mut guessed = BTreeMap::<Label, usize>::new();
        let mut gaps = [0.0; BINS];
        for (truth, belief) in rows {
            let best = belief.best();
            let hit = f32::from(belief.best().label == *truth);
            *guessed.entry(best.label).or_default() += 1;
            hits.entry(*truth).or_default().push(hit);
            gaps[((best.score * BINS as f32) as usize).min(BINS - 1)] += best.score - hit;
        }
        let accuracy = mean(hits.values().flatten().copied());
        let f1 = |(label, hits): (&Label, &Vec<f32>)| {
            2.0 * hits.iter().sum::<f32>() / (hits.len() + guessed.get(label).unwrap_or(&0)) as f32
        };
        let macro_f1 = mean(hits.iter().map(f1)).unwrap_or(0.0);
        let sure = rows.iter().filter(|(_, belief)| belief.best().score >= 0.9);
        let share = |count: usize| count as f32 / rows.len().max(1) as f32;
        let unknown = hits.remove(&Label::Unknown).and_then(mean);
        let known = mean(hits.into_values().filter_map(mean));
        let within = |ranks: usize| {
            let found = |(truth, belief): &(Label, &Belief)| {
                let mut individuals = belief
                    .candidates()
                    .iter()
                    .filter(|candidate| candidate.label != Label::Unknown)
                    .take(ranks);
                f32::from(individuals.any(|candidate| candidate.label == *truth))
            };
            mean(
                rows.iter()
                    .filter(|(truth, _)| ranked && *truth != Label::Unknown)
                    .map(found),
            )
        };
        Self {
            macro_f1,
            sure: share(sure.clone().count()),
            sure_and_wrong: share(
                sure.filter(|(truth, belief)| belief.best().label != *truth)
                    .count(),
            ),
            accuracy,
            h_score: known
                .zip(unknown)
                .map(|(known, unknown)| 2.0 * known * unknown / (known + unknown).max(1e-9)),
            rank_1: within(1),
            rank_5: within(5),
            calibration: accuracy
                .map(|_| gaps.iter().map(|gap| gap.abs()).sum::<f32>() / rows.len() as f32),
        }
    }

    fn named(&self) -> [(&'static str, Option<f32>); 5] {
        [
            ("accuracy", self.accuracy),
            ("H-score", self.h_score),
            ("rank-1", self.rank_1),
            ("rank-5", self.rank_5),
            ("ECE", self.calibration),
        ]
    }
}

/// Averages the two sites within each seed, and then over seeds.
pub(super) fn figures(by_seed: &[&[Scores; 2]]) -> Vec<Figure> {
    let figure = |(place, (measure, _)): (usize, (&'static str, Option<f32>))| {
        let values: Vec<f32> = by_seed
            .iter()
            .filter_map(|sites| mean(sites.iter().filter_map(|site| site.named()[place].1)))
            .collect();
        let centre = mean(values.iter().copied())?;
        let variance = values
            .iter()
            .map(|value| (value - centre).powi(2))
            .sum::<f32>()
            / (values.len() - 1).max(1) as f32;
        Some(Figure {
            measure,
            mean: 100.0 * centre,
            deviation: 100.0 * variance.sqrt(),
        })
    };
    Scores::default()
        .named()
        .into_iter()
        .enumerate()
        .filter_map(figure)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_measures_match_a_case_worked_by_hand() {
        let beliefs = [
            [0.9, 0.1, 0.0],
            [0.1, 0.6, 0.3],
            [0.0, 0.9, 0.1],
            [0.3, 0.1, 0.6],
        ]
        .map(|weights| Belief::from_dense(&weights));
        let truth = [
            Label::Class(0),
            Label::Class(0),
            Label::Class(1),
            Label::Unknown,
        ];
        let scores = Scores::new(&truth.into_iter().zip(&beliefs).collect::<Vec<_>>(), true);
        // Known classes: (1/2 + 1) / 2. Bins: 0.9 twice and both right, 0.6 twice and one right.
        let expected = [0.75, 2.0 * 0.75 / 1.75, 2.0 / 3.0, 1.0, (0.2 + 0.2) / 4.0];
        assert!((scores.macro_f1 - (2.0 / 3.0 + 2.0 / 3.0 + 1.0) / 3.0).abs() < 1e-5);
        for ((name, value), expected) in scores.named().into_iter().zip(expected) {
            assert!((value.unwrap() - expected).abs() < 1e-5, "{name}");
        }
    }
}
