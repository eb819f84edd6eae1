//! A site's choices, and the work that needs no home.

use std::sync::Arc;

use colabel::DeviceChoice;
use colabel::data::{Naming, Scale};
use colabel::report::OutputOptions;
use colabel::site::{Job, Method, Options, simulate_all, site_names};
use pyo3::prelude::*;
use serde::Deserialize;

use crate::data::Rows;
use crate::errors::{raised, settings};
use crate::results::Finished;
use crate::work;

/// What `colabel._options.choices` writes.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Choices {
    method: Method,
    naming: Naming,
    scale: Scale,
    no_unknown: bool,
    one_to_one: bool,
    new_ids: bool,
    adapt: bool,
    device: DeviceChoice,
    dataset: String,
    pub min_confidence: f32,
}

/// Refuses a `min_confidence` that is out of range.
pub(crate) fn check_confidence(min_confidence: f32) -> PyResult<()> {
    let output = OutputOptions {
        min_confidence,
        ..OutputOptions::default()
    };
    output.check().map_err(raised)
}

impl Choices {
    pub(crate) fn parse(json: &str) -> PyResult<Self> {
        let choices: Self = settings(json).map_err(raised)?;
        check_confidence(choices.min_confidence)?;
        Ok(choices)
    }

    fn options(&self) -> colabel::Result<Options> {
        Ok(Options {
            settings: self.method.clone().check()?,
            scale: self.scale,
            naming: self.naming.clone(),
            no_unknown: self.no_unknown,
            one_to_one: self.one_to_one,
            new_ids: self.new_ids,
            adapt: self.adapt.then(|| self.device.open()).transpose()?,
        })
    }

    pub(crate) fn job(&self, rows: Rows) -> PyResult<Job> {
        Ok(Job {
            options: self.options().map_err(raised)?,
            name: self.dataset.clone(),
            ..Job::new(rows.input()?)
        })
    }
}

#[pyfunction]
pub(crate) fn label(rows: Rows, choices: &str, watcher: &Bound<'_, PyAny>) -> PyResult<Finished> {
    let choices = Choices::parse(choices)?;
    let job = choices.job(rows)?;
    let finished = work::run(watcher, move |progress| job.label_alone(progress))?;
    Ok(Finished::new(finished, choices.min_confidence))
}

#[pyfunction]
pub(crate) fn simulate(
    sites: Vec<Rows>,
    choices: &str,
    watcher: &Bound<'_, PyAny>,
) -> PyResult<Vec<Finished>> {
    let choices = Choices::parse(choices)?;
    let options = choices.options().map_err(raised)?;
    let names = site_names(sites.len()).map_err(raised)?;
    let inputs: Vec<_> = sites
        .into_iter()
        .map(Rows::input)
        .collect::<PyResult<_>>()?;
    let results = work::run(watcher, move |progress| {
        let mut datasets = Vec::new();
        for (input, name) in inputs.into_iter().zip(names) {
            let dataset = input
                .load(progress)
                .map_err(|error| error.about(&format!("site {name}")))?;
            datasets.push(Arc::unwrap_or_clone(dataset));
        }
        simulate_all(datasets, &options, progress)
    })?;
    Ok(results
        .into_iter()
        .map(|finished| Finished::new(finished, choices.min_confidence))
        .collect())
}
