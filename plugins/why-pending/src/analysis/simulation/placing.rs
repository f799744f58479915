//! Puts one pod on a node, or finds who must leave for that.

use std::sync::Arc;

use unstuck_core::Name;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{
    Candidate, Cluster, NodeInfo, Placement, Reason, SchedulingCycle, ScoringStrategy, Selection,
};

use crate::analysis::Context;
use crate::analysis::node_fit::ranking::Distance;

/// How many pods on other nodes, and for how many nodes, [`removals`] follows.
const REMOTE: usize = 8;
/// How many of the nodes that a pod could have had are noted.
pub const NAMED: usize = 20;

pub struct Binding {
    /// The pod, bound.
    pub pod: Arc<Pod>,
    /// The first nodes that it could have had. Empty if it had to preempt.
    pub choice: Vec<Name>,
    /// The first of those that tied for the best score.
    pub preferred: Vec<Name>,
    pub victims: Vec<Arc<Pod>>,
}

/// Where a pod would go, before anything is changed.
pub struct Choice {
    node: Name,
    feasible: Vec<Name>,
    preferred: Vec<Name>,
    pub victims: Vec<Arc<Pod>>,
    next_start: usize,
}

/// Binds the pod, preempting if it must, or leaves the cluster alone and returns `None`. It also
/// does that once a search has reached its bound.
pub fn place(pod: &Pod, cluster: &mut Cluster, scoring: ScoringStrategy) -> Option<Binding> {
    Some(choose(pod, cluster, scoring)?.bind(pod, cluster))
}

pub fn choose(pod: &Pod, cluster: &Cluster, scoring: ScoringStrategy) -> Option<Choice> {
    if cluster.is_exhausted() {
        return None;
    }
    let cycle = SchedulingCycle::new(pod, cluster);
    if let Some(selection) = cycle.select(scoring) {
        return Some(selection.into());
    }
    let (node, victims) = preempt(pod, cluster, cycle.preemption()?.best)?;
    Some(Choice {
        node,
        feasible: Vec::new(),
        preferred: Vec::new(),
        victims,
        next_start: cluster.next_start,
    })
}

/// As [`choose`], without preemption.
pub fn choose_free(pod: &Pod, cluster: &Cluster, scoring: ScoringStrategy) -> Option<Choice> {
    SchedulingCycle::new(pod, cluster).select(scoring).map(Choice::from)
}

impl From<Selection<'_>> for Choice {
    fn from(Selection { node, feasible, preferred, next_start }: Selection) -> Self {
        let names = |nodes: &[&NodeInfo]| {
            nodes.iter().take(NAMED).map(|info| info.name().clone()).collect()
        };
        Self {
            node,
            feasible: names(&feasible),
            preferred: names(&preferred),
            victims: Vec::new(),
            next_start,
        }
    }
}

impl Choice {
    pub fn bind(self, pod: &Pod, cluster: &mut Cluster) -> Binding {
        self.victims.iter().for_each(|victim| cluster.remove_pod(victim));
        cluster.remove_pod(pod);
        cluster.next_start = self.next_start;
        let pod = cluster.assume(pod, &self.node);
        Binding { pod, choice: self.feasible, preferred: self.preferred, victims: self.victims }
    }

    /// The same, in a cluster that stays as it is.
    pub fn suppose(self, pod: &Pod) -> Binding {
        let mut pod = pod.clone();
        pod.node = self.node;
        Binding {
            pod: Arc::new(pod),
            choice: self.feasible,
            preferred: self.preferred,
            victims: self.victims,
        }
    }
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
