//! The PersistentVolumeClaims that manifests add: their quota, and the volumes that they get.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::objects::Object;
use unstuck_core::quantity::Quantity;
use unstuck_core::report::Unchecked;
use unstuck_core::selector::Labels;
use unstuck_scheduler::objects::{Pod, Volume};
use unstuck_scheduler::{Cluster, SchedulingCycle};

use super::overlay::NEW_CLAIM;
use crate::analysis::simulation::admission::Denial;
use crate::analysis::simulation::quota;
use crate::analysis::{Context, claims};
use crate::kinds::{CsiNode, PersistentVolume, PersistentVolumeClaim, ResourceQuota, StorageClass};
use crate::report::Code;

fn is_new(claim: &PersistentVolumeClaim) -> bool {
    claim.status.phase == NEW_CLAIM
}

/// Fails if a quota has no room for all new claims of the namespace, and these pods need one.
pub fn check_quotas(pods: &[Pod], context: &Context) -> Result<(), Denial> {
    let snapshot = context.snapshot;
    let own = pods.iter().flat_map(|pod| claims::for_pod(pod, snapshot));
    let own = own.filter(|claim| is_new(claim)).collect_vec();
    let Some(namespace) = own.first().map(|claim| &claim.metadata.namespace) else { return Ok(()) };
    let (new, existing): (Vec<_>, Vec<_>) =
        snapshot.in_namespace::<PersistentVolumeClaim>(namespace).partition(|claim| is_new(claim));
    let is_unscoped = |quota: &&Arc<ResourceQuota>| {
        quota.spec.scopes.is_empty() && quota.spec.scope_selector.is_null()
    };
    for quota in snapshot.in_namespace::<ResourceQuota>(namespace).filter(is_unscoped) {
        for (name, hard) in quota.spec.hard.iter() {
            let sum = |claims: &[&Arc<PersistentVolumeClaim>]| {
                claims
                    .iter()
                    .map(|claim| quota::charge_for_claim(claim, name))
                    .fold(0, i64::saturating_add)
            };
            // A quota that is new has not counted the existing claims yet.
            let used = quota.status.used.get(name).map_or_else(|| sum(&existing), Quantity::millis);
            let left = hard.millis().saturating_sub(used).max(0);
            if sum(&own) > 0 && sum(&new) > left {
                let [wanted, left] = [sum(&new), left].map(Quantity::from_millis);
                let why = format!(
                    "ResourceQuota {} has {left} of {hard} {name} left, and the new claims need {wanted}",
                    quota.metadata.name
                );
                return Err(Denial { code: Code::QuotaExceeded, why });
            }
        }
    }
    Ok(())
}

/// A new claim that does not wait for its pod is bound by a controller, which is not simulated.
/// Gives the pod without the claims that cannot limit its choice of node.
pub fn bind(mut pod: Pod, cluster: &Cluster, context: &Context) -> Result<Pod, Denial> {
    let snapshot = context.snapshot;
    let mut provisioned = Vec::new();
    for claim in claims::for_pod(&pod, snapshot).into_iter().filter(|claim| is_new(claim)) {
        let name = &claim.metadata.name;
        let is_free = |volume: &Arc<PersistentVolume>| {
            volume.class() == claim.class()
                && volume.spec.claim_ref.as_ref().is_none_or(|_| volume.is_reserved_for(claim))
        };
        match snapshot.named::<StorageClass>(claim.class()) {
            Some(class) if class.waits_for_consumer() && claim.spec.volume_name.is_empty() => {}
            Some(class) if class.can_provision() && claim.spec.volume_name.is_empty() => {
                provisioned.push((name, class));
                let own = format!("{}-", pod.name());
                Arc::make_mut(&mut pod.spec).volumes.retain(|volume| match volume {
                    Volume::Claim(other) => other != name,
                    Volume::Ephemeral(volume) => name.strip_prefix(&own) != Some(volume),
                    Volume::Disk(_) => true,
                });
            }
            _ if context.inputs.request_all::<StorageClass>().is_some()
                || context.inputs.request_all::<PersistentVolume>().is_some()
                || snapshot.all::<PersistentVolume>().any(is_free) =>
            {
                return Err(Denial {
                    code: Code::VerdictUnknown,
                    why: format!("which volume its new claim {name} is bound to cannot be told"),
                });
            }
            _ => {}
        }
    }
    for (claim, class) in provisioned {
        let name = &class.metadata.name;
        if let Some(zone) = zone_without_room(&pod, class, cluster, context) {
            let why = format!(
                "StorageClass {name} binds at once, so the volume for {claim} may be made in {zone}, where no node takes the pod"
            );
            return Err(Denial { code: Code::VerdictUnknown, why });
        }
        let reason = format!(
            "StorageClass {name} binds at once, so where its new volumes go was not simulated"
        );
        context
            .inputs
            .add_gap(Unchecked { what: PersistentVolumeClaim::KIND.plural_name(), reason });
    }
    Ok(pod)
}

/// A place where the provisioner may put the volume and the pod cannot go, although it fits elsewhere.
fn zone_without_room(
    pod: &Pod,
    class: &StorageClass,
    cluster: &Cluster,
    context: &Context,
) -> Option<String> {
    context.inputs.request_all::<CsiNode>();
    let reported = context.snapshot.all::<CsiNode>();
    let reported = reported.flat_map(|node| node.topology_keys(&class.provisioner));
    // A driver whose volumes reach every node may still report a key for each node.
    let zonal = reported.filter(|key| key.ends_with("zone"));
    let keys = class.topology_keys().chain(zonal).unique().collect_vec();
    if keys.is_empty() {
        return None;
    }
    let zone = |labels: &Labels| {
        keys.iter().filter_map(|key| Some(format!("{key}={}", labels.get(key)?))).join(",")
    };
    let cycle = SchedulingCycle::new(pod, cluster);
    let open: HashSet<_> = cycle.feasible().map(|node| zone(node.labels())).collect();
    let allowed = cluster.nodes().iter().filter(|node| class.allows(node.labels()));
    let mut zones = allowed.map(|node| zone(node.labels()));
    zones.find(|zone| !open.is_empty() && !zone.is_empty() && !open.contains(zone))
}
