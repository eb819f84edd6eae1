//! Dense matrices.

use super::*;

pub(super) fn npy(
    description: &str,
    fortran: bool,
    shape: &str,
    data: impl IntoIterator<Item = u8>,
) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!(
        "{:<117}\n",
        format!("{{'descr': '{description}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes()]
        .concat()
        .into_iter()
        .chain(data)
        .collect()
}

pub(super) fn plain_npy() -> Vec<u8> {
    npy(
        "<f4",
        false,
        "(3, 2)",
        VALUES.into_iter().flat_map(f32::to_le_bytes),
    )
}

pub(super) fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    zip(arrays
        .iter()
        .map(|(name, bytes)| (format!("{name}.npy"), bytes.clone())))
}

#[test]
fn matrices_are_read_in_every_number_format() {
    let by_column = [0, 2, 4, 1, 3, 5].map(|place| VALUES[place]);
    let half: Vec<u8> = VALUES
        .into_iter()
        .flat_map(|value| half::f16::from_f32(value).to_le_bytes())
        .collect();
    let view =
        safetensors::tensor::TensorView::new(safetensors::Dtype::F16, vec![3, 2], &half).unwrap();
    for (name, bytes) in [
        ("m.npy", plain_npy()),
        ("m.npy", npy("<f2", false, "(3, 2, 1, 1)", half.clone())),
        (
            "m.npy",
            npy(
                ">f8",
                false,
                "(3, 2)",
                VALUES
                    .into_iter()
                    .flat_map(|value| f64::from(value).to_be_bytes()),
            ),
        ),
        (
            "m.NPY",
            npy(
                "<f4",
                true,
                "(3, 2)",
                by_column.into_iter().flat_map(f32::to_le_bytes),
            ),
        ),
        (
            "m.npz",
            npz(&[
                ("ids", npy("|u1", false, "(3,)", [1, 2, 3])),
                ("features", plain_npy()),
            ]),
        ),
        (
            "m.safetensors",
            safetensors::serialize([("features", view)], None).unwrap(),
        ),
    ] {
        assert_clean(file(name, &bytes, &["id,label\n007,3\n8,\n9,cat\n"]));
    }
    let whole = file("m.npy", &npy(">i2", false, "(1, 2)", [255, 254, 1, 0]), &[]).unwrap();
    assert_eq!(whole.features.to_matrix().values(), [-2.0, 256.0]);
}

#[test]
fn a_bad_matrix_is_refused_with_its_cause() {
    let with_nan = npy(
        "<f4",
        false,
        "(2, 2)",
        [0.0, 1.0, 2.0, f32::NAN]
            .into_iter()
            .flat_map(f32::to_le_bytes),
    );
    for (name, bytes, cause) in [
        ("m.npy", with_nan, "row 1 (id \"1\"), column 1"),
        ("m.npy", plain_npy()[..140].to_vec(), "cut short"),
        ("m.npy", npy("<f4", false, "(6,)", []), "reshape"),
        ("m.npy", npy("|O", false, "(3, 2)", []), "not numbers"),
        (
            "m.npy",
            npy("<f4", false, "(90000000, 2)", []),
            "past the limit",
        ),
        (
            "m.npy",
            npy("<f4", false, "(2, 900000)", []),
            "past the limit",
        ),
        ("m.npy", b"id,label".to_vec(), "not a NumPy array"),
        (
            "m.npz",
            npz(&[("a", plain_npy()), ("b", plain_npy())]),
            "`array",
        ),
        (
            "m.safetensors",
            b"id,label,x".to_vec(),
            "not a safetensors file",
        ),
    ] {
        assert_refused(file(name, &bytes, &[]), &[name, cause]);
    }
}

#[test]
fn arrays_that_were_appended_are_all_read_or_refused() {
    let twice = file("m.npy", &[plain_npy(), plain_npy()].concat(), &[]).unwrap();
    assert_eq!(values(&twice), [VALUES, VALUES].concat());
    assert_noted(&twice, "2 arrays");
    let with_labels = [plain_npy(), npy("|u1", false, "(3,)", [0, 1, 0])].concat();
    assert_refused(file("m.npy", &with_labels, &[]), &["several arrays", "[3]"]);
    assert_refused(
        file("m.npy", &[plain_npy(), vec![0; 8]].concat(), &[]),
        &["8 bytes follow"],
    );
}

#[test]
fn rows_that_were_read_outlast_a_rewriting_of_their_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.npy");
    fs::write(&path, plain_npy()).unwrap();
    let dataset = read(&path).unwrap();
    for rewritten in [vec![0; plain_npy().len()], Vec::new()] {
        fs::write(&path, rewritten).unwrap();
        assert_eq!(values(&dataset), VALUES);
    }
}
