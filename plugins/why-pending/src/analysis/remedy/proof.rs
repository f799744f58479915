//! Plays a proposal through: who is replaced, who competes, and whether every pod gets its node.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_core::words;
use unstuck_scheduler::{Resources, objects::Pod};

use super::{
    drift,
    proposal::{Proof, Proposal},
    rolling::{beyond_quota, followers, is_outdated, pace, rolled_out, stale},
    situation::{Home, Situation},
};
use crate::{
    analysis::{
        impact::{Change, Impact, Update, may_be_replaced, newer_than},
        observed, owners, sight,
        simulation::{
            self, key, quota, successor,
            trial::{self},
        },
    },
    kinds::Workload,
};

/// `None` means that the proposal does not help.
pub fn of(proposal: &Proposal, situation: &Situation) -> Option<Proof> {
    let Situation { lookout, home, .. } = situation;
    lookout.has_budget(situation.cluster).then_some(())?;
    let cluster = situation.changed(proposal);
    let edited = situation.edited(&proposal.edits)?.ok()?;
    let is_edited = !proposal.edits.is_empty();
    let count = if is_edited && matches!(home, Home::Pod) { 1 } else { situation.pods.len() };
    let replaced = &situation.pods[..count];
    let mut pods = replaced
        .iter()
        .map(|pod| if is_edited { Arc::new(successor(pod, &edited)) } else { pod.clone() })
        .collect_vec();
    // Breaking a deadlock is worth it even if the rest of the workload lacks room afterwards.
    let is_rescue = situation.deadlock.is_some() && !proposal.evict.is_empty() && !is_edited;
    if !is_rescue {
        pods.extend(followers(&pods[0], situation));
    }
    let gone: HashSet<_> = replaced.iter().chain(&proposal.evict).map(|pod| key(pod)).collect();
    let is_rival = |pod: &&Arc<Pod>| !gone.contains(&key(pod));
    let mut rivals = situation.waiting.iter().filter(is_rival).cloned().collect_vec();
    rivals.extend(
        proposal
            .evict
            .iter()
            .filter(|pod| may_be_replaced(pod, lookout))
            .map(|pod| Arc::new(simulation::replacement(pod, 0))),
    );

    let rolls = |workload: &Workload| {
        let is_left = |pod: &Arc<Pod>| pod.is_bound() && is_outdated(pod, situation);
        is_edited
            || proposal.strategy.is_some()
            || (!situation.is_supposed
                && !is_rescue
                && owners::pods_of(workload, lookout).iter().any(is_left))
    };
    let rolling = home.workload().filter(rolls);
    let mut proof = match rolling {
        Some(workload) => rolled_out(
            &workload,
            proposal,
            pods.clone(),
            &cluster.without(replaced),
            rivals,
            situation,
        )?,
        None => {
            let cluster = if is_edited { cluster.without(replaced) } else { cluster };
            Proof {
                outcome: trial::run(&pods, &cluster, &rivals, lookout)?,
                pods: pods.clone(),
                stalls: false,
            }
        }
    };
    if is_edited && !situation.is_supposed {
        // A Deployment that surges has the old pod and the new one at once.
        let surges =
            home.workload().is_some_and(|workload| pace(&workload, proposal).unavailable == 0);
        let denial =
            quota::check(&pods[..1], if surges { &[] } else { &replaced[..1] }, lookout).err();
        proof.outcome.doubt = denial
            .map(|denial| format!("The new pod would be refused: {}.", denial.why))
            .or(proof.outcome.doubt)
            .or_else(|| {
                let (field, target) = (drift::field(situation)?, situation.target());
                Some(format!("The pod differs from the template of {target} in its {field}, so its replacement may too. If the template has been corrected already, delete the pod."))
            });
    }
    let creating = rolling.or(home.workload().filter(|_| pods.len() > count));
    proof.outcome.doubt = (proof.outcome.doubt)
        .or_else(|| beyond_quota(&creating?, &pods[0], proposal, situation))
        .or_else(|| outdated(situation).filter(|_| !is_edited))
        .or_else(|| beyond_the_model(situation));
    Some(proof)
}

/// What stops if the proposal is applied. `pods` are those of its proof.
pub fn impact(proposal: &Proposal, pods: &[Arc<Pod>], situation: &Situation) -> Impact {
    let lookout = situation.lookout;
    // A new strategy stops nothing until there is a rollout.
    if situation.is_supposed && proposal.strategy.is_some() && proposal.edits.is_empty() {
        return Impact::default();
    }
    let gone: HashSet<_> =
        situation.pods.iter().chain(&proposal.evict).map(|pod| key(pod)).collect();
    let waiting = situation.waiting.iter().filter(|pod| !gone.contains(&key(pod))).cloned();
    let (cluster, mut waiting) = (situation.with_nodes_of(proposal), waiting.collect_vec());
    let workload = owners::top(situation.pod(), lookout)
        .filter(|workload| workload.replaces_pods() && !workload.spec.paused);
    if let Some(workload) = workload.filter(|_| !proposal.edits.is_empty()) {
        let old = stale(&workload, proposal, &pods[0], &cluster, situation);
        waiting.extend(old.into_iter().filter(|pod| gone.contains(&key(pod))));
    }
    let mut change = Change::to(&cluster, &waiting);
    match workload {
        Some(workload) if !proposal.edits.is_empty() => {
            change.updates.push(Update::of_template(
                &workload,
                pods,
                pace(&workload, proposal),
                lookout,
            ));
        }
        _ => {
            let pace = workload.map(|workload| pace(&workload, proposal));
            change.updates.extend(Update::under_way(situation.pod(), pace, lookout));
            change.placed = pods.iter().filter(|pod| !pod.is_bound()).cloned().collect();
        }
    }
    change.evicted.clone_from(&proposal.evict);
    let added = proposal.add.iter().flat_map(|nodes| nodes.names());
    change.opened = added.chain(proposal.uncordon.iter().cloned()).collect();
    change.impact(lookout)
}

/// A node for this pod says little if its template has come to need more, or something else.
fn outdated(situation: &Situation) -> Option<String> {
    let (pod, workload) = (situation.pod(), situation.home.workload()?);
    let next = newer_than(pod, &workload, situation.lookout)?;
    let [own, next] =
        [pod, &next].map(|it| Resources::requested_by(&it.spec, situation.cluster.features));
    let needs_more = next.iter().any(|(resource, amount)| amount > own.get(resource));
    (needs_more || drift::field(situation).is_some()).then(|| {
        format!(
            "The pod is of an earlier revision of {}. The rollout that follows has other requests or rules, and could stall.",
            workload.reference()
        )
    })
}

fn beyond_the_model(situation: &Situation) -> Option<String> {
    let sight = sight::survey(situation.pod(), situation.lookout);
    let foreign = observed::unmodelled(situation.pod())
        .map(|reasons| format!("the scheduler also reports {reasons}, which is not modelled"));
    let doubts = sight.blind.into_iter().chain(sight.doubts).chain(foreign).collect_vec();
    (!doubts.is_empty()).then(|| format!("It cannot be verified, as {}.", words::and(doubts)))
}
