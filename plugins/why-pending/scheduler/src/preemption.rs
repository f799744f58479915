//! DefaultPreemption: which pods of lower priority would make way, and on which node.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_core::Name;

use crate::node_info::Ranked;
use crate::objects::{Pod, PodDisruptionBudget};
use crate::{Features, NodeInfo, NodeView, Reason, SchedulingCycle};

/// The scheduler compares at least this many candidates, or a tenth of the nodes that it tries.
pub const LEAST_SAMPLE: usize = 100;

#[derive(Debug)]
pub struct Preemption {
    pub best: Candidate,
    /// Spared pods that rank the same as a victim there, and so could be taken in its place.
    pub equals: Vec<Arc<Pod>>,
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
}

#[derive(Debug)]
pub enum NoPreemption {
    Never,
    /// The pod has preempted already, and these victims are still terminating.
    Awaiting(Vec<Arc<Pod>>),
    /// What stands in the way on each of the cluster's nodes.
    Obstacles(Vec<NodeObstacle>),
}

impl NoPreemption {
    /// The first reason that is an error, or may be, on a node without its pods of lower priority.
    pub fn interruption(&self) -> Option<&Reason> {
        let Self::Obstacles(obstacles) = self else { return None };
        obstacles.iter().find_map(|obstacle| match obstacle {
            NodeObstacle::StillFails(reasons) => reasons.iter().find(|it| it.interrupts()),
            _ => None,
        })
    }
}

#[derive(Debug)]
pub enum NodeObstacle {
    /// The node fails a rule that has nothing to do with its pods.
    Unresolvable,
    NoVictims,
    /// What fails even with every pod of lower priority gone.
    StillFails(Vec<Reason>),
}

/// Among which candidates the best is sought.
#[derive(PartialEq)]
pub(crate) enum Scope {
    All,
    /// The first ones, as many as the scheduler compares.
    Sample,
}

pub(crate) fn attempt(
    cycle: &SchedulingCycle,
    reasons: &[Vec<Reason>],
    scope: Scope,
) -> Result<Preemption, NoPreemption> {
    let pod = cycle.pod;
    let cluster = cycle.cluster;
    if pod.spec.preemption_policy == "Never" {
        return Err(NoPreemption::Never);
    }
    let resolvable =
        reasons.iter().map(|node| node.iter().all(|reason| reason.is_resolvable(cluster.features)));
    let nodes = cluster.nodes().iter().zip(resolvable);

    let nominated = nodes
        .clone()
        .filter(|(info, resolvable)| *resolvable && *info.name() == pod.nominated_node);
    let node_pods = nominated.flat_map(|(info, _)| &info.pods).map(|pod_info| &pod_info.pod);
    let leaving = node_pods
        .filter(|p| p.priority() < pod.priority() && p.preempted && p.metadata.is_terminating());
    let leaving = leaving.cloned().collect_vec();
    if !leaving.is_empty() {
        return Err(NoPreemption::Awaiting(leaving));
    }

    let tried = nodes.clone().filter(|(_, resolvable)| *resolvable).count();
    let sample = LEAST_SAMPLE.max(tried / 10);
    let mut candidates = Vec::new();
    let mut obstacles = Vec::new();
    for (info, resolvable) in nodes {
        match if resolvable { victims_on(cycle, info) } else { Err(NodeObstacle::Unresolvable) } {
            Ok(candidate) => candidates.push(candidate),
            Err(obstacle) => obstacles.push(obstacle),
        }
        if scope == Scope::Sample && candidates.len() > sample {
            break;
        }
    }
    let sampled = candidates.len() > sample;
    let mut tied = candidates.into_iter().min_set_by_key(cost).into_iter();
    let best = tied.next().ok_or(NoPreemption::Obstacles(obstacles))?;
    Ok(Preemption { equals: equals(cycle, &best), best, tied: tied.collect(), sampled })
}

fn victims_on(cycle: &SchedulingCycle, info: &NodeInfo) -> Result<Candidate, NodeObstacle> {
    let pod_at = |index: usize| &info.pods[index].pod;
    let priority = cycle.pod.priority();
    let is_lower = |index: &usize| info.pods[*index].priority < priority;
    let mut view = NodeView::new(info);
    (0..info.pods.len()).filter(is_lower).for_each(|index| view.set_removed(index, true));
    if view.pod_count() == info.pods.len() {
        return Err(NodeObstacle::NoVictims);
    }
    let reasons = cycle.check(&view);
    if !reasons.is_empty() {
        return Err(NodeObstacle::StillFails(reasons));
    }

    // Pods go back one at a time, those under a budget first, and stay if the pod still fits.
    let mut allowances = Vec::new();
    let lower = ranked(cycle, info).iter().filter(|(index, _)| is_lower(index));
    let mut queue = lower
        .map(|(index, budgets)| (*index, charge(budgets, &mut allowances, cycle.cluster.features)))
        .collect_vec();
    queue.sort_by_key(|(_, budget)| budget.is_none());
    let mut victims = vec![];
    let mut violations = vec![];
    for (index, budget) in queue {
        view.set_removed(index, false);
        if !cycle.check(&view).is_empty() {
            view.set_removed(index, true);
            victims.push(pod_at(index).clone());
            violations.extend(budget.map(|budget| (pod_at(index).clone(), budget.clone())));
        }
    }
    if cycle.cluster.features.sorts_victims {
        victims.sort_by_key(|victim| importance(victim));
    }
    Ok(Candidate { node: info.name().clone(), victims, violations })
}

fn equals(cycle: &SchedulingCycle, Candidate { node, victims, .. }: &Candidate) -> Vec<Arc<Pod>> {
    let node_pods = cycle.cluster.node(node).into_iter().flat_map(|info| &info.pods);
    let is_equal = |pod: &&Arc<Pod>| {
        victims.iter().all(|victim| !Arc::ptr_eq(victim, pod))
            && victims.iter().any(|victim| importance(victim) == importance(pod))
    };
    let equals = node_pods.map(|pod_info| &pod_info.pod).filter(is_equal);
    equals.cloned().sorted_by_key(|pod| importance(pod)).collect()
}

/// The node's pods by index, the most important first, each with the budgets that select it.
fn ranked<'n>(cycle: &SchedulingCycle, info: &'n NodeInfo) -> &'n [Ranked] {
    info.ranked.get_or_init(|| {
        let pods = info.pods.iter().map(|pod_info| &pod_info.pod).enumerate();
        let each = pods.sorted_by_key(|(_, pod)| importance(pod)).map(|(index, pod)| {
            let labels = &pod.metadata.labels;
            let selects = |budget: &&Arc<PodDisruptionBudget>| {
                let selector = budget.spec.selector.as_ref();
                selector.is_some_and(|selector| !selector.is_empty() && selector.matches(labels))
                    && !labels.is_empty()
                    && !budget.status.disrupted_pods.contains_key(pod.name())
            };
            let budgets =
                cycle.cluster.snapshot.in_namespace::<PodDisruptionBudget>(pod.namespace());
            (index, budgets.filter(selects).cloned().collect())
        });
        each.collect()
    })
}

/// Sorts the more important first: higher priority, then earlier start. No start time is "now".
pub fn importance(pod: &Pod) -> (Reverse<i32>, Timestamp) {
    (Reverse(pod.priority()), pod.started.unwrap_or(Timestamp::MAX))
}

/// Charges a pod to each of its budgets, and names one that is then overdrawn.
fn charge<'b>(
    budgets: &'b [Arc<PodDisruptionBudget>],
    allowances: &mut Vec<(&'b Arc<PodDisruptionBudget>, i32)>,
    features: Features,
) -> Option<&'b Name> {
    let mut overdrawn = None;
    for budget in budgets {
        let known = allowances.iter().position(|(known, _)| Arc::ptr_eq(known, budget));
        let index = known.unwrap_or_else(|| {
            allowances.push((budget, budget.status.disruptions_allowed));
            allowances.len() - 1
        });
        let (_, left) = &mut allowances[index];
        *left = left.saturating_sub(1);
        if *left < 0 {
            overdrawn = Some(&budget.metadata.name);
            if features.stops_at_overdrawn_budget {
                break;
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
