//! The numbers that a stage's network sees: of each point and each label on its shortlist, of the point, and of the site.

use rayon::prelude::*;

use super::pooled::{Pooled, Wholes};
use super::prototypes::{Masses, Prototypes};
use super::ranks::Ranks;
use super::shortlist::{SLOTS, Shortlist, Slots};
use super::{BLOCK, Classifier, Placement};
use crate::math::{Matrix, nearest, vector};
use crate::names::Label;

/// The last measures of every point, which are those of its site.
pub(crate) const SITE_MEASURES: usize = 35;

/// The measures of some points.
pub(crate) struct Batch {
    /// A row for each slot of each point.
    pub pairs: Matrix,
    /// A row for each point.
    pub points: Matrix,
    /// Whether each slot of each point is filled.
    pub filled: Vec<[bool; SLOTS]>,
}

/// All that one stage's measures are read from, besides the classifier.
pub(crate) struct Evidence {
    pub(super) peers: Placement,
    pub(super) prototypes: Prototypes,
    shortlists: Vec<Shortlist>,
    /// The last beliefs by colour, averaged over each point's neighbours, and spread widely.
    around: Matrix,
    widely: Matrix,
    /// For each point, its cosines with the peers' means in three placements, and last with the labelled points' means.
    to_means: Vec<[Slots; 4]>,
    /// The ranks of the last two.
    ranks: [Ranks; 2],
    /// For each column, the largest of those.
    best_to_peers: Vec<[f32; 3]>,
    /// Their mean over the classes that are labelled on both sides, which shows what a true match looks like.
    usual_to_peers: [f32; 3],
    levels: Vec<Pooled>,
    of_class: Matrix,
    of_site: Vec<f32>,
}

/// A rough logarithm that levels off below `least`. A float's bits, read as an integer, rise in step with its
/// logarithm to within 0.06, and reading them is vectorised.
fn log(value: f32, least: f32) -> f32 {
    let bits = (if value > 0.0 { value + least } else { least }).to_bits() as i32;
    (bits - 1.0f32.to_bits() as i32) as f32 * (std::f32::consts::LN_2 / (1 << 23) as f32)
}

/// Each point's likeliest labels: by its nearness to a prototype or a peer's mean, and by what is believed around it.
fn shortlists(
    state: &Classifier,
    peers: &Placement,
    prototypes: &Prototypes,
    widely: &Matrix,
) -> Vec<Shortlist> {
    let Classifier {
        problem,
        labels,
        colours,
        beliefs,
        ..
    } = state;
    let is_candidate: Vec<bool> = (0..problem.classes)
        .map(|class| labels.counts[class] > 0.0 || peers.hearsay[class].is_taught)
        .collect();
    // A prototype and a peer's mean of one class lie close together, so one product serves for both.
    let mut directions = prototypes.classes.clone();
    directions.add_scaled(0.7, &prototypes.peers);
    let directions = directions.normalised().select(0..problem.classes);
    let points: Vec<usize> = (0..beliefs.len()).collect();
    (points.par_chunks(BLOCK))
        .flat_map_iter(|block| {
            let mut priorities = prototypes
                .smooth
                .select(block.iter().copied())
                .dots(&directions);
            let mut found = vec![Shortlist::EMPTY; block.len()];
            for ((&point, priorities), shortlist) in
                block.iter().zip(priorities.iter_mut()).zip(&mut found)
            {
                let reach = labels.even.row(point).iter().sum::<f32>() + 1e-9;
                let nearby: Vec<f32> = (widely.row(point).iter().zip(labels.even.row(point)))
                    .map(|(believed, labelled)| {
                        0.6 * believed.sqrt() + 0.4 * (labelled / reach).sqrt()
                    })
                    .collect();
                for (class, priority) in priorities.iter_mut().enumerate() {
                    *priority += nearby[colours.of(class)];
                }
                for (class, chance) in beliefs[point]
                    .likely()
                    .filter(|&(column, _)| column < problem.classes)
                {
                    priorities[class] += chance.sqrt();
                }
                if let Some(Label::Class(class)) = problem.given[point] {
                    priorities[class] = f32::MAX;
                }
                shortlist.columns[0] = problem.may_be_unknown.then_some(problem.classes as u32);
                for (slot, class) in
                    shortlist.columns[1..]
                        .iter_mut()
                        .zip(nearest(priorities, SLOTS - 1, |class| is_candidate[class]))
                {
                    *slot = Some(class.index as u32);
                }
            }
            found
        })
        .collect()
}

impl Evidence {
    pub(super) fn new(
        state: &Classifier,
        masses: Masses,
        peers: Placement,
        prototypes: Prototypes,
    ) -> Self {
        let Classifier {
            problem,
            surroundings,
            colours,
            beliefs,
            ..
        } = state;
        let mut believed = colours.table(beliefs.len());
        for (row, belief) in believed.iter_mut().zip(beliefs) {
            belief
                .slots()
                .for_each(|(slot, column)| row[colours.of(column)] += belief.chances[slot]);
        }
        let around = surroundings.walk.smooth(&believed, 1.0, 1);
        let widely = surroundings.walk.smooth(&around, 0.9, 5);
        let shortlists = shortlists(state, &peers, &prototypes, &widely);

        let to_means: Vec<[Slots; 4]> = (shortlists.par_iter().enumerate().with_min_len(BLOCK))
            .map(|(point, shortlist)| {
                [
                    &peers.centred,
                    &peers.unmoved,
                    &peers.bent,
                    &state.labels.means,
                ]
                .map(|means| {
                    shortlist.each(|column| {
                        vector::dot(surroundings.smooth.row(point), means.row(column))
                    })
                })
            })
            .collect();
        let mut best_to_peers = vec![[0.0f32; 3]; problem.classes + 1];
        for (shortlist, cosines) in shortlists.iter().zip(&to_means) {
            for (slot, column) in shortlist.slots() {
                best_to_peers[column] =
                    std::array::from_fn(|way| best_to_peers[column][way].max(cosines[way][slot]));
            }
        }
        let usual_to_peers = std::array::from_fn(|way| {
            let weights = peers.taught().into_iter().map(|class| {
                (
                    class,
                    if state.labels.counts[class] > 0.0 {
                        1.0
                    } else {
                        0.1
                    },
                )
            });
            let (sum, total) = weights.fold((0.0, 1e-6), |(sum, total), (class, weight)| {
                (sum + weight * best_to_peers[class][way], total + weight)
            });
            sum / total
        });
        let ranks = [2, 3].map(|way| {
            Ranks::new(
                problem.classes + 1,
                shortlists
                    .iter()
                    .zip(to_means.iter().map(|cosines| &cosines[way])),
            )
        });
        let wholes = Wholes::new(beliefs, &prototypes);
        let levels = (surroundings.levels.par_iter())
            .map(|level| Pooled::new(state, level, &shortlists, &wholes, &prototypes, &peers))
            .collect();
        let mut evidence = Self {
            peers,
            prototypes,
            shortlists,
            around,
            widely,
            to_means,
            ranks,
            best_to_peers,
            usual_to_peers,
            levels,
            of_class: Matrix::default(),
            of_site: Vec::new(),
        };
        evidence.of_class = evidence.measure_classes(state, &masses);
        evidence.of_site = evidence.measure_site(state, &masses);
        evidence
    }

    pub(crate) fn shortlist(&self, point: usize) -> Shortlist {
        self.shortlists[point]
    }

    fn measure_classes(&self, state: &Classifier, masses: &Masses) -> Matrix {
        let Classifier {
            problem, labels, ..
        } = state;
        let points = self.shortlists.len() as f32;

        let own = masses.means.lifted(problem.lift);
        let rows: Vec<Vec<f32>> = (0..=problem.classes)
            .map(|column| {
                let said = &self.peers.hearsay[column];
                let answer = self.peers.answers[column].as_ref();
                let peer = self.peers.shifted.row(column);
                let believed = masses.believed[column];
                let mut row = vec![
                    f32::from(column == problem.classes),
                    f32::from(labels.counts[column] > 0.0),
                    log(labels.counts[column], 0.5),
                    log(believed * (problem.classes + 1) as f32 / points, 0.02),
                    log(believed * problem.rows_each, 1.0),
                    masses.sure[column] / (believed + 0.1),
                    log(labels.counts[column] / (believed + 1.0) / labels.rate, 0.1),
                    self.prototypes.usual[column].0,
                    f32::from(said.is_taught),
                    f32::from(said.has_mean),
                    vector::dot(own.row(column), peer) * masses.sure[column].min(1.0),
                    vector::dot(labels.means.row(column), peer),
                    answer.map_or(0.0, |answer| answer.doubt),
                    answer.map_or(0.0, |answer| 2.0 - answer.distance),
                ];
                row.extend(said.traits);
                row.extend(self.best_to_peers[column]);
                // Against the distance of a usual match, so that the scale of the shift cancels.
                let relative = |way: usize| {
                    log(1.0 - self.best_to_peers[column][way], 0.02)
                        - log(1.0 - self.usual_to_peers[way], 0.02)
                };
                row.extend([0, 1, 2].map(|way| relative(way) * f32::from(said.has_mean)));
                row
            })
            .collect();
        Matrix::from_rows(rows[0].len(), rows)
    }

    fn measure_site(&self, state: &Classifier, masses: &Masses) -> Vec<f32> {
        let Classifier {
            problem,
            labels,
            surroundings,
            ..
        } = state;
        let points = self.shortlists.len() as f32;
        let classes = problem.classes.max(1) as f32;
        let labelled = labels.counts.iter().sum::<f32>();
        let labelled_classes = labels.counts[..problem.classes]
            .iter()
            .filter(|&&count| count > 0.0)
            .count() as f32;
        let taught = self.peers.taught();
        let over_taught =
            |value: &dyn Fn(usize) -> f32| vector::mean(taught.iter().map(|&class| value(class)));
        let without_label = |level: usize| {
            let of_cluster = &self.levels[level].of_cluster;
            vector::mean(
                surroundings.levels[level]
                    .of_point
                    .iter()
                    .map(|&cluster| f32::from(of_cluster[cluster][4] == 0.0)),
            )
        };
        let mut site = vec![
            f32::from(problem.may_be_unknown),
            problem.rows_each.ln(),
            log(points / classes, 0.1),
            classes.ln(),
            log(labelled / points, 0.002),
            log(labelled / labelled_classes.max(1.0), 0.3),
            f32::from(labels.counts[problem.classes] > 0.0),
            labels.counts[problem.classes] / labelled.max(1.0),
            labelled_classes / classes,
            taught.len() as f32 / classes,
            (labels.agreement.share * labels.agreement.compared as f32 + 1.5)
                / (labels.agreement.compared as f32 + 2.0),
            problem.lift,
            vector::mean(surroundings.closeness.iter().copied()),
            without_label(2),
            without_label(3),
            log(surroundings.levels[3].count as f32 / classes, 0.05),
            log(surroundings.levels[4].count as f32 / classes, 0.05),
            masses.believed[problem.classes] / points,
            masses.sure.iter().sum::<f32>() / points,
            over_taught(&|class| self.best_to_peers[class][2]),
            over_taught(&|class| self.peers.hearsay[class].traits[0]),
        ];
        site.extend(self.peers.summary);
        site.extend(labels.usual);
        site.extend(&labels.cohesion);
        debug_assert_eq!(site.len(), SITE_MEASURES);
        site
    }

    /// What the given labels say of each label on the point's shortlist.
    fn by_labels(&self, state: &Classifier, point: usize, out: &mut Vec<Slots>) {
        let Classifier {
            problem,
            labels,
            colours,
            ..
        } = state;
        let shortlist = &self.shortlists[point];
        let near = &labels.nearest[point];
        let beyond = near.last().map_or(0.0, |last| last.1 - 0.1);
        let nearest =
            shortlist.each(
                |column| match near.iter().find(|near| near.0 as usize == column) {
                    Some(near) => near.1,
                    None if labels.counts[column] > 0.0 => beyond,
                    None => -0.3,
                },
            );
        let to_mean = self.to_means[point][3];
        let linear = shortlist
            .each(|column| vector::dot(problem.points.row(point), labels.linear.row(column)));
        for values in [nearest, to_mean, linear] {
            out.extend([values, shortlist.margins(&values)]);
        }
        let points = self.shortlists.len() as f32;
        let labelled = labels.rate;
        for (table, usual) in [
            (&labels.short, labelled),
            (&labels.long, labelled),
            (&labels.even, (problem.classes + 1) as f32 / points),
        ] {
            let row = table.row(point);
            let total = row.iter().sum::<f32>() + 1e-3 * usual;
            let amounts =
                shortlist.each(|column| row[colours.of(column)] * labels.counts[column].min(1.0));
            out.extend([
                amounts.map(|amount| amount / total),
                amounts.map(|amount| log(amount / usual, 0.01)),
            ]);
        }
        let [within, across] = labels.usual;
        out.extend([
            nearest.map(|cosine| cosine - across),
            to_mean.map(|cosine| cosine - within),
        ]);
        let each = points / (problem.classes + 1) as f32;
        for (ranks, cosines) in self.ranks.iter().zip(&self.to_means[point][2..]) {
            out.push(
                ranks
                    .of(shortlist, cosines)
                    .map(|rank| log(rank / each, 0.1)),
            );
        }
        let [even, taught] = [&labels.even, &labels.taught].map(|table| table.row(point));
        let total = even.iter().chain(taught).sum::<f32>() + 1e-3 / each;
        let from_peers = shortlist.each(|column| {
            taught[colours.of(column)] * f32::from(self.peers.hearsay[column].is_taught)
        });
        out.extend([
            from_peers.map(|amount| amount / total),
            from_peers.map(|amount| log(amount * each, 0.01)),
        ]);
        let given = problem.given[point].map(|label| label.column(problem.classes));
        out.push(shortlist.each(|column| f32::from(given == Some(column))));
    }

    /// What the peers say of each.
    fn by_peers(&self, state: &Classifier, point: usize, out: &mut Vec<Slots>) {
        let shortlist = &self.shortlists[point];
        for (way, cosines) in self.to_means[point][..3].iter().enumerate() {
            let best = shortlist.each(|column| self.best_to_peers[column][way]);
            out.extend([
                *cosines,
                std::array::from_fn(|slot| cosines[slot] - best[slot]),
            ]);
        }
        out.push(shortlist.margins(&self.to_means[point][2]));
        let mapped = shortlist.each(|column| {
            vector::dot(
                self.prototypes.smooth.row(point),
                self.prototypes.peers.row(column),
            )
        });
        out.extend([mapped, shortlist.margins(&mapped)]);
        // An answer about an earlier guess counts as far as the point resembles that guess.
        out.push(shortlist.each(|column| {
            let Some(answer) = &self.peers.answers[column] else {
                return 0.0;
            };
            let cosine = vector::dot(state.surroundings.smooth.row(point), &answer.point);
            answer.doubt * ((cosine - 0.4) / 0.4).clamp(0.0, 1.0)
        }));
    }

    /// What the last beliefs say of each.
    fn by_beliefs(&self, state: &Classifier, point: usize, out: &mut Vec<Slots>) {
        let Classifier {
            problem,
            colours,
            beliefs,
            ..
        } = state;
        let prototypes = &self.prototypes;
        let shortlist = &self.shortlists[point];
        let own = shortlist.each(|column| beliefs[point].chance(column));
        let [around, widely] = [&self.around, &self.widely]
            .map(|table| shortlist.each(|column| table[(point, colours.of(column))]));
        out.extend([
            own,
            own.map(|chance| log(chance, 0.003)),
            around,
            widely,
            widely.map(|chance| log(chance, 0.01)),
        ]);

        let mut smooth = shortlist.each(|column| {
            vector::dot(prototypes.smooth.row(point), prototypes.classes.row(column))
        });
        smooth[0] = prototypes.nearest_unknown[point];
        let plain = shortlist.each(|column| {
            vector::dot(prototypes.points.row(point), prototypes.classes.row(column))
        });
        let linear = shortlist
            .each(|column| vector::dot(problem.points.row(point), prototypes.linear.row(column)));
        for values in [smooth, plain, linear] {
            out.extend([values, shortlist.margins(&values)]);
        }
        let mut deviations = [0.0; SLOTS];
        for (slot, column) in shortlist.slots() {
            let (mean, deviation) = prototypes.usual[column];
            deviations[slot] = ((smooth[slot] - mean) / deviation).clamp(-12.0, 3.0);
        }
        out.push(deviations);
    }

    fn of_point(&self, state: &Classifier, point: usize) -> Vec<f32> {
        let Classifier {
            problem,
            surroundings,
            labels,
            ..
        } = state;
        let place = problem.points.row(point);
        let mut row = vec![
            f32::from(problem.given[point].is_some()),
            surroundings.closeness[point],
            vector::dot(place, surroundings.smooth.row(point)),
            // The last coordinate falls with the distance from the centre.
            log(place[place.len() - 1] / problem.lift, 0.05),
            log(surroundings.walk.degree(point), 0.1),
            log(
                labels.long.row(point).iter().sum::<f32>() / labels.rate,
                0.01,
            ),
        ];
        for (pooled, level) in self.levels.iter().zip(&surroundings.levels) {
            row.extend(pooled.of_cluster[level.of_point[point]]);
        }
        row.extend(&self.of_site);
        row
    }

    /// The measures of `points`, of which there must be some.
    pub(crate) fn measure(&self, state: &Classifier, points: &[usize]) -> Batch {
        let mut columns = Vec::new();
        let mut values = Vec::new();
        for &point in points {
            columns.clear();
            self.by_labels(state, point, &mut columns);
            self.by_peers(state, point, &mut columns);
            self.by_beliefs(state, point, &mut columns);
            let width =
                columns.len() + self.of_class.cols() + self.levels.len() * super::pooled::OF_PAIR;
            values.reserve(points.len() * SLOTS * width - values.len());
            for (slot, column) in self.shortlists[point].columns.iter().enumerate() {
                let Some(column) = column else {
                    values.resize(values.len() + width, 0.0);
                    continue;
                };
                values.extend(columns.iter().map(|measure| measure[slot]));
                values.extend_from_slice(self.of_class.row(*column as usize));
                self.levels
                    .iter()
                    .for_each(|level| values.extend_from_slice(level.pair(point, slot)));
            }
        }
        let of_points: Vec<Vec<f32>> = points
            .iter()
            .map(|&point| self.of_point(state, point))
            .collect();
        Batch {
            pairs: Matrix::new(
                points.len() * SLOTS,
                values.len() / (points.len() * SLOTS),
                values,
            ),
            points: Matrix::from_rows(of_points[0].len(), of_points),
            filled: points
                .iter()
                .map(|&point| {
                    self.shortlists[point]
                        .columns
                        .map(|column| column.is_some())
                })
                .collect(),
        }
    }
}
