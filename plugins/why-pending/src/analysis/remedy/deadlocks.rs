//! The ways out of each kind of deadlock, for now and for good.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_scheduler::objects::Pod;

use super::{
    classes, evict,
    kind::RemedyKind,
    offer::Offer,
    proposal::{Proof, Proposal},
    situation::Situation,
    strategy::Strategy,
};
use crate::{
    analysis::{
        deadlock::{
            Deadlock, Tie,
            addresses::{self, Address},
        },
        simulation::trial::Outcome,
    },
    report::How,
};

/// How many times an eviction is widened.
const WIDENINGS: usize = 16;

pub fn offers(deadlock: &Deadlock, situation: &Situation) -> Vec<Offer> {
    let addresses = Address::of(situation.pods, situation.lookout);
    let queued = situation.waiting.iter().filter(|pod| {
        addresses::is_worker(pod)
            && addresses.iter().any(|address| {
                address.called_by(pod).is_some() && !address.service.selects(&pod.metadata)
            })
    });
    let workers =
        deadlock.waits.iter().map(|wait| &wait.holder).chain(queued).cloned().collect_vec();
    let mut offers = if situation.is_supposed || situation.pod().is_bound() {
        Vec::new()
    } else {
        evictions(deadlock, &workers, situation)
    };
    offers.extend(match deadlock.tie {
        Tie::Worker => classes::family(&workers, situation),
        Tie::Rollout => strategy(situation),
        Tie::Parent => Some(fewer_parents(deadlock)),
    });
    offers
}

/// The least eviction, and a wider one if rivals could undo that.
fn evictions(deadlock: &Deadlock, workers: &[Arc<Pod>], situation: &Situation) -> Vec<Offer> {
    let offer = |pods: &[Arc<Pod>]| {
        Offer::of(&Proposal { evict: pods.to_vec(), ..Proposal::default() }, situation)
    };
    let Some(mut pods) =
        evict::blockers(situation.pods, situation.pod().priority(), situation.cluster, situation)
    else {
        return Vec::new();
    };
    let Some(mut least) = offer(&pods) else { return Vec::new() };
    least.remedy.detail.plan.is_automatic = least.remedy.verified
        && least.impact.stopped.iter().all(|stopped| {
            // A rollout goes on replacing its pods, as it was asked to.
            (deadlock.tie == Tie::Rollout && stopped.how == How::Replaced)
                || evict::may_go_unasked(stopped, situation.pod())
        });
    if deadlock.tie != Tie::Rollout {
        least.cost = 0;
    }
    let mut contenders = if least.remedy.verified || deadlock.tie == Tie::Rollout {
        Vec::new()
    } else {
        least.contenders.clone()
    };
    for _ in 0..WIDENINGS {
        let Some(wider) = evict::widened(&pods, &contenders, workers, situation)
            .filter(|_| !contenders.is_empty())
        else {
            break;
        };
        let Some(mut cleared) = offer(&wider) else { break };
        if cleared.remedy.verified {
            cleared.set_id(RemedyKind::Clear, situation.pod());
            cleared.cost = 1;
            return vec![least, cleared];
        }
        (pods, contenders) = (wider, cleared.contenders);
    }
    vec![least]
}

/// The mildest strategy that sees the rollout through.
pub fn strategy(situation: &Situation) -> Option<Offer> {
    let looser = Strategy::looser_than(&situation.home.workload()?, situation.lookout);
    let proposals = looser
        .into_iter()
        .map(|strategy| Proposal { strategy: Some(strategy), ..Proposal::default() })
        .collect_vec();
    let offer = if situation.pod().is_bound() {
        let doubt = Some(
            "The volume moves once every old pod has stopped; attaching is not simulated."
                .to_owned(),
        );
        let outcome =
            Outcome { lands_on: vec![situation.pod().node.clone()], contenders: Vec::new(), doubt };
        Offer::new(
            proposals.last()?,
            Proof { outcome, pods: situation.pods.to_vec(), stalls: false },
            situation,
        )
    } else {
        proposals
            .iter()
            .filter_map(|proposal| Offer::of(proposal, situation))
            .min_by_key(|offer| !offer.remedy.verified)
    };
    Some(Offer { cost: 0, ..offer? })
}

fn fewer_parents(deadlock: &Deadlock) -> Offer {
    let namespace = deadlock.stuck[0].namespace();
    let summary = "Admit a parent only together with room for its children: queue them with Kueue or a gang scheduler, or give the parents a node pool or a quota of their own.";
    Offer::advice(RemedyKind::LimitParents, namespace, summary.into())
}
