//! The journal stays bounded, and its audit says what that of a whole one does.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::output::AuditOptions;
use crate::progress::Silent;
use crate::site::{Job, Site};
use crate::store::Journal;
use crate::testing::{Consortium, Sample, World};

fn audit(site: &Site) -> Value {
    let options = AuditOptions {
        totals: true,
        json: true,
        ..AuditOptions::default()
    };
    let mut text = Vec::new();
    site.audit(&options, &mut text).unwrap();
    serde_json::from_slice(&text).unwrap()
}

fn copy(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from).into_iter().flatten() {
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).unwrap();
        } else if !target.exists() {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

#[test]
fn old_logs_are_folded_and_nothing_that_the_proof_needs_is_lost() {
    let sites = Consortium::of(&["a", "b"]);
    let [a, b] = ["a", "b"].map(|name| sites.site(name));
    let world = World::new(3, 3);
    let mut sample = world.sample(0, |_| 12, 0..3, 2);
    let other = Job::new(world.sample(1, |_| 12, 0..3, 2).dataset());
    let meet =
        |sample: &Sample| sites.meet(["a", "b"], &[Job::new(sample.dataset()), other.clone()]);
    meet(&sample);
    let first = sites.sessions("a", "b")[0].clone();
    // Only the first session names this class.
    sample
        .labels
        .iter_mut()
        .flatten()
        .for_each(|label| *label = label.replace("c0", "renamed"));
    for _ in 1..99 {
        meet(&sample);
    }
    // Handshakes that lead to no session count too.
    let key = b.card().unwrap().key;
    for _ in 0..250 {
        a.handshake_log(key).unwrap();
    }
    let whole = Site::at(sites.folder.path().join("whole"));
    let before = audit(&a);
    copy(a.path(), whole.path());
    assert_eq!(
        fs::read_dir(first.path.parent().unwrap()).unwrap().count(),
        99 + 301 + 2
    );

    let journal = Journal::of(&a.home, key);
    let begin = first.transcript().unwrap().begin;
    for number in 0..10 {
        let mut again = begin.clone();
        again.session.0[0] ^= number + 1;
        journal.begin_session(again).unwrap();
    }
    assert_eq!(sites.sessions("a", "b").len(), 101);
    assert!(!first.path.exists() && Journal::remembers(&a.home, first.session).unwrap());
    assert_eq!(journal.sessions_today(first.book).unwrap(), 109);

    let mut after = audit(&a);
    assert_eq!(
        [
            &after["peers"][0]["sessions"],
            &after["peers"][0]["sessions_folded"]
        ],
        [109, 8]
    );
    after["peers"][0]["sessions"] = 99.into();
    after["peers"][0]["sessions_folded"] = 0.into();
    assert_eq!(after, before);
    assert!(
        before["peers"][0]["classes_named"]
            .to_string()
            .contains("c0")
    );
    assert_eq!(
        a.label(&Job::new(sample.dataset()), &Silent)
            .unwrap()
            .summary(0.0)
            .peer,
        "b"
    );

    // A crash after the digest was written leaves the last folded log, which must not count twice.
    let counted = audit(&a);
    journal.begin_session(begin).unwrap();
    let left = Journal::of(&whole.home, key)
        .sessions()
        .unwrap()
        .swap_remove(8)
        .path;
    fs::copy(&left, first.path.with_file_name(left.file_name().unwrap())).unwrap();
    assert_eq!(
        audit(&a)["peers"][0]["sessions"],
        counted["peers"][0]["sessions"].as_u64().unwrap() + 1
    );

    fs::write(a.path().join("journal/keep-all"), "").unwrap();
    let kept = sites.sessions("a", "b").len();
    journal
        .begin_session(sites.sessions("a", "b")[9].transcript().unwrap().begin)
        .unwrap();
    assert_eq!(sites.sessions("a", "b").len(), kept + 1);

    fs::remove_dir_all(a.path().join("ledger")).unwrap();
    assert_eq!(audit(&a)["all_peers"]["doubts"][0], "lost-ledger");
}
