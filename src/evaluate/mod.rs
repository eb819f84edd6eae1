//! The papers' protocols and users' situations, on two data sets whose labels are all known. The truth only splits and scores.

mod collaboration;
mod comparison;
mod nearest;
mod pool;
mod published;
mod score;
mod situation;
mod source_free;
mod split;
mod spread;
mod svm;

use std::fmt;

use serde::Serialize;

pub(crate) use score::Scores;
pub(crate) use source_free::fit_glc;
pub(crate) use split::{Split, SplitOptions, SplitSite, Truth};

use crate::progress::Progress;
use crate::site::Options;
use crate::text::counted;
use crate::torch::DeviceChoice;
use crate::{Error, Result};

/// Which experiment to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Protocol {
    /// CDA's section 4.1: a third of the known classes is labelled at each site alone, and a third at both
    #[default]
    Classification,
    /// CDA's section 4.2: the same with individuals, one label each.
    Reid,
    /// GLC: source and target each have classes that the other lacks.
    Opda,
    /// GLC: the target has classes that the source lacks.
    Osda,
    /// GLC: the source has classes that the target lacks.
    Pda,
    /// GLC: both have the same classes.
    Closed,
}

/// An experiment.
#[derive(Clone, Debug)]
pub(crate) struct Experiment {
    /// The protocol (default: classification, or reid with `identities`).
    pub protocol: Option<Protocol>,
    /// How many random splits to average over.
    pub seeds: u64,
    /// The first split's seed.
    pub first_seed: u64,
    /// Also run the method with each part left out.
    pub ablations: bool,
    /// Leave out CDA as published, which is by far the slowest.
    pub no_published: bool,
    /// How the labels are hidden.
    pub split: SplitOptions,
}

/// A measure's mean and standard deviation over seeds, in percent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Figure {
    /// The measure's name.
    pub measure: &'static str,
    /// The mean.
    pub mean: f32,
    /// The sample standard deviation.
    pub deviation: f32,
}

/// One method's figures.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Line {
    /// The method.
    pub method: String,
    /// Its figures.
    pub figures: Vec<Figure>,
}

/// An experiment's result.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Evaluation {
    /// The protocol.
    pub protocol: Protocol,
    /// The number of splits.
    pub seeds: u64,
    /// The methods.
    pub methods: Vec<Line>,
}

/// What one method scored at each site of one split.
type Trial = (String, [Scores; 2]);

impl Experiment {
    fn all_seeds(&self) -> Result<Vec<u64>> {
        if !(1..=1000).contains(&self.seeds) {
            return Err(Error::Input("`seeds` must be from 1 to 1000".into()));
        }
        Ok((0..self.seeds)
            .map(|number| self.first_seed.wrapping_add(number))
            .collect())
    }

    /// Runs every method on every split of `pair`.
    pub(crate) fn run(
        &self,
        pair: &Truth,
        options: &Options,
        device: DeviceChoice,
        progress: &dyn Progress,
    ) -> Result<Evaluation> {
        let protocol = self.protocol.unwrap_or(if options.settings.identities {
            Protocol::Reid
        } else {
            Protocol::Classification
        });
        let seeds = self.all_seeds()?;
        progress.phase("Evaluating");
        let mut trials: Vec<Vec<Trial>> = Vec::new();
        for &seed in &seeds {
            progress.advance(trials.len(), seeds.len());
            trials.push(match protocol {
                Protocol::Classification | Protocol::Reid => {
                    collaboration::trial(self, pair, protocol == Protocol::Reid, options, seed)?
                }
                shift => source_free::trial(self, pair, shift, device.open()?, seed)?,
            });
        }
        let line = |(method, (name, _)): (usize, &Trial)| {
            let by_seed: Vec<&[Scores; 2]> = trials.iter().map(|trial| &trial[method].1).collect();
            Line {
                method: name.clone(),
                figures: score::figures(&by_seed),
            }
        };
        Ok(Evaluation {
            protocol,
            seeds: self.seeds,
            methods: trials[0].iter().enumerate().map(line).collect(),
        })
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "Percent on the unlabelled rows of both sites: mean ± deviation over {}",
            counted(self.seeds as usize, "seed")
        )?;
        let width = self
            .methods
            .iter()
            .map(|line| line.method.chars().count())
            .max()
            .unwrap_or(0);
        write!(out, "{:width$}", "")?;
        self.methods
            .iter()
            .take(1)
            .flat_map(|line| &line.figures)
            .try_for_each(|figure| write!(out, "{:>14}", figure.measure))?;
        for line in &self.methods {
            write!(out, "\n{:width$}", line.method)?;
            line.figures.iter().try_for_each(|figure| {
                write!(
                    out,
                    "{:>14}",
                    format!("{:.1} ± {:.1}", figure.mean, figure.deviation)
                )
            })?;
        }
        writeln!(out)
    }
}
