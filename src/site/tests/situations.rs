//! A peer does no harm, and odd data moves no other row.

use crate::data::{Columns, Dataset, Scale};
use crate::math::{Matrix, rng};
use crate::progress::Silent;
use crate::site::{Finished, Job, Method, Options, label_alone, simulate};
use crate::testing::{Consortium, Sample, World};

pub(super) fn together(samples: &[Sample; 2], options: &Options) -> [Finished; 2] {
    simulate(
        samples.each_ref().map(Sample::dataset).each_ref(),
        options,
        &Silent,
    )
    .unwrap()
}

fn labels(finished: &Finished) -> Vec<&str> {
    (0..finished.dataset().rows())
        .map(|row| finished.verdict(row, 0.0).label)
        .collect()
}

#[track_caller]
pub(super) fn assert_noted(finished: &Finished, words: &str) {
    let notes = finished.summary(0.0).notes;
    assert!(notes.iter().any(|note| note.contains(words)), "{notes:?}");
}

#[track_caller]
pub(super) fn assert_right(sample: &Sample, finished: &Finished, least: f32) {
    let accuracy = sample.accuracy(finished);
    assert!(accuracy >= least, "{accuracy}");
}

pub(super) fn rename(sample: &mut Sample, rule: impl Fn(&str) -> &str) {
    sample
        .labels
        .iter_mut()
        .flatten()
        .for_each(|label| *label = rule(label).to_owned());
}

/// Two sites with a table of 12 columns.
fn tables() -> [Sample; 2] {
    let world = World {
        centres: Matrix::gaussian(8, 12, &mut rng(5)).scaled(2.0),
        known: 6,
        noise: 0.7,
    };
    [
        world.sample(0, |_| 50, 0..4, 3),
        world.sample(1, |_| 50, 2..6, 3),
    ]
}

#[test]
fn a_site_that_holds_few_of_the_peers_classes_keeps_its_own() {
    let world = World::new(12, 12);
    let samples = [
        world.sample(0, |class| if class < 3 { 60 } else { 0 }, 0..3, 3),
        world.sample(1, |_| 40, 0..12, 3),
    ];
    assert_right(
        &samples[0],
        &together(&samples, &Options::default())[0],
        0.98,
    );
}

#[test]
fn with_no_unknown_every_row_gets_a_class_from_the_result_and_from_its_model() {
    let samples = World::pair();
    let [told, _] = together(
        &samples,
        &Options {
            no_unknown: true,
            ..Options::default()
        },
    );
    assert!(
        labels(&told)
            .iter()
            .zip(&samples[0].labels)
            .all(|(label, given)| given.is_some() || *label != "unknown")
    );

    let [untold, _] = together(&samples, &Options::default());
    let unknown = |model: &crate::label::Model| {
        let beliefs = model.predict(&samples[0].dataset(), &Silent).unwrap();
        beliefs
            .iter()
            .filter(|belief| belief.best().label.class().is_none())
            .count()
    };
    assert!(unknown(untold.model()) > 50);
    assert_eq!(unknown(told.model()), 0);
    assert_eq!(
        unknown(&untold.model().clone().without_unknown().unwrap()),
        0
    );
}

#[test]
fn names_that_mean_something_else_at_the_peer_are_set_aside() {
    let world = World::new(8, 8);
    let mut samples = [
        world.sample(0, |_| 40, 0..7, 3),
        world.sample(1, |_| 40, 0..8, 3),
    ];
    rename(&mut samples[1], |name| match name {
        "c0" => "c1",
        "c1" => "c0",
        other => other,
    });
    let [a, _] = together(&samples, &Options::default());
    assert_eq!(a.summary(0.0).peers[0].set_aside, ["c0", "c1"]);
    assert_noted(
        &a,
        "\"c0\" means something else at the peer and looks like my \"c1\"",
    );
    assert_right(&samples[0], &a, 0.97);
}

#[test]
fn a_peers_parts_of_my_class_are_reported_and_my_level_is_kept() {
    let world = World::new(6, 6);
    let mut samples = [
        world.sample(0, |_| 40, 0..6, 4),
        world.sample(1, |_| 40, 0..6, 4),
    ];
    rename(&mut samples[0], |name| {
        if ["c0", "c1"].contains(&name) {
            "T"
        } else {
            name
        }
    });
    rename(&mut samples[1], |name| match name {
        "c0" => "T_CD4",
        "c1" => "T_CD8",
        other => other,
    });
    let [a, b] = together(&samples, &Options::default());
    assert_noted(&a, "\"T_CD4\" of the peer looks like a part of my \"T\"");
    assert!(labels(&a)[..80].iter().all(|label| *label == "T"));
    assert!(!labels(&b).contains(&"T"));
}

#[test]
fn labels_that_the_features_cannot_tell_apart_are_pointed_out() {
    let given = (0..400)
        .map(|row| (row < 120).then(|| format!("c{}", row % 3)))
        .collect();
    let noise = Dataset::from_matrix(Matrix::gaussian(400, 40, &mut rng(0)), given).unwrap();
    let finished = label_alone(noise, &Options::default(), &Silent).unwrap();
    assert_noted(&finished, "do not seem to separate the classes");
    assert!((120..400).all(|row| finished.verdict(row, 0.0).confidence < 0.9));
    let [clear, _] = together(&World::pair(), &Options::default());
    assert!(!clear.summary(0.0).to_string().contains("separate"));
}

#[test]
fn a_wild_row_is_reported_and_moves_no_other() {
    let clean = tables();
    let [expected, _] = together(&clean, &Options::default());
    let mut sentinel = clean[0].features.row(7).to_vec();
    sentinel[3] = -999.0;
    for (row, words) in [
        (sentinel, "id \"400\" has -999 in column 3 (from 0)"),
        (vec![0.0; 12], "nothing but zeros"),
    ] {
        let mut samples = tables();
        samples[0].features.push(&row);
        samples[0].labels.push(None);
        let [a, _] = together(&samples, &Options::default());
        assert_eq!(a.labelling.beliefs[..400], expected.labelling.beliefs);
        assert!(a.verdict(400, 0.0).confidence < 0.5);
        assert_noted(&a, words);
    }
}

#[test]
fn repeated_rows_are_labelled_as_one() {
    let mut samples = World::pair();
    let rows = samples[0].truth.len();
    let copies = || (0..rows).chain((0..rows).step_by(5).flat_map(|row| [row; 30]));
    samples[0].features = samples[0].features.select(copies());
    samples[0].truth = copies().map(|row| samples[0].truth[row].clone()).collect();
    samples[0].labels.resize(samples[0].truth.len(), None);
    assert_right(
        &samples[0],
        &together(&samples, &Options::default())[0],
        0.97,
    );
}

#[test]
fn sites_work_on_the_columns_that_they_share_and_so_does_a_model() {
    let samples = tables();
    let with_columns = |sample: &Sample, kept: std::ops::Range<usize>| {
        let features = sample
            .features
            .transposed()
            .select(kept.clone())
            .transposed();
        let names: Vec<String> = kept.map(|column| format!("x{column:02}")).collect();
        let (columns, _) = Columns::sorted(&names.iter().map(String::as_str).collect::<Vec<_>>());
        Dataset {
            columns: Some(columns),
            ..Dataset::from_matrix(features, sample.labels.clone()).unwrap()
        }
    };
    let jobs = [
        Job::new(with_columns(&samples[0], 0..10)),
        Job::new(with_columns(&samples[1], 2..12)),
    ];
    let sites = Consortium::of(&["a", "b"]);
    let [a, b] = sites.meet(["a", "b"], &jobs);
    assert!(
        sites.rounds("a", "b")[0]
            .iter()
            .all(|round| round.centre.len() == 8)
    );
    assert_noted(&a, "lacks 2 of 10 columns (x00, x01)");
    assert_right(&samples[0], &a, 0.9);
    assert_right(&samples[1], &b, 0.9);

    let fewer = with_columns(&samples[0], 1..12);
    assert!(a.model().note_on(&fewer).unwrap().contains("x00"));
    let beliefs = a.model().predict(&fewer, &Silent).unwrap();
    let same = beliefs
        .iter()
        .zip(labels(&a))
        .filter(|(belief, label)| a.model().name(belief.best().label) == *label);
    assert!(same.count() >= 380);
}

#[test]
fn each_site_chooses_its_own_scale_and_cell_size() {
    let mut samples = World::pair();
    samples
        .iter_mut()
        .flat_map(|sample| sample.features.values_mut())
        .for_each(|value| *value += 1.0);
    let mut jobs = samples.each_ref().map(|sample| Job::new(sample.dataset()));
    jobs[0].options.scale = Scale::Columns;
    jobs[0].options.settings = Method {
        min_cell: Some(4),
        ..Method::default()
    }
    .check()
    .unwrap();
    let finished = Consortium::of(&["a", "b"]).meet(["a", "b"], &jobs);
    let [small, usual] = finished
        .each_ref()
        .map(|site| site.standing.unwrap().smallest_cell);
    assert!(
        (4..10).contains(&small) && usual >= 10,
        "{small} and {usual}"
    );
    samples
        .iter()
        .zip(&finished)
        .for_each(|(sample, finished)| assert_right(sample, finished, 0.93));
}

#[test]
fn a_site_of_ten_rows_is_labelled_by_its_peer() {
    let world = World::new(5, 5);
    let samples = [
        world.sample(0, |_| 2, 0..0, 0),
        world.sample(1, |_| 40, 0..5, 3),
    ];
    assert_right(
        &samples[0],
        &together(&samples, &Options::default())[0],
        0.9,
    );
}

#[test]
fn more_classes_than_colours_are_told_apart() {
    let world = World {
        noise: 0.6,
        ..World::new(130, 130)
    };
    let samples = [
        world.sample(0, |_| 12, 0..90, 2),
        world.sample(1, |_| 12, 40..130, 2),
    ];
    assert_right(
        &samples[0],
        &together(&samples, &Options::default())[0],
        0.93,
    );
}

#[test]
fn distinct_tracks_are_matched_one_to_one_with_scores_that_are_probabilities() {
    let world = World {
        noise: 1.05,
        ..World::new(300, 300)
    };
    let samples = [
        world.sample(0, |_| 1, 0..0, 0),
        world.sample(1, |_| 1, 0..300, 1),
    ];
    let settings = Method {
        identities: true,
        ..Method::default()
    }
    .check()
    .unwrap();
    let [a, _] = together(
        &samples,
        &Options {
            settings,
            one_to_one: true,
            no_unknown: true,
            ..Options::default()
        },
    );
    let mut named: Vec<&str> = labels(&a)
        .into_iter()
        .filter(|label| *label != "unknown")
        .collect();
    named.sort_unstable();
    assert!(named.len() == 300 && named.is_sorted_by(|one, other| one < other));
    let confidence = (0..300)
        .map(|row| a.verdict(row, 0.0).confidence)
        .sum::<f32>()
        / 300.0;
    let accuracy = samples[0].accuracy(&a);
    assert!(
        (0.4..0.97).contains(&accuracy) && (confidence - accuracy).abs() < 0.1,
        "{accuracy} at {confidence}"
    );
}

#[test]
fn more_labels_than_a_sample_holds_all_count_and_crowd_out_no_other_class() {
    let world = World::new(7, 6);
    let mut samples = [
        world.sample(0, |_| 1500, 0..4, 1400),
        world.sample(1, |_| 30, 2..6, 3),
    ];
    samples[0].labels[1000] = Some("c1".into());
    let [a, _] = together(&samples, &Options::default());
    assert_right(&samples[0], &a, 0.98);
    assert_eq!(a.summary(0.0).suspect_labels, ["1000"]);
}
