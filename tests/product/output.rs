//! The output folder, the review loop, and prediction.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::input::{lists, save_parquet};
use crate::support::{Running, World, command, eventually, fails, json, lines, ok, text};

const SIMULATE: &str = "simulate a.csv b.csv --out out";

fn inputs() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let [a, b] = World::pair();
    a.save(folder.path().join("a.csv"));
    b.save(folder.path().join("b.csv"));
    folder
}

#[test]
fn the_folder_holds_every_row_in_order_and_every_promised_file() {
    let folder = inputs();
    let [a, _] = World::pair();
    let summary = json(folder.path(), &format!("{SIMULATE} --parquet"));
    let out = folder.path().join("out/a");
    assert!(text(out.join("labels.csv")).starts_with("id,label,confidence,origin\n"));
    for (row, line) in lines(out.join("labels.csv")).iter().enumerate() {
        assert_eq!(line[0], format!("r{row}"));
        assert_eq!(
            a.labels[row].as_ref(),
            (line[3] == "given").then_some(&line[1])
        );
        assert_eq!(line[3] == "peer", ["c4", "c5"].contains(&line[1].as_str()));
    }
    let aligned = colabel::data::read(
        &out.join("aligned.npy"),
        &[out.join("labels.parquet")],
        &Default::default(),
    )
    .unwrap();
    assert_eq!(
        (
            aligned.rows(),
            aligned.features.dimension(),
            &aligned.ids[3],
            &aligned.labels
        ),
        (180, 48, &"r3".into(), &a.labels)
    );
    assert_eq!(
        summary["a"],
        serde_json::from_str::<serde_json::Value>(&text(out.join("summary.json"))).unwrap()
    );
    assert!(out.join("report.html").exists() && !folder.path().join("unused-home").exists());
    assert_eq!(ok(folder.path(), &format!("{SIMULATE} --quiet")), "");
    assert!(!out.join("labels.parquet").exists());
}

#[test]
fn each_use_of_labels_has_one_file_for_each_site_wherever_it_stands() {
    let folder = inputs();
    fs::write(folder.path().join("more.csv"), "id,label\nr179,novel\n").unwrap();
    let summary = json(
        folder.path(),
        "simulate --labels - more.csv a.csv b.csv --out out",
    );
    assert_eq!(
        summary["b"]["given"].as_u64().unwrap(),
        summary["a"]["given"].as_u64().unwrap() + 1
    );
    let three_pairs =
        "simulate a.csv b.csv a.csv --labels - - --labels - - --labels - - --out three";
    fails(
        folder.path(),
        three_pairs,
        "--labels has 2 files for 3 sites",
    );
    fails(
        folder.path(),
        "simulate a.csv --out one",
        "from 2 to 26 sites",
    );
}

#[test]
fn files_that_colabel_did_not_write_are_never_replaced() {
    let folder = inputs();
    let path = |name: &str| folder.path().join(name);
    fs::create_dir_all(path("out/a"))
        .and_then(|()| fs::write(path("out/a/labels.csv"), "mine"))
        .unwrap();
    fails(folder.path(), SIMULATE, "colabel did not write this file");
    fs::rename(path("out/a/labels.csv"), path("out/a/notes.txt")).unwrap();
    ok(folder.path(), SIMULATE);
    fs::write(path("out/a/review.csv"), "edited").unwrap();
    ok(folder.path(), SIMULATE);
    assert_eq!(
        [
            text(path("out/a/notes.txt")),
            text(path("out/a/review.edited-1.csv"))
        ],
        ["mine", "edited"]
    );
}

#[test]
fn only_what_a_person_writes_in_the_review_becomes_a_given_label() {
    let folder = inputs();
    let path = |name: &str| folder.path().join(name);
    let given = |words: &str| {
        json(folder.path(), &format!("{SIMULATE}{words}"))["a"]["given"]
            .as_u64()
            .unwrap()
    };
    let at_first = given("");
    assert_eq!(given(" --labels out/a/review.csv -"), at_first);
    assert_eq!(
        given(" --labels out/a/labels.csv out/b/labels.csv"),
        at_first
    );
    for answers in 1..=2 {
        let id = lines(path("out/a/review.csv"))[0][0].clone();
        fs::write(
            path("out/a/review.csv"),
            text(path("out/a/review.csv")).replacen(&format!("{id},,"), &format!("{id},new,"), 1),
        )
        .unwrap();
        assert_eq!(given(" --labels out/a/review.csv -"), at_first + answers);
        assert!(text(path("out/a/labels.csv")).contains(&format!("{id},new,1.000,given")));
    }
}

#[test]
fn a_doubtful_row_is_left_empty_and_not_called_unknown() {
    let folder = inputs();
    let summary = json(folder.path(), &format!("{SIMULATE} --min-confidence 0.99"));
    let rows = lines(folder.path().join("out/a/labels.csv"));
    assert!(rows.iter().all(
        |line| line[1].is_empty() == (line[2].parse::<f32>().unwrap() < 0.99)
            && line[1].is_empty() == (line[3] == "doubtful")
    ));
    assert_eq!(
        summary["a"]["doubtful"],
        rows.iter().filter(|line| line[1].is_empty()).count()
    );
    assert!(summary["a"]["doubtful"].as_u64().unwrap() > 0);
    fails(
        folder.path(),
        &format!("{SIMULATE} --min-confidence 80"),
        "from 0 to 1",
    );
}

#[test]
fn hostile_text_stays_text_and_reads_back() {
    let folder = inputs();
    let path = |name: &str| folder.path().join(name);
    fs::write(
        path("a.csv"),
        text(path("a.csv"))
            .replace("c0", "=cmd()")
            .replace("c1", "<script>x</script>")
            .replace("\nr", "\n@"),
    )
    .unwrap();
    fs::write(
        path("b.csv"),
        text(path("b.csv")).replace("c5", "\u{1b}[2Jfive"),
    )
    .unwrap();
    let printed = ok(folder.path(), SIMULATE);
    assert!(
        !printed.contains('\u{1b}')
            && printed.contains("five")
            && !text(path("out/a/labels.csv")).contains('\u{1b}')
    );
    for side in ["a", "b"] {
        assert!(!text(path(&format!("out/{side}/report.html"))).contains("<script>x"));
        let fields = ["labels", "review"]
            .into_iter()
            .flat_map(|name| lines(path(&format!("out/{side}/{name}.csv"))))
            .flatten();
        assert!(
            fields
                .into_iter()
                .all(|field| !field.starts_with(['=', '@']))
        );
    }
    let read = |data: &str, labels: &[_]| {
        colabel::data::read(&path(data), labels, &Default::default()).unwrap()
    };
    let before = read("a.csv", &[]);
    let after = read("out/a/aligned.npy", &[path("out/a/labels.csv")]);
    assert_eq!(
        (&before.ids[0], before.labels[0].as_deref()),
        (&"@0".into(), Some("=cmd()"))
    );
    assert_eq!((before.ids, before.labels), (after.ids, after.labels));
}

#[test]
fn predict_labels_new_rows_the_same_whole_or_shard_by_shard() {
    let folder = inputs();
    let path = |name: &str| folder.path().join(name);
    ok(folder.path(), SIMULATE);
    let new = World::new(9, 6).sample(0, |_| 50, 0..0, 0);
    new.save(path("new.csv"));
    fs::create_dir(path("shards")).unwrap();
    for (name, rows) in [("0", 0..100), ("1", 100..450)] {
        save_parquet(
            &path(&format!("shards/{name}.parquet")),
            vec![("embedding", lists(rows.map(|row| new.features.row(row))))],
        );
    }
    let predict = |data: &str| {
        ok(
            folder.path(),
            &format!("predict {data} --model out/a/model --out predicted"),
        );
        lines(path("predicted/labels.csv"))
    };
    let labels =
        |lines: &[Vec<String>]| lines.iter().map(|line| line[1].clone()).collect::<Vec<_>>();
    let whole = labels(&predict("new.csv"));
    let sharded = predict("shards");
    assert!(
        whole
            .iter()
            .zip(&new.truth)
            .filter(|(label, truth)| label == truth)
            .count()
            > 430
    );
    assert_eq!(
        (labels(&sharded), sharded[449][0].as_str()),
        (whole.clone(), "449")
    );
    assert_eq!(labels(&predict("shards/1.parquet")), whole[100..]);

    fails(
        folder.path(),
        "predict new.csv --model out/a/model --out out",
        "another command's result",
    );
    fs::write(path("narrow.csv"), "f0,f1\n1,5\n").unwrap();
    fails(
        folder.path(),
        "predict narrow.csv --model out/a/model --out other",
        "the column names differ",
    );
    fs::write(path("out/a/model/model.safetensors"), "damaged").unwrap();
    fails(
        folder.path(),
        "predict new.csv --model out/a/model --out other",
        "model.safetensors",
    );
    assert!(!path("other").exists());
}

#[test]
fn ctrl_c_leaves_no_partial_output() {
    let folder = tempfile::tempdir().unwrap();
    let world = World::new(8, 6);
    world
        .sample(0, |_| 30, 0..6, 3)
        .save(folder.path().join("a.csv"));
    ok(folder.path(), "label a.csv --out first");
    // `predict` begins its output before it reads its rows, and nothing is ever written to this pipe.
    assert!(
        Command::new("mkfifo")
            .arg(folder.path().join("pipe.csv"))
            .status()
            .unwrap()
            .success()
    );
    let entries = || fs::read_dir(folder.path()).unwrap().count();
    let before = entries();
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let running = Running::start(&mut command(
            folder.path(),
            "predict pipe.csv --model first --out out",
        ));
        eventually("writing began", || entries() > before);
        assert_eq!(running.signal(signal).status.code(), Some(status));
        assert_eq!(entries(), before);
    }
}

#[test]
fn adapt_refines_locally_or_says_how_to_get_it() {
    let folder = inputs();
    if !cfg!(feature = "torch") {
        fails(
            folder.path(),
            &format!("{SIMULATE} --adapt"),
            "--features torch",
        );
        return;
    }
    let plain = json(folder.path(), SIMULATE);
    let refined = json(folder.path(), &format!("{SIMULATE} --adapt --device cpu"));
    assert_eq!(
        (&refined["a"]["device"], &refined["a"]["bytes_sent"]),
        (&"cpu".into(), &plain["a"]["bytes_sent"])
    );
    let right = lines(folder.path().join("out/a/labels.csv"))
        .iter()
        .zip(&World::pair()[0].truth)
        .filter(|(line, truth)| line[1] == **truth)
        .count();
    assert!(right > 170 && refined["a"]["classes"] != plain["a"]["classes"]);

    // Eleven rows are too few for GLC, so it fails and CDA's result is kept.
    World::new(1, 1)
        .sample(0, |_| 11, 0..1, 3)
        .save(folder.path().join("one.csv"));
    assert!(
        ok(folder.path(), "simulate one.csv one.csv --out one --adapt").contains("CDA's is kept")
    );
}

#[cfg(feature = "torch")]
#[test]
fn a_source_model_is_trained_at_one_site_and_adapted_at_another() {
    let folder = tempfile::tempdir().unwrap();
    let world = World::new(9, 6);
    world
        .sample(0, |class| if class < 6 { 40 } else { 0 }, 0..6, 40)
        .save(folder.path().join("source.csv"));
    let target = world.sample(1, |_| 40, 0..0, 0);
    target.save(folder.path().join("target.csv"));
    ok(folder.path(), "train source.csv --out model");
    ok(
        folder.path(),
        "adapt target.csv --model model --out adapted",
    );
    ok(
        folder.path(),
        "predict target.csv --model adapted/model --out again",
    );
    let adapted = lines(folder.path().join("adapted/labels.csv"));
    assert!(
        adapted
            .iter()
            .zip(&target.truth)
            .filter(|(line, truth)| line[1] == **truth)
            .count()
            > 320
    );
    assert_eq!(adapted, lines(folder.path().join("again/labels.csv")));

    let all = World::new(9, 9);
    [0, 1].into_iter().for_each(|site| {
        all.sample(site, |_| 30, 0..9, 30)
            .save(folder.path().join(format!("{site}.csv")))
    });
    assert!(
        ok(
            folder.path(),
            "evaluate 0.csv 1.csv --protocol opda --seeds 1 --ablations"
        )
        .contains("GLC without global clustering")
    );
}

#[test]
fn a_rows_text_is_shown_in_the_review_as_text_and_is_never_sent() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let [one, other] = World::pair();
    let remarks = ["Remark"]
        .into_iter()
        .chain(std::iter::repeat("<b>secret</b>"));
    let table: String = one
        .csv()
        .lines()
        .zip(remarks)
        .map(|(line, remark)| format!("{line},{remark}\n"))
        .collect();
    std::fs::write(at("a.csv"), table).unwrap();
    other.save(at("b.csv"));
    ok(folder.path(), "simulate a.csv b.csv --out out");
    assert_eq!(lines(at("out/a/review.csv"))[0][6], "Remark: <b>secret</b>");
    let page = text(at("out/a/report.html"));
    assert!(page.contains("secret") && !page.contains("<b>secret"));
    let sent = &crate::support::json(folder.path(), "inspect a.csv")["features"];
    assert_eq!(
        sent["columns"].as_array().unwrap().len(),
        one.features.cols()
    );
    ok(
        folder.path(),
        "simulate a.csv b.csv --labels out/a/review.csv - --out again",
    );
}

#[test]
fn an_error_in_simulate_names_its_files_and_spells_columns_as_they_do() {
    let folder = tempfile::tempdir().unwrap();
    let [one, other] = World::pair();
    std::fs::write(
        folder.path().join("north.csv"),
        one.csv().replace(",f", ",Band "),
    )
    .unwrap();
    other.save(folder.path().join("south.csv"));
    let message = fails(
        folder.path(),
        "simulate north.csv south.csv --out out",
        "Band 0, Band 1",
    );
    assert!(
        message.contains("north.csv") && message.contains("south.csv"),
        "{message}"
    );
    fails(
        folder.path(),
        "simulate south.csv north.csv --min-cell 1000 --out out",
        "south.csv",
    );
}

#[test]
fn wide_sparse_rows_are_aligned_in_few_columns_that_keep_classes_apart() {
    let folder = tempfile::tempdir().unwrap();
    let genes = |row: usize| {
        (0..60)
            .filter(move |gene| (gene * 7 + row * row) % 11 > 2)
            .map(move |gene| row % 3 * 1000 + gene * 9)
    };
    let values: Vec<String> = (0..90)
        .flat_map(|row| {
            genes(row)
                .map(move |gene| format!("{} {} {}\n", row + 1, gene + 1, 1 + (row + gene) % 4))
        })
        .collect();
    let matrix = format!(
        "%%MatrixMarket matrix coordinate integer general\n90 3000 {}\n{}",
        values.len(),
        values.concat()
    );
    std::fs::write(folder.path().join("m.mtx"), matrix).unwrap();
    std::fs::write(folder.path().join("l.csv"), "id,label\n0,k0\n1,k1\n2,k2\n").unwrap();
    ok(
        folder.path(),
        "label m.mtx --labels l.csv --no-unknown --out out",
    );
    for (row, line) in lines(folder.path().join("out/labels.csv"))
        .iter()
        .enumerate()
    {
        assert_eq!(line[1], format!("k{}", row % 3));
    }
    let aligned = colabel::data::read(
        &folder.path().join("out/aligned.npy"),
        &[],
        &Default::default(),
    )
    .unwrap();
    let aligned = aligned.features.to_matrix();
    let cosines = aligned.dots(&aligned);
    assert!(aligned.cols() == 1024 && cosines[(0, 3)] > 0.3 && cosines[(0, 1)] < 0.0);
}
