//! A model's answers, its files and its refusals.

use std::fs;

use super::synthetic::{SOURCE, WIDTH, cpu, names, site};
use crate::glc::{self, GlcModel};
use crate::math::Matrix;
use crate::torch::DeviceChoice;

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
fn cuda_is_used_or_refused_and_never_replaced_by_the_cpu() {
    let automatic = DeviceChoice::Auto.open().unwrap().to_string();
    match DeviceChoice::Cuda.open() {
        Ok(device) => assert!(device.to_string() == "cuda" && automatic == "cuda"),
        Err(error) => assert!(error.to_string().contains("`device=cpu`") && automatic == "cpu"),
    }
}
