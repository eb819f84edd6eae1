//! Training a source model.

use super::synthetic::{KNOWN, WIDTH, accuracy, cpu, names, normal, site};
use crate::glc::{self, GlcModel, TrainSettings};
use crate::math::Matrix;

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
