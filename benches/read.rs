//! Prints the least time, in seconds, that reading each of some files takes. `benches/readers.py` runs it beside pandas and pyarrow.

use std::path::Path;
use std::time::Instant;

use colabel::data::{self, ReadOptions};

const TRIES: usize = 3;

fn main() -> colabel::Result<()> {
    // Cargo passes a flag of its own.
    for path in std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with("--"))
    {
        let mut least = f64::MAX;
        for _ in 0..TRIES {
            let start = Instant::now();
            let dataset = data::read(Path::new(&path), &[], &ReadOptions::default())?;
            least = least.min(start.elapsed().as_secs_f64());
            drop(dataset);
        }
        println!("{least}");
    }
    Ok(())
}
