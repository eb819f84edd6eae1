//! Several sites on one machine.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::label::finish;
use super::release::Prepared;
use super::{Finished, Options};
use crate::data::{Dataset, Schema, Vocabulary};
use crate::output::{Provenance, Seat, Teacher};
use crate::progress::Progress;
use crate::protocol::{Terms, run_pair};
use crate::{Error, Result};

const NAMES: [&str; 26] = [
    "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p", "q", "r", "s",
    "t", "u", "v", "w", "x", "y", "z",
];

/// The most sites in a simulation.
pub const MOST_SITES: usize = NAMES.len();

/// What `count` simulated sites are called: `a`, `b`, `c` and so on.
pub fn site_names(count: usize) -> Result<&'static [&'static str]> {
    if !(2..=MOST_SITES).contains(&count) {
        return Err(Error::Input(format!(
            "a simulation takes from 2 to {MOST_SITES} sites, not {count}"
        )));
    }
    Ok(&NAMES[..count])
}

/// Labels several data sets together. Every pair meets, through the same messages that two peers would exchange.
pub fn simulate<const N: usize>(
    datasets: [&Dataset; N],
    options: &Options,
    progress: &dyn Progress,
) -> Result<[Finished; N]> {
    let mut results =
        simulate_all(datasets.map(Dataset::clone).into(), options, progress)?.into_iter();
    Ok(std::array::from_fn(|_| {
        results
            .next()
            .expect("there is one result for each data set")
    }))
}

/// [`simulate`], for a number of sites that is known only when the program runs.
pub fn simulate_all(
    datasets: Vec<Dataset>,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Vec<Finished>> {
    let names = site_names(datasets.len())?;
    options.check()?;
    let sites: Vec<Result<Prepared>> = (datasets.into_par_iter().zip(names))
        .map(|(dataset, name)| {
            let place = format!("site {}", describe(name, &dataset));
            let prepared = Prepared::without_ledger(Arc::new(dataset), options, progress);
            prepared.map_err(|error| error.about(&place))
        })
        .collect();
    // Gathering the results first makes it the first site's fault that is reported, and not the quickest.
    let sites: Vec<Prepared> = sites.into_iter().collect::<Result<_>>()?;
    let vocabularies: Vec<_> = sites.iter().map(|site| &site.rows.vocabulary).collect();
    Vocabulary::check_private(&vocabularies)
        .map_err(|error| error.about(&describe_all(&sites, 0..sites.len())))?;
    let teachers = meet_in_pairs(&sites, options, progress)?;
    (sites.into_par_iter().zip(teachers).enumerate())
        .map(|(place, (site, teachers))| {
            let whose = format!("site {}", describe(names[place], &site.rows.dataset));
            let finished = finish(
                site.rows,
                teachers,
                Some(&site.release),
                &options.choice(),
                progress,
            );
            let provenance = Provenance {
                site: Some(names[place].into()),
                dataset: String::new(),
                seat: Some(Seat {
                    place,
                    sites: names.len(),
                }),
            };
            Ok(Finished {
                provenance,
                ..finished.map_err(|error| error.about(&whose))?
            })
        })
        .collect()
}

/// A site's name, with its file if it has one.
fn describe(name: &str, dataset: &Dataset) -> String {
    match dataset.source.path() {
        Some(path) => format!("{name}, {}", path.display()),
        None => name.to_owned(),
    }
}

/// The same for the `sites` with these `numbers`.
fn describe_all(sites: &[Prepared], numbers: impl IntoIterator<Item = usize>) -> String {
    let described = numbers
        .into_iter()
        .map(|site| describe(NAMES[site], &sites[site].rows.dataset));
    format!("sites {}", described.collect::<Vec<_>>().join(" and "))
}

/// The pairs of sites that have something to tell each other.
fn pairs(sites: &[Prepared], options: &Options) -> Result<Vec<[usize; 2]>> {
    let tables: Vec<_> = sites.iter().map(|site| &site.release.table).collect();
    let terms: Vec<Terms> = tables
        .iter()
        .map(|table| Terms::new(table, &options.settings))
        .collect();
    let mut pairs = Vec::new();
    for one in 0..sites.len() {
        for other in one + 1..sites.len() {
            let datasets = [one, other].map(|site| &*sites[site].rows.dataset);
            // Sites that meet can quote columns only by the names that are sent. Here both spellings are known.
            Schema::check_shared(datasets)
                .and_then(|()| terms[one].agree(&terms[other]))
                .map_err(|error| error.about(&describe_all(sites, [one, other])))?;
            if !tables[one].classes().is_empty() || !tables[other].classes().is_empty() {
                pairs.push([one, other]);
            }
        }
    }
    if pairs.is_empty() {
        let nowhere = if sites.len() == 2 {
            "either site"
        } else {
            "any site"
        };
        return Err(Error::Incompatible(format!(
            "there are no labels at {nowhere}; at one, {} ({})",
            sites[0].rows.dataset.labelling_advice(),
            describe_all(sites, 0..sites.len())
        )));
    }
    Ok(pairs)
}

/// Holds every session, and gives each site its teachers in the order of their names.
fn meet_in_pairs(
    sites: &[Prepared],
    options: &Options,
    progress: &dyn Progress,
) -> Result<Vec<Vec<Teacher>>> {
    progress.phase("Exchanging class means");
    let pairs = pairs(sites, options)?;
    let done = AtomicUsize::new(0);
    let lessons: Vec<_> = (pairs.par_iter())
        .map(|pair| {
            let lessons = run_pair(
                pair.map(|site| &sites[site].release.table),
                &options.settings,
                |_| {},
            );
            progress.advance(done.fetch_add(1, Ordering::Relaxed) + 1, pairs.len());
            lessons.map_err(|error| error.about(&describe_all(sites, *pair)))
        })
        .collect::<Result<_>>()?;
    let mut teachers: Vec<Vec<Teacher>> = sites.iter().map(|_| Vec::new()).collect();
    for ([one, other], [for_one, for_other]) in pairs.into_iter().zip(lessons) {
        teachers[one].push(Teacher {
            name: NAMES[other].into(),
            learned: None,
            lesson: for_one,
        });
        teachers[other].push(Teacher {
            name: NAMES[one].into(),
            learned: None,
            lesson: for_other,
        });
    }
    Ok(teachers)
}
