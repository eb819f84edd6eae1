//! The `colabel` command.

use clap::Parser;

fn main() -> std::process::ExitCode {
    colabel::cli::Cli::parse().run()
}
