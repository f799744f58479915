//! The scheduler's own wording, byte for byte. Scripts and people match on it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_core::Name;

use crate::devices::{AllocationError, CLAIM_LIMIT, PoolFault};
use crate::objects::Pod;
use crate::plugins::dynamic_resources::uses_devices;
use crate::{
    ClaimFault, Cluster, DeviceClaimFault, Features, MessageCache, NoPreemption, NodeObstacle,
    OnNodes, Plugin, Reason, Refusal,
};

const NO_NODES: &str = "no nodes available to schedule pods";
const NOT_HELPFUL: &str = "Preemption is not helpful for scheduling";
const NO_VICTIMS: &str = "No preemption victims found for incoming pod";

const CORDONED: &str = "node(s) were unschedulable";
const NODE_NAME: &str = "node(s) didn't match the requested node name";
const TAINT: &str = "node(s) had untolerated taint";
const NODE_AFFINITY: &str = "node(s) didn't match Pod's node affinity/selector";
const NARROWED: &str = "node(s) didn't satisfy plugin(s)";
const PORTS: &str = "node(s) didn't have free ports for the requested pod ports";
const POD_SLOTS: &str = "Too many pods";
const INSUFFICIENT: &str = "Insufficient ";
const DISK: &str = "node(s) had no available disk";
const EXCLUSIVE_CLAIM: &str = "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod";
const OLD_EXCLUSIVE_CLAIM: &str =
    "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode";
const VOLUME_LIMIT: &str = "node(s) exceed max volume count";
const VOLUME_AFFINITY: &str = "node(s) didn't match PersistentVolume's node affinity";
const OLD_VOLUME_AFFINITY: &str = "node(s) had volume node affinity conflict";
const VOLUME_GONE: &str =
    "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)";
const NO_VOLUME: &str = "node(s) didn't find available persistent volumes to bind";
const NO_STORAGE: &str = "node(s) did not have enough free storage";
const VOLUME_ZONE: &str = "node(s) had no available volume zone";
const SKEW: &str = "node(s) didn't match pod topology spread constraints";
const POD_AFFINITY: &str = "node(s) didn't match pod affinity rules";
const ANTI_AFFINITY: &str = "node(s) didn't match pod anti-affinity rules";
const REPELLED: &str = "node(s) didn't satisfy existing pods anti-affinity rules";

const DRIVER_MISSING: &str = " CSI driver is not installed on the node";
const NO_DEVICES: &str = "cannot allocate all claims";
const INVALID_POOL: &str = "invalid resource pools were encountered";
const CLAIM_UNAVAILABLE: &str = "resourceclaim not available on the node";
const FEATURES: &str = "node(s) didn't match Pod's required features";
const DEVICE_ERROR: &str = "running \"DynamicResources\" filter plugin: ";
const GUARD_HINT: &str = ". consider using CEL optional chaining (.? followed by orValue()) or guarding the check with has() for optional fields";

/// How each reason that the model can give for a node begins.
const MODELLED: [&str; 26] = [
    CORDONED,
    NODE_NAME,
    TAINT,
    NODE_AFFINITY,
    NARROWED,
    PORTS,
    POD_SLOTS,
    INSUFFICIENT,
    DISK,
    EXCLUSIVE_CLAIM,
    OLD_EXCLUSIVE_CLAIM,
    VOLUME_LIMIT,
    VOLUME_AFFINITY,
    OLD_VOLUME_AFFINITY,
    VOLUME_GONE,
    NO_VOLUME,
    NO_STORAGE,
    VOLUME_ZONE,
    SKEW,
    POD_AFFINITY,
    ANTI_AFFINITY,
    REPELLED,
    NO_DEVICES,
    INVALID_POOL,
    CLAIM_UNAVAILABLE,
    FEATURES,
];

pub fn wording(reason: &Reason, features: Features) -> Cow<'static, str> {
    match reason {
        Reason::Cordoned | Reason::Drained => CORDONED.into(),
        Reason::OtherNodeName(_) => NODE_NAME.into(),
        Reason::Taints(taints) => match taints.first() {
            Some(taint) if features.names_taints => {
                format!("{TAINT} {{{}: {}}}", taint.key, taint.value).into()
            }
            _ => format!("{TAINT}(s)").into(),
        },
        Reason::NodeAffinity(_) => NODE_AFFINITY.into(),
        Reason::NotNamed { also, .. } => {
            let plugins =
                also.iter().chain(&[Plugin::NodeAffinity]).map(|plugin| format!("{plugin:?}"));
            format!("{NARROWED} [{}]", plugins.sorted().dedup().join(" ")).into()
        }
        Reason::NamesConflict => "pod affinity terms conflict".into(),
        Reason::PortInUse { .. } => PORTS.into(),
        Reason::TooManyPods { .. } => POD_SLOTS.into(),
        Reason::Insufficient { resource, .. } => format!("{INSUFFICIENT}{resource}").into(),
        Reason::DiskInUse { .. } => DISK.into(),
        Reason::ClaimInUse { .. } if features.new_read_write_once_pod_message => {
            EXCLUSIVE_CLAIM.into()
        }
        Reason::ClaimInUse { .. } => OLD_EXCLUSIVE_CLAIM.into(),
        Reason::Claim { claim, fault } => claim_wording(claim, fault).into(),
        Reason::VolumeLimit { .. } => VOLUME_LIMIT.into(),
        Reason::VolumeAffinity { .. } if features.new_volume_affinity_message => {
            VOLUME_AFFINITY.into()
        }
        Reason::VolumeAffinity { .. } => OLD_VOLUME_AFFINITY.into(),
        Reason::VolumeGone { .. } => VOLUME_GONE.into(),
        Reason::NoVolume { .. } => NO_VOLUME.into(),
        Reason::NoStorage { .. } => NO_STORAGE.into(),
        Reason::VolumeZone { .. } => VOLUME_ZONE.into(),
        Reason::SpreadLabelMissing { .. } => format!("{SKEW} (missing required label)").into(),
        Reason::Skew { .. } => SKEW.into(),
        Reason::PodAffinity(_) => POD_AFFINITY.into(),
        Reason::PodAntiAffinity { .. } => ANTI_AFFINITY.into(),
        Reason::Repelled { .. } => REPELLED.into(),
        Reason::DeviceClassMissing { request, class } => {
            format!("request {request}: device class {class} does not exist").into()
        }
        Reason::DriverMissing(driver) => format!("{driver}{DRIVER_MISSING}").into(),
        Reason::DeviceClaim { claim, fault } => match fault {
            DeviceClaimFault::FullyReserved => "resourceclaim in use".into(),
            DeviceClaimFault::Deleting => {
                format!("resourceclaim \"{claim}\" is being deleted").into()
            }
            DeviceClaimFault::Missing => {
                format!("resourceclaim.resource.k8s.io \"{claim}\" not found").into()
            }
            DeviceClaimFault::TemplateMissing => "ResourceClaim not created yet".into(),
        },
        Reason::Devices(shortage) if shortage.has_invalid_pool && features.skips_unusable_pools => {
            INVALID_POOL.into()
        }
        Reason::Devices(_) | Reason::DevicesUndecided(_) => NO_DEVICES.into(),
        Reason::DeviceClaimUnavailable { .. } => CLAIM_UNAVAILABLE.into(),
        Reason::DeviceError(error) => {
            format!("{DEVICE_ERROR}{}", error_wording(error, features)).into()
        }
        Reason::FeatureNotDeclared(_) => FEATURES.into(),
    }
}

fn error_wording(error: &AllocationError, features: Features) -> String {
    match error {
        AllocationError::MissingKey { claim, class, index, device, key, .. } => {
            let owner =
                class.as_ref().map_or(format!("claim {claim}"), |class| format!("class {class}"));
            let (place, hint) = match features.explains_selector_errors {
                true => (format!(" on device {device}"), GUARD_HINT),
                false => Default::default(),
            };
            format!(
                "{owner}: selector #{index}{place}: CEL runtime error: no such key: {key}{hint}"
            )
        }
        AllocationError::AllOfUnusablePool { claim, request, pool, fault } => {
            let state =
                if matches!(fault, PoolFault::Invalid(_)) { "invalid" } else { "being updated" };
            format!(
                "claim {claim}, request {request}: asks for all devices, but resource pool {pool} is currently {state}"
            )
        }
        AllocationError::AllAgainstConstraint { claim, request, device, .. } => {
            format!(
                "claim {claim}, request {request}: cannot add device {device} because a claim constraint would not be satisfied"
            )
        }
        AllocationError::TooManyDevices { claim, count } => {
            format!(
                "claim {claim}: number of requested devices {count} exceeds the claim limit of {CLAIM_LIMIT}"
            )
        }
        AllocationError::InvalidPool { pool, why, .. } => format!("pool {pool} is invalid: {why}"),
    }
}

/// What DynamicResources says after no node has passed. It deallocates a claim that was in the way,
/// unless others use it.
fn deallocation(refusal: &Refusal, pod: &Pod, cluster: &Cluster) -> &'static str {
    let is_released = |reason: &Reason| matches!(reason, Reason::DeviceClaimUnavailable { holding, .. } if holding.consumers_beside(pod) == 0);
    match refusal {
        Refusal::Filtered { reasons, .. }
            if reasons.iter().flat_map(|it| &it.value).any(is_released) =>
        {
            "deallocation of ResourceClaim completed, "
        }
        _ if !(cluster.features.dynamic_resource_allocation
            && cluster.features.reports_no_deallocation) =>
        {
            ""
        }
        Refusal::Filtered { .. } if uses_devices(pod, cluster) => "still not schedulable, ",
        _ => "no new claims to deallocate, ",
    }
}

fn claim_wording(claim: &str, fault: &ClaimFault) -> String {
    let named = format!("persistentvolumeclaim \"{claim}\"");
    match fault {
        ClaimFault::Missing => format!("{named} not found"),
        ClaimFault::NotCreated => {
            format!("waiting for ephemeral volume controller to create the {named}")
        }
        ClaimFault::Lost { volume } => {
            format!("{named} bound to non-existent persistentvolume \"{volume}\"")
        }
        ClaimFault::Deleting => format!("{named} is being deleted"),
        ClaimFault::NotOwned { namespace, pod } => {
            format!(
                "PVC {namespace}/{claim} was not created for pod {namespace}/{pod} (pod is not owner)"
            )
        }
        ClaimFault::Unbound { .. } => "pod has unbound immediate PersistentVolumeClaims".to_owned(),
        ClaimFault::VolumeMissing { volume } => format!("persistentvolume \"{volume}\" not found"),
    }
}

/// The message of the pod's `PodScheduled` condition.
pub fn for_refusal(refusal: &Refusal, pod: &Pod, cluster: &Cluster) -> String {
    let features = cluster.features;
    let nodes = cluster.nodes().len();
    let never = pod.spec.preemption_policy == "Never";
    let (filtering, preemption) = match refusal {
        Refusal::NoNodes => return NO_NODES.to_owned(),
        Refusal::Aborted { error, .. } => {
            return format!("{DEVICE_ERROR}{}", error_wording(error, features));
        }
        Refusal::Rejected(reason) => {
            let filtering =
                format!("0/{nodes} nodes are available: {}.", wording(reason, features));
            if features.dynamic_resource_allocation && reason.plugin() != Plugin::DynamicResources {
                // DynamicResources never ran its PreFilter, and fails to find its own state.
                return format!("{filtering} not found");
            }
            let passed_over = histogram(nodes, [(Name::new_static(NOT_HELPFUL), nodes)]);
            (filtering, if never { ineligible(&NoPreemption::Never) } else { passed_over })
        }
        Refusal::Filtered { reasons, preemption } => {
            let counted = |reason: &&Reason| {
                features.counts_narrowed_nodes || !matches!(reason, Reason::NotNamed { .. })
            };
            let mut cache = MessageCache::new(|reason: &Reason| wording(reason, features));
            let each = reasons.iter().flat_map(|it| {
                it.value.iter().filter(counted).map(|reason| (reason, it.nodes.len()))
            });
            let filtering =
                histogram(nodes, each.map(|(reason, count)| (cache.get(reason), count)));
            let preemption = match preemption {
                _ if let Some(error) = preemption.interruption() => {
                    return format!("{filtering} preemption: {}", wording(error, features));
                }
                NoPreemption::Obstacles(obstacles) => {
                    let mut words = Vec::new();
                    for OnNodes { nodes, value } in obstacles {
                        let mut add = |text| words.push((text, nodes.len()));
                        match value {
                            NodeObstacle::Unresolvable => add(Name::new_static(NOT_HELPFUL)),
                            NodeObstacle::NoVictims => add(Name::new_static(NO_VICTIMS)),
                            NodeObstacle::StillFails(reasons) => {
                                reasons.iter().for_each(|reason| add(cache.get(reason)))
                            }
                        }
                    }
                    histogram(nodes, words)
                }
                other => ineligible(other),
            };
            (filtering, preemption)
        }
    };
    format!("{filtering} {}preemption: {preemption}", deallocation(refusal, pod, cluster))
}

fn ineligible(why: &NoPreemption) -> String {
    let cause = match why {
        NoPreemption::Never => "preemptionPolicy=Never",
        _ => "a terminating pod on the nominated node",
    };
    format!("not eligible due to {cause}.")
}

/// Entries are sorted as text, counts included, so `10 x` comes before `2 x`.
fn histogram(nodes: usize, reasons: impl IntoIterator<Item = (Name, usize)>) -> String {
    let mut counts = BTreeMap::<Name, usize>::new();
    reasons.into_iter().for_each(|(reason, count)| *counts.entry(reason).or_default() += count);
    let entries =
        counts.into_iter().map(|(reason, count)| format!("{count} {reason}")).sorted().join(", ");
    let entries = if entries.is_empty() { entries } else { format!(" {entries}.") };
    format!("0/{nodes} nodes are available:{entries}")
}

/// How many nodes the scheduler had when it wrote a message.
pub fn node_count(message: &str) -> Option<usize> {
    if message == NO_NODES {
        return Some(0);
    }
    message.strip_prefix("0/")?.split_once(" nodes are available")?.0.parse().ok()
}

/// The entries of a message's first histogram. After a PreFilter's rejection there is one, with no count.
fn entries(message: &str) -> impl Iterator<Item = (Option<usize>, &str)> {
    let entries = message.split_once(" nodes are available: ").map_or("", |(_, entries)| entries);
    let entries = entries.split(". ").next().unwrap_or_default().trim_end_matches('.');
    entries.split(", ").filter(|entry| !entry.is_empty()).map(|entry| match entry.split_once(' ') {
        Some((count, reason)) if let Ok(count) = count.parse() => (Some(count), reason),
        _ => (None, entry),
    })
}

/// The reasons in a real scheduler's message that no filter of the model gives. They come from an
/// extender, a custom profile or another release.
pub fn unmodelled_reasons(message: &str) -> Vec<&str> {
    let is_modelled = |reason: &str| {
        reason.ends_with(DRIVER_MISSING) || MODELLED.iter().any(|known| reason.starts_with(known))
    };
    let counted = entries(message).filter_map(|(count, reason)| count.and(Some(reason)));
    counted.filter(|reason| !is_modelled(reason)).collect()
}

/// Whether two messages give the same nodes the same reasons, however their releases word them.
pub fn have_same_reasons(one: &str, other: &str) -> bool {
    let reasons = |message| {
        let mut counts = BTreeMap::<&str, usize>::new();
        for (count, reason) in entries(message).filter(|(_, reason)| !reason.starts_with(NARROWED))
        {
            let reason = match reason {
                OLD_EXCLUSIVE_CLAIM => EXCLUSIVE_CLAIM,
                OLD_VOLUME_AFFINITY => VOLUME_AFFINITY,
                _ if reason.starts_with(TAINT) => TAINT,
                _ => reason,
            };
            *counts.entry(reason).or_default() += count.unwrap_or(0);
        }
        counts
    };
    match (node_count(one), node_count(other)) {
        (Some(nodes), Some(others)) => nodes == others && reasons(one) == reasons(other),
        // If several nodes end in an error, any of them may be named.
        _ => {
            one.starts_with(DEVICE_ERROR)
                && other.starts_with(DEVICE_ERROR)
                && AllocationError::KEYWORDS.iter().any(|it| one.contains(it) && other.contains(it))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wording_alone_is_no_difference() {
        let ours = "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) had untolerated taint(s). no new claims to deallocate, preemption: not eligible due to preemptionPolicy=Never.";
        for (theirs, is_same) in [
            (
                "0/3 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint {a: b}, 1 node(s) had untolerated taint {c: }. preemption: other words.",
                true,
            ),
            (
                "0/3 nodes are available: 2 Insufficient cpu, 1 node(s) had untolerated taint(s).",
                false,
            ),
            (
                "0/4 nodes are available: 1 Insufficient cpu, 2 node(s) had untolerated taint(s).",
                false,
            ),
            ("binding rejected", false),
        ] {
            assert_eq!(have_same_reasons(ours, theirs), is_same, "{theirs}");
        }
    }
}
