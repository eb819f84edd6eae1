//! The command line. It owns the terminal, the async runtime and the exit status.

mod check;
mod console;
mod demo;
mod embed;
mod evaluate;
mod flags;
mod keys;
mod ledger;
mod predict;
mod run;
mod serve;
mod simulate;
mod source_free;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::console::Console;
use crate::Result;
use crate::report::{Audit, AuditOptions};
use crate::store::Home;

/// Two sites label their data together without sharing a row.
#[derive(Debug, Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "Examples:
  colabel demo
  colabel init --name north
  colabel trust CARD_OF_SOUTH
  colabel run rows.csv --peer south --listen :7470 --out result"
)]
pub struct Cli {
    /// The folder with this site's key, peers, ledger and journal [default: colabel, in the platform's data folder]
    #[arg(long, global = true, env = "COLABEL_HOME", value_name = "DIR", help_heading = "General")]
    home: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    /// Print no progress, and no summary of work whose result is in files
    #[arg(long, short, global = true, help_heading = "General")]
    quiet: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run two peers over loopback QUIC on built-in handwritten digits
    #[command(after_help = "Example:\n  colabel demo --out demo")]
    Demo(demo::Demo),
    /// Label two data sets together on this machine, with no network
    #[command(after_help = "Example:\n  colabel simulate a.npy b.npy --labels a.csv b.csv --out result")]
    Simulate(simulate::Simulate),
    /// Make this site's key, and print its card
    #[command(after_help = "Example:\n  colabel init --name north")]
    Init(keys::Init),
    /// Print this site's card, for the other site to trust
    #[command(after_help = "Example:\n  colabel card")]
    Card,
    /// Trust another site's card
    #[command(after_help = "Example:\n  colabel trust \"$(cat south.card)\"")]
    Trust(keys::Trust),
    /// List the trusted sites
    #[command(after_help = "Example:\n  colabel peers")]
    Peers,
    /// Stop trusting a site, and end any session with it
    #[command(after_help = "Example:\n  colabel revoke south")]
    Revoke(keys::Revoke),
    /// Replace this site's key; the ledger, the journal and the peers stay
    #[command(
        after_help = "Example:\n  colabel rotate\nEach peer then passes the new card to `colabel trust --replace`."
    )]
    Rotate,
    /// Show what was read and what a peer could learn, without sending anything
    #[command(after_help = "Example:\n  colabel inspect rows.csv --min-cell 10")]
    Inspect(ledger::Inspect),
    /// Label this site's rows together with a peer
    #[command(after_help = "Examples, one at each site:
  colabel run rows.csv --peer south --listen :7470 --out result
  colabel run rows.npy --labels labels.csv --peer north --connect north.example:7470 --out result")]
    Run(run::Run),
    /// Find out whether a peer answers, trusts this site and has compatible data
    #[command(
        after_help = "Examples:\n  colabel check north --connect north.example:7470 --data rows.csv\n  colabel check north --config colabel.toml"
    )]
    Check(check::Check),
    /// Keep running, with a session whenever a data set changes
    #[command(after_help = "Example:\n  colabel serve --config colabel.toml")]
    Serve(serve::Serve),
    /// Ask the running daemon what it is doing
    #[command(after_help = "Example:\n  colabel status")]
    Status,
    /// Show every message sent and received, and what each peer has been told in all
    #[command(after_help = "Example:\n  colabel audit --peer south --totals")]
    Audit(AuditOptions),
    /// Form new cells for rows that have been released before; it says what that discloses
    #[command(after_help = "Example:\n  colabel reset-ledger rows.csv --yes")]
    ResetLedger(ledger::Reset),
    /// Label new rows with a saved model, with no peer
    #[command(after_help = "Example:\n  colabel predict new.csv --model result/model --out new-result")]
    Predict(predict::Predict),
    /// Train a GLC source model on labelled rows
    #[command(after_help = "Example:\n  colabel train source.npy --labels source.csv --out model")]
    Train(source_free::Train),
    /// Adapt a GLC source model to this site's rows, and label them
    #[command(after_help = "Example:\n  colabel adapt target.npy --model model --out result")]
    Adapt(source_free::Adapt),
    /// Turn a folder of pictures into features
    #[command(after_help = "Example:\n  colabel embed photos --labels-from-folders --out photos.npy")]
    Embed(embed::Embed),
    /// Measure colabel and its baselines on two fully labelled data sets
    #[command(after_help = "Example:\n  colabel evaluate a.npy b.npy --labels a.csv b.csv --ablations")]
    Evaluate(evaluate::Evaluate),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  colabel completions bash > ~/.local/share/bash-completion/completions/colabel")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Cli {
    /// Runs the command, and prints its result or its error.
    pub fn run(self) -> ExitCode {
        let console = Console::new(self.json, self.quiet);
        match self.dispatch(&console) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => console.fail(&error),
        }
    }

    fn dispatch(self, console: &Console) -> Result<()> {
        let home = || Home::new(self.home.clone());
        if !matches!(self.command, Command::Serve(_)) {
            console.stop_cleanly_on_interrupt()?;
        }
        match self.command {
            Command::Demo(demo) => demo.run(console),
            Command::Simulate(simulate) => simulate.run(console),
            Command::Init(init) => init.run(&home()?, console),
            Command::Card => keys::card(&home()?, console),
            Command::Trust(trust) => trust.run(&home()?, console),
            Command::Peers => keys::peers(&home()?, console),
            Command::Revoke(revoke) => revoke.run(&home()?, console),
            Command::Rotate => keys::rotate(&home()?, console),
            Command::Inspect(inspect) => inspect.run(&home()?, console),
            Command::Run(run) => run.run(&home()?, console),
            Command::Check(check) => check.run(&home()?, console),
            Command::Serve(serve) => serve.run(home()?, self.quiet),
            Command::Status => console.answer(&crate::daemon::status(&home()?)?),
            Command::Audit(options) => console.stream(|out| Audit::write(&home()?, &options, self.json, out)),
            Command::ResetLedger(reset) => reset.run(&home()?, console),
            Command::Predict(predict) => predict.run(console),
            Command::Train(train) => train.run(console),
            Command::Adapt(adapt) => adapt.run(console),
            Command::Embed(embed) => embed.run(console),
            Command::Evaluate(evaluate) => evaluate.run(console),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "colabel", &mut script);
                console.print(String::from_utf8_lossy(&script))
            }
        }
    }
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    let built = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    built.map_err(|error| crate::Error::Compute(format!("the network runtime could not start: {error}")))
}
