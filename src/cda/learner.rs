//! One site's half of CDA's loop: pseudo-label the cells, tell the peer their means, fit the map.

use std::collections::BTreeMap;

use super::evidence::Probe;
use super::mapping::{Exchanged, fit};
use super::relatedness::is_unrelated;
use super::{ClassMean, Grain, Labeller, Lesson, Points, RANK, Settings, Statistics, confident};
use crate::Result;
use crate::cells::CellTable;

use crate::math::{Matrix, Neighbours, Subspace, vector};
use crate::names::Label;

/// Learns from a cell table and the peer's statistics, and from nothing else.
pub struct Learner {
    settings: Settings,
    /// Each cell's direction from the site's centre.
    cells: Matrix,
    sizes: Vec<u32>,
    labeller: Labeller,
    /// Each cell's given label or confident pseudo-label.
    labels: Vec<Option<Label>>,
    clusters: Vec<usize>,
    /// This site's means in each round so far.
    sent: Vec<Vec<ClassMean>>,
    /// The classes that the peer labelled.
    taught: Vec<usize>,
    withheld: Vec<bool>,
    lesson: Lesson,
}

/// Each cell's direction from the mean of all the rows in cells.
fn directions(table: &CellTable) -> Matrix {
    let total: f32 = table.sizes().iter().map(|&size| size as f32).sum();
    let shares = Matrix::from_fn(table.sizes().len(), 1, |cell, _| table.sizes()[cell] as f32 / total);
    table.means().clone().directions_from(shares.weighted_sums(table.means()).values())
}

fn class_means(cells: &Matrix, sizes: &[u32], labels: &[Option<Label>]) -> Vec<ClassMean> {
    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    for (cell, class) in labels.iter().enumerate().filter_map(|(cell, label)| Some((cell, (*label)?.class()?))) {
        members.entry(class).or_default().push(cell);
    }
    let mean = |(class, members): (usize, Vec<usize>)| ClassMean {
        class,
        rows: members.iter().map(|&cell| sizes[cell]).sum(),
        mean: cells.mean_of(members),
    };
    members.into_iter().map(mean).collect()
}

impl Learner {
    /// A site's first turn: the means of its labelled cells, with classes numbered as in its table.
    pub fn opening(table: &CellTable) -> Statistics {
        Statistics { means: class_means(&directions(table), table.sizes(), table.labels()), distances: Vec::new() }
    }

    /// Starts on the two sites' classes, among which the table's own are at `positions`. The site never takes
    /// a cell for one that is `withheld`, and so answers for it as for any class that it does not have.
    pub fn new(table: &CellTable, positions: &[usize], withheld: Vec<bool>, settings: &Settings) -> Result<Self> {
        let classes = withheld.len();
        let place = |label: Label| label.class().map_or(label, |class| Label::Class(positions[class]));
        let all: Vec<Option<Label>> = table.labels().iter().map(|label| label.map(place)).collect();
        let (cells, sizes) = (directions(table), table.sizes());
        let opening = class_means(&cells, sizes, &all);
        // Only cells of one row come in such numbers. Labelled ones go first.
        let mut kept: Vec<usize> = (0..all.len()).collect();
        kept.sort_by_key(|&cell| all[cell].is_none());
        kept.truncate(Labeller::capacity(classes, settings));
        kept.sort_unstable();
        let (cells, given): (Matrix, Vec<_>) =
            (cells.select(kept.iter().copied()), kept.iter().map(|&cell| all[cell]).collect());
        let (subspace, coordinates) = Subspace::fit(&cells, RANK)?;
        let tracks = (0..kept.len() as u32).collect();
        let points = Points { subspace, coordinates, given: given.clone(), tracks, grain: Grain::Cells };
        Ok(Self {
            lesson: Lesson::none(classes, cells.cols()),
            labeller: Labeller::new(points, classes, settings),
            settings: settings.clone(),
            sizes: kept.iter().map(|&cell| sizes[cell]).collect(),
            clusters: Vec::new(),
            labels: given,
            sent: vec![opening],
            taught: Vec::new(),
            withheld,
            cells,
        })
    }

    /// Takes in the peer's turn. From the second on, that includes fitting the map.
    pub fn hear(&mut self, theirs: &Statistics) -> Result<()> {
        let (points, round) = (self.labeller.points(), self.sent.len() - 1);
        if round == 0 {
            self.taught = theirs.means.iter().map(|mean| mean.class).filter(|&class| !self.withheld[class]).collect();
            self.lesson.unrelated = is_unrelated(&self.sent[0], &theirs.means, &points.subspace);
        }
        let theirs = if self.lesson.unrelated { &Statistics::default() } else { theirs };
        // A mean of a class that the peer did not label mostly echoes this site's own, so it teaches nothing.
        for mean in theirs.means.iter().filter(|mean| self.taught.binary_search(&mean.class).is_ok()) {
            let row = self.lesson.peer_means.row_mut(mean.class);
            row.copy_from_slice(&mean.mean);
            vector::normalise(row);
        }
        if round == 0 {
            return Ok(());
        }
        let probes: Vec<Probe> =
            theirs.distances.iter().filter_map(|&(class, distance)| self.probe(class, distance)).collect();
        self.lesson.probes.extend(probes);
        let exchanged = Exchanged { mine: &self.sent[round], theirs: &theirs.means, distances: &theirs.distances };
        let (map, losses) = fit(points, &self.labels, &self.clusters, exchanged, &self.settings)?;
        self.lesson.map = map;
        self.lesson.losses.push(losses);
        Ok(())
    }

    /// Pseudo-labels the cells, and answers the peer's turn.
    pub fn answer(&mut self, theirs: &Statistics) -> Result<Statistics> {
        let (inference, given) = (self.labeller.label(&self.lesson)?, &self.labeller.points().given);
        self.labels = if self.settings.no_entropy_filter {
            inference.beliefs.iter().zip(given).map(|(belief, given)| given.or(Some(belief.best().label))).collect()
        } else {
            confident(&inference.beliefs, given)
        };
        self.clusters = inference.clusters;

        let is_unknown = |&cell: &usize| given[cell].unwrap_or(inference.beliefs[cell].best().label) == Label::Unknown;
        let unknown = self.cells.select((0..given.len()).filter(is_unknown));
        let asked = if self.settings.no_distances { &[] } else { &theirs.means[..] };
        let nearest =
            Neighbours::closest(&Matrix::from_rows(self.cells.cols(), asked.iter().map(|mean| &mean.mean)), &unknown);
        let distances =
            asked.iter().zip(nearest).filter_map(|(mean, nearest)| Some((mean.class, nearest?.1.sqrt()))).collect();
        let means = class_means(&self.cells, &self.sizes, &self.labels);
        self.sent.push(means.clone());
        Ok(Statistics { means, distances })
    }

    /// What has been learned so far.
    pub fn lesson(&self) -> &Lesson {
        &self.lesson
    }

    /// What the peer's `distance` says about the mean of `class` that this site sent the round before.
    fn probe(&self, class: usize, distance: f32) -> Option<Probe> {
        let find = |round: usize| {
            self.sent[round].binary_search_by_key(&class, |mean| mean.class).ok().map(|i| &self.sent[round][i])
        };
        let mut direction = find(self.sent.len() - 2).filter(|_| find(0).is_none())?.mean.clone();
        // The peer's cell has unit length, so its distance gives its cosine.
        let length = vector::norm(&direction).max(1e-3);
        let to_unknown = ((1.0 + length * length - distance * distance) / (2.0 * length)).clamp(-1.0, 1.0);
        vector::normalise(&mut direction);
        let doubt = to_unknown - vector::dot(&direction, self.lesson.peer_means.row(class));
        Some(Probe { class, direction, doubt })
    }
}
