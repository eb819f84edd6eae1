//! Refining a session's result.

use super::synthetic::{KNOWN, WIDTH, cpu, normal, site};
use crate::glc::{self, Aligned};
use crate::math::Matrix;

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
