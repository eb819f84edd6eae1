//! One site's half of CDA's loop: pseudo-label the cells, tell the peer their means, fit the map.

use crate::Result;
use crate::cda::mapping::{Exchanged, Fitted, Guessed, fit};
use crate::cda::{
    ClassMean, Guess, RANK, Settings, Statistics, class_means, confident, unknown_distances,
};
use crate::labeller::{Grain, Guidance, Labeller, Points, Probe, is_unrelated};
use crate::math::{Matrix, Subspace, vector};
use crate::names::Label;
use crate::privacy::CellTable;

/// Learns from a cell table and the peer's statistics, and from nothing else.
pub(crate) struct Learner {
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
    unrelated: bool,
    guidance: Guidance,
}

/// Each cell's direction from the mean of all the rows in cells.
fn directions(table: &CellTable) -> Matrix {
    let total: f32 = table.sizes().iter().map(|&size| size as f32).sum();
    let shares = Matrix::from_fn(table.sizes().len(), 1, |cell, _| {
        table.sizes()[cell] as f32 / total
    });
    table
        .means()
        .clone()
        .directions_from(shares.weighted_sums(table.means()).values())
}

impl Learner {
    /// A site's first turn: the means of its labelled cells, with classes numbered as in its table.
    pub(crate) fn opening(table: &CellTable) -> Statistics {
        Statistics {
            means: class_means(&directions(table), table.sizes(), table.labels()),
            distances: Vec::new(),
        }
    }

    /// Starts on the two sites' classes, among which the table's own are at `positions`. The site never takes
    /// a cell for one that is `withheld`, and so answers for it as for any class that it does not have.
    pub(crate) fn new(
        table: &CellTable,
        positions: &[usize],
        withheld: Vec<bool>,
        settings: &Settings,
    ) -> Result<Self> {
        let classes = withheld.len();
        let all: Vec<Option<Label>> = table
            .labels()
            .iter()
            .map(|label| label.map(|label| label.renumbered(|own| positions[own])))
            .collect();
        let cells = directions(table);
        let sizes = table.sizes();
        let opening = class_means(&cells, sizes, &all);
        // Only cells of one row come in such numbers. Labelled ones go first.
        let mut kept: Vec<usize> = (0..all.len()).collect();
        kept.sort_by_key(|&cell| all[cell].is_none());
        kept.truncate(Labeller::capacity(classes, settings));
        kept.sort_unstable();
        let cells = cells.select(kept.iter().copied());
        let given: Vec<Option<Label>> = kept.iter().map(|&cell| all[cell]).collect();
        let (subspace, coordinates) = Subspace::fit(&cells, RANK)?;
        let tracks = (0..kept.len() as u32).collect();
        let points = Points {
            subspace,
            coordinates,
            given: given.clone(),
            tracks,
            grain: Grain::Cells,
        };
        Ok(Self {
            unrelated: false,
            guidance: Guidance::none(classes, cells.cols()),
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
    pub(crate) fn hear(&mut self, theirs: &Statistics) -> Result<()> {
        let points = self.labeller.points();
        let round = self.sent.len() - 1;
        if round == 0 {
            self.taught = theirs
                .means
                .iter()
                .map(|mean| mean.class)
                .filter(|&class| !self.withheld[class])
                .collect();
            self.unrelated = is_unrelated(&self.sent[0], &theirs.means, &points.subspace);
        }
        let theirs = if self.unrelated {
            &Statistics::default()
        } else {
            theirs
        };
        // A mean of a class that the peer did not label mostly echoes this site's own, so it teaches nothing.
        for mean in theirs
            .means
            .iter()
            .filter(|mean| self.taught.binary_search(&mean.class).is_ok())
        {
            let row = self.guidance.peer_means.row_mut(mean.class);
            row.copy_from_slice(&mean.mean);
            vector::normalise(row);
        }
        if round == 0 {
            return Ok(());
        }
        let probes: Vec<Probe> = theirs
            .distances
            .iter()
            .filter_map(|&(class, distance)| self.probe(class, distance))
            .collect();
        self.guidance.probes.extend(probes);
        let exchanged = Exchanged {
            mine: &self.sent[round],
            theirs: &theirs.means,
            distances: &theirs.distances,
        };
        let guessed = Guessed {
            subspace: &points.subspace,
            coordinates: &points.coordinates,
            labels: &self.labels,
            clusters: &self.clusters,
        };
        let Fitted { map, losses } = fit(&guessed, &exchanged, &self.settings)?;
        self.guidance.map = map;
        self.guidance.losses.push(losses);
        Ok(())
    }

    /// Pseudo-labels the cells, and answers the peer's turn.
    pub(crate) fn answer(&mut self, theirs: &Statistics) -> Result<Statistics> {
        let inference = self.labeller.label(&self.guidance)?;
        let given = &self.labeller.points().given;
        let guesses: Vec<Guess> = inference
            .beliefs
            .iter()
            .map(|belief| Guess {
                label: belief.best().label,
                entropy: belief.entropy(),
            })
            .collect();
        let likeliest: Vec<Option<Label>> = guesses
            .iter()
            .zip(given)
            .map(|(guess, given)| given.or(Some(guess.label)))
            .collect();
        let unknown = self
            .cells
            .select((0..given.len()).filter(|&cell| likeliest[cell] == Some(Label::Unknown)));
        let asked = if self.settings.no_distances {
            &[]
        } else {
            &theirs.means[..]
        };
        let distances = unknown_distances(asked, &unknown);

        self.labels = if self.settings.no_entropy_filter {
            likeliest
        } else {
            confident(&guesses, given)
        };
        self.clusters = inference.clusters;
        let means = class_means(&self.cells, &self.sizes, &self.labels);
        self.sent.push(means.clone());
        Ok(Statistics { means, distances })
    }

    /// What has been learned, unless the peer's means looked unrelated to this site's cells.
    pub(crate) fn into_guidance(self) -> Option<Guidance> {
        (!self.unrelated).then_some(self.guidance)
    }

    /// What the peer's `distance` says about the mean of `class` that this site sent the round before.
    fn probe(&self, class: usize, distance: f32) -> Option<Probe> {
        let find = |round: usize| {
            self.sent[round]
                .binary_search_by_key(&class, |mean| mean.class)
                .ok()
                .map(|i| &self.sent[round][i])
        };
        // A class that was labelled here is no guess, and one that the peer did not label has nothing to compare.
        if find(0).is_some() || !self.guidance.has_mean(class) {
            return None;
        }
        let mut direction = find(self.sent.len() - 2)?.mean.clone();
        // The peer's cell has unit length, so its distance gives its cosine.
        let length = vector::norm(&direction).max(1e-3);
        let to_unknown =
            ((1.0 + length * length - distance * distance) / (2.0 * length)).clamp(-1.0, 1.0);
        vector::normalise(&mut direction);
        let doubt = to_unknown - vector::dot(&direction, self.guidance.peer_means.row(class));
        Some(Probe {
            class,
            direction,
            doubt,
        })
    }
}
