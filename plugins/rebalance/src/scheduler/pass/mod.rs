//! One pass of one release's scheduler over one binding.

mod divide;
mod estimate;
mod filter;
mod outcome;
mod regions;
mod rounding;
mod select;
mod strategy;

use itertools::Itertools;
use unstuck_core::Name;

use super::release::Rules;
use crate::kinds::{Affinity, Binding, Cluster, Placement, Policy};

pub use self::{
    estimate::{Limit, Room},
    filter::Refusal,
    outcome::{Failure, Outcome},
    rounding::fnv1a,
    strategy::Strategy,
};

/// Why the scheduler takes a binding up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Trigger,
    /// A trigger, once the binding has been pointed at its first affinity group.
    Failback,
    /// Its policy, its count or the clusters have changed. Replicas stay where they can.
    Change,
}

/// A cluster that has passed the filters.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub cluster: &'a Cluster,
    /// The replicas that it has, if the workload is on it.
    held: Option<u32>,
    /// Those, and how many more fit. It is 0 where nothing depends on it.
    capacity: u64,
    /// 0 in an affinity group itself, and then the place of each of its overflow groups.
    tier: usize,
}

/// What came of one affinity group, or of a policy that has none.
pub struct Attempt<'a> {
    /// Its index in `clusterAffinities`.
    pub group: Option<usize>,
    pub strategy: Strategy,
    pub refused: Vec<(&'a Cluster, Refusal<'a>)>,
    pub passing: Vec<Candidate<'a>>,
    /// Those of them that the spread constraints keep.
    pub selected: Vec<Candidate<'a>>,
    /// Several if there is a tie.
    pub outcomes: Vec<Outcome>,
}

pub(super) struct SchedulingPass<'a, 'p> {
    pub binding: &'a Binding,
    pub policy: &'a Policy,
    pub clusters: &'a [&'a Cluster],
    pub occasion: Occasion,
    pub held: &'p Placement,
    pub rules: &'p Rules,
}

impl<'a> SchedulingPass<'a, '_> {
    fn held(&self, cluster: &Cluster) -> Option<u32> {
        self.held.get(cluster.name()).copied()
    }

    /// Groups are tried in order. If all fail, the first one's failure counts.
    pub fn run(&self) -> Attempt<'a> {
        let groups = &self.policy.cluster_affinities;
        let stored = self.binding.stored_group(self.policy).filter(|_| match self.occasion {
            Occasion::Trigger => !self.rules.starts_at_first_term(),
            Occasion::Failback => false,
            Occasion::Change => true,
        });
        let start = stored.unwrap_or(0);
        let first = self.under((!groups.is_empty()).then_some(start));
        let has_failed = |attempt: &Attempt| {
            matches!(attempt.outcomes[..], [Outcome::NoClusterFit(_) | Outcome::Fails(_)])
        };
        if !has_failed(&first) {
            return first;
        }
        let mut later = (start + 1..groups.len()).map(|group| self.under(Some(group)));
        later.find(|attempt| !has_failed(attempt)).unwrap_or(first)
    }

    pub fn under(&self, group: Option<usize>) -> Attempt<'a> {
        let affinity = match group {
            Some(index) => self.policy.cluster_affinities.get(index),
            None => self.policy.cluster_affinity.as_ref(),
        };
        let strategy = Strategy::of(self.binding, self.policy, self.rules);
        let overflows = affinity.is_some_and(|it| !it.overflow_affinities.is_empty());
        let uses_room =
            strategy.uses_room() || overflows || !self.policy.heeded_spread().is_empty();
        let each = self.clusters.iter().map(|&cluster| -> Result<_, (_, Refusal)> {
            let tier = self.tier(cluster, affinity).map_err(|why| (cluster, why))?;
            let held = self.held(cluster);
            let capacity = || self.room(cluster).replicas.saturating_add(held.unwrap_or(0).into());
            Ok(Candidate { cluster, held, capacity: if uses_room { capacity() } else { 0 }, tier })
        });
        let (mut passing, refused): (Vec<_>, Vec<_>) = each.partition_result();
        self.sort(&mut passing);
        let selected = match passing.is_empty() {
            true => Err(Outcome::NoClusterFit(filter::message(
                self.clusters.len(),
                refused.iter().map(|(_, why)| why),
            ))),
            false => self.select(&passing),
        };
        let (outcomes, selected) = match selected {
            Ok(selected) => (self.divide(&selected, strategy, overflows), selected),
            Err(outcome) => (vec![outcome], Vec::new()),
        };
        Attempt { group, strategy, refused, passing, selected, outcomes }
    }

    /// In which of an affinity's groups a cluster is, if it passes the filters.
    fn tier(
        &self,
        cluster: &'a Cluster,
        affinity: Option<&Affinity>,
    ) -> Result<usize, Refusal<'a>> {
        let tier = affinity.map_or(Some(0), |own| {
            let overflow = own.overflow_affinities.iter().filter(|_| self.binding.is_workload());
            [own].into_iter().chain(overflow).position(|group| self.matches(group, cluster))
        });
        self.refusal(cluster, tier.is_some()).map_or(Ok(tier.unwrap_or(0)), Err)
    }

    pub fn weights(&self, attempt: &Attempt<'a>) -> Vec<(&'a Name, u64)> {
        let weighted = match attempt.strategy {
            Strategy::Static => self.static_weights(&attempt.selected),
            Strategy::Dynamic if attempt.selected.iter().all(|it| it.tier == 0) => {
                attempt.selected.iter().map(|it| (*it, it.capacity)).collect()
            }
            _ => Vec::new(),
        };
        weighted.into_iter().map(|(it, weight)| (it.cluster.name(), weight)).sorted().collect()
    }
}
