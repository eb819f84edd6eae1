//! What the tests of the privacy rule share: a home that begins sessions, without the rounds.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::Result;
use crate::data::{Dataset, Scale};
use crate::math::Matrix;
use crate::output::AuditOptions;
use crate::progress::Silent;
use crate::protocol::{Archive, SessionId};
use crate::site::release::Prepared;
use crate::site::{Job, Method, Options, Site};
use crate::store::Peers;
use crate::testing::Consortium;

/// The peers of the site `a`.
pub(super) const PEERS: [&str; 4] = ["b", "c", "d", "e"];

pub(super) struct Gate {
    pub sites: Consortium,
    pub site: Site,
}

pub(super) fn job(dataset: &Dataset, options: &Options) -> Job {
    Job {
        options: options.clone(),
        ..Job::new(dataset.clone())
    }
}

pub(super) fn without_ledger(dataset: &Dataset, options: &Options) -> Result<Prepared> {
    Prepared::without_ledger(dataset.clone().into(), options, &Silent)
}

pub(super) fn with_cell(min_cell: usize) -> Options {
    let method = Method {
        min_cell: Some(min_cell),
        ..Method::default()
    };
    Options {
        settings: method.check().unwrap(),
        scale: Scale::Rows,
        ..Options::default()
    }
}

/// Unlabelled rows with these ids.
pub(super) fn named(features: Matrix, id: impl Fn(usize) -> String) -> Dataset {
    Dataset {
        ids: (0..features.rows()).map(id).collect(),
        ..Dataset::numbered(features.into())
    }
}

/// Some `rows` of `dataset`, with ids that last.
pub(super) fn part(dataset: &Dataset, rows: impl IntoIterator<Item = usize>) -> Dataset {
    let rows: Vec<usize> = rows.into_iter().collect();
    Dataset {
        labels: rows
            .iter()
            .map(|&row| dataset.labels[row].clone())
            .collect(),
        ..named(dataset.features.select(rows.iter().copied()), |place| {
            format!("{}x", rows[place])
        })
    }
}

/// Makes `to` a copy of the folder `from`, or removes it if there is no such folder.
pub(super) fn copy_folder(from: &Path, to: &Path) {
    fs::remove_dir_all(to).ok();
    for entry in walkdir::WalkDir::new(from).into_iter().flatten() {
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        match entry.file_type().is_dir() {
            true => fs::create_dir_all(target).unwrap(),
            false => drop(fs::copy(entry.path(), target).unwrap()),
        }
    }
}

pub(super) fn audit(site: &Site) -> Value {
    let mut bytes = Vec::new();
    let options = AuditOptions {
        json: true,
        totals: true,
        ..AuditOptions::default()
    };
    site.audit(&options, &mut bytes).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

impl Gate {
    pub(super) fn new() -> Self {
        let sites = Consortium::of(&[&["a"], &PEERS[..]].concat());
        Self {
            site: sites.site("a"),
            sites,
        }
    }

    /// Does what a session with `peer` does before its first round. The peer says that its `latest` session is this.
    pub(super) fn begin(
        &self,
        job: &Job,
        peer: &str,
        latest: Option<SessionId>,
    ) -> Result<(Prepared, SessionId)> {
        let peer = Peers::load(&self.site.home)?.named(peer)?.clone();
        let claim = self.site.home.claim()?;
        let engagement = self.site.engage(&claim, job, &peer, usize::MAX, &Silent)?;
        latest.map_or(Ok(()), |session| engagement.check_remembered(session))?;
        let session = SessionId(rand::random());
        engagement.begin(session, engagement.party().table.schema())?;
        Ok((engagement.gated.prepared, session))
    }

    pub(super) fn release(
        &self,
        dataset: &Dataset,
        options: &Options,
        peer: &str,
    ) -> Result<Prepared> {
        Ok(self.begin(&job(dataset, options), peer, None)?.0)
    }

    /// The smallest set of rows that `audit` says all peers can isolate.
    pub(super) fn floor(&self) -> usize {
        audit(&self.site)["all_peers"]["smallest_isolable_rows"]
            .as_u64()
            .unwrap() as usize
    }
}
