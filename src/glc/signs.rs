//! How the steady recipe tells that a row is of no known class.

use super::settings::RHO;

/// The weights of [`Signs::values`], as `colabel fit-glc` prints them. docs/glc.md names the data.
const WEIGHTS: [f32; SIGNS] = [1.96, 5.02, 5.12, 14.10, 8.55, 9.67, -20.78];
pub(super) const SIGNS: usize = 7;

/// Each but the last is an average over the row's surroundings.
#[derive(Clone, Copy)]
pub(super) struct Signs {
    /// The logarithm of how weakly its class's claim reaches it.
    pub unclaimed: f32,
    /// The logarithm of its squared distance from the nearest exemplar, over the source's squared spread.
    pub remoteness: f32,
    /// The same, less that of the target's easy rows.
    pub distance: f32,
    /// Eq. 7, of the network's and the exemplars' answers together.
    pub entropy: f32,
    /// Whether the source model rejects it once the shift is taken off.
    pub rejected: f32,
    /// How much more entropy the target's doubtful rows have than its easy ones. It is large where there are both kinds.
    pub divide: f32,
}

impl Signs {
    /// The signs in order, and a constant.
    pub(super) fn values(&self, rho: f32) -> [f32; SIGNS] {
        // A class that the target lacks claims its best rows too, but they are far from its exemplars.
        let suppression = (1.0 - rho) / (1.0 - RHO as f32) * self.distance;
        [
            self.unclaimed,
            self.remoteness,
            suppression,
            self.entropy,
            self.rejected,
            self.divide,
            1.0,
        ]
    }

    pub(super) fn say_unknown(&self, rho: f32) -> bool {
        crate::math::vector::dot(&WEIGHTS, &self.values(rho)) > 0.0
    }
}
