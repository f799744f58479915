//! Deadlocks, as cycles in a wait-for graph.
//!
//! A pod without a node waits for the pods that hold what it needs, and [`waits`] has the edges that
//! lead back. Every awaited pod is first taken to be stuck. One that could be placed once the pods
//! that are leaving have left is dropped, which lets its waiters finish and leave too. What
//! survives that is stuck for good, and is deadlocked if it lies on a cycle.

pub mod addresses;
mod explain;
mod waits;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use unstuck_core::objects::ObjectRef;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{
    Cluster, Decision, NoPreemption, NodeInfo, Refusal, SchedulingCycle, same,
};

use super::causes::volumes;
use super::simulation::{self, Key, Removal, key};
use super::{Context, coverage, equivalence};
use crate::kinds::{Controller, Ingress, Service, owned_by};
use crate::report::{Code, Link};

pub use self::waits::{Wait, WaitKind};

pub struct Deadlock {
    pub kind: WaitKind,
    /// The pods that wait for a node, the oldest first.
    pub stuck: Vec<Arc<Pod>>,
    /// The pods that hold what those need, each with what it waits for.
    pub waits: Vec<Wait>,
    /// What each of `stuck` needs of whom, in the same order.
    needs: Vec<Link>,
}

impl Deadlock {
    pub fn code(&self) -> Code {
        match self.kind {
            WaitKind::Worker => Code::PriorityDeadlock,
            WaitKind::Parent => Code::ParentChildDeadlock,
            WaitKind::Rollout => Code::RolloutDeadlock,
        }
    }

    pub fn is_holder(&self, pod: &Pod) -> bool {
        self.waits.iter().any(|wait| same(&wait.holder, pod))
    }
}

#[derive(Default)]
pub struct Found {
    pub deadlocks: Vec<Deadlock>,
    /// For pods that are on a cycle all the same, why it proves no deadlock.
    pub near_misses: HashMap<ObjectRef, String>,
}

/// Whether an autoscaler is adding a node for a pod, or may yet.
pub type MayGetNode<'a> = &'a dyn Fn(&Arc<Pod>) -> bool;

/// The deadlocks of the cluster as it is. `subjects` are the pods that the report is about.
pub fn find(
    subjects: &[Arc<Pod>],
    may_get_node: MayGetNode,
    cluster: &Cluster,
    context: &Context,
) -> Found {
    let mut found = Found::default();
    if subjects.iter().any(|pod| pod.awaits_scheduler()) {
        let waiting = simulation::waiting(context.snapshot);
        let mut waits = waits::on_replacements(&waiting, context);
        waits.extend(waits::on_children(&waiting, cluster));
        waits.extend(waits::on_owners(&waiting, cluster, context));
        let on_services = waits::on_services(&waiting, cluster, context, false);
        waits.extend(on_services.shown);
        found = solve(&waits, may_get_node, cluster, context);
        for (pod, evidence) in possible_waiters(&on_services.possible, subjects, cluster, context) {
            found.near_misses.entry(pod).or_insert(evidence);
        }
        report_gaps(subjects, cluster, context);
    }
    found.deadlocks.extend(over_volumes(subjects, context));
    found
}

pub fn with_terminating_pods<'c>(cluster: &'c Cluster) -> Vec<&'c NodeInfo> {
    let nodes = cluster.nodes().iter().map(Arc::as_ref);
    nodes.filter(|info| info.pods.iter().any(|it| it.pod.metadata.is_terminating())).collect()
}

/// Says so if the pods in this one's way are already terminating, on one of the `emptying` nodes.
pub fn terminating_note(
    pod: &Pod,
    emptying: &[&NodeInfo],
    cluster: &Cluster,
    context: &Context,
) -> Option<String> {
    let is_going = |other: &Pod| other.metadata.is_terminating().then_some(());
    let cycle = SchedulingCycle::new(pod, cluster);
    let removal = &simulation::removals(&cycle, emptying.iter().copied(), context, &is_going)
        .find(|removal| !removal.pods.is_empty())?;
    Some(format!("This may pass by itself: {}.", explain::freeing(removal)))
}

/// The deadlock between a pod and its workers, in a state that is only supposed.
pub fn find_hypothetical(pod: &Arc<Pod>, cluster: &Cluster, context: &Context) -> Option<Deadlock> {
    let waits = waits::on_services(std::slice::from_ref(pod), cluster, context, true);
    solve(&waits.shown, &|_| false, cluster, context).deadlocks.pop()
}

/// For each subject, a sentence about a pod in its way that names it and shows no sign of waiting.
fn possible_waiters(
    waits: &[Wait],
    subjects: &[Arc<Pod>],
    cluster: &Cluster,
    context: &Context,
) -> Vec<(ObjectRef, String)> {
    let by_awaited =
        waits.iter().flat_map(|wait| wait.awaited.iter().map(move |pod| (key(pod), wait)));
    let by_awaited = by_awaited.into_group_map();
    let each = subjects.iter().unique_by(|pod| equivalence::class(pod)).filter_map(|pod| {
        let held: Holders =
            by_awaited.get(&key(pod))?.iter().copied().into_group_map_by(|wait| key(&wait.holder));
        let removal = blockers(pod, &held, cluster, context).into_iter().next()?;
        let wait = held.get(&key(removal.pods.first()?))?.first()?;
        Some((ObjectRef::to(pod.as_ref()), explain::possible_wait(wait)))
    });
    each.collect()
}

fn report_gaps(subjects: &[Arc<Pod>], cluster: &Cluster, context: &Context) {
    const CONSEQUENCE: &str = "a deadlock through them would be missed";
    let calls_outside = LazyCell::new(|| cluster.pods().any(|pod| addresses::calls_outside(pod)));
    let unbound = subjects.iter().filter(|pod| pod.awaits_scheduler());
    for pod in unbound.unique_by(|pod| (pod.namespace(), &pod.metadata.labels)) {
        let namespace = Some(pod.namespace());
        let is_selected = || {
            context
                .snapshot
                .in_namespace::<Service>(pod.namespace())
                .any(|service| service.selects(&pod.metadata))
        };
        if cluster.pods().next().is_some()
            && context.inputs.require_kind::<Service>(namespace, CONSEQUENCE)
            && is_selected()
            && *calls_outside
        {
            context.inputs.require_kind::<Ingress>(namespace, CONSEQUENCE);
        }
    }
}

/// A replacement that has its node, while the old pod keeps their volume attached to another.
fn over_volumes(subjects: &[Arc<Pod>], context: &Context) -> Vec<Deadlock> {
    let bound =
        subjects.iter().filter(|pod| pod.is_bound() && owned_by(pod, Controller::only_scales));
    let held = bound
        .filter_map(|pod| Some((pod, volumes::attached_elsewhere(pod, context, true)?)))
        .collect_vec();
    let waits =
        waits::on_replacements(&held.iter().map(|(pod, _)| Arc::clone(pod)).collect_vec(), context);
    let deadlocks = held.iter().filter_map(|(pod, (claim, holder))| {
        let wait =
            waits.iter().find(|wait| same(&wait.holder, holder) && same(&wait.awaited[0], pod))?;
        let evidence = format!(
            "It is bound to {}, and its claim {} can be attached to one node only, which is {}.",
            pod.node, claim.metadata.name, holder.node
        );
        let need = |pod: &Arc<Pod>| Link {
            waiter: pod.to_string(),
            awaited: holder.to_string(),
            evidence: evidence.clone(),
            timing: None,
        };
        Some(Deadlock {
            kind: WaitKind::Rollout,
            stuck: wait.awaited.to_vec(),
            waits: vec![wait.clone()],
            needs: wait.awaited.iter().map(need).collect(),
        })
    });
    deadlocks.collect()
}

/// The waits of each holder that cannot go on.
type Holders<'w> = HashMap<Key<'w>, Vec<&'w Wait>>;

fn solve(waits: &[Wait], may_get_node: MayGetNode, cluster: &Cluster, context: &Context) -> Found {
    let awaited = waits.iter().flat_map(|wait| wait.awaited.iter()).unique_by(|pod| key(pod));
    let refused = awaited
        .filter(|pod| is_refused(pod, cluster))
        .sorted_by_key(|pod| (pod.metadata.created, key(pod)))
        .collect_vec();
    if refused.is_empty() {
        return Found::default();
    }
    let mut stuck = refused
        .iter()
        .copied()
        .filter(|pod| coverage::check(pod, context).is_complete() && !may_get_node(pod))
        .collect_vec();
    let (held, settled) = loop {
        let held = holders(waits, &stuck);
        let settled = cluster.without(cluster.pods().filter(|pod| is_leaving(pod, &held)));
        let before = stuck.len();
        stuck.retain(|pod| is_refused(pod, &settled));
        if stuck.len() == before {
            break (held, settled);
        }
    };
    let deadlocks = cycles(&stuck, &held, &settled, cluster, context);

    let presumed = holders(waits, &refused);
    let not_stuck = refused.iter().filter(|pod| !stuck.iter().any(|other| same(other, pod)));
    let near_misses = not_stuck.filter_map(|pod| {
        let removals = blockers(pod, &presumed, cluster, context);
        let own = removals
            .iter()
            .flat_map(|removal| &removal.pods)
            .find(|holder| awaits(&presumed, holder, pod))?;
        // The way out cannot begin with a pod that is itself waiting.
        let goes =
            |other: &Pod| is_leaving(other, &presumed).then(|| other.metadata.is_terminating());
        let cycle = SchedulingCycle::new(pod, cluster);
        let nodes = cluster.nodes().iter().map(Arc::as_ref);
        let leaving = simulation::removals(&cycle, nodes, context, &goes).next();
        Some((
            ObjectRef::to(pod.as_ref()),
            explain::near_miss(pod, own, leaving.as_ref(), may_get_node(pod), context),
        ))
    });
    Found { near_misses: near_misses.collect(), deadlocks }
}

fn holders<'w>(waits: &'w [Wait], stuck: &[&Arc<Pod>]) -> Holders<'w> {
    let stuck: HashSet<_> = stuck.iter().map(|pod| key(pod)).collect();
    let blocked =
        waits.iter().filter(|wait| wait.awaited.iter().all(|pod| stuck.contains(&key(pod))));
    blocked.into_group_map_by(|wait| key(&wait.holder))
}

fn awaits(held: &Holders, holder: &Pod, pod: &Pod) -> bool {
    held.get(&key(holder))
        .into_iter()
        .flatten()
        .any(|wait| wait.awaited.iter().any(|awaited| same(awaited, pod)))
}

/// Whether the pod will give up its room without anyone's help.
fn is_leaving(pod: &Pod, held: &Holders) -> bool {
    pod.metadata.is_terminating()
        || (pod.spec.runs_to_completion() && !pod.is_node_bound() && !held.contains_key(&key(pod)))
}

fn is_refused(pod: &Pod, cluster: &Cluster) -> bool {
    match SchedulingCycle::new(pod, cluster).decide() {
        Decision::Unschedulable(Refusal::Filtered { preemption, .. }) => {
            !matches!(preemption, NoPreemption::Awaiting(_))
        }
        _ => false,
    }
}

/// For each node where that is enough, the fewest holders that must go, the pod's own waiters if
/// they will do.
fn blockers(pod: &Pod, held: &Holders, cluster: &Cluster, context: &Context) -> Vec<Removal> {
    let can_preempt = |other: &Pod| simulation::is_left_to_preemption(pod, other, cluster);
    let spare_first = |other: &Pod| match held.contains_key(&key(other)) {
        _ if can_preempt(other) => Some(2),
        true => Some(u8::from(awaits(held, other, pod))),
        false => None,
    };
    let hosts = held.values().map(|waits| &waits[0].holder.node).sorted().dedup();
    let cycle = SchedulingCycle::new(pod, cluster);
    let hosts = hosts.filter_map(|name| cluster.node(name));
    let mut removals = simulation::removals(&cycle, hosts, context, &spare_first).collect_vec();
    removals.iter_mut().for_each(|removal| removal.pods.retain(|other| !can_preempt(other)));
    removals.retain(|removal| !removal.pods.is_empty());
    removals.sort_by_key(|removal| {
        (!removal.pods.iter().any(|holder| awaits(held, holder, pod)), removal.pods.len())
    });
    removals
}

fn cycles(
    stuck: &[&Arc<Pod>],
    held: &Holders,
    settled: &Cluster,
    cluster: &Cluster,
    context: &Context,
) -> Vec<Deadlock> {
    let removals = stuck.iter().map(|pod| blockers(pod, held, settled, context)).collect_vec();
    let waits_of = |index: usize| {
        removals[index]
            .iter()
            .flat_map(|removal| &removal.pods)
            .flat_map(|holder| &held[&key(holder)])
            .copied()
    };
    let position: HashMap<_, _> =
        stuck.iter().enumerate().map(|(index, pod)| (key(pod), index)).collect();
    let leads_to = |wait: &Wait| wait.awaited.iter().map(|pod| position[&key(pod)]).collect_vec();
    let next = (0..stuck.len())
        .map(|index| waits_of(index).flat_map(leads_to).unique().collect_vec())
        .collect_vec();
    let edges =
        next.iter().enumerate().flat_map(|(from, next)| next.iter().map(move |to| (from, *to)));
    let components = kosaraju_scc(&DiGraph::<(), (), usize>::from_edges(edges)).into_iter();
    let components = components
        .map(|members| members.iter().map(|member| member.index()).sorted().collect_vec());
    let circular =
        components.filter(|members| members.len() > 1 || next[members[0]].contains(&members[0]));

    let mut deadlocks: Vec<Deadlock> = Vec::new();
    for members in circular.sorted() {
        let is_inside =
            |wait: &&Wait| leads_to(wait).iter().any(|index| members.binary_search(index).is_ok());
        let waits = members
            .iter()
            .flat_map(|index| waits_of(*index))
            .filter(is_inside)
            .unique_by(|wait| key(&wait.holder))
            .cloned()
            .collect_vec();
        let need = |index: &usize| {
            let is_inside = |removal: &&Removal| {
                removal.pods.iter().any(|pod| waits.iter().any(|wait| same(&wait.holder, pod)))
            };
            explain::need(
                stuck[*index],
                removals[*index].iter().find(is_inside).unwrap_or(&removals[*index][0]),
                cluster,
            )
        };
        let needs = members.iter().map(need).collect_vec();
        let stuck = members.iter().map(|index| stuck[*index].clone()).collect_vec();
        let kind = waits.first().map_or(WaitKind::Worker, |wait| wait.kind);
        // Parents that fill one node between them are one cause, although each has its own cycle.
        let shares_node = |other: &&mut Deadlock| {
            kind == WaitKind::Parent
                && other.kind == kind
                && other
                    .waits
                    .iter()
                    .any(|one| waits.iter().any(|wait| wait.holder.node == one.holder.node))
        };
        match deadlocks.iter_mut().find(shares_node) {
            Some(other) => {
                other.stuck.extend(stuck);
                other.needs.extend(needs);
                other.waits.extend(waits);
            }
            None => deadlocks.push(Deadlock { kind, stuck, waits, needs }),
        }
    }
    deadlocks
}

#[cfg(test)]
mod tests;
