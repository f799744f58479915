//! The part of a proof that a workload's controller plays: which pods it stops, and which it creates.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_scheduler::objects::{Pod, Volume};
use unstuck_scheduler::{Cluster, SchedulingCycle, same};

use super::proposal::{Proof, Proposal};
use super::scenario::Scenario;
use crate::analysis::owners;
use crate::analysis::simulation::rollout::Rollout;
use crate::analysis::simulation::trial::{self, Contention};
use crate::analysis::simulation::{self, ScoringStrategy, quota, successor};
use crate::kinds::{RolloutLimits, Workload};

/// How many ways of choosing the first old pods to stop are tried.
const CHOICES: usize = 8;
/// How many replicas that do not exist yet are simulated.
const FOLLOWERS: usize = 200;

pub fn limits(workload: &Workload, proposal: &Proposal) -> RolloutLimits {
    proposal
        .strategy
        .map_or(workload.rollout_limits(), |strategy| strategy.limits(workload.desired()))
}

pub fn rolled_out(
    workload: &Workload,
    proposal: &Proposal,
    pods: Vec<Arc<Pod>>,
    cluster: &Cluster,
    mut rivals: Vec<Arc<Pod>>,
    scenario: &Scenario,
) -> Option<Proof> {
    let context = scenario.context;
    let limits = limits(workload, proposal);
    let is_counted = |pod: &Arc<Pod>| {
        !pod.is_bound()
            || cluster
                .node(&pod.node)
                .is_some_and(|info| info.pods.iter().any(|pod_info| same(&pod_info.pod, pod)))
    };
    let own = owners::pods_of(workload, context).into_iter().filter(is_counted).collect_vec();
    rivals.retain(|rival| !own.iter().any(|pod| same(pod, rival)) || !workload.uses_replica_sets());
    // Without an edit, the rollout that is under way goes on.
    let is_under_way = proposal.edits.is_empty() && !scenario.is_hypothetical;
    let (done, old): (Vec<_>, Vec<_>) = own.into_iter().partition(|pod| {
        is_under_way && workload.uses_replica_sets() && owners::is_current(pod, context)
    });
    let running = old.iter().filter(|pod| pod.is_bound()).cloned().collect_vec();

    rivals.extend(stale(workload, proposal, &pods[0], cluster, scenario));

    let (new, first_gone) = if workload.uses_replica_sets() {
        let is_new = |pod: &&Arc<Pod>| is_under_way && owners::is_current(pod, context);
        let current = pods.iter().filter(is_new).cloned().collect_vec();
        let pods = if current.is_empty() { &pods } else { &current };
        let wanted = workload
            .desired()
            .saturating_sub(done.iter().filter(|pod| pod.is_bound()).count())
            .max(1);
        let more =
            (pods.len()..wanted).map(|serial| Arc::new(simulation::replacement(&pods[0], serial)));
        let stopped = running.len().saturating_sub(wanted.saturating_sub(limits.unavailable));
        (pods.iter().cloned().chain(more).take(wanted).collect_vec(), choices(&running, stopped))
    } else {
        let rolls = workload.replaces_pods();
        let nodes = unstuck_scheduler::plugins::node_affinity::named_nodes(&pods[0].spec)
            .unwrap_or_default();
        let (beside, others): (Vec<_>, Vec<_>) = running
            .iter()
            .cloned()
            .partition(|pod| pod.is_node_bound() && nodes.contains(&pod.node));
        let next = others
            .iter()
            .filter(|pod| rolls && (!is_under_way || is_outdated(pod, scenario)))
            .map(|pod| Arc::new(successor(pod, &pods[0])));
        (
            pods.iter().cloned().chain(next).collect_vec(),
            vec![if limits.surge == 0 { beside } else { Vec::new() }],
        )
    };
    let is_one_step = if workload.uses_replica_sets() {
        first_gone[0].len() == running.len()
    } else {
        new.len() == pods.len()
    };
    let first = if is_one_step {
        &new[..]
    } else if workload.uses_replica_sets() {
        &new[..1]
    } else {
        &pods[..]
    };
    let outcomes = first_gone
        .iter()
        .map(|gone| trial::run(first, &cluster.without(gone), &rivals, context))
        .collect_vec();
    let has_failure = outcomes.iter().any(Option::is_none);
    let mut outcomes =
        outcomes.into_iter().flatten().sorted_by_key(|outcome| outcome.doubt.is_none());
    let mut outcome = outcomes.next()?;
    let elsewhere: Vec<Name> = outcomes.flat_map(|other| other.lands_on).collect();
    if !elsewhere.is_empty() {
        outcome.preferred.clear();
    }
    outcome.lands_on = outcome.lands_on.into_iter().chain(elsewhere).unique().collect();

    let mut stalls = has_failure;
    if !is_one_step && !stalls {
        let contention = Contention::new(&new[..1], &cluster.without(&running), &rivals, context);
        let crowded = (!contention.interacts)
            .then(|| contention.with_all_contenders(&new[0], cluster, context))
            .flatten();
        let rollout = Rollout { old, new, limits };
        stalls = crowded.is_none_or(|crowded| {
            ScoringStrategy::BOTH
                .iter()
                .any(|scoring| !rollout.run(&crowded, *scoring).stuck.is_empty())
        }) | !context.has_budget(cluster);
    }
    if stalls {
        outcome.doubt.get_or_insert_with(|| {
            format!(
                "The rollout of {} could stall before every pod is replaced.",
                workload.reference()
            )
        });
    }
    Some(Proof { outcome, pods, stalls })
}

/// A Deployment keeps a Pending pod of an older template until a new pod is ready. These are the ones
/// that could take room meanwhile: they fit, or they outrank `new` and get the room of its victims.
pub fn stale(
    workload: &Workload,
    proposal: &Proposal,
    new: &Pod,
    cluster: &Cluster,
    scenario: &Scenario,
) -> Vec<Arc<Pod>> {
    let context = scenario.context;
    let keeps_any =
        workload.uses_replica_sets() && limits(workload, proposal).unavailable < workload.desired();
    if scenario.is_hypothetical || !keeps_any {
        return Vec::new();
    }
    let mut takes_room = HashMap::default();
    let mut pods = owners::pods_of(workload, context);
    pods.retain(|pod| {
        pod.awaits_scheduler()
            && (!proposal.edits.is_empty() || !owners::is_current(pod, context))
            && *takes_room.entry(pod.spec.clone()).or_insert_with(|| {
                pod.priority() > new.priority()
                    || SchedulingCycle::new(pod, cluster).feasible().next().is_some()
            })
    });
    pods
}

/// Ways in which a controller might pick `count` of the pods. There is at least one.
fn choices(pods: &[Arc<Pod>], count: usize) -> Vec<Vec<Arc<Pod>>> {
    let ways = if count == 0 || count >= pods.len() { 1 } else { pods.len().min(CHOICES) };
    (0..ways)
        .map(|way| {
            pods.iter()
                .cycle()
                .skip(way * pods.len() / ways)
                .take(count.min(pods.len()))
                .cloned()
                .collect()
        })
        .collect()
}

/// Whether a quota refuses the last of the pods that the workload has yet to create.
pub fn beyond_quota(
    workload: &Workload,
    pod: &Arc<Pod>,
    proposal: &Proposal,
    scenario: &Scenario,
) -> Option<String> {
    if scenario.is_hypothetical {
        return None;
    }
    let mut gone = owners::pods_of(workload, scenario.context);
    let is_old = |pod: &Arc<Pod>| {
        pod.is_bound() && (!proposal.edits.is_empty() || is_outdated(pod, scenario))
    };
    if let Some(last) = gone.iter().position(is_old)
        && limits(workload, proposal).unavailable == 0
    {
        gone.swap_remove(last);
    }
    let denial =
        quota::check(&vec![pod.clone(); workload.desired()], &gone, scenario.context).err()?;
    Some(format!("{} could not create all its pods: {}.", workload.reference(), denial.why))
}

/// The replicas that a StatefulSet creates only once the pod before them is ready. The claims that
/// it makes for them do not exist yet, and are taken to follow their pods.
pub fn followers(first: &Pod, scenario: &Scenario) -> Vec<Arc<Pod>> {
    let set = scenario.workload().filter(|set| set.has_ordinals() && !scenario.is_hypothetical);
    let Some(set) = set else { return Vec::new() };
    let is_own = |volume: &Volume| {
        matches!(volume, Volume::Claim(name) if name.ends_with(&format!("-{}", first.name())))
            || matches!(volume, Volume::Ephemeral(_))
    };
    let mut next = simulation::replacement(first, 0);
    if first.spec.volumes.iter().any(is_own) {
        Arc::make_mut(&mut next.spec).volumes.retain(|volume| !is_own(volume));
    }
    let missing = owners::pods_of(&set, scenario.context).len()..set.desired();
    let each = missing.take(FOLLOWERS).map(|serial| {
        next.metadata.name =
            format!("{}{}{serial}", set.metadata.name, simulation::REPLACEMENT_INFIX).into();
        Arc::new(next.clone())
    });
    each.collect()
}

/// Whether a pod of the workload is of another revision than the one that waits.
pub fn is_outdated(pod: &Pod, scenario: &Scenario) -> bool {
    !owners::is_current(pod, scenario.context)
        || owners::revision(pod) != owners::revision(scenario.pod())
}
