//! Whether the outcome of manifests under the default profile would be another under other scoring.

use unstuck_scheduler::Cluster;

use super::new_nodes;
use crate::analysis::scale_up::Growth;
use crate::analysis::simulation::ScoringStrategy;
use crate::analysis::simulation::rollout::{Rollout, Run};

/// What the other ways of scoring say of whether every pod gets a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Agreement {
    Full,
    /// Only a profile that packs gives the opposite.
    PackingDiffers,
    /// The default profile gives either, as ties and samples fall.
    TiesDecide,
}

/// The state under one way of scoring.
struct Track<'a, 's> {
    scoring: ScoringStrategy,
    cluster: Cluster<'s>,
    growth: Growth<'a, 's>,
}

/// Applies rollouts one after the other, under each way of scoring.
pub struct Profiles<'a, 's> {
    default: Track<'a, 's>,
    packing: Track<'a, 's>,
    /// It is brought up to date only when the other two differ.
    other_ties: Track<'a, 's>,
    not_yet_in_other_ties: Vec<&'a Rollout>,
}

impl<'s> Track<'_, 's> {
    fn apply(&mut self, rollout: &Rollout) -> Run<'s> {
        let run = new_nodes::roll_out(rollout, &self.cluster, self.scoring, &mut self.growth);
        self.cluster = run.cluster.clone();
        run
    }
}

impl<'a, 's> Profiles<'a, 's> {
    pub fn new(cluster: &Cluster<'s>, growth: &Growth<'a, 's>) -> Self {
        let track = |scoring| Track { scoring, cluster: cluster.clone(), growth: growth.clone() };
        Self {
            default: track(ScoringStrategy::Default),
            packing: track(ScoringStrategy::Packing),
            other_ties: track(ScoringStrategy::OtherTies),
            not_yet_in_other_ties: Vec::new(),
        }
    }

    /// Under the default profile.
    pub fn cluster(&self) -> &Cluster<'s> {
        &self.default.cluster
    }

    /// Under the default profile.
    pub fn growth(&self) -> &Growth<'a, 's> {
        &self.default.growth
    }

    /// Gives the run under the default profile.
    pub fn apply(&mut self, rollout: &'a Rollout) -> (Run<'s>, Agreement) {
        let run = self.default.apply(rollout);
        self.not_yet_in_other_ties.push(rollout);
        let agrees = |other: &Run| other.stuck.is_empty() == run.stuck.is_empty();
        if agrees(&self.packing.apply(rollout)) {
            return (run, Agreement::Full);
        }
        let mut last = None;
        for earlier in self.not_yet_in_other_ties.drain(..) {
            last = Some(self.other_ties.apply(earlier));
        }
        let agreement = if last.as_ref().is_some_and(agrees) {
            Agreement::PackingDiffers
        } else {
            Agreement::TiesDecide
        };
        (run, agreement)
    }
}

/// Names the profile that [`ScoringStrategy::Packing`] stands for.
pub const PACKING: &str = "a scheduler profile that packs nodes, such as MostAllocated";
