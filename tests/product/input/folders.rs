//! Folders of shards.

use super::parquet::clean;
use super::*;

#[test]
fn every_shard_is_read_whatever_its_ending() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    save(at("_SUCCESS"), "");
    save_parquet(&at("part-2.snappy.parquet"), clean(0..1).into());
    save_parquet(&at("part-3.parquet.gzip"), clean(1..2).into());
    save_parquet(&at("part-10"), clean(2..3).into());
    assert_clean(read(at("")));
    save(at("part-11.csv"), CLEAN);
    assert_noted(&read(at("")).unwrap(), "part-11.csv");

    let [id, label, _] = clean(2..3);
    save_parquet(
        &at("part-10"),
        vec![id, label, ("embedding", lists([&[3.0][..]].into_iter()))],
    );
    assert_refused(read(at("")), &["part-10", "row 0", "ragged"]);
}

#[test]
fn folders_names_give_columns_but_only_below_the_folder_that_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join("group=lab").join(name);
    for (row, partition) in [
        "day=1/label=3",
        "day=2/label=__HIVE_DEFAULT_PARTITION__",
        "day=3/label=c%61t",
    ]
    .iter()
    .enumerate()
    {
        let [id, _, embedding] = clean(row..row + 1);
        save_parquet(&at(partition).join("0.parquet"), vec![id, embedding]);
    }
    assert_clean(read(at("")));
    let dataset = read(at("")).unwrap();
    assert_eq!((dataset.details[0].text(2), dataset.groups), ("3", None));
}

#[test]
fn sparks_csv_parts_are_one_table() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let (first, second) = CLEAN.split_at(CLEAN.find("9,").unwrap());
    save(at("part-0.csv"), "id,label,x,y\n");
    save(at("part-1.csv"), first);
    save(at("part-2.csv"), "");
    save(at("part-3.csv.gz"), gzip(format!("id,label,x,y\n{second}")));
    assert_clean(read(at("")));
    save(at("part-4.csv"), "id,label,x,y\n8,,1,2\n");
    assert_refused(
        read(at("")),
        &["line 3 of part-1.csv", "line 2 of part-4.csv"],
    );
    save(at("part-4.csv"), "id,label\n8,owl\n");
    assert_refused(read(at("")), &["part-4.csv", "columns"]);
}

#[test]
fn a_delta_table_has_only_its_current_files() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let commit =
        |version: u64, actions: &str| save(at(&format!("_delta_log/{version:020}.json")), actions);
    for name in ["old.parquet", "new one.parquet", "uncommitted.parquet"] {
        save_parquet(&at(name), clean(0..3).into());
    }
    commit(
        1,
        "{\"add\": {\"path\": \"new%20one.parquet\"}}\n{\"remove\": {\"path\": \"old.parquet\"}}",
    );
    assert_refused(read(at("")), &["Delta", "lost"]);
    commit(0, "{\"add\": {\"path\": \"old.parquet\"}}");
    assert_clean(read(at("")));

    let path: arrow_array::ArrayRef =
        std::sync::Arc::new(arrow_array::StringArray::from(vec!["old.parquet"]));
    let add = arrow_array::StructArray::try_from(vec![("path", path)]).unwrap();
    save_parquet(
        &at(&format!("_delta_log/{:020}.checkpoint.parquet", 0)),
        vec![("add", std::sync::Arc::new(add))],
    );
    fs::remove_file(at(&format!("_delta_log/{:020}.json", 0))).unwrap();
    assert_clean(read(at("")));
    commit(
        2,
        "{\"add\": {\"path\": \"new%20one.parquet\", \"deletionVector\": {\"cardinality\": 1}}}",
    );
    assert_refused(read(at("")), &["deletion vectors"]);
}

#[test]
fn a_folder_without_pictures_is_never_answered_with_torch() {
    for (files, cause) in [
        (
            &["state.json", "dataset_info.json", "data-0.arrow"][..],
            "to_parquet",
        ),
        (&["metadata/v1.metadata.json", "data/0.parquet"], "Iceberg"),
        (&["rows.npy", "notes.md"], "notes.md, rows.npy"),
        (&[".hidden"], "empty"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        files
            .iter()
            .for_each(|name| save(folder.path().join("data").join(name), "x"));
        assert!(!crate::support::fails(folder.path(), "inspect data", cause).contains("torch"));
        crate::support::fails(
            folder.path(),
            "embed data --out rows.npy",
            "no readable JPEG",
        );
    }
}
