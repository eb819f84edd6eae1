//! Small files that claim or hold too much.

use std::sync::Arc;

use ::parquet::basic::Compression;
use arrow_array::{ArrayRef, Float32Array};

use super::matrices::{npy, npz};
use super::parquet::encode;
use super::sparse::scipy;
use super::*;

#[test]
fn a_file_that_is_past_a_limit_is_refused_by_what_it_declares() {
    let zeros: ArrayRef = Arc::new(Float32Array::from(vec![0.0; 2_000_000]));
    let long = encode(vec![("x", zeros)], Compression::SNAPPY, &[]);
    let wide = encode(
        vec![("e", lists([&[0.0; 70_000][..]].into_iter()))],
        Compression::SNAPPY,
        &[],
    );
    let market = |shape: &str| {
        format!("%%MatrixMarket matrix coordinate real general\n{shape}\n").into_bytes()
    };
    for (name, bytes, cause) in [
        ("long.parquet", long, "expand"),
        ("wide.parquet", wide, "70000 features"),
        (
            "m.npz",
            npz(&[("a", npy("<f4", false, "(10000000, 1000)", []))]),
            "expand",
        ),
        (
            "m.npz",
            scipy(
                "coo",
                &[19_000_000, 60_000],
                &[],
                &[("row", &[]), ("col", &[])],
            ),
            "expand",
        ),
        ("m.mtx", market("5 5 99999999999999"), "expand"),
        ("m.mtx", market("5 70000 0"), "70000 features"),
    ] {
        assert_refused(file(name, &bytes, &[]), &[name, cause, "past the limit"]);
    }
}

#[test]
fn compressed_text_is_refused_once_it_is_past_a_limit() {
    // Members that follow one another unpack as one text.
    let repeated = |text: String, times: usize| [gzip("id,x\n"), gzip(text).repeat(times)].concat();
    assert_refused(
        file("rows.csv.gz", &repeated("7".repeat(1 << 20), 20), &[]),
        &["bytes in one line"],
    );
    let padded = format!("{}\n", " ".repeat(1 << 20));
    assert_refused(
        file("rows.csv.gz", &repeated(padded, 140), &[]),
        &["expand", "unpack it first"],
    );
}

#[test]
#[ignore = "slow"]
fn too_many_lines_are_counted_and_not_kept() {
    let lines = format!("id,label\n{}", "1,a\n".repeat(20_000_001));
    assert_refused(
        file("rows.csv", CLEAN.as_bytes(), &[&lines]),
        &["20000001 rows", "past the limit"],
    );
}
