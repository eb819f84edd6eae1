//! A peer's teaching in one site's frame.

use std::collections::{HashMap, HashSet};

use super::{Teaching, Told};
use crate::data::{Frame, Schema, Vocabulary};
use crate::math::{Matrix, vector};
use crate::names::{Key, unmarked};
use crate::{Result, codec};

/// One of a peer's means.
#[derive(Clone)]
pub(crate) struct Hint {
    pub name: String,
    pub key: Key,
    /// Its number among the site's classes, once those are settled.
    pub class: usize,
    /// Whether the peer labelled the class.
    pub is_taught: bool,
    /// From this site's centre, in all the features.
    pub offset: Vec<f32>,
    pub coordinates: Vec<f32>,
    /// The share of it that lies in this site's directions and its length, from the peer's centre and from this
    /// site's; the peer's rows behind it, as a share, and those of them that are labelled; and how little it moved from
    /// the mean of the labelled cells.
    pub traits: [f32; Self::TRAITS],
    /// The coordinates of this site's own mean that the peer answered, and the answer.
    pub probe: Option<(Vec<f32>, f32)>,
}

impl Hint {
    pub(super) const TRAITS: usize = 7;
}

/// All of one peer's means.
#[derive(Clone)]
pub(crate) struct View {
    pub hints: Vec<Hint>,
    /// The peer's centre, in all the features and in the frame's coordinates.
    pub centre_offset: Vec<f32>,
    pub centre: Vec<f32>,
    pub centre_distance: f32,
    /// Whether the peer has cells that it takes for unknown.
    pub has_unknown: bool,
    /// Orders views by what they say.
    pub fingerprint: u64,
}

/// The offsets of `means` from the centre of a `frame` whose features are `schema`.
fn offsets<'a>(
    teaching: &Teaching,
    means: impl Iterator<Item = &'a Vec<f32>>,
    frame: &Frame,
    schema: &Schema,
) -> Result<Matrix> {
    let dimension = teaching.schema.dimension;
    let means = Matrix::from_rows(dimension, means.map(|mean| &mean[..dimension]));
    match teaching.centre {
        Some(_) => frame.adopt_means(
            means,
            teaching.schema.scale,
            &schema.foreign(&teaching.schema),
        ),
        // A mean of unit directions is about as long as an offset in units of the radius.
        None => Ok(means),
    }
}

impl View {
    /// Where only one of the sites tells `a` from `A`, a name still matches the class here that is spelt the same.
    pub(super) fn match_exact_names(&mut self, vocabulary: &Vocabulary) {
        let own: HashMap<&str, &Key> = vocabulary
            .classes
            .iter()
            .map(|class| (unmarked(&class.shared_name), &class.key))
            .collect();
        for hint in &mut self.hints {
            hint.name = unmarked(&hint.name).to_owned();
            if let Some(&key) = own
                .get(&*hint.name)
                .filter(|key| key.is_exact() || hint.key.is_exact())
            {
                hint.key = key.clone();
            }
        }
        // Such a peer may also have echoed this site's class under the other key.
        let taught: HashSet<Key> = self
            .hints
            .iter()
            .filter(|hint| hint.is_taught)
            .map(|hint| hint.key.clone())
            .collect();
        self.hints
            .retain(|hint| hint.is_taught || !taught.contains(&hint.key));
    }

    /// `teaching` in a `frame` whose features are `schema`.
    pub(crate) fn new(teaching: &Teaching, frame: &Frame, schema: &Schema) -> Result<Self> {
        let classes = &teaching.classes;
        let means = offsets(
            teaching,
            classes.iter().map(|told| &told.mean),
            frame,
            schema,
        )?;
        let firsts = classes
            .iter()
            .map(|told| told.labelled.as_ref().map_or(&told.mean, |(mean, _)| mean));
        let firsts = offsets(teaching, firsts, frame, schema)?;
        let probes = classes
            .iter()
            .map(|told| told.probe.as_ref().map_or(&told.mean, |probe| &probe.mean));
        let probes = frame.coordinates(&offsets(teaching, probes, frame, schema)?);
        let mut centre = offsets(teaching, teaching.centre.iter(), frame, schema)?;
        if centre.rows() == 0 {
            centre = Matrix::zeros(1, means.cols());
        }

        let coordinates = frame.coordinates(&means);
        let centred = means.clone().less(centre.values());
        let firsts = firsts.less(centre.values());
        let [inside_centred, inside] =
            [&centred, &means].map(|offsets| frame.subspace.coordinates(offsets));
        let usual_rows = vector::mean(classes.iter().map(|told| told.rows as f32)).max(1.0);
        let hint = |(place, told): (usize, &Told)| {
            let [from_theirs, from_mine] =
                [&centred, &means].map(|offsets| vector::norm(offsets.row(place)) + 1e-6);
            let labelled_rows = told.labelled.as_ref().map_or(0, |&(_, rows)| rows);
            Hint {
                name: told.name.clone(),
                key: Key::of(&told.name),
                class: 0,
                is_taught: told.labelled.is_some(),
                offset: means.row(place).to_vec(),
                coordinates: coordinates.row(place).to_vec(),
                traits: [
                    vector::norm(inside_centred.row(place)) / from_theirs,
                    vector::norm(inside.row(place)) / from_mine,
                    from_theirs.ln_1p(),
                    from_mine.ln_1p(),
                    (told.rows as f32 / usual_rows + 0.05).ln(),
                    (labelled_rows as f32 / told.rows.max(1) as f32).min(2.0),
                    vector::cosine(centred.row(place), firsts.row(place)),
                ],
                probe: told
                    .probe
                    .as_ref()
                    .map(|probe| (probes.row(place).to_vec(), probe.distance)),
            }
        };
        Ok(Self {
            hints: classes.iter().enumerate().map(hint).collect(),
            centre: frame.coordinates(&centre).into_values(),
            centre_distance: vector::norm(centre.values()),
            centre_offset: centre.into_values(),
            has_unknown: classes.iter().any(|told| told.probe.is_some()),
            fingerprint: xxhash_rust::xxh3::xxh3_64(&codec::encode(&teaching.centre)),
        })
    }
}
