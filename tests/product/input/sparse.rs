//! Sparse matrices: SciPy's, Matrix Market and 10x folders.

use super::matrices::{npy, npz};
use super::*;

/// Two rows of three.
const DENSE: [f32; 6] = [0.0, 1.5, 0.0, 4.0, 0.0, 2.0];
const MARKET: &str =
    "%%MatrixMarket matrix coordinate real general\n% a comment\n2 3 3\n2 1 4\n1 2 1.5e0\n2 3 2\n";

pub(super) fn scipy(
    format: &str,
    shape: &[i32],
    data: &[f32],
    indices: &[(&str, &[i32])],
) -> Vec<u8> {
    let whole = |values: &[i32]| {
        npy(
            "<i4",
            false,
            &format!("({},)", values.len()),
            values.iter().flat_map(|value| value.to_le_bytes()),
        )
    };
    let mut arrays = vec![
        ("format", npy("|S3", false, "()", format.bytes())),
        ("shape", whole(shape)),
        (
            "data",
            npy(
                "<f4",
                false,
                &format!("({},)", data.len()),
                data.iter().flat_map(|value| value.to_le_bytes()),
            ),
        ),
    ];
    arrays.extend(indices.iter().map(|&(name, values)| (name, whole(values))));
    npz(&arrays)
}

#[test]
fn each_sparse_form_gives_the_dense_matrix_and_stays_sparse() {
    let dense = "%%MatrixMarket matrix array real general\n2 3\n0\n4\n1.5\n0\n0\n2\n";
    for (name, bytes) in [
        (
            "m.npz",
            scipy(
                "csr",
                &[2, 3],
                &[1.5, 4.0, 2.0],
                &[("indices", &[1, 0, 2]), ("indptr", &[0, 1, 3])],
            ),
        ),
        (
            "m.npz",
            scipy(
                "csc",
                &[2, 3],
                &[4.0, 1.5, 2.0],
                &[("indices", &[1, 0, 1]), ("indptr", &[0, 1, 2, 3])],
            ),
        ),
        (
            "m.npz",
            scipy(
                "coo",
                &[2, 3],
                &[2.0, 1.5, 3.0, 1.0],
                &[("row", &[1, 0, 1, 1]), ("col", &[2, 1, 0, 0])],
            ),
        ),
        ("m.mtx", MARKET.into()),
        ("m.txt", MARKET.into()),
        ("m.mtx.gz", gzip(dense)),
    ] {
        let dataset = file(name, &bytes, &[]).unwrap();
        assert_eq!((dataset.rows(), values(&dataset)), (2, DENSE.to_vec()));
        assert!(dataset.features.is_sparse());
    }
}

#[test]
fn a_damaged_sparse_matrix_is_refused() {
    let csr = |indices: &[i32], starts: &[i32]| {
        scipy(
            "csr",
            &[2, 3],
            &[1.0, 2.0],
            &[("indices", indices), ("indptr", starts)],
        )
    };
    for (name, bytes, cause) in [
        ("m.npz", csr(&[0, 3], &[0, 1, 2]), "outside"),
        ("m.npz", csr(&[0, -1], &[0, 1, 2]), "outside"),
        ("m.npz", csr(&[0, 1], &[0, 3, 2]), "do not fit"),
        ("m.npz", scipy("bsr", &[2, 3], &[], &[]), "tocsr"),
        ("m.mtx", MARKET.replace("2 3 2\n", "").into(), "cut short"),
        (
            "m.mtx",
            MARKET.replace("2 3 2\n", "2 4 2\n").into(),
            "outside",
        ),
        ("m.mtx", MARKET.replace("1.5e0", "x").into(), "line 5"),
        ("m.mtx", MARKET.replace("1.5e0", "nan").into(), "row 0"),
        (
            "m.mtx",
            MARKET.replace("general", "symmetric").into(),
            "line 1",
        ),
    ] {
        assert_refused(file(name, &bytes, &[]), &[name, cause]);
    }
}

#[test]
fn a_10x_folder_gives_cells_by_named_genes() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    save(
        at("matrix.mtx.gz"),
        gzip(
            "%%MatrixMarket matrix coordinate integer general\n4 2 4\n1 1 7\n4 1 99\n2 2 3\n3 2 5\n",
        ),
    );
    save(at("barcodes.tsv.gz"), gzip("AA-1\nAC-1\n"));
    let features = "E1\tZAP\tGene Expression\nE2\tCD4\tGene Expression\nE3\tCD4\tGene Expression\nA1\tCD8\tAntibody Capture\n";
    save(at("features.tsv.gz"), gzip(features));
    for path in [at(""), at("matrix.mtx.gz")] {
        let dataset = read(path).unwrap();
        assert_eq!(dataset.ids, ["AA-1", "AC-1"]);
        assert_eq!(
            dataset.columns.as_ref().unwrap().spellings,
            ["CD4", "CD4-1", "ZAP"]
        );
        assert_eq!(values(&dataset), [0.0, 0.0, 7.0, 3.0, 5.0, 0.0]);
        assert_noted(&dataset, "left out 1 feature");
    }
    save(at("barcodes.tsv.gz"), gzip("AA-1\n"));
    assert_refused(read(at("")), &["4 by 2", "1 barcodes"]);
}
