//! A cut link, a torn journal or a peer that misbehaves loses nothing, and never changes a message.

use std::fs;

use crate::progress::Silent;
use crate::protocol::{Hello, Learner, Link, Message, Round, SessionId, Stage, Terms};
use crate::site::release::Prepared;
use crate::site::{Finished, Job, Options, simulate};
use crate::testing::{Consortium, Wire, World, jobs};
use crate::{Error, Result};

const NAMES: [&str; 2] = ["a", "b"];
/// The sends and receives of one side: hello, latest, resume, three rounds and the end.
const STEPS: usize = 14;

fn simulated() -> [Finished; 2] {
    let datasets = World::pair().map(|sample| sample.dataset());
    simulate(datasets.each_ref(), &Options::default(), &Silent).unwrap()
}

/// An attempt in which `victim` stops dead after `life` steps.
fn cut_short(sites: &Consortium, victim: usize, life: usize) -> [Result<Finished>; 2] {
    let mut wires = Wire::pair();
    wires[victim].life = life;
    sites.attempt(NAMES, &jobs(), wires)
}

/// Finishes the session, and checks that it is the one that nothing disturbed.
fn assert_resumes(sites: &Consortium, expected: &[Finished; 2]) {
    for (finished, expected) in sites.meet(NAMES, &jobs()).iter().zip(expected) {
        assert_eq!(finished.labelling.beliefs, expected.labelling.beliefs);
    }
    let [sent_by_a, heard_by_a] = sites.rounds("a", "b");
    let [sent_by_b, heard_by_b] = sites.rounds("b", "a");
    // Every round was heard once, and whatever else was made is a copy of a first round that never led to a session.
    for (sent, heard) in [(sent_by_a, heard_by_b), (sent_by_b, heard_by_a)] {
        assert_eq!(heard.len(), 3);
        assert!(sent.ends_with(&heard) && sent.iter().all(|round| heard.contains(round)));
    }
}

#[test]
fn either_side_can_stop_at_each_step() {
    let expected = simulated();
    for victim in 0..2 {
        for life in 0..STEPS {
            let sites = Consortium::of(&NAMES);
            assert!(matches!(
                cut_short(&sites, victim, life)[victim],
                Err(Error::Network(_))
            ));
            assert_resumes(&sites, &expected);
        }
        assert!(cut_short(&Consortium::of(&NAMES), victim, STEPS)[victim].is_ok());
    }
}

#[test]
fn a_torn_journal_tail_is_recovered() {
    let expected = simulated();
    for (victim, torn) in [(0, 1), (1, 9), (0, 30)] {
        let sites = Consortium::of(&NAMES);
        drop(cut_short(&sites, victim, 10));
        let path = &sites.sessions(NAMES[victim], NAMES[1 - victim])[0].path;
        let file = fs::File::options().write(true).open(path).unwrap();
        file.set_len(file.metadata().unwrap().len() - torn).unwrap();
        assert_resumes(&sites, &expected);
    }
}

#[test]
fn an_interrupted_session_finishes_on_its_own_table_and_says_that_another_must_follow() {
    let sites = Consortium::of(&NAMES);
    drop(cut_short(&sites, 1, 9));
    let mut samples = World::pair();
    samples[0].labels[178..].fill(Some("novel".into()));
    let jobs = samples.map(|sample| Job::new(sample.dataset()));

    let [for_a, for_b] = Wire::pair();
    std::thread::scope(|threads| {
        for (names, job, wire) in [(["a", "b"], &jobs[0], for_a), (["b", "a"], &jobs[1], for_b)] {
            let sites = &sites;
            threads.spawn(move || {
                let shelved = sites.talk(names, job, wire, |engagement, concluded| {
                    assert!(
                        concluded.outdated
                            && concluded
                                .lesson
                                .teaching
                                .classes
                                .iter()
                                .all(|told| told.name != "novel")
                    );
                    engagement.shelve(concluded)
                });
                shelved.unwrap();
            });
        }
    });
    assert!(
        sites.meet(NAMES, &jobs)[1]
            .model()
            .classes
            .contains(&"novel".into())
    );
    assert!(
        sites
            .sessions("a", "b")
            .iter()
            .map(|file| file.stage)
            .eq([Stage::Done; 2])
    );
}

#[test]
fn a_session_does_not_resume_past_a_class_that_has_become_private() {
    let sites = Consortium::of(&NAMES);
    drop(cut_short(&sites, 0, 8));
    let mut jobs = jobs();
    jobs[0].options.naming.private.push("c0".into());
    assert!(
        !sites.meet(NAMES, &jobs)[1]
            .model()
            .classes
            .contains(&"c0".into())
    );
    assert_ne!(sites.sessions("a", "b")[0].stage, Stage::Done);
}

#[test]
fn a_second_call_is_a_new_session_and_never_an_old_result() {
    let sites = Consortium::of(&NAMES);
    sites.meet(NAMES, &jobs());
    assert!(matches!(cut_short(&sites, 1, 0)[0], Err(Error::Network(_))));
    sites.meet(NAMES, &jobs());
    assert_eq!(sites.sessions("a", "b").len(), 2);
}

/// What `a` makes of a peer that begins a session properly, and then sends what `script` makes of its first round.
fn against(
    sites: &Consortium,
    script: impl FnOnce(SessionId, Round) -> Vec<Vec<u8>> + Send,
) -> Error {
    let options = Options::default();
    let table = Prepared::without_ledger(World::pair()[1].dataset().into(), &options, &Silent)
        .unwrap()
        .release
        .table;
    let [wire, mut mock] = Wire::pair();
    std::thread::scope(|threads| {
        threads.spawn(move || {
            let terms = Terms::new(&table, &options.settings);
            let hello = Hello {
                dataset: String::new(),
                terms,
                nonce: rand::random(),
                unfinished: None,
            };
            mock.send(&Message::Hello(hello).encode()).unwrap();
            mock.send(&Message::Latest(None).encode()).unwrap();
            mock.send(&Message::Resume([None, None]).encode()).unwrap();
            let fourth = (0..4)
                .map(|_| Message::decode(&mock.receive(0).unwrap()).unwrap())
                .last();
            let Some(Message::Round(session, _)) = fourth else {
                panic!("no round came, but {fourth:?}")
            };
            for bytes in script(session, Learner::opening(&table)) {
                mock.send(&bytes).unwrap();
            }
        });
        sites
            .talk(NAMES, &jobs()[0], wire, |_, _| Ok(()))
            .unwrap_err()
    })
}

fn encoded(session: SessionId, round: Round) -> Vec<u8> {
    Message::Round(session, round).encode()
}

#[test]
fn bad_messages_end_their_session_and_nothing_else() {
    type Script = fn(SessionId, Round) -> Vec<Vec<u8>>;
    let scripts: [(Script, &str); 5] = [
        (
            |session, round| vec![encoded(session, round)[..40].to_vec()],
            "cannot be read",
        ),
        (
            |session, round| vec![[encoded(session, round), vec![0]].concat()],
            "stray bytes",
        ),
        (
            |session, round| vec![encoded(session, round); 2],
            "replayed or out of order, as round 1",
        ),
        (
            |_, round| vec![encoded(SessionId([7; 16]), round)],
            "replayed from another session",
        ),
        (
            |session, _| vec![Message::Finished(session).encode()],
            "came out of order",
        ),
    ];
    type Change = fn(&mut Round);
    let changes: [(Change, &str); 9] = [
        (|round| round.centre.clear(), "has no centre"),
        (|round| round.centre.truncate(5), "its centre has 5 numbers"),
        (
            |round| round.centre[0] = f32::INFINITY,
            "its centre is not finite",
        ),
        (|round| round.index = 2, "out of order, as round 0"),
        (
            |round| round.means[0].bytes[..2].copy_from_slice(&half::bf16::NAN.to_le_bytes()),
            "not finite",
        ),
        (
            |round| {
                round.means[0].bytes[..2].copy_from_slice(&half::bf16::from_f32(3.0).to_le_bytes())
            },
            "has length",
        ),
        (|round| round.means[0].bytes.truncate(10), "has 10 bytes"),
        (
            |round| round.means[0].class = "\u{1b}[2J".into(),
            "\\u{1b}[2J\" is not a valid class name",
        ),
        (|round| round.means.swap(0, 1), "repeated or out of order"),
    ];
    let sites = Consortium::of(&["a", "b", "c"]);
    let mut errors: Vec<(Error, &str)> = scripts
        .map(|(script, cause)| (against(&sites, script), cause))
        .into();
    for (change, cause) in changes {
        let error = against(&sites, |session, mut round| {
            change(&mut round);
            vec![encoded(session, round)]
        });
        errors.push((error, cause));
    }
    for (error, cause) in errors {
        assert!(
            matches!(&error, Error::Misbehaved(said) if said.contains(cause)),
            "{cause}: {error}"
        );
    }
    assert!(
        sites
            .sessions("a", "b")
            .iter()
            .all(|file| file.stage == Stage::Dropped)
    );
    // The real b has no record of what was said in its name.
    assert_eq!(
        sites.meet(["a", "c"], &jobs())[0].labelling.beliefs,
        simulated()[0].labelling.beliefs
    );
}

#[test]
fn another_protocol_version_is_named_on_both_sides() {
    let [wire, mut mock] = Wire::pair();
    mock.send(&[200, 0, 0]).unwrap();
    let here = Consortium::of(&NAMES)
        .talk(NAMES, &jobs()[0], wire, |_, _| Ok(()))
        .unwrap_err();
    let refusal = (0..2)
        .map(|_| Message::decode(&mock.receive(0).unwrap()).unwrap())
        .last()
        .unwrap();
    for error in [here, refusal.unexpected("a hello")] {
        assert!(
            error
                .to_string()
                .ends_with("and the other 200; upgrade the older colabel"),
            "{error}"
        );
    }
}
