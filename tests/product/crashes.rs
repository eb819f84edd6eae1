//! A killed process or a full disk loses nothing, and never changes a message. `src/site/tests/faults.rs` stops a
//! session at every step, in memory.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::time::Duration;

use rand::Rng;
use rayon::prelude::*;

use crate::support::relay::Relay;
use crate::support::{BINARY, Running, Sites, failed, fails, succeeded};

const NAMES: [&str; 2] = ["a", "b"];

/// Two sites on a slow link, so that the steps of a session are far enough apart to aim at.
struct Scene {
    sites: Sites,
    relay: Relay,
}

impl Scene {
    fn new() -> Self {
        let sites = Sites::new();
        Self {
            relay: Relay::to(&sites.address, Duration::from_millis(15)),
            sites,
        }
    }

    fn flags(&self, side: usize) -> String {
        if side == 0 {
            format!("--listen {}", self.sites.address)
        } else {
            format!("--connect {}", self.relay.address)
        }
    }

    fn start(&self, side: usize) -> Running {
        self.sites.run(NAMES[side], &self.flags(side))
    }

    /// Kills the `victim` after `delay`, and starts it again with the same command unless its work was done.
    fn kill_and_restart(&self, victim: usize, delay: Duration) {
        let survivor = self.start(1 - victim);
        let first = self.start(victim);
        std::thread::sleep(delay);
        drop(first);
        if self
            .sites
            .sessions(NAMES[victim])
            .iter()
            .all(|path| path.extension().unwrap() != "done")
        {
            succeeded(self.start(victim).wait());
        }
        succeeded(survivor.wait());
    }

    /// Every round that either journal has from one site, sent or received, has one version.
    fn assert_undisturbed(&self, expected: &[String; 2]) {
        assert_eq!(&self.sites.labels(), expected);
        for side in 0..2 {
            let mut versions = BTreeMap::new();
            for (name, direction) in [(NAMES[side], "sent"), (NAMES[1 - side], "received")] {
                for entry in self
                    .sites
                    .messages(name)
                    .iter()
                    .filter(|entry| entry["direction"] == direction)
                {
                    let message = &entry["message"];
                    let Some(round) = message["round"].as_u64() else {
                        continue;
                    };
                    let content = [message["means"].clone(), message["distances"].clone()];
                    assert_eq!(versions.entry(round).or_insert(content.clone()), &content);
                }
            }
            assert_eq!(versions.len(), 3);
        }
    }
}

/// The cases mostly wait, so several run at once.
fn side_by_side<T: Send>(cases: Vec<T>, case: impl Fn(&Scene, T) + Sync) {
    let expected = Sites::new().simulated();
    rayon::ThreadPoolBuilder::new()
        .num_threads(6)
        .build()
        .unwrap()
        .install(|| {
            cases
                .into_par_iter()
                .with_max_len(1)
                .for_each(|parameters| {
                    let scene = Scene::new();
                    case(&scene, parameters);
                    scene.assert_undisturbed(&expected);
                });
        });
}

fn kill_at_random_moments(seed: u64, count: usize) {
    let mut rng = colabel::math::rng(seed);
    let moments = (0..count).map(|case| {
        (
            case % 2,
            Duration::from_micros(rng.random_range(0..450_000)),
        )
    });
    side_by_side(moments.collect(), |scene, (victim, moment)| {
        scene.kill_and_restart(victim, moment)
    });
}

#[test]
fn either_process_can_be_killed() {
    kill_at_random_moments(1, 4);
}

#[test]
#[ignore = "slow; scripts/test.sh runs it"]
fn either_process_can_be_killed_at_fifty_random_moments() {
    kill_at_random_moments(0, 50);
}

#[test]
fn damage_inside_a_journal_or_a_ledger_is_an_error_and_not_a_fresh_start() {
    let scene = Scene::new();
    scene.sites.good_session(["", ""]);
    for (path, words) in [
        (scene.sites.sessions("a")[0].clone(), "audit"),
        (scene.sites.path("a/ledger/0001.book"), "inspect a.csv"),
    ] {
        let mut bytes = fs::read(&path).unwrap();
        bytes[60] ^= 1;
        fs::write(path, bytes).unwrap();
        fails(
            scene.sites.folder(),
            &format!("{words} --home a"),
            "damaged",
        );
    }
}

#[test]
fn a_full_disk_is_a_clear_error_and_the_same_command_then_finishes() {
    // The limit on a file's size, in blocks of 512 bytes, stops the ledger, then the journal, then the output.
    side_by_side(
        vec![
            (8, false, "ledger"),
            (8, true, ".open"),
            (60, true, "out-a"),
        ],
        |scene, (blocks, has_ledger, place)| {
            if has_ledger {
                // A second session with one peer changes nothing in the ledger.
                for site in [0, 1].map(|side| scene.start(side)) {
                    succeeded(site.wait());
                }
                fs::remove_dir_all(scene.sites.path("out-a")).unwrap();
            }
            let survivor = scene.start(1);
            let script = format!(
                "trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {}",
                Sites::words("a", &scene.flags(0))
            );
            let message = failed(
                Command::new("sh")
                    .args(["-c", &script, BINARY])
                    .current_dir(scene.sites.folder())
                    .output()
                    .unwrap(),
                "too large",
            );
            assert!(
                message.contains(place) && !scene.sites.path("out-a").exists(),
                "{message}"
            );
            succeeded(scene.start(0).wait());
            let survivor = survivor.wait();
            let was_told =
                String::from_utf8_lossy(&survivor.stderr).contains("its own disk is full");
            assert!(was_told || place == "out-a");
            succeeded(survivor);
        },
    );
}
