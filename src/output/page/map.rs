//! A flat map of a sample of the rows, with the peers' class means among them.

use serde::Serialize;

use crate::Result;
use crate::math::{Matrix, Neighbour, Neighbours, Walk, on_a_page, vector};
use crate::output::Finished;
use crate::privacy::Survey;

/// The most rows drawn.
const ROWS: usize = 1500;
/// The neighbours that hold a row in its place.
const NEIGHBOURS: usize = 10;
/// The rows among which a mean is drawn.
const NEAR_A_MEAN: usize = 5;

/// A place on a square of side 1000.
type Spot = [u16; 2];

/// Where the rows are drawn. It rests on the features alone, so no dot moves as answers come.
pub(super) struct Arrangement {
    rows: Vec<u32>,
    points: Matrix,
    spots: Vec<Spot>,
    /// Nearly every row is more similar than this to the rows that a mean in its place would be drawn among.
    remote: f32,
}

#[derive(Serialize)]
pub(super) struct Dot {
    pub row: usize,
    at: Spot,
}

/// The peers' mean of a class.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Diamond {
    class: usize,
    at: Spot,
    /// Whether even the rows that it is drawn among are unlike it.
    is_remote: bool,
}

#[derive(Serialize)]
pub(super) struct Chart {
    pub dots: Vec<Dot>,
    means: Vec<Diamond>,
}

fn closeness(near: &[Neighbour]) -> f32 {
    vector::mean(near.iter().take(NEAR_A_MEAN).map(|other| other.similarity))
}

impl Arrangement {
    fn new(survey: &Survey) -> Result<Self> {
        let rows = survey.order[..survey.order.len().min(ROWS)].to_vec();
        let points = survey.points(&rows);
        let near = Neighbours::within(&points, NEIGHBOURS).0;
        let places = on_a_page(&points, &Walk::over(&near, NEIGHBOURS))?;
        Ok(Self {
            spots: places
                .iter()
                .map(|place| place.map(|along| (1000.0 * along) as u16))
                .collect(),
            remote: vector::quantile(near.iter().map(|near| closeness(near)), 0.05).unwrap_or(0.0),
            rows,
            points,
        })
    }

    /// The most central spot of the rows that are `near`. Their mean could lie between two clusters, where nothing is.
    fn among(&self, near: &[Neighbour]) -> Option<Spot> {
        let spots = near.iter().map(|other| self.spots[other.index]);
        let remoteness = |one: &Spot| -> u32 {
            let apart =
                |other: Spot| u32::from(one[0].abs_diff(other[0]) + one[1].abs_diff(other[1]));
            spots.clone().map(apart).sum()
        };
        spots.clone().min_by_key(remoteness)
    }
}

impl Chart {
    pub(super) fn new(finished: &Finished) -> Result<Self> {
        let kept = &finished.scenery.layout;
        let layout = match kept.get() {
            Some(layout) => layout,
            None => {
                let layout = Arrangement::new(&finished.rows.survey)?;
                kept.get_or_init(|| layout)
            }
        };
        let labelling = &finished.labelling;
        let taught: Vec<usize> = (0..labelling.classes.len())
            .filter(|&class| !labelling.classes[class].teachers.is_empty())
            .collect();
        let means = labelling.peer_means.select(taught.iter().copied());
        let near = Neighbours::among(&means, &layout.points, NEAR_A_MEAN).0;
        let diamond = |(class, near): (usize, Vec<Neighbour>)| {
            Some(Diamond {
                class,
                at: layout.among(&near)?,
                is_remote: closeness(&near) < layout.remote,
            })
        };
        let dot = |(&row, &at): (&u32, &Spot)| Dot {
            row: row as usize,
            at,
        };
        Ok(Self {
            dots: layout.rows.iter().zip(&layout.spots).map(dot).collect(),
            means: taught.into_iter().zip(near).filter_map(diamond).collect(),
        })
    }
}
