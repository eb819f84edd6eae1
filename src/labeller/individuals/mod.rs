//! Matches individuals across cameras, where a class may have a single point.
//!
//! Points that are surely one individual are joined into `tracks`. Each track is then scored against every
//! individual's templates by a likelihood ratio, whose `calibration` rests on the individuals that both sides labelled.

mod calibration;
mod tracks;

use self::calibration::{Genuine, Impostors, Views};
use self::tracks::{Edge, Tracks};
use super::guidance::Hints;
use super::{Belief, Inference, Points};
use crate::Result;
use crate::math::{Matrix, Neighbours, vector};
use crate::names::Label;

/// Templates that are scored for each track.
const SHORTLIST: usize = 8;
/// The share of tracks that, before any evidence, belong to nobody labelled.
const STRANGERS: f32 = 0.1;
/// The chance that a given label is right.
const GIVEN: f32 = 0.96;

pub(super) struct Identifier {
    plain: Matrix,
    edges: Vec<Edge>,
}

/// The tracks and templates, under the metric between the cameras.
struct Gallery {
    centres: Matrix,
    /// The tracks that have a given label, and their centres.
    labelled: Vec<usize>,
    mine: Matrix,
    /// The peers' individuals, and their templates.
    peer_classes: Vec<usize>,
    theirs: Matrix,
}

impl Gallery {
    fn new(tracks: &Tracks, peer_classes: Vec<usize>, templates: &Matrix, metric: &Matrix) -> Self {
        let centres = tracks.sums.dots(metric).normalised();
        let labelled: Vec<usize> = (0..centres.rows())
            .filter(|&track| tracks.labels[track].is_some())
            .collect();
        let mine = centres.select(labelled.iter().copied());
        Self {
            centres,
            labelled,
            mine,
            peer_classes,
            theirs: templates.dots(metric).normalised(),
        }
    }

    /// For each track, its nearest templates' labels, each with its likelihood ratio.
    fn ratios(
        &self,
        tracks: &Tracks,
        views: &Views,
        threshold: f32,
    ) -> Result<Vec<Vec<(Label, f32)>>> {
        let across = Impostors::between(&self.centres, &self.theirs);
        let within = Impostors::between(&self.centres, &self.mine);
        let mut matches = views.held_out_similarities()?;
        // With hardly a known pair, each template's best match stands in for one.
        if matches.len() < 3 {
            let best = Neighbours::among(&self.theirs, &self.centres, 1).0;
            matches.extend(best.iter().flatten().map(|best| best.similarity));
        }
        let matches: Vec<f32> = matches
            .into_iter()
            .map(|similarity| across.z(similarity))
            .collect();
        let genuine = Genuine::fit(&matches, within.z(threshold));

        let near_theirs = Neighbours::among(&self.centres, &self.theirs, SHORTLIST).0;
        let near_mine = Neighbours::search(&self.centres, &self.mine, SHORTLIST, |track, other| {
            track != self.labelled[other]
        })
        .0;
        let mut all = vec![Vec::new(); self.centres.rows()];
        for (track, ratios) in all.iter_mut().enumerate() {
            for near in &near_theirs[track] {
                let label = Label::Class(self.peer_classes[near.index]);
                ratios.push((label, genuine.ratio(across.z(near.similarity))));
            }
            for near in &near_mine[track] {
                let label = tracks.labels[self.labelled[near.index]];
                ratios.extend(label.map(|label| (label, genuine.ratio(within.z(near.similarity)))));
            }
        }
        Ok(all)
    }
}

/// Each track's belief, from its likelihood `ratios` and whether each individual is labelled here.
fn beliefs(
    tracks: &Tracks,
    ratios: Vec<Vec<(Label, f32)>>,
    is_labelled_here: &[bool],
) -> Vec<Belief> {
    let count = tracks.labels.len() as f32;
    let tracks_each = (count * (1.0 - STRANGERS) / is_labelled_here.len().max(1) as f32).max(1.02);
    let mut beliefs = Vec::new();
    for (ratios, given) in ratios.into_iter().zip(&tracks.labels) {
        let weights = ratios.into_iter().map(|(label, ratio)| {
            // With one track to an individual, someone who is labelled here is unlikely to be any other track too.
            let is_taken = label.class().is_none_or(|class| is_labelled_here[class]);
            (
                label,
                ratio
                    * if is_taken {
                        tracks_each - 1.0
                    } else {
                        tracks_each
                    },
            )
        });
        let by_others = Belief::from_weights(weights.chain([(Label::Unknown, STRANGERS * count)]));
        beliefs.push(match *given {
            Some(label) => {
                Belief::from_weights(by_others.weighted(1.0 - GIVEN).chain([(label, GIVEN)]))
            }
            None => by_others,
        });
    }
    beliefs
}

impl Identifier {
    pub(crate) fn new(points: &Points) -> Self {
        let plain = points.subspace.balanced(points.coordinates.clone());
        Self {
            edges: tracks::edges(&plain),
            plain,
        }
    }

    /// A similarity that two different individuals hardly ever reach, judged by those with labels.
    fn same_individual(&self, given: &[Option<Label>], templates: &Matrix) -> f32 {
        let labelled: Vec<usize> = (0..given.len())
            .filter(|&point| given[point].is_some())
            .take(4000)
            .collect();
        let points = self.plain.select(labelled.iter().copied());
        let mut near = Neighbours::search(&points, &points, 1, |a, b| {
            given[labelled[a]] != given[labelled[b]]
        })
        .0;
        if labelled.len() < 6 {
            near.extend(Neighbours::within(templates, 1).0);
        }
        vector::quantile(near.iter().flatten().map(|other| other.similarity), 0.99)
            .unwrap_or(0.8)
            .max(0.3)
    }

    pub(crate) fn label(&self, points: &Points, hints: &Hints) -> Result<Inference> {
        let classes = hints.has_mean.len();
        let peer_classes: Vec<usize> = hints.taught().collect();
        let templates = hints.means.select(peer_classes.iter().copied());
        let threshold = self.same_individual(&points.given, &templates);
        let tracks = Tracks::find(points, &self.plain, &self.edges, threshold);

        let mut is_labelled_here = vec![false; classes];
        for class in tracks
            .labels
            .iter()
            .flatten()
            .filter_map(|label| label.class())
        {
            is_labelled_here[class] = true;
        }
        let shared: Vec<usize> = hints
            .taught()
            .filter(|&class| is_labelled_here[class])
            .collect();
        let views = Views {
            mine: tracks
                .sums_by_class(classes)
                .select(shared.iter().copied())
                .normalised(),
            theirs: hints.means.select(shared),
        };
        let gallery = Gallery::new(&tracks, peer_classes, &templates, &views.metric()?);
        let beliefs = beliefs(
            &tracks,
            gallery.ratios(&tracks, &views, threshold)?,
            &is_labelled_here,
        );
        Ok(Inference {
            beliefs: tracks
                .of_point
                .iter()
                .map(|&track| beliefs[track].clone())
                .collect(),
            clusters: tracks.of_point,
            smoothed: self.plain.clone(),
            floor: 0.7 * threshold,
        })
    }
}
