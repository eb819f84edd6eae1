//! A flat map of the rows and the peer's class means, before and after alignment.

use super::Finished;
use crate::Result;
use crate::math::{Matrix, Subspace, vector};
use crate::names::Label;

/// The most rows drawn.
const ROWS: usize = 1200;
/// The most of the peer's means drawn.
const MEANS: usize = 60;

/// A position in a square of side 100.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub x: f32,
    pub y: f32,
}

/// A row, or the mean of a class.
pub(super) struct Mark {
    pub at: Point,
    pub label: Label,
}

/// Where the peer's mean of a class lies, and where this site's does if it has the class.
pub(super) struct PeerMark {
    pub mark: Mark,
    pub mine: Option<Point>,
}

pub(super) struct Panel {
    pub rows: Vec<Mark>,
    pub means: Vec<PeerMark>,
}

/// Both panels use the two directions in which this site's aligned class means differ most.
pub(super) fn panels(finished: &Finished) -> Result<[Panel; 2]> {
    let survey = &finished.rows.survey;
    let labelling = &finished.labelling;
    let rows = &survey.order[..survey.order.len().min(ROWS)];
    let labels: Vec<Label> = rows
        .iter()
        .map(|&row| labelling.label(row as usize))
        .collect();
    let taught: Vec<usize> = (0..labelling.classes.len())
        .filter(|&class| !labelling.classes[class].teachers.is_empty())
        .take(MEANS)
        .collect();
    let class_means = |points: &Matrix, classes: &mut dyn Iterator<Item = usize>| {
        let mean = |class| {
            points.mean_of((0..labels.len()).filter(|&row| labels[row] == Label::Class(class)))
        };
        Matrix::from_rows(points.cols(), classes.map(mean)).normalised()
    };
    let before = survey.points(rows);

    let after = before.times(&labelling.map.w).normalised();
    let theirs = labelling.peer_means.select(taught.iter().copied());
    // The peer's own map sends its means towards the midpoints, as this site's does.
    let mut midpoints = theirs.clone();
    for (midpoint, mine) in midpoints
        .iter_mut()
        .zip(class_means(&before, &mut taught.iter().copied()).iter())
    {
        vector::add_scaled(midpoint, 1.0, mine);
    }
    let mut spread = class_means(&after, &mut (0..labelling.classes.len().min(200)));
    spread.append(&after.clone().scaled(0.03));
    let plane = Subspace::fit(&spread, 2)?.0;

    let panel = |points: &Matrix, theirs: &Matrix| {
        let flat = [
            points,
            theirs,
            &class_means(points, &mut taught.iter().copied()),
        ]
        .map(|all| plane.coordinates(all));
        let reach = flat
            .iter()
            .flat_map(Matrix::values)
            .fold(1e-6, |reach, value| value.abs().max(reach));
        let place = |values: &[f32]| {
            let along = |axis: usize| 50.0 + 46.0 * values.get(axis).unwrap_or(&0.0) / reach;
            Point {
                x: along(0),
                y: along(1),
            }
        };
        let peer_mark = |(i, &class): (usize, &usize)| PeerMark {
            mark: Mark {
                at: place(flat[1].row(i)),
                label: Label::Class(class),
            },
            mine: labels
                .contains(&Label::Class(class))
                .then(|| place(flat[2].row(i))),
        };
        Panel {
            rows: flat[0]
                .iter()
                .zip(&labels)
                .map(|(values, &label)| Mark {
                    at: place(values),
                    label,
                })
                .collect(),
            means: taught.iter().enumerate().map(peer_mark).collect(),
        }
    };
    Ok([
        panel(&before, &theirs),
        panel(&after, &midpoints.normalised()),
    ])
}
