//! CDA's two protocols: colabel beside its baselines and ablations, on one split.

use super::published::Pool;
use super::{Experiment, Scores, Split, Trial, Truth};
use crate::cda::Method;
use crate::data::Scale;
use crate::labeller::Belief;
use crate::math::Matrix;
use crate::privacy::Survey;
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

/// The baselines see each site's rows at unit length about its own mean, with unlike columns scaled as colabel does.
fn pool(split: &Split, scale: Scale, identities: bool) -> Result<Pool> {
    let mut views = Vec::new();
    for site in &split.sites {
        let survey = Survey::new(&site.dataset.features, None, scale, 1)?;
        let raw = site.dataset.features.to_matrix();
        let rows = if survey.transform.scale() == Scale::Columns {
            survey.transform.apply(raw)
        } else {
            raw.normalised()
        };
        let centre = rows.mean();
        views.push(rows.directions_from(&centre));
    }
    Ok(Pool {
        rows: Matrix::from_rows(views[0].cols(), views.iter().flat_map(Matrix::iter)),
        given: split
            .sites
            .iter()
            .flat_map(|site| site.given.clone())
            .collect(),
        first: views[0].rows(),
        identities,
    })
}

pub(super) fn trial(
    experiment: &Experiment,
    pair: &Truth,
    identities: bool,
    options: &Options,
    seed: u64,
) -> Result<Vec<Trial>> {
    let split = pair.split(&experiment.split, identities, seed)?;
    let full = Method::clone(&options.settings);
    let sites = &split.sites;
    let full = if identities && !full.identities {
        Method {
            identities,
            min_cell: None,
            ..full
        }
    } else {
        full
    };
    let with = |method: Method| {
        Ok::<_, crate::Error>(Options {
            settings: method.check()?,
            ..options.clone()
        })
    };
    let datasets = [&sites[0].dataset, &sites[1].dataset];
    let colabel = |method: Method| -> Result<[Scores; 2]> {
        let options = with(method)?;
        let finished = simulate(datasets, &options, &Silent)?;
        Ok([0, 1].map(|side| sites[side].score_labelling(&finished[side].labelling, identities)))
    };
    let options = with(full.clone())?;
    let finished = simulate(datasets, &options, &Silent)?;
    let by_itself = |side: usize| {
        let alone = label_alone(datasets[side].clone(), &options, &Silent);
        alone.map(|alone| sites[side].score_labelling(&alone.labelling, identities))
    };

    let pool = pool(&split, options.scale, identities)?;
    let parts = [0..pool.first, pool.first..pool.rows.rows()];
    let all = 0..pool.rows.rows();
    let part = |beliefs: &[Belief], side: usize| {
        sites[side].score(&beliefs[parts[side].clone()], identities)
    };
    let both = |beliefs: Vec<Belief>| [0, 1].map(|side| part(&beliefs, side));
    let mut trials: Vec<Trial> = vec![
        (
            "alone".into(),
            [0, 1].map(|side| {
                part(
                    &pool.classify(&pool.rows, parts[side].clone(), !identities),
                    side,
                )
            }),
        ),
        (
            "pooled".into(),
            both(pool.classify(&pool.rows, all, !identities)),
        ),
        (
            "colabel with no peer".into(),
            [by_itself(0)?, by_itself(1)?],
        ),
        (
            "colabel".into(),
            [0, 1].map(|side| sites[side].score_labelling(&finished[side].labelling, identities)),
        ),
    ];
    if experiment.ablations {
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
        for (name, method) in ablations(&full).into_iter().chain(own) {
            trials.push((format!("colabel {name}"), colabel(method)?));
        }
    }
    if !experiment.no_published {
        limits::at_most(
            pool.rows.rows(),
            PUBLISHED_ROWS,
            "rows for CDA as published (see `no_published`)",
        )?;
        trials.push(("published CDA".into(), both(pool.cda(&full, true)?)));
        if experiment.ablations {
            for (name, method) in ablations(&full) {
                trials.push((
                    format!("published CDA {name}"),
                    both(pool.cda(&method, true)?),
                ));
            }
            trials.push((
                "published CDA with a single mapping".into(),
                both(pool.cda(&full, false)?),
            ));
        }
    }
    Ok(trials)
}
