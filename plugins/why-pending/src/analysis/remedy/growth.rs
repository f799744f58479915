//! Looks for the fewest new nodes that make room.

use itertools::Itertools;
use unstuck_scheduler::Reason;

use super::{
    nodes::{self, NewNodes},
    offer::{Offer, first_verified},
    opening::cure,
    proposal::Proposal,
    situation::Situation,
    suitability::is_other_platform,
};
use crate::analysis::{
    node_fit::ranking::{Distance, Ranking, Standing},
    simulation::trial::Outcome,
};

/// How many nodes that fail in different ways are worked on.
pub const KINDS_OF_NODE: usize = 6;

pub const MOST_NEW_NODES: usize = 64;

pub fn more_nodes(ranking: &Ranking, situation: &Situation) -> Option<Offer> {
    let proposals = shapes(ranking, situation);
    first_verified(proposals.filter_map(|proposal| enough_nodes(&proposal, situation)))
}

/// A new node, with whatever else keeps the pod off it.
pub fn more_nodes_and_changes(ranking: &Ranking, situation: &Situation) -> Option<Offer> {
    let cured = shapes(ranking, situation).filter_map(|added| {
        let shares = [None, Some(1)].into_iter();
        let mut cured =
            shares.filter_map(|share| cure(added.clone(), &nodes::name(1), share, situation));
        cured.find(|cured| cured.openings() > 0 && Offer::of(cured, situation).is_some())
    });
    first_verified(cured.filter_map(|proposal| enough_nodes(&proposal, situation)))
}

/// One new node of each promising shape. A DaemonSet's pod has no use for any.
pub fn shapes(ranking: &Ranking, situation: &Situation) -> impl Iterator<Item = Proposal> {
    // A copy of a node is empty, so only what is wrong with an empty one tells shapes apart.
    let fault = |standing: &&Standing| {
        standing
            .reasons
            .iter()
            .filter(|reason| Distance::of(reason) > Distance::Unavailable)
            .count()
    };
    let models =
        ranking.all.iter().filter(|_| !situation.pod().is_node_bound()).sorted_by_cached_key(fault);
    let models =
        models.filter(|it| !is_other_platform(it.node, situation.pod(), situation.cluster));
    let shapes =
        models.filter_map(|standing| Some((standing, NewNodes::like(standing, situation)?)));
    // In a large cluster, the nearest nodes are all of one or two sorts.
    let is_large = ranking.all.len() > 2 * KINDS_OF_NODE;
    let shapes = shapes.take(KINDS_OF_NODE).unique_by(move |(standing, shape)| {
        let faults = standing.reasons.iter().map(Reason::plugin).collect_vec();
        ((!is_large).then(|| shape.model().clone()), faults, shape.sort(situation.pod()))
    });
    shapes.map(|(_, shape)| Proposal { add: Some(shape), ..Proposal::default() })
}

/// The proposal with the fewest of its new nodes that place every pod, or else with one.
fn enough_nodes(proposal: &Proposal, situation: &Situation) -> Option<Offer> {
    let with = |count| {
        let mut proposal = proposal.clone();
        proposal.add.as_mut()?.count = count;
        Offer::prove(&proposal, situation)
    };
    let enough = |count| with(count).filter(|(_, proof)| proof.outcome.doubt.is_none());
    let offer = |(proposal, proof)| Offer::new(&proposal, proof, situation);
    let one = with(1)?;
    let Outcome { contenders, doubt, .. } = &one.1.outcome;
    let replicas = situation.home.workload().map_or(0, |workload| workload.desired());
    let most = (situation.pods.len().max(replicas) + contenders.len()).min(MOST_NEW_NODES);
    let Some(mut best) = doubt.is_some().then(|| enough(most)).flatten() else {
        return offer(one);
    };
    let mut open = 2..most;
    while !open.is_empty() {
        let count = open.start.midpoint(open.end);
        match enough(count) {
            Some(proved) => (best, open.end) = (proved, count),
            None => open.start = count + 1,
        }
    }
    offer(best)
}
