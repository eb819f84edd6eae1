//! Local consensus among nearest neighbours, over a memory bank (Section 3.5).

use tch::{Device, Kind, Tensor};

use super::network::Network;
use super::tensor::{BLOCK_VALUES, index, unit};
use crate::math::Neighbour;
use crate::torch::Norm;

/// A neighbour's weight falls by a factor of e for this much less cosine.
const COSINE_SCALE: f64 = 0.15;

/// The nearest rows to each of some queries, with weights that sum to 1. Both are `[query, k]`.
pub(crate) struct Consensus {
    rows: Tensor,
    weights: Tensor,
}

impl Consensus {
    /// For each of `queries`, the `k` most similar of the unit-length `rows`, equally weighted. `own` gives each
    /// query's own place among the rows, which is left out.
    pub(crate) fn find(queries: &Tensor, own: &Tensor, rows: &Tensor, k: i64) -> Self {
        let block = (BLOCK_VALUES / rows.size()[0]).max(1);
        let search = |(queries, own): (Tensor, Tensor)| {
            let similarity =
                queries
                    .matmul(&rows.tr())
                    .scatter_value_(1, &own.unsqueeze(1), f64::NEG_INFINITY);
            similarity.topk(k, 1, true, true).1
        };
        let found: Vec<_> = queries
            .split(block, 0)
            .into_iter()
            .zip(own.split(block, 0))
            .map(search)
            .collect();
        let weights = Tensor::full(
            [own.size()[0], k],
            1.0 / k as f64,
            (Kind::Float, rows.device()),
        );
        Self {
            rows: Tensor::cat(&found, 0),
            weights,
        }
    }

    /// From each row's neighbours, which must be equally many. One weighs less the farther it is than the nearest.
    pub(crate) fn of_graph(neighbours: &[Vec<Neighbour>], device: Device) -> Self {
        let all = || neighbours.iter().flatten();
        let shape = [neighbours.len() as i64, -1];
        let similarities =
            Tensor::from_slice(&all().map(|other| other.similarity).collect::<Vec<_>>());
        Self {
            rows: index(&all().map(|other| other.index).collect::<Vec<_>>(), device).view(shape),
            weights: (similarities.to(device).view(shape) / COSINE_SCALE).softmax(1, Kind::Float),
        }
    }

    /// The neighbours of some of the queries.
    pub(crate) fn of(&self, queries: &Tensor) -> Self {
        Self {
            rows: self.rows.index_select(0, queries),
            weights: self.weights.index_select(0, queries),
        }
    }

    /// The weighted mean of `values` over each query's neighbours (Eq. 5).
    pub(crate) fn mean(&self, values: &Tensor) -> Tensor {
        (values.index(&[Some(&self.rows)]) * self.weights.unsqueeze(2)).sum_dim_intlist(
            1,
            false,
            Kind::Float,
        )
    }
}

/// What the network last made of every target row.
pub(crate) struct MemoryBank {
    /// `g(x)`, at unit length.
    pub embedded: Tensor,
    /// The class probabilities.
    pub probabilities: Tensor,
}

impl MemoryBank {
    /// Runs the network over all `rows`.
    pub(crate) fn new(network: &Network, rows: &Tensor) -> Self {
        let _frozen = tch::no_grad_guard();
        let embedded = network.embed(rows, Norm::Stored);
        Self {
            probabilities: network.classify(&embedded).exp(),
            embedded: unit(&embedded),
        }
    }

    /// Replaces the entries of one batch.
    pub(crate) fn update(&mut self, batch: &Tensor, embedded: &Tensor, probabilities: &Tensor) {
        let _ = self.embedded.index_copy_(0, batch, embedded);
        let _ = self.probabilities.index_copy_(0, batch, probabilities);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_are_right_across_blocks_and_never_the_row_itself() {
        // Pairs of points round a circle: each point's nearest is its partner.
        let angles: Vec<f64> = (0..3000)
            .map(|i| f64::from(i / 2) * 0.004 + f64::from(i % 2) * 0.001)
            .collect();
        let angles = Tensor::from_slice(&angles);
        let rows = Tensor::stack(&[angles.cos(), angles.sin()], 1);
        let own = Tensor::arange(3000, (Kind::Int64, tch::Device::Cpu));
        let found: Vec<i64> = Consensus::find(&rows, &own, &rows, 1)
            .rows
            .squeeze()
            .try_into()
            .unwrap();
        assert_eq!(found, (0..3000).map(|i| i ^ 1).collect::<Vec<_>>());
    }
}
