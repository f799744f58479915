//! Remedies: proposed by a search, proved by simulation, and ranked.

mod advice;
mod classes;
mod deadlocks;
mod drift;
mod edit;
mod evict;
mod growth;
mod kind;
mod nodes;
mod offer;
mod opening;
mod patch;
mod proof;
mod proposal;
mod resize;
mod rolling;
mod search;
mod setter;
mod situation;
mod storage;
mod strategy;
mod suitability;
mod wording;
mod writes;

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use unstuck_core::Name;
use unstuck_core::report::Risk;
use unstuck_core::snapshot::Request;
use unstuck_scheduler::Cycle;
use unstuck_scheduler::objects::Pod;

use self::kind::RemedyKind;
use self::offer::Rank;
use super::deadlock::Tie;
use super::node_fit::ranking::Ranking;
use super::{Case, Lookout};
use crate::kinds::{Budget, LimitRange, PriorityClass, Quota};
use crate::plan::Step;
use crate::report::{Code, Finding};

pub use self::{
    offer::Offer,
    setter::vertical_autoscaler,
    situation::{Home, Situation},
};

/// Remedies kept for one finding.
const MOST: usize = 6;
/// How many searches share the effort that is left. The first findings come first.
const AT_ONCE: usize = 8;

/// Asks ahead for what most searches need, which saves a round of requests.
pub fn prepare(pod: &Pod, lookout: &Lookout) {
    let namespace = Some(pod.namespace());
    lookout.inputs.request(&Request::list::<LimitRange>(namespace));
    lookout.inputs.request(&Request::list::<Quota>(namespace));
    lookout.inputs.request_all::<PriorityClass>();
    if lookout.snapshot.refused(&Request::list::<Budget>(None)) {
        lookout.inputs.request(&Request::list::<Budget>(namespace));
    }
    lookout.inputs.request_all::<Budget>();
}

/// The pods of a case that one remedy has to place together.
pub fn siblings(case: &Case) -> Vec<Arc<Pod>> {
    let Some(first) = case.pods.first() else { return Vec::new() };
    let family = case
        .deadlock
        .iter()
        .flat_map(|deadlock| &deadlock.waits)
        .find(|wait| wait.awaited.iter().any(|pod| Arc::ptr_eq(pod, first)));
    let is_sibling = |pod: &&Arc<Pod>| match family {
        Some(wait) => wait.awaited.iter().any(|other| Arc::ptr_eq(other, pod)),
        None => pod.spec.containers == first.spec.containers,
    };
    case.pods.iter().filter(is_sibling).cloned().collect()
}

pub fn search(situation: &Situation) -> Vec<Offer> {
    situation.bounded(situation.lookout.budget.remaining(), offers)
}

/// Searches on all cores. Each search has a fixed share, so timing never changes what it finds.
pub fn search_each(situations: &[Situation]) -> Vec<Vec<Offer>> {
    let batches = situations.chunks(AT_ONCE).flat_map(|batch| {
        let share = batch[0].lookout.budget.remaining() / batch.len();
        batch.par_iter().map(|situation| situation.bounded(share, offers)).collect::<Vec<_>>()
    });
    batches.collect()
}

/// The mildest strategy that sees a rollout through.
pub fn looser_strategy(situation: &Situation) -> Option<Offer> {
    situation.bounded(situation.lookout.budget.remaining(), deadlocks::strategy)
}

/// Nodes like one that the cluster has, though not like one that is `leaving`.
pub fn more_nodes(situation: &Situation, leaving: &[Name]) -> Option<Offer> {
    situation.bounded(situation.lookout.budget.remaining(), |situation| {
        situation.lookout.has_budget(situation.cluster).then_some(())?;
        let mut ranking = Ranking::new(&Cycle::new(situation.pod(), situation.cluster));
        ranking.all.retain(|standing| !leaving.contains(standing.node.name()));
        growth::more_nodes(&ranking, situation)
    })
}

fn offers(situation: &Situation) -> Vec<Offer> {
    let mut offers =
        situation.deadlock.map_or(Vec::new(), |deadlock| deadlocks::offers(deadlock, situation));
    offers.iter_mut().for_each(|offer| offer.rank = Rank::UndoesCause);
    // More room or a smaller pod ends a deadlock too, but only until the room fills again.
    let is_about_room = situation
        .deadlock
        .is_none_or(|deadlock| !situation.is_supposed || deadlock.tie == Tie::Rollout);
    if is_about_room && !situation.pod().is_bound() {
        offers.extend(search::offers(situation));
    }
    offers
}

/// Keeps the best of the offers, in the order in which to try them.
pub fn attach(mut offers: Vec<Offer>, case: &mut Case) {
    offers.sort_by_key(|offer| {
        let rank = match offer.rank {
            Rank::Uncordons if case.finding.code == Code::NodeCordoned => Rank::UndoesCause,
            rank => rank,
        };
        let is_destructive = rank == Rank::LastResort && offer.remedy.risk == Risk::Destructive;
        (!offer.remedy.verified, rank, is_destructive, offer.cost)
    });
    // Writes beyond those of a verified remedy gain nothing.
    let enough =
        offers.iter().filter(|offer| offer.remedy.verified && !offer.plan().steps.is_empty());
    let enough = enough.map(|offer| offer.plan().steps.clone()).collect_vec();
    offers.retain(|offer| {
        let plan = offer.plan();
        let is_part = |steps: &Vec<Step>| steps.iter().all(|step| plan.steps.contains(step));
        !enough.iter().any(|steps| steps.len() < plan.steps.len() && is_part(steps))
    });
    let offers = offers.into_iter().unique_by(|offer| offer.remedy.summary.clone());
    // A second one of the same kind adds little, and nothing if it is in doubt.
    let mut kinds = HashMap::new();
    let offers = offers.filter(|offer| {
        let seen = *kinds.entry(offer.kind).and_modify(|seen| *seen += 1).or_insert(1);
        seen == 1 || (seen == 2 && offer.remedy.verified && offer.kind != RemedyKind::LowerRequest)
    });
    let kept = offers.enumerate().filter(|(place, offer)| *place < MOST || offer.cost <= 1);
    case.finding.remedies = kept.map(|(_, offer)| offer.remedy).collect();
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
