//! The clusters of unknown rows, and `discovered.csv`.

use std::cmp::Reverse;
use std::io::{self, Write};

use serde::Serialize;

use super::tables::write_line;
use super::{Finished, Origin};

/// The members that stand for a cluster's core, and for its edge.
const TYPICAL: usize = 6;
const BORDERLINE: usize = 4;

/// One cluster of the rows that came out unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ClusterSummary {
    /// Its number in `discovered.csv`. The largest has 1.
    pub cluster: usize,
    /// Its rows.
    pub rows: usize,
    /// The ids of a few from its core.
    pub typical: Vec<String>,
    /// The ids of a few from its edge.
    pub borderline: Vec<String>,
}

/// The members of a cluster that a person judges it by.
pub(super) struct Specimens {
    pub typical: Vec<usize>,
    pub borderline: Vec<usize>,
}

/// Up to `count` of `rows`, evenly spaced from the first.
fn spread(rows: &[usize], count: usize) -> Vec<usize> {
    let count = count.min(rows.len());
    (0..count)
        .map(|place| rows[place * rows.len() / count])
        .collect()
}

impl Specimens {
    /// From `members` that run from the most typical to the least. The very first are nearly alike, and their labels would
    /// teach no more than one, so the typical ones are spread over the first half.
    pub(super) fn of(members: &[usize]) -> Self {
        let core = (members.len() / 2).max(TYPICAL).min(members.len());
        let edge = (members.len() / 5)
            .max(BORDERLINE)
            .min(members.len() - core);
        Self {
            typical: spread(&members[..core], TYPICAL),
            borderline: spread(&members[members.len() - edge..], BORDERLINE),
        }
    }
}

impl Finished {
    /// The rows that are labelled unknown, in clusters, if labels less confident than `least` are left out.
    ///
    /// The largest cluster comes first, and each runs from its most typical row to its least.
    pub fn clusters(&self, least: f32) -> Vec<Vec<usize>> {
        let mut clusters = self.discovery.0.clone();
        if least > 0.0 {
            for rows in &mut clusters {
                rows.retain(|&row| self.verdict(row, least).origin != Origin::Doubtful);
            }
        }
        clusters.retain(|rows| !rows.is_empty());
        clusters.sort_by_key(|rows| Reverse(rows.len()));
        clusters
    }

    pub(super) fn cluster_summaries(&self, least: f32) -> Vec<ClusterSummary> {
        let ids = |rows: Vec<usize>| {
            rows.into_iter()
                .map(|row| self.dataset().ids[row].clone())
                .collect()
        };
        let summary = |(members, cluster): (&Vec<usize>, usize)| {
            let specimens = Specimens::of(members);
            ClusterSummary {
                cluster,
                rows: members.len(),
                typical: ids(specimens.typical),
                borderline: ids(specimens.borderline),
            }
        };
        self.clusters(least).iter().zip(1..).map(summary).collect()
    }
}

/// Its rows are in the order of the input.
pub(super) fn write_discovered(
    finished: &Finished,
    least: f32,
    writer: &mut dyn Write,
) -> io::Result<()> {
    let ids = &finished.dataset().ids;
    let clusters = finished.clusters(least);
    let numbers: Vec<String> = (1..=clusters.len())
        .map(|number| number.to_string())
        .collect();
    let mut of_row = vec![None; ids.len()];
    for (rows, number) in clusters.iter().zip(&numbers) {
        rows.iter().for_each(|&row| of_row[row] = Some(number));
    }
    let mut table = csv::Writer::from_writer(writer);
    table.write_record(["id", "cluster"])?;
    for (id, number) in ids.iter().zip(of_row) {
        if let Some(number) = number {
            write_line(&mut table, [id.as_str(), number])?;
        }
    }
    table.flush()
}
