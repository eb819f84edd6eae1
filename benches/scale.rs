//! Time by phase, peak heap, bytes sent and accuracy, on synthetic data. See docs/performance.md.
//!
//! `cargo bench -- [CASE ...]` with cases from: product, office, 100k, 1m, classes, identities.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use colabel::math::{Matrix, rng};
use colabel::progress::Progress;
use colabel::site::{Destination, Method, Options, Reader, simulate_all};
use npyz::WriterBuilder;

static HEAP: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

fn grow(bytes: usize) {
    PEAK.fetch_max(HEAP.fetch_add(bytes, Relaxed) + bytes, Relaxed);
}

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        grow(layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// When each phase first began.
struct Phases(Mutex<Vec<(String, Instant)>>);

impl Progress for Phases {
    fn phase(&self, name: &str) {
        let mut phases = self.0.lock().unwrap();
        if phases.iter().all(|(seen, _)| seen != name) {
            phases.push((name.to_owned(), Instant::now()));
        }
    }
}

/// Gaussian classes, a fifth as many unknown ones, and a shift between the sites.
struct Case {
    rows: [usize; 2],
    width: usize,
    classes: usize,
    identities: bool,
}

impl Case {
    fn class(&self, row: usize) -> usize {
        row % (self.classes + self.classes / 5)
    }

    fn truth(&self, row: usize) -> String {
        if self.class(row) < self.classes {
            format!("c{}", self.class(row))
        } else {
            "unknown".into()
        }
    }

    fn save(&self, folder: &Path) {
        let all = self.classes + self.classes / 5;
        let third = self.classes / 3;
        for (side, name) in ["a", "b"].into_iter().enumerate() {
            let mut centres = Matrix::gaussian(all, self.width, &mut rng(0));
            let mut random = rng(1 + side as u64);
            centres.add_scaled(0.5, &Matrix::gaussian(all, self.width, &mut random));
            let file = BufWriter::new(File::create(folder.join(format!("{name}.npy"))).unwrap());
            let mut matrix = npyz::WriteOptions::new()
                .default_dtype()
                .shape(&[self.rows[side] as u64, self.width as u64])
                .writer(file)
                .begin_nd()
                .unwrap();
            for row in 0..self.rows[side] {
                let mut values = Matrix::gaussian(1, self.width, &mut random)
                    .scaled(if self.identities { 1.0 } else { 2.0 });
                values.add_scaled(1.0, &centres.select([self.class(row)]));
                matrix.extend(values.into_values()).unwrap();
            }
            matrix.finish().unwrap();
            let labelled = if side == 0 {
                0..2 * third
            } else {
                third..self.classes
            };
            let each = if self.identities { 1 } else { 3 };
            let is_given = |&row: &usize| {
                labelled.contains(&self.class(row))
                    || (self.classes..all.min(self.classes + 9)).contains(&row)
            };
            let mut labels = File::create(folder.join(format!("{name}.csv"))).unwrap();
            write!(
                labels,
                "id,label\n{}",
                (0..each * all)
                    .filter(is_given)
                    .map(|row| format!("{row},{}\n", self.truth(row)))
                    .collect::<String>()
            )
            .unwrap();
        }
    }

    /// Does what `colabel simulate` does, output included.
    fn measure(&self) {
        let folder = tempfile::tempdir().unwrap();
        self.save(folder.path());
        let settings = Method {
            identities: self.identities,
            ..Method::default()
        }
        .check()
        .unwrap();
        let options = Options {
            settings,
            ..Options::default()
        };
        let phases = Phases(Mutex::default());
        let began = Instant::now();
        PEAK.store(0, Relaxed);
        let path = |name: &str, ending| folder.path().join(name).with_extension(ending);
        let datasets = ["a", "b"].map(|name| {
            Reader::default()
                .load(&path(name, "npy"), &[path(name, "csv")], &phases)
                .unwrap()
        });
        let results = simulate_all(datasets.into(), &options, &phases).unwrap();
        let summaries = Destination::new(folder.path().join("out"))
            .write(&["a", "b"], &results, &phases)
            .unwrap();
        phases.phase("");
        let total = began.elapsed().as_secs_f32();
        let peak = PEAK.load(Relaxed);

        println!(
            "Synthetic: {} and {} rows by {}, {} classes",
            self.rows[0], self.rows[1], self.width, self.classes
        );
        for pair in phases.0.lock().unwrap().windows(2) {
            println!(
                "  {:24}{:8.2} s",
                pair[0].0,
                (pair[1].1 - pair[0].1).as_secs_f32()
            );
        }
        let asked = results.iter().flat_map(|site| {
            (0..site.dataset().rows())
                .filter(|&row| site.dataset().labels[row].is_none())
                .map(move |row| (site, row))
        });
        let right: Vec<bool> = asked
            .map(|(site, row)| site.verdict(row, 0.0).label == self.truth(row))
            .collect();
        let accuracy =
            100.0 * right.iter().filter(|&&right| right).count() as f32 / right.len() as f32;
        let input = 4 * self.width * (self.rows[0] + self.rows[1]);
        println!(
            "  {total:.2} s, peak heap {} MB for {} MB of input, {} bytes sent, accuracy {accuracy:.2}%",
            peak / 1_000_000,
            input / 1_000_000,
            summaries[0].bytes_sent
        );
    }
}

fn product_rate() {
    let a = Matrix::gaussian(4096, 2048, &mut rng(0));
    let b = Matrix::gaussian(2048, 2048, &mut rng(1));
    let once = |_| {
        let began = Instant::now();
        std::hint::black_box(a.dots(&b));
        2.0 * 4096.0 * 2048.0 * 2048.0 / began.elapsed().as_secs_f32() / 1e9
    };
    println!(
        "Matrix products: {:.0} GFLOP/s on {} threads",
        (0..5).map(once).fold(0.0, f32::max),
        rayon::current_num_threads()
    );
}

fn main() {
    let chosen: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let office = Case {
        rows: [2817, 795],
        width: 2048,
        classes: 15,
        identities: false,
    };
    let large = |rows| Case {
        rows: [rows; 2],
        width: 384,
        classes: 100,
        identities: false,
    };
    let cases: [(&str, &dyn Fn()); 6] = [
        ("product", &product_rate),
        ("office", &|| office.measure()),
        ("100k", &|| large(100_000).measure()),
        ("1m", &|| large(1_000_000).measure()),
        ("classes", &|| {
            for rows in [24_000, 120_000] {
                Case {
                    rows: [rows; 2],
                    width: 256,
                    classes: 1000,
                    identities: false,
                }
                .measure();
            }
        }),
        ("identities", &|| {
            Case {
                rows: [20_000; 2],
                width: 512,
                classes: 2000,
                identities: true,
            }
            .measure()
        }),
    ];
    cases
        .iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name))
        .for_each(|(_, case)| case());
}
