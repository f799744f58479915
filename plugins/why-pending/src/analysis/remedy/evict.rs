//! Chooses the pods to evict.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_core::snapshot::Snapshot;
use unstuck_core::words;
use unstuck_scheduler::objects::{Pod, Volume};
use unstuck_scheduler::plugins::inter_pod_affinity::picks;
use unstuck_scheduler::plugins::node_affinity;
use unstuck_scheduler::{Cluster, NodeInfo, SchedulingCycle, same};

use super::scenario::Scenario;
use crate::analysis::Context;
use crate::analysis::deadlock::addresses::is_worker;
use crate::analysis::deadlock::{Deadlock, WaitKind};
use crate::analysis::impact::{Recovery, Stopped, is_recreated, local_data};
use crate::analysis::simulation::{self, ScoringStrategy, can_preempt, is_left_to_preemption, key};
use crate::kinds::PriorityClass;
use crate::report::How;

/// More evictions than this for one pod are a drain, and no longer a small change.
pub const MAX_EVICTIONS: usize = 4;
/// Among how many nodes, the emptiest first, the eviction for a pod is chosen, and that for each
/// further replica. The scheduler, too, compares only a sample when it preempts.
const COMPARED: [usize; 2] = [32, 8];

/// A service that nothing brings back is the worst pod to lose.
pub fn is_expendable(pod: &Pod) -> bool {
    is_recreated(pod) || pod.spec.runs_to_completion()
}

/// What the loss of a pod costs, the least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum EvictionCost {
    Restart,
    Work,
    Service,
    /// Its owner has asked that it be left running.
    Protected,
}

impl EvictionCost {
    fn for_pod(pod: &Pod, context: &Context) -> Self {
        let loses_work =
            || Recovery::by_controller(pod, 1, context).is_some_and(|it| it.loses_work());
        if pod.metadata.annotations.protection().is_some() {
            Self::Protected
        } else if !is_expendable(pod) {
            Self::Service
        } else if loses_work() || !local_data::lost_with(pod, context).is_empty() {
            Self::Work
        } else {
            Self::Restart
        }
    }
}

/// Whether `--fix --yes` may stop a pod for the sake of `pod`. Of all that can be lost for good, it
/// accepts only a bare worker, and no service that has data or is of another namespace.
pub fn may_be_evicted_unasked(stopped: &Stopped, pod: &Pod) -> bool {
    let other = &stopped.pod;
    let is_bare_worker = stopped.how == How::Evicted
        && stopped.recovery == Recovery::NoController
        && (is_worker(other)
            || (other.namespace() == pod.namespace() && stopped.lost_volumes.is_empty()));
    !must_never_be_evicted(other)
        && stopped.protection().is_none()
        && (is_bare_worker || !stopped.is_destructive())
}

fn must_never_be_evicted(pod: &Pod) -> bool {
    pod.is_node_bound()
        || pod.metadata.is_terminating()
        || pod.priority() > PriorityClass::HIGHEST
        || pod.namespace() == "kube-system"
}

/// Whether it is ever reasonable to evict `other` for `pod`.
pub fn may_be_evicted_for(other: &Pod, pod: &Pod) -> bool {
    !must_never_be_evicted(other) && !has_same_controller(other, pod)
}

/// Why the Eviction API would refuse one of the pods.
pub fn refusal(pods: &[Arc<Pod>], context: &Context) -> Option<String> {
    refusal_of(&pods.iter().map(Arc::as_ref).collect_vec(), context)
}

fn refusal_of(pods: &[&Pod], context: &Context) -> Option<String> {
    // Budgets do not cover a pod that has not started.
    let running = pods
        .iter()
        .filter(|pod| pod.phase != unstuck_scheduler::objects::Phase::Pending)
        .collect_vec();
    running.iter().find_map(|pod| {
        let budgets = context.disruption_budgets().of(pod);
        match budgets[..] {
            [] => None,
            [budget] => {
                let wanted = running
                    .iter()
                    .filter(|pod| budget.selects(pod) && !budget.allows_unhealthy_eviction(pod))
                    .count();
                let allowed = budget.status.disruptions_allowed.max(0) as usize;
                (wanted > allowed).then(|| {
                    format!(
                        "PodDisruptionBudget {}/{} covers {pod} and allows {}",
                        pod.namespace(),
                        budget.metadata.name,
                        words::count(allowed, "disruption")
                    )
                })
            }
            _ => Some(format!(
                "{pod} is under {} PodDisruptionBudgets, which the Eviction API refuses",
                budgets.len()
            )),
        }
    })
}

/// The fewest and youngest pods that make way for each of `pods`, or at least for the first. Short
/// of a deadlock, none has a priority above `highest`.
pub fn blockers(
    pods: &[Arc<Pod>],
    highest: i32,
    cluster: &Cluster,
    scenario: &Scenario,
) -> Option<Vec<Arc<Pod>>> {
    let context = scenario.context;
    let own: HashSet<_> = pods.iter().map(|pod| key(pod)).collect();
    let specs = pods.iter().map(|pod| &pod.spec).dedup().collect_vec();
    let suits = |info: &NodeInfo| specs.iter().any(|spec| node_affinity::matches(spec, info));
    let mut hosts = cluster.nodes().iter().filter(|info| suits(info)).collect_vec();
    if hosts.len() > COMPARED[1] {
        hosts.sort_by_cached_key(|info| Reverse((info.free("cpu"), info.free("memory"))));
    }
    let mut cluster = cluster.clone();
    let mut chosen = Vec::new();
    for pod in pods {
        if !context.has_budget(&cluster) {
            break;
        }
        if simulation::place(pod, &mut cluster, ScoringStrategy::Packing).is_some() {
            continue;
        }
        let may_go = |other: &Pod| match scenario.deadlock {
            Some(deadlock) => deadlock.is_holder(other) && !is_parent_of(other, pods, deadlock),
            None => other.priority() <= highest && may_be_evicted_for(other, pod),
        };
        let is_guarded = |other: &Pod| refusal_of(&[other], context).is_some();
        let is_placed = |other: &Pod| own.contains(&key(other));
        let rank = |other: &Pod| {
            (!is_placed(other) && (may_go(other) || can_preempt(pod, other))).then(|| {
                (
                    can_preempt(pod, other),
                    !is_guarded(other),
                    Reverse(EvictionCost::for_pod(other, context)),
                    other.scheduled,
                )
            })
        };
        let cycle = SchedulingCycle::new(pod, &cluster);
        let nodes = hosts.iter().filter_map(|info| cluster.node(info.name()));
        let nodes = nodes.take_while(|_| context.has_budget(&cluster));
        let removals = simulation::removals(&cycle, nodes, context, &rank).map(|mut removal| {
            // What the scheduler would preempt anyway is left to it.
            removal.pods.retain(|other| {
                !(is_left_to_preemption(pod, other, &cluster) && other.node == removal.node)
            });
            removal.pods
        });
        let removals = removals
            .filter(|pods| (1..=MAX_EVICTIONS).contains(&pods.len()) || scenario.deadlock.is_some())
            .filter(|pods| pods.iter().all(|other| may_go(other)));
        let compared = COMPARED[usize::from(!chosen.is_empty())];
        let removals =
            removals.take(if scenario.deadlock.is_some() { usize::MAX } else { compared });
        let best = removals.min_by_key(|pods| {
            (
                refusal(pods, context).is_some(),
                pods.iter().map(|pod| EvictionCost::for_pod(pod, context)).max(),
                pods.len(),
                Reverse(pods.iter().map(|pod| pod.scheduled).min()),
            )
        });
        drop(cycle);
        let Some(best) = best else { break };
        cluster = cluster.without(&best);
        simulation::place(pod, &mut cluster, ScoringStrategy::Packing);
        chosen.extend(best);
    }
    (!chosen.is_empty()).then(|| with_children(chosen, scenario))
}

/// Evicting one replica for another gains nothing.
fn has_same_controller(one: &Pod, other: &Pod) -> bool {
    one.namespace() == other.namespace()
        && one
            .metadata
            .controller()
            .zip(other.metadata.controller())
            .is_some_and(|(one, other)| one.name == other.name)
}

fn is_parent_of(holder: &Pod, pods: &[Arc<Pod>], deadlock: &Deadlock) -> bool {
    let mut own = deadlock
        .waits
        .iter()
        .filter(|wait| wait.kind == WaitKind::Parent && same(&wait.holder, holder));
    own.any(|wait| wait.awaited.iter().any(|child| pods.iter().any(|pod| same(pod, child))))
}

/// A parent's waiting children go before it, or they would take its room.
fn with_children(pods: Vec<Arc<Pod>>, scenario: &Scenario) -> Vec<Arc<Pod>> {
    let waits = scenario.deadlock.iter().flat_map(|deadlock| &deadlock.waits);
    let orphaned = waits.filter(|wait| {
        wait.kind == WaitKind::Parent && pods.iter().any(|pod| same(pod, &wait.holder))
    });
    let children = orphaned.flat_map(|wait| wait.awaited.iter().cloned()).collect_vec();
    children.into_iter().chain(pods).unique_by(|pod| pod.to_string()).collect()
}

/// A wider eviction, for when rivals could take the room that `pods` leave: the waiting workers
/// among the `contenders`, or else one more holder.
pub fn widened(
    pods: &[Arc<Pod>],
    contenders: &[Arc<Pod>],
    workers: &[Arc<Pod>],
    scenario: &Scenario,
) -> Option<Vec<Arc<Pod>>> {
    let deadlock = scenario.deadlock?;
    let is_new = |pod: &&Arc<Pod>| !pods.iter().any(|other| same(other, pod));
    let queued = contenders
        .iter()
        .filter(|pod| !is_recreated(pod) && workers.iter().any(|worker| same(worker, pod)))
        .filter(is_new)
        .cloned()
        .collect_vec();
    if !queued.is_empty() {
        return Some(queued.into_iter().chain(pods.iter().cloned()).collect());
    }
    let holders = deadlock.waits.iter().map(|wait| &wait.holder).filter(is_new);
    let next = holders
        .filter(|pod| !is_recreated(pod) && !is_parent_of(pod, scenario.pods, deadlock))
        .max_by_key(|pod| pod.scheduled)?;
    Some(with_children(pods.iter().chain([next]).cloned().collect(), scenario))
}

/// A warning about those of the evicted pods that rank above the one they make way for.
pub fn outranking(pods: &[Arc<Pod>], pod: &Pod) -> Option<String> {
    let higher = pods.iter().filter(|other| other.priority() > pod.priority()).collect_vec();
    let has = words::pluralize(higher.len(), "has", "have");
    (!higher.is_empty()).then(|| {
        format!(
            "{} {has} a higher priority than the pod, so be sure which matters more.",
            words::truncated_list(&higher, higher.len(), 2)
        )
    })
}

/// Whether the scheduler could miss that the pods have left. It wakes a pod for an anti-affinity only
/// if the one that left matches all of that pod's terms, and for a disk only within a namespace.
pub fn go_unnoticed<'p>(
    pod: &Pod,
    mut gone: impl Iterator<Item = &'p Arc<Pod>>,
    snapshot: &Snapshot,
) -> bool {
    let matching = |one: &Pod, other: &Pod| {
        one.spec.affinity.pod_anti.iter().filter(|term| picks(term, one, other, snapshot)).count()
    };
    let is_overlooked = |other: &Arc<Pod>| {
        let own = matching(pod, other);
        own + matching(other, pod) > 0 && own < pod.spec.affinity.pod_anti.len().max(1)
    };
    let has_disk = |pod: &Pod| pod.spec.volumes.iter().any(|it| matches!(it, Volume::Disk(_)));
    let is_foreign =
        |other: &Pod| other.namespace() != pod.namespace() && has_disk(other) && has_disk(pod);
    gone.any(|other| is_overlooked(other) || is_foreign(other))
}
