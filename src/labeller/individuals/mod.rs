//! Matches individuals across cameras, where a class may have a single point.
//!
//! Points that are surely one individual are joined into `tracks`. Each track is then scored against every
//! individual's templates by a likelihood ratio, whose `calibration` rests on the individuals that both sides labelled.
//! `matching` has the tracks compete.

mod calibration;
mod matching;
mod tracks;

use std::collections::HashSet;

use self::calibration::{Genuine, Impostors, Ratios, Views, look_alike, tail_scale};
use self::matching::Prospects;
use self::tracks::Tracks;
use super::classify::Placement;
use super::{Belief, Inference, Problem};
use crate::Result;
use crate::math::{Matrix, Neighbour, Neighbours, vector};
use crate::names::Label;

/// Templates that are scored for each track.
const SHORTLIST: usize = 12;
/// Among fewer templates than this, the nearest are no tail of a distribution.
const MANY_TEMPLATES: usize = 4 * SHORTLIST;
/// With fewer tracks for each individual, a track's neighbours are mostly other individuals.
const PICTURES_EACH: usize = 3;
/// The chance that a given label is right.
const GIVEN: f32 = 0.96;
/// The labelled points that show how alike two individuals can be.
pub(super) const FEWEST_TO_JUDGE: usize = 6;
/// With less to go by, points that are this similar are one individual.
const SURELY_ONE: f32 = 0.8;
/// The rank of a neighbour that is seldom another picture of the same individual.
const DISTANT: usize = 24;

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

    /// What true matches look like, by the individuals that both sides labelled.
    fn genuine(&self, views: &Views, threshold: f32, strangers: f32) -> Result<Genuine> {
        let across = Impostors::between(&self.centres, &self.theirs);
        let mut matches = views.held_out_similarities()?;
        if matches.len() < 3 && self.theirs.rows() >= MANY_TEMPLATES {
            let z = across.z_of(&Neighbours::among(&self.centres, &self.theirs, SHORTLIST).0);
            return Ok(Genuine::likeliest(&z, self.theirs.rows(), strangers));
        }
        // With hardly a known pair and few templates, each template's best match stands in for one.
        if matches.len() < 3 {
            let best = Neighbours::among(&self.theirs, &self.centres, 1).0;
            matches.extend(best.iter().flatten().map(|best| best.similarity));
        }
        let matches: Vec<f32> = matches
            .into_iter()
            .map(|similarity| across.z(similarity))
            .collect();
        Ok(Genuine::fit(
            &matches,
            Impostors::between(&self.centres, &self.mine).z(threshold),
        ))
    }

    /// For each track, the nearest of `templates` that are `allowed`, and their likelihood ratios.
    fn ratios(
        &self,
        templates: &Matrix,
        genuine: &Genuine,
        allowed: impl Fn(usize, usize) -> bool + Sync,
    ) -> Vec<(Vec<Neighbour>, Ratios)> {
        let impostors = Impostors::between(&self.centres, templates);
        let near = Neighbours::search(&self.centres, templates, SHORTLIST, allowed).0;
        let z = impostors.z_of(&near);
        let tail = (templates.rows() >= MANY_TEMPLATES).then(|| tail_scale(&z));
        near.into_iter()
            .zip(z.iter().map(|z| genuine.ratios(z, templates.rows(), tail)))
            .collect()
    }

    /// What each track may be. `again` is the weight of an individual who is labelled here, and `unknown` that of nobody.
    fn options(
        &self,
        tracks: &Tracks,
        genuine: &Genuine,
        is_labelled_here: &[bool],
        again: f32,
        unknown: f32,
    ) -> Vec<Prospects> {
        let free = vector::mean(
            self.peer_classes
                .iter()
                .map(|&class| if is_labelled_here[class] { again } else { 1.0 }),
        );
        let theirs = self.ratios(&self.theirs, genuine, |_, _| true);
        let mine = self.ratios(&self.mine, genuine, |track, other| {
            track != self.labelled[other]
        });
        let options =
            theirs
                .into_iter()
                .zip(mine)
                .map(|((near_theirs, theirs), (near_mine, mine))| {
                    let individuals = near_theirs
                        .iter()
                        .map(|near| self.peer_classes[near.index])
                        .zip(theirs.near)
                        .collect();
                    let mut options = Prospects {
                        individuals,
                        unknown,
                        others: free * theirs.rest + again * mine.rest,
                    };
                    for (near, ratio) in near_mine.iter().zip(mine.near) {
                        match tracks.labels[self.labelled[near.index]].and_then(Label::class) {
                            Some(class) => options.individuals.push((class, ratio)),
                            None if unknown > 0.0 => options.unknown += again * ratio,
                            None => {}
                        }
                    }
                    options
                });
        options.collect()
    }
}

/// Each track's belief.
fn beliefs(
    problem: &Problem,
    tracks: &Tracks,
    gallery: &Gallery,
    genuine: &Genuine,
    is_labelled_here: Vec<bool>,
) -> Vec<Belief> {
    let count = tracks.labels.len() as f32;
    let tracks_each = (count * (1.0 - problem.strangers) / problem.classes as f32).max(1.02);
    // With one track to an individual, someone who is one track is unlikely to be another too.
    let again = if problem.tracks_are_distinct {
        1e-6
    } else {
        1.0 - 1.0 / tracks_each
    };
    let unknown = if problem.may_be_unknown {
        problem.strangers * count / tracks_each
    } else {
        0.0
    };
    let options = gallery.options(tracks, genuine, &is_labelled_here, again, unknown);
    let (open, given): (Vec<usize>, Vec<usize>) =
        (0..options.len()).partition(|&track| tracks.labels[track].is_none());
    let of = |tracks: &[usize]| {
        tracks
            .iter()
            .map(|&track| options[track].clone())
            .collect::<Vec<_>>()
    };

    // Where there are tracks enough for everybody, an individual who has none yet is the likelier for it.
    let free = is_labelled_here
        .iter()
        .filter(|&&is_taken| !is_taken)
        .count()
        .max(1) as f32;
    let present = (open.len() as f32 / free).min(1.0) * (1.0 - problem.strangers);
    let first = 1.0 / (1.0 - present * (1.0 - again));
    let mut matched = matching::beliefs(&of(&open), &is_labelled_here, first, again);
    // A labelled track competes with none: this is only what the templates would make of it.
    let checked = matching::beliefs(&of(&given), &vec![false; problem.classes], 1.0, 1.0);
    if problem.tracks_are_distinct {
        matching::make_distinct(&mut matched, is_labelled_here, problem.may_be_unknown);
    }
    let mut beliefs = vec![Belief::from_ranked([]); options.len()];
    for (track, belief) in open
        .into_iter()
        .zip(matched)
        .chain(given.into_iter().zip(checked))
    {
        beliefs[track] = match tracks.labels[track] {
            Some(label) => {
                Belief::from_weights(belief.weighted(1.0 - GIVEN).chain([(label, GIVEN)]))
            }
            None => belief,
        };
    }
    beliefs
}

/// A similarity that two different individuals hardly ever reach, judged by those with labels.
fn same_individual(problem: &Problem, templates: &Matrix) -> f32 {
    let given = &problem.given;
    let labelled: Vec<usize> = (0..given.len())
        .filter(|&point| given[point].is_some())
        .take(4000)
        .collect();
    let points = problem.points.select(labelled.iter().copied());
    let mut near = Neighbours::search(&points, &points, 1, |a, b| {
        given[labelled[a]] != given[labelled[b]]
    })
    .0;
    if labelled.len() < FEWEST_TO_JUDGE {
        near.extend(Neighbours::within(templates, 1).0);
    }
    let seen = vector::quantile(near.iter().flatten().map(|other| other.similarity), 0.99)
        .unwrap_or(SURELY_ONE);
    // A point has more chances of a look-alike among all the points than among the labelled ones.
    let different = if labelled.len() < FEWEST_TO_JUDGE {
        templates
    } else {
        &points
    };
    let expected = look_alike(different, problem.points.rows(), |a, b| {
        labelled.len() < FEWEST_TO_JUDGE || given[labelled[a]] != given[labelled[b]]
    });
    seen.max(expected).max(0.3)
}

/// The same where hardly any has a label. Nearly any two points are different individuals, and so mostly are a point and
/// a distant neighbour. Real look-alikes come in crowds, such as all white vans, which only the second measure sees.
fn same_without_labels(points: &Matrix) -> f32 {
    let probes = points.select(0..points.rows().min(1000));
    let near = Neighbours::among(&probes, points, DISTANT).0;
    let distant = near.iter().filter_map(|near| Some(near.last()?.similarity));
    let crowded = vector::quantile(distant, 0.99)
        .unwrap_or(1.0)
        .clamp(0.0, 0.99);
    // Among normal numbers, a look-alike that is rare enough lies a little over twice as far out as such a neighbour.
    let in_crowds = (2.2 * crowded.atanh()).tanh();
    in_crowds
        .max(look_alike(points, points.rows(), |_, _| true))
        .clamp(0.3, SURELY_ONE)
}

/// A number for each point that is equal for those of one individual, by this site's points alone.
pub(super) fn tracks(problem: &Problem) -> Vec<usize> {
    let points = &problem.points;
    let threshold = if problem.labelled().count() < FEWEST_TO_JUDGE {
        same_without_labels(points)
    } else {
        // That joins one point in a hundred to a look-alike, which a later match could not undo as it could a split.
        let usual = same_individual(problem, &Matrix::zeros(0, points.cols()));
        usual + 0.15 * (1.0 - usual)
    };
    Tracks::find(problem, threshold).of_point
}

/// Whether the individuals are each seen many times over, so that they form clusters as classes do.
fn are_clusters(problem: &Problem, tracks: &Tracks) -> bool {
    let stated = problem.tracks.iter().collect::<HashSet<_>>().len();
    stated >= PICTURES_EACH * problem.classes && 2 * stated >= 3 * tracks.labels.len()
}

/// What the points are, unless they had better be classified.
pub(super) fn identify(problem: &Problem, peers: Placement) -> Result<Option<Inference>> {
    let classes = problem.classes;
    let peer_classes = peers.taught();
    let templates = peers.shifted.select(peer_classes.iter().copied());
    let threshold = same_individual(problem, &templates);
    let tracks = Tracks::find(problem, threshold);
    if are_clusters(problem, &tracks) {
        return Ok(None);
    }

    let mut is_labelled_here = vec![false; classes];
    for class in tracks
        .labels
        .iter()
        .flatten()
        .filter_map(|label| label.class())
    {
        is_labelled_here[class] = true;
    }
    let shared: Vec<usize> = peer_classes
        .iter()
        .copied()
        .filter(|&class| is_labelled_here[class])
        .collect();
    let views = Views {
        mine: tracks
            .sums_by_class(classes)
            .select(shared.iter().copied())
            .normalised(),
        theirs: peers.shifted.select(shared),
    };
    let gallery = Gallery::new(&tracks, peer_classes, &templates, &views.metric()?);
    let beliefs = beliefs(
        problem,
        &tracks,
        &gallery,
        &gallery.genuine(&views, threshold, problem.strangers)?,
        is_labelled_here,
    );
    let beliefs: Vec<Belief> = tracks
        .of_point
        .iter()
        .map(|&track| beliefs[track].clone())
        .collect();
    Ok(Some(Inference {
        floor: 0.7 * threshold,
        tracks: Some(tracks.of_point),
        ..Inference::plain(problem, beliefs, peers)
    }))
}
