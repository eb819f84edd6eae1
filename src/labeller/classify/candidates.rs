//! Chooses each point's shortlist.

use rayon::prelude::*;

use super::prototypes::Prototypes;
use super::shortlist::{SLOTS, Shortlist};
use super::{BLOCK, Classifier, Placement};
use crate::math::{Matrix, nearest};
use crate::names::Label;

/// Each point's likeliest labels: by its nearness to a prototype or a peer's mean, and by what is believed around it.
pub(super) fn shortlists(
    state: &Classifier,
    peers: &Placement,
    prototypes: &Prototypes,
    widely: &Matrix,
) -> Vec<Shortlist> {
    let Classifier {
        problem,
        labels,
        colours,
        beliefs,
        ..
    } = state;
    let is_candidate: Vec<bool> = (0..problem.classes)
        .map(|class| labels.counts[class] > 0.0 || peers.hearsay[class].is_taught)
        .collect();
    // A prototype and a peer's mean of one class lie close together, so one product serves for both.
    let mut directions = prototypes.classes.clone();
    directions.add_scaled(0.7, &prototypes.peers);
    let directions = directions.normalised().select(0..problem.classes);
    let points: Vec<usize> = (0..beliefs.len()).collect();
    (points.par_chunks(BLOCK))
        .flat_map_iter(|block| {
            let mut priorities = prototypes
                .smooth
                .select(block.iter().copied())
                .dots(&directions);
            let mut found = vec![Shortlist::EMPTY; block.len()];
            for ((&point, priorities), shortlist) in
                block.iter().zip(priorities.iter_mut()).zip(&mut found)
            {
                let reach = labels.even.row(point).iter().sum::<f32>() + 1e-9;
                let nearby: Vec<f32> = (widely.row(point).iter().zip(labels.even.row(point)))
                    .map(|(believed, labelled)| {
                        0.6 * believed.sqrt() + 0.4 * (labelled / reach).sqrt()
                    })
                    .collect();
                for (class, priority) in priorities.iter_mut().enumerate() {
                    *priority += nearby[colours.of(class)];
                }
                for (class, chance) in beliefs[point]
                    .likely()
                    .filter(|&(column, _)| column < problem.classes)
                {
                    priorities[class] += chance.sqrt();
                }
                if let Some(Label::Class(class)) = problem.given[point] {
                    priorities[class] = f32::MAX;
                }
                shortlist.columns[0] = problem.may_be_unknown.then_some(problem.classes as u32);
                for (slot, class) in
                    shortlist.columns[1..]
                        .iter_mut()
                        .zip(nearest(priorities, SLOTS - 1, |class| is_candidate[class]))
                {
                    *slot = Some(class.index as u32);
                }
            }
            found
        })
        .collect()
}
