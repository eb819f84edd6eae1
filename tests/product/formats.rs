//! Golden files: what version 1 of each format wrote still opens, and the wire has not changed.
//!
//! `tests/golden/v1` holds a home after one session on `a.csv`, and that session's model. They are never rewritten.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use colabel::cda::Method;
use colabel::cells::{Scale, Schema};
use colabel::session::{Distance, Held, Hello, Mean, Message, Refusal, Round, SessionId, Terms};

use crate::support::{fails, json, ok, text};

fn golden() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/v1")
}

fn messages() -> Vec<Message> {
    let schema = Schema {
        dimension: 2,
        columns: vec!["x".into(), "y".into()],
        reordered: false,
        extractor: Some("e".into()),
        scale: Scale::Rows,
    };
    let method = Method {
        identities: false,
        min_cell: Some(3),
        rounds: 2,
        lambda_c: 1.0,
        lambda_m: 10.0,
        lambda_g: 1.0,
        lambda_u: 0.1,
        margin: 0.5,
        pull: 1.0,
        no_distances: false,
        no_entropy_filter: false,
        seed: 0,
    };
    let (session, mean) = (SessionId([1; 16]), Mean { class: "cat".into(), rows: 300, bytes: vec![0, 0x38, 0, 0xb4] });
    assert_eq!(mean.values(), [0.5, -0.25]);
    vec![
        Message::Wake("rows".into()),
        Message::Hello(Hello {
            dataset: "rows".into(),
            terms: Terms { schema, method },
            nonce: [2; 16],
            unfinished: Some(session),
        }),
        Message::Resume([None, Some(Held { session, received: 2, outdated: true })]),
        Message::Round(
            session,
            Round { index: 1, means: vec![mean], distances: vec![Distance { class: "dog".into(), steps: 20 }] },
        ),
        Message::Finished(session),
        Message::Ping,
        Message::Refuse(Refusal::Incompatible("no".into())),
        Message::Refuse(Refusal::Declined("no".into())),
    ]
}

#[test]
fn every_message_has_its_golden_bytes() {
    let line =
        |message: &Message| format!("{} {}\n", message.kind(), data_encoding::HEXLOWER.encode(&message.encode()));
    assert_eq!(messages().iter().map(line).collect::<String>(), text(golden().join("messages.txt")));
    assert!(messages().iter().all(|message| Message::decode(&message.encode()).unwrap() == *message));
}

fn copy() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for entry in
        walkdir::WalkDir::new(golden()).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file())
    {
        let target = folder.path().join(entry.path().strip_prefix(golden()).unwrap());
        fs::create_dir_all(target.parent().unwrap()).and_then(|()| fs::copy(entry.path(), target)).unwrap();
    }
    folder
}

#[test]
fn a_version_1_home_and_model_open_whole() {
    let folder = copy();
    let expected = |name: &str| serde_json::from_str::<serde_json::Value>(&text(golden().join(name))).unwrap();
    assert_eq!(json(folder.path(), "audit --home home"), expected("audit.json"));
    assert!(ok(folder.path(), "peers --home home").starts_with("b  "));
    // With one row gone, only a ledger that was really read retires that row's cell.
    fs::write(
        folder.path().join("less.csv"),
        text(golden().join("a.csv")).lines().take(60).collect::<Vec<_>>().join("\n"),
    )
    .unwrap();
    assert!(json(folder.path(), "inspect less.csv --home home")["cells"]["retired"].as_u64().unwrap() >= 2);
    assert_eq!(json(folder.path(), "inspect a.csv --home home")["cells"], expected("cells.json"));
    ok(folder.path(), "predict a.csv --model model --out out --ignore label");
    let labels =
        |path: PathBuf| crate::support::lines(path).into_iter().map(|line| line[1].clone()).collect::<Vec<_>>();
    assert_eq!(labels(folder.path().join("out/labels.csv")), labels(golden().join("predicted.csv")));
}

#[test]
fn a_version_1_identity_opens() {
    // No private key is committed, so the file is laid out here around a new one.
    let (folder, identity) = (tempfile::tempdir().unwrap(), colabel::store::Identity::generate("a").unwrap());
    let path = folder.path().join("identity.toml");
    fs::write(&path, format!("version = 1\nname = \"a\"\nkey = \"\"\"\n{}\"\"\"\n", identity.key.serialize_pem()))
        .unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(ok(folder.path(), "card --home ."), format!("{}\n", identity.card()));
}

#[test]
fn a_newer_format_is_refused_by_name() {
    for (file, from, to, words) in [
        ("home/peers.toml", "version = 1", "version = 2", "peers --home home"),
        ("home/ledger/0001.book", "colabel ledger 1", "colabel ledger 2", "inspect a.csv --home home"),
        ("model/manifest.json", "\"version\": 1", "\"version\": 2", "predict a.csv --model model --out out"),
    ] {
        let folder = copy();
        let mut bytes = fs::read(folder.path().join(file)).unwrap();
        let place = bytes.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        bytes[place..place + to.len()].copy_from_slice(to.as_bytes());
        fs::write(folder.path().join(file), bytes).unwrap();
        fails(folder.path(), words, "newer colabel");
    }
}
