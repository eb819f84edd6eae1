//! One-vs-all global clustering (Section 3.2), with source-private suppression (Section 3.3).

use tch::{Kind, Tensor};

use super::consensus::MemoryBank;
use super::kmeans;
use super::settings::AdaptSettings;
use super::silhouette::estimate_classes;
use super::tensor::{BLOCK_VALUES, Random, unit};
use crate::error::Result;

const KMEANS_ROUNDS: usize = 10;

/// The constants of the one-vs-all test.
pub(crate) struct OneVsAll {
    /// `C_t`, the estimated number of classes in the target.
    target_classes: i64,
    /// `ρ`, the least weight that suppression leaves a class.
    rho: f64,
}

/// The outcome of the test, each as `[row, class]`.
pub(crate) struct Claims {
    /// The row's cosine to the class's positive prototype.
    similarity: Tensor,
    /// Whether the class claims the row (Eq. 3).
    claimed: Tensor,
}

impl OneVsAll {
    /// Takes `C_t` from the settings, or estimates it once from the rows in `bank`.
    pub(crate) fn new(
        bank: &MemoryBank,
        settings: &AdaptSettings,
        random: &mut Random,
    ) -> Result<Self> {
        let target_classes = match settings.target_classes {
            Some(count) => count as i64,
            None => estimate_classes(&bank.embedded, bank.probabilities.size()[1], random)?,
        };
        Ok(Self {
            target_classes,
            rho: settings.rho,
        })
    }

    /// Tests the unit-length `rows` against every class, given the model's `probabilities` for them.
    pub(crate) fn test(
        &self,
        rows: &Tensor,
        probabilities: &Tensor,
        random: &mut Random,
    ) -> Claims {
        let count = rows.size()[0];
        let by_class = probabilities.tr();
        let (scores, top) = by_class.topk((count / self.target_classes).max(1), 1, true, false);
        let positive = by_class.zeros_like().scatter_value(1, &top, 1.0);
        // Eq. 1.
        let similarity = unit(&positive.matmul(rows)).matmul(&rows.tr());
        let classes_at_once = (BLOCK_VALUES / (self.target_classes * count)).max(1);
        let nearest_negative: Vec<_> = ((positive.neg() + 1.0).split(classes_at_once, 0).iter())
            .map(|negative| {
                kmeans::cluster(rows, negative, self.target_classes, KMEANS_ROUNDS, random)
            })
            .map(|prototypes| prototypes.matmul(&rows.tr()).amax([1], false))
            .collect();
        let epsilon = scores.mean_dim(1, true, Kind::Float) * (1.0 - self.rho) + self.rho;
        let claimed = (epsilon * &similarity).ge_tensor(&Tensor::cat(&nearest_negative, 0));
        Claims {
            similarity: similarity.tr(),
            claimed: claimed.tr(),
        }
    }
}

impl Claims {
    /// The paper's pseudo-labels: the most similar class if it claims the row, else the class count, for unknown.
    pub(crate) fn labels(&self) -> Tensor {
        let nearest = self.similarity.argmax(1, false);
        let is_claimed = self
            .claimed
            .gather(1, &nearest.unsqueeze(1), false)
            .squeeze_dim(1);
        nearest.where_scalarother(&is_claimed, self.claimed.size()[1])
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::super::tensor::normal;
    use super::*;

    /// Labels three tight groups: class 0, class 1 at low confidence, and one that no class prefers. The last two
    /// have a cosine of 0.9.
    fn labels(rho: f64) -> Vec<i64> {
        let mut random = Random::seed_from_u64(0);
        let each =
            |values: &[f32], cols| Tensor::from_slice(values).view([3, cols]).repeat([10, 1]);
        let centres = each(&[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.9, 0.436], 3);
        let rows = unit(&(centres + normal(30, 3, tch::Device::Cpu, &mut random) * 0.001));
        let probabilities = each(&[0.99, 0.01, 0.4, 0.6, 0.5, 0.5], 2);
        let claims = OneVsAll {
            target_classes: 3,
            rho,
        }
        .test(&rows, &probabilities, &mut random);
        claims.labels().try_into().unwrap()
    }

    #[test]
    fn a_group_that_no_class_claims_is_unknown() {
        assert_eq!(labels(1.0), [0, 1, 2].repeat(10));
    }

    #[test]
    fn suppression_silences_a_class_of_low_confidence() {
        assert_eq!(labels(0.5), [0, 2, 2].repeat(10));
    }
}
