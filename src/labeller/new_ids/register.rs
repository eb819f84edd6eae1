//! Joins every camera's templates into individuals, in a way that does not depend on which camera does it.

use std::collections::{BTreeMap, BTreeSet};

use super::proposals::{is_one_to_one, proposed_id};
use super::traces::Trace;
use crate::labeller::Teaching;
use crate::names::Key;

/// The chance at which two tracks of one camera are taken for one individual, through a third that is like both.
const SURE: f32 = 0.8;

/// Templates that are taken for one individual.
#[derive(Clone)]
pub(super) struct Individual {
    /// The label that a person gave it, or else the first of its proposed ids.
    pub name: String,
    pub is_labelled: bool,
    /// The cameras that have a template of it.
    pub cameras: BTreeSet<usize>,
}

/// Which individual each template is of.
pub(super) struct Register {
    places: BTreeMap<Key, usize>,
    /// For each place, one of the same individual that is nearer to where that is kept.
    parents: Vec<usize>,
    individuals: Vec<Individual>,
    /// The cameras that see nobody twice.
    one_to_one: BTreeSet<usize>,
}

/// The pairs of templates that some track's best guess joins, with their chances, likeliest first. Where each of two
/// tracks was looked for at the other's camera, both guesses count alike.
fn links<'a>(traces: &[&'a Trace]) -> Vec<([&'a Key; 2], f32)> {
    let mut chances = BTreeMap::<[&Key; 2], f32>::new();
    for trace in traces {
        for (other, chance) in &trace.guesses {
            if let Some(other) = other {
                let held = chances.entry([&trace.track, other]).or_default();
                *held = held.max(*chance);
            }
        }
    }
    let proposed: BTreeSet<&Key> = traces.iter().map(|trace| &trace.track).collect();
    let mut links = BTreeMap::new();
    for Trace {
        track,
        guesses,
        same_as,
    } in traces
    {
        links.extend(same_as.iter().map(|other| ([track, other], 1.0)));
        let Some((Some(other), _)) = guesses.first() else {
            continue;
        };
        let there = chances[&[track, other]];
        let back = chances.get(&[other, track]).copied().unwrap_or(0.0);
        let chance = if proposed.contains(other) {
            (there + back) / 2.0
        } else {
            there
        };
        links.insert([track.min(other), track.max(other)], chance);
    }
    let mut links: Vec<_> = links.into_iter().collect();
    links.sort_by(|one, other| other.1.total_cmp(&one.1));
    links
}

impl Register {
    pub(super) fn new(cameras: &[Teaching], traces: &[&Trace]) -> Self {
        let mut register = Self {
            places: BTreeMap::new(),
            parents: Vec::new(),
            individuals: Vec::new(),
            one_to_one: (0..cameras.len())
                .filter(|&camera| is_one_to_one(&cameras[camera]))
                .collect(),
        };
        for (camera, teaching) in cameras.iter().enumerate() {
            teaching
                .taught()
                .for_each(|name| register.enter(name, camera));
        }
        for (ends, chance) in links(traces) {
            register.join(ends, chance);
        }
        register
    }

    fn enter(&mut self, name: &str, camera: usize) {
        let next = self.individuals.len();
        let place = *self.places.entry(Key::of(name)).or_insert(next);
        if place == next {
            let id = proposed_id(name);
            self.parents.push(place);
            self.individuals.push(Individual {
                name: id.unwrap_or(name).to_owned(),
                is_labelled: id.is_none(),
                cameras: BTreeSet::new(),
            });
        }
        self.individuals[place].cameras.insert(camera);
    }

    fn root(&self, template: &Key) -> usize {
        let mut place = self.places[template];
        while self.parents[place] != place {
            place = self.parents[place];
        }
        place
    }

    /// Takes two templates for one individual, unless a person or a camera has said otherwise.
    fn join(&mut self, ends: [&Key; 2], chance: f32) {
        let mut roots = ends.map(|end| self.root(end));
        // The first gives the name.
        roots.sort_by_key(|&root| {
            (
                !self.individuals[root].is_labelled,
                &self.individuals[root].name,
            )
        });
        let [kept, joined] = roots.map(|root| &self.individuals[root]);
        let mut seen_twice = kept.cameras.intersection(&joined.cameras);
        let is_barred = seen_twice.any(|camera| chance < SURE || self.one_to_one.contains(camera));
        if roots[0] == roots[1] || joined.is_labelled || is_barred {
            return;
        }
        let cameras = joined.cameras.clone();
        self.individuals[roots[0]].cameras.extend(cameras);
        self.parents[roots[1]] = roots[0];
    }

    /// Whom the `template` is of.
    pub(super) fn individual(&self, template: &Key) -> &Individual {
        &self.individuals[self.root(template)]
    }
}
