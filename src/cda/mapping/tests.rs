//! Each term of Eq. 9: its value on a case worked by hand, and its gradient against finite differences.

use super::{Hinge, Impostor, Loss, Term, minimise};
use crate::math::{Matrix, rng, vector};

fn matrix<const N: usize>(rows: &[[f32; N]]) -> Matrix {
    Matrix::from_rows(N, rows)
}

/// Doubles the first coordinate.
fn stretch() -> Matrix {
    matrix(&[[2.0, 0.0], [0.0, 1.0]])
}

#[test]
fn dist_c_and_dist_m_match_equations_6_and_5() {
    // Class means (1, 0) and (0, 1) map to (2, 0) and (0, 1); the other site's are (1, 1) and (0, 3).
    let sources = matrix(&[[1.0, 0.0], [0.0, 1.0]]);
    let targets = matrix(&[[1.0, 1.0], [0.0, 3.0]]);
    let overall = |means: &Matrix| Matrix::from_rows(2, [means.mean()]);
    let dist_m = Term::Align {
        sources: overall(&sources),
        targets: overall(&targets),
    };
    assert_eq!(
        Loss(vec![(0.5, Term::Align { sources, targets })])
            .evaluate(&stretch())
            .0,
        (2.0 + 4.0) / 2.0
    );
    assert_eq!(
        Loss(vec![(0.5, dist_m)]).evaluate(&stretch()).0,
        (0.25 + 2.25) / 2.0
    );
}

#[test]
fn g_matches_equation_7() {
    // One class has residuals ±(1, 0), which map to ±(2, 0). The other has (0, -1), (0, -1) and (0, 2).
    let points = matrix(&[[0.0, 5.0], [2.0, 5.0], [1.0, 0.0], [1.0, 0.0], [1.0, 3.0]]);
    let value = Term::aggregate(&points, &[vec![0, 1], vec![2, 3, 4]], |_| 1.0)
        .evaluate(&stretch())
        .0;
    assert!((value - (8.0 / 2.0 + 6.0 / 3.0)).abs() < 1e-5, "{value}");
}

fn hinge(squared: bool) -> Term {
    Term::Separate(Hinge {
        residuals: matrix(&[[1.0, 0.0], [0.0, 1.0], [1.0, 0.0], [0.0, 0.0]]),
        pairs: vec![
            (1.0, Impostor::Gap(0)),
            (1.0, Impostor::Gap(1)),
            (1.0, Impostor::At(3.5)),
            (1.0, Impostor::Gap(2)),
        ],
        gaps: matrix(&[[0.0, 1.0], [1.0, 0.0], [1.0, 0.0]]),
        targets: matrix(&[[0.0, 0.0], [0.0, 0.0], [1.5, 0.0]]),
        margin: 1.0,
        squared,
    })
}

#[test]
fn u_matches_equation_3_with_local_and_remote_neighbours() {
    // 1 + f_c - f_u is 1 + 4 - 1, then 1 + 1 - 4 (clear of the margin), 1 + 4 - 3.5, and 1 + 0 - 0.25.
    assert_eq!(hinge(false).evaluate(&stretch()).0, 4.0 + 1.5 + 0.75);
    assert_eq!(hinge(true).evaluate(&stretch()).0, 16.0 + 2.25 + 0.5625);
}

#[test]
fn the_pull_is_the_squared_distance_from_the_identity() {
    assert_eq!(
        Term::Pull {
            rest: Matrix::identity(2)
        }
        .evaluate(&stretch().scaled(2.0))
        .0,
        9.0 + 1.0
    );
}

fn terms() -> Vec<Term> {
    let mut rng = rng(3);
    let mut random = |rows| Matrix::gaussian(rows, 2, &mut rng);
    let aggregate = Term::aggregate(&random(6), &[vec![0, 1, 2], vec![3, 4, 5]], |group| {
        1.0 + group as f32
    });
    vec![
        Term::Align {
            sources: random(3),
            targets: random(3),
        },
        aggregate,
        Term::Pull {
            rest: Matrix::identity(2),
        },
        hinge(true),
        hinge(false),
    ]
}

#[test]
fn every_gradient_agrees_with_finite_differences() {
    const STEP: f32 = 1e-2;
    let w = matrix(&[[1.9, 0.2], [-0.1, 1.1]]);
    let alone = terms().into_iter().map(|term| Loss(vec![(0.7, term)]));
    for loss in alone.chain([Loss(terms().into_iter().map(|term| (0.3, term)).collect())]) {
        let gradient = loss.evaluate(&w).1;
        assert!(vector::norm(gradient.values()) > 0.1);
        for (place, &slope) in gradient.values().iter().enumerate() {
            let at = |step: f32| {
                let mut moved = w.clone();
                moved.values_mut()[place] += step;
                loss.evaluate(&moved).0 as f32
            };
            let measured = (at(STEP) - at(-STEP)) / (2.0 * STEP);
            assert!(
                (measured - slope).abs() < 5e-3 * slope.abs().max(1.0),
                "{measured} against {slope} in {loss:?}"
            );
        }
    }
}

#[test]
fn the_closed_form_is_the_minimum_and_the_solver_finds_it_too() {
    let loss = Loss(
        terms()
            .into_iter()
            .take(3)
            .map(|term| (1.0, term))
            .collect(),
    );
    let exact = loss.closed_form(2, 2).unwrap();
    assert!(vector::norm(loss.evaluate(&exact).1.values()) < 1e-4);
    let solved = minimise(&loss, Matrix::identity(2), 50).unwrap();
    assert!(loss.evaluate(&solved.w).0 < 1.01 * loss.evaluate(&exact).0);
    assert!(solved.losses.len() > 1 && solved.losses.is_sorted_by(|a, b| a > b));
}
