//! The labels are right in the situations that users will be in.

use std::path::Path;

use crate::data::{self, Dataset, Naming};
use crate::evaluate::{SplitOptions, Truth};
use crate::math::{Matrix, rng, vector};
use crate::output::Teacher;
use crate::privacy::CellTable;
use crate::progress::Silent;
use crate::protocol::{Round, Session, run_pair};
use crate::report::Summary;
use crate::site::label::finish;
use crate::site::release::Prepared;
use crate::site::{Finished, Job, Method, Options, label_alone, simulate};
use crate::testing::{Consortium, Sample, World};

fn table(dataset: &Dataset, options: &Options) -> CellTable {
    Prepared::without_ledger(dataset.clone().into(), options, &Silent)
        .unwrap()
        .release
        .table
}

fn options(method: Method) -> Options {
    Options {
        settings: method.check().unwrap(),
        ..Options::default()
    }
}

fn run(samples: &[Sample; 2], options: &Options, check: impl FnOnce(&[Finished; 2])) {
    let datasets = samples.each_ref().map(Sample::dataset);
    check(&simulate(datasets.each_ref(), options, &Silent).unwrap());
}

#[track_caller]
fn assert_accurate(samples: &[Sample; 2], options: &Options, least: f32) {
    run(samples, options, |finished| {
        let accuracy = [0, 1].map(|side| samples[side].accuracy(&finished[side]));
        assert!(
            accuracy.iter().all(|&accuracy| accuracy >= least),
            "{accuracy:?}"
        );
    });
}

#[test]
fn each_site_learns_the_classes_that_only_the_other_labelled() {
    assert_accurate(&World::pair(), &Options::default(), 0.95);
    run(&World::pair(), &Options::default(), |[a, b]| {
        assert_eq!(Summary::new(a, "b", 0.0).learned_from_peer, ["c4", "c5"]);
        assert_eq!(Summary::new(b, "a", 0.0).learned_from_peer, ["c0", "c1"]);
    });
}

#[test]
fn a_class_with_no_rows_here_is_reported_absent() {
    let world = World::new(9, 6);
    let samples = [
        world.sample(0, |class| if class == 5 { 0 } else { 30 }, 0..4, 3),
        world.sample(1, |_| 30, 2..6, 3),
    ];
    assert_accurate(&samples, &Options::default(), 0.95);
    run(&samples, &Options::default(), |[a, _]| {
        assert_eq!(Summary::new(a, "b", 0.0).absent, ["c5"])
    });
}

#[test]
fn unknown_rows_are_found_though_nobody_labelled_one() {
    let mut samples = World::pair();
    samples
        .iter_mut()
        .flat_map(|sample| &mut sample.labels)
        .for_each(|label| drop(label.take_if(|label| label == "unknown")));
    assert_accurate(&samples, &Options::default(), 0.95);
}

#[test]
fn with_no_unknown_rows_none_is_invented_and_the_map_does_not_collapse() {
    let world = World::new(6, 6);
    let samples = [
        world.sample(0, |_| 30, 0..4, 3),
        world.sample(1, |_| 30, 2..6, 3),
    ];
    assert_accurate(&samples, &Options::default(), 0.97);
    let strong = Method {
        lambda_g: 20.0,
        lambda_u: 0.0,
        ..Method::default()
    };
    for options in [Options::default(), options(strong)] {
        run(&samples, &options, |[a, _]| {
            let rows = a.rows.survey.points(&a.rows.survey.order);
            let shortest = rows
                .times(&a.labelling.map)
                .iter()
                .map(vector::norm)
                .fold(1.0, f32::min);
            assert!(shortest > 0.3, "{shortest}");
        });
    }
}

#[test]
fn a_site_with_no_labels_gets_all_of_them() {
    let world = World::new(9, 6);
    assert_accurate(
        &[
            world.sample(0, |_| 30, 0..6, 3),
            world.sample(1, |_| 30, 0..0, 0),
        ],
        &Options::default(),
        0.95,
    );
}

#[test]
fn classes_and_sites_may_differ_fifty_times_in_size() {
    let world = World::new(9, 6);
    let size = |class| [500, 10, 10, 100, 500, 10, 50, 50, 50][class];
    let uneven_classes = [
        world.sample(0, size, 0..4, 3),
        world.sample(1, size, 2..6, 3),
    ];
    let uneven_sites = [
        world.sample(0, |_| 500, 0..4, 3),
        world.sample(1, |_| 10, 2..6, 3),
    ];
    for samples in [uneven_classes, uneven_sites] {
        assert_accurate(&samples, &Options::default(), 0.9);
        run(&samples, &Options::default(), |[a, _]| {
            let by_class: Vec<f32> = (0..6)
                .map(|class| samples[0].accuracy_on(a, |truth| truth == format!("c{class}")))
                .collect();
            assert!(
                by_class.iter().all(|&accuracy| accuracy >= 0.7),
                "{by_class:?}"
            );
        });
    }
}

#[test]
fn a_rare_class_survives_when_cells_grow() {
    let world = World::new(8, 6);
    let size = |class| if class == 0 { 12 } else { 4000 };
    let samples = [
        world.sample(0, size, 0..4, 3),
        world.sample(1, size, 2..6, 3),
    ];
    run(&samples, &Options::default(), |finished| {
        assert!(finished[0].standing.unwrap().cells < 2500);
        for (sample, finished) in samples.iter().zip(finished) {
            let rare = sample.accuracy_on(finished, |truth| truth == "c0");
            let all = sample.accuracy(finished);
            assert!(rare >= 0.75 && all >= 0.97, "{rare} and {all}");
        }
    });
}

#[test]
fn a_wrong_given_label_is_kept_and_flagged() {
    let mut samples = World::pair();
    samples[0].labels[25] = Some("c0".into());
    assert_accurate(&samples, &Options::default(), 0.95);
    run(&samples, &Options::default(), |[a, _]| {
        assert_eq!(a.verdict(25, 0.0).label, "c0");
        assert_eq!(Summary::new(a, "b", 0.0).suspect_labels, ["25"]);
        assert_eq!(a.labelling.review[0], 25);
    });
}

#[test]
fn a_peer_of_noise_does_no_harm_and_is_named() {
    let mut samples = World::pair();
    samples[1].features = Matrix::gaussian(samples[1].truth.len(), 48, &mut rng(9));
    run(&samples, &Options::default(), |[a, _]| {
        let alone = label_alone(samples[0].dataset(), &Options::default(), &Silent).unwrap();
        assert_eq!(a.labelling.beliefs, alone.labelling.beliefs);
        let summary = Summary::new(a, "b", 0.0);
        assert!(!summary.peer_helped && summary.to_string().contains("the peer did not help"));
    });
}

#[test]
fn sensor_columns_in_unlike_units_work() {
    for width in [6, 48] {
        let world = World {
            centres: Matrix::gaussian(8, width, &mut rng(5)).scaled(3.0),
            known: 6,
            noise: 0.7,
        };
        let mut samples = [
            world.sample(0, |_| 40, 0..4, 3),
            world.sample(1, |_| 40, 2..6, 3),
        ];
        for row in samples
            .iter_mut()
            .flat_map(|sample| sample.features.iter_mut())
        {
            row.iter_mut().enumerate().for_each(|(j, value)| {
                *value = (*value + 50.0 * (j % 2) as f32) * 10f32.powi(j as i32 % 6 - 2)
            });
        }
        assert_accurate(&samples, &Options::default(), 0.85);
    }
}

#[test]
fn individuals_are_matched_across_cameras_and_a_track_gets_one_label() {
    let world = World {
        noise: 0.6,
        ..World::new(330, 270)
    };
    let pictures = |camera: usize| {
        move |individual: usize| {
            if individual >= 270 && individual % 2 == camera {
                0
            } else {
                [1, 2, 5, 24][individual % 4]
            }
        }
    };
    let samples = [
        world.sample(0, pictures(0), 0..180, 1),
        world.sample(1, pictures(1), 90..270, 1),
    ];
    let options = options(Method {
        identities: true,
        ..Method::default()
    });
    assert_accurate(&samples, &options, 0.9);

    let mut datasets = samples.each_ref().map(Sample::dataset);
    let last = datasets[0].rows() - 1;
    datasets[0].groups = Some(
        (0..=last)
            .map(|row| {
                if row == 0 || row == last {
                    "track".into()
                } else {
                    String::new()
                }
            })
            .collect(),
    );
    let [a, _] = simulate(datasets.each_ref(), &options, &Silent).unwrap();
    assert_eq!(a.verdict(last, 0.0).label, "c0");
}

#[test]
fn tiny_and_degenerate_data_is_labelled_or_refused_without_a_panic() {
    for (seed, (rows, width)) in
        (0..).zip([(3, 1), (3, 2), (4, 300), (5, 40), (7, 3), (12, 2), (40, 1)])
    {
        for identities in [false, true] {
            let site = |side: u64| {
                let labels = (0..rows)
                    .map(|row| (row as u64 <= side).then(|| format!("c{}", row as u64 + side)))
                    .collect();
                Dataset::from_matrix(
                    Matrix::gaussian(rows, width, &mut rng(2 * seed + side)),
                    labels,
                )
                .unwrap()
            };
            match simulate(
                [&site(0), &site(1)],
                &options(Method {
                    identities,
                    ..Method::default()
                }),
                &Silent,
            ) {
                Ok(finished) => assert!(
                    finished
                        .iter()
                        .flat_map(|f| &f.labelling.beliefs)
                        .all(|belief| belief.best().score.is_finite())
                ),
                Err(error) => assert!(
                    error.to_string().contains("too small for one cell"),
                    "{error}"
                ),
            }
        }
    }
    let constant = Dataset::from_matrix(Matrix::zeros(20, 40), vec![Some("c".into()); 20]).unwrap();
    let refusal = simulate([&constant, &constant], &Options::default(), &Silent)
        .err()
        .unwrap();
    assert!(refusal.to_string().contains("too small for one cell"));
}

fn transcript(datasets: [&Dataset; 2], options: &Options) -> Vec<[Round; 2]> {
    let tables = datasets.map(|dataset| table(dataset, options));
    let mut rounds = Vec::new();
    run_pair(tables.each_ref(), &options.settings, |pair| {
        rounds.push(pair.clone())
    })
    .unwrap();
    rounds
}

#[test]
fn the_distances_cross_the_wire_and_enter_the_loss() {
    let datasets = World::pair().map(|sample| sample.dataset());
    let options = Options::default();
    let rounds = transcript(datasets.each_ref(), &options);
    assert_eq!(rounds[1][1].distances.len(), rounds[0][0].means.len());
    let map = |steps: Option<u8>| {
        let mut session = Session::start(table(&datasets[0], &options), &options.settings)
            .unwrap()
            .0;
        for [_, mut theirs] in rounds.clone() {
            theirs
                .distances
                .iter_mut()
                .for_each(|distance| distance.steps = steps.unwrap_or(distance.steps));
            session.receive(theirs).unwrap();
        }
        let teacher = Teacher {
            name: "b".into(),
            learned: None,
            lesson: session.finish().unwrap(),
        };
        let rows = Prepared::without_ledger(datasets[0].clone().into(), &options, &Silent)
            .unwrap()
            .rows;
        finish(rows, vec![teacher], None, &options.choice(), &Silent)
            .unwrap()
            .labelling
            .map
    };
    assert_eq!(map(None), map(None));
    let moved = vector::squared_distance(map(Some(1)).values(), map(None).values());
    assert!(moved > 1e-6, "{moved}");
}

#[test]
fn a_private_class_is_never_named_and_an_alias_joins_two_names() {
    let mut samples = World::pair();
    for label in samples[0]
        .labels
        .iter_mut()
        .flatten()
        .filter(|label| *label == "c3")
    {
        *label = "mine".into();
    }
    let naming = Naming {
        alias: vec!["mine=C3".into()],
        private: vec!["c0".into(), "c2".into()],
    };
    let mut jobs = samples.each_ref().map(|sample| Job::new(sample.dataset()));
    jobs[0].options.naming = naming;
    let sites = Consortium::of(&["a", "b"]);
    let [finished, _] = sites.meet(["a", "b"], &jobs);
    let mut named = std::collections::BTreeSet::new();
    for round in &sites.rounds("a", "b")[0] {
        named.extend(round.means.iter().map(|mean| mean.class.to_lowercase()));
        // Leaving out the answer for the peer's c2 would show that a class of that name is private here.
        assert!(
            round.index == 0
                || round
                    .distances
                    .iter()
                    .any(|distance| distance.class == "c2")
        );
    }
    assert!(named.iter().eq(["c1", "c3", "c4", "c5"]), "{named:?}");
    assert_eq!(
        finished.model().classes,
        ["c0", "c1", "c2", "mine", "c4", "c5"]
    );
    assert!(samples[0].accuracy_on(&finished, |truth| truth == "c0") > 0.9);
}

#[test]
fn a_near_miss_between_class_names_is_pointed_out() {
    let mut samples = World::pair();
    for (sample, name) in samples.iter_mut().zip(["back_pack", "backpack"]) {
        sample
            .labels
            .iter_mut()
            .flatten()
            .filter(|label| *label == "c3")
            .for_each(|label| *label = name.into());
    }
    run(&samples, &Options::default(), |[a, _]| {
        assert!(
            Summary::new(a, "b", 0.0)
                .to_string()
                .contains("`alias=\"back_pack=backpack\"`")
        )
    });
}

fn digits() -> [Dataset; 2] {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/digits");
    ["optdigits.csv", "mfeat.csv"]
        .map(|name| data::read(&folder.join(name), &[], &Default::default()).unwrap())
}

#[test]
fn the_result_depends_neither_on_threads_nor_on_the_order_of_rows() {
    let whole = digits();
    let split = Truth::new(whole.each_ref())
        .unwrap()
        .split(&SplitOptions::default(), false, 0)
        .unwrap();
    let [a, b] = split.sites.each_ref().map(|site| &site.dataset);
    let beliefs = |a: &Dataset, threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            simulate([a, b], &Options::default(), &Silent)
                .unwrap()
                .map(|finished| finished.labelling.beliefs)
        })
    };
    let expected = beliefs(a, 1);
    assert!(expected == beliefs(a, 2));
    let reversed = Dataset::from_matrix(
        a.features.select((0..a.rows()).rev()),
        a.labels.iter().rev().cloned().collect(),
    )
    .unwrap();
    assert!(expected[0].iter().rev().eq(&beliefs(&reversed, 2)[0]));
}
