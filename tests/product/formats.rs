//! Golden files: what version 1 of each format wrote still opens.
//!
//! `tests/golden/v1` holds a home after one session on `a.csv`, and that session's model. `v1-glc` holds a GLC
//! model of each scaling. They are never rewritten.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Running, command, fails, free_address, json, lines, ok, succeeded, text};

fn golden() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/v1")
}

fn copy() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for entry in walkdir::WalkDir::new(golden())
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
    {
        let target = folder
            .path()
            .join(entry.path().strip_prefix(golden()).unwrap());
        fs::create_dir_all(target.parent().unwrap())
            .and_then(|()| fs::copy(entry.path(), target))
            .unwrap();
    }
    folder
}

fn labels(path: PathBuf) -> Vec<String> {
    lines(path)
        .into_iter()
        .map(|line| line[1].clone())
        .collect()
}

/// Checks that `now` says all that the golden file of this `name` does. Objects may have gained fields.
#[track_caller]
fn assert_extends(now: &Value, name: &str) {
    fn extends(now: &Value, then: &Value) -> bool {
        match (now, then) {
            (_, Value::Object(fields)) => {
                fields.iter().all(|(name, then)| extends(&now[name], then))
            }
            (Value::Array(now), Value::Array(then)) => {
                now.len() == then.len()
                    && now.iter().zip(then).all(|(now, then)| extends(now, then))
            }
            _ => now == then,
        }
    }
    assert!(
        extends(
            now,
            &serde_json::from_str(&text(golden().join(name))).unwrap()
        ),
        "{now}"
    );
}

#[test]
fn a_version_1_ledger_migrates_with_no_new_disclosure_and_no_row_lost() {
    let folder = copy();
    let folder = folder.path();
    let rows = text(golden().join("a.csv"));
    fs::write(
        folder.join("less.csv"),
        rows.lines().take(60).collect::<Vec<_>>().join("\n"),
    )
    .unwrap();
    let cells =
        |words: &str| json(folder, &format!("inspect --home home {words}"))["cells"].clone();
    let check = || {
        assert_extends(&cells("a.csv --min-cell 3"), "cells.json");
        let united = cells("a.csv");
        assert!(
            united["smallest_cell"].as_u64().unwrap() >= 10 && united["rows_in_cells"] == 60,
            "{united}"
        );
        // A deleted row stays in the cell that b was given, and reaches nobody else.
        let [old, new] =
            [" --peer b", ""].map(|peer| cells(&format!("less.csv --min-cell 3{peer}")));
        assert_eq!(
            [&old["lingering"], &old["rows_in_cells"], &new["lingering"]],
            [1, 59, 0]
        );
        assert!(new["retired"].as_u64().unwrap() >= 2);
        assert_eq!(
            json(folder, "audit --home home --totals")["all_peers"]["smallest_isolable_rows"],
            3
        );
    };
    check();

    // A session with a new peer unites the cells, and writes the book in today's format.
    let [card, peer] =
        ["home", "c"].map(|home| ok(folder, &format!("init --name {home} --home {home}")));
    ok(folder, &format!("trust {} --home c", card.trim()));
    ok(folder, &format!("trust {} --home home", peer.trim()));
    let address = free_address();
    let listener = Running::start(&mut command(
        folder,
        &format!("run a.csv --home c --peer home --out out-c --listen {address}"),
    ));
    ok(
        folder,
        &format!("run a.csv --home home --peer c --out out --connect {address}"),
    );
    succeeded(listener.wait());
    assert!(
        fs::read(folder.join("home/ledger/0001.book"))
            .unwrap()
            .starts_with(b"colabel ledger 2")
    );
    check();
}

#[test]
fn a_version_1_home_and_model_open_whole() {
    let folder = copy();
    assert_extends(&json(folder.path(), "audit --home home"), "audit.json");
    assert!(ok(folder.path(), "peers --home home").starts_with("b  "));
    ok(
        folder.path(),
        "predict a.csv --model model --out out --ignore label",
    );
    assert_eq!(
        labels(folder.path().join("out/labels.csv")),
        labels(golden().join("predicted.csv"))
    );
}

#[test]
fn a_version_1_identity_opens() {
    // No private key is committed, so the file is laid out here around a new one.
    let folder = tempfile::tempdir().unwrap();
    let card = ok(folder.path(), "init --name a --home new");
    let made: toml::Table = text(folder.path().join("new/identity.toml"))
        .parse()
        .unwrap();
    let path = folder.path().join("identity.toml");
    fs::write(
        &path,
        format!(
            "version = 1\nname = \"a\"\nkey = \"\"\"\n{}\"\"\"\n",
            made["key"].as_str().unwrap()
        ),
    )
    .unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(ok(folder.path(), "card --home ."), card);
}

#[test]
fn a_session_in_a_version_1_journal_counts_as_a_lesson() {
    let folder = copy();
    // A session that the older release finishes after the newer has first looked counts too.
    let journal = folder.path().join("home/journal");
    let aside = folder.path().join("aside");
    fs::rename(&journal, &aside).unwrap();
    assert_eq!(
        json(folder.path(), "label a.csv --home home --out out")["peer"],
        ""
    );
    fs::rename(&aside, &journal).unwrap();
    for _ in ["from the journal", "from the lesson's file"] {
        let summary = json(folder.path(), "label a.csv --home home --out out");
        assert_eq!(
            summary["peers"][0]["new_classes"],
            serde_json::json!(["cat"])
        );
        assert_eq!(summary["peers"][0]["learned"], "2027-01-01T01:19:16Z");
        assert_eq!(
            labels(folder.path().join("out/labels.csv")),
            labels(golden().join("predicted.csv"))
        );
    }
    assert_extends(&json(folder.path(), "audit --home home"), "audit.json");
}

#[cfg(feature = "torch")]
#[test]
fn version_1_glc_models_give_the_answers_that_they_gave() {
    let folder = copy();
    for scaling in ["narrow", "wide"] {
        let golden = golden().with_file_name("v1-glc").join(scaling);
        let [rows, model] =
            ["rows.csv", "model"].map(|name| golden.join(name).display().to_string());
        ok(
            folder.path(),
            &format!("predict {rows} --ignore label --model {model} --out {scaling} --device cpu"),
        );
        let now = lines(folder.path().join(scaling).join("labels.csv"));
        let then = lines(golden.join("predicted.csv"));
        assert_eq!(now.len(), then.len());
        for (now, then) in now.iter().zip(then) {
            let [confidence, expected] =
                [&now[2], &then[2]].map(|text| text.parse::<f32>().unwrap());
            assert!(
                now[1] == then[1] && (confidence - expected).abs() < 0.002,
                "{now:?} was {then:?}"
            );
        }
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    for (file, from, to, words) in [
        (
            "home/peers.toml",
            "version = 1",
            "version = 2",
            "peers --home home",
        ),
        (
            "home/ledger/0001.book",
            "colabel ledger 1",
            "colabel ledger 3",
            "inspect a.csv --home home",
        ),
        (
            "model/manifest.json",
            "\"version\": 1",
            "\"version\": 3",
            "predict a.csv --model model --out out",
        ),
    ] {
        let folder = copy();
        let mut bytes = fs::read(folder.path().join(file)).unwrap();
        let place = bytes
            .windows(from.len())
            .position(|window| window == from.as_bytes())
            .unwrap();
        bytes[place..place + to.len()].copy_from_slice(to.as_bytes());
        fs::write(folder.path().join(file), bytes).unwrap();
        fails(folder.path(), words, "newer colabel");
    }
}
