//! What kind of file a path holds, and what to do with one that colabel does not read.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::fault::Reading;
use super::stream;

/// Bytes of text that are looked at, which is enough to get past a long comment.
const GLANCE: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Npy,
    Npz,
    Safetensors,
    Market,
    Parquet,
    Workbook,
    JsonLines,
    Delimited,
}

const ARFF: &str = "it is a Weka ARFF file; save it as CSV, in Weka or with \
    pandas.DataFrame(scipy.io.arff.loadarff(FILE)[0]).to_csv(CSV, index=False)";
const SVMLIGHT: &str = "it is an svmlight file; load it with sklearn.datasets.load_svmlight_file, and save the matrix with \
    scipy.sparse.save_npz and the labels as CSV";
const PACKED: &str =
    "it is an archive, or is compressed in a way that colabel does not read; unpack it first";

/// Endings that are refused, with the step to take.
const REFUSED: [(&str, &str); 10] = [
    (
        "h5ad",
        "it is an AnnData .h5ad file; save adata.X with scipy.sparse.save_npz (numpy.save if it is dense), and the labels \
         with adata.obs[[COLUMN]].to_csv(CSV, header=['label'], index_label='id')",
    ),
    (
        "h5 hdf5 loom",
        "it is an HDF5 file; save its matrix with numpy.save or scipy.sparse.save_npz, or give a 10x folder",
    ),
    ("arff", ARFF),
    ("svm libsvm svmlight", SVMLIGHT),
    (
        "arrow feather ipc orc avro",
        "colabel does not read this kind of table; save it as Parquet",
    ),
    (
        "xls xlsb ods numbers",
        "colabel reads only .xlsx workbooks; save it as that, or as CSV",
    ),
    (
        "pt pth pkl pickle joblib",
        "it is a Python pickle; save its matrix with numpy.save, or its table as Parquet",
    ),
    (
        "rds rda rdata mat sav dta sas7bdat",
        "it is in a statistics program's own format; save it as CSV or Parquet",
    ),
    ("zip tar tgz bz2 xz 7z rar lz4 snappy", PACKED),
    (
        "jpg jpeg png webp",
        "it is one picture; name a folder of them",
    ),
];

/// A file's ending in lower case, without that of its compression.
pub(super) fn ending(path: &Path) -> String {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let unpacked = [".gz", ".gzip", ".zst"]
        .iter()
        .find_map(|packing| name.strip_suffix(packing));
    let (_, ending) = unpacked
        .unwrap_or(&name)
        .rsplit_once('.')
        .unwrap_or_default();
    ending.to_owned()
}

pub(super) fn is_among(ending: &str, endings: &str) -> bool {
    endings.split(' ').any(|other| other == ending)
}

/// The first few bytes of a file, by which most binary formats declare themselves.
pub(super) fn signature(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(12).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// As in `1 3:0.5 8:0.25`.
fn is_svmlight(line: &str) -> bool {
    let is_pair = |field: &str| {
        let (index, value) = field.split_once(':').unwrap_or_default();
        index.parse::<usize>().is_ok() && value.parse::<f64>().is_ok()
    };
    let fields: Vec<&str> = line.split_whitespace().collect();
    fields.len() > 2
        && fields[0].parse::<f64>().is_ok()
        && fields[1..].iter().all(|field| is_pair(field))
}

impl Form {
    pub(super) fn of(path: &Path) -> Reading<Self> {
        let ending = ending(path);
        let signature = signature(path)?;
        if signature.is_empty() {
            return Err("the file is empty".into());
        }
        // Writers of Parquet end its name in many ways, or not at all.
        if signature.starts_with(b"PAR1") {
            return Ok(Self::Parquet);
        }
        if let Some((_, step)) = REFUSED
            .iter()
            .find(|(endings, _)| is_among(&ending, endings))
        {
            return Err((*step).into());
        }
        let binary = match &*ending {
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "safetensors" => Self::Safetensors,
            "parquet" | "pq" => Self::Parquet,
            "xlsx" | "xlsm" => Self::Workbook,
            _ if signature.starts_with(b"PK\x03\x04") => {
                return Err("it is a zip archive; unpack it, or end its name with .xlsx or .npz if it is one of those".into());
            }
            _ => return Self::of_text(path, &ending),
        };
        let is_packed = path
            .extension()
            .is_some_and(|last| !last.eq_ignore_ascii_case(&ending));
        if is_packed {
            Err(PACKED.into())
        } else {
            Ok(binary)
        }
    }

    fn of_text(path: &Path, ending: &str) -> Reading<Self> {
        let mut start = Vec::new();
        stream::open(path)?.take(GLANCE).read_to_end(&mut start)?;
        let start = String::from_utf8_lossy(&start).to_ascii_lowercase();
        let mut lines = start.lines().map(str::trim);
        let first = lines
            .find(|line| !line.is_empty() && !line.starts_with(['%', '#']))
            .unwrap_or_default();
        if start.starts_with("%%matrixmarket") || ending == "mtx" {
            Ok(Self::Market)
        } else if is_among(ending, "json jsonl ndjson") || first.starts_with("{\"") {
            Ok(Self::JsonLines)
        } else if first.starts_with("@relation") {
            Err(ARFF.into())
        } else if is_svmlight(first) {
            Err(SVMLIGHT.into())
        } else {
            Ok(Self::Delimited)
        }
    }
}
