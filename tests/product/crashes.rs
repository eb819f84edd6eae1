//! A killed process, a torn journal or a full disk loses nothing, and never changes a message.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::time::Duration;

use colabel::session::Message;
use colabel::store::{Event, Journal, SessionFile, State};
use rand::Rng;
use rayon::prelude::*;

use crate::support::relay::Relay;
use crate::support::{BINARY, Running, Sites, eventually, failed, fails, succeeded};

const NAMES: [&str; 2] = ["a", "b"];

/// Two sites on a slow link, so that the steps of a session are far enough apart to aim at.
struct Scene {
    sites: Sites,
    relay: Relay,
}

impl Scene {
    fn new() -> Self {
        Self::with_delay(15)
    }

    fn with_delay(milliseconds: u64) -> Self {
        let sites = Sites::new();
        Self { relay: Relay::to(&sites.address, Duration::from_millis(milliseconds)), sites }
    }

    fn flags(&self, side: usize) -> String {
        if side == 0 { format!("--listen {}", self.sites.address) } else { format!("--connect {}", self.relay.address) }
    }

    fn start(&self, side: usize) -> Running {
        self.sites.run(NAMES[side], &self.flags(side))
    }

    fn sessions(&self, side: usize) -> Vec<SessionFile> {
        Journal::of(&self.sites.home(NAMES[side]), self.sites.identity(NAMES[1 - side]).card().key).sessions().unwrap()
    }

    /// Kills the `victim` once `wait` returns, and starts it again with the same command unless its work was done.
    fn kill_and_restart(&self, victim: usize, wait: impl FnOnce(&mut Running), meanwhile: impl FnOnce()) {
        let (survivor, mut first) = (self.start(1 - victim), self.start(victim));
        wait(&mut first);
        drop(first);
        meanwhile();
        if self.sessions(victim).iter().all(|session| session.state != State::Done) {
            succeeded(self.start(victim).wait());
        }
        succeeded(survivor.wait());
    }

    fn after_entries(&self, side: usize, count: usize) -> impl FnOnce(&mut Running) {
        move |running| {
            eventually("the step was reached", || self.sites.events(NAMES[side]).len() >= count || running.has_ended())
        }
    }

    /// Every round that either journal has from one site, sent or received, has one version.
    fn assert_undisturbed(&self, expected: &[String; 2]) {
        assert_eq!(&self.sites.labels(), expected);
        for side in 0..2 {
            let sent = self
                .sites
                .events(NAMES[side])
                .into_iter()
                .filter_map(|event| if let Event::Sent(bytes) = event { Some(bytes) } else { None });
            let heard = self
                .sites
                .events(NAMES[1 - side])
                .into_iter()
                .filter_map(|event| if let Event::Received(bytes) = event { Some(bytes) } else { None });
            let mut versions = BTreeMap::new();
            for bytes in sent.chain(heard) {
                if let Message::Round(_, round) = Message::decode(&bytes).unwrap() {
                    assert_eq!(versions.entry(round.index).or_insert(round.clone()), &round);
                }
            }
            assert_eq!(versions.len(), 3);
        }
    }
}

/// The cases mostly wait, so several run at once.
fn side_by_side<T: Send>(cases: Vec<T>, case: impl Fn(&Scene, T) + Sync) {
    let expected = Sites::new().simulated();
    rayon::ThreadPoolBuilder::new().num_threads(6).build().unwrap().install(|| {
        cases.into_par_iter().with_max_len(1).for_each(|parameters| {
            let scene = Scene::new();
            case(&scene, parameters);
            scene.assert_undisturbed(&expected);
        });
    });
}

#[test]
fn either_process_can_be_killed_at_each_step() {
    let undisturbed = Sites::new();
    undisturbed.good_session(["", ""]);
    let steps = (0..2).flat_map(|victim| (1..=undisturbed.events(NAMES[victim]).len()).map(move |step| (victim, step)));
    side_by_side(steps.collect(), |scene, (victim, step)| {
        scene.kill_and_restart(victim, scene.after_entries(victim, step), || {})
    });
}

#[test]
fn either_process_can_be_killed_at_fifty_random_moments() {
    let mut rng = colabel::math::rng(0);
    let moments = (0..50).map(|case| (case % 2, Duration::from_micros(rng.random_range(0..450_000))));
    side_by_side(moments.collect(), |scene, (victim, moment)| {
        scene.kill_and_restart(victim, |_| std::thread::sleep(moment), || {})
    });
}

#[test]
fn a_torn_journal_tail_is_recovered() {
    side_by_side(vec![(0, 1), (1, 9), (0, 30)], |scene, (victim, cut)| {
        scene.kill_and_restart(victim, scene.after_entries(victim, 8), || {
            let file = fs::File::options().write(true).open(&scene.sessions(victim)[0].path).unwrap();
            file.set_len(file.metadata().unwrap().len() - cut).unwrap();
        });
    });
}

#[test]
fn damage_inside_a_journal_or_a_ledger_is_an_error_and_not_a_fresh_start() {
    let scene = Scene::new();
    scene.sites.good_session(["", ""]);
    for (path, words) in
        [(scene.sessions(0)[0].path.clone(), "audit"), (scene.sites.path("a/ledger/0001.book"), "inspect a.csv")]
    {
        let mut bytes = fs::read(&path).unwrap();
        bytes[60] ^= 1;
        fs::write(path, bytes).unwrap();
        fails(scene.sites.folder(), &format!("{words} --home a"), "damaged");
    }
}

#[test]
fn a_full_disk_is_a_clear_error_and_the_same_command_then_finishes() {
    // The limit on a file's size, in blocks of 512 bytes, stops the ledger, then the journal, then the output.
    side_by_side(
        vec![(8, false, "ledger"), (8, true, ".open"), (60, true, "out-a")],
        |scene, (blocks, has_ledger, place)| {
            if has_ledger {
                scene.sites.ok("reset-ledger a.csv --home a --yes");
            }
            let survivor = scene.start(1);
            let script =
                format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {}", Sites::words("a", &scene.flags(0)));
            let message = failed(
                Command::new("sh").args(["-c", &script, BINARY]).current_dir(scene.sites.folder()).output().unwrap(),
                "too large",
            );
            assert!(message.contains(place) && !scene.sites.path("out-a").exists(), "{message}");
            succeeded(scene.start(0).wait());
            succeeded(survivor.wait());
        },
    );
}

#[test]
fn an_interrupted_session_finishes_on_its_own_table_and_a_new_one_follows() {
    let scene = Scene::new();
    let (a, mut b) = (scene.start(0), scene.start(1));
    scene.after_entries(1, 7)(&mut b);
    drop((a, b));
    fs::write(scene.sites.path("more.csv"), "id,label\nr179,novel\nr178,novel\n").unwrap();
    let [_, b] = scene.sites.good_session(["--labels more.csv", ""]);
    assert!(b.contains("novel"), "{b}");
    assert_eq!(scene.sessions(0).iter().map(|session| session.state).collect::<Vec<_>>(), [State::Done; 2]);
}

#[test]
fn a_session_does_not_resume_past_a_class_that_has_become_private() {
    let scene = Scene::with_delay(300);
    let (mut a, b) = (scene.start(0), scene.start(1));
    scene.after_entries(0, 8)(&mut a);
    drop((a, b));
    let [_, b] = scene.sites.good_session(["--private c0", ""]);
    assert!(!b.contains("c0"), "{b}");
    assert_ne!(scene.sessions(0)[0].state, State::Done);
}
