//! The ledger and the audit, from the command line.

use crate::support::{Sites, World, failed, fails, json, text};

#[test]
fn another_embedding_of_the_same_rows_needs_an_explicit_reset() {
    let sites = Sites::new();
    sites.good_session(["", ""]);
    World::new(9, 6)
        .sample(5, |_| 20, 0..4, 3)
        .save(sites.path("a.csv"));
    failed(
        sites
            .run("a", &format!("--listen {}", sites.address))
            .wait(),
        "reset-ledger",
    );
    fails(
        sites.folder(),
        "reset-ledger a.csv --home a",
        "may isolate single rows",
    );
    sites.ok("reset-ledger a.csv --home a --yes");
    sites.good_session(["", ""]);
    assert_eq!(
        json(sites.folder(), "audit --home a --totals")["peers"][0]["smallest_isolable_rows"],
        1
    );
}

#[test]
fn a_correction_reaches_the_peer_and_the_audit_shows_everything() {
    let sites = Sites::new();
    assert_eq!(
        json(sites.folder(), "inspect a.csv --home a")["class_names_sent"],
        serde_json::json!(["c0", "c1", "c2", "c3"])
    );
    assert!(!sites.path("a/ledger").exists());
    sites.good_session(["", ""]);
    let book = std::fs::read(sites.path("a/ledger/0001.book")).unwrap();
    let last = World::pair()[0].truth.len();
    std::fs::write(
        sites.path("more.csv"),
        (1..4).fold("id,label\n".to_owned(), |text, row| {
            text + &format!("r{},novel\n", last - row)
        }),
    )
    .unwrap();
    sites.good_session(["--labels more.csv", ""]);
    assert!(
        text(sites.path("out-b/labels.csv"))
            .matches("novel")
            .count()
            >= 15
    );
    assert!(book == std::fs::read(sites.path("a/ledger/0001.book")).unwrap());

    let [a, b] = ["a", "b"].map(|home| json(sites.folder(), &format!("audit --home {home}")));
    let rounds = |audit: &serde_json::Value, direction: &str| -> Vec<serde_json::Value> {
        let messages = audit["messages"].as_array().unwrap().iter();
        messages
            .filter(|m| m["direction"] == direction && m["message"]["kind"] == "round")
            .map(|m| m["message"].clone())
            .collect()
    };
    assert_eq!(rounds(&a, "sent"), rounds(&b, "received"));
    assert_eq!(
        (
            rounds(&a, "sent").len(),
            rounds(&a, "sent")[0]["means"][0]["values"]
                .as_array()
                .unwrap()
                .len()
        ),
        (6, 48)
    );
    let cells = json(sites.folder(), "inspect a.csv --home a")["cells"].clone();
    assert_eq!(a["peers"][0]["sessions"], 2);
    assert_eq!(
        a["peers"][0]["smallest_isolable_rows"],
        cells["smallest_cell"]
    );
    assert!(cells["smallest_cell"].as_u64().unwrap() >= 10);
    assert!(sites.ok("audit --home a").contains("mean of \"novel\""));
}
