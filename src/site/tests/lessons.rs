//! What a session leaves, and which lessons label which rows.

use crate::data::Dataset;
use crate::math::{Matrix, rng};
use crate::progress::Silent;
use crate::report::Summary;
use crate::site::{
    Finished, Job, MOST_SITES, Method, Options, Trust, label_alone, simulate, simulate_all,
};
use crate::testing::{Consortium, Sample, World, jobs};

/// Three sites that each label c3 to c5, and three more classes of their own.
fn three() -> [Sample; 3] {
    let world = World::new(14, 12);
    let mut samples = [0, 1, 2].map(|site| world.sample(site, |_| 20, 0..12, 3));
    for (sample, own) in samples.iter_mut().zip([0..3, 6..9, 9..12]) {
        let kept: Vec<String> = own
            .chain(3..6)
            .map(|class| format!("c{class}"))
            .chain(["unknown".into()])
            .collect();
        for label in &mut sample.labels {
            label.take_if(|label| !kept.contains(label));
        }
    }
    samples
}

fn job(sample: &Sample) -> Job {
    Job::new(sample.dataset())
}

fn label(sites: &Consortium, job: &Job) -> Finished {
    sites.site("a").label(job, &Silent).unwrap()
}

fn teachers(finished: &Finished) -> String {
    finished.summary(0.0).peer
}

fn met() -> Consortium {
    let sites = Consortium::of(&["a", "b"]);
    sites.meet(["a", "b"], &jobs());
    sites
}

#[test]
fn three_sites_each_learn_every_class_as_in_a_simulation_whatever_they_are_called() {
    let samples = three();
    let datasets = samples.each_ref().map(Sample::dataset);
    let simulated = simulate(datasets.each_ref(), &Options::default(), &Silent).unwrap();
    let names = ["zed", "y", "a"];
    let sites = Consortium::of(&names);
    for pair in [[1, 2], [0, 2], [0, 1]] {
        sites.meet(
            pair.map(|site| names[site]),
            &pair.map(|site| job(&samples[site])),
        );
    }
    for site in 0..3 {
        let finished = sites
            .site(names[site])
            .label(&job(&samples[site]), &Silent)
            .unwrap();
        assert_eq!(
            finished.labelling.beliefs,
            simulated[site].labelling.beliefs
        );
        assert!(samples[site].accuracy(&finished) > 0.95);
        assert_eq!(finished.summary(0.0).disagreements, []);
    }
    let summary = simulated[0].summary(0.0);
    assert_eq!(summary.peers[0].new_classes, ["c6", "c7", "c8"]);
    assert_eq!(summary.peers[1].new_classes, ["c9", "c10", "c11"]);
    assert_eq!(summary.classes[4].taught_by, ["b", "c"]);
}

#[test]
fn the_rounds_to_one_peer_are_the_same_whether_or_not_another_was_met() {
    let [a, b, c] = three().map(|sample| job(&sample));
    let [worldly, sheltered] = [(); 2].map(|()| Consortium::of(&["a", "b", "c"]));
    worldly.meet(["a", "c"], &[a.clone(), c]);
    let with_b = [a, b];
    assert_eq!(teachers(&worldly.meet(["a", "b"], &with_b)[0]), "b, c");
    assert_eq!(teachers(&sheltered.meet(["a", "b"], &with_b)[0]), "b");
    assert_eq!(worldly.rounds("a", "b")[0].len(), 3);
    assert_eq!(worldly.rounds("a", "b"), sheltered.rounds("a", "b"));
}

#[test]
fn a_lesson_applies_after_rows_and_labels_change() {
    let sites = met();
    let [mut sample, _] = World::pair();
    let more = World::new(9, 6).sample(7, |_| 10, 0..0, 0);
    sample.features = sample.features.select(20..180);
    sample.features.append(&more.features);
    sample.labels = [&sample.labels[20..], &more.labels].concat();
    sample.truth = [&sample.truth[20..], &more.truth].concat();
    for name in sample
        .labels
        .iter_mut()
        .flatten()
        .chain(&mut sample.truth)
        .filter(|name| *name == "c1")
    {
        *name = "renamed".into();
    }
    let finished = label(&sites, &job(&sample));
    // The classes that this site had in the session, c0 and c1, are no part of the lesson.
    assert_eq!(
        finished.model().classes,
        ["c2", "c3", "c4", "c5", "renamed"]
    );
    assert!(sample.accuracy_on(&finished, |truth| truth != "c0") > 0.9);
}

#[test]
fn new_rows_borrow_a_lesson_that_suits_them_and_other_data_does_not() {
    let sites = met();
    let next_week = World::new(9, 6).sample(7, |_| 25, 0..2, 3);
    let finished = label(&sites, &job(&next_week));
    assert!(next_week.accuracy(&finished) > 0.9);
    assert!(finished.summary(0.0).notes[0].contains("learned on other rows"));

    let elsewhere = World {
        centres: Matrix::gaussian(9, 48, &mut rng(99)),
        ..World::new(9, 6)
    };
    let narrower = World {
        centres: Matrix::gaussian(9, 40, &mut rng(7)),
        ..World::new(9, 6)
    };
    for (world, cause) in [
        (elsewhere, "look unrelated"),
        (narrower, "only about other data"),
    ] {
        let sample = world.sample(7, |_| 25, 0..4, 3);
        let finished = label(&sites, &job(&sample));
        let alone = label_alone(sample.dataset(), &Options::default(), &Silent).unwrap();
        assert_eq!(finished.labelling.beliefs, alone.labelling.beliefs);
        assert!(finished.summary(0.0).notes[0].contains(cause));
    }
}

#[test]
fn two_data_sets_of_the_same_rows_keep_their_own_lessons() {
    let sites = Consortium::of(&["a", "b"]);
    let mut renamed = World::pair();
    renamed
        .iter_mut()
        .flat_map(|sample| sample.labels.iter_mut().flatten())
        .for_each(|label| *label = label.replace('c', "k"));
    let first = jobs().map(|job| Job {
        name: "first".into(),
        ..job
    });
    let second = renamed.map(|sample| Job {
        name: "second".into(),
        ..job(&sample)
    });
    sites.meet(["a", "b"], &first);
    sites.meet(["a", "b"], &second);
    assert_eq!(
        label(&sites, &first[0]).summary(0.0).learned_from_peer,
        ["c4", "c5"]
    );
    assert_eq!(
        label(&sites, &second[0]).summary(0.0).learned_from_peer,
        ["k4", "k5"]
    );
}

#[test]
fn a_revoked_peers_lesson_is_gone_for_good_and_a_new_key_keeps_it() {
    let sites = met();
    let [job, _] = jobs();
    let card = sites.site("b").rotate().unwrap();
    sites
        .site("a")
        .trust(
            &card,
            &Trust {
                replace: true,
                ..Trust::default()
            },
        )
        .unwrap();
    assert_eq!(teachers(&label(&sites, &job)), "b");

    let sites = met();
    sites.site("a").revoke("b").unwrap();
    assert_eq!(teachers(&label(&sites, &job)), "");
    sites
        .site("a")
        .trust(&sites.site("b").card().unwrap(), &Trust::default())
        .unwrap();
    assert_eq!(teachers(&label(&sites, &job)), "");
}

fn disagreements_after(rename: impl Fn(&str) -> &str) -> Summary {
    let mut samples = three();
    for label in samples[2].labels.iter_mut().flatten() {
        *label = rename(label).to_owned();
    }
    let datasets = samples.each_ref().map(Sample::dataset);
    simulate(datasets.each_ref(), &Options::default(), &Silent).unwrap()[0].summary(0.0)
}

#[test]
fn peers_that_disagree_are_named() {
    let two_names = disagreements_after(|label| if label == "c4" { "four" } else { label });
    assert_eq!(two_names.disagreements.len(), 1);
    assert!(
        two_names
            .notes
            .contains(&"b and c disagree: the rows that b calls \"c4\", c calls \"four\"".into())
    );
    let two_meanings = disagreements_after(|label| if label == "c9" { "c6" } else { label });
    assert_eq!(two_meanings.disagreements.len(), 1);
    assert!(
        two_meanings
            .notes
            .contains(&"b and c disagree: each means other rows here by \"c6\"".into())
    );
}

#[test]
fn twenty_six_sites_meet_though_most_have_no_labels() {
    let world = World::new(6, 6);
    let samples: Vec<Sample> = (0..MOST_SITES)
        .map(|site| world.sample(site as u64, |_| 15, site.min(6)..(site + 1).min(6), 3))
        .collect();
    let mut datasets: Vec<Dataset> = samples.iter().map(Sample::dataset).collect();
    let results = simulate_all(datasets.clone(), &Options::default(), &Silent).unwrap();
    let accuracy: Vec<f32> = samples
        .iter()
        .zip(&results)
        .map(|(sample, result)| sample.accuracy(result))
        .collect();
    assert!(
        accuracy.iter().all(|&accuracy| accuracy > 0.9),
        "{accuracy:?}"
    );
    assert_eq!(teachers(&results[25]), "a, b, c, d, e, f");

    datasets.push(samples[0].dataset());
    let refusal = simulate_all(datasets, &Options::default(), &Silent)
        .err()
        .unwrap();
    assert!(refusal.to_string().contains("from 2 to 26 sites"));
}

#[test]
fn three_cameras_share_their_individuals() {
    let world = World {
        noise: 0.5,
        ..World::new(120, 120)
    };
    let labelled = [0..60, 40..90, 70..120];
    let samples =
        [0, 1, 2].map(|camera| world.sample(camera as u64, |_| 2, labelled[camera].clone(), 1));
    let datasets = samples.each_ref().map(Sample::dataset);
    let settings = Method {
        identities: true,
        ..Method::default()
    }
    .check()
    .unwrap();
    let results = simulate(
        datasets.each_ref(),
        &Options {
            settings,
            ..Options::default()
        },
        &Silent,
    )
    .unwrap();
    for (sample, result) in samples.iter().zip(&results) {
        assert!(
            sample.accuracy(result) > 0.95,
            "{}",
            sample.accuracy(result)
        );
    }
}

#[test]
fn rows_too_few_for_a_cell_are_labelled_alone() {
    let mut rows = Matrix::gaussian(1, 40, &mut rng(0));
    rows.append(&Matrix::gaussian(1, 40, &mut rng(1)));
    let dataset = Dataset::from_matrix(
        rows.select([0, 1, 0, 1]),
        [Some("x".into()), Some("y".into()), None, None].into(),
    );
    let finished = label_alone(dataset.unwrap(), &Options::default(), &Silent).unwrap();
    assert_eq!(
        [2, 3].map(|row| finished.verdict(row, 0.0).label),
        ["x", "y"]
    );
}
