//! Chooses the pods to evict, and says what becomes of them.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_common::{
    objects::{Pod, Volume},
    output::words,
    snapshot::Snapshot,
};

use super::situation::Situation;
use crate::{
    analysis::{
        Lookout,
        deadlock::{Deadlock, Tie},
        simulation::{self, Taste, can_preempt, key},
    },
    kinds::{Budget, PriorityClass},
    scheduler::{
        Cluster, Cycle, NodeInfo,
        plugins::{inter_pod_affinity::picks, node_affinity},
        same,
    },
};

/// More evictions than this for one pod are a drain, and no longer a small change.
pub const MOST: usize = 4;
/// Among how many nodes, the emptiest first, the eviction for a pod is chosen, and that for each
/// further replica. The scheduler, too, compares only a sample when it preempts.
const COMPARED: [usize; 2] = [32, 8];

/// Whether a controller creates another in its place.
pub fn comes_back(pod: &Pod) -> bool {
    pod.metadata.controller().is_some_and(|owner| owner.kind != "Pod")
}

/// A service that nothing brings back is the worst pod to lose.
pub fn is_expendable(pod: &Pod) -> bool {
    comes_back(pod) || pod.spec.runs_to_completion()
}

/// A mention of a Service is too little to end a system pod on, or another namespace's service that
/// nothing brings back.
pub fn may_go_unasked(holder: &Pod, pod: &Pod) -> bool {
    !is_untouchable(holder) && (is_expendable(holder) || holder.namespace() == pod.namespace())
}

fn is_untouchable(pod: &Pod) -> bool {
    pod.is_node_bound()
        || pod.metadata.is_terminating()
        || pod.priority() > PriorityClass::HIGHEST
        || pod.namespace() == "kube-system"
}

/// Whether it is ever reasonable to evict `other` for `pod`.
pub fn may_yield(other: &Pod, pod: &Pod) -> bool {
    !is_untouchable(other) && !is_kin(other, pod)
}

/// Why the Eviction API would refuse one of the pods.
pub fn refusal(pods: &[Arc<Pod>], lookout: &Lookout) -> Option<String> {
    refusal_of(&pods.iter().map(Arc::as_ref).collect_vec(), lookout)
}

fn refusal_of(pods: &[&Pod], lookout: &Lookout) -> Option<String> {
    // Budgets do not cover a pod that has not started.
    let running = pods
        .iter()
        .filter(|pod| pod.phase != unstuck_common::objects::Phase::Pending)
        .collect_vec();
    running.iter().find_map(|pod| {
        let budgets = lookout
            .snapshot
            .in_namespace::<Budget>(pod.namespace())
            .filter(|budget| budget.guards(pod))
            .collect_vec();
        match budgets[..] {
            [] => None,
            [budget] => {
                let (wanted, allowed) = (
                    running.iter().filter(|pod| budget.guards(pod) && !budget.lets_go(pod)).count(),
                    budget.status.disruptions_allowed.max(0) as usize,
                );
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
    situation: &Situation,
) -> Option<Vec<Arc<Pod>>> {
    let lookout = situation.lookout;
    let own: HashSet<_> = pods.iter().map(|pod| key(pod)).collect();
    let specs = pods.iter().map(|pod| &pod.spec).dedup().collect_vec();
    let suits = |info: &NodeInfo| specs.iter().any(|spec| node_affinity::matches(spec, info));
    let mut hosts = cluster.nodes().iter().filter(|info| suits(info)).collect_vec();
    if hosts.len() > COMPARED[1] {
        hosts.sort_by_cached_key(|info| Reverse((info.free("cpu"), info.free("memory"))));
    }
    let (mut cluster, mut chosen) = (cluster.clone(), Vec::new());
    for pod in pods {
        if !lookout.affords(&cluster) {
            break;
        }
        if simulation::place(pod, &mut cluster, Taste::Pack).is_some() {
            continue;
        }
        let may_go = |other: &Pod| match situation.deadlock {
            Some(deadlock) => deadlock.is_holder(other) && !is_parent_of(other, pods, deadlock),
            None => other.priority() <= highest && may_yield(other, pod),
        };
        let is_guarded = |other: &Pod| refusal_of(&[other], lookout).is_some();
        let is_placed = |other: &Pod| own.contains(&key(other));
        let rank = |other: &Pod| {
            (!is_placed(other) && (may_go(other) || can_preempt(pod, other))).then(|| {
                (can_preempt(pod, other), !is_guarded(other), is_expendable(other), other.scheduled)
            })
        };
        let cycle = Cycle::new(pod, &cluster);
        let nodes = hosts.iter().filter_map(|info| cluster.node(info.name()));
        let nodes = nodes.take_while(|_| lookout.affords(&cluster));
        let removals = simulation::removals(&cycle, nodes, lookout, &rank).map(|mut removal| {
            // What the scheduler would preempt anyway is left to it.
            removal.pods.retain(|other| !(can_preempt(pod, other) && other.node == removal.node));
            removal.pods
        });
        let removals = removals
            .filter(|pods| (1..=MOST).contains(&pods.len()) || situation.deadlock.is_some())
            .filter(|pods| pods.iter().all(|other| may_go(other)));
        let compared = COMPARED[usize::from(!chosen.is_empty())];
        let removals =
            removals.take(if situation.deadlock.is_some() { usize::MAX } else { compared });
        let best = removals.min_by_key(|pods| {
            (
                refusal(pods, lookout).is_some(),
                pods.iter().filter(|pod| !is_expendable(pod)).count(),
                pods.len(),
                Reverse(pods.iter().map(|pod| pod.scheduled).min()),
            )
        });
        drop(cycle);
        let Some(best) = best else { break };
        cluster = cluster.without(&best);
        simulation::place(pod, &mut cluster, Taste::Pack);
        chosen.extend(best);
    }
    (!chosen.is_empty()).then(|| with_children(chosen, situation))
}

/// Evicting one replica for another gains nothing.
fn is_kin(one: &Pod, other: &Pod) -> bool {
    one.namespace() == other.namespace()
        && one
            .metadata
            .controller()
            .zip(other.metadata.controller())
            .is_some_and(|(one, other)| one.name == other.name)
}

fn is_parent_of(holder: &Pod, pods: &[Arc<Pod>], deadlock: &Deadlock) -> bool {
    let mut own =
        deadlock.waits.iter().filter(|wait| wait.tie == Tie::Parent && same(&wait.holder, holder));
    own.any(|wait| wait.awaited.iter().any(|child| pods.iter().any(|pod| same(pod, child))))
}

/// A parent's waiting children go before it, or they would take its room.
fn with_children(pods: Vec<Arc<Pod>>, situation: &Situation) -> Vec<Arc<Pod>> {
    let waits = situation.deadlock.iter().flat_map(|deadlock| &deadlock.waits);
    let orphaned = waits
        .filter(|wait| wait.tie == Tie::Parent && pods.iter().any(|pod| same(pod, &wait.holder)));
    let children = orphaned.flat_map(|wait| wait.awaited.iter().cloned()).collect_vec();
    children.into_iter().chain(pods).unique_by(|pod| pod.to_string()).collect()
}

/// A wider eviction, for when rivals could take the room that `pods` leave: the waiting workers
/// among the `contenders`, or else one more holder.
pub fn widened(
    pods: &[Arc<Pod>],
    contenders: &[Arc<Pod>],
    workers: &[Arc<Pod>],
    situation: &Situation,
) -> Option<Vec<Arc<Pod>>> {
    let deadlock = situation.deadlock?;
    let is_new = |pod: &&Arc<Pod>| !pods.iter().any(|other| same(other, pod));
    let queued = contenders
        .iter()
        .filter(|pod| !comes_back(pod) && workers.iter().any(|worker| same(worker, pod)))
        .filter(is_new)
        .cloned()
        .collect_vec();
    if !queued.is_empty() {
        return Some(queued.into_iter().chain(pods.iter().cloned()).collect());
    }
    let holders = deadlock.waits.iter().map(|wait| &wait.holder).filter(is_new);
    let next = holders
        .filter(|pod| !comes_back(pod) && !is_parent_of(pod, situation.pods, deadlock))
        .max_by_key(|pod| pod.scheduled)?;
    Some(with_children(pods.iter().chain([next]).cloned().collect(), situation))
}

/// A warning about those of the evicted pods that rank above the one they make way for.
pub fn outranking(pods: &[Arc<Pod>], pod: &Pod) -> Option<String> {
    let higher = pods.iter().filter(|other| other.priority() > pod.priority()).collect_vec();
    let has = words::agree(higher.len(), "has", "have");
    (!higher.is_empty()).then(|| {
        format!(
            "{} {has} a higher priority than the pod, so be sure which matters more.",
            words::some(&higher, higher.len(), 2)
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

/// What becomes of the evicted pods, given the cluster after the remedy.
pub fn fates(pods: &[Arc<Pod>], after: &Cluster, lookout: &Lookout) -> Vec<String> {
    pods.iter()
        .map(|pod| pod.namespace())
        .unique()
        .for_each(|namespace| lookout.assume_none::<Budget>(Some(namespace)));
    let (replaced, lost): (Vec<_>, Vec<_>) = pods.iter().partition(|pod| comes_back(pod));
    let mut after = after.clone();
    let homeless = replaced
        .iter()
        .filter(|pod| {
            simulation::place(&simulation::replacement(pod, 0), &mut after, Taste::Spread).is_none()
        })
        .collect_vec();
    let names = |pods: Vec<&Arc<Pod>>| {
        words::some(&pods.iter().map(|pod| pod.name()).collect_vec(), pods.len(), 2)
    };
    let mut notes = Vec::new();
    if !lost.is_empty() {
        let (has, its) =
            (words::agree(lost.len(), "has", "have"), words::agree(lost.len(), "its", "their"));
        notes.push(format!(
            "{} {has} no controller and will not come back, so {its} work is lost.",
            names(lost)
        ));
    }
    if !lookout.affords(&after) {
        return notes;
    }
    if !homeless.is_empty() {
        notes.push(format!(
            "The replacement of {} would be Pending in turn.",
            names(homeless.into_iter().copied().collect())
        ));
    } else if !replaced.is_empty() {
        notes.push(format!("The replacement of {} has room elsewhere.", names(replaced)));
    }
    notes
}
