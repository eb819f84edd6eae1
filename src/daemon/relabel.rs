//! Keeps each result up to date where no session will: after a correction with the peers away, or a revocation.

use std::sync::Arc;

use tracing::{info, warn};

use super::DatasetConfig;
use super::schedule::Stamp;
use super::state::{Basis, Logged, Service, State, TICK};
use crate::Result;
use crate::site::Untaught;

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

/// What the data set should be labelled from now, unless it has been or a session is about to do it.
fn wanted(service: &Service, name: &str, dataset: &DatasetConfig) -> Option<Basis> {
    let stamp = service.state().schedule.settled(name)?;
    let basis = service.basis(stamp);
    let is_needed = {
        let mut state = service.state();
        state.labelled.get(name) != Some(&basis) && !state.expects_session(name, dataset)
    };
    (is_needed && Stamp::of(dataset, &service.site) == stamp).then_some(basis)
}

fn relabel(service: &Service, name: &str, dataset: &DatasetConfig, basis: Basis) -> Result<()> {
    // Before its first session, a shared data set has no result: one without the peers would pass for theirs.
    let has_result = dataset.out.join("labels.csv").exists();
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

pub(super) async fn keep_results_fresh(service: Arc<Service>) {
    loop {
        tokio::time::sleep(TICK).await;
        let service = service.clone();
        let pass = tokio::task::spawn_blocking(move || {
            let config = service.state().config.clone();
            for (name, dataset) in &config.dataset {
                let Some(basis) = wanted(&service, name, dataset) else {
                    continue;
                };
                // A failure would only repeat, so the next attempt waits for the next change.
                service.state().labelled.insert(name.clone(), basis.clone());
                if let Err(error) = relabel(&service, name, dataset, basis) {
                    warn!(
                        dataset = name,
                        "labelling failed: {}",
                        service.describe(&error)
                    );
                }
            }
        });
        if let Err(error) = pass.await {
            warn!("labelling was cut short: {error}");
        }
    }
}
