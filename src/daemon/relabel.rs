//! Keeps each result up to date where no session will: after a correction with the peers away, a revocation,
//! or the loss of its folder.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::DatasetConfig;
use super::schedule::{Stamp, back_off};
use super::state::{Basis, Logged, Service, State, TICK};
use super::troubles::Topic;
use crate::site::Untaught;
use crate::{Error, Result};

impl State {
    /// Whether a connected peer is about to have a session on the data set, which will write its result anyway.
    fn expects_session(&mut self, name: &str, dataset: &DatasetConfig) -> bool {
        dataset.peers.iter().any(|peer| {
            let link = self
                .peers
                .named(peer)
                .ok()
                .and_then(|peer| self.links.get(&peer.key));
            link.is_some_and(|link| !link.is_closed()) && self.schedule.is_expected(name, peer)
        })
    }
}

/// A failure with files may pass by itself, as when a disk gets room again, so it is tried again this often at least.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Failures in a row to label one data set.
struct Failures {
    count: u32,
    /// None if the same files would only fail in the same way.
    next_try: Option<Instant>,
}

/// What the data set should be labelled from now, unless it has been or a session is about to do it.
fn wanted(
    service: &Service,
    name: &str,
    dataset: &DatasetConfig,
    failures: Option<&Failures>,
) -> Option<Basis> {
    let stamp = service.state().schedule.settled(name)?;
    let basis = service.basis(stamp);
    let was_written = service.state().written.contains(name);
    let is_owed = match failures {
        Some(failures) => failures.next_try.is_some_and(|time| Instant::now() >= time),
        None => was_written && service.site.has_lost_result(&dataset.out),
    };
    let is_needed = {
        let mut state = service.state();
        (is_owed || state.labelled.get(name) != Some(&basis))
            && !state.expects_session(name, dataset)
    };
    (is_needed && Stamp::of(dataset, &service.site) == stamp).then_some(basis)
}

fn relabel(service: &Service, name: &str, dataset: &DatasetConfig, basis: Basis) -> Result<()> {
    // Before its first session, a shared data set has no result: one without the peers would pass for theirs.
    let has_result =
        dataset.out.join("labels.csv").exists() || service.state().written.contains(name);
    if !has_result && !dataset.peers.is_empty() && !service.site.has_lessons_on(name)? {
        return Ok(());
    }
    let finished = service.site.label_offline(
        &dataset.job(name)?,
        Untaught::Withdraw,
        &Logged {
            dataset: name,
            wording: service.wording,
        },
    )?;
    service.delivered(name, basis, &finished);
    info!(
        dataset = name,
        rows = finished.dataset().rows(),
        "labelled from the stored lessons"
    );
    Ok(())
}

/// Labels each data set that needs it, and gives the `failures` as they are then.
fn pass(service: &Service, mut failures: BTreeMap<String, Failures>) -> BTreeMap<String, Failures> {
    let config = service.state().config.clone();
    for (name, dataset) in &config.dataset {
        let topic = Topic::Labelling {
            dataset: name.clone(),
        };
        // A session may have written the result since.
        if !service.state().troubles.contains_key(&topic) {
            failures.remove(name);
        }
        let Some(basis) = wanted(service, name, dataset, failures.get(name)) else {
            continue;
        };
        service.state().labelled.insert(name.clone(), basis.clone());
        let error = relabel(service, name, dataset, basis).err();
        if let Some(error) = &error {
            let count = failures.get(name).map_or(0, |earlier| earlier.count) + 1;
            let may_pass = matches!(error, Error::File { .. } | Error::Changed(_))
                || dataset.job(name).is_ok_and(|job| job.check().is_err());
            let next_try = may_pass.then(|| Instant::now() + back_off(count, LONGEST_PAUSE));
            failures.insert(name.clone(), Failures { count, next_try });
        }
        service.note(topic, error);
    }
    failures
}

pub(super) async fn keep_results_fresh(service: Arc<Service>) {
    let mut failures = BTreeMap::new();
    loop {
        tokio::time::sleep(TICK).await;
        let service = service.clone();
        let passed = tokio::task::spawn_blocking(move || pass(&service, failures)).await;
        failures = passed
            .inspect_err(|error| warn!("labelling was cut short: {error}"))
            .unwrap_or_default();
    }
}
