//! Which classes two generated sites hold, and which rows their users have labelled.

use rand::Rng as _;
use rand::seq::{IndexedRandom, SliceRandom};

use super::world::between;
use crate::math::Rng;
use crate::names::Label;

/// One site's rows.
pub(super) struct Stock {
    /// The class of each.
    pub classes: Vec<usize>,
    pub given: Vec<Option<Label>>,
}

/// Two sites' rows.
pub(super) struct Circumstances {
    /// The classes of the world, of which the first are the known ones.
    pub classes: usize,
    pub sites: [Stock; 2],
}

/// How one user labels.
#[derive(Clone, Copy)]
struct Habit {
    /// Labels for each class or, below 1, the share of its rows.
    labels: f32,
    /// Unknown labels, as a multiple of that.
    unknown: f32,
    /// By what factor the count varies between classes.
    unevenness: f32,
    wrong: f64,
}

impl Habit {
    fn new(rng: &mut Rng) -> Self {
        let labels = match rng.random_range(0..20) {
            0..3 => 1.0,
            3..12 => between(rng, 2.0, 6.0),
            12..17 => between(rng, 6.0, 30.0),
            _ => between(rng, 0.08, 0.7),
        };
        Self {
            labels,
            unknown: if rng.random_bool(0.33) {
                0.0
            } else {
                between(rng, 1.0, 5.0)
            },
            unevenness: if rng.random_bool(0.7) {
                1.0
            } else {
                between(rng, 1.0, 3.0)
            },
            wrong: if rng.random_bool(0.75) {
                0.0
            } else {
                rng.random_range(0.0..0.2)
            },
        }
    }

    /// Labels some of the rows of each of the `taught` classes, and some that are not among the `known`.
    fn label(
        &self,
        rng: &mut Rng,
        classes: &[usize],
        taught: &[usize],
        known: usize,
    ) -> Vec<Option<Label>> {
        let mut given = vec![None; classes.len()];
        let mut labels: Vec<Label> = taught.iter().map(|&class| Label::Class(class)).collect();
        if self.unknown > 0.0 && !taught.is_empty() {
            labels.push(Label::Unknown);
        }
        for &label in &labels {
            let is_of_it =
                |&row: &usize| Label::from_column(classes[row].min(known), known) == label;
            let rows: Vec<usize> = (0..classes.len()).filter(is_of_it).collect();
            let usual = match label {
                _ if self.labels < 1.0 => (self.labels * rows.len() as f32).ceil(),
                Label::Unknown => self.labels * self.unknown,
                Label::Class(_) => self.labels,
            };
            let count =
                (usual * between(rng, 1.0 / self.unevenness, self.unevenness)).max(1.0) as usize;
            let most = if self.labels < 1.0 {
                rows.len()
            } else {
                rows.len().div_ceil(2)
            };
            for &row in rows.iter().take(count.min(most)) {
                given[row] = if rng.random_bool(self.wrong) {
                    labels.choose(rng).copied()
                } else {
                    Some(label)
                };
            }
        }
        given
    }
}

/// The known classes that each site labels.
fn taught(rng: &mut Rng, known: usize) -> [Vec<usize>; 2] {
    let share = |rng: &mut Rng, low: f32, high: f32| {
        (known as f32 * rng.random_range(low..high)).round() as usize
    };
    let ranges = match rng.random_range(0..20) {
        0..10 => {
            let only_first = share(rng, 0.15, 0.5);
            let only_second = share(rng, 0.15, 0.5).min(known - only_first);
            [0..known - only_second, only_first..known]
        }
        10..14 => [0..known, 0..0],
        14..19 => [0..known, 0..share(rng, 0.15, 0.6).max(2)],
        _ => [0..known, 0..known],
    };
    ranges.map(Iterator::collect)
}

impl Circumstances {
    pub(super) fn new(rng: &mut Rng) -> Self {
        let classes = match rng.random_range(0..100) {
            0..73 => between(rng, 2.3, 26.0),
            73..98 => between(rng, 26.0, 100.0),
            _ => between(rng, 100.0, 300.0),
        } as usize;
        let has_unknown = rng.random_bool(0.65);
        let known = if has_unknown {
            ((classes as f32 * rng.random_range(0.3..0.9)) as usize).max(2)
        } else {
            classes
        };
        let taught = taught(rng, known);
        let usual_rows = between(rng, 250.0, 1800.0).max(classes as f32 * between(rng, 10.0, 28.0));
        let skew = if rng.random_bool(0.5) {
            between(rng, 1.0, 2.0)
        } else {
            between(rng, 2.0, 40.0)
        };
        let sizes: Vec<f32> = (0..classes).map(|_| between(rng, 1.0, skew)).collect();
        let own_skew = if rng.random_bool(0.65) {
            1.2
        } else {
            between(rng, 1.5, 25.0)
        };
        let common_habit = Habit::new(rng);
        let is_atlas = taught[1].is_empty() && rng.random_bool(0.6);

        let sites = [0, 1].map(|side| {
            let mut habit = if rng.random_bool(0.8) {
                common_habit
            } else {
                Habit::new(rng)
            };
            let is_reference = is_atlas && side == 0;
            if is_reference {
                habit.labels = 0.999;
            }
            // Some sites hold just what they label, and others lack a part of the rest.
            let is_narrow = taught[side].len() >= 2
                && rng.random_bool(if 2 * taught[side].len() <= known {
                    0.6
                } else {
                    0.06
                });
            let absent = match is_narrow || is_reference {
                true => 1.0,
                false if rng.random_bool(0.45) => rng.random_range(0.15..0.7),
                false => 0.0,
            };
            let weights: Vec<f32> = sizes
                .iter()
                .map(|size| size * between(rng, 1.0, own_skew))
                .collect();
            let rows = if rng.random_bool(0.12) {
                between(rng, 25.0, 300.0)
            } else {
                usual_rows * between(rng, 0.6, 1.4)
            };
            let each = rows / weights.iter().sum::<f32>();
            let mut held = Vec::new();
            // A site that has no labels may have none of its peer's classes either. That is drawn more often than it
            // happens, since it is hard to tell from a strong shift.
            let is_stranger =
                taught[side].is_empty() && known + 2 <= classes && rng.random_bool(0.33);
            let first = if is_stranger { known } else { 0 };
            for class in (first..classes).filter(|class| {
                *class < first + 2 || taught[side].contains(class) || !rng.random_bool(absent)
            }) {
                held.extend(std::iter::repeat_n(
                    class,
                    ((each * weights[class]) as usize).max(6),
                ));
            }
            held.shuffle(rng);
            Stock {
                given: habit.label(rng, &held, &taught[side], known),
                classes: held,
            }
        });
        Self { classes, sites }
    }
}
