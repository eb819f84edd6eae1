//! colabel beside its rivals in every situation.

use std::fmt;

use serde::Serialize;

use super::collaboration::Contest;
use super::situation::SITUATIONS;
use super::{Experiment, Scores, Truth};
use crate::math::vector;
use crate::progress::Progress;
use crate::site::Options;
use crate::text::counted;
use crate::{Error, Result};

/// One method's means in one situation, in percent of the rows that had no label.
#[derive(Clone, Debug, Serialize)]
struct Outcome {
    method: String,
    accuracy: f32,
    macro_f1: f32,
    /// The rows at a confidence of 0.9 or more, and those of them that are wrong.
    sure: f32,
    sure_and_wrong: f32,
}

#[derive(Clone, Debug, Serialize)]
struct Outcomes {
    situation: &'static str,
    methods: Vec<Outcome>,
}

/// Each situation's outcomes, and last their means.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Comparison {
    seeds: u64,
    situations: Vec<Outcomes>,
}

/// For each method, its name and its scores at each site that counts.
type Marks = Vec<(String, Vec<Scores>)>;

impl Outcomes {
    /// Each of `trials` counts the same.
    fn new(situation: &'static str, trials: &[Marks]) -> Self {
        let outcome = |(place, (method, _)): (usize, &(String, _))| {
            let mean = |measure: fn(&Scores) -> f32| {
                100.0
                    * vector::mean(
                        trials
                            .iter()
                            .map(|trial| vector::mean(trial[place].1.iter().map(measure))),
                    )
            };
            Outcome {
                method: method.clone(),
                accuracy: mean(|scores| scores.accuracy.unwrap_or(0.0)),
                macro_f1: mean(|scores| scores.macro_f1),
                sure: mean(|scores| scores.sure),
                sure_and_wrong: mean(|scores| scores.sure_and_wrong),
            }
        };
        Self {
            situation,
            methods: trials[0].iter().enumerate().map(outcome).collect(),
        }
    }
}

impl Experiment {
    /// Runs every method in every situation.
    pub(crate) fn compare(
        &self,
        pair: &Truth,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Comparison> {
        if options.settings.identities {
            return Err(Error::Input(
                "the situations are for classes, so leave out `identities`".into(),
            ));
        }
        let seeds = self.all_seeds()?;
        progress.phase("Evaluating");
        let mut trials: Vec<Marks> = Vec::new();
        for situation in &SITUATIONS {
            let options = Options {
                no_unknown: situation.is_told,
                ..options.clone()
            };
            for &seed in &seeds {
                progress.advance(trials.len(), SITUATIONS.len() * seeds.len());
                let split = situation.split(pair, seed)?;
                let results = Contest::new(pair, &split, &options)?.usual()?.into_iter();
                trials.push(
                    results
                        .map(|(method, scores)| (method, scores[situation.scored()].to_vec()))
                        .collect(),
                );
            }
        }
        let each = SITUATIONS
            .iter()
            .zip(trials.chunks(seeds.len()))
            .map(|(situation, trials)| Outcomes::new(situation.name, trials));
        Ok(Comparison {
            seeds: self.seeds,
            situations: each.chain([Outcomes::new("all", &trials)]).collect(),
        })
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(all) = self.situations.last() else {
            return Ok(());
        };
        let width = |outcome: &Outcome| outcome.method.len().max("100.0 / 100.0".len()) + 2;
        writeln!(
            out,
            "Accuracy / macro F1 in percent on the unlabelled rows, over {}",
            counted(self.seeds as usize, "seed")
        )?;
        write!(out, "{:32}", "")?;
        all.methods
            .iter()
            .try_for_each(|outcome| write!(out, "{:>1$}", outcome.method, width(outcome)))?;
        for row in &self.situations {
            write!(out, "\n{:32}", row.situation)?;
            for outcome in &row.methods {
                write!(
                    out,
                    "{:>1$}",
                    format!("{:.1} / {:.1}", outcome.accuracy, outcome.macro_f1),
                    width(outcome)
                )?;
            }
        }
        let Some(Outcome {
            method,
            sure,
            sure_and_wrong,
            ..
        }) = all.methods.last()
        else {
            return Ok(());
        };
        let wrong = 100.0 * sure_and_wrong / sure.max(1e-6);
        writeln!(
            out,
            "\n{method} gave {sure:.0}% of the rows a confidence of 0.9 or more, and {wrong:.1}% of those were wrong"
        )
    }
}
