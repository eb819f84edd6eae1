//! The measures that many points share: those of a class, and those of the whole site.

use super::prototypes::Masses;
use super::{Classifier, Evidence, log};
use crate::math::{Matrix, Neighbours, vector};

/// The last measures of every point, which are those of its site.
pub(crate) const SITE_MEASURES: usize = 45;
/// The clusterings that are about as coarse as the classes: by their count, and as the graph falls apart.
const COARSE: [usize; 2] = [1, 2];

/// Means that are enough to show how crowded all are.
const PROBED: usize = 200;

/// In each placement, how close the peers' means usually come to a point. The classes that are labelled on both sides
/// count most, as they show what a true match looks like.
fn usual_to_peers(evidence: &Evidence, state: &Classifier) -> [f32; 3] {
    let mut sums = [0.0; 3];
    let mut total = 1e-6;
    for class in evidence.peers.taught() {
        let weight = if state.labels.counts[class] > 0.0 {
            1.0
        } else {
            0.1
        };
        vector::add_scaled(&mut sums, weight, &evidence.best_to_peers[class]);
        total += weight;
    }
    sums.map(|sum| sum / total)
}

/// How well the peers' means land on this site's clusters.
pub(super) struct Leads {
    /// The usual cosine between a taught mean and the nearest other, which is what a chance landing looks like.
    crowding: f32,
    /// For each column, how much better than that it lands, if a peer taught it.
    of_column: Vec<f32>,
}

impl Leads {
    pub(super) fn new(evidence: &Evidence) -> Self {
        let means = evidence.prototypes.peers.select(evidence.peers.taught());
        let some = means.select(0..means.rows().min(PROBED));
        let near = Neighbours::search(&some, &means, 1, |one, other| one != other).0;
        let crowding = vector::mean(near.iter().flatten().map(|other| other.similarity));
        let columns = evidence.levels[COARSE[0]]
            .landings
            .iter()
            .zip(&evidence.peers.hearsay);
        // A mean's point has only the part of it that lies in this site's directions.
        let leads = columns.map(|(landing, said)| {
            f32::from(said.is_taught) * (landing * said.share_inside() - crowding.max(0.2))
        });
        Self {
            crowding,
            of_column: leads.collect(),
        }
    }
}

/// A row for each column.
pub(super) fn of_classes(
    evidence: &Evidence,
    state: &Classifier,
    masses: &Masses,
    leads: &Leads,
) -> Matrix {
    let Classifier {
        problem, labels, ..
    } = state;
    let Evidence {
        peers,
        prototypes,
        best_to_peers,
        ..
    } = evidence;
    let each = evidence.shortlists.len() as f32 / (problem.classes + 1) as f32;
    let own = masses.means.lifted(problem.lift);
    let usual_to_peers = usual_to_peers(evidence, state);
    let usual_mass =
        vector::median(masses.believed[..problem.classes].iter().copied()).unwrap_or(0.0);
    let measures = |column: usize| {
        let said = &peers.hearsay[column];
        let answer = peers.answers[column].as_ref();
        let peer = peers.shifted.row(column);
        let believed = masses.believed[column];
        let mut row = vec![
            f32::from(column == problem.classes),
            f32::from(labels.counts[column] > 0.0),
            log(labels.counts[column], 0.5),
            log(believed / each, 0.02),
            log(believed * problem.rows_each, 1.0),
            log((believed + 0.5) / (usual_mass + 0.5), 0.02),
            masses.sure[column] / (believed + 0.1),
            log(labels.counts[column] / (believed + 1.0) / labels.rate, 0.1),
            prototypes.usual[column].0,
            f32::from(said.is_taught),
            f32::from(said.has_mean),
            vector::dot(own.row(column), peer) * masses.sure[column].min(1.0),
            vector::dot(labels.means.row(column), peer),
            answer.map_or(0.0, |answer| answer.doubt),
            answer.map_or(0.0, |answer| 2.0 - answer.distance),
            leads.of_column[column],
        ];
        row.extend(said.traits);
        row.extend(best_to_peers[column]);
        // Against the distance of a usual match, so that the scale of the shift cancels.
        for (best, usual) in best_to_peers[column].iter().zip(usual_to_peers) {
            row.push((log(1.0 - best, 0.02) - log(1.0 - usual, 0.02)) * f32::from(said.has_mean));
        }
        row
    };
    let rows: Vec<Vec<f32>> = (0..=problem.classes).map(measures).collect();
    Matrix::from_rows(rows[0].len(), rows)
}

/// How far the logarithms of some `sizes` usually lie from the middle one.
fn unevenness(sizes: Vec<f32>) -> f32 {
    let middle = vector::median(sizes.iter().copied()).unwrap_or(0.0);
    vector::mean(sizes.iter().map(|size| (size - middle).abs()))
}

pub(super) fn of_site(
    evidence: &Evidence,
    state: &Classifier,
    masses: &Masses,
    leads: &Leads,
) -> Vec<f32> {
    let Classifier {
        problem,
        labels,
        surroundings,
        ..
    } = state;
    let points = evidence.shortlists.len() as f32;
    let classes = problem.classes.max(1) as f32;
    let labelled: f32 = labels.counts.iter().sum();
    let of_classes = &labels.counts[..problem.classes];
    let labelled_classes = of_classes.iter().filter(|&&count| count > 0.0).count() as f32;
    let labelled_unknown = labels.counts[problem.classes];
    let compared = labels.agreement.compared as f32;
    let taught = evidence.peers.taught();
    let mut site = vec![
        f32::from(problem.may_be_unknown),
        problem.rows_each.ln(),
        log(points / classes, 0.1),
        classes.ln(),
        log(labelled / points, 0.002),
        log(labelled / labelled_classes.max(1.0), 0.3),
        f32::from(labelled_unknown > 0.0),
        labelled_unknown / labelled.max(1.0),
        labelled_classes / classes,
        taught.len() as f32 / classes,
        (labels.agreement.share * compared + 1.5) / (compared + 2.0),
        problem.lift,
        vector::mean(surroundings.closeness.iter().copied()),
        log(surroundings.levels[2].count as f32 / classes, 0.05),
        log(surroundings.levels[3].count as f32 / classes, 0.05),
        masses.believed[problem.classes] / points,
        masses.sure.iter().sum::<f32>() / points,
        vector::mean(taught.iter().map(|&class| evidence.best_to_peers[class][2])),
        vector::mean(
            taught
                .iter()
                .map(|&class| evidence.peers.hearsay[class].share_inside()),
        ),
        leads.crowding,
        vector::mean(taught.iter().map(|&class| leads.of_column[class])),
        vector::quantile(taught.iter().map(|&class| leads.of_column[class]), 0.8).unwrap_or(0.0),
        unevenness(
            masses.believed[..problem.classes]
                .iter()
                .map(|&mass| log(mass, 1.0))
                .collect(),
        ),
        unevenness(
            taught
                .iter()
                .map(|&class| evidence.peers.hearsay[class].log_size())
                .collect(),
        ),
    ];
    for level in COARSE {
        site.extend(evidence.levels[level].of_site);
    }
    site.extend(evidence.peers.summary);
    site.extend(labels.usual);
    site.extend(&labels.cohesion);
    debug_assert_eq!(site.len(), SITE_MEASURES);
    site
}
