//! The pods of one node that preemption can take, in any state that the node can pass through.
//!
//! The scheduler removes every pod of lower priority, and puts them back in order of importance while
//! the preemptor still fits. So a pod is safe if it fits together with all that may go back before it.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use jiff::Timestamp;
use unstuck_core::Name;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::node_affinity;
use unstuck_scheduler::{
    Cluster, NodeInfo, PodInfo, Reason, Resources, SchedulingCycle, importance,
};

use crate::analysis::simulation::can_preempt;
use crate::analysis::simulation::trial::are_kept_apart;

/// With more different loads on a node than this, all its pods of lower priority count as victims.
const LOADS: usize = 256;

pub struct Victims {
    pub node: Name,
    pub pods: Vec<Arc<Pod>>,
    /// How many of them one preemptor takes at most.
    pub most: usize,
    /// Whether pods of different sizes tie in importance, so that their order decides who goes.
    pub has_uneven_tie: bool,
}

pub struct Preemptor<'a> {
    pub cycle: &'a SchedulingCycle<'a>,
    /// The other pods that can arrive on a node before it.
    pub others: &'a [Arc<Pod>],
    /// Whether a pod is being stopped, and so may be there or not.
    pub is_leaving: &'a dyn Fn(&Pod) -> bool,
}

/// An amount for each resource that the preemptor requests, and last the number of pods.
type Load = Vec<i64>;

impl Preemptor<'_> {
    /// Whether it could ever get the node by preempting.
    pub fn reaches(&self, info: &NodeInfo) -> bool {
        let is_lower = |other: &Pod| can_preempt(self.cycle.pod, other);
        let may_go = |other: &Pod| is_lower(other) || (self.is_leaving)(other);
        info.pods.iter().any(|pod_info| is_lower(&pod_info.pod))
            && (self.cycle.passes_without(info, may_go) || self.may_open(info))
    }

    pub fn victims_on(&self, info: &NodeInfo) -> Option<Victims> {
        if !self.reaches(info) {
            return None;
        }
        let pod = self.cycle.pod;
        let cluster = self.cycle.cluster;
        let (lower, higher): (Vec<_>, Vec<_>) =
            info.pods.iter().partition(|pod_info| can_preempt(pod, &pod_info.pod));
        let needed = Resources::requested_by(&pod.spec, cluster.features);
        let load = |holds: &Resources| -> Load {
            needed.iter().map(|(resource, _)| holds.get(resource)).chain([1]).collect()
        };
        let (leaving, staying): (Vec<&PodInfo>, Vec<_>) =
            higher.into_iter().partition(|pod_info| (self.is_leaving)(&pod_info.pod));
        let capacity = needed.iter().map(|(name, _)| name.as_str()).chain(["pods"]);
        let capacity: Load = capacity.map(|resource| info.allocatable.get(resource)).collect();
        let taken =
            staying.iter().map(|it| load(&it.holds)).fold(load(&needed), |a, b| sum(&a, &b));

        // A pod that arrives is younger than those that are there, and goes back after its equals.
        let lowest = lower.iter().map(|pod_info| pod_info.priority).min()?;
        let arriving = self
            .others
            .iter()
            .filter(|other| other.priority() > lowest && node_affinity::matches(&other.spec, info));
        let arriving =
            arriving.map(|it| load(&Resources::requested_by(&it.spec, cluster.features)));
        let nominees = info.nominees_ahead_of(pod);
        let optional =
            leaving.into_iter().chain(nominees).map(|it| load(&it.holds)).chain(arriving);
        let loads = reachable(taken, optional, &capacity);
        cluster.spend(lower.len() * (lower.len() + loads.as_ref().map_or(0, Vec::len)) / 8);

        let ranks = lower.iter().map(|it| Rank::new(&it.pod, cluster)).collect_vec();
        let sizes = lower.iter().map(|pod_info| load(&pod_info.holds)).collect_vec();
        let mut is_scarce = vec![loads.is_none(); capacity.len()];
        let mut exposed = Vec::new();
        for (index, rank) in ranks.iter().enumerate() {
            let before = ranks.iter().zip(&sizes).filter(|(other, _)| other.may_precede(rank));
            let kept = before.fold(vec![0; capacity.len()], |all, (_, size)| sum(&all, size));
            let mut is_exposed = loads.is_none();
            for total in loads.iter().flatten().map(|load| sum(load, &kept)) {
                for at in (0..total.len()).filter(|at| total[*at] > capacity[*at]) {
                    is_scarce[at] |= sizes[index][at] > 0;
                    is_exposed |= sizes[index][at] > 0;
                }
            }
            exposed.extend(is_exposed.then_some(index));
        }
        // Each victim is larger than the room that is left, which bounds their number.
        let for_room = load(&needed).into_iter().enumerate().filter_map(|(at, needed)| {
            let sizes = exposed.iter().map(|index| sizes[*index][at]).filter(|size| *size > 0);
            if !is_scarce[at] {
                return None;
            }
            let smallest = sizes.min()?;
            Some(needed.cast_unsigned().div_ceil(smallest.cast_unsigned()) as usize)
        });
        let for_room = for_room.fold(0, usize::saturating_add);
        let has_uneven_tie = exposed.iter().tuple_combinations().any(|(one, other)| {
            ranks[*one].importance == ranks[*other].importance && sizes[*one] != sizes[*other]
        });
        let holders = self.holders(info, &lower);
        let most = for_room.saturating_add(holders.len());
        let pods = exposed.iter().map(|index| lower[*index].pod.clone()).chain(holders);
        let pods = pods.unique_by(Arc::as_ptr).collect_vec();
        let node = info.name().clone();
        let most = most.min(pods.len());
        (!pods.is_empty()).then_some(Victims { node, pods, most, has_uneven_tie })
    }

    /// Whether pods that arrive or leave elsewhere can change what its rules say of the node.
    fn may_open(&self, info: &NodeInfo) -> bool {
        let reasons = self.cycle.all_reasons(info);
        let is_passing = |reason: &Reason| match reason {
            Reason::Skew { .. } | Reason::PodAffinity(_) => !self.others.is_empty(),
            _ => reason.holder().is_some_and(|it| it.node != *info.name() && (self.is_leaving)(it)),
        };
        reasons.iter().any(is_passing)
            && reasons.iter().all(|reason| {
                is_passing(reason) || reason.is_resolvable(self.cycle.cluster.features)
            })
    }

    /// The pods that are in its way by a rule other than room: a port, a claim or an anti-affinity.
    fn holders(&self, info: &NodeInfo, lower: &[&PodInfo]) -> Vec<Arc<Pod>> {
        let pod = self.cycle.pod;
        let reasons = self.cycle.all_reasons(info);
        if reasons.iter().all(|reason| {
            matches!(reason, Reason::Insufficient { .. } | Reason::TooManyPods { .. })
        }) {
            return Vec::new();
        }
        let snapshot = self.cycle.cluster.snapshot;
        let has_ports = |pod: &Pod| {
            pod.spec.running_containers().any(|container| !container.host_ports.is_empty())
        };
        let conflicts = |other: &Pod| {
            (has_ports(pod) && has_ports(other))
                || (!pod.spec.volumes.is_empty() && !other.spec.volumes.is_empty())
                || are_kept_apart(pod, other, snapshot)
        };
        lower
            .iter()
            .map(|pod_info| &pod_info.pod)
            .filter(|other| conflicts(other))
            .cloned()
            .collect()
    }
}

fn sum(one: &Load, other: &Load) -> Load {
    one.iter().zip(other).map(|(one, other)| one.saturating_add(*other)).collect()
}

/// `base` with each choice of the `optional` loads, as far as that stays within `capacity`.
fn reachable(
    base: Load,
    optional: impl Iterator<Item = Load>,
    capacity: &Load,
) -> Option<Vec<Load>> {
    let fits = |load: &Load| load.iter().zip(capacity).all(|(load, most)| load <= most);
    let mut loads: HashSet<_> = Some(base).filter(fits).into_iter().collect();
    for more in optional {
        loads.extend(loads.iter().map(|load| sum(load, &more)).filter(fits).collect_vec());
        if loads.len() > LOADS {
            return None;
        }
    }
    Some(loads.into_iter().collect())
}

/// How preemption treats a pod because of its disruption budgets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BudgetCoverage {
    None,
    /// Whether it counts as a violation depends on the other victims.
    Allowing,
    Forbidding,
}

impl BudgetCoverage {
    /// The scheduler takes an empty selector to match nothing.
    pub fn for_pod(pod: &Pod, cluster: &Cluster) -> Self {
        let budgets = cluster
            .budgets_of(pod)
            .into_iter()
            .filter(|budget| budget.spec.selector.as_ref().is_some_and(|it| !it.is_empty()));
        let covers = budgets.map(|budget| match budget.status.disruptions_allowed {
            1.. => Self::Allowing,
            _ => Self::Forbidding,
        });
        covers.max().unwrap_or(Self::None)
    }
}

struct Rank {
    /// The more important sorts first.
    importance: (Reverse<i32>, Timestamp),
    cover: BudgetCoverage,
}

impl Rank {
    fn new(pod: &Pod, cluster: &Cluster) -> Self {
        Self { importance: importance(pod), cover: BudgetCoverage::for_pod(pod, cluster) }
    }

    /// Pods whose removal would violate a budget go back first.
    fn may_precede(&self, other: &Self) -> bool {
        match (self.cover, other.cover) {
            (BudgetCoverage::None, BudgetCoverage::Forbidding) => false,
            (
                BudgetCoverage::Allowing | BudgetCoverage::Forbidding,
                BudgetCoverage::None | BudgetCoverage::Allowing,
            ) => true,
            _ => self.importance <= other.importance,
        }
    }
}
