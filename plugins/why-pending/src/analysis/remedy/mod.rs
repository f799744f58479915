//! Remedies: proposed by a search, proved by simulation, and ranked.

mod advice;
mod candidate;
mod classes;
mod commands;
mod deadlocks;
mod drift;
mod edit;
mod evict;
mod field_owner;
mod growth;

mod node_fixes;
mod nodes;
mod patch;
mod pools;
mod proof;
mod proposal;
mod resize;
mod rolling;
mod scenario;
mod search;
mod storage;
mod strategy;
mod suitability;
mod wording;
mod writes;

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use unstuck_core::report::Risk;
use unstuck_core::snapshot::Request;
use unstuck_scheduler::SchedulingCycle;
use unstuck_scheduler::objects::{Node, Pod, PodSpec};

use self::candidate::Rank;
use super::deadlock::WaitKind;
use super::node_fit::ranking::Ranking;
use super::{Context, FindingBuilder};
use crate::kinds::{
    Job, LimitRange, PodDisruptionBudget, PriorityClass, ResourceQuota, StatefulSet,
};
use crate::plan::Step;
use crate::report::{Code, Finding, RemedyKind};

pub use self::{
    candidate::Candidate,
    commands::{add_fix_commands, attach_advice},
    field_owner::vertical_autoscaler,
    scenario::{EditTarget, Scenario},
};

/// Remedies kept for one finding.
const MAX_REMEDIES: usize = 6;
/// How many searches share the effort that is left. The first findings come first.
const AT_ONCE: usize = 8;

/// From this many nodes on, to run a search twice costs more than to list the owners of all the pods
/// that it may stop.
const COSTLY_FROM_NODES: usize = 500;

/// Asks ahead for what most searches need, which saves a round of requests.
pub fn prepare(pod: &Pod, context: &Context) {
    let namespace = Some(pod.namespace());
    context.inputs.request(&Request::list::<LimitRange>(namespace));
    context.inputs.request(&Request::list::<ResourceQuota>(namespace));
    context.inputs.request_all::<PriorityClass>();
    if context.snapshot.refused(&Request::list::<PodDisruptionBudget>(None)) {
        context.inputs.request(&Request::list::<PodDisruptionBudget>(namespace));
    }
    context.inputs.request_all::<PodDisruptionBudget>();
    if context.snapshot.count::<Node>() >= COSTLY_FROM_NODES {
        context.inputs.request_all::<Job>();
        context.inputs.request_all::<StatefulSet>();
    }
}

/// The pods of a case that one remedy has to place together.
pub fn siblings(builder: &FindingBuilder) -> Vec<Arc<Pod>> {
    let Some(first) = builder.pods.first() else { return Vec::new() };
    let family = builder
        .deadlock
        .iter()
        .flat_map(|deadlock| &deadlock.waits)
        .find(|wait| wait.awaited.iter().any(|pod| Arc::ptr_eq(pod, first)));
    let is_sibling = |pod: &&Arc<Pod>| match family {
        Some(wait) => wait.awaited.iter().any(|other| Arc::ptr_eq(other, pod)),
        None => {
            let spec =
                |pod: &Pod| PodSpec { volumes: Default::default(), ..PodSpec::clone(&pod.spec) };
            (pod.namespace(), pod.metadata.controller())
                == (first.namespace(), first.metadata.controller())
                && (Arc::ptr_eq(&pod.spec, &first.spec) || spec(pod) == spec(first))
        }
    };
    builder.pods.iter().filter(is_sibling).cloned().collect()
}

pub fn search(scenario: &Scenario) -> Vec<Candidate> {
    scenario.bounded(scenario.context.budget.for_search(), candidates)
}

/// Searches on all cores. Each search has a fixed share, so timing never changes what it finds.
pub fn search_each(scenarios: &[Scenario]) -> Vec<Vec<Candidate>> {
    let batches = scenarios.chunks(AT_ONCE).flat_map(|batch| {
        let share = batch[0].context.budget.for_search() / batch.len();
        batch.par_iter().map(|scenario| scenario.bounded(share, candidates)).collect::<Vec<_>>()
    });
    batches.collect()
}

/// The mildest strategy that sees a rollout through.
pub fn looser_strategy(scenario: &Scenario) -> Option<Candidate> {
    scenario.bounded(scenario.context.budget.for_search(), deadlocks::strategy)
}

/// Nodes like one that the cluster has, though not like one that is drained.
pub fn more_nodes(scenario: &Scenario) -> Option<Candidate> {
    scenario.bounded(scenario.context.budget.for_search(), |scenario| {
        if !scenario.context.has_budget(scenario.cluster) {
            return None;
        }
        let mut ranking =
            Ranking::of_sample(&SchedulingCycle::new(scenario.pod(), scenario.cluster));
        ranking.all.retain(|fit| !scenario.cluster.is_drained(fit.node.name()));
        growth::more_nodes(&ranking, scenario)
    })
}

fn candidates(scenario: &Scenario) -> Vec<Candidate> {
    let mut candidates =
        scenario.deadlock.map_or(Vec::new(), |deadlock| deadlocks::candidates(deadlock, scenario));
    candidates.iter_mut().for_each(|candidate| candidate.rank = Rank::UndoesCause);
    // More room or a smaller pod ends a deadlock too, but only until the room fills again.
    let is_about_room = scenario
        .deadlock
        .is_none_or(|deadlock| !scenario.is_hypothetical || deadlock.kind == WaitKind::Rollout);
    if is_about_room && !scenario.pod().is_bound() {
        candidates.extend(search::candidates(scenario));
        candidates.extend(pools::with_new_node(scenario));
    }
    candidates
}

/// Keeps the best of the offers, in the order in which to try them.
pub fn attach(mut candidates: Vec<Candidate>, builder: &mut FindingBuilder) {
    candidates.sort_by_key(|candidate| {
        let rank = match candidate.rank {
            Rank::Uncordons if builder.finding.code == Code::NodeCordoned => Rank::UndoesCause,
            rank => rank,
        };
        let is_destructive = rank == Rank::LastResort && candidate.remedy.risk == Risk::Destructive;
        (!candidate.remedy.verified, rank, is_destructive, candidate.cost)
    });
    // Writes beyond those of a verified remedy gain nothing.
    let enough = candidates
        .iter()
        .filter(|candidate| candidate.remedy.verified && !candidate.plan().steps.is_empty());
    let enough = enough.map(|candidate| candidate.plan().steps.clone()).collect_vec();
    candidates.retain(|candidate| {
        let plan = candidate.plan();
        let is_part = |steps: &Vec<Step>| steps.iter().all(|step| plan.steps.contains(step));
        !enough.iter().any(|steps| steps.len() < plan.steps.len() && is_part(steps))
    });
    let candidates = candidates.into_iter().unique_by(|candidate| candidate.remedy.summary.clone());
    // A second one of the same kind adds little, and nothing if it is in doubt.
    let mut kinds = HashMap::new();
    let candidates = candidates.filter(|candidate| {
        let seen = *kinds.entry(candidate.kind).and_modify(|seen| *seen += 1).or_insert(1);
        seen == 1
            || (seen == 2
                && candidate.remedy.verified
                && candidate.kind != RemedyKind::LowerRequest)
    });
    let kept = candidates
        .enumerate()
        .filter(|(place, candidate)| *place < MAX_REMEDIES || candidate.cost <= 1);
    builder.finding.remedies = kept.map(|(_, candidate)| candidate.remedy).collect();
}

/// Numbers each later use of an id in the report.
pub fn make_ids_unique(findings: &mut [Finding]) {
    let mut uses = HashMap::new();
    for remedy in findings.iter_mut().flat_map(|finding| &mut finding.remedies) {
        let count = *uses.entry(remedy.id.clone()).and_modify(|count| *count += 1).or_insert(1);
        if count > 1 {
            remedy.id = format!("{}:{count}", remedy.id);
        }
    }
}

#[cfg(test)]
mod tests;
