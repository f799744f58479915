//! DynamicResources: a node must have devices for the pod's claims, and reach those that they hold.

mod claims;

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::objects::Object;

use self::claims::Claims;
use super::{Cluster, PreFilterResult, Reason, filter_if, scaled};
use crate::devices::{
    Choice, Holding, Interruption, Pick, Published, Search, Shortage, Site, Standing, Usage, Wanted,
};
use crate::objects::{Pod, ResourceSlice};
use crate::{DeviceClaimFault, NodeInfo};

pub use self::claims::{device_claims, is_left_to_class, serving_class, uses_devices};

/// How many subrequests a request can have.
const SUBREQUESTS: usize = 8;

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let Some(claims) = Claims::of(pod, cluster)? else { return Ok(None) };
    filter_if(true, move |node| {
        let is_gone = |pod: &Pod| node.has_released(pod);
        let usage = Usage { allocations: cluster.allocations(), is_gone: &is_gone };
        if cluster.snapshot.covers(ResourceSlice::KIND, None)
            && let Err(reason) = search(&claims, node.info, usage, cluster, |_, _| ())
        {
            return Some(reason);
        }
        claims.named.iter().find_map(|claim| {
            let holding = claim.holding.filter(|it| usage.keeps(it))?;
            (claim.has_failed || !holding.reaches(&node.info.node)).then(|| {
                Reason::DeviceClaimUnavailable {
                    holding: holding.clone(),
                    has_failed: claim.has_failed,
                }
            })
        })
    })
}

/// Searches for the claims that are not allocated, and hands them and their devices to `found`.
fn search<T>(
    claims: &Claims,
    node: &NodeInfo,
    usage: Usage,
    cluster: &Cluster,
    found: impl FnOnce(&[&Wanted], &[Pick]) -> T,
) -> Result<T, Reason> {
    let extended = claims.extended_on(node, cluster.features);
    let open = claims.named.iter().filter(|claim| !claim.holding.is_some_and(|it| usage.keeps(it)));
    let open = open.map(|claim| &claim.wanted).chain(&extended).collect_vec();
    let wanted = open.iter().map(|claim| claim.as_ref()).collect_vec();
    let site = Site::new(cluster.pools(node), usage, cluster.features);
    let mut search = Search::new(&site, &wanted);
    let outcome = search.run();
    cluster.spend(5 + search.steps + 2 * site.devices().count());
    match outcome {
        Ok(Some(picks)) => Ok(found(&wanted, &picks)),
        Ok(None) => Shortage::explain(&site, &open)
            .map_or_else(|| Ok(found(&[], &[])), |it| Err(Reason::Devices(Arc::new(it)))),
        Err(Interruption::Error(error)) => Err(Reason::DeviceError(error)),
        Err(Interruption::Undecided(why)) => Err(Reason::DevicesUndecided(why)),
    }
}

fn as_it_is<'a>(cluster: &'a Cluster) -> Usage<'a> {
    Usage { allocations: cluster.allocations(), is_gone: &|_| false }
}

/// Earlier subrequests score higher.
pub(super) fn score(pod: &Pod, cluster: &Cluster, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let claims =
        Claims::of(pod, cluster).ok().flatten().filter(|_| cluster.features.scores_subrequests)?;
    let is_ranked = |choice: &Choice| !choice.spec.name.is_empty();
    claims.named.iter().flat_map(|claim| claim.wanted.choices()).find(|it| is_ranked(it))?;
    let raw = nodes.iter().map(|node| {
        let sum = search(&claims, node, as_it_is(cluster), cluster, |wanted, picks| {
            let requests = picks.iter().unique_by(|pick| (pick.claim, pick.request));
            let ranked = requests.filter(|it| is_ranked(&wanted[it.claim].requests[it.request][0]));
            ranked.map(|pick| SUBREQUESTS.saturating_sub(pick.choice) as i64).sum()
        });
        sum.unwrap_or(0)
    });
    Some(scaled(raw.collect()))
}

/// What the claims of a pod that has just got its node hold from then on.
pub(crate) fn reserve(pod: &Arc<Pod>, cluster: &Cluster) -> Vec<Holding> {
    let (Ok(Some(claims)), Some(node)) = (Claims::of(pod, cluster), cluster.node(&pod.node)) else {
        return Vec::new();
    };
    let made = search(&claims, node, as_it_is(cluster), cluster, |wanted, picks| {
        let each = wanted.iter().enumerate().map(|(index, claim)| {
            // A proof can put one pod on several nodes at once.
            let name = match claim.exists {
                true => claim.name.clone(),
                false => format!("({} {index} on {})", pod.name(), pod.node).into(),
            };
            Holding::of_picks(
                name,
                claim,
                &picks.iter().filter(|it| it.claim == index).collect_vec(),
                pod,
            )
        });
        each.collect_vec()
    });
    let joined = claims.named.iter().filter_map(|claim| Some(claim.holding?.shared_with(pod)));
    joined.chain(made.unwrap_or_default()).collect()
}

/// False only if the filter ends in an error on no node.
pub(crate) fn may_fail(pod: &Pod, cluster: &Cluster) -> bool {
    let claims = Claims::of(pod, cluster).ok().flatten();
    claims.is_some_and(|claims| {
        claims.may_fail()
            || (!cluster.features.skips_unusable_pools && cluster.inventory().has_duplicates)
    })
}

/// Whether the pod stays out of the scheduler's queue for this reason, and so gets no message.
pub fn keeps_out_of_queue(reason: &Reason) -> bool {
    matches!(reason, Reason::DeviceClaim { fault, .. } if *fault != DeviceClaimFault::FullyReserved)
}

/// One device of a node, as a request finds it.
pub struct Examined<'a> {
    pub device: &'a Published,
    pub standing: Standing,
    /// The claims that keep it from being free.
    pub holders: Vec<Arc<Holding>>,
}

pub fn examine<'a>(choice: &Choice, node: &'a NodeInfo, cluster: &'a Cluster) -> Vec<Examined<'a>> {
    let site = Site::new(cluster.pools(node), as_it_is(cluster), cluster.features);
    let each = site.devices().map(|(pool, device)| {
        let standing = site.standing(choice, pool, device);
        let is_held = matches!(standing, Standing::Taken | Standing::CountersTaken);
        let holders = if is_held { site.holders(pool, device) } else { Vec::new() };
        Examined { device, standing, holders: holders.into_iter().cloned().collect() }
    });
    each.collect()
}
