//! Causes that lie in a pod's claims and their volumes.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::objects::{Handle, Object};
use unstuck_scheduler::{Cycle, NodeInfo, objects::Pod, plugins::claims_of, same};

use super::Cause;
use crate::{
    analysis::{Lookout, claims, events, node_fit::ranking::Ranking, sight::unfinished_pods},
    kinds::{Claim, CsiDriver, Event, PersistentVolume, StorageClass},
    report::Code,
};

const ZONE_LABELS: [&str; 2] =
    ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"];

/// Two volumes that no one node can reach.
pub fn apart(_: &Ranking, cycle: &Cycle) -> Option<Cause> {
    let snapshot = cycle.cluster.snapshot;
    let placed = claims::of_pod(cycle.pod, snapshot).into_iter().filter_map(|claim| {
        let volume = snapshot.named::<PersistentVolume>(&claim.spec.volume_name)?;
        let zone = ZONE_LABELS.iter().find_map(|key| volume.metadata.labels.get(key));
        let reaches = |node: &&Arc<NodeInfo>| {
            let own = ZONE_LABELS.iter().find_map(|key| node.labels().get(key));
            volume.reaches(node.labels())
                && zone
                    .zip(own)
                    .is_none_or(|(zones, own)| zones.split("__").contains(&own.as_str()))
        };
        let nodes =
            cycle.cluster.nodes().iter().filter(reaches).map(|node| node.name()).collect_vec();
        let place = volume
            .affinity()
            .map(ToString::to_string)
            .or(zone.map(|zone| format!("zone {zone}")))?;
        (!nodes.is_empty()).then(|| {
            (
                format!(
                    "claim {} (volume {}) is in {place}",
                    claim.metadata.name, volume.metadata.name
                ),
                nodes,
            )
        })
    });
    let placed = placed.collect_vec();
    let (one, other) = placed
        .iter()
        .tuple_combinations()
        .find(|(one, other)| !one.1.iter().any(|node| other.1.binary_search(node).is_ok()))?;
    Some((
        Code::VolumeZoneConflict,
        format!("no node can reach both of its volumes: {}, and {}", one.0, other.0),
    ))
}

/// The latest word about each of the pod's claims that has no volume yet.
fn unbound<'s>(pod: &Pod, lookout: &Lookout<'s>) -> Vec<(&'s Arc<Claim>, &'s Event)> {
    let waiting =
        claims::of_pod(pod, lookout.snapshot).into_iter().filter(|claim| !claim.is_bound());
    let reported = waiting.filter_map(|claim| {
        lookout.inputs.require_kind::<Event>(
            Some(pod.namespace()),
            "what other components reported is unknown",
        );
        let events = events::about(&Handle::new(Claim::KIND, &claim.metadata), lookout);
        let of = |reasons: &[&str]| {
            events.iter().copied().find(|event| reasons.contains(&event.reason.as_str()))
        };
        Some((
            claim,
            of(&["ProvisioningFailed"]).or(of(&[
                "FailedBinding",
                "ExternalProvisioning",
                "VolumeMismatch",
            ]))?,
        ))
    });
    reported.collect()
}

pub fn claim_events(pod: &Pod, lookout: &Lookout) -> Vec<String> {
    let said = unbound(pod, lookout).into_iter();
    said.map(|(claim, event)| {
        format!(
            "PersistentVolumeClaim {} has the event {}: {}",
            claim.metadata.name,
            event.reason,
            event.message.quote()
        )
    })
    .collect()
}

/// For a pod that passes every filter, and that the scheduler holds until its volume is made.
pub fn provisioning_failure(pod: &Pod, lookout: &Lookout) -> Option<Cause> {
    let (claim, event) = unbound(pod, lookout)
        .into_iter()
        .find(|(_, event)| event.reason == "ProvisioningFailed")?;
    Some((
        Code::ProvisioningFailed,
        format!(
            "passes every filter, but no volume can be made for its claim {}: {}",
            claim.metadata.name,
            event.message.quote().trim_end_matches('.')
        ),
    ))
}

/// As [`provisioning_failure`], where the provisioner has reported none.
pub fn provisioning(pod: &Pod, lookout: &Lookout) -> Option<Cause> {
    let claim = claims::in_making(pod, lookout.snapshot)?;
    let class = lookout.snapshot.named::<StorageClass>(claim.class())?;
    Some((
        Code::AwaitingVolume,
        format!(
            "passes every filter, and waits for the provisioner {} to make a volume for its claim {}",
            class.provisioner, claim.metadata.name
        ),
    ))
}

/// A pod with a `nodeName` skips the scheduler, which alone tells such a claim where to bind.
pub fn never_consumed(pod: &Pod, lookout: &Lookout) -> Option<Cause> {
    claims_of(pod).next()?;
    lookout.inputs.require_kind::<Claim>(
        Some(pod.namespace()),
        "the claims of starting pods were not checked",
    );
    let waiting = claims::of_pod(pod, lookout.snapshot).into_iter().find(|claim| {
        claim.spec.volume_name.is_empty()
            && claim.metadata.annotations.selected_node.is_none()
            && lookout.inputs.require_kind::<StorageClass>(None, "unbound claims were not checked")
            && lookout
                .snapshot
                .named::<StorageClass>(claim.class())
                .is_some_and(|class| class.waits_for_consumer())
    })?;
    let (claim, class) = (&waiting.metadata.name, waiting.class());
    Some((
        Code::ClaimAwaitsScheduler,
        format!(
            "its spec.nodeName bypasses the scheduler, so its claim {claim} of the WaitForFirstConsumer class {class} is never bound; use a nodeSelector instead"
        ),
    ))
}

/// A claim of a bound pod that is attached to another node, and the pod that keeps it there.
pub fn attached_elsewhere<'s>(
    pod: &Pod,
    lookout: &Lookout<'s>,
    is_reported: bool,
) -> Option<(&'s Arc<Claim>, &'s Arc<Pod>)> {
    let snapshot = lookout.snapshot;
    let mut exclusive = claims::of_pod(pod, snapshot)
        .into_iter()
        .filter(|claim| claim.is_bound() && claim.is_single_node());
    exclusive.find_map(|claim| {
        lookout.inputs.request(&unfinished_pods(Some(pod.namespace())));
        let holder = snapshot.in_namespace::<Pod>(pod.namespace()).find(|other| {
            other.is_bound()
                && other.node != pod.node
                && other.phase == unstuck_scheduler::objects::Phase::Running
                && !same(other, pod)
                && claims_of(other).any(|(name, _)| name == claim.metadata.name)
        })?;
        (is_reported || needs_attaching(claim, lookout)).then_some((claim, holder))
    })
}

/// Access modes bind only the volumes that are attached, as disks are and network shares are not.
fn needs_attaching(claim: &Claim, lookout: &Lookout) -> bool {
    lookout.inputs.request_all::<PersistentVolume>();
    let Some(volume) = lookout.snapshot.named::<PersistentVolume>(&claim.spec.volume_name) else {
        return false;
    };
    let attaches = volume.spec.csi.as_ref().map_or(volume.spec.disk.is_some(), |csi| {
        lookout.inputs.request_all::<CsiDriver>().is_none()
            && lookout
                .snapshot
                .named::<CsiDriver>(&csi.driver)
                .is_none_or(|driver| driver.spec.attach_required != Some(false))
    });
    attaches && volume.spec.access_modes.iter().all(|mode| mode.starts_with("ReadWriteOnce"))
}
