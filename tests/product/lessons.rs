//! `label`, with and without lessons.

use std::fs;

use crate::support::{Sites, World, fails, json, ok, text};

#[test]
fn with_the_peer_gone_label_repeats_the_run_and_takes_in_corrections() {
    for flags in ["--scale rows --seed 5", "--scale columns", "--identities"] {
        let sites = Sites::new();
        sites.trust("a", "b", "--allow-identities");
        sites.trust("b", "a", "--allow-identities");
        sites.good_session([flags, flags]);
        let printed = sites.ok("label a.csv --home a --out again");
        assert!(
            printed.contains("Learned from b: c4, c5\n  The lesson is "),
            "{printed}"
        );
        for file in [
            "labels.csv",
            "review.csv",
            "aligned.npy",
            "discovered.csv",
            "model/model.safetensors",
        ] {
            let [first, again] =
                ["out-a", "again"].map(|out| fs::read(sites.path(out).join(file)).unwrap());
            assert!(first == again, "{file} differs with {flags}");
        }

        let messages = sites.messages("a").len();
        fs::write(
            sites.path("more.csv"),
            "id,label\nr177,novel\nr178,novel\nr179,novel\n",
        )
        .unwrap();
        sites.ok("label a.csv --labels more.csv --home a --out again");
        let labels = text(sites.path("again/labels.csv"));
        assert!(
            labels.matches("novel").count() > 10 && labels.matches("c5").count() > 10,
            "{labels}"
        );
        assert_eq!(sites.messages("a").len(), messages);
    }
}

#[test]
fn label_works_with_no_home_and_makes_none() {
    let folder = tempfile::tempdir().unwrap();
    World::pair()[0].save(folder.path().join("a.csv"));
    assert!(
        ok(folder.path(), "label a.csv --out out").starts_with("180 rows labelled with no peer")
    );
    assert_eq!(
        json(folder.path(), "label a.csv --out out")["classes"][0]["rows"],
        20
    );
    assert!(!folder.path().join("unused-home").exists());
    fails(
        folder.path(),
        "label a.csv --ignore label --out other",
        "no row has a class",
    );
}

#[test]
fn a_damaged_or_newer_lesson_is_an_error_that_names_it() {
    let sites = Sites::new();
    sites.good_session(["", ""]);
    let mut files = walkdir::WalkDir::new(sites.path("a/lessons"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let path = files
        .find(|path| path.extension().is_some_and(|ending| ending == "lesson"))
        .unwrap();
    let sound = fs::read(&path).unwrap();
    for (place, cause) in [(15, "newer colabel"), (100, "damaged")] {
        let mut bytes = sound.clone();
        bytes[place] ^= 8;
        fs::write(&path, bytes).unwrap();
        assert!(
            fails(sites.folder(), "label a.csv --home a --out again", cause).contains(".lesson")
        );
    }
}
