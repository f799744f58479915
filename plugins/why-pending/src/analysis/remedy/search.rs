//! Looks for the smallest changes that get an unschedulable pod onto one of the nearest nodes.
//!
//! For each node, it first opens the way: a cordon, a taint, a selector. Where other pods are in the
//! way then, it tries to ask for less, to outrank them, and to evict them.

use std::{collections::HashSet, sync::Arc};

use itertools::Itertools;
use unstuck_common::{Name, objects::Pod};

use super::{
    advice, classes,
    edit::Edit,
    evict,
    nodes::{self, NewNodes},
    offer::Offer,
    resize::Resize,
    situation::{Home, Proposal, Situation},
    storage,
};
use crate::{
    analysis::{
        owners,
        roots::labels,
        verdict::nearest::{Distance, Ranking, Standing},
    },
    kinds::{Deployment, PriorityClass},
    scheduler::{Cluster, Cycle, Reason},
};

/// How many nodes that fail in different ways are worked on.
const KINDS_OF_NODE: usize = 6;
/// Curing one rule can bring out another, this many times.
const ROUNDS: usize = 6;
/// Among how many pods a node's room is shared, at most.
const SHARES: i64 = 6;
const MOST_NEW_NODES: usize = 64;

pub fn offers(situation: &Situation) -> Vec<Offer> {
    if !situation.lookout.afford(4 * situation.cluster.nodes().len()) {
        return Vec::new();
    }
    let ranking = Ranking::new(&Cycle::new(situation.pod(), situation.cluster));
    let nearest =
        ranking.all.iter().unique_by(|standing| manner(standing)).take(KINDS_OF_NODE).collect_vec();
    let (mut offers, mut opened) = (Vec::new(), HashSet::new());
    let mut openings = Vec::new();
    for standing in &nearest {
        let node = standing.node.name();
        let Some(open) = cure(Proposal::default(), node, None, situation) else { continue };
        let is_new =
            opened.insert((open.edits.clone(), open.uncordon.clone(), open.supplies.clone()));
        let is_change = size(&open) > 0;
        let direct = (is_new && is_change).then(|| Offer::of(&open, situation)).flatten();
        let is_enough = direct.as_ref().is_some_and(|offer| offer.remedy.verified);
        offers.extend(direct);
        if !is_enough {
            offers.extend(asking_less(&open, node, situation));
        }
        if is_new && !is_enough {
            offers.extend(displacing(&open, situation));
            openings.push(open);
        }
    }
    offers.extend(uncordoning_all(&ranking, situation));
    offers.extend(more_nodes(situation, &[]));

    let is_lacking = |offers: &[Offer]| offers.iter().all(|offer| !offer.remedy.verified);
    if is_lacking(&offers) {
        offers.extend(more_nodes_and_changes(&ranking, situation));
    }
    if is_lacking(&offers) && situation.deadlock.is_none() && !situation.is_supposed {
        let evictions = openings.iter().filter_map(|open| {
            let evict = blockers(open, PriorityClass::HIGHEST, situation)?;
            Offer::of(&Proposal { evict, ..open.clone() }, situation)
        });
        offers.extend(evictions.filter(|offer| offer.remedy.verified));
    }
    if is_lacking(&offers) {
        offers.extend(advice::offers(&ranking, situation));
    }
    offers
}

/// How many changes that open a node the proposal has.
fn size(proposal: &Proposal) -> usize {
    proposal.edits.len() + proposal.uncordon.len() + proposal.supplies.len()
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

/// Adds changes until the node passes. With no `share`, what other pods cause is left as it is.
/// With one, requests are cut to that part of the node's free room.
fn cure(
    mut proposal: Proposal,
    node: &Name,
    share: Option<i64>,
    situation: &Situation,
) -> Option<Proposal> {
    for _ in 0..ROUNDS {
        situation.lookout.afford(situation.cluster.nodes().len()).then_some(())?;
        let (pod, cluster) =
            (situation.edited(&proposal.edits)?.ok()?, situation.changed(&proposal));
        let info = cluster.node(node)?;
        let reasons = Cycle::new(&pod, &cluster).all_reasons(info);
        let is_ours = |reason: &&Reason| {
            share.is_some()
                || matches!(reason, Reason::NoStorage { .. })
                || !matches!(Distance::of(reason), Distance::Occupied | Distance::TooSmall)
        };
        let before = size(&proposal);
        for reason in reasons.iter().filter(is_ours) {
            match reason {
                Reason::Cordoned => proposal.uncordon.push(node.clone()),
                Reason::NoVolume { .. } | Reason::NoStorage { .. } => {
                    proposal.supplies.push(storage::supply_for(reason, &pod, node, &cluster)?);
                }
                Reason::Insufficient { resource, .. } => {
                    let template =
                        situation.home.workload().map(|workload| workload.template().spec());
                    let is_editable = |name: &Name| {
                        template.as_ref().is_none_or(|spec| {
                            ["containers", "initContainers"]
                                .iter()
                                .filter_map(|list| spec[list].as_array())
                                .flatten()
                                .any(|container| container["name"] == name.as_str())
                        })
                    };
                    let room = info.free(resource) / share?;
                    proposal.edits.push(Edit::Resize(Resize::to_fit(
                        &pod.spec,
                        resource,
                        room,
                        is_editable,
                        &cluster,
                    )?));
                }
                other => proposal.edits.extend(edits_for(other, &pod, &cluster, situation)?),
            }
        }
        proposal.edits = proposal.edits.into_iter().unique().collect();
        if before == size(&proposal) {
            return Some(proposal);
        }
    }
    None
}

/// `None` means that no edit of the pod cures it.
fn edits_for(
    reason: &Reason,
    pod: &Pod,
    cluster: &Cluster,
    situation: &Situation,
) -> Option<Vec<Edit>> {
    let edit = match reason {
        Reason::Taints(taints) => {
            let taints =
                taints.iter().filter(|taint| taint.key != "node.kubernetes.io/unschedulable");
            // A pod that tolerates an unhealthy node is placed, and does not run.
            return taints
                .map(|taint| {
                    (Distance::of_taint(taint) != Distance::Unavailable)
                        .then(|| Edit::Tolerate(taint.clone()))
                })
                .collect();
        }
        Reason::NodeAffinity(_) | Reason::NotNamed { .. } | Reason::NamesConflict
            if pod.is_node_bound() =>
        {
            return None;
        }
        Reason::NodeAffinity(unmet) if !unmet.is_empty() => {
            let each = unmet.iter().map(|rule| {
                let is_nowhere = cluster.nodes().iter().all(|info| !rule.matches(info.labels()));
                let meant = labels::nearest(rule, cluster).filter(|_| is_nowhere);
                meant.map_or(Edit::DropRequirement(rule.clone()), |(key, value)| Edit::Relabel {
                    rule: rule.clone(),
                    key,
                    value,
                })
            });
            return Some(each.collect());
        }
        Reason::NodeAffinity(_) | Reason::NotNamed { .. } | Reason::NamesConflict => {
            Edit::DropNodeAffinity
        }
        Reason::PortInUse { port, .. } => Edit::DropHostPort(port.clone()),
        Reason::SpreadLabelMissing { key } | Reason::Skew { key, .. } => {
            Edit::RelaxSpread(key.clone())
        }
        Reason::PodAffinity(term) => Edit::RelaxAffinity(term.topology_key.clone()),
        Reason::PodAntiAffinity { key, .. } => Edit::RelaxAntiAffinity(key.clone()),
        // A rollout replaces the siblings that repel it.
        Reason::Repelled { by, key, .. } => {
            let workload =
                situation.home.workload().filter(|workload| workload.is::<Deployment>())?;
            owners::top(by, situation.lookout)
                .filter(|top| top.reference() == workload.reference())?;
            Edit::RelaxAntiAffinity(key.clone())
        }
        _ => return None,
    };
    Some(vec![edit])
}

/// The first that is verified, or else the first.
fn first_verified(offers: impl Iterator<Item = Offer>) -> Option<Offer> {
    let mut fallback = None;
    for offer in offers {
        if offer.remedy.verified {
            return Some(offer);
        }
        fallback.get_or_insert(offer);
    }
    fallback
}

fn asking_less(open: &Proposal, node: &Name, situation: &Situation) -> Option<Offer> {
    let proposals =
        (1..=SHARES).map_while(|share| cure(open.clone(), node, Some(share), situation));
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
    let by_priority =
        by_priority.and_then(|beaten| classes::raised(open.clone(), beaten, situation));
    let by_eviction =
        blockers.filter(|_| !situation.is_supposed).map(|evict| Proposal { evict, ..open.clone() });
    by_eviction
        .iter()
        .chain(&by_priority)
        .filter_map(|proposal| Offer::of(proposal, situation))
        .collect()
}

/// One node may be too little for all the replicas.
fn uncordoning_all(ranking: &Ranking, situation: &Situation) -> Option<Offer> {
    let idle = ranking
        .all
        .iter()
        .filter(|standing| matches!(standing.reasons[..], [Reason::Cordoned]))
        .map(|standing| standing.node.name().clone())
        .collect_vec();
    let counts = (1..=idle.len()).take(if idle.len() > 1 { MOST_NEW_NODES } else { 0 });
    let mut offers = counts.filter_map(|count| {
        Offer::of(&Proposal { uncordon: idle[..count].to_vec(), ..Proposal::default() }, situation)
    });
    offers.find(|offer| offer.remedy.verified)
}

/// Nodes like one that the cluster has, though not like one that is `leaving`.
pub fn more_nodes(situation: &Situation, leaving: &[Name]) -> Option<Offer> {
    if situation.pod().is_node_bound() || !situation.lookout.afford(situation.cluster.nodes().len())
    {
        return None;
    }
    let mut ranking = Ranking::new(&Cycle::new(situation.pod(), situation.cluster));
    ranking.all.retain(|standing| !leaving.contains(standing.node.name()));
    let proposals = shapes(&ranking, situation)
        .map(|shape| Proposal { add: Some(shape), ..Proposal::default() });
    first_verified(proposals.filter_map(|proposal| enough_nodes(&proposal, situation)))
}

/// A new node, with whatever else keeps the pod off it.
fn more_nodes_and_changes(ranking: &Ranking, situation: &Situation) -> Option<Offer> {
    let cured = shapes(ranking, situation).filter(|_| !situation.pod().is_node_bound()).filter_map(
        |shape| {
            let added = Proposal { add: Some(shape), ..Proposal::default() };
            [None, Some(1)]
                .into_iter()
                .filter_map(|share| cure(added.clone(), &nodes::name(1), share, situation))
                .find(|cured| size(cured) > 0 && Offer::of(cured, situation).is_some())
        },
    );
    first_verified(cured.filter_map(|proposal| enough_nodes(&proposal, situation)))
}

fn shapes(ranking: &Ranking, situation: &Situation) -> impl Iterator<Item = NewNodes> {
    // A copy of a node is empty, so only what is wrong with an empty one tells shapes apart.
    let fault = |standing: &&Standing| {
        standing
            .reasons
            .iter()
            .filter(|reason| Distance::of(reason) > Distance::Unavailable)
            .count()
    };
    let models = ranking.all.iter().sorted_by_key(fault);
    models.filter_map(|standing| NewNodes::like(standing, situation)).take(KINDS_OF_NODE)
}

/// The proposal with the fewest of its new nodes that make it verified, or else with one.
fn enough_nodes(proposal: &Proposal, situation: &Situation) -> Option<Offer> {
    let with = |count| {
        let mut proposal = proposal.clone();
        proposal.add.as_mut()?.count = count;
        Offer::of(&proposal, situation)
    };
    let is_enough = |count| with(count).is_some_and(|offer| offer.remedy.verified);
    let one = with(1)?;
    let replicas = situation.home.workload().map_or(0, |workload| workload.desired());
    let most = (situation.pods.len().max(replicas) + one.contenders.len()).min(MOST_NEW_NODES);
    if one.remedy.verified || !is_enough(most) {
        return Some(one);
    }
    let counts = (2..most).collect_vec();
    with(2 + counts.partition_point(|count| !is_enough(*count)))
}
