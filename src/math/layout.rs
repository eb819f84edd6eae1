//! Places points on a page so that neighbours stay together and clusters come apart.
//!
//! It is UMAP's descent (McInnes, Healy and Melville, 2018) with the kernel `1 / (1 + d²)`. t-SNE draws much the same,
//! and takes many times as long as all the rest of a small result.

use rand::Rng as _;

use super::{Matrix, Subspace, Walk, rng};
use crate::Result;

const PASSES: usize = 120;
/// The neighbours that pull a point in the average pass.
const PULLS: f32 = 3.0;
/// The random points that push it for each pull.
const PUSHES: usize = 4;
/// The deviation of the starting places, which are the two leading principal coordinates.
const START: f32 = 4.0;

type Place = [f32; 2];

/// The way from `from` to `to`, and its squared length.
fn way(from: Place, to: Place) -> (Place, f32) {
    let way = [to[0] - from[0], to[1] - from[1]];
    (way, way[0] * way[0] + way[1] * way[1])
}

fn shift(place: &mut Place, way: Place, factor: f32, rate: f32) {
    for (value, way) in place.iter_mut().zip(way) {
        *value += rate * (factor * way).clamp(-4.0, 4.0);
    }
}

fn start(points: &Matrix) -> Result<Vec<Place>> {
    let (leading, coordinates) = Subspace::fit(&points.clone().less(&points.mean()), 2)?;
    let factor = START / leading.variances[0].max(1e-12).sqrt();
    // Points in one place could not push each other apart.
    let jitter = Matrix::gaussian(points.rows(), 2, &mut rng(0));
    let place = |(along, jitter): (&[f32], &[f32])| {
        [0, 1].map(|axis| factor * along.get(axis).unwrap_or(&0.0) + 0.01 * jitter[axis])
    };
    Ok(coordinates.iter().zip(jitter.iter()).map(place).collect())
}

/// Moves and stretches `places` to fill the unit square.
fn fill_square(places: &mut [Place]) {
    for axis in 0..2 {
        let values = places.iter().map(|place| place[axis]);
        let low = values.clone().fold(f32::MAX, f32::min);
        let high = values.fold(f32::MIN, f32::max);
        for place in places.iter_mut() {
            place[axis] = 0.5 + (place[axis] - (low + high) / 2.0) / (high - low).max(1e-6);
        }
    }
}

/// A place in the unit square for each of `points`, whose neighbours are those of the `walk`.
pub(crate) fn on_a_page(points: &Matrix, walk: &Walk) -> Result<Vec<Place>> {
    let mut places = start(points)?;
    let mut rng = rng(0);
    let count = places.len();
    // A run of this list is as good as fresh random points, and much quicker to get.
    let strangers: Vec<usize> = (0..count + PUSHES)
        .map(|_| rng.random_range(0..count))
        .collect();
    for pass in 0..PASSES {
        let rate = 1.0 - pass as f32 / PASSES as f32;
        let mut next = rng.random_range(0..count);
        for point in 0..count {
            for (to, chance) in walk.steps(point) {
                // An edge pulls at even intervals, as often as its weight says.
                let turns = PULLS * chance;
                if (pass as f32 * turns) as u32 == ((pass + 1) as f32 * turns) as u32 {
                    continue;
                }
                let mut place = places[point];
                let (toward, squared) = way(place, places[to]);
                let pull = 2.0 / (1.0 + squared);
                shift(&mut place, toward, pull, rate);
                shift(&mut places[to], toward, -pull, rate);
                let pulled = place;
                for &stranger in &strangers[next..next + PUSHES] {
                    let (toward, squared) = way(pulled, places[stranger]);
                    let push = 2.0 / ((0.05 + squared) * (1.0 + squared));
                    shift(&mut place, toward, -push, rate);
                }
                next = (next + PUSHES) % count;
                places[point] = place;
            }
        }
    }
    fill_square(&mut places);
    Ok(places)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Neighbours;

    #[test]
    fn thirty_clusters_that_no_plane_shows_come_apart() {
        let centres = Matrix::gaussian(30, 60, &mut rng(0));
        let mut points = centres.select((0..900).map(|point| point % 30));
        points.add_scaled(0.8, &Matrix::gaussian(900, 60, &mut rng(1)));
        let points = points.normalised();
        let walk = Walk::over(&Neighbours::within(&points, 10).0, 10);
        let at_home = |places: Vec<Place>| {
            let places = Matrix::from_rows(2, places);
            let near = Neighbours::by_distance(&places, &places, 2);
            (0..900)
                .filter(|&point| near[point][1].0 % 30 == point % 30)
                .count()
        };
        assert!(at_home(start(&points).unwrap()) < 600);
        assert!(at_home(on_a_page(&points, &walk).unwrap()) > 880);
    }
}
