//! Parquet, as many tools write it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use ::parquet::arrow::ArrowWriter;
use ::parquet::basic::Compression;
use ::parquet::file::properties::WriterProperties;
use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::types::{Float64Type, Int32Type};
use arrow_array::{
    ArrayRef, BinaryArray, Date32Array, FixedSizeBinaryArray, Float32Array, Int8Array, Int32Array,
    Int64Array, ListArray, RecordBatch, StringArray, StructArray, TimestampSecondArray,
};

use super::*;

type Named = (&'static str, ArrayRef);

pub(super) fn encode(
    columns: Vec<(&str, ArrayRef)>,
    compression: Compression,
    metadata: &[(&str, &str)],
) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let metadata: HashMap<String, String> = metadata
        .iter()
        .map(|&(key, value)| (key.into(), value.into()))
        .collect();
    let schema = arrow_schema::Schema::clone(&batch.schema()).with_metadata(metadata);
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .build();
    let mut writer = ArrowWriter::try_new(Vec::new(), schema.into(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn save_parquet(path: &Path, columns: Vec<(&str, ArrayRef)>) {
    save(path.to_owned(), encode(columns, Compression::SNAPPY, &[]));
}

pub fn lists<'a>(rows: impl Iterator<Item = &'a [f32]>) -> ArrayRef {
    Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(
        rows.map(|row| Some(row.iter().map(|&value| Some(f64::from(value))))),
    ))
}

/// These `rows` of the clean table: the ids, the labels and a list.
pub(super) fn clean(rows: Range<usize>) -> [Named; 3] {
    let labels = StringArray::from([Some("3"), None, Some("cat")][rows.clone()].to_vec());
    [
        (
            "id",
            Arc::new(StringArray::from(["007", "8", "9"][rows.clone()].to_vec())),
        ),
        ("label", Arc::new(labels)),
        (
            "embedding",
            lists(VALUES.chunks(2).skip(rows.start).take(rows.len())),
        ),
    ]
}

fn parquet(columns: impl IntoIterator<Item = Named>) -> Result<Dataset, String> {
    file(
        "rows.parquet",
        &encode(columns.into_iter().collect(), Compression::SNAPPY, &[]),
        &[],
    )
}

#[test]
fn features_are_a_list_or_a_column_each() {
    let brotli = encode(
        clean(0..3).into(),
        Compression::BROTLI(Default::default()),
        &[],
    );
    assert_clean(file("rows.parquet.gzip", &brotli, &[]));
    let [id, label, _] = clean(0..3);
    let wide = |y: ArrayRef| -> [Named; 7] {
        [
            id.clone(),
            label.clone(),
            ("y", y),
            ("x", Arc::new(Float32Array::from(vec![1.5, 0.25, 3.0]))),
            ("seen", Arc::new(Date32Array::from(vec![0, 1, 2]))),
            (
                "sent",
                Arc::new(
                    TimestampSecondArray::from(vec![0, 60, 120]).with_timezone("Europe/Paris"),
                ),
            ),
            (
                "__index_level_0__",
                Arc::new(Int64Array::from(vec![4, 2, 9])),
            ),
        ]
    };
    assert_clean(parquet(wide(Arc::new(Float32Array::from(vec![
        -2.0, 1000.0, 4.125,
    ])))));
    assert_clean(parquet(wide(Arc::new(StringArray::from(vec![
        "-2", "1000", "4.125",
    ])))));
    assert_refused(
        parquet(wide(Arc::new(StringArray::from(vec!["-2", "many", "4"])))),
        &["row 1", "\"y\"", "\"many\""],
    );
    let gap = parquet(wide(Arc::new(Float32Array::from(vec![
        Some(2.0),
        None,
        Some(2.0),
    ]))))
    .unwrap();
    assert_eq!(values(&gap)[3], 2.0);
    assert_eq!(
        [gap.details[0].text(1), gap.details[1].text(1)],
        ["1970-01-02", "1970-01-01T00:01:00"]
    );
}

#[test]
fn hugging_face_codes_become_their_names() {
    let info =
        r#"{"info": {"features": {"label": {"_type": "ClassLabel", "names": ["cat", "3"]}}}}"#;
    let read_codes = |codes: Vec<i64>| {
        let [id, _, embedding] = clean(0..3);
        let columns = vec![
            id,
            ("label", Arc::new(Int64Array::from(codes)) as ArrayRef),
            embedding,
        ];
        file(
            "rows.parquet",
            &encode(columns, Compression::SNAPPY, &[("huggingface", info)]),
            &[],
        )
    };
    assert_clean(read_codes(vec![1, -1, 0]));
    assert_refused(read_codes(vec![1, -1, 2]), &["row 2", "no class name"]);
}

#[test]
fn labels_may_be_bytes_or_lists_of_one_and_ids_may_be_uuids() {
    let [id, label, embedding] = clean(0..3);
    let labelled = |labels: ArrayRef| parquet([id.clone(), ("label", labels), embedding.clone()]);
    let bytes = |last: &[u8]| Arc::new(BinaryArray::from(vec![Some(&b"3"[..]), None, Some(last)]));
    assert_clean(labelled(bytes(b"cat")));
    assert_refused(labelled(bytes(b"c\xe4t")), &["row 2", "\"label\"", "UTF-8"]);
    let listed = |last: &[&str]| {
        let mut builder = ListBuilder::new(StringBuilder::new());
        [&["3"], &[][..], last]
            .iter()
            .for_each(|list| builder.append_value(list.iter().map(Some)));
        Arc::new(builder.finish())
    };
    assert_clean(labelled(listed(&["cat"])));
    assert_refused(labelled(listed(&["cat", "dog"])), &["row 2", "only one"]);
    assert_eq!(
        labels(&labelled(Arc::new(Float32Array::from(vec![3.0, f32::NAN, 0.5]))).unwrap()),
        ["3", "", "0.5"]
    );

    let uuids =
        FixedSizeBinaryArray::try_from_iter([[0xab; 16], [1; 16], [2; 16]].into_iter()).unwrap();
    let dataset = parquet([("id", Arc::new(uuids) as ArrayRef), label, embedding]).unwrap();
    assert_eq!(dataset.ids[0], "abababab-abab-abab-abab-abababababab");
}

#[test]
fn sparks_vectors_are_features_whether_dense_or_sparse() {
    let vectors = |sparse_row: usize, indices: [i32; 2]| -> Named {
        let rows = || (0..3).map(|row| row == sparse_row);
        let fields: [Named; 4] = [
            (
                "type",
                Arc::new(
                    rows()
                        .map(|is_sparse| i8::from(!is_sparse))
                        .collect::<Int8Array>(),
                ),
            ),
            (
                "size",
                Arc::new(
                    rows()
                        .map(|is_sparse| is_sparse.then_some(2))
                        .collect::<Int32Array>(),
                ),
            ),
            (
                "indices",
                Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(
                    rows().map(|is| is.then_some(indices.map(Some))),
                )),
            ),
            ("values", lists(VALUES.chunks(2))),
        ];
        (
            "features",
            Arc::new(StructArray::try_from(fields.to_vec()).unwrap()),
        )
    };
    let [id, label, embedding] = clean(0..3);
    for sparse_row in [0, 1] {
        assert_clean(parquet([
            id.clone(),
            label.clone(),
            vectors(sparse_row, [0, 1]),
        ]));
    }
    assert_refused(parquet([vectors(1, [0, 2])]), &["row 1", "indices"]);
    assert_refused(
        parquet([vectors(0, [0, 1]), embedding]),
        &["\"features\" and \"embedding\"", "`keep`"],
    );
}
