//! `simulate`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Console;
use super::flags::{Choices, Pair};
use crate::Result;
use crate::progress::Progress;
use crate::report::{OutputOptions, check_folder, write_folder};
use crate::site::simulate;
use crate::store::Output;
use crate::text::printable;

#[derive(Debug, clap::Args)]
pub(super) struct Simulate {
    #[command(flatten)]
    pair: Pair,
    /// The folder for the results, which go in DIR/a and DIR/b
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Refine each result locally with GLC
    #[arg(long)]
    adapt: bool,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    choices: Choices,
}

impl Simulate {
    pub fn run(self, console: &Console) -> Result<()> {
        let options = self.choices.options(self.adapt)?;
        check_folder(&self.out, &["a", "b"], &self.output)?;
        let datasets = self.pair.load(&self.choices.reader, console)?;
        let [a, b] = simulate(datasets.each_ref(), &options, console)?;
        console.phase("Writing");
        let output = Output::begin(&self.out)?;
        let write = |finished, folder, peer| write_folder(finished, peer, &output, folder, &self.output);
        let (a, b) = rayon::join(|| write(&a, "a", "b"), || write(&b, "b", "a"));
        let (a, b) = (a?, b?);
        console.finish(output)?;
        let out = printable(&self.out.display().to_string());
        console.summarise(
            format!("Site a: {a}\nSite b: {b}\nWrote {out}/a and {out}/b; open report.html in either\n"),
            &BTreeMap::from([("a", &a), ("b", &b)]),
        )
    }
}
