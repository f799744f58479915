//! Plays a proposal through: who is replaced, who competes, and whether every pod gets its node.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_core::words;
use unstuck_scheduler::Resources;
use unstuck_scheduler::objects::Pod;

use super::drift;
use super::proposal::{Proof, Proposal};
use super::rolling::{beyond_quota, followers, is_outdated, limits, rolled_out, stale};
use super::scenario::{EditTarget, Scenario};
use crate::analysis::impact::{Change, Impact, Update, may_be_replaced, newer_than};
use crate::analysis::simulation::{self, key, quota, successor, trial};
use crate::analysis::{coverage, observed, owners};
use crate::kinds::Workload;

/// `None` means that the proposal does not help.
pub fn simulate(proposal: &Proposal, scenario: &Scenario) -> Option<Proof> {
    let Scenario { context, edit_target, .. } = scenario;
    if !context.has_budget(scenario.cluster) {
        return None;
    }
    let cluster = scenario.changed(proposal);
    let edited = scenario.edited(&proposal.edits)?.ok()?;
    let is_edited = !proposal.edits.is_empty();
    let count =
        if is_edited && matches!(edit_target, EditTarget::Pod) { 1 } else { scenario.pods.len() };
    let replaced = &scenario.pods[..count];
    let mut pods = replaced
        .iter()
        .map(|pod| if is_edited { Arc::new(successor(pod, &edited)) } else { pod.clone() })
        .collect_vec();
    // Breaking a deadlock is worth it even if the rest of the workload lacks room afterwards.
    let breaks_deadlock = scenario.deadlock.is_some() && !proposal.evict.is_empty() && !is_edited;
    if !breaks_deadlock {
        pods.extend(followers(&pods[0], scenario));
    }
    let gone: HashSet<_> = replaced.iter().chain(&proposal.evict).map(|pod| key(pod)).collect();
    let is_rival = |pod: &&Arc<Pod>| !gone.contains(&key(pod));
    let mut rivals = scenario.waiting.iter().filter(is_rival).cloned().collect_vec();
    rivals.extend(
        proposal
            .evict
            .iter()
            .filter(|pod| may_be_replaced(pod, context))
            .map(|pod| Arc::new(simulation::replacement(pod, 0))),
    );

    let rolls = |workload: &Workload| {
        let is_left = |pod: &Arc<Pod>| pod.is_bound() && is_outdated(pod, scenario);
        is_edited
            || proposal.strategy.is_some()
            || (!scenario.is_hypothetical
                && !breaks_deadlock
                && owners::pods_of(workload, context).iter().any(is_left))
    };
    let rolling = edit_target.workload().filter(rolls);
    let mut proof = match rolling {
        Some(workload) => rolled_out(
            &workload,
            proposal,
            pods.clone(),
            &cluster.without(replaced),
            rivals,
            scenario,
        )?,
        None => {
            let cluster = if is_edited { cluster.without(replaced) } else { cluster };
            Proof {
                outcome: trial::run(&pods, &cluster, &rivals, context)?,
                pods: pods.clone(),
                stalls: false,
            }
        }
    };
    if is_edited && !scenario.is_hypothetical {
        // A Deployment that surges has the old pod and the new one at once.
        let surges = edit_target
            .workload()
            .is_some_and(|workload| limits(&workload, proposal).unavailable == 0);
        let denial =
            quota::check(&pods[..1], if surges { &[] } else { &replaced[..1] }, context).err();
        proof.outcome.doubt = denial
            .map(|denial| format!("The new pod would be refused: {}.", denial.why))
            .or(proof.outcome.doubt)
            .or_else(|| {
                let field = drift::field(scenario)?;
                let target = scenario.target();
                Some(format!("The pod differs from the template of {target} in its {field}, so its replacement may too. If the template has been corrected already, delete the pod."))
            });
    }
    let creating = rolling.or(if pods.len() > count { edit_target.workload() } else { None });
    proof.outcome.doubt = (proof.outcome.doubt)
        .or_else(|| beyond_quota(&creating?, &pods[0], proposal, scenario))
        .or_else(|| if is_edited { None } else { outdated(scenario) })
        .or_else(|| beyond_the_model(&pods[0], scenario));
    Some(proof)
}

/// What stops if the proposal is applied. `pods` are those of its proof.
pub fn impact(proposal: &Proposal, pods: &[Arc<Pod>], scenario: &Scenario) -> Impact {
    let context = scenario.context;
    // A new strategy stops nothing until there is a rollout.
    if scenario.is_hypothetical && proposal.strategy.is_some() && proposal.edits.is_empty() {
        return Impact::default();
    }
    let gone: HashSet<_> =
        scenario.pods.iter().chain(&proposal.evict).map(|pod| key(pod)).collect();
    let waiting = scenario.waiting.iter().filter(|pod| !gone.contains(&key(pod))).cloned();
    let cluster = scenario.with_nodes_of(proposal);
    let mut waiting = waiting.collect_vec();
    let workload = owners::top(scenario.pod(), context)
        .filter(|workload| workload.replaces_pods() && !workload.spec.paused);
    if let Some(workload) = workload
        && !proposal.edits.is_empty()
    {
        let old = stale(&workload, proposal, &pods[0], &cluster, scenario);
        waiting.extend(old.into_iter().filter(|pod| gone.contains(&key(pod))));
    }
    let mut change = Change::to(&cluster, &waiting);
    match workload {
        Some(workload) if !proposal.edits.is_empty() => {
            change.updates.push(Update::for_template(
                &workload,
                pods,
                limits(&workload, proposal),
                context,
            ));
        }
        _ => {
            let limits = workload.map(|workload| limits(&workload, proposal));
            change.updates.extend(Update::under_way(scenario.pod(), limits, context));
            change.placed = pods.iter().filter(|pod| !pod.is_bound()).cloned().collect();
        }
    }
    change.evicted.clone_from(&proposal.evict);
    let added = proposal.add.iter().flat_map(|nodes| nodes.names());
    change.opened = added.chain(proposal.uncordon.iter().cloned()).collect();
    change.impact(context)
}

/// A node for this pod says little if its template has come to need more, or something else.
fn outdated(scenario: &Scenario) -> Option<String> {
    let pod = scenario.pod();
    let workload = scenario.workload()?;
    let next = newer_than(pod, &workload, scenario.context)?;
    let [own, next] =
        [pod, &next].map(|it| Resources::requested_by(&it.spec, scenario.cluster.features));
    let needs_more = next.iter().any(|(resource, amount)| amount > own.get(resource));
    (needs_more || drift::field(scenario).is_some()).then(|| {
        format!(
            "The pod is of an earlier revision of {}. The rollout that follows has other requests or rules, and could stall.",
            workload.reference()
        )
    })
}

/// `placed` is the pod that the proof has placed, which may be a successor with claims of its own.
fn beyond_the_model(placed: &Pod, scenario: &Scenario) -> Option<String> {
    let (pod, context) = (scenario.pod(), scenario.context);
    let coverage =
        coverage::check(if pod.claim_statuses.is_empty() { pod } else { placed }, context);
    let foreign = observed::unmodelled(pod)
        .map(|reasons| format!("the scheduler also reports {reasons}, which is not modelled"));
    let unmodelled = context
        .imitation()
        .unmodelled()
        .filter(|_| !observed::is_reproduced(pod, scenario.cluster));
    let release = unmodelled.map(|release| format!("{release} is not modelled, and no message of its scheduler shows that the model holds for this pod"));
    let doubts = coverage
        .fatal_gap
        .into_iter()
        .chain(coverage.doubts)
        .chain(foreign)
        .chain(release)
        .collect_vec();
    (!doubts.is_empty()).then(|| format!("It cannot be verified, as {}.", words::and(doubts)))
}
