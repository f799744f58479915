//! How many copies of a pod the devices of each node serve.

use super::{Count, Limit, copy};
use crate::objects::ResourceClaim;
use crate::{Plugin, SchedulingCycle};

/// No more copies than this are given devices.
const MOST_COPIES: usize = 10_000;

/// Allocates for one copy after the other, since that depends on what the earlier ones took.
pub(super) fn apply(cycle: &SchedulingCycle, count: &mut Count) {
    let (pod, snapshot) = (cycle.pod, cycle.cluster.snapshot);
    let mut cluster = cycle.cluster.clone();
    let (mut copies, mut may_be_interrupted) = (0, false);
    let (mut nodes_reached, mut shares_between_nodes) = (0, false);
    count.cap_nodes(Limit::Devices, |position, slots| {
        let node = cluster.nodes().at(position).name().clone();
        let mut served = 0;
        while served < slots && copies < MOST_COPIES {
            let next = copy(pod, copies);
            let reasons =
                SchedulingCycle::new(&next, &cluster).all_reasons(cluster.nodes().at(position));
            if let Some(reason) = reasons.iter().find(|it| it.plugin() == Plugin::DynamicResources)
            {
                may_be_interrupted |= reason.interrupts();
                break;
            }
            let bound = cluster.assume(&next, &node);
            shares_between_nodes |= cluster.claims_held_by(&bound).any(|holding| {
                let is_new =
                    cycle.cluster.allocations().get(&holding.namespace, &holding.claim).is_none();
                is_new
                    && cluster
                        .nodes()
                        .iter()
                        .any(|other| *other.name() != node && holding.reaches(&other.node))
            });
            (served, copies) = (served + 1, copies + 1);
        }
        nodes_reached += 1;
        served
    });
    count.headroom.is_lower_bound |= copies == MOST_COPIES;

    // The first copy decides where a claim that all share is allocated, and a device that several
    // nodes reach goes to whichever asks first.
    let mut shared = pod.spec.resource_claims.iter().map(|it| &it.resource_claim_name);
    let is_open = |name| {
        snapshot
            .get::<ResourceClaim>(pod.namespace(), name)
            .is_some_and(|it| it.status.allocation.is_none())
    };

    let depends_on_order = shared.any(is_open) || shares_between_nodes;
    if may_be_interrupted || (depends_on_order && nodes_reached > 1) {
        count.doubts.push((Limit::Order(Plugin::DynamicResources), 1));
        count.headroom.is_lower_bound |= copies > 0;
    }
}
