//! Adapting a source model.

use std::fs;

use safetensors::SafeTensors;

use super::synthetic::{KNOWN, SOURCE, WIDTH, accuracy, adapt, cpu, names, normal, site, train};
use crate::glc::{self, AdaptSettings, Recipe, TrainSettings};
use crate::math::Matrix;

#[test]
fn one_set_of_defaults_handles_every_category_shift() {
    for (name, classes) in [
        ("open-partial", 4..12),
        ("open", 0..12),
        ("partial", 0..4),
        ("closed", 0..KNOWN),
    ] {
        let target = site(classes, 30, 2.0);
        let before = accuracy(&SOURCE, &target);
        let after = accuracy(&adapt(&target.0, &AdaptSettings::default()), &target);
        assert!(
            after > 0.95 && after > before,
            "{name}: {before} before, {after} after"
        );
    }
}

#[test]
fn a_target_of_one_class_or_of_few_rows_a_class_stays_known() {
    for target in [site(2..3, 60, 0.1), site(0..KNOWN, 3, 0.1)] {
        assert_eq!(
            accuracy(&adapt(&target.0, &AdaptSettings::default()), &target),
            1.0
        );
    }
}

#[test]
fn the_steady_recipe_does_not_drift() {
    let target = site(4..12, 30, 1.0);
    assert!(
        accuracy(
            &adapt(
                &target.0,
                &AdaptSettings {
                    epochs: Some(600),
                    ..Default::default()
                }
            ),
            &target
        ) > 0.95
    );
}

#[test]
fn the_papers_recipe_and_its_ablations_adapt() {
    let source = train(&TrainSettings {
        recipe: Recipe::Paper,
        ..Default::default()
    });
    let target = site(0..16, 20, 2.0);
    let paper = AdaptSettings {
        recipe: Recipe::Paper,
        ..Default::default()
    };
    let variants = [
        paper.clone(),
        AdaptSettings {
            eta: Some(0.0),
            ..paper.clone()
        },
        AdaptSettings {
            local_weight: 0.0,
            ..paper
        },
    ];
    let [full, local, global] =
        variants.map(|s| glc::adapt(&source, &target.0, None, &s, cpu(), &|_, _| {}).unwrap());
    assert!(accuracy(&full, &target) > accuracy(&source, &target).max(0.9));
    assert!(full != local && full != global && local != global);
}

#[test]
fn a_source_model_of_the_papers_recipe_adapts_steadily_in_any_units() {
    let settings = TrainSettings {
        recipe: Recipe::Paper,
        ..Default::default()
    };
    for unit in [0.1, 1000.0] {
        let (rows, labels) = site(0..KNOWN, 40, 0.0);
        let source = glc::train(
            &rows.scaled(unit),
            None,
            &labels,
            &names(),
            &settings,
            cpu(),
            &|_, _| {},
        )
        .unwrap();
        let (rows, truth) = site(0..12, 30, 0.5);
        let target = (rows.scaled(unit), truth);
        let adapted = glc::adapt(
            &source,
            &target.0,
            None,
            &Default::default(),
            cpu(),
            &|_, _| {},
        )
        .unwrap();
        assert!(accuracy(&adapted, &target) > 0.95, "{unit}");
    }
}

#[test]
fn an_unknown_class_beyond_the_known_ones_is_found_in_two_columns() {
    let blobs = |centres: &[[f32; 2]]| {
        let truth: Vec<usize> = (0..centres.len()).collect::<Vec<_>>().repeat(80);
        let noise = normal(centres.len(), 2 * truth.len());
        (
            Matrix::from_fn(truth.len(), 2, |row, axis| {
                centres[truth[row]][axis] + 0.3 * noise[2 * row + axis]
            }),
            truth,
        )
    };
    let centres = [[0.0, 3.0], [3.0, 0.0], [-3.0, 0.0], [9.0, -1.0]];
    let (rows, labels) = blobs(&centres[..3]);
    let model = glc::train(
        &rows,
        None,
        &labels,
        &names()[..3],
        &Default::default(),
        cpu(),
        &|_, _| {},
    )
    .unwrap();
    let (rows, truth) = blobs(&centres);
    let adapted = glc::adapt(&model, &rows, None, &Default::default(), cpu(), &|_, _| {}).unwrap();
    let truth = truth
        .into_iter()
        .map(|class| if class == 3 { KNOWN } else { class })
        .collect();
    assert!(accuracy(&adapted, &(rows, truth)) > 0.95);
}

#[test]
fn an_adaptation_that_does_harm_is_not_kept_and_no_exemplar_is_of_few_rows() {
    let (rows, _) = site(0..KNOWN, 30, 0.1);
    let reckless = AdaptSettings {
        learning_rate: Some(10.0),
        epochs: Some(20),
        batch_size: Some(2),
        ..Default::default()
    };
    assert!(adapt(&rows, &reckless) == *SOURCE);

    let (rows, labels) = site(0..KNOWN, 9, 0.0);
    let model = glc::train(
        &rows,
        None,
        &labels,
        &names(),
        &Default::default(),
        cpu(),
        &|_, _| {},
    )
    .unwrap();
    assert!(model.exemplars.classes.is_empty());
    let target = site(0..KNOWN, 30, 0.5);
    assert!(
        accuracy(
            &glc::adapt(
                &model,
                &target.0,
                None,
                &Default::default(),
                cpu(),
                &|_, _| {}
            )
            .unwrap(),
            &target
        ) > 0.95
    );
}

#[test]
fn fitted_weights_reject_the_rows_that_their_tasks_call_unknown() {
    let (rows, open) = site(4..12, 30, 1.0);
    let adaptation = glc::adaptation::Adaptation {
        source: &SOURCE,
        rows: &rows,
        settings: &AdaptSettings::default(),
        device: tch::Device::Cpu,
        progress: &|_, _| {},
    };
    let guesses = adaptation.anchor().unwrap().guesses;
    let closed = guesses.iter().map(|&(class, _)| class).collect();
    for truth in [open, closed] {
        let task = glc::Transfer {
            source: SOURCE.clone(),
            rows: rows.clone(),
            truth: truth.clone(),
            before: 0.0,
        };
        let weights = glc::fit_weights([Ok(task)].into_iter()).unwrap();
        let rejected = guesses
            .iter()
            .map(|(_, signs)| crate::math::vector::dot(&weights, &signs.values(0.75)) > 0.0);
        assert!(rejected.eq(truth.iter().map(|&class| class == KNOWN)));
    }
}

#[test]
fn a_seed_fixes_the_result() {
    let short = TrainSettings {
        epochs: Some(2),
        ..Default::default()
    };
    assert!(
        train(&short) == train(&short)
            && train(&short) != train(&TrainSettings { seed: 1, ..short })
    );
    let (rows, _) = site(4..12, 20, 1.0);
    let sampled = AdaptSettings {
        epochs: Some(2),
        sample: 100,
        ..Default::default()
    };
    assert!(adapt(&rows, &sampled) == adapt(&rows, &sampled));
    assert!(adapt(&rows, &sampled) != adapt(&rows, &AdaptSettings { seed: 1, ..sampled }));
}

#[test]
fn adaptation_leaves_the_classifier_alone() {
    let folder = tempfile::tempdir().unwrap();
    let adapted = adapt(
        &site(4..12, 20, 1.0).0,
        &AdaptSettings {
            epochs: Some(2),
            ..Default::default()
        },
    );
    let [before, after] = [&*SOURCE, &adapted].map(|model| {
        model.save(folder.path()).unwrap();
        fs::read(folder.path().join("model.safetensors")).unwrap()
    });
    let after = SafeTensors::deserialize(&after).unwrap();
    for (name, tensor) in SafeTensors::deserialize(&before).unwrap().iter() {
        assert_eq!(
            tensor == after.tensor(name).unwrap(),
            !name.starts_with("bottleneck.") && !name.starts_with("norm."),
            "{name}"
        );
    }
}

#[test]
fn identical_rows_adapt_without_failing() {
    let rows = Matrix::new(20, WIDTH, vec![0.0; 20 * WIDTH]);
    let answers = adapt(&rows, &AdaptSettings::default())
        .predict(&rows, cpu())
        .unwrap()
        .classes;
    assert!(answers.iter().all(|answer| *answer == answers[0]));
}
