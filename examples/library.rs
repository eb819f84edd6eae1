//! Labels two data sets together through the library: `cargo run --release --example library`.

use std::path::Path;

use colabel::data::{self, Dataset, ReadOptions};
use colabel::progress::Silent;
use colabel::report::Summary;
use colabel::site::{Options, simulate};

/// Reads one collection of digits, and keeps only its first three labels of each digit in `labelled`.
fn read(name: &str, labelled: &str) -> colabel::Result<Dataset> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("examples/digits")
        .join(name);
    let (mut dataset, mut seen) = (data::read(&path, &[], &ReadOptions::default())?, Vec::new());
    for label in &mut dataset.labels {
        seen.push(label.clone());
        let is_early = seen.iter().filter(|other| *other == label).count() <= 3;
        label.take_if(|digit| !is_early || !labelled.contains(digit.as_str()));
    }
    Ok(dataset)
}

fn main() -> colabel::Result<()> {
    let (north, south, options) = (
        read("optdigits.csv", "0123456")?,
        read("mfeat.csv", "3456789")?,
        Options::default(),
    );
    let [at_north, _] = simulate([&north, &south], &options, &Silent)?;
    print!("{}", Summary::new(&at_north, "south", 0.0));
    for row in 100..105 {
        let verdict = at_north.verdict(row, 0.0);
        println!(
            "row {} is {} with confidence {}",
            verdict.id, verdict.label, verdict.confidence
        );
    }
    Ok(())
}
