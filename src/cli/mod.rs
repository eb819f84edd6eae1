//! The command line. It owns the terminal, the exit status, and the names of flags.

mod check;
mod console;
mod demo;
mod embed;
mod evaluate;
mod fit;
mod flags;
mod keys;
mod label;
mod ledger;
mod models;
mod relay;
mod review;
mod run;
mod serve;
mod service;
mod signals;
mod simulate;
mod wording;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::console::Console;
use crate::Result;
use crate::site::Site;

/// Sites label their data together without sharing a row.
#[derive(Debug, Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "Examples:
  colabel demo
  colabel label rows.csv --out result
  colabel review rows.csv --out result
  colabel init --name north
  colabel trust CARD_OF_SOUTH
  colabel run rows.csv --peer south --listen :7470 --out result"
)]
struct Cli {
    /// The folder with this site's key, peers, ledger, journal and lessons [default: colabel, in the platform's data folder]
    #[arg(
        long,
        global = true,
        env = "COLABEL_HOME",
        value_name = "DIR",
        help_heading = "General"
    )]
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
    /// Label this site's rows from its own labels and its peers' stored lessons, with no network
    #[command(
        after_help = "Example:\n  colabel label rows.csv --labels corrections.csv --out result"
    )]
    Label(label::LabelRows),
    /// Check rows and name new classes in a page that learns from each answer
    #[command(after_help = "Example:\n  colabel review rows.csv --out result")]
    Review(review::ReviewRows),
    /// Label from 2 to 26 data sets together on this machine, into DIR/a, DIR/b and so on
    #[command(
        after_help = "Example:\n  colabel simulate a.npy b.npy c.npy --labels a.csv b.csv c.csv --out result"
    )]
    Simulate(simulate::Simulate),
    /// Make this site's key, and print its card
    #[command(after_help = "Example:\n  colabel init --name north")]
    Init(keys::Init),
    /// Print this site's card, for the other site to trust
    #[command(after_help = "Example:\n  colabel card")]
    Card,
    /// Trust another site's card
    #[command(after_help = "Example:\n  colabel trust \"$(cat south.card)\"")]
    Trust(keys::TrustCard),
    /// List the trusted sites
    #[command(after_help = "Example:\n  colabel peers")]
    Peers,
    /// Stop trusting a site, end any session with it, and drop its lessons
    #[command(after_help = "Example:\n  colabel revoke south")]
    Revoke(keys::Revoke),
    /// Replace this site's key; everything else in the home stays
    #[command(
        after_help = "Example:\n  colabel rotate\nEach peer then passes the new card to `colabel trust --replace`."
    )]
    Rotate,
    /// Show what was read and what a peer could learn, without sending anything
    #[command(after_help = "Example:\n  colabel inspect rows.csv --min-cell 20")]
    Inspect(ledger::Inspect),
    /// Hold a session with a peer, and label this site's rows with every peer's lesson
    #[command(after_help = "Examples, one at each site:
  colabel run rows.csv --peer south --listen :7470 --out result
  colabel run rows.npy --labels labels.csv --peer north --connect north.example:7470 --out result
Or at both, where neither can open a port:
  colabel run rows.csv --peer NAME --relay wss://relay.example --out result")]
    Run(run::Run),
    /// Find out whether a peer answers, trusts this site and has compatible data
    #[command(
        after_help = "Examples:\n  colabel check north --connect north.example:7470 --data rows.csv\n  colabel check north --config colabel.toml"
    )]
    Check(check::Check),
    /// Keep running, with a session whenever a data set changes
    #[command(after_help = "Example:\n  colabel serve --config colabel.toml")]
    Serve(serve::Serve),
    /// Pass packets between sites that can only dial out; it can read none of them
    #[command(
        after_help = "Example:\n  colabel relay --listen :443 --cert fullchain.pem --key privkey.pem --allow cards.txt"
    )]
    Relay(relay::RunRelay),
    /// Ask the running daemon what it is doing; the exit status is 1 if something needs mending
    #[command(after_help = "Example:\n  colabel status")]
    Status,
    /// Show every message sent and received, and what each peer has been told in all
    #[command(after_help = "Example:\n  colabel audit --peer south --totals")]
    Audit(ledger::ShowAudit),
    /// Keep deleted rows out of every later session, even with peers that were given their cells
    #[command(
        after_help = "Example, after deleting the rows of someone who withdrew consent:\n  colabel forget rows.csv"
    )]
    Forget(ledger::Forget),
    /// Form new cells for rows that have been released before; it says what that discloses
    #[command(after_help = "Example:\n  colabel reset-ledger rows.csv --yes")]
    ResetLedger(ledger::Reset),
    /// Label new rows with a saved model, with no peer
    #[command(
        after_help = "Example:\n  colabel predict new.csv --model result/model --out new-result"
    )]
    Predict(models::Predict),
    /// Train a GLC source model on labelled rows
    #[command(after_help = "Example:\n  colabel train source.npy --labels source.csv --out model")]
    Train(models::Train),
    /// Adapt a GLC source model to this site's rows, and label them
    #[command(after_help = "Example:\n  colabel adapt target.npy --model model --out result")]
    Adapt(models::Adapt),
    /// Turn a folder of pictures into features
    #[command(
        after_help = "Example:\n  colabel embed photos --labels-from-folders --out photos.npy"
    )]
    Embed(embed::Embed),
    /// Measure colabel and its baselines on two fully labelled data sets
    #[command(
        after_help = "Example:\n  colabel evaluate a.npy b.npy --labels a.csv b.csv --situations"
    )]
    Evaluate(evaluate::Evaluate),
    /// Fit the labeller's networks again on generated data, for the next build
    #[command(
        after_help = "Example:\n  colabel fit --out src/labeller/classify/weights.safetensors"
    )]
    Fit(fit::Fit),
    /// Fit the weights by which GLC tells unknown rows, for the next build
    #[command(after_help = "Example:\n  colabel fit-glc office31 digits frogs")]
    FitGlc(fit::FitGlc),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  colabel completions bash > ~/.local/share/bash-completion/completions/colabel"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the `colabel` command on these words, the first of which is its own name, and prints its result or its error.
pub fn command_line(words: impl IntoIterator<Item = OsString>) -> ExitCode {
    let cli = Cli::parse_from(words);
    let console = Console::new(cli.json, cli.quiet);
    match cli.dispatch(&console) {
        Ok(code) => code,
        Err(error) => console.fail(&error),
    }
}

impl Cli {
    fn dispatch(self, console: &Console) -> Result<ExitCode> {
        let site = || {
            self.home
                .as_ref()
                .map_or_else(Site::usual, |home| Ok(Site::at(home)))
        };
        if !matches!(self.command, Command::Serve(_) | Command::Relay(_)) {
            console.stop_cleanly_on_interrupt()?;
        }
        let done = match self.command {
            Command::Demo(demo) => demo.run(console),
            Command::Label(label) => label.run(&site()?, console),
            Command::Review(review) => review.run(&site()?, console),
            Command::Simulate(simulate) => simulate.run(console),
            Command::Init(init) => init.run(&site()?, console),
            Command::Card => keys::card(&site()?, console),
            Command::Trust(trust) => trust.run(&site()?, console),
            Command::Peers => keys::peers(&site()?, console),
            Command::Revoke(revoke) => revoke.run(&site()?, console),
            Command::Rotate => keys::rotate(&site()?, console),
            Command::Inspect(inspect) => inspect.run(&site()?, console),
            Command::Run(run) => run.run(&site()?, console),
            Command::Check(check) => check.run(&site()?, console),
            Command::Serve(serve) => serve.run(site()?, self.quiet),
            Command::Relay(relay) => relay.run(self.quiet, console),
            Command::Status => return serve::status(&site()?, console),
            Command::Audit(audit) => audit.run(&site()?, self.json, console),
            Command::Forget(forget) => forget.run(&site()?, console),
            Command::ResetLedger(reset) => reset.run(&site()?, console),
            Command::Predict(predict) => predict.run(None, console),
            Command::Train(train) => train.run(console),
            Command::Adapt(adapt) => adapt.predict.run(Some(adapt.settings), console),
            Command::Embed(embed) => embed.run(console),
            Command::Evaluate(evaluate) => evaluate.run(console),
            Command::Fit(fit) => fit.run(console),
            Command::FitGlc(fit) => fit.run(console),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "colabel", &mut script);
                console.print(String::from_utf8_lossy(&script))
            }
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_help_with_an_example() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands_mut() {
            let example = format!("\n  colabel {}", command.get_name());
            assert!(
                command.render_long_help().to_string().contains(&example),
                "{example}"
            );
        }
    }
}
