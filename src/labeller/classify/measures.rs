//! The numbers that a stage's network sees of each point, and of each label on its shortlist.

use super::shortlist::{SLOTS, Slots};
use super::{Classifier, Evidence, log};
use crate::math::{Matrix, vector};

/// The measures of some points.
#[derive(Clone)]
pub(crate) struct Batch {
    /// A row for each slot of each point.
    pub pairs: Matrix,
    /// A row for each point.
    pub points: Matrix,
    /// Whether each slot of each point is filled.
    pub filled: Vec<[bool; SLOTS]>,
}

impl Evidence {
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
