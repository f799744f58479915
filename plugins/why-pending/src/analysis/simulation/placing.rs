//! Puts one pod on a node, or finds who must leave for that.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{Candidate, Cluster, NodeInfo, Placement, Reason, SchedulingCycle};

use crate::analysis::Context;
use crate::analysis::node_fit::ranking::Distance;

/// How many pods on other nodes, and for how many nodes, [`removals`] follows.
const REMOTE: usize = 8;
const NAMED: usize = 20;
/// How many nodes that pass are scored. In a large cluster the scheduler, too, stops looking early.
const SCORED: usize = 100;

/// Stands in for scoring, which is not modelled. An outcome that differs between the two depends
/// on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScoringStrategy {
    /// The emptiest node, much as the default profile prefers.
    LeastAllocated,
    /// The fullest node.
    MostAllocated,
}

impl ScoringStrategy {
    pub const BOTH: [Self; 2] = [Self::LeastAllocated, Self::MostAllocated];
}

pub struct Binding {
    /// The pod, bound.
    pub pod: Arc<Pod>,
    /// The first nodes that it could have had. Empty if it had to preempt.
    pub choice: Vec<Name>,
    pub victims: Vec<Arc<Pod>>,
}

/// Binds the pod, preempting if it must, or leaves the cluster alone and returns `None`. It also
/// does that once a search has reached its bound.
pub fn place(pod: &Pod, cluster: &mut Cluster, scoring: ScoringStrategy) -> Option<Binding> {
    if cluster.is_exhausted() {
        return None;
    }
    let mut choice = Vec::new();
    let (node, victims) = {
        let cycle = SchedulingCycle::new(pod, cluster);
        let fullness = |info: &NodeInfo| -> i128 {
            let share = |resource| {
                i128::from(info.used.get(resource)) * 1000
                    / i128::from(info.allocatable.get(resource).max(1))
            };
            share("cpu") + share("memory")
        };
        let feasible = cycle.feasible().take(SCORED).collect_vec();
        choice.extend(feasible.iter().take(NAMED).map(|info| info.name().clone()));
        match feasible.into_iter().min_by_key(|info| {
            if scoring == ScoringStrategy::LeastAllocated {
                fullness(info)
            } else {
                -fullness(info)
            }
        }) {
            Some(info) => (info.name().clone(), Vec::new()),
            None => preempt(pod, cluster, cycle.preemption()?.best)?,
        }
    };
    victims.iter().for_each(|victim| cluster.remove_pod(victim));
    cluster.remove_pod(pod);
    Some(Binding { pod: cluster.assume(pod, &node), choice, victims })
}

/// Where a preemption ends, with all its victims. The scheduler's trial of one can pass although the
/// pod still does not fit afterwards, as when a claim has a second holder. It then preempts again.
pub fn preempt(pod: &Pod, cluster: &Cluster, first: Candidate) -> Option<(Name, Vec<Arc<Pod>>)> {
    let Candidate { mut node, mut victims, .. } = first;
    for _ in 0..REMOTE {
        let after = cluster.without(&victims);
        let cycle = SchedulingCycle::new(pod, &after);
        if cycle.all_reasons(after.node(&node)?).is_empty() {
            return Some((node, victims));
        }
        match cycle.placement() {
            Placement::Fits(nodes) => return Some((nodes.into_iter().next()?, victims)),
            Placement::Preempts(preemption) => {
                node = preemption.best.node;
                victims.extend(preemption.best.victims);
            }
            Placement::None => break,
        }
    }
    None
}

/// Pods whose going lets a pod pass on a node.
pub struct Removal {
    pub node: Name,
    pub pods: Vec<Arc<Pod>>,
}

/// A least removal for each of `nodes` that has one, or else some that reach beyond one node.
/// `spare_first` is as in [`SchedulingCycle::least_removal`].
pub fn removals<'a, K: Ord>(
    cycle: &'a SchedulingCycle,
    nodes: impl IntoIterator<Item = &'a NodeInfo>,
    context: &'a Context,
    spare_first: &'a impl Fn(&Pod) -> Option<K>,
) -> impl Iterator<Item = Removal> {
    let local = nodes.into_iter().filter_map(move |info| {
        Some(Removal { node: info.name().clone(), pods: cycle.least_removal(info, spare_first)? })
    });
    let mut local = local.peekable();
    let remote = local.peek().is_none().then(|| remote_removals(cycle, context, spare_first));
    local.chain(remote.into_iter().flatten())
}

fn remote_removals<K: Ord>(
    cycle: &SchedulingCycle,
    context: &Context,
    spare_first: impl Fn(&Pod) -> Option<K>,
) -> Vec<Removal> {
    let pod = cycle.pod;
    let cluster = cycle.cluster;
    // Anti-affinity across a zone, or an exclusive claim, is held by a pod on another node.
    let is_remote = |info: &NodeInfo, reason: &Reason| {
        reason
            .holder()
            .is_some_and(|holder| holder.node != *info.name() && spare_first(holder).is_some())
    };
    let hopeful = cluster.nodes().iter().filter(|info| {
        let reasons = cycle.all_reasons(info);
        reasons.iter().all(|reason| Distance::from_reason(reason) == Distance::Occupied)
            && reasons.iter().any(|reason| is_remote(info, reason))
    });
    let remote = hopeful.take(REMOTE).filter_map(|info| {
        let mut gone = Vec::new();
        while gone.len() <= REMOTE && context.has_budget(cluster) {
            let cluster = cluster.without(&gone);
            let cycle = SchedulingCycle::new(pod, &cluster);
            let info = cluster.node(info.name())?;
            match cycle.all_reasons(info).iter().find(|reason| is_remote(info, reason)) {
                Some(reason) => gone.extend(reason.holder().cloned()),
                None => {
                    gone.extend(cycle.least_removal(info, &spare_first)?);
                    return Some(Removal { node: info.name().clone(), pods: gone });
                }
            }
        }
        None
    });
    remote.collect()
}
