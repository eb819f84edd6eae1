//! The ledger and the audit, from the command line.

use colabel::math::{Matrix, rng};

use crate::support::{Sites, World, failed, fails, json, text};

#[test]
fn another_embedding_of_the_same_rows_needs_an_explicit_reset() {
    let sites = Sites::new();
    sites.good_session(["", ""]);
    let [mut sample, _] = World::pair();
    sample.features = sample.features.dots(&Matrix::gaussian(48, 48, &mut rng(3)));
    sample.save(sites.path("a.csv"));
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
    assert!(
        sites
            .ok("audit --home a --totals")
            .contains("No floor can be proved: cells were sent on both sides")
    );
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

#[test]
fn a_deleted_row_lingers_until_it_is_forgotten_and_both_sites_hear_of_a_lost_class() {
    let sites = Sites::new();
    sites.good_session(["", ""]);
    // The first 20 rows are those of c0.
    let rows = text(sites.path("a.csv"));
    let save = |is_kept: &dyn Fn(usize) -> bool| {
        let lines = rows
            .lines()
            .enumerate()
            .filter(|(line, _)| *line == 0 || is_kept(line - 1));
        std::fs::write(
            sites.path("a.csv"),
            lines
                .map(|(_, line)| format!("{line}\n"))
                .collect::<String>(),
        )
        .unwrap();
    };
    save(&|row| row != 10);
    assert!(
        sites.good_session(["", ""])[0].contains("1 row deleted or edited, but still in cells")
    );
    assert!(sites.ok("forget a.csv --home a").contains("lacks 1 row"));
    assert!(!sites.good_session(["", ""])[0].contains("still in cells"));
    fails(
        sites.folder(),
        "forget b.csv --home a",
        "knows none of these rows",
    );

    save(&|row| !(3..20).contains(&row));
    sites.ok("forget --home a");
    let [here, there] = sites.good_session(["", ""]);
    assert!(here.contains("peers are not taught \"c0\""), "{here}");
    assert!(there.contains("a no longer teaches \"c0\""), "{there}");
}

#[test]
fn inspect_the_report_and_the_audit_agree_on_what_is_sent() {
    let sites = Sites::new();
    let flags = "--dataset rows --min-cell 12 --private c1";
    let inspection = sites.ok(&format!("inspect a.csv --home a {flags}"));
    sites.good_session([flags, ""]);
    let audit = sites.ok("audit --home a --totals");
    let report = text(sites.path("out-a/report.html"));
    let told = inspection.split_once("What a peer is told\n").unwrap().1;
    let told: Vec<&str> = told.lines().take(5).map(str::trim).collect();
    for fact in [
        "Data set name: rows",
        "f0, f1, f2",
        "f47",
        "min-cell = 12",
        "lambda-u = 0.1,",
    ] {
        assert!(told.join("\n").contains(fact), "{fact} {told:?}");
    }
    assert!(
        told.iter()
            .all(|line| audit.contains(line) && report.contains(line))
    );
    assert!(
        inspection.contains("Class names: c0, c2, c3\n")
            && audit.contains("Classes named: c0, c2, c3, c4, c5\n")
    );
    assert!(report.contains("Yours: c0, c2, c3. The peer's: c4, c5."));
}
