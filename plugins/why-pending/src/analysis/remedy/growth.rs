//! Looks for the fewest new nodes that make room.

use itertools::Itertools;
use unstuck_scheduler::Reason;

use super::candidate::{Candidate, first_verified};
use super::node_fixes::fix_node;
use super::nodes::{self, NewNodes};
use super::proposal::Proposal;
use super::scenario::Scenario;
use super::suitability::is_other_platform;
use crate::analysis::node_fit::ranking::{Distance, NodeFit, Ranking};
use crate::analysis::simulation::trial::Outcome;

/// How many nodes that fail in different ways are worked on.
pub const KINDS_OF_NODE: usize = 6;

pub const MAX_NEW_NODES: usize = 64;

pub fn more_nodes(ranking: &Ranking, scenario: &Scenario) -> Option<Candidate> {
    let proposals = shapes(ranking, scenario);
    first_verified(proposals.filter_map(|proposal| enough_nodes(&proposal, scenario)))
}

/// A new node, with whatever else keeps the pod off it.
pub fn more_nodes_and_changes(ranking: &Ranking, scenario: &Scenario) -> Option<Candidate> {
    let fixed = shapes(ranking, scenario).filter_map(|added| {
        let shares = [None, Some(1)].into_iter();
        let mut fixed =
            shares.filter_map(|share| fix_node(added.clone(), &nodes::name(1), share, scenario));
        fixed.find(|fixed| {
            fixed.node_fixes() > 0 && Candidate::from_proposal(fixed, scenario).is_some()
        })
    });
    first_verified(fixed.filter_map(|proposal| enough_nodes(&proposal, scenario)))
}

/// One new node of each promising shape. A DaemonSet's pod has no use for any.
pub fn shapes(ranking: &Ranking, scenario: &Scenario) -> impl Iterator<Item = Proposal> {
    // A copy of a node is empty, so only what is wrong with an empty one tells shapes apart.
    let fault = |fit: &&NodeFit| {
        fit.reasons
            .iter()
            .filter(|reason| Distance::from_reason(reason) > Distance::Unavailable)
            .count()
    };
    let nodes = if scenario.pod().is_node_bound() { &[] } else { &ranking.all[..] };
    let models = nodes.iter().sorted_by_cached_key(fault);
    let is_other_platform = is_other_platform(scenario.pod(), scenario.cluster);
    let models = models.filter(move |it| !is_other_platform(it.node));
    let shapes = models.filter_map(|fit| Some((fit, NewNodes::like(fit, scenario)?)));
    // In a large cluster, the nearest nodes are all of one or two sorts.
    let is_large = ranking.all.len() > 2 * KINDS_OF_NODE;
    let shapes = shapes.take(KINDS_OF_NODE).unique_by(move |(fit, shape)| {
        let faults = fit.reasons.iter().map(Reason::plugin).collect_vec();
        ((!is_large).then(|| shape.model().clone()), faults, shape.sort(scenario.pod()))
    });
    shapes.map(|(_, shape)| Proposal { add: Some(shape), ..Proposal::default() })
}

/// The proposal with the fewest of its new nodes that place every pod, or else with one.
pub fn enough_nodes(proposal: &Proposal, scenario: &Scenario) -> Option<Candidate> {
    let with = |count| {
        let mut proposal = proposal.clone();
        proposal.add.as_mut()?.count = count;
        Candidate::prove(&proposal, scenario)
    };
    let enough = |count| with(count).filter(|(_, proof)| proof.outcome.doubt.is_none());
    let candidate = |(proposal, proof)| Candidate::new(&proposal, proof, scenario);
    let one = with(1)?;
    let Outcome { contenders, doubt, .. } = &one.1.outcome;
    let replicas = scenario.workload().map_or(0, |workload| workload.desired());
    let most = (scenario.pods.len().max(replicas) + contenders.len()).min(MAX_NEW_NODES);
    let Some(mut best) = doubt.is_some().then(|| enough(most)).flatten() else {
        return candidate(one);
    };
    let mut open = 2..most;
    while !open.is_empty() {
        let count = open.start.midpoint(open.end);
        match enough(count) {
            Some(proved) => (best, open.end) = (proved, count),
            None => open.start = count + 1,
        }
    }
    candidate(best)
}
