//! VolumeZone: a bound volume's zone and region labels must match the node's.

use unstuck_core::objects::Object;

use super::{Cluster, PreFilterResult, Reason, filter_if, plain_claims_of};
use crate::ClaimFault;
use crate::objects::{PersistentVolume, PersistentVolumeClaim, Pod};

/// Each label, with the one that stands in for it on a node that lacks it.
const KEYS: [(&str, &str); 4] = [
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("topology.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("topology.kubernetes.io/region", "topology.kubernetes.io/region"),
];

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let snapshot = cluster.snapshot;
    let mut rules = Vec::new();
    let claims = plain_claims_of(pod)
        .filter_map(|name| snapshot.get::<PersistentVolumeClaim>(pod.namespace(), name));
    for claim in claims.filter(|claim| claim.is_bound()) {
        let Some(volume) = snapshot.named::<PersistentVolume>(&claim.spec.volume_name) else {
            if !snapshot.covers(PersistentVolume::KIND, None) {
                continue;
            }
            let fault = ClaimFault::VolumeMissing { volume: claim.spec.volume_name.clone() };
            return Err(Reason::Claim { claim: claim.metadata.name.clone(), fault });
        };
        for (key, fallback) in KEYS {
            // The scheduler ignores a label whose list of zones has an empty entry.
            let zones = volume
                .metadata
                .labels
                .get(key)
                .filter(|zones| zones.split("__").all(|zone| !zone.is_empty()));
            rules.extend(zones.map(|zones| (claim, key, fallback, zones)));
        }
    }
    filter_if(!rules.is_empty(), move |node| {
        // A node with no zone at all is taken to be in a cluster of one zone.
        KEYS.iter().find(|(key, _)| node.label(key).is_some())?;
        let (claim, key, _, zones) = rules.iter().find(|(_, key, fallback, zones)| {
            let own = node.label(key).or_else(|| node.label(fallback));
            own.is_none_or(|own| zones.split("__").all(|zone| zone != own))
        })?;
        Some(Reason::VolumeZone {
            claim: claim.metadata.name.clone(),
            volume: claim.spec.volume_name.clone(),
            key: (*key).into(),
            zones: (*zones).clone(),
        })
    })
}
