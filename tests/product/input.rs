//! Files as people save them give the rows of a clean file, or a message that names the cause.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float32Array, Int64Array, ListArray, RecordBatch, StringArray};
use colabel::data::{self, Dataset, Decimal, LineUp, ReadOptions};

const CLEAN: &str = "id,label,x,y\n007,3,1.5,-2\n8,,0.25,1000\n9,cat,3,4.125\n";
const VALUES: [f32; 6] = [1.5, -2.0, 0.25, 1000.0, 3.0, 4.125];

fn read_with(
    name: &str,
    data: &[u8],
    labels: &[&str],
    options: &ReadOptions,
) -> Result<Dataset, String> {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes)
            .map(|()| folder.path().join(name))
            .unwrap()
    };
    let labels: Vec<PathBuf> = labels
        .iter()
        .enumerate()
        .map(|(i, text)| save(&format!("labels{i}.csv"), text.as_bytes()))
        .collect();
    data::read(&save(name, data), &labels, options).map_err(|error| error.to_string())
}

fn table(text: &str) -> Result<Dataset, String> {
    read_with("rows.csv", text.as_bytes(), &[], &ReadOptions::default())
}

fn labels(dataset: &Dataset) -> Vec<&str> {
    dataset
        .labels
        .iter()
        .map(|label| label.as_deref().unwrap_or(""))
        .collect()
}

#[track_caller]
fn assert_clean(dataset: Result<Dataset, String>) {
    let dataset = dataset.unwrap();
    assert_eq!(dataset.ids, ["007", "8", "9"]);
    assert_eq!(labels(&dataset), ["3", "", "cat"]);
    assert_eq!(dataset.features.to_matrix().values(), VALUES);
}

#[track_caller]
fn assert_refused(dataset: Result<Dataset, String>, parts: &[&str]) {
    let message = dataset.unwrap_err();
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "expected {parts:?} in: {message}"
    );
}

#[test]
fn tables_as_people_save_them_read_like_the_clean_one() {
    let semicolons = CLEAN.replace(',', ";").replace('.', ",");
    for text in [
        CLEAN.to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace(',', "|"),
        format!("# {}", CLEAN.replace("007,3,", "007,3.000000e+00,")),
        format!("Group,Smith lab\n{CLEAN}"),
        "id label x y\n007 3 1.5 -2\n8 \"\" 0.25 1000\n9 cat 3 4.125\n".into(),
        "id,label,x,y\n31,007,3,1.5,-2\n4,8,,0.25,1000\n17,9,cat,3,4.125\n".into(),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', ",\n") + ",,,,\n",
        CLEAN.replace(',', " , ").replace("id", " ID").replace("label", "Label"),
        CLEAN.replace(",3,", ",3.0,").replacen(",cat,3.0,", ",cat,3,", 1),
        format!("\u{feff}{semicolons}"),
        format!("sep=;\n{semicolons}"),
        format!("Export of March, by hand\n\n{CLEAN}"),
        format!("Export;;;\n;;;\n{semicolons}"),
        ",id,label,x,y\n0,007,3,1.5,-2\n1,8,,0.25,1000\n2,9,cat,3,4.125\n".into(),
        "Unnamed: 0,id,label,x,y\n5,007,3,1.5,-2\n1,8,,0.25,1000\n2,9,cat,3,4.125\n".into(),
        "\"\",\"label\",\"x\",\"y\"\n\"007\",\"3\",1.5,-2\n\"8\",\"\",0.25,1e3\n\"9\",\"cat\",3,4.125\n".into(),
        "id\tlabel\tx\ty\n1\t007\t3\t1.5\t-2\n2\t8\t\t0.25\t1000\n3\t9\tcat\t3\t4.125\n".into(),
        "y,label,x,id\n-2,3,1.5,007\n1000,,0.25,8\n4.125,cat,3,9\n".into(),
    ] {
        println!("{text}");
        assert_clean(table(&text));
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_clean(read_with("rows.txt", &utf16, &[], &ReadOptions::default()));
}

#[test]
fn flags_name_other_columns() {
    let text =
        b"File,Kind,Patient,x,note,y\n007,3,p,1.5,a,-2\n8,,p,0.25,b,1000\n9,cat,q,3,c,4.125\n";
    let [id_column, label_column, group_column] =
        ["file", "kind", "patient"].map(|name| Some(name.to_owned()));
    let options = ReadOptions {
        id_column,
        label_column,
        group_column,
        ignore: vec!["note".into()],
        ..ReadOptions::default()
    };
    assert_eq!(
        read_with("rows.csv", text, &[], &options)
            .unwrap()
            .groups
            .unwrap(),
        ["p", "p", "q"]
    );
    assert_clean(read_with("rows.csv", text, &[], &options));
    let slip = ReadOptions {
        ignore: vec!["nite".into()],
        ..options
    };
    assert_refused(
        read_with("rows.csv", b"file,kind,patient,note\na,b,c,1\n", &[], &slip),
        &["`ignore", "is it \"note\""],
    );
    let slip = ReadOptions {
        group_column: Some("pateint".into()),
        ..ReadOptions::default()
    };
    assert_refused(
        read_with("rows.csv", CLEAN.as_bytes(), &[], &slip),
        &["`group_column", "pateint"],
    );
}

#[test]
fn a_table_without_a_header_loses_no_row_and_a_row_counter_is_no_feature() {
    assert_eq!(
        table("1.5,-2\n0.25,1000\n3,4.125\n")
            .unwrap()
            .features
            .to_matrix()
            .values(),
        VALUES
    );
    assert_eq!(
        table(",0,1\n0,1.5,-2\n1,0.25,1000\n2,3,4.125\n")
            .unwrap()
            .features
            .to_matrix()
            .values(),
        VALUES
    );
    assert_eq!(
        table("1.5 -2\n0.25 1000\n3 4.125\n")
            .unwrap()
            .features
            .to_matrix()
            .values(),
        VALUES
    );
    let spectrum = table(&format!("450,850\n{}", "0.5,0.25\n".repeat(4))).unwrap();
    assert_eq!(
        (spectrum.rows(), spectrum.columns.unwrap().names.len()),
        (4, 0)
    );
    assert_refused(table("1.5,,\n1,5,2\n3,4,1\n"), &["line 1", "missing"]);
    assert_eq!(
        table("group,x\nNA,1\nNA,5\np,2\np,4\n")
            .unwrap()
            .groups
            .unwrap(),
        ["", "", "p", "p"]
    );
    let counted = table(&(1..=9).fold("X,a\n".to_owned(), |text, row| {
        text + &format!("{row},{}\n", row * row)
    }))
    .unwrap();
    assert!(counted.features.dimension() == 1 && counted.notes[0].contains("only counts the rows"));
}

#[test]
fn a_bad_table_is_refused_with_its_cause_and_place() {
    for (from, to, parts) in [
        ("0.25", "", &["line 3", "\"x\"", "missing"][..]),
        ("0.25", "NA", &["line 3", "\"x\"", "missing"]),
        ("0.25", "inf", &["line 3", "\"x\"", "not a finite"]),
        ("0.25", "1e60", &["line 3", "not a finite"]),
        (
            "0.25",
            "red",
            &["line 3", "\"x\"", "not a number", "`ignore"],
        ),
        ("0.25,", "", &["line 3", "ragged"]),
        ("0.25", "1,2", &["line 3", "ragged"]),
        ("\n9,", "\n8,", &["duplicate id \"8\"", "line 3", "line 4"]),
        ("\n9,", "\n,", &["line 4", "no id"]),
        ("cat", "\"c\nat\"", &["line 4", "quote"]),
        ("x,y", "x, X", &["two columns are named"]),
        ("0.25", "\"0,25\"", &["line 2", "line 3", "`decimal"]),
        ("cat", "NA", &["line 4", "\"NA\"", "`unlabelled"]),
        ("cat", "-1", &["line 4", "\"-1\"", "`unlabelled"]),
    ] {
        assert_refused(table(&CLEAN.replace(from, to)), parts);
    }
    assert_refused(table(""), &["empty"]);
    assert_refused(table("id,label,x\n"), &["no rows"]);
    assert_refused(table("id,label\n1,a\n"), &["no feature columns"]);
    assert_refused(
        read_with(
            "rows.csv",
            b"id,label,x\n1,caf\xe9,2\n",
            &[],
            &ReadOptions::default(),
        ),
        &["line 2", "UTF-8"],
    );
}

#[test]
fn a_separator_that_could_mark_thousands_needs_the_flag() {
    let text = "x;y\n1.250;7\n12.500;8\n";
    assert_refused(table(text), &["line 2", "1.250", "`decimal"]);
    for (decimal, first) in [(Decimal::Comma, 1250.0), (Decimal::Point, 1.25)] {
        let dataset = read_with(
            "rows.csv",
            text.as_bytes(),
            &[],
            &ReadOptions {
                decimal: Some(decimal),
                ..ReadOptions::default()
            },
        );
        assert_eq!(dataset.unwrap().features.to_matrix()[(0, 0)], first);
    }
}

#[test]
fn a_marker_means_unlabelled_where_that_is_plain_or_stated() {
    for marker in ["NA", "NaN", "-1", "-1.0"] {
        let dataset = table(&format!(
            "label,x\n{marker},1\n{marker},5\n{marker},2\n2,4\n3,9\n"
        ))
        .unwrap();
        assert_eq!(labels(&dataset), ["", "", "", "2", "3"]);
    }
    let signs = "label,x\n-1,1\n-1,5\n1,2\n";
    assert_refused(table(signs), &["`unlabelled"]);
    let stated = ReadOptions {
        unlabelled: Some(vec![String::new()]),
        ..ReadOptions::default()
    };
    assert_eq!(
        labels(&read_with("rows.csv", signs.as_bytes(), &[], &stated).unwrap()),
        ["-1", "-1", "1"]
    );
}

fn npy(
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

fn plain_npy() -> Vec<u8> {
    npy(
        "<f4",
        false,
        "(3, 2)",
        VALUES.into_iter().flat_map(f32::to_le_bytes),
    )
}

fn matrix(name: &str, bytes: &[u8], labels: &[&str]) -> Result<Dataset, String> {
    read_with(name, bytes, labels, &ReadOptions::default())
}

fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        archive
            .start_file(
                format!("{name}.npy"),
                zip::write::SimpleFileOptions::default(),
            )
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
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
        assert_clean(matrix(name, &bytes, &["id,label\n007,3\n8,\n9,cat\n"]));
    }
    let whole = matrix("m.npy", &npy(">i2", false, "(1, 2)", [255, 254, 1, 0]), &[]).unwrap();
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
        ("m.xlsx", Vec::new(), "save it as CSV"),
    ] {
        assert_refused(matrix(name, &bytes, &[]), &[name, cause]);
    }
}

#[test]
fn a_labels_file_must_line_up_with_its_matrix() {
    let with = |files: &[&str]| matrix("m.npy", &plain_npy(), files);
    assert_eq!(
        labels(&with(&["id,label\n2,cat\n"]).unwrap()),
        ["", "", "cat"]
    );
    assert_eq!(
        labels(&with(&["label\n3\n\"\"\ncat\n"]).unwrap()),
        ["3", "", "cat"]
    );
    assert_eq!(
        labels(
            &with(&[
                "Labels, March\nID;Label\na;x\nb;y\nc\n",
                "id,label\nb,z\na,\n"
            ])
            .unwrap()
        ),
        ["x", "z", ""]
    );
    for (line_up, expected) in [
        (LineUp::Order, ["x", "y", "z"]),
        (LineUp::Number, ["y", "z", "x"]),
    ] {
        let options = ReadOptions {
            line_up: Some(line_up),
            ..ReadOptions::default()
        };
        assert_eq!(
            labels(
                &read_with(
                    "m.npy",
                    &plain_npy(),
                    &["id,label\n2,x\n0,y\n1,z\n"],
                    &options
                )
                .unwrap()
            ),
            expected
        );
    }
    for (file, cause) in [
        ("id,label\na,x\nb,y\n", "no row has the id \"a\""),
        ("id,label\n3,x\n", "no row has the id \"3\""),
        ("id,label\n0,x\n1,\n", "2 lines for 3 rows"),
        ("id,label\n0,x\n1,x\n2,x\n3,x\n", "4 lines for 3 rows"),
        ("label\nx\ny\n", "2 lines for 3 rows"),
        ("id,label\n0,x\n0,y\n", "duplicate id"),
        ("file,label\na,x\nb,y\nc,z\n", "`id_column"),
        ("id,label\n2,x\n0,y\n1,z\n", "`line_up"),
        (",label\n1,x\n", "as in R"),
        (",file,label\n0,a,x\n", "`id_column"),
        ("id,kind\n0,x\n", "`label_column"),
    ] {
        assert_refused(with(&[file]), &["labels0.csv", cause]);
    }
}

pub fn save_parquet(path: &Path, columns: Vec<(&str, ArrayRef)>) {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(fs::File::create(path).unwrap(), batch.schema(), None)
            .unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();
}

pub fn lists<'a>(rows: impl Iterator<Item = &'a [f32]>) -> ArrayRef {
    Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(
        rows.map(|row| Some(row.iter().map(|&value| Some(f64::from(value))))),
    ))
}

#[test]
fn parquet_is_read_as_columns_as_lists_and_in_shards() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name: &str| {
        data::read(&folder.path().join(name), &[], &ReadOptions::default())
            .map_err(|error| error.to_string())
    };
    let about = |rows: std::ops::Range<usize>| -> Vec<(&str, ArrayRef)> {
        let labels = StringArray::from([Some("3"), None, Some("cat")][rows.clone()].to_vec());
        vec![
            (
                "id",
                Arc::new(StringArray::from(["007", "8", "9"][rows].to_vec())),
            ),
            ("label", Arc::new(labels)),
        ]
    };
    let column =
        |values: [Option<f32>; 3]| Arc::new(Float32Array::from(values.to_vec())) as ArrayRef;
    let wide = |y| {
        [
            about(0..3),
            vec![
                ("y", column(y)),
                ("x", column([1.5, 0.25, 3.0].map(Some))),
                (
                    "__index_level_0__",
                    Arc::new(Int64Array::from(vec![4, 2, 9])),
                ),
            ],
        ]
        .concat()
    };
    save_parquet(
        &folder.path().join("wide.parquet"),
        wide([-2.0, 1000.0, 4.125].map(Some)),
    );
    assert_clean(read("wide.parquet"));
    save_parquet(
        &folder.path().join("gap.parquet"),
        wide([Some(1.0), None, Some(2.0)]),
    );
    assert_refused(read("gap.parquet"), &["row 1", "\"y\"", "missing"]);

    let shards = folder.path().join("shards");
    fs::create_dir(&shards)
        .and_then(|()| fs::write(shards.join("_SUCCESS"), ""))
        .unwrap();
    let shard = |name: &str, rows: std::ops::Range<usize>, width: usize| {
        let embeddings = lists(
            VALUES
                .chunks(2)
                .skip(rows.start)
                .take(rows.len())
                .map(|row| &row[..width]),
        );
        save_parquet(
            &shards.join(name),
            [about(rows), vec![("embedding", embeddings)]].concat(),
        );
    };
    shard("part-2.snappy.parquet", 0..2, 2);
    shard("part-10.snappy.parquet", 2..3, 2);
    assert_clean(read("shards"));
    shard("part-10.snappy.parquet", 2..3, 1);
    assert_refused(read("shards"), &["part-10", "row 0", "ragged"]);
}
