//! CDA's two protocols: colabel beside its baselines and ablations, on one split.

use super::pool::Pool;
use super::spread::spread;
use super::{Experiment, Scores, Split, Trial, Truth};
use crate::cda::Method;
use crate::labeller::Belief;
use crate::progress::Silent;
use crate::site::{Options, label_alone, simulate};
use crate::{Result, limits};

/// CDA as published compares all pairs of rows.
const PUBLISHED_ROWS: usize = 50_000;

/// The ablations of the paper's Tables 3 and 4 that both forms of CDA have.
fn ablations(full: &Method) -> Vec<(&'static str, Method)> {
    vec![
        (
            "without G",
            Method {
                lambda_g: 0.0,
                ..full.clone()
            },
        ),
        (
            "without U",
            Method {
                lambda_u: 0.0,
                ..full.clone()
            },
        ),
        (
            "without Dist_C",
            Method {
                lambda_c: 0.0,
                ..full.clone()
            },
        ),
        (
            "without Dist_M",
            Method {
                lambda_m: 0.0,
                ..full.clone()
            },
        ),
        (
            "without the entropy filter",
            Method {
                no_entropy_filter: true,
                ..full.clone()
            },
        ),
    ]
}

/// One split, and the methods that label it.
pub(super) struct Contest<'a> {
    split: &'a Split,
    options: &'a Options,
    pool: Pool,
    /// Whether the data is small enough to compare all pairs of rows.
    is_small: bool,
}

impl<'a> Contest<'a> {
    pub(super) fn new(pair: &Truth, split: &'a Split, options: &'a Options) -> Result<Self> {
        let is_small = pair
            .datasets
            .iter()
            .all(|dataset| dataset.rows() <= PUBLISHED_ROWS);
        Ok(Self {
            split,
            options,
            pool: Pool::centred(split, options.scale, options.settings.identities)?,
            is_small,
        })
    }

    /// Scores one site's part of `beliefs` about the pooled rows.
    fn score(&self, beliefs: &[Belief], side: usize) -> Scores {
        self.split.sites[side].score(&beliefs[self.pool.part(side)], self.pool.identities)
    }

    fn both(&self, beliefs: &[Belief]) -> [Scores; 2] {
        [0, 1].map(|side| self.score(beliefs, side))
    }

    fn colabel(&self, method: &Method) -> Result<[Scores; 2]> {
        let sites = &self.split.sites;
        let options = Options {
            settings: method.clone().check()?,
            ..self.options.clone()
        };
        let finished = simulate([&sites[0].dataset, &sites[1].dataset], &options, &Silent)?;
        Ok([0, 1].map(|side| {
            sites[side].score_labelling(&finished[side].labelling, self.pool.identities)
        }))
    }

    fn colabel_alone(&self, side: usize) -> Result<Scores> {
        let site = &self.split.sites[side];
        let alone = label_alone(site.dataset.clone(), self.options, &Silent)?;
        Ok(site.score_labelling(&alone.labelling, self.pool.identities))
    }

    /// The rivals, and last colabel.
    pub(super) fn usual(&self) -> Result<Vec<Trial>> {
        let pool = &self.pool;
        let classify = |teachers| pool.classify(&pool.rows, teachers);
        let pooled = classify(0..pool.rows.rows());
        let mut trials: Vec<Trial> = vec![
            (
                "alone".into(),
                [0, 1].map(|side| self.score(&classify(pool.part(side)), side)),
            ),
            ("pooled".into(), self.both(&pooled)),
        ];
        if self.is_small && !pool.identities {
            trials.push(("spread".into(), self.both(&spread(pool)?)));
        }
        trials.push((
            "colabel with no peer".into(),
            [self.colabel_alone(0)?, self.colabel_alone(1)?],
        ));
        trials.push(("colabel".into(), self.colabel(&self.options.settings)?));
        Ok(trials)
    }

    fn without_each_part(&self) -> Result<Vec<Trial>> {
        let full: &Method = &self.options.settings;
        let own = [
            (
                "without the distances",
                Method {
                    no_distances: true,
                    ..full.clone()
                },
            ),
            (
                "without the mapping",
                Method {
                    pull: 1e6,
                    ..full.clone()
                },
            ),
        ];
        ablations(full)
            .into_iter()
            .chain(own)
            .map(|(name, method)| Ok((format!("colabel {name}"), self.colabel(&method)?)))
            .collect()
    }

    fn published(&self, with_ablations: bool) -> Result<Vec<Trial>> {
        limits::at_most(
            self.pool.rows.rows(),
            PUBLISHED_ROWS,
            "rows for CDA as published (see `no_published`)",
        )?;
        let full: &Method = &self.options.settings;
        let raw = Pool::raw(self.split, self.pool.identities);
        let mut trials = vec![
            (
                "pooled raw rows".into(),
                self.both(&raw.classify(&raw.rows, 0..raw.rows.rows())),
            ),
            ("published CDA".into(), self.both(&raw.cda(full, true)?)),
        ];
        if with_ablations {
            for (name, method) in ablations(full) {
                trials.push((
                    format!("published CDA {name}"),
                    self.both(&raw.cda(&method, true)?),
                ));
            }
            trials.push((
                "published CDA with a single mapping".into(),
                self.both(&raw.cda(full, false)?),
            ));
        }
        Ok(trials)
    }
}

pub(super) fn trial(
    experiment: &Experiment,
    pair: &Truth,
    identities: bool,
    options: &Options,
    seed: u64,
) -> Result<Vec<Trial>> {
    let split = pair.split(&experiment.split, identities, seed)?;
    let mut options = options.clone();
    if identities && !options.settings.identities {
        options.settings = Method {
            identities,
            min_cell: None,
            ..Method::clone(&options.settings)
        }
        .check()?;
    }
    let contest = Contest::new(pair, &split, &options)?;
    let mut trials = contest.usual()?;
    if experiment.ablations {
        trials.extend(contest.without_each_part()?);
    }
    if !experiment.no_published {
        trials.extend(contest.published(experiment.ablations)?);
    }
    Ok(trials)
}
