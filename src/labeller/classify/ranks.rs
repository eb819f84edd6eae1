//! How many points are nearer to a class than a given one. Unlike a cosine, that means the same in any data.

use super::Shortlist;
use super::shortlist::Slots;

/// The steps into which cosines from -1 to 1 are cut.
const STEPS: usize = 96;

/// For each column and step, the points that have the column on their shortlist at a higher cosine.
pub(super) struct Ranks(Vec<[f32; STEPS + 1]>);

fn place(cosine: f32) -> f32 {
    ((cosine + 1.0) / 2.0 * STEPS as f32).clamp(0.0, STEPS as f32 - 0.01)
}

impl Ranks {
    pub(super) fn new<'a>(
        columns: usize,
        cosines: impl Iterator<Item = (&'a Shortlist, &'a Slots)>,
    ) -> Self {
        let mut counts = vec![[0.0; STEPS + 1]; columns];
        for (shortlist, cosines) in cosines {
            shortlist
                .slots()
                .for_each(|(slot, column)| counts[column][place(cosines[slot]) as usize] += 1.0);
        }
        for counts in &mut counts {
            (0..STEPS)
                .rev()
                .for_each(|step| counts[step] += counts[step + 1]);
        }
        Self(counts)
    }

    /// For each slot, about how many points have a higher cosine.
    pub(super) fn of(&self, shortlist: &Shortlist, cosines: &Slots) -> Slots {
        std::array::from_fn(|slot| {
            let Some(column) = shortlist.columns[slot] else {
                return 0.0;
            };
            let place = place(cosines[slot]);
            let step = place as usize;
            let counts = &self.0[column as usize];
            counts[step] + (place - step as f32) * (counts[step + 1] - counts[step])
        })
    }
}
