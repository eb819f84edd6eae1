//! GLC on synthetic classes.

use crate::glc::{AdaptSettings, TrainSettings};

#[test]
fn settings_out_of_range_are_named() {
    let complaint = |settings: AdaptSettings| settings.check().unwrap_err().to_string();
    assert!(
        complaint(AdaptSettings {
            rho: 1.5,
            ..Default::default()
        })
        .contains("`rho`")
    );
    assert!(
        complaint(AdaptSettings {
            eta: Some(f64::NAN),
            ..Default::default()
        })
        .contains("`eta`")
    );
    assert!(
        complaint(AdaptSettings {
            eta: Some(0.0),
            local_weight: 0.0,
            ..Default::default()
        })
        .contains("both 0")
    );
    let no_epochs = TrainSettings {
        epochs: Some(0),
        ..Default::default()
    };
    assert!(
        no_epochs
            .check()
            .unwrap_err()
            .to_string()
            .contains("`source_epochs`")
    );
}

#[cfg(not(feature = "torch"))]
#[test]
fn a_build_without_the_feature_says_how_to_get_it() {
    let error = crate::torch::DeviceChoice::Auto.open().unwrap_err();
    assert!(error.to_string().contains("--features torch"), "{error}");
}

#[cfg(feature = "torch")]
mod with_torch {
    use std::fs;
    use std::ops::Range;
    use std::sync::LazyLock;

    use crate::glc::{self, AdaptSettings, Aligned, GlcModel, Recipe, TrainSettings};
    use crate::math::Matrix;
    use crate::torch::{Device, DeviceChoice};
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use rand_distr::StandardNormal;
    use safetensors::SafeTensors;

    const WIDTH: usize = 160;
    const KNOWN: usize = 8;

    fn cpu() -> Device {
        DeviceChoice::Cpu.open().unwrap()
    }

    fn normal(seed: usize, count: usize) -> Vec<f32> {
        ChaCha8Rng::seed_from_u64(seed as u64)
            .sample_iter(StandardNormal)
            .take(count)
            .collect()
    }

    /// `each` noisy rows of every class, all moved by `shift` along one direction. Classes from `KNOWN` are unknown.
    fn site(classes: Range<usize>, each: usize, shift: f32) -> (Matrix, Vec<usize>) {
        let truth = classes.collect::<Vec<_>>().repeat(each);
        let direction = normal(999, WIDTH);
        let rows = truth.iter().enumerate().flat_map(|(row, &class)| {
            let centre = normal(class, WIDTH);
            let noise = normal(1000 + row + (shift * 1e4) as usize, WIDTH);
            (0..WIDTH)
                .map(|i| centre[i] + noise[i] + shift * direction[i])
                .collect::<Vec<_>>()
        });
        (
            Matrix::new(truth.len(), WIDTH, rows.collect()),
            truth.iter().map(|&class| class.min(KNOWN)).collect(),
        )
    }

    fn names() -> Vec<String> {
        (0..KNOWN).map(|class| format!("class-{class}")).collect()
    }

    fn train(settings: &TrainSettings) -> GlcModel {
        let (rows, labels) = site(0..KNOWN, 40, 0.0);
        glc::train(&rows, None, &labels, &names(), settings, cpu(), &|_, _| {}).unwrap()
    }

    static SOURCE: LazyLock<GlcModel> = LazyLock::new(|| train(&TrainSettings::default()));

    fn adapt(rows: &Matrix, settings: &AdaptSettings) -> GlcModel {
        glc::adapt(&SOURCE, rows, None, settings, cpu(), &|_, _| {}).unwrap()
    }

    fn accuracy(model: &GlcModel, (rows, truth): &(Matrix, Vec<usize>)) -> f64 {
        let answers = model.predict(rows, cpu()).unwrap().classes;
        answers
            .iter()
            .zip(truth)
            .filter(|&(answer, &class)| answer.unwrap_or(KNOWN) == class)
            .count() as f64
            / truth.len() as f64
    }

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
    fn a_narrow_table_may_mix_units() {
        // The class shows only in the smallest column, beside a huge one of noise and a constant one.
        let labels = [0, 1].repeat(50);
        let noise = normal(0, 200);
        let values = (0..100).flat_map(|i| {
            [
                1e-3 * (labels[i] as f32 + 0.1 * noise[i]),
                1e4 * noise[100 + i],
                7.0,
            ]
        });
        let rows = Matrix::new(100, 3, values.collect());
        let model = glc::train(
            &rows,
            None,
            &labels,
            &names()[..2],
            &Default::default(),
            cpu(),
            &|_, _| {},
        )
        .unwrap();
        let folder = tempfile::tempdir().unwrap();
        model.save(folder.path()).unwrap();
        assert!(accuracy(&GlcModel::load(folder.path()).unwrap(), &(rows, labels)) > 0.95);
    }

    #[test]
    fn a_model_accepts_rows_like_its_own_however_alike_all_rows_are_or_however_much_its_classes_overlap()
     {
        for (offset, noise) in [(200.0, 0.0), (0.0, 4.0)] {
            let (rows, labels) = site(0..KNOWN, 120, 0.0);
            let values = rows.values().iter().zip(normal(5, rows.values().len()));
            let rows = Matrix::new(
                rows.rows(),
                WIDTH,
                values
                    .map(|(value, more)| value + noise * more + offset)
                    .collect(),
            );
            let half = rows.rows() / 2;
            let settings = TrainSettings::default();
            let model = glc::train(
                &rows.select(0..half),
                None,
                &labels[..half],
                &names(),
                &settings,
                cpu(),
                &|_, _| {},
            )
            .unwrap();
            let answers = model
                .predict(&rows.select(half..rows.rows()), cpu())
                .unwrap()
                .classes;
            let accepted = answers.iter().flatten().count();
            assert!(accepted * 100 >= 95 * half, "{accepted} of {half}");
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
        let adapted =
            glc::adapt(&model, &rows, None, &Default::default(), cpu(), &|_, _| {}).unwrap();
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
    fn a_row_gets_the_same_answer_alone_and_among_many() {
        let (rows, _) = site(0..12, 1500, 0.5);
        let all = SOURCE.predict(&rows, cpu()).unwrap();
        let last = rows.rows() - 1;
        let alone = SOURCE
            .predict(&Matrix::new(1, WIDTH, rows.row(last).to_vec()), cpu())
            .unwrap();
        assert_eq!(all.classes[last], alone.classes[0]);
        assert!(
            all.probabilities
                .row(last)
                .iter()
                .zip(alone.probabilities.row(0))
                .all(|(a, b)| (a - b).abs() < 1e-5)
        );
        assert!(
            all.confidence
                .iter()
                .all(|confidence| (0.0..=1.0).contains(confidence))
        );
        assert!(
            SOURCE
                .predict(&Matrix::new(0, WIDTH, Vec::new()), cpu())
                .unwrap()
                .classes
                .is_empty()
        );
    }

    #[test]
    fn a_model_survives_its_files_and_damage_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let mut model = SOURCE.clone();
        model.features = Some("an extractor".into());
        model.save(folder.path()).unwrap();
        assert!(GlcModel::load(folder.path()).unwrap() == model);

        let path = folder.path().join("manifest.json");
        let manifest = fs::read_to_string(&path).unwrap();
        for (from, to, complaint) in [
            ("\"glc\"", "\"cda\"", "colabel train"),
            ("\"version\": 2", "\"version\": 3", "format 3"),
            (
                "\"dimension\": 160",
                "\"dimension\": 161",
                "bottleneck.weight",
            ),
            (
                "\"class-0\",",
                "\"class-0\", \"more\",",
                "classifier.direction",
            ),
            ("\"class-0\",", "", "each exemplar"),
            ("class-1", "class-0", "repeated"),
            ("\"omega\": 0", "\"omega\": 7", "omega"),
            ("{", "", "not a model's manifest"),
        ] {
            fs::write(&path, manifest.replace(from, to)).unwrap();
            let error = GlcModel::load(folder.path()).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
        fs::write(&path, manifest).unwrap();
        fs::write(folder.path().join("model.safetensors"), "short").unwrap();
        assert!(
            GlcModel::load(folder.path())
                .unwrap_err()
                .to_string()
                .contains("damaged")
        );
    }

    #[test]
    fn bad_rows_and_labels_are_named() {
        let adapting = |rows| {
            glc::adapt(&SOURCE, &rows, None, &Default::default(), cpu(), &|_, _| {})
                .unwrap_err()
                .to_string()
        };
        assert!(adapting(Matrix::new(9, 2, vec![0.0; 18])).contains("takes 160 features"));
        assert!(adapting(site(0..2, 1, 0.0).0).contains("at least 9 rows"));
        let mut values = vec![0.0; 9 * WIDTH];
        values[WIDTH + 2] = f32::NAN;
        assert!(adapting(Matrix::new(9, WIDTH, values)).contains("NaN in row 1, column 2"));

        let (rows, labels) = site(0..3, 2, 0.0);
        let training = |labels: &[usize], classes: &[String]| {
            glc::train(
                &rows,
                None,
                labels,
                classes,
                &Default::default(),
                cpu(),
                &|_, _| {},
            )
            .unwrap_err()
            .to_string()
        };
        assert!(training(&labels, &names()).contains("\"class-3\" has no labelled row"));
        assert!(training(&labels[1..], &names()).contains("5 labels for 6 rows"));
        assert!(training(&labels, &names()[..1]).contains("at least 2 known classes"));
        assert!(training(&[9; 6], &names()).contains("row 0 has class 9"));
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

    #[test]
    fn cuda_is_used_or_refused_and_never_replaced_by_the_cpu() {
        let automatic = DeviceChoice::Auto.open().unwrap().to_string();
        match DeviceChoice::Cuda.open() {
            Ok(device) => assert!(device.to_string() == "cuda" && automatic == "cuda"),
            Err(error) => assert!(error.to_string().contains("`device=cpu`") && automatic == "cpu"),
        }
    }

    #[test]
    fn refinement_corrects_doubtful_rows_and_keeps_given_ones() {
        let (rows, truth) = site(0..10, 30, 0.0);
        // Every seventh row leans slightly to the wrong class, and the first of those is a given label.
        let mut values = vec![0.0; truth.len() * (KNOWN + 1)];
        for (row, (scores, &class)) in values.chunks_mut(KNOWN + 1).zip(&truth).enumerate() {
            scores[class] = if row % 7 == 0 { 0.45 } else { 0.9 };
            scores[(class + 1) % (KNOWN + 1)] = 1.0 - scores[class];
        }
        let probabilities = Matrix::new(truth.len(), KNOWN + 1, values);
        let given: Vec<_> = (0..truth.len()).map(|row| row == 0).collect();
        let peer_means = Matrix::new(1, WIDTH, normal(3, WIDTH));
        let aligned = Aligned {
            rows: &rows,
            probabilities: &probabilities,
            given: &given,
            peer_means: &peer_means,
            peer_classes: &[3],
        };
        let refined = glc::refine(&aligned, cpu()).unwrap();
        assert_eq!(refined.row(0), probabilities.row(0));
        for (row, &class) in truth.iter().enumerate().skip(1) {
            let scores = refined.row(row);
            assert!(
                scores[class] > 0.5 && (scores.iter().sum::<f32>() - 1.0).abs() < 1e-4,
                "row {row}: {scores:?}"
            );
        }
        assert!(
            glc::refine(
                &Aligned {
                    peer_classes: &[KNOWN],
                    ..aligned
                },
                cpu()
            )
            .is_err()
        );
    }
}
