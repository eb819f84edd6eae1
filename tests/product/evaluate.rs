//! `evaluate`, on real and synthetic data.

use std::path::Path;

use crate::support::{World, json, ok};

#[test]
fn on_real_digits_colabel_beats_pooling_and_its_confidence_is_calibrated() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/digits");
    let evaluate = |flags: &str| {
        json(
            &folder,
            &format!("evaluate optdigits.csv mfeat.csv --known 6 {flags}"),
        )
    };
    let figure = |result: &serde_json::Value, method: &str, measure: &str| {
        let line = result["methods"]
            .as_array()
            .unwrap()
            .iter()
            .find(|line| line["method"] == method)
            .unwrap();
        line["figures"]
            .as_array()
            .unwrap()
            .iter()
            .find(|figure| figure["measure"] == measure)
            .unwrap()["mean"]
            .as_f64()
            .unwrap()
    };
    let result = evaluate("--seeds 5");
    let accuracy = |method| figure(&result, method, "accuracy");
    for baseline in ["alone", "pooled", "colabel with no peer", "published CDA"] {
        assert!(accuracy("colabel") > accuracy(baseline) + 5.0, "{result}");
    }
    assert!(accuracy("pooled") > accuracy("alone"), "{result}");
    // A doubtful cluster is right or wrong as a whole, so the mean error of five seeds is uncertain by a point.
    let result = evaluate("--seeds 20 --no-published");
    assert!(figure(&result, "colabel", "ECE") < 10.0, "{result}");
}

#[test]
fn evaluate_ranks_individuals_and_runs_the_ablations() {
    let folder = tempfile::tempdir().unwrap();
    let world = World {
        noise: 0.5,
        ..World::new(24, 24)
    };
    world
        .sample(0, |_| 4, 0..24, 4)
        .save(folder.path().join("a.csv"));
    world
        .sample(1, |_| 4, 0..24, 4)
        .save(folder.path().join("b.csv"));
    let table = ok(
        folder.path(),
        "evaluate a.csv b.csv --protocol reid --known 18 --seeds 2 --ablations",
    );
    for expected in [
        "rank-1",
        "rank-5",
        "colabel without the distances",
        "published CDA without Dist_C",
        "with a single mapping",
    ] {
        assert!(table.contains(expected), "{table}");
    }
    let rank_1 = |method: &str| {
        table
            .lines()
            .find(|line| line.starts_with(method))
            .unwrap()
            .split('±')
            .nth(2)
            .unwrap()
            .split_whitespace()
            .last()
            .unwrap()
            .parse::<f32>()
            .unwrap()
    };
    assert!(
        rank_1("colabel  ") > 95.0 && rank_1("alone") < 70.0,
        "{table}"
    );
}

#[test]
fn on_real_digits_colabel_leads_the_rivals_over_the_situations() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/digits");
    let result = json(
        &folder,
        "evaluate optdigits.csv mfeat.csv --situations --seeds 1",
    );
    let situations = result["situations"].as_array().unwrap();
    assert_eq!(situations.len(), 14);
    let methods = situations[13]["methods"].as_array().unwrap();
    let names: Vec<&str> = methods
        .iter()
        .map(|method| method["method"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        [
            "alone",
            "pooled",
            "spread",
            "colabel with no peer",
            "colabel"
        ]
    );
    let accuracy: Vec<f64> = methods
        .iter()
        .map(|method| method["accuracy"].as_f64().unwrap())
        .collect();
    assert!(
        accuracy[2] > accuracy[1] && accuracy[..4].iter().all(|rival| accuracy[4] > rival + 3.0),
        "{accuracy:?}"
    );
}
