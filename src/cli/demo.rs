//! `demo`: two real peers in one process, with keys and ledgers that last only as long as it does.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::Console;
use crate::data::{self, Dataset, ReadOptions};
use crate::error::At;
use crate::evaluate::{SplitOptions, SplitSite, Truth};
use crate::names::Key;
use crate::net::bind;
use crate::progress::{Progress, Silent};
use crate::site::{Destination, Finished, Job, Meeting, Route, Site, Trust};
use crate::{Error, Result};

const NAMES: [&str; 2] = ["optdigits", "mfeat"];
const TABLES: [&str; 2] = [
    include_str!("../../examples/digits/optdigits.csv"),
    include_str!("../../examples/digits/mfeat.csv"),
];

#[derive(Debug, clap::Args)]
pub(super) struct Demo {
    /// Also write both sites' results, with their reports, in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Chooses which digits are of interest and which rows are labelled
    #[arg(long, default_value_t)]
    seed: u64,
}

#[derive(Serialize)]
struct Side {
    name: &'static str,
    rows: usize,
    labels: usize,
    learned_from_peer: Vec<String>,
    accuracy_alone: f32,
    accuracy_together: f32,
    bytes_sent: usize,
}

#[derive(Serialize)]
struct Results {
    digits: Vec<Key>,
    sites: [Side; 2],
}

impl fmt::Display for Results {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let digits: Vec<&str> = self.digits.iter().map(Key::as_str).collect();
        writeln!(
            out,
            "Two peers hold handwritten digits from two collections, and met over QUIC on this machine."
        )?;
        writeln!(
            out,
            "Each had 3 labels for four of the digits {}, and 9 for the others, which are unknown.\n",
            digits.join(", ")
        )?;
        writeln!(
            out,
            "site        rows  labels  accuracy alone  accuracy together  bytes sent  learned from the peer"
        )?;
        for Side {
            name,
            rows,
            labels,
            learned_from_peer,
            accuracy_alone,
            accuracy_together,
            bytes_sent,
        } in &self.sites
        {
            let learned = learned_from_peer.join(", ");
            writeln!(
                out,
                "{name:10}{rows:6}{labels:8}{accuracy_alone:15.1}%{accuracy_together:18.1}%{bytes_sent:12}  {learned}"
            )?;
        }
        writeln!(
            out,
            "\nOnly class means and distances crossed the wire. Data: UCI optdigits and mfeat, CC BY 4.0."
        )
    }
}

/// The built-in table of one side, by way of a file in `folder`.
fn load(folder: &Path, side: usize) -> Result<Dataset> {
    let path = folder.join(NAMES[side]).with_extension("csv");
    std::fs::write(&path, TABLES[side]).at(&path)?;
    data::read(&path, &[], &ReadOptions::default())
}

/// Gives each site a key, and has it trust the other's.
fn introduce(folder: &Path) -> Result<[Site; 2]> {
    let sites = NAMES.map(|name| Site::at(folder.join(name)));
    let cards = [sites[0].init(NAMES[0])?, sites[1].init(NAMES[1])?];
    sites[0].trust(&cards[1], &Trust::default())?;
    sites[1].trust(&cards[0], &Trust::default())?;
    Ok(sites)
}

fn percent_right(part: &SplitSite, finished: &Finished) -> f32 {
    100.0
        * part
            .score_labelling(&finished.labelling, false)
            .accuracy
            .unwrap_or(0.0)
}

/// One side's whole part: it labels its rows alone, and then meets the other.
fn play(side: usize, site: &Site, part: &SplitSite, route: Route) -> Result<(Side, Finished)> {
    let job = Job::new(part.dataset.clone());
    let alone = site.label(&job, &Silent)?;
    let meeting = Meeting {
        timeout: Duration::from_secs(30),
        ..Meeting::new(NAMES[1 - side], route)
    };
    let together = site.run(&job, meeting, &Silent)?;
    let summary = together.summary(0.0);
    let figures = Side {
        name: NAMES[side],
        rows: summary.rows,
        labels: summary.given,
        learned_from_peer: summary.learned_from_peer,
        accuracy_alone: percent_right(part, &alone),
        accuracy_together: percent_right(part, &together),
        bytes_sent: summary.bytes_sent,
    };
    Ok((figures, together))
}

impl Demo {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let out = self.out.map(Destination::new);
        if let Some(out) = &out {
            out.check(&NAMES)?;
        }
        console.phase("Running two peers");
        let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
        let whole = [load(scratch.path(), 0)?, load(scratch.path(), 1)?];
        let hidden = SplitOptions {
            known: Some(6),
            ..SplitOptions::default()
        };
        let parts = Truth::new(whole.each_ref())?
            .split(&hidden, false, self.seed)?
            .sites;
        let sites = introduce(scratch.path())?;
        let socket = bind("127.0.0.1:0")?;
        let address = socket.local_addr().at(Path::new("127.0.0.1"))?.to_string();

        let (listener, dialler) = std::thread::scope(|threads| {
            let listener = threads.spawn(|| play(0, &sites[0], &parts[0], Route::ListenOn(socket)));
            let dialler = play(1, &sites[1], &parts[1], Route::Connect(address));
            (listener.join(), dialler)
        });
        let (first, mut first_result) =
            listener.map_err(|_| Error::Compute("the listening peer failed".into()))??;
        let (second, mut second_result) = dialler?;
        if let Some(out) = &out {
            first_result.wording = console.wording();
            second_result.wording = console.wording();
            out.write(&NAMES, &[first_result, second_result], console)?;
        }
        console.answer(&Results {
            digits: parts[0].known.keys().cloned().collect(),
            sites: [first, second],
        })
    }
}
