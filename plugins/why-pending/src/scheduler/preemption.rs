//! DefaultPreemption: which pods of lower priority would make way, and on which node.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_common::{Name, objects::Pod};

use super::{Cycle, NodeInfo, NodeView, Reason};
use crate::kinds::Budget;

/// The scheduler compares at least this many candidates, or a tenth of the nodes that it tries.
const LEAST_SAMPLE: usize = 100;

#[derive(Debug)]
pub struct Preemption {
    pub best: Candidate,
    /// Candidates that are just as good. The scheduler picks among them at random.
    pub tied: Vec<Candidate>,
    /// Whether there are so many candidates that it compares only a random part of them.
    pub sampled: bool,
}

#[derive(Debug)]
pub struct Candidate {
    pub node: Name,
    /// The most important first.
    pub victims: Vec<Arc<Pod>>,
    /// The victims that a disruption budget protects, each with that budget's name.
    pub violations: Vec<(Arc<Pod>, Name)>,
    /// Spared pods that rank the same as a victim, and so could be taken in its place.
    pub equals: Vec<Arc<Pod>>,
}

#[derive(Debug)]
pub enum NoPreemption {
    Never,
    /// The pod has preempted already, and these victims are still terminating.
    Awaiting(Vec<Arc<Pod>>),
    /// What stands in the way on each of the cluster's nodes.
    Obstacles(Vec<NodeObstacle>),
}

#[derive(Debug)]
pub enum NodeObstacle {
    /// The node fails a rule that has nothing to do with its pods.
    Unresolvable,
    NoVictims,
    /// What fails even with every pod of lower priority gone.
    StillFails(Vec<Reason>),
}

pub(super) fn attempt(cycle: &Cycle, reasons: &[Vec<Reason>]) -> Result<Preemption, NoPreemption> {
    let (pod, cluster) = (cycle.pod, cycle.cluster);
    if pod.spec.preemption_policy == "Never" {
        return Err(NoPreemption::Never);
    }
    let resolvable =
        reasons.iter().map(|node| node.iter().all(|reason| reason.is_resolvable(cluster.release)));
    let nodes = cluster.nodes().iter().zip(resolvable);

    let nominated = nodes
        .clone()
        .filter(|(info, resolvable)| *resolvable && *info.name() == pod.nominated_node);
    let residents = nominated.flat_map(|(info, _)| &info.pods).map(|resident| &resident.pod);
    let leaving = residents
        .filter(|p| p.priority() < pod.priority() && p.preempted && p.metadata.is_terminating());
    let leaving = leaving.cloned().collect_vec();
    if !leaving.is_empty() {
        return Err(NoPreemption::Awaiting(leaving));
    }

    let tried = nodes.clone().filter(|(_, resolvable)| *resolvable).count();
    let (candidates, obstacles): (Vec<_>, Vec<_>) = nodes
        .map(
            |(info, resolvable)| {
                if resolvable { victims_on(cycle, info) } else { Err(NodeObstacle::Unresolvable) }
            },
        )
        .partition_result();
    let sampled = candidates.len() > LEAST_SAMPLE.max(tried / 10);
    let mut best = candidates.into_iter().min_set_by_key(cost).into_iter();
    let first = best.next().ok_or(NoPreemption::Obstacles(obstacles))?;
    Ok(Preemption { best: first, tied: best.collect(), sampled })
}

fn victims_on(cycle: &Cycle, info: &NodeInfo) -> Result<Candidate, NodeObstacle> {
    let pod_at = |index: usize| &info.pods[index].pod;
    let mut lower = (0..info.pods.len())
        .filter(|&index| pod_at(index).priority() < cycle.pod.priority())
        .collect_vec();
    if lower.is_empty() {
        return Err(NodeObstacle::NoVictims);
    }
    let mut view = NodeView::of(info);
    lower.iter().for_each(|&index| view.set_removed(index, true));
    let reasons = cycle.check(&view);
    if !reasons.is_empty() {
        return Err(NodeObstacle::StillFails(reasons));
    }

    // Pods go back one at a time, those under a budget first, and stay if the pod still fits.
    lower.sort_by_key(|&index| importance(pod_at(index)));
    let mut allowances = HashMap::new();
    let mut queue = lower
        .iter()
        .map(|&index| (index, violated_budget(cycle, pod_at(index), &mut allowances)))
        .collect_vec();
    queue.sort_by_key(|(_, budget)| budget.is_none());
    let (mut victims, mut violations, mut spared) = (vec![], vec![], vec![]);
    for (index, budget) in queue {
        view.set_removed(index, false);
        if cycle.check(&view).is_empty() {
            spared.push(pod_at(index).clone());
        } else {
            view.set_removed(index, true);
            victims.push(pod_at(index).clone());
            violations.extend(budget.map(|budget| (pod_at(index).clone(), budget)));
        }
    }
    if cycle.cluster.release.sorts_victims() {
        victims.sort_by_key(|victim| importance(victim));
    }
    spared.retain(|pod| victims.iter().any(|victim| importance(victim) == importance(pod)));
    Ok(Candidate { node: info.name().clone(), victims, violations, equals: spared })
}

/// Sorts the more important first: higher priority, then earlier start. No start time is "now".
fn importance(pod: &Pod) -> (Reverse<i32>, Timestamp) {
    (Reverse(pod.priority()), pod.started.unwrap_or(Timestamp::MAX))
}

/// Charges the pod to each budget that selects it, and names one that is then overdrawn.
fn violated_budget(
    cycle: &Cycle,
    pod: &Pod,
    allowances: &mut HashMap<(Name, Name), i32>,
) -> Option<Name> {
    let labels = &pod.metadata.labels;
    let mut overdrawn = None;
    for budget in cycle.cluster.snapshot.in_namespace::<Budget>(pod.namespace()) {
        let selects = budget
            .spec
            .selector
            .as_ref()
            .is_some_and(|selector| !selector.is_empty() && selector.matches(labels));
        if selects && !labels.is_empty() && !budget.status.disrupted_pods.contains_key(pod.name()) {
            let key = (pod.namespace().clone(), budget.metadata.name.clone());
            let left = allowances.entry(key).or_insert(budget.status.disruptions_allowed);
            *left = left.saturating_sub(1);
            if *left < 0 {
                overdrawn = Some(budget.metadata.name.clone());
            }
        }
    }
    overdrawn
}

/// The scheduler's tie-breakers, in order. Lower is better.
fn cost(candidate: &Candidate) -> impl Ord + use<> {
    let victims = &candidate.victims;
    let highest = victims.first().map(|victim| victim.priority());
    // The offset makes every victim count, whatever the sign of its priority.
    let sum: i64 = victims.iter().map(|victim| i64::from(victim.priority()) + (1 << 31)).sum();
    let earliest_start =
        victims.iter().map(|victim| importance(victim)).min().map(|(_, start)| start);
    (candidate.violations.len(), highest, sum, victims.len(), Reverse(earliest_start))
}
