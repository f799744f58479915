//! The ways out of each kind of deadlock, for now and for good.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_scheduler::objects::Pod;

use super::candidate::Candidate;
use super::proposal::{Proof, Proposal};
use super::scenario::Scenario;
use super::strategy::Strategy;
use super::{classes, evict};
use crate::analysis::deadlock::addresses::{self, Address};
use crate::analysis::deadlock::{Deadlock, WaitKind};
use crate::analysis::simulation::trial::Outcome;
use crate::report::{How, RemedyKind};

/// How many times an eviction is widened.
const WIDENINGS: usize = 16;

pub fn candidates(deadlock: &Deadlock, scenario: &Scenario) -> Vec<Candidate> {
    let addresses = Address::for_pods(scenario.pods, scenario.context);
    let queued = scenario.waiting.iter().filter(|pod| {
        addresses::is_worker(pod)
            && addresses.iter().any(|address| {
                address.called_by(pod).is_some() && !address.service.selects(&pod.metadata)
            })
    });
    let workers =
        deadlock.waits.iter().map(|wait| &wait.holder).chain(queued).cloned().collect_vec();
    let mut candidates = if scenario.is_hypothetical || scenario.pod().is_bound() {
        Vec::new()
    } else {
        evictions(deadlock, &workers, scenario)
    };
    candidates.extend(match deadlock.kind {
        WaitKind::Worker => classes::family(&workers, scenario),
        WaitKind::Rollout => strategy(scenario),
        WaitKind::Parent => Some(fewer_parents(deadlock)),
    });
    candidates
}

/// The least eviction, and a wider one if rivals could undo that.
fn evictions(deadlock: &Deadlock, workers: &[Arc<Pod>], scenario: &Scenario) -> Vec<Candidate> {
    let candidate = |pods: &[Arc<Pod>]| {
        Candidate::from_proposal(
            &Proposal { evict: pods.to_vec(), ..Proposal::default() },
            scenario,
        )
    };
    let Some(mut pods) =
        evict::blockers(scenario.pods, scenario.pod().priority(), scenario.cluster, scenario)
    else {
        return Vec::new();
    };
    let Some(mut least) = candidate(&pods) else { return Vec::new() };
    least.remedy.detail.plan.is_automatic = least.remedy.verified
        && least.impact.stopped.iter().all(|stopped| {
            // A rollout goes on replacing its pods, as it was asked to.
            (deadlock.kind == WaitKind::Rollout && stopped.how == How::Replaced)
                || evict::may_be_evicted_unasked(stopped, scenario.pod())
        });
    if deadlock.kind != WaitKind::Rollout {
        least.cost = 0;
    }
    let mut contenders = if least.remedy.verified || deadlock.kind == WaitKind::Rollout {
        Vec::new()
    } else {
        least.contenders.clone()
    };
    for _ in 0..WIDENINGS {
        if contenders.is_empty() {
            break;
        }
        let Some(wider) = evict::widened(&pods, &contenders, workers, scenario) else { break };
        let Some(mut cleared) = candidate(&wider) else { break };
        if cleared.remedy.verified {
            cleared.set_id(RemedyKind::Clear, scenario.pod());
            cleared.cost = 1;
            return vec![least, cleared];
        }
        pods = wider;
        contenders = cleared.contenders;
    }
    vec![least]
}

/// The mildest strategy that sees the rollout through.
pub fn strategy(scenario: &Scenario) -> Option<Candidate> {
    let looser = Strategy::looser_than(&scenario.workload()?, scenario.context);
    let proposals = looser
        .into_iter()
        .map(|strategy| Proposal { strategy: Some(strategy), ..Proposal::default() })
        .collect_vec();
    let candidate = if scenario.pod().is_bound() {
        let doubt = Some(
            "The volume moves once every old pod has stopped; attaching is not simulated."
                .to_owned(),
        );
        let outcome = Outcome {
            lands_on: vec![scenario.pod().node.clone()],
            preferred: Vec::new(),
            contenders: Vec::new(),
            doubt,
        };
        Candidate::new(
            proposals.last()?,
            Proof { outcome, pods: scenario.pods.to_vec(), stalls: false },
            scenario,
        )
    } else {
        proposals
            .iter()
            .filter_map(|proposal| Candidate::from_proposal(proposal, scenario))
            .min_by_key(|candidate| !candidate.remedy.verified)
    };
    Some(Candidate { cost: 0, ..candidate? })
}

fn fewer_parents(deadlock: &Deadlock) -> Candidate {
    let namespace = deadlock.stuck[0].namespace();
    let summary = "Admit a parent only together with room for its children: queue them with Kueue or a gang scheduler, or give the parents a node pool or a quota of their own.";
    Candidate::advice(RemedyKind::LimitParents, namespace, summary.into())
}
