//! Looks for the smallest changes that get an unschedulable pod onto one of the nearest nodes.
//!
//! For each node, it first opens the way: a cordon, a taint, a selector. Where other pods are in the
//! way then, it tries to ask for less, to outrank them, and to evict them. Larger changes are tried
//! only if none of those is verified, and advice comes last.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{LEAST_SAMPLE, Reason, SchedulingCycle};

use super::candidate::{Candidate, first_verified};
use super::edit::Edit;
use super::growth::{self, KINDS_OF_NODE, MAX_NEW_NODES};
use super::node_fixes::fix_node;
use super::proposal::Proposal;
use super::scenario::{EditTarget, Scenario};
use super::suitability::is_leaving;
use super::{advice, classes, drift, evict, nodes};
use crate::analysis::causes::placement;
use crate::analysis::node_fit::ranking::{Distance, NodeFit, Ranking};
use crate::kinds::PriorityClass;

/// Among how many pods a node's room is shared, at most.
const SHARES: i64 = 6;
/// The checks that new nodes get when a search has reached its bound with nothing to show.
const LAST_EFFORT: usize = 200_000;

pub fn candidates(scenario: &Scenario) -> Vec<Candidate> {
    if !scenario.context.has_budget(scenario.cluster) {
        return Vec::new();
    }
    let cycle = SchedulingCycle::new(scenario.pod(), scenario.cluster);
    let ranking = Ranking::of_each_node(&cycle);
    let are_alike = |one: &&NodeFit, other: &&NodeFit| {
        one.reasons.len() == other.reasons.len()
            && one
                .reasons
                .iter()
                .zip(&other.reasons)
                .all(|(one, other)| one.has_same_message(other))
    };
    let nearest = ranking
        .all
        .iter()
        .dedup_by(are_alike)
        .unique_by(|fit| failure_signature(fit))
        .take(KINDS_OF_NODE)
        .collect_vec();
    let mut candidates = Vec::new();
    let mut opened = HashSet::new();
    if placement::unusable_domain(&ranking, &cycle).is_some() {
        let honoring = Proposal { edits: vec![Edit::HonorTaints], ..Proposal::default() };
        candidates.extend(Candidate::from_proposal(&honoring, scenario));
    }
    let mut node_fixes = Vec::new();
    let mut crowded = Vec::new();
    for fit in &nearest {
        let node = fit.node.name();
        let Some(open) = fix_node(Proposal::default(), node, None, scenario) else { continue };
        let is_new =
            opened.insert((open.edits.clone(), open.uncordon.clone(), open.supplies.clone()));
        let is_change = open.node_fixes() > 0;
        let direct =
            (is_new && is_change).then(|| Candidate::from_proposal(&open, scenario)).flatten();
        let is_enough = direct.as_ref().is_some_and(|candidate| candidate.remedy.verified);
        candidates.extend(direct);
        if !is_enough {
            candidates.extend(asking_less(&open, node, scenario));
        }
        if is_new && !is_enough {
            crowded.push(open.clone());
        }
        node_fixes.push((open, node.clone()));
    }
    candidates.extend(uncordoning_all(&ranking, scenario));
    candidates.extend(growth::more_nodes(&ranking, scenario));
    // Last, since following victims can use up the effort that a search is allowed.
    candidates.extend(crowded.iter().flat_map(|open| displacing(open, scenario)));

    let is_lacking =
        |candidates: &[Candidate]| candidates.iter().all(|candidate| !candidate.remedy.verified);
    if is_lacking(&candidates) {
        candidates.extend(growth::more_nodes_and_changes(&ranking, scenario));
    }
    if is_lacking(&candidates) && scenario.deadlock.is_none() && !scenario.is_hypothetical {
        let added = growth::shapes(&ranking, scenario).map(|proposal| (proposal, nodes::name(1)));
        let cleared = node_fixes
            .into_iter()
            .chain(added)
            .filter_map(|(open, node)| at_any_priority(open, &node, scenario));
        let mut evictions =
            cleared.filter_map(|proposal| Candidate::from_proposal(&proposal, scenario));
        candidates.extend(evictions.find(|candidate| candidate.remedy.verified));
    }
    if candidates.is_empty() && scenario.cluster.is_exhausted() {
        candidates.extend(
            scenario.bounded(LAST_EFFORT, |scenario| growth::more_nodes(&ranking, scenario)),
        );
    }
    if is_lacking(&candidates) {
        candidates.extend(advice::candidates(&ranking, scenario));
    }
    candidates
}

/// What a node fails, without the figures.
fn failure_signature(fit: &NodeFit) -> Vec<String> {
    let each = fit.reasons.iter().map(|reason| match reason {
        Reason::Insufficient { resource, .. } => {
            format!("{resource} {:?}", Distance::from_reason(reason))
        }
        Reason::Taints(_) | Reason::NodeAffinity(_) => format!("{reason:?}"),
        _ => format!("{:?}", std::mem::discriminant(reason)),
    });
    each.collect()
}

fn asking_less(open: &Proposal, node: &Name, scenario: &Scenario) -> Option<Candidate> {
    // A template that differs from its pod may have had this cut already, and must not get a deeper one.
    let shares = if drift::field(scenario).is_some() { 1 } else { SHARES };
    let proposals =
        (1..=shares).map_while(|share| fix_node(open.clone(), node, Some(share), scenario));
    let distinct = proposals
        .filter(|proposal| proposal.edits != open.edits)
        .dedup_by(|one, other| one.edits == other.edits);
    first_verified(distinct.filter_map(|proposal| Candidate::from_proposal(&proposal, scenario)))
}

/// The pods of at most this priority that are still in the way after a proposal.
fn blockers(open: &Proposal, highest: i32, scenario: &Scenario) -> Option<Vec<Arc<Pod>>> {
    let pod = Arc::new(scenario.edited(&open.edits)?.ok()?);
    let pods = if open.edits.is_empty() { scenario.pods } else { std::slice::from_ref(&pod) };
    evict::blockers(pods, highest, &scenario.changed(open), scenario)
}

/// By eviction, and by a priority that lets the scheduler preempt.
fn displacing(open: &Proposal, scenario: &Scenario) -> Vec<Candidate> {
    if scenario.deadlock.is_some() {
        return Vec::new();
    }
    let blockers = blockers(open, scenario.pod().priority(), scenario);
    let by_priority = if !matches!(scenario.edit_target, EditTarget::Elsewhere(_)) {
        blockers.iter().flatten().map(|blocker| blocker.priority()).max()
    } else {
        None
    };
    let by_priority = by_priority
        .and_then(|beaten| classes::raised(open.clone(), beaten, scenario))
        .filter(|raised| !preempts_at_random(raised, scenario));
    let by_eviction = if scenario.is_hypothetical {
        None
    } else {
        blockers.map(|evict| Proposal { evict, ..open.clone() })
    };
    by_eviction
        .iter()
        .chain(&by_priority)
        .filter_map(|proposal| Candidate::from_proposal(proposal, scenario))
        .collect()
}

/// With many nodes to preempt on, the scheduler compares a random sample, and any pod may be taken.
fn preempts_at_random(proposal: &Proposal, scenario: &Scenario) -> bool {
    let Some(Ok(pod)) = scenario.edited(&proposal.edits) else { return false };
    scenario.cluster.nodes().len() > LEAST_SAMPLE
        && SchedulingCycle::new(&pod, &scenario.changed(proposal))
            .preemption()
            .is_some_and(|it| it.sampled)
}

/// Evicts whoever holds the claim, port or place that the pod needs on a node, and then whoever
/// holds the room, even if they outrank it.
fn at_any_priority(mut open: Proposal, node: &Name, scenario: &Scenario) -> Option<Proposal> {
    let pod = scenario.edited(&open.edits)?.ok()?;
    while open.evict.len() <= evict::MAX_EVICTIONS && scenario.context.has_budget(scenario.cluster)
    {
        let cluster = scenario.changed(&open);
        let reasons = SchedulingCycle::new(&pod, &cluster).all_reasons(cluster.node(node)?);
        let mut holders = reasons.iter().filter_map(Reason::holder);
        let Some(holder) = holders.find(|holder| holder.is_bound()) else {
            if !reasons.is_empty() {
                open.evict.extend(blockers(&open, PriorityClass::HIGHEST, scenario)?);
            }
            return (!open.evict.is_empty()).then_some(open);
        };
        open.evict.push(evict::may_be_evicted_for(holder, &pod).then(|| holder.clone())?);
    }
    None
}

/// One node may be too little for all the replicas.
fn uncordoning_all(ranking: &Ranking, scenario: &Scenario) -> Option<Candidate> {
    let idle = ranking
        .all
        .iter()
        .filter(|fit| matches!(fit.reasons[..], [Reason::Cordoned]))
        .filter(|fit| !is_leaving(fit.node))
        .map(|fit| fit.node.name().clone())
        .collect_vec();
    let counts = (1..=idle.len()).take(if idle.len() > 1 { MAX_NEW_NODES } else { 0 });
    let mut candidates = counts.filter_map(|count| {
        Candidate::from_proposal(
            &Proposal { uncordon: idle[..count].to_vec(), ..Proposal::default() },
            scenario,
        )
    });
    candidates.find(|candidate| candidate.remedy.verified)
}
