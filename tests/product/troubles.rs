//! Faults at one site: each side learns whose they are, and they pass once they are mended.

use std::fs;
use std::process::Command;

use crate::support::{Running, Sites, command, eventually, failed, json, succeeded, text};

impl Sites {
    pub fn has_trouble(&self, name: &str, words: &str) {
        eventually(words, || {
            self.status(name)["troubles"].to_string().contains(words)
        });
    }

    pub fn is_healthy(&self, name: &str) {
        eventually("the trouble was over", || {
            self.status(name)["troubles"] == serde_json::json!([])
        });
    }
}

#[test]
fn a_daemon_that_lacks_its_data_says_so_to_its_peer_and_in_its_status_whoever_dials() {
    for (name, other) in [("a", "b"), ("b", "a")] {
        let sites = Sites::new();
        let data = sites.path(&format!("{name}.csv"));
        fs::rename(&data, sites.path("away")).unwrap();
        let _daemons = sites.serve_both();
        sites.logged(other, "the peer declined: one of its files");
        sites.has_trouble(name, &format!("{name}.csv"));
        sites.is_healthy(other);
        eventually("the peer's status had the cause", || {
            sites.status(other)["peers"][0]["datasets"][0]["last_error"]
                .to_string()
                .contains("the peer declined")
        });
        assert!(!text(sites.path(&format!("{other}.log"))).contains(&format!("{name}.csv")));
        fs::rename(sites.path("away"), &data).unwrap();
        sites.both_finish(1);
        sites.is_healthy(name);
    }
}

#[test]
fn a_run_that_its_ledger_refuses_tells_the_peer_whoever_listens() {
    let sites = Sites::new();
    sites.good_session(["", ""]);
    fs::remove_dir_all(sites.path("a/ledger")).unwrap();
    for routes in [["listen", "connect"], ["connect", "listen"]] {
        let b = sites.run("b", &format!("--{} {}", routes[1], sites.address));
        failed(
            sites
                .run("a", &format!("--{} {}", routes[0], sites.address))
                .wait(),
            "the ledger",
        );
        failed(b.wait(), "the peer declined: its privacy ledger");
    }
}

#[test]
fn status_fails_while_something_is_wrong_and_a_deleted_result_comes_back() {
    let sites = Sites::new();
    let _daemons = sites.serve_both();
    sites.both_finish(1);
    let [labels, _] = sites.served();
    sites.is_healthy("a");

    for file in ["a.toml", "a/peers.toml"] {
        let good = text(sites.path(file));
        fs::write(sites.path(file), "not = [toml").unwrap();
        sites.has_trouble("a", file);
        let output = command(sites.folder(), "status --home a").output().unwrap();
        assert!(
            !output.status.success()
                && String::from_utf8_lossy(&output.stdout).contains("Trouble: ")
        );
        fs::write(sites.path(file), good).unwrap();
        sites.is_healthy("a");
    }

    let is_back =
        || fs::read_to_string(sites.path("served-a/labels.csv")).is_ok_and(|now| now == labels);
    eventually("the result had its peer again", is_back);
    fs::rename(sites.path("served-a"), sites.path("gone")).unwrap();
    eventually("the folder was written again", is_back);
    // Something in the folder's place keeps it from being written, as a full disk would.
    fs::rename(sites.path("served-a"), sites.path("gone-too")).unwrap();
    if fs::write(sites.path("served-a"), "").is_ok() {
        sites.has_trouble("a", "labelling failed");
        fs::remove_file(sites.path("served-a")).unwrap();
    }
    eventually("the folder was written once it could be", is_back);
    sites.is_healthy("a");
}

#[test]
fn listen_can_move_to_an_overlapping_address_on_the_same_port() {
    let sites = Sites::new();
    let _daemons = sites.serve_both();
    sites.both_finish(1);
    // As IPv6 writes it, this is the very same address.
    let mapped = sites.address.replace("127.0.0.1", "[::ffff:127.0.0.1]");
    for address in [&mapped, &sites.address] {
        sites.configure("a", &format!("listen = '{address}'"), "'b'");
        eventually("it listened there", || {
            sites.status("a")["listening"] == **address
        });
        sites.ok("check a --home b --config b.toml");
        sites.is_healthy("a");
    }
}

#[test]
#[ignore = "needs faketime"]
fn no_clock_locks_a_site_out_or_breaks_its_audit() {
    let sites = Sites::new();
    let session = |shift: &str| {
        let words = Sites::words(
            "a",
            &format!("--listen {} --sessions-per-day 2", sites.address),
        );
        let mut run = Command::new("faketime");
        run.args(["--exclude-monotonic", "-f", shift, crate::support::BINARY])
            .args(words.split(' '));
        let a = Running::start(run.current_dir(sites.folder()));
        let b = sites.run("b", &format!("--connect {}", sites.address));
        [a.wait(), b.wait()]
    };
    for shift in ["+1y", "+9000y", "+400d", "-80y", "+0", "+0"] {
        assert_eq!(session(shift).map(succeeded).len(), 2);
    }
    let [a, _] = session("+0");
    failed(a, "the limit of 2 sessions a day");
    assert_eq!(
        json(sites.folder(), "audit --home a")["peers"][0]["sessions"],
        6
    );
    assert!(
        sites
            .ok("label a.csv --home a --out again")
            .contains("under a minute old")
    );
}
