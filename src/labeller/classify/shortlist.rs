//! A point's few likely labels. Keeping only these lets one labeller serve two classes or ten thousand.

use crate::cda::Guess;
use crate::math::vector;
use crate::names::Label;

/// The unknown label, and then six classes.
pub(crate) const SLOTS: usize = 7;

/// A value for each slot.
pub(super) type Slots = [f32; SLOTS];

/// Labels, as columns that count the classes and then the unknown label, with their probabilities.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shortlist {
    /// The first slot is the unknown label's, and is empty where no row may be unknown.
    pub columns: [Option<u32>; SLOTS],
    pub chances: Slots,
}

impl Shortlist {
    pub(super) const EMPTY: Self = Self {
        columns: [None; SLOTS],
        chances: [0.0; SLOTS],
    };

    /// What is believed before any stage: the given label, or nothing.
    pub(super) fn of_label(given: Option<Label>, classes: usize) -> Self {
        let mut shortlist = Self::EMPTY;
        if let Some(label) = given {
            let slot = usize::from(label != Label::Unknown);
            shortlist.columns[slot] = Some(label.column(classes) as u32);
            shortlist.chances[slot] = 1.0;
        }
        shortlist
    }

    pub(super) fn with_chances(self, chances: Slots) -> Self {
        Self { chances, ..self }
    }

    /// Each slot that is filled, with its column.
    pub(super) fn slots(&self) -> impl Iterator<Item = (usize, usize)> {
        self.columns
            .iter()
            .enumerate()
            .filter_map(|(slot, column)| Some((slot, (*column)? as usize)))
    }

    /// Each column whose probability is worth adding up, with that probability.
    pub(super) fn likely(&self) -> impl Iterator<Item = (usize, f32)> {
        self.slots()
            .map(|(slot, column)| (column, self.chances[slot]))
            .filter(|&(_, chance)| chance > 0.02)
    }

    pub(super) fn chance(&self, column: usize) -> f32 {
        self.slots()
            .find(|&(_, other)| other == column)
            .map_or(0.0, |(slot, _)| self.chances[slot])
    }

    /// `value` of each slot's column, and zero for an empty slot.
    pub(super) fn each(&self, mut value: impl FnMut(usize) -> f32) -> Slots {
        self.columns
            .map(|column| column.map_or(0.0, |column| value(column as usize)))
    }

    /// Each value less the largest of the others.
    pub(super) fn margins(&self, values: &Slots) -> Slots {
        // Comparisons are single instructions, where `max` must also mind a NaN.
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        let smaller = |a: f32, b: f32| if a < b { a } else { b };
        let mut best = -1.0;
        let mut second = -1.0;
        for (column, &value) in self.columns.iter().zip(values) {
            let value = if column.is_some() { value } else { -1.0 };
            second = larger(second, smaller(best, value));
            best = larger(best, value);
        }
        values.map(|value| {
            larger(
                -1.0,
                smaller(1.0, value - if value >= best { second } else { best }),
            )
        })
    }

    /// The pseudo-label, if anything is believed yet.
    pub(super) fn guess(&self, classes: usize) -> Option<Guess> {
        let column = self.columns[vector::argmax(&self.chances)]?;
        Some(Guess {
            label: Label::from_column(column as usize, classes),
            entropy: vector::entropy(&self.chances),
        })
    }

    /// Each label with its probability.
    pub(super) fn labels(&self, classes: usize) -> impl Iterator<Item = (Label, f32)> {
        self.slots()
            .map(move |(slot, column)| (Label::from_column(column, classes), self.chances[slot]))
    }
}
