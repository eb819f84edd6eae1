//! `demo`: two real peers in one process, with keys and ledgers that last only as long as it does.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::{Console, runtime};
use crate::data::{self, ReadOptions};
use crate::error::At;
use crate::evaluate::{SplitOptions, SplitSite, Truth};
use crate::names::Key;
use crate::net::{Transport, bind};
use crate::peer::{Party, Route, SESSIONS_PER_DAY, run_once};
use crate::progress::{Progress, Silent};
use crate::report::{OutputOptions, Summary, check_folder, write_folder};

use crate::site::{Finished, Options, Site};
use crate::store::{Home, Identity, Ledger, Output, Peer, Peers};
use crate::{Error, Result};

const NAMES: [&str; 2] = ["optdigits", "mfeat"];
const TABLES: [&str; 2] =
    [include_str!("../../examples/digits/optdigits.csv"), include_str!("../../examples/digits/mfeat.csv")];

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
        writeln!(out, "Two peers hold handwritten digits from two collections, and met over QUIC on this machine.")?;
        writeln!(
            out,
            "Each had 3 labels for four of the digits {}, and 9 for the others, which are unknown.\n",
            digits.join(", ")
        )?;
        writeln!(
            out,
            "site        rows  labels  accuracy alone  accuracy together  bytes sent  learned from the peer"
        )?;
        for Side { name, rows, labels, learned_from_peer, accuracy_alone, accuracy_together, bytes_sent } in &self.sites
        {
            let learned = learned_from_peer.join(", ");
            writeln!(
                out,
                "{name:10}{rows:6}{labels:8}{accuracy_alone:15.1}%{accuracy_together:18.1}%{bytes_sent:12}  {learned}"
            )?;
        }
        writeln!(out, "\nOnly class means and distances crossed the wire. Data: UCI optdigits and mfeat, CC BY 4.0.")
    }
}

/// Gives each site a key, and has it trust the other's.
fn introduce(folder: &Path) -> Result<[(Home, Identity, Peer); 2]> {
    let found =
        |name: &str| Home::new(Some(folder.join(name))).and_then(|home| Ok((Identity::create(&home, name)?, home)));
    let [a, b] = [found(NAMES[0])?, found(NAMES[1])?];
    let [of_a, of_b] = [&a, &b].map(|(identity, _)| Peer {
        name: identity.name.clone(),
        key: identity.card().key,
        allow_identities: false,
    });
    Peers::trust(&a.1, of_b.clone(), false).and_then(|()| Peers::trust(&b.1, of_a.clone(), false))?;
    Ok([(a.1, a.0, of_b), (b.1, b.0, of_a)])
}

impl Demo {
    pub fn run(self, console: &Console) -> Result<()> {
        self.out.iter().try_for_each(|out| check_folder(out, &NAMES, &OutputOptions::default()))?;
        console.phase("Running two peers");
        let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
        let load = |side: usize| {
            let path = folder.path().join(NAMES[side]).with_extension("csv");
            std::fs::write(&path, TABLES[side]).at(&path).and_then(|()| data::read(&path, &[], &ReadOptions::default()))
        };
        let whole = [load(0)?, load(1)?];
        let split = Truth::new(whole.each_ref())?.split(
            &SplitOptions { known: Some(6), ..SplitOptions::default() },
            false,
            self.seed,
        )?;
        let (homes, runtime, socket) = (introduce(folder.path())?, runtime()?, bind("127.0.0.1:0")?);
        let address = socket.local_addr().at(Path::new("127.0.0.1"))?.to_string();
        let (options, output) = (Options::default(), self.out.as_deref().map(Output::begin).transpose()?);

        let peer = |side: usize, route: Route| -> Result<Side> {
            let ((home, identity, peer), part): (_, &SplitSite) = (&homes[side], &split.sites[side]);
            let site = Site::new(&part.dataset, &options, &Ledger::of(home), &Silent)?;
            let party = Party {
                home,
                me: identity.card().key,
                peer,
                dataset: "",
                site: &site,
                sessions_per_day: SESSIONS_PER_DAY,
                progress: &Silent,
            };
            let concluded =
                run_once(&party, runtime.handle(), &Transport::new(identity)?, route, Duration::from_secs(30))?;
            let alone = site.label_alone(&Silent)?;
            let finished = Finished::new(site, concluded.outcome, &Silent)?;
            output.iter().try_for_each(|output| {
                write_folder(&finished, &peer.name, output, NAMES[side], &OutputOptions::default()).map(drop)
            })?;
            let Summary { rows, given, learned_from_peer, bytes_sent, .. } = Summary::new(&finished, &peer.name, 0.0);
            let [accuracy_alone, accuracy_together] = [&alone, &finished.labelling]
                .map(|labelling| 100.0 * part.score_labelling(labelling, false).accuracy.unwrap_or(0.0));
            Ok(Side {
                name: NAMES[side],
                rows,
                labels: given,
                learned_from_peer,
                accuracy_alone,
                accuracy_together,
                bytes_sent,
            })
        };
        let (a, b) = std::thread::scope(|threads| {
            let listener = threads.spawn(|| peer(0, Route::Listen(socket)));
            let dialler = peer(1, Route::Connect(address));
            (listener.join().unwrap_or_else(|_| Err(Error::Compute("the listening peer failed".into()))), dialler)
        });
        let results = Results { digits: split.sites[0].known.keys().cloned().collect(), sites: [a?, b?] };
        output.into_iter().try_for_each(|output| console.finish(output))?;
        console.answer(&results)
    }
}
