//! Two processes over loopback QUIC: results, trust, and every way to fail.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use crate::support::relay::Relay;
use crate::support::{Sites, World, eventually, failed, fails, succeeded, text};

#[test]
fn two_processes_give_the_labels_of_simulate_whoever_starts_or_listens() {
    for (listener, dialler) in [("a", "b"), ("b", "a")] {
        for listener_first in [true, false] {
            let sites = Sites::new();
            let mut order = [(listener, "--listen"), (dialler, "--connect")];
            order.rotate_left(usize::from(!listener_first));
            let running = order.map(|(name, flag)| {
                let running = sites.run(name, &format!("{flag} {}", sites.address));
                std::thread::sleep(Duration::from_millis(300));
                running
            });
            running
                .into_iter()
                .for_each(|running| drop(succeeded(running.wait())));
            assert_eq!(sites.labels(), sites.simulated());
        }
    }
}

#[test]
fn ipv6_host_names_and_every_interface_work() {
    let sites = Sites::new();
    let port = sites.address.rsplit(':').next().unwrap();
    let has_ipv6 = std::net::UdpSocket::bind("[::1]:0").is_ok();
    for (listen, connect) in [
        ("localhost", "localhost"),
        ("127.0.0.1", "localhost"),
        ("", "127.0.0.1"),
        ("[::1]", "[::1]"),
    ]
    .into_iter()
    .take(3 + usize::from(has_ipv6))
    {
        let a = sites.run("a", &format!("--listen {listen}:{port}"));
        let b = sites.run("b", &format!("--connect {connect}:{port}"));
        assert!(
            succeeded(a.wait()).contains("Learned from b: c4, c5")
                && succeeded(b.wait()).contains("Learned from a: c0, c1")
        );
    }
}

#[test]
fn a_key_is_private_and_is_never_overwritten() {
    let sites = Sites::new();
    let path = sites.path("a/identity.toml");
    let card = sites.ok("card --home a");
    assert_eq!(
        [&path, &sites.path("a")].map(|path| path.metadata().unwrap().permissions().mode() & 0o777),
        [0o600, 0o700]
    );
    fails(
        sites.folder(),
        "init --name other --home a",
        "already has a key",
    );
    assert_eq!(
        (sites.ok("--home a card"), card.lines().count()),
        (card.clone(), 1)
    );
    fails(
        sites.folder(),
        &format!("trust {} --home b", card.trim().replace(":a:", ":z:")),
        "checksum",
    );
    fails(
        sites.folder(),
        &format!("trust {} --home a", card.trim()),
        "own card",
    );
    fails(
        sites.folder(),
        "init --name ../x --home c",
        "cannot be a name",
    );
    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    fails(sites.folder(), "card --home a", "chmod 600");
}

#[test]
fn an_untrusted_key_is_refused_in_both_directions_before_anything_is_sent() {
    for (changed, at_listener, at_dialler) in [
        (
            "a",
            "they do not trust my key",
            "their key is not the one I trust",
        ),
        (
            "b",
            "their key is not the one I trust",
            "they do not trust my key",
        ),
    ] {
        let sites = Sites::new();
        sites.ok(&format!("rotate --home {changed}"));
        let [a, b] = sites.session(["--timeout 4", ""]);
        failed(a, at_listener);
        failed(b, at_dialler);
        assert!(
            sites.messages("a").is_empty()
                && sites.messages("b").is_empty()
                && !sites.path("out-a").exists()
        );
    }
}

#[test]
fn a_revoked_peer_is_refused_even_by_a_run_that_is_already_waiting() {
    let sites = Sites::new();
    let a = sites.run("a", &format!("--listen {}", sites.address));
    sites.ok(&format!("check a --home b --connect {}", sites.address));
    sites.ok("revoke b --home a");
    failed(
        sites
            .run("b", &format!("--connect {}", sites.address))
            .wait(),
        "revoked",
    );
    failed(a.wait(), "revoked");
    assert!(!sites.path("a/ledger").exists());
    failed(
        sites
            .run("a", &format!("--connect {}", sites.address))
            .wait(),
        "not a trusted peer",
    );
}

#[test]
fn both_sides_give_the_same_explanation_of_a_mismatch() {
    let narrow = World {
        centres: colabel::math::Matrix::gaussian(9, 40, &mut colabel::math::rng(0)),
        ..World::new(9, 6)
    };
    let unlabelled = World::new(9, 6).sample(0, |_| 20, 0..0, 0).csv();
    let [a, b] = World::pair().map(|sample| sample.csv());
    for (tables, flags, cause) in [
        (
            [a.clone(), narrow.sample(1, |_| 20, 2..6, 3).csv()],
            ["--by-position"; 2],
            "the dimension differs: one has 40 features and the other 48",
        ),
        (
            [a.clone(), b.replacen('f', "g", 40)],
            ["", ""],
            "the column names differ",
        ),
        (
            [a.clone(), b.clone()],
            ["--rounds 3", ""],
            "--rounds differs: one has 2 and the other 3",
        ),
        (
            [a.clone(), b.clone()],
            ["", "--lambda-u 0.3"],
            "--lambda-u differs: one has 0.1 and the other 0.3",
        ),
        (
            [a, b],
            ["--extractor x", "--extractor y"],
            "extractor differs",
        ),
        (
            [unlabelled.clone(), unlabelled],
            ["", ""],
            "no labels at either site",
        ),
    ] {
        let sites = Sites::new();
        ["a.csv", "b.csv"]
            .into_iter()
            .zip(tables)
            .for_each(|(name, table)| fs::write(sites.path(name), table).unwrap());
        let [a, b] = sites
            .session(flags)
            .map(|output| failed(output, cause).lines().last().unwrap().to_owned());
        assert_eq!(a, b);
        assert!(!sites.path("out-a").exists() && !sites.path("out-b").exists());
    }
}

#[test]
fn a_peer_that_never_comes_or_dies_ends_the_run() {
    let sites = Sites::new();
    failed(
        sites
            .run("a", &format!("--listen {} --timeout 1", sites.address))
            .wait(),
        "never connected",
    );
    failed(
        sites
            .run("b", &format!("--connect {} --timeout 1", sites.address))
            .wait(),
        "no answer",
    );
    let relay = Relay::to(&sites.address, Duration::from_millis(100));
    let a = sites.run("a", &format!("--listen {} --timeout 5", sites.address));
    let b = sites.run("b", &format!("--connect {}", relay.address));
    eventually("the dialler spoke", || !sites.messages("b").is_empty());
    drop(b);
    failed(a.wait(), "gave up on b");
    assert!(!sites.path("out-a").exists());
}

#[test]
fn identities_need_the_grant_on_both_sides() {
    let sites = Sites::new();
    for flag in ["--identities", "--min-cell 1"] {
        failed(
            sites
                .run("a", &format!("--listen {} {flag}", sites.address))
                .wait(),
            "--allow-identities",
        );
    }
    sites.trust("a", "b", "--allow-identities");
    sites.trust("b", "a", "--allow-identities");
    sites.good_session(["--identities", "--identities"]);
    assert!(text(sites.path("out-a/candidates.csv")).starts_with("id,candidate_1,score_1,"));
}

#[test]
fn sessions_are_limited_and_a_new_key_keeps_the_ledger() {
    let sites = Sites::new();
    sites.good_session(["--sessions-per-day 1", ""]);
    let [a, b] = sites.session(["--sessions-per-day 1", ""]);
    failed(a, "limit of 1 sessions");
    failed(b, "the peer declined");

    let book = fs::read(sites.path("a/ledger/0001.book")).unwrap();
    let card = sites.ok("rotate --home a");
    fails(
        sites.folder(),
        &format!("trust {} --home b", card.trim()),
        "--replace",
    );
    sites.trust("b", "a", "--replace");
    sites.good_session(["", ""]);
    assert!(
        book == fs::read(sites.path("a/ledger/0001.book")).unwrap()
            && !sites.path("a/ledger/0002.book").exists()
    );
}

#[test]
fn check_tells_the_four_failures_apart_and_disturbs_nothing() {
    let sites = Sites::new();
    let check = |rest: &str| format!("check a --connect {} {rest}", sites.address);
    fails(sites.folder(), &check("--home b"), "no answer");
    let a = sites.run("a", &format!("--listen {}", sites.address));
    assert!(
        sites
            .ok(&check("--home b --data b.csv"))
            .contains("are compatible")
    );
    fails(
        sites.folder(),
        &check("--home b --data b.csv --rounds 5"),
        "incompatible",
    );
    sites.ok("init --name c --home c");
    sites.trust("c", "a", "");
    fails(
        sites.folder(),
        &check("--home c"),
        "they do not trust my key",
    );
    sites.trust("c", "b", "--as z");
    fails(
        sites.folder(),
        &check("--home c").replace("check a", "check z"),
        "their key is not the one I trust",
    );
    failed(
        sites.run("a", "--listen 127.0.0.1:0").wait(),
        "another colabel run or daemon is using this home",
    );
    succeeded(
        sites
            .run("b", &format!("--connect {}", sites.address))
            .wait(),
    );
    succeeded(a.wait());
}
