//! The daemon, as an operator uses it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{
    Running, Sites, World, command, eventually, failed, fails, free_address, succeeded, text,
};

impl Sites {
    /// Writes the configuration of `name`, which shares its table with `peers`.
    pub fn configure(&self, name: &str, top: &str, peers: &str) {
        let dataset = format!(
            "[dataset.rows]\ndata = '{name}.csv'\nout = 'served-{name}'\npeers = [{peers}]"
        );
        fs::write(
            self.path("next.toml"),
            format!("settle-seconds = 0.2\n{top}\n{dataset}\n"),
        )
        .unwrap();
        fs::rename(self.path("next.toml"), self.path(&format!("{name}.toml"))).unwrap();
    }

    pub fn serve(&self, name: &str) -> Running {
        let words = format!("serve --home {name} --config {name}.toml");
        let running = Running::logged(
            &mut command(self.folder(), &words),
            &self.path(&format!("{name}.log")),
        );
        eventually("the daemon answered", || {
            command(self.folder(), &format!("status --home {name}"))
                .output()
                .is_ok_and(|output| !output.stdout.is_empty())
        });
        running
    }

    pub fn status(&self, name: &str) -> serde_json::Value {
        let output = command(self.folder(), &format!("status --home {name} --json"))
            .output()
            .unwrap();
        let status: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(
            output.status.success(),
            status["troubles"] == serde_json::json!([])
        );
        status
    }

    pub fn logged(&self, name: &str, words: &str) {
        eventually(words, || {
            text(self.path(&format!("{name}.log"))).contains(words)
        });
    }

    /// Waits until the result in `out` is made with the lessons of these peers.
    fn wait_for_teachers(&self, out: &str, teachers: &str) {
        eventually(&format!("{out} was labelled with {teachers:?}"), || {
            let summary = fs::read(self.path(out).join("summary.json")).unwrap_or_default();
            serde_json::from_slice::<serde_json::Value>(&summary)
                .is_ok_and(|summary| summary["peer"] == teachers)
        });
    }

    pub fn finished(&self, name: &str) -> u64 {
        self.status(name)["peers"][0]["datasets"][0]["sessions"]
            .as_u64()
            .unwrap_or(0)
    }

    pub fn both_finish(&self, sessions: u64) {
        eventually("both had the session", || {
            self.finished("a") >= sessions && self.finished("b") >= sessions
        });
    }

    pub fn served(&self) -> [String; 2] {
        ["served-a/labels.csv", "served-b/labels.csv"].map(|path| text(self.path(path)))
    }

    /// `a` listens, and `b` dials.
    pub fn serve_both(&self) -> [Running; 2] {
        self.configure("a", &format!("listen = '{}'", self.address), "'b'");
        self.configure("b", &format!("peer.a.connect = '{}'", self.address), "'a'");
        [self.serve("a"), self.serve("b")]
    }
}

#[test]
fn one_open_port_is_enough_and_a_change_at_either_site_causes_one_session() {
    let sites = Sites::new();
    let [a, _b] = sites.serve_both();
    sites.both_finish(1);
    assert_eq!(sites.served(), sites.simulated());
    for (sessions, name, other) in [(2, "a", 1), (3, "b", 0)] {
        let table = sites.path(&format!("{name}.csv"));
        fs::write(
            &table,
            text(&table).replace(
                if name == "a" { "c0" } else { "c5" },
                &format!("renamed-{name}"),
            ),
        )
        .unwrap();
        sites.both_finish(sessions);
        assert!(sites.served()[other].contains(&format!("renamed-{name}")));
    }
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert_eq!([sites.finished("a"), sites.finished("b")], [3, 3]);

    assert_eq!(
        sites
            .path("a/daemon/socket")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    assert!(sites.ok("status --home a").contains("rows: 3 sessions"));
    assert!(
        sites
            .ok("check a --home b --config b.toml")
            .contains("are compatible")
    );
    fails(
        sites.folder(),
        "serve --home a --config a.toml",
        "another colabel run or daemon",
    );
    assert!(a.signal("TERM").status.success());
    fails(sites.folder(), "status --home a", "no daemon answers");
    let _a = sites.serve("a");
    eventually("the dialler came back", || sites.finished("a") == 1);
}

#[test]
fn three_daemons_give_the_labels_of_simulate() {
    let sites = Sites::new();
    World::new(9, 8)
        .sample(2, |_| 20, 5..8, 3)
        .save(sites.path("c.csv"));
    sites.ok("init --name c --home c");
    for other in ["a", "b"] {
        sites.trust("c", other, "");
        sites.trust(other, "c", "");
    }
    let first = &sites.address;
    let second = free_address();
    sites.configure("a", &format!("listen = '{first}'"), "'b', 'c'");
    sites.configure(
        "b",
        &format!("listen = '{second}'\npeer.a.connect = '{first}'"),
        "'a', 'c'",
    );
    sites.configure(
        "c",
        &format!("peer.a.connect = '{first}'\npeer.b.connect = '{second}'"),
        "'a', 'b'",
    );
    let _running = ["a", "b", "c"].map(|name| sites.serve(name));
    sites.ok("simulate a.csv b.csv c.csv --out simulated");
    for (name, teachers) in [("a", "b, c"), ("b", "a, c"), ("c", "a, b")] {
        sites.wait_for_teachers(&format!("served-{name}"), teachers);
        let expected = text(sites.path(&format!("simulated/{name}/labels.csv")));
        let served = sites.path(&format!("served-{name}/labels.csv"));
        eventually("the labels were those of simulate", || {
            fs::read_to_string(&served).is_ok_and(|labels| labels == expected)
        });
    }
}

#[test]
fn a_correction_is_taken_in_while_the_peer_is_away() {
    let sites = Sites::new();
    let [_a, b] = sites.serve_both();
    sites.both_finish(1);
    assert!(b.signal("TERM").status.success());
    fs::write(
        sites.path("a.csv"),
        text(sites.path("a.csv")).replace("c0", "renamed"),
    )
    .unwrap();
    sites.logged("a", "labelled from the stored lessons");
    let labels = text(sites.path("served-a/labels.csv"));
    assert!(
        labels.matches("renamed").count() > 15 && labels.matches("c5").count() > 15,
        "{labels}"
    );
}

#[test]
fn a_site_with_no_labels_keeps_none_of_a_revoked_peers() {
    let sites = Sites::new();
    World::new(9, 6)
        .sample(0, |_| 20, 0..0, 0)
        .save(sites.path("a.csv"));
    let _running = sites.serve_both();
    sites.wait_for_teachers("served-a", "b");
    sites.ok("revoke b --home a");
    sites.wait_for_teachers("served-a", "");
    assert_eq!(
        text(sites.path("served-a/labels.csv"))
            .matches(",unknown,")
            .count(),
        180
    );
}

#[test]
fn when_both_dial_one_connection_stays() {
    let sites = Sites::new();
    let other = free_address();
    sites.configure(
        "a",
        &format!("listen = '{}'\npeer.b.connect = '{other}'", sites.address),
        "'b'",
    );
    sites.configure(
        "b",
        &format!("listen = '{other}'\npeer.a.connect = '{}'", sites.address),
        "'a'",
    );
    let _running = [sites.serve("a"), sites.serve("b")];
    sites.both_finish(1);
    assert_eq!(sites.served(), sites.simulated());
    eventually("one site had dialled the other", || {
        let [a, b] = ["a", "b"].map(|name| sites.status(name)["peers"][0]["connected"].clone());
        !a.is_null() && !b.is_null() && (a == other) != (b == sites.address)
    });
}

#[test]
fn nothing_is_allowed_until_the_configuration_says_so_and_it_is_reloaded() {
    let sites = Sites::new();
    let listen = format!("listen = '{}'", sites.address);
    let connect = format!("--connect {}", sites.address);
    sites.configure("a", &listen, "");
    let _a = sites.serve("a");
    failed(
        sites.run("b", &connect).wait(),
        "no data set is shared with this peer",
    );
    assert!(!sites.path("a/ledger").exists());
    sites.configure("a", &format!("{listen}\nlisen = 1"), "'b'");
    sites.logged("a", "line 3: unknown field `lisen`");
    sites.configure("a", &listen, "'b'");
    sites.logged("a", "configuration reloaded");
    failed(
        sites.run("b", &format!("{connect} --dataset other")).wait(),
        "no data set called \"other\"",
    );
    succeeded(sites.run("b", &connect).wait());
}

#[test]
fn several_peers_and_data_sets_are_served_and_all_see_the_same_cells() {
    let sites = Sites::new();
    sites.ok("init --name c --home c");
    sites.trust("a", "c", "");
    sites.trust("c", "a", "");
    fs::copy(sites.path("b.csv"), sites.path("c.csv")).unwrap();
    fs::write(
        sites.path("more.csv"),
        World::new(9, 6)
            .sample(3, |_| 25, 0..6, 3)
            .csv()
            .replace("\nr", "\nm"),
    )
    .unwrap();
    sites.configure(
        "a",
        &format!(
            "listen = '{}'\ndataset.more = {{ data = 'more.csv', out = 'more', peers = ['c'] }}",
            sites.address
        ),
        "'b', 'c'",
    );
    let _a = sites.serve("a");
    let run = |name: &str, flags: &str| {
        sites
            .run(name, &format!("--connect {} {flags}", sites.address))
            .wait()
    };
    failed(run("c", ""), "name one with --dataset");
    failed(run("b", "--dataset more"), "no data set called");
    for (name, dataset, out, teachers) in [
        ("b", "rows", "served-a", "b"),
        ("c", "rows", "served-a", "b, c"),
        ("c", "more", "more", "c"),
    ] {
        succeeded(run(name, &format!("--dataset {dataset}")));
        sites.wait_for_teachers(out, teachers);
    }
    let first_round = |name: &str| {
        let heard = sites
            .messages(name)
            .into_iter()
            .filter(|entry| entry["direction"] == "received");
        heard
            .map(|entry| entry["message"]["means"].clone())
            .find(|means| !means.is_null())
            .unwrap()
    };
    assert_eq!(first_round("b"), first_round("c"));
}

#[test]
fn a_daemon_that_dials_serves_a_run_that_listens() {
    let sites = Sites::new();
    fs::write(
        sites.path("more.csv"),
        World::new(9, 6)
            .sample(3, |_| 25, 0..6, 3)
            .csv()
            .replace("\nr", "\nm"),
    )
    .unwrap();
    let more = "dataset.zzz = { data = 'more.csv', out = 'more', peers = ['a'] }";
    sites.configure(
        "b",
        &format!("peer.a.connect = '{}'\n{more}", sites.address),
        "'a'",
    );
    let _b = sites.serve("b");
    for sessions in 1..=2 {
        succeeded(
            sites
                .run("a", &format!("--listen {} --dataset rows", sites.address))
                .wait(),
        );
        eventually("the daemon finished too", || {
            sites.finished("b") == sessions
        });
    }
    assert!(!sites.path("more").exists());
    succeeded(
        sites
            .run("a", &format!("--listen {} --dataset zzz", sites.address))
            .wait(),
    );
    eventually("the other data set had its session", || {
        sites.path("more/labels.csv").exists()
    });
}

#[test]
fn a_revocation_ends_the_connection_without_a_restart() {
    let sites = Sites::new();
    let _running = sites.serve_both();
    sites.both_finish(1);
    sites.ok("revoke b --home a");
    sites.wait_for_teachers("served-a", "");
    sites.logged("b", "they have revoked it");
    sites.logged("b", "cannot connect: they do not trust my key");
    sites.trust("a", "b", "");
    eventually("they met again", || {
        !sites.status("a")["peers"][0]["connected"].is_null()
    });
}

#[test]
fn status_answers_from_a_home_whose_path_is_too_long_for_a_socket() {
    let sites = Sites::new();
    let deep = sites.path(&"folder".repeat(30));
    fs::create_dir(&deep).unwrap();
    let home = deep.join("home");
    fs::rename(sites.path("a"), &home).unwrap();
    sites.configure("a", "listen = '127.0.0.1:0'", "");
    let at_home = |words: &str| {
        command(
            sites.folder(),
            &format!("{words} --home {}", home.display()),
        )
    };
    let _daemon = Running::start(&mut at_home("serve --config a.toml"));
    eventually("the daemon answered", || {
        at_home("status").output().unwrap().status.success()
    });
}

#[test]
fn a_bad_file_is_reported_to_its_operator_and_not_to_the_peer() {
    let sites = Sites::new();
    let good = text(sites.path("a.csv"));
    fs::write(
        sites.path("a.csv"),
        good.replacen("\nr1,", "\nsecret-id,\nr1,", 1)
            .replace("\nr2,", "\nsecret-id,"),
    )
    .unwrap();
    let _running = sites.serve_both();
    sites.logged("a", "line 3 is ragged");
    sites.logged("b", "its operator has the cause");
    assert!(!text(sites.path("b.log")).contains("ragged"));
    fs::write(sites.path("a.csv"), good).unwrap();
    sites.both_finish(1);
}

/// The daemon's resident kilobytes and open files.
#[cfg(target_os = "linux")]
fn footprint(daemon: &Running) -> (usize, usize) {
    let status = text(format!("/proc/{}/status", daemon.id()));
    let resident = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .unwrap()
        .trim()
        .trim_end_matches(" kB");
    (
        resident.parse().unwrap(),
        fs::read_dir(format!("/proc/{}/fd", daemon.id()))
            .unwrap()
            .count(),
    )
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "slow; scripts/test.sh runs it"]
fn two_hundred_sessions_leave_memory_and_open_files_flat() {
    let sites = Sites::new();
    sites.configure(
        "a",
        &format!("listen = '{}'\nsessions-per-day = 200", sites.address),
        "'b'",
    );
    let daemon = sites.serve("a");
    let after = |sessions: std::ops::RangeInclusive<u64>| {
        sessions.clone().for_each(|_| {
            drop(succeeded(
                sites
                    .run(
                        "b",
                        &format!("--connect {} --sessions-per-day 999", sites.address),
                    )
                    .wait(),
            ))
        });
        eventually("the daemon finished too", || {
            sites.finished("a") == *sessions.end()
        });
        footprint(&daemon)
    };
    let early = after(1..=40);
    let late = after(41..=200);
    println!("kilobytes and files after 40 sessions: {early:?}; after 200: {late:?}");
    assert!(
        late.0 < early.0 + 8000 && late.1 <= early.1 + 2,
        "{early:?} and then {late:?}"
    );
    failed(
        sites
            .run(
                "b",
                &format!("--connect {} --sessions-per-day 999", sites.address),
            )
            .wait(),
        "limit of 200 sessions",
    );
}
