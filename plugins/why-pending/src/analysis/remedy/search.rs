//! Looks for the smallest changes that get an unschedulable pod onto one of the nearest nodes.
//!
//! For each node, it first opens the way: a cordon, a taint, a selector. Where other pods are in the
//! way then, it tries to ask for less, to outrank them, and to evict them. Larger changes are tried
//! only if none of those is verified, and advice comes last.

use std::{collections::HashSet, sync::Arc};

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_scheduler::{Cycle, LEAST_SAMPLE, Reason, objects::Pod};

use super::{
    advice, classes, drift,
    edit::Edit,
    evict,
    growth::{self, KINDS_OF_NODE, MOST_NEW_NODES},
    nodes,
    offer::{Offer, first_verified},
    opening::cure,
    proposal::Proposal,
    situation::{Home, Situation},
    suitability::is_leaving,
};
use crate::{
    analysis::{
        node_fit::ranking::{Distance, Ranking, Standing},
        roots::placement,
    },
    kinds::PriorityClass,
};

/// Among how many pods a node's room is shared, at most.
const SHARES: i64 = 6;
/// The checks that new nodes get when a search has reached its bound with nothing to show.
const LAST_EFFORT: usize = 200_000;

pub fn offers(situation: &Situation) -> Vec<Offer> {
    if !situation.lookout.has_budget(situation.cluster) {
        return Vec::new();
    }
    let cycle = Cycle::new(situation.pod(), situation.cluster);
    let ranking = Ranking::new(&cycle);
    let are_alike = |one: &&Standing, other: &&Standing| {
        one.reasons.len() == other.reasons.len()
            && one.reasons.iter().zip(&other.reasons).all(|(one, other)| one.reads_like(other))
    };
    let nearest = ranking
        .all
        .iter()
        .dedup_by(are_alike)
        .unique_by(|standing| manner(standing))
        .take(KINDS_OF_NODE)
        .collect_vec();
    let (mut offers, mut opened) = (Vec::new(), HashSet::new());
    if placement::unusable_domain(&ranking, &cycle).is_some() {
        let honoring = Proposal { edits: vec![Edit::HonorTaints], ..Proposal::default() };
        offers.extend(Offer::of(&honoring, situation));
    }
    let (mut openings, mut crowded) = (Vec::new(), Vec::new());
    for standing in &nearest {
        let node = standing.node.name();
        let Some(open) = cure(Proposal::default(), node, None, situation) else { continue };
        let is_new =
            opened.insert((open.edits.clone(), open.uncordon.clone(), open.supplies.clone()));
        let is_change = open.openings() > 0;
        let direct = (is_new && is_change).then(|| Offer::of(&open, situation)).flatten();
        let is_enough = direct.as_ref().is_some_and(|offer| offer.remedy.verified);
        offers.extend(direct);
        if !is_enough {
            offers.extend(asking_less(&open, node, situation));
        }
        if is_new && !is_enough {
            crowded.push(open.clone());
        }
        openings.push((open, node.clone()));
    }
    offers.extend(uncordoning_all(&ranking, situation));
    offers.extend(growth::more_nodes(&ranking, situation));
    // Last, since following victims can use up the effort that a search is allowed.
    offers.extend(crowded.iter().flat_map(|open| displacing(open, situation)));

    let is_lacking = |offers: &[Offer]| offers.iter().all(|offer| !offer.remedy.verified);
    if is_lacking(&offers) {
        offers.extend(growth::more_nodes_and_changes(&ranking, situation));
    }
    if is_lacking(&offers) && situation.deadlock.is_none() && !situation.is_supposed {
        let added = growth::shapes(&ranking, situation).map(|proposal| (proposal, nodes::name(1)));
        let cleared = openings
            .into_iter()
            .chain(added)
            .filter_map(|(open, node)| at_any_priority(open, &node, situation));
        let mut evictions = cleared.filter_map(|proposal| Offer::of(&proposal, situation));
        offers.extend(evictions.find(|offer| offer.remedy.verified));
    }
    if offers.is_empty() && situation.cluster.is_exhausted() {
        offers.extend(
            situation.bounded(LAST_EFFORT, |situation| growth::more_nodes(&ranking, situation)),
        );
    }
    if is_lacking(&offers) {
        offers.extend(advice::offers(&ranking, situation));
    }
    offers
}

/// What a node fails, without the figures.
fn manner(standing: &Standing) -> Vec<String> {
    let each = standing.reasons.iter().map(|reason| match reason {
        Reason::Insufficient { resource, .. } => format!("{resource} {:?}", Distance::of(reason)),
        Reason::Taints(_) | Reason::NodeAffinity(_) => format!("{reason:?}"),
        _ => format!("{:?}", std::mem::discriminant(reason)),
    });
    each.collect()
}

fn asking_less(open: &Proposal, node: &Name, situation: &Situation) -> Option<Offer> {
    // A template that differs from its pod may have had this cut already, and must not get a deeper one.
    let shares = if drift::field(situation).is_some() { 1 } else { SHARES };
    let proposals =
        (1..=shares).map_while(|share| cure(open.clone(), node, Some(share), situation));
    let distinct = proposals
        .filter(|proposal| proposal.edits != open.edits)
        .dedup_by(|one, other| one.edits == other.edits);
    first_verified(distinct.filter_map(|proposal| Offer::of(&proposal, situation)))
}

/// The pods of at most this priority that are still in the way after a proposal.
fn blockers(open: &Proposal, highest: i32, situation: &Situation) -> Option<Vec<Arc<Pod>>> {
    let pod = Arc::new(situation.edited(&open.edits)?.ok()?);
    let pods = if open.edits.is_empty() { situation.pods } else { std::slice::from_ref(&pod) };
    evict::blockers(pods, highest, &situation.changed(open), situation)
}

/// By eviction, and by a priority that lets the scheduler preempt.
fn displacing(open: &Proposal, situation: &Situation) -> Vec<Offer> {
    if situation.deadlock.is_some() {
        return Vec::new();
    }
    let blockers = blockers(open, situation.pod().priority(), situation);
    let by_priority = blockers
        .iter()
        .flatten()
        .map(|blocker| blocker.priority())
        .max()
        .filter(|_| !matches!(situation.home, Home::Elsewhere(_)));
    let by_priority = by_priority
        .and_then(|beaten| classes::raised(open.clone(), beaten, situation))
        .filter(|raised| !preempts_at_random(raised, situation));
    let by_eviction =
        blockers.filter(|_| !situation.is_supposed).map(|evict| Proposal { evict, ..open.clone() });
    by_eviction
        .iter()
        .chain(&by_priority)
        .filter_map(|proposal| Offer::of(proposal, situation))
        .collect()
}

/// With many nodes to preempt on, the scheduler compares a random sample, and any pod may be taken.
fn preempts_at_random(proposal: &Proposal, situation: &Situation) -> bool {
    let Some(Ok(pod)) = situation.edited(&proposal.edits) else { return false };
    situation.cluster.nodes().len() > LEAST_SAMPLE
        && Cycle::new(&pod, &situation.changed(proposal)).preemption().is_some_and(|it| it.sampled)
}

/// Evicts whoever holds the claim, port or place that the pod needs on a node, and then whoever
/// holds the room, even if they outrank it.
fn at_any_priority(mut open: Proposal, node: &Name, situation: &Situation) -> Option<Proposal> {
    let pod = situation.edited(&open.edits)?.ok()?;
    while open.evict.len() <= evict::MOST && situation.lookout.has_budget(situation.cluster) {
        let cluster = situation.changed(&open);
        let reasons = Cycle::new(&pod, &cluster).all_reasons(cluster.node(node)?);
        let mut holders = reasons.iter().filter_map(Reason::holder);
        let Some(holder) = holders.find(|holder| holder.is_bound()) else {
            if !reasons.is_empty() {
                open.evict.extend(blockers(&open, PriorityClass::HIGHEST, situation)?);
            }
            return (!open.evict.is_empty()).then_some(open);
        };
        open.evict.push(evict::may_yield(holder, &pod).then(|| holder.clone())?);
    }
    None
}

/// One node may be too little for all the replicas.
fn uncordoning_all(ranking: &Ranking, situation: &Situation) -> Option<Offer> {
    let idle = ranking
        .all
        .iter()
        .filter(|standing| matches!(standing.reasons[..], [Reason::Cordoned]))
        .filter(|standing| !is_leaving(standing.node))
        .map(|standing| standing.node.name().clone())
        .collect_vec();
    let counts = (1..=idle.len()).take(if idle.len() > 1 { MOST_NEW_NODES } else { 0 });
    let mut offers = counts.filter_map(|count| {
        Offer::of(&Proposal { uncordon: idle[..count].to_vec(), ..Proposal::default() }, situation)
    });
    offers.find(|offer| offer.remedy.verified)
}
