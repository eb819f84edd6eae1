//! Generated rows. The ranges here are wide on purpose: they are meant to cover real data, not to imitate any.

use rand::Rng as _;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::math::{Matrix, Rng, vector};

/// A number between `low` and `high`, whose logarithm is uniform.
pub(super) fn between(rng: &mut Rng, low: f32, high: f32) -> f32 {
    rng.random_range(low.ln()..=high.ln()).exp()
}

/// A vector of about this `length`.
fn direction(rng: &mut Rng, width: usize, length: f32) -> Vec<f32> {
    Matrix::gaussian(1, width, rng)
        .scaled(length / (width as f32).sqrt())
        .into_values()
}

/// Rows of about this `length` together, each shorter than the last by the power `decay`.
fn axes(count: usize, length: f32, decay: f32, mut draw: impl FnMut(f32) -> Vec<f32>) -> Matrix {
    let mut sizes: Vec<f32> = (1..=count).map(|rank| (rank as f32).powf(-decay)).collect();
    vector::normalise(&mut sizes);
    let rows: Vec<Vec<f32>> = sizes.iter().map(|size| draw(size * length)).collect();
    Matrix::from_rows(rows[0].len(), rows)
}

/// The classes' centres, and the ways in which rows depart from them.
struct Landscape {
    centres: Vec<Vec<f32>>,
    /// The share of a departure that leads from one class toward another. A random direction hardly ever does, and
    /// would make every mistake easy to see.
    deceit: f32,
}

impl Landscape {
    /// The centres are about 1 from the origin. Unless the world `is_plain`, they come in families, and some have a near twin.
    fn new(rng: &mut Rng, count: usize, causes: usize, is_plain: bool) -> Self {
        let decay = rng.random_range(0.0..0.7);
        let basis = axes(causes, 1.0, decay, |length| direction(rng, causes, length));
        let families = Matrix::gaussian(
            between(rng, 2.0, count as f32 / 1.5 + 2.0) as usize,
            causes,
            rng,
        )
        .times(&basis);
        let kinship = if is_plain || rng.random_bool(0.3) {
            0.0
        } else {
            rng.random_range(0.0..0.8f32)
        };
        let twins = if is_plain || rng.random_bool(0.4) {
            0.0
        } else {
            rng.random_range(0.0..0.45)
        };
        let mut centres: Vec<Vec<f32>> = Vec::new();
        for own in Matrix::gaussian(count, causes, rng).times(&basis).iter() {
            let mut centre = families.row(rng.random_range(0..families.rows())).to_vec();
            vector::scale(&mut centre, kinship.sqrt());
            let mut distance = (1.0 - kinship).sqrt() * between(rng, 0.7, 1.25);
            if let Some(twin) = centres.choose(rng).filter(|_| rng.random_bool(twins)) {
                centre.clone_from(twin);
                distance = between(rng, 0.25, 0.8);
            }
            vector::add_scaled(&mut centre, distance, own);
            centres.push(centre);
        }
        centres.shuffle(rng);
        Self {
            centres,
            deceit: if is_plain || rng.random_bool(0.2) {
                0.0
            } else {
                rng.random_range(0.0..1.3)
            },
        }
    }

    fn causes(&self) -> usize {
        self.centres[0].len()
    }

    /// A vector of about this `length`, partly from `class`, or from any, toward a class near it.
    fn departure(&self, rng: &mut Rng, class: Option<usize>, length: f32) -> Vec<f32> {
        let count = self.centres.len();
        let from = class.unwrap_or_else(|| rng.random_range(0..count));
        let ways = [(); 2].map(|()| {
            vector::difference(
                &self.centres[(from + rng.random_range(1..count)) % count],
                &self.centres[from],
            )
        });
        let way = &ways[usize::from(vector::norm(&ways[1]) < vector::norm(&ways[0]))];
        let share = (self.deceit * rng.random::<f32>()).min(0.95);
        let mut departure = direction(rng, self.causes(), length * (1.0 - share).sqrt());
        // It goes at most as far as the other class.
        vector::add_scaled(
            &mut departure,
            (length * share.sqrt() / vector::norm(way)).min(1.0),
            way,
        );
        departure
    }
}

/// One form of a class: a bent sheet of few dimensions.
struct BentSheet {
    centre: Vec<f32>,
    along: Matrix,
    bend: Matrix,
    noise: f32,
}

/// How a site's view of the classes differs from the other's.
struct Viewpoint {
    offset: Vec<f32>,
    /// Added to the identity.
    twist: Matrix,
    /// For each class and form, how far it lies from its place, and how common it is.
    forms: Vec<Vec<(Vec<f32>, f32)>>,
    /// Writers, speakers or devices: each moves all its rows one way, and those of each class another.
    groups: Vec<(Vec<f32>, Matrix)>,
    looseness: f32,
}

/// How hidden causes become columns.
enum Instrument {
    /// Many columns that mix the causes, as an embedding does.
    Embedding { mixing: Matrix, offset: Vec<f32> },
    /// Many columns that are mostly zero, as pixels and counts are.
    Sparse { mixing: Matrix, threshold: f32 },
    /// Few columns, each with its own skew and noise.
    Table {
        mixing: Matrix,
        skews: Vec<f32>,
        noises: Vec<f32>,
    },
}

/// Classes, and two sites that see them.
pub(super) struct World {
    causes: usize,
    classes: Vec<Vec<BentSheet>>,
    /// Variation that all classes share.
    nuisance: Matrix,
    /// Long directions along which every class spreads evenly, as with size, pose or time.
    trends: Matrix,
    /// The deviation of the logarithm of a row's distance from its form.
    tails: f32,
    /// The share of rows that lie part of the way to another class.
    blended: f32,
    /// Rows come in bursts, as frames of one recording do: the chance that a row begins one, and how much of a row is its own.
    bursts: (f64, f32),
    noise: f32,
    instrument: Instrument,
    sites: [Viewpoint; 2],
}

impl Instrument {
    fn new(rng: &mut Rng, causes: usize, is_table: bool) -> Self {
        if is_table {
            let width =
                between(rng, 0.7 * causes as f32, 2.0 * causes as f32).clamp(2.0, 32.0) as usize;
            let skew = rng.random::<f32>().powi(2);
            let idle = if rng.random_bool(0.25) {
                rng.random_range(0.0..0.5)
            } else {
                0.0
            };
            return Self::Table {
                mixing: Matrix::gaussian(causes, width, rng),
                skews: (0..width)
                    .map(|_| skew * rng.random_range(-0.3..1.0))
                    .collect(),
                noises: (0..width)
                    .map(|_| {
                        if rng.random_bool(idle) {
                            30.0
                        } else {
                            between(rng, 0.3, 2.0)
                        }
                    })
                    .collect(),
            };
        }
        let width = between(rng, 36.0f32.max(1.3 * causes as f32), 200.0) as usize;
        let mixing = Matrix::gaussian(causes, width, rng);
        if rng.random_bool(0.5) {
            let length = between(rng, 0.1, 1.5) * (width as f32).sqrt();
            return Self::Embedding {
                mixing,
                offset: direction(rng, width, length),
            };
        }
        Self::Sparse {
            mixing,
            threshold: rng.random_range(-1.5..1.0),
        }
    }

    fn read(&self, causes: &Matrix, noise: f32, rng: &mut Rng) -> Matrix {
        let (Self::Embedding { mixing, .. }
        | Self::Sparse { mixing, .. }
        | Self::Table { mixing, .. }) = self;
        let clean = causes.times(mixing);
        let errors = Matrix::gaussian(clean.rows(), clean.cols(), rng).scaled(noise);
        Matrix::from_fn(clean.rows(), clean.cols(), |row, column| {
            let value = clean[(row, column)];
            let error = errors[(row, column)];
            match self {
                Self::Embedding { offset, .. } => value + error + offset[column],
                Self::Sparse { threshold, .. } => (value + error - threshold).max(0.0).powf(1.5),
                Self::Table { skews, noises, .. } => {
                    let value = value + 0.3 * error * noises[column];
                    value + skews[column] * 0.4 * value * value / (1.0 + 0.2 * value.abs())
                }
            }
        })
    }
}

/// The forms of each class, which together lie about `spread` from its centre.
fn forms(rng: &mut Rng, landscape: &Landscape, spread: f32, is_plain: bool) -> Vec<Vec<BentSheet>> {
    let most_forms = if is_plain || rng.random_bool(0.3) {
        1.0
    } else {
        between(rng, 2.0, 14.0)
    };
    let apart = between(rng, 0.3, 1.3) * spread.min(1.0).sqrt();
    let sheet = rng.random_range(if is_plain { 0.0..0.6f32 } else { 0.1..0.97 });
    let dimensions = between(rng, 1.5, 10.0);
    let bending = rng.random_range(0.0..0.6);
    let unevenness = between(rng, 1.1, 1.8);
    let class = |(class, centre): (usize, &Vec<f32>)| {
        let count = rng.random_range(1.0..most_forms + 1.0) as usize;
        let spread = spread * between(rng, 1.0 / unevenness, unevenness);
        let form = |_| {
            let distance = if count > 1 {
                apart * between(rng, 0.4, 1.4)
            } else {
                0.0
            };
            let mut place = landscape.departure(rng, Some(class), distance);
            vector::add_scaled(&mut place, 1.0, centre);
            let dimensions = (dimensions * between(rng, 0.7, 1.5)).max(1.0) as usize;
            let length = spread * sheet.sqrt();
            BentSheet {
                centre: place,
                along: axes(dimensions, length, 0.5, |length| {
                    landscape.departure(rng, Some(class), length)
                }),
                bend: axes(dimensions, length * bending, 0.5, |length| {
                    direction(rng, landscape.causes(), length)
                }),
                noise: spread * (1.0 - sheet).sqrt(),
            }
        };
        (0..count).map(form).collect()
    };
    landscape.centres.iter().enumerate().map(class).collect()
}

impl Viewpoint {
    /// A site whose classes have moved by about `shift`, and whose `groups` of rows differ by about `style`.
    fn new(
        rng: &mut Rng,
        landscape: &Landscape,
        classes: &[Vec<BentSheet>],
        shift: f32,
        groups: usize,
        style: f32,
    ) -> Self {
        let causes = landscape.causes();
        let [offset, twist, own] = [2.0, 0.9, 0.8].map(|most| shift * most * rng.random::<f32>());
        let rarity = between(rng, 1.0, 1.0 + 30.0 * shift);
        let class = |(class, forms): (usize, &Vec<BentSheet>)| {
            let length = own * between(rng, 0.4, 1.8);
            let moved = landscape.departure(rng, Some(class), length);
            let form = |_| {
                let mut place = direction(rng, causes, 0.4 * length);
                vector::add_scaled(&mut place, 1.0, &moved);
                (place, between(rng, 1.0 / (6.0 * rarity), 1.0))
            };
            forms.iter().map(form).collect()
        };
        let forms = classes.iter().enumerate().map(class).collect();
        let shared = rng.random_range(0.1..0.9f32);
        let group = |_| {
            let of_all = landscape.departure(rng, None, style * shared.sqrt());
            let by_class = (0..classes.len())
                .map(|class| landscape.departure(rng, Some(class), style * (1.0 - shared).sqrt()));
            (of_all, Matrix::from_rows(causes, by_class))
        };
        let groups = (0..groups).map(group).collect();
        Self {
            offset: landscape.departure(rng, None, offset),
            twist: Matrix::gaussian(causes, causes, rng).scaled(twist / (causes as f32).sqrt()),
            forms,
            groups,
            looseness: between(rng, 1.0 / (1.0 + 0.6 * shift), 1.0 + 0.6 * shift),
        }
    }
}

impl World {
    pub(super) fn new(rng: &mut Rng, classes: usize) -> Self {
        // Some worlds are plain blobs. Without them, the networks never learn how much a clear match or mismatch says.
        let is_plain = rng.random_bool(0.15);
        // Few classes more often come with few columns.
        let is_table = rng.random_bool(if classes <= 4 { 0.55 } else { 0.32 });
        let causes = if is_table {
            between(rng, 3.0, 24.0)
        } else {
            between(rng, 8.0, 100.0)
        } as usize;
        // In more dimensions, classes stay apart at a greater spread.
        let room = (causes as f32 / (classes as f32).ln().max(1.0)).sqrt();
        let spread = (room * between(rng, 0.07, 0.36)).min(1.7);
        let landscape = Landscape::new(rng, classes, causes, is_plain);
        let classes = forms(rng, &landscape, spread, is_plain);
        let shift = if rng.random_bool(0.12) {
            0.01
        } else {
            between(rng, 0.12, if is_plain { 0.7 } else { 1.2 })
        };
        let groups = if !is_plain && rng.random_bool(0.4) {
            between(rng, 2.0, 12.0) as usize
        } else {
            0
        };
        let style = between(rng, 0.25, 1.3);
        let count = between(rng, 1.0, 1.0 + causes as f32 / 2.0) as usize;
        let length = between(rng, 0.1, if is_plain { 0.5 } else { 1.4 });
        let trends = rng.random_range(1..=2);
        let trend = if rng.random_bool(if is_table { 0.3 } else { 0.06 }) {
            between(rng, 0.7, 2.5)
        } else {
            0.0
        };
        Self {
            causes,
            trends: axes(trends, trend, 0.5, |length| direction(rng, causes, length)),
            nuisance: axes(count, length, 0.5, |length| {
                landscape.departure(rng, None, length)
            }),
            tails: rng.random_range(0.0..0.4),
            blended: if is_plain || rng.random_bool(0.5) {
                0.0
            } else {
                rng.random_range(0.0..0.3)
            },
            bursts: (
                if is_plain || rng.random_bool(0.65) {
                    1.0
                } else {
                    f64::from(between(rng, 0.03, 0.5))
                },
                between(rng, 0.15, 0.7),
            ),
            noise: between(rng, 0.05, 1.0),
            instrument: Instrument::new(rng, causes, is_table),
            sites: [(); 2]
                .map(|()| Viewpoint::new(rng, &landscape, &classes, shift, groups, style)),
            classes,
        }
    }

    /// The causes of one row of `class`, but for those that all classes share.
    fn causes(&self, rng: &mut Rng, site: &Viewpoint, class: usize) -> Vec<f32> {
        let seen = &site.forms[class];
        let mut lot = rng.random::<f32>() * seen.iter().map(|(_, weight)| weight).sum::<f32>();
        let chosen = seen.iter().position(|(_, weight)| {
            lot -= weight;
            lot <= 0.0
        });
        let chosen = chosen.unwrap_or(0);
        let form = &self.classes[class][chosen];
        let looseness = site.looseness * direction(rng, 1, self.tails)[0].exp();
        let mut row = direction(rng, self.causes, form.noise * looseness);
        let steps = Matrix::gaussian(1, form.along.rows(), rng).into_values();
        for (axis, step) in steps.iter().enumerate() {
            vector::add_scaled(&mut row, step * looseness, form.along.row(axis));
            vector::add_scaled(
                &mut row,
                (step * steps[axis / 2]).clamp(-4.0, 4.0),
                form.bend.row(axis),
            );
        }
        vector::add_scaled(&mut row, 1.0, &form.centre);
        vector::add_scaled(&mut row, 1.0, &seen[chosen].0);
        if !site.groups.is_empty() {
            let (of_all, of_class) = &site.groups[rng.random_range(0..site.groups.len())];
            vector::add_scaled(&mut row, 1.0, of_all);
            vector::add_scaled(&mut row, 1.0, of_class.row(class));
        }
        row
    }

    /// Draws rows toward the first of their burst. Each joins that of a random earlier row, so a few bursts grow long.
    fn gather_in_bursts(&self, rng: &mut Rng, classes: &[usize], causes: &mut Matrix) {
        let (chance, own) = self.bursts;
        let mut firsts = vec![Vec::new(); self.classes.len()];
        for (row, &class) in classes.iter().enumerate() {
            let joined = firsts[class]
                .choose(rng)
                .copied()
                .filter(|_| !rng.random_bool(chance.max(1.0 / (1 + firsts[class].len()) as f64)));
            let first = joined.unwrap_or(row);
            let step = vector::difference(causes.row(first), causes.row(row));
            vector::add_scaled(causes.row_mut(row), 1.0 - own, &step);
            firsts[class].push(first);
        }
    }

    /// A row of each of `classes`, as the site on this `side` sees it.
    pub(super) fn rows(&self, rng: &mut Rng, side: usize, classes: &[usize]) -> Matrix {
        let site = &self.sites[side];
        let row = |&class: &usize| {
            let mut row = self.causes(rng, site, class);
            if rng.random::<f32>() < self.blended {
                let other = classes[rng.random_range(0..classes.len())];
                let step = vector::difference(&self.causes(rng, site, other), &row);
                vector::add_scaled(&mut row, rng.random_range(0.1..0.55), &step);
            }
            row
        };
        let mut causes = Matrix::from_rows(self.causes, classes.iter().map(row));
        causes.add_scaled(
            1.0,
            &Matrix::gaussian(classes.len(), self.nuisance.rows(), rng).times(&self.nuisance),
        );
        // A uniform number between -1.7 and 1.7 has a deviation of 1.
        let places = Matrix::from_fn(classes.len(), self.trends.rows(), |_, _| {
            rng.random_range(-1.7..1.7)
        });
        causes.add_scaled(1.0, &places.times(&self.trends));
        self.gather_in_bursts(rng, classes, &mut causes);
        causes.add_scaled(1.0, &causes.times(&site.twist));
        causes
            .iter_mut()
            .for_each(|row| vector::add_scaled(row, 1.0, &site.offset));
        self.instrument.read(&causes, self.noise, rng)
    }
}
