//! Ids for the individuals that nobody labelled, which are the same at every camera.
//!
//! Each camera sends a template of each unlabelled track, under an id that is one of its `proposals`. Then it holds what all
//! have sent, as each of the others does. From that alone it works out the `traces` between every two cameras and
//! joins them in a `register`, so that all come to the same ids with no further message.

mod proposals;
mod register;
mod traces;

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;

pub(super) use self::proposals::without_proposals;
pub(crate) use self::proposals::{Proposals, is_proposal};
use self::register::{Individual, Register};
use self::traces::{Camera, Trace};
use super::{Belief, Candidate, Choice, ClassInfo, Labelling, Rows, Teaching, Told, review};
use crate::Result;
use crate::cda::Method;
use crate::names::{Key, Label};
use crate::progress::Progress;

/// This site's number among the cameras.
const HERE: usize = 0;

/// What one camera made of its tracks, beside one other or none.
struct Lookup {
    camera: usize,
    other: Option<usize>,
    traces: Vec<Trace>,
}

/// A peer's first means. Its later ones rest on what this site told it, which the other peers do not know.
fn templates(teaching: &Teaching) -> Teaching {
    let template = |told: &Told| {
        let (mean, rows) = told.labelled.clone()?;
        Some(Told {
            mean,
            rows,
            probe: None,
            ..told.clone()
        })
    };
    Teaching {
        schema: teaching.schema.clone(),
        centre: teaching.centre.clone(),
        classes: teaching.classes.iter().filter_map(template).collect(),
    }
}

fn search_all(cameras: &[Teaching], method: &Method) -> Result<Vec<Lookup>> {
    let searches = (0..cameras.len()).into_par_iter().map(|camera| {
        let Some(searcher) = Camera::new(&cameras[camera])? else {
            return Ok(Vec::new());
        };
        let others = (0..cameras.len()).filter(|&other| other != camera);
        let alone = (cameras.len() == 1).then_some(None);
        let search = |other: Option<usize>| {
            Ok(Lookup {
                camera,
                other,
                traces: searcher.traces(other.map(|other| &cameras[other]), method)?,
            })
        };
        others.map(Some).chain(alone).map(search).collect()
    });
    let searches: Vec<Vec<Lookup>> = searches.collect::<Result<_>>()?;
    Ok(searches.into_iter().flatten().collect())
}

/// The belief about each of this site's proposed tracks, which puts the register's choice first.
fn beliefs<'a>(
    searches: &'a [Lookup],
    register: &Register,
    labelling: &Labelling,
) -> HashMap<&'a Key, Belief> {
    let numbers = ClassInfo::numbers(&labelling.classes);
    let label = |individual: &Individual| {
        numbers
            .get(&Key::of(&individual.name))
            .map(|&class| Label::Class(class))
    };
    let own: Vec<&Lookup> = searches
        .iter()
        .filter(|search| search.camera == HERE)
        .collect();
    let mut votes = HashMap::<&Key, BTreeMap<Label, f32>>::new();
    for search in &own {
        for Trace { track, guesses, .. } in &search.traces {
            let chosen = register.individual(track);
            let is_there = search
                .other
                .is_some_and(|other| chosen.cameras.contains(&other));
            let votes = votes.entry(track).or_default();
            for (guess, chance) in guesses {
                // That the other camera never saw it speaks for the choice, unless the choice is that it did.
                let individual = match guess {
                    Some(template) => register.individual(template),
                    None if !is_there => chosen,
                    None => continue,
                };
                if let Some(label) = label(individual) {
                    *votes.entry(label).or_default() += chance / own.len() as f32;
                }
            }
        }
    }
    let belief = |(track, votes): (&'a Key, BTreeMap<Label, f32>)| {
        let chosen = label(register.individual(track)).unwrap_or(Label::Unknown);
        let score = votes.get(&chosen).map_or(0.0, |score| score.min(1.0));
        let mut others: Vec<Candidate> = (votes.into_iter())
            .filter(|&(label, _)| label != chosen)
            .map(|(label, score)| Candidate { label, score })
            .collect();
        others.sort_by(|one, other| other.score.total_cmp(&one.score));
        let ranked = [Candidate {
            label: chosen,
            score,
        }]
        .into_iter()
        .chain(others);
        (track, Belief::from_ranked(ranked.take(Belief::KEPT)))
    };
    votes.into_iter().map(belief).collect()
}

/// Labels `site`'s rows, with an id for every track.
pub(super) fn label(
    site: &Rows,
    teachings: &[&Teaching],
    choice: &Choice,
    progress: &dyn Progress,
) -> Result<Labelling> {
    let proposals = Proposals::new(site, choice)?;
    let mut cameras = vec![proposals.teaching(site)];
    cameras.extend(teachings.iter().map(|teaching| templates(teaching)));
    let searches = search_all(&cameras, choice.settings)?;
    let traces: Vec<&Trace> = searches.iter().flat_map(|search| &search.traces).collect();
    let register = Register::new(&cameras, &traces);
    let tracks: Vec<(Key, &[usize])> = (proposals.tracks.iter())
        .map(|(name, rows)| (Key::of(name), rows.as_slice()))
        .collect();

    // With the ids as labels, the usual way gives the classes and a model that knows them.
    let ids = tracks
        .iter()
        .map(|(track, rows)| (register.individual(track).name.as_str(), *rows));
    let companions = proposals
        .companions
        .iter()
        .map(|(name, rows)| (name.as_str(), rows.as_slice()));
    let named = Rows {
        vocabulary: site.vocabulary.with(ids.chain(companions)),
        ..site.clone()
    };
    let mut labelling = Labelling::from_sample(&named, teachings, choice, progress)?;

    let own: HashSet<&Key> = site
        .vocabulary
        .classes
        .iter()
        .map(|class| &class.key)
        .collect();
    for class in &mut labelling.classes {
        class.is_own = own.contains(&class.key);
    }
    for (judgement, teaching) in labelling.judgements.iter_mut().zip(teachings) {
        judgement.teaches |= !judgement.is_unrelated && teaching.taught().any(is_proposal);
    }
    let beliefs = beliefs(&searches, &register, &labelling);
    let mut shared = HashSet::new();
    for (track, rows) in &tracks {
        for &row in *rows {
            labelling.given[row] = None;
            labelling.beliefs[row] = beliefs[track].clone();
        }
        let individual = register.individual(track);
        if !individual.is_labelled && individual.cameras.len() > 1 {
            shared.insert(&individual.name);
        }
    }
    for &row in proposals.companions.values().flatten() {
        labelling.given[row] = None;
    }
    labelling.ids_shared = shared.len();

    let asked: Vec<u32> = tracks.iter().map(|(_, rows)| rows[0] as u32).collect();
    let groups = site.stated_tracks(true);
    let points = site.survey.points(&asked);
    labelling.review = review::order(
        &labelling.beliefs,
        &labelling.given,
        groups.as_deref(),
        &asked,
        &points,
    );
    Ok(labelling)
}
