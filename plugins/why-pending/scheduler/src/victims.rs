//! Which pods of lower priority have to leave one node, and what that costs.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_core::Name;

use crate::lower_pods::{Lower, Queue};
use crate::objects::{Pod, PodDisruptionBudget};
use crate::room::Free;
use crate::{Cluster, NodeInfo, NodeView, Reason, SchedulingCycle};

#[derive(Debug)]
pub struct Candidate {
    pub node: Name,
    /// The most important first.
    pub victims: Vec<Arc<Pod>>,
    /// The victims that a disruption budget protects, each with that budget's name.
    pub violations: Vec<(Arc<Pod>, Name)>,
}

#[derive(Debug)]
pub enum NodeObstacle {
    /// The node fails a rule that has nothing to do with its pods.
    Unresolvable,
    NoVictims,
    /// What fails even with every pod of lower priority gone.
    StillFails(Vec<Reason>),
}

/// The scheduler's tie-breakers, in order. Lower is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cost {
    violations: usize,
    highest_priority: Option<i32>,
    sum_of_priorities: i64,
    victims: usize,
    earliest_start: Reverse<Option<Timestamp>>,
}

impl Cost {
    fn of<'l>(victims: impl Iterator<Item = &'l Lower>, cluster: &Cluster) -> Self {
        let mut cost = Self::default();
        let mut most_important = None;
        for Lower { importance, overdrawn, .. } in victims {
            let priority = importance.0.0;
            cost.violations += usize::from(overdrawn.is_some());
            // Unless they are sorted, the first victim is taken for the highest.
            if cost.victims == 0 || cluster.features.sorts_victims {
                cost.highest_priority = cost.highest_priority.max(Some(priority));
            }
            // The offset makes every victim count, whatever the sign of its priority.
            cost.sum_of_priorities += i64::from(priority) + (1 << 31);
            cost.victims += 1;
            most_important = Some(most_important.map_or(*importance, |it| (*importance).min(it)));
        }
        Self { earliest_start: Reverse(most_important.map(|(_, start)| start)), ..cost }
    }
}

/// Sorts the more important first: higher priority, then earlier start. No start time is "now".
pub fn importance(pod: &Pod) -> (Reverse<i32>, Timestamp) {
    (Reverse(pod.priority()), pod.started.unwrap_or(Timestamp::MAX))
}

/// Pods go back one at a time, and stay if the preemptor still passes every filter.
pub(crate) fn by_filters(
    cycle: &SchedulingCycle,
    info: &NodeInfo,
) -> Result<(Candidate, Cost), NodeObstacle> {
    let (cluster, priority) = (cycle.cluster, cycle.pod.priority());
    let mut view = NodeView::new(info);
    let lower = info.pods.iter().positions(|pod_info| pod_info.priority < priority);
    lower.for_each(|index| view.set_removed(index, true));
    if view.pod_count() == info.pods.len() {
        return Err(NodeObstacle::NoVictims);
    }
    let reasons = cycle.check(&view);
    if !reasons.is_empty() {
        return Err(NodeObstacle::StillFails(reasons));
    }
    let mut victims = queue(info, info.pods.len() - view.pod_count(), priority, cluster)
        .pods
        .iter()
        .collect_vec();
    victims.retain(|lower| {
        view.set_removed(lower.index, false);
        let must_go = !cycle.check(&view).is_empty();
        view.set_removed(lower.index, must_go);
        must_go
    });
    let cost = Cost::of(victims.iter().copied(), cluster);
    let pod = |lower: &Lower| info.pods[lower.index].pod.clone();
    let violations = victims
        .iter()
        .filter_map(|it| Some((pod(it), it.overdrawn.as_ref()?.metadata.name.clone())));
    let violations = violations.collect();
    if cluster.features.sorts_victims {
        victims.sort_by_key(|victim| victim.importance);
    }
    let victims = victims.into_iter().map(pod).collect();
    Ok((Candidate { node: info.name().clone(), victims, violations }, cost))
}

/// The same where only CPU, memory and pod slots decide. `free` is without the pods of the queue.
pub(crate) fn by_room(queue: &Queue, mut free: Free, needed: Free, cluster: &Cluster) -> Cost {
    let victims = queue.pods.iter().filter(|lower| {
        let left = free.minus(lower.takes);
        let must_go = left.lacks(needed) != 0;
        free = if must_go { free } else { left };
        must_go
    });
    Cost::of(victims, cluster)
}

/// The `count` pods below a priority: those that would overdraw a budget first, and then by importance.
pub(crate) fn queue<'n>(
    info: &'n NodeInfo,
    count: usize,
    priority: i32,
    cluster: &Cluster,
) -> &'n Queue {
    let lower = || info.pods.iter().enumerate().filter(|(_, it)| it.priority < priority);
    let queues =
        info.queues.get_or_init(|| (0..=info.pods.len()).map(|_| OnceLock::new()).collect());
    queues[count].get_or_init(|| {
        let mut allowances = Vec::new();
        let each = lower().sorted_by_key(|(_, it)| importance(&it.pod)).map(|(index, it)| Lower {
            index,
            takes: Free::taken_by(&it.holds),
            importance: importance(&it.pod),
            overdrawn: charge(&it.pod, &mut allowances, cluster),
        });
        let pods: Box<[_]> = each.sorted_by_key(|lower| lower.overdrawn.is_none()).collect();
        let profile = pods.iter().map(|it| (it.takes, it.importance, it.overdrawn.is_some()));
        Queue { profile: cluster.intern(profile.collect()), pods }
    })
}

/// Charges a pod to each of its budgets, and gives one that is then overdrawn.
fn charge<'c>(
    pod: &Pod,
    allowances: &mut Vec<(&'c Arc<PodDisruptionBudget>, i32)>,
    cluster: &'c Cluster,
) -> Option<Arc<PodDisruptionBudget>> {
    let is_charged = |budget: &&Arc<PodDisruptionBudget>| {
        budget.spec.selector.as_ref().is_some_and(|selector| !selector.is_empty())
            && !pod.metadata.labels.is_empty()
            && !budget.status.disrupted_pods.contains_key(pod.name())
    };
    let mut overdrawn = None;
    for budget in cluster.budgets_of(pod).into_iter().filter(is_charged) {
        let known = allowances.iter().position(|(known, _)| Arc::ptr_eq(known, budget));
        let index = known.unwrap_or_else(|| {
            allowances.push((budget, budget.status.disruptions_allowed));
            allowances.len() - 1
        });
        let (_, left) = &mut allowances[index];
        *left = left.saturating_sub(1);
        if *left < 0 {
            overdrawn = Some(budget.clone());
            if cluster.features.stops_at_overdrawn_budget {
                break;
            }
        }
    }
    overdrawn
}
