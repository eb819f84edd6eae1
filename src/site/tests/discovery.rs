//! What becomes of the rows and the individuals that nobody labelled.

use std::collections::{BTreeMap, BTreeSet};

use crate::data::Dataset;
use crate::math::{Matrix, rng};
use crate::progress::Silent;
use crate::site::{Finished, Job, Method, Options, Trust, label_alone, simulate};
use crate::testing::{Consortium, Wire, World};

#[test]
fn three_new_classes_are_three_clusters_however_many_rows_they_have() {
    for each in [15, 50, 2500] {
        let sample = World::new(7, 4).sample(0, |_| each, 0..4, 3);
        let finished = label_alone(sample.dataset(), &Options::default(), &Silent).unwrap();
        let clusters = finished.clusters(0.0);
        assert_eq!(clusters.len(), 3);
        for rows in &clusters {
            let alike = rows.iter().filter(|&&row| row / each == rows[0] / each);
            assert!(100 * alike.count() >= 98 * each);
        }
        let summary = finished.summary(0.95);
        let listed: usize = summary.discovered.iter().map(|cluster| cluster.rows).sum();
        assert_eq!(listed, summary.classes.last().unwrap().rows);
    }
}

const VEHICLES: usize = 90;
const PICTURES: usize = 3;

/// A camera that misses every tenth vehicle, and has labelled a few, which the next has partly labelled too.
fn camera(number: usize) -> (Dataset, Vec<usize>) {
    let seen = (0..VEHICLES).filter(|vehicle| vehicle % 10 != number);
    let vehicles: Vec<usize> = seen.flat_map(|vehicle| [vehicle; PICTURES]).collect();
    let mut rng = rng(1 + number as u64);
    let mut looks = Matrix::gaussian(VEHICLES, 64, &mut crate::math::rng(0));
    looks.add_scaled(0.4, &Matrix::gaussian(VEHICLES, 64, &mut rng));
    let mut rows = looks.select(vehicles.iter().copied());
    rows.add_scaled(0.4, &Matrix::gaussian(vehicles.len(), 64, &mut rng));
    let label = |(row, vehicle): (usize, &usize)| {
        let is_labelled = row % PICTURES == 0 && (5 * number..5 * number + 15).contains(vehicle);
        is_labelled.then(|| format!("car {vehicle}"))
    };
    let mut dataset =
        Dataset::from_matrix(rows, vehicles.iter().enumerate().map(label).collect()).unwrap();
    dataset.groups = Some(
        vehicles
            .iter()
            .map(|vehicle| format!("plate {vehicle}"))
            .collect(),
    );
    (dataset, vehicles)
}

fn with_new_ids(new_ids: bool) -> Options {
    let method = Method {
        identities: true,
        ..Method::default()
    };
    Options {
        settings: method.check().unwrap(),
        new_ids,
        ..Options::default()
    }
}

fn labels(finished: &Finished) -> Vec<&str> {
    (0..finished.dataset().rows())
        .map(|row| finished.verdict(row, 0.0).label)
        .collect()
}

#[test]
fn a_vehicle_has_one_id_at_three_cameras_and_a_label_wins_over_an_id() {
    let cameras = [0, 1, 2].map(camera);
    let results = simulate(
        cameras.each_ref().map(|camera| &camera.0),
        &with_new_ids(true),
        &Silent,
    )
    .unwrap();
    let mut ids = BTreeMap::<usize, BTreeSet<&str>>::new();
    for ((_, vehicles), result) in cameras.iter().zip(&results) {
        for (&vehicle, label) in vehicles.iter().zip(labels(result)) {
            ids.entry(vehicle).or_default().insert(label);
        }
    }
    let has_its_own = |(vehicle, own): &(&usize, &BTreeSet<&str>)| {
        own.len() == 1
            && ids
                .iter()
                .all(|(other, theirs)| other == *vehicle || own.is_disjoint(theirs))
    };
    let confused: Vec<_> = ids.iter().filter(|entry| !has_its_own(entry)).collect();
    // Matching goes by likelihood, so a rare view of a vehicle may be missed.
    assert!(confused.len() <= 2, "{confused:?}");
    assert_eq!(ids[&24], BTreeSet::from(["car 24"]));
    assert!(ids[&50].iter().all(|id| id.starts_with("new-")));

    let summary = results[0].summary(0.0);
    assert!(
        summary
            .learned_from_peer
            .iter()
            .all(|name| name.starts_with("car"))
    );
    assert_eq!(summary.given, 13);
    let asked: BTreeSet<usize> = results[0]
        .review()
        .iter()
        .map(|row| row / PICTURES)
        .collect();
    assert_eq!(asked.len(), results[0].review().len());
}

#[test]
fn ids_need_the_grant_last_without_the_peer_and_are_ignored_by_a_camera_that_did_not_ask() {
    let sites = Consortium::of(&["a", "b"]);
    let jobs = |asks: [bool; 2]| {
        [0, 1].map(|number| Job {
            options: with_new_ids(asks[number]),
            ..Job::new(camera(number).0)
        })
    };
    let refused = sites.attempt(["a", "b"], &jobs([true; 2]), Wire::pair());
    assert!(refused.iter().all(Result::is_err));
    assert!(sites.sessions("a", "b").is_empty());

    let grant = Trust {
        allow_identities: true,
        ..Trust::default()
    };
    for (one, other) in [("a", "b"), ("b", "a")] {
        sites
            .site(one)
            .trust(&sites.site(other).card().unwrap(), &grant)
            .unwrap();
    }
    let [first, _] = sites.meet(["a", "b"], &jobs([true; 2]));
    let again = sites.site("a").label(&jobs([true; 2])[0], &Silent).unwrap();
    assert_eq!(labels(&first), labels(&again));
    let [sent, _] = sites.rounds("a", "b");
    assert_eq!(sent[0].means.len(), 81);
    assert!(
        sent[0]
            .means
            .iter()
            .all(|mean| !mean.class.contains("plate"))
    );

    let [_, plain] = sites.meet(["a", "b"], &jobs([true, false]));
    assert!(
        plain
            .model()
            .classes
            .iter()
            .all(|name| name.starts_with("car"))
    );
}

#[test]
fn naming_one_track_names_the_others_that_shared_its_id() {
    let mut rows = Matrix::gaussian(8, 32, &mut rng(0)).select((0..64).map(|row| row / 8));
    rows.add_scaled(0.2, &Matrix::gaussian(64, 32, &mut rng(1)));
    for named in 0..8 {
        let label = |row: usize| {
            (row.is_multiple_of(8) && row / 8 < named).then(|| format!("name {}", row / 8))
        };
        let mut dataset = Dataset::from_matrix(rows.clone(), (0..64).map(label).collect()).unwrap();
        dataset.groups = Some((0..64).map(|row| format!("track {}", row / 4)).collect());
        let finished = label_alone(dataset, &with_new_ids(true), &Silent).unwrap();
        let labels = labels(&finished);
        assert!(labels.chunks(8).all(|own| own == [own[0]; 8]), "{labels:?}");
        assert_eq!(labels.iter().collect::<BTreeSet<_>>().len(), 8);
    }
}
