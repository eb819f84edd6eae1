//! A ledger that may lack cells which were sent stops the home.

use super::gate::{audit, copy_folder, part};
use crate::progress::Silent;
use crate::protocol::Stage;
use crate::site::Job;
use crate::testing::{Consortium, Wire, World, jobs};

/// The jobs of two sites, of which the first has these first rows.
fn jobs_on(rows: usize) -> [Job; 2] {
    let [a, b] = World::pair().map(|sample| sample.dataset());
    [part(&a, 0..rows), b].map(Job::new)
}

fn refusal(sites: &Consortium, peer: &str) -> String {
    let [here, there] = sites.attempt(["a", peer], &jobs_on(180), Wire::pair());
    assert!(there.is_err());
    here.err().unwrap().to_string()
}

fn floor(sites: &Consortium) -> u64 {
    audit(&sites.site("a"))["all_peers"]["smallest_isolable_rows"]
        .as_u64()
        .unwrap()
}

/// Sites whose `a` has had a session on more rows since its home was copied to `backup`.
fn with_backup() -> Consortium {
    let sites = Consortium::of(&["a", "b", "c"]);
    sites.meet(["a", "b"], &jobs_on(140));
    copy_folder(sites.site("a").path(), &sites.folder.path().join("backup"));
    sites.meet(["a", "b"], &jobs_on(180));
    assert!(floor(&sites) >= 10);
    sites
}

#[test]
fn a_lost_or_older_ledger_is_refused_until_a_reset() {
    for older in ["backup/ledger", "nothing"] {
        let sites = with_backup();
        copy_folder(
            &sites.folder.path().join(older),
            &sites.site("a").path().join("ledger"),
        );
        assert!(refusal(&sites, "c").contains("missing or older than the journal"));
        assert_eq!(floor(&sites), 1);
        sites
            .site("a")
            .reset_ledger(&jobs_on(180)[0], &Silent)
            .unwrap();
        sites.meet(["a", "b"], &jobs_on(180));
        assert_eq!(floor(&sites), 1);
    }
}

#[test]
fn a_home_from_an_older_backup_stops_at_the_handshake_and_for_every_peer() {
    let sites = with_backup();
    let home = sites.site("a").path().to_owned();
    copy_folder(&sites.folder.path().join("backup"), &home);
    for peer in ["b", "c"] {
        assert!(refusal(&sites, peer).contains("b has had a later session"));
    }
    assert_eq!((sites.sessions("a", "b").len(), floor(&sites)), (1, 1));

    let stopped = sites.folder.path().join("stopped");
    copy_folder(&home, &stopped);
    sites
        .site("a")
        .reset_ledger(&jobs_on(180)[0], &Silent)
        .unwrap();
    sites.meet(["a", "b"], &jobs_on(180));
    // The peer may have made its session up.
    copy_folder(&stopped, &home);
    sites.site("a").revoke("b").unwrap();
    sites.meet(["a", "c"], &jobs_on(180));
}

#[test]
fn a_session_does_not_resume_past_a_forgetting() {
    let sites = Consortium::of(&["a", "b"]);
    let mut wires = Wire::pair();
    wires[0].life = 8;
    drop(sites.attempt(["a", "b"], &jobs(), wires));
    assert_eq!(sites.sessions("a", "b")[0].stage, Stage::Open);
    sites.site("a").forget(None, &Silent).unwrap();
    sites.meet(["a", "b"], &jobs());
    assert_eq!(sites.sessions("a", "b").len(), 2);
}
