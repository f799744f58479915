//! The scheduler's own wording, byte for byte. Scripts and people match on it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_core::Name;

use crate::objects::Pod;
use crate::{
    ClaimFault, Cluster, Features, MessageCache, NoPreemption, NodeObstacle, Plugin, Reason,
    Refusal,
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

/// How each reason that the model can give for a node begins.
const MODELLED: [&str; 22] = [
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
        Reason::Devices { .. } => "cannot allocate all claims".into(),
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
    let rejected_devices = matches!(refusal, Refusal::Rejected(Reason::DeviceClassMissing { .. }));
    let dynamic_resources = match (
        pod.spec.resource_claims.is_empty() || rejected_devices,
        features.dynamic_resource_allocation,
    ) {
        (false, _) => "still not schedulable, ",
        (true, true) => "no new claims to deallocate, ",
        (true, false) => "",
    };
    let (filtering, preemption) = match refusal {
        Refusal::NoNodes => return NO_NODES.to_owned(),
        Refusal::Rejected(reason) => {
            let filtering =
                format!("0/{nodes} nodes are available: {}.", wording(reason, features));
            if features.dynamic_resource_allocation && !rejected_devices {
                // DynamicResources never ran its PreFilter, and fails to find its own state.
                return format!("{filtering} not found");
            }
            let passed_over =
                histogram(nodes, std::iter::repeat_n(Name::new_static(NOT_HELPFUL), nodes));
            (filtering, if never { ineligible(&NoPreemption::Never) } else { passed_over })
        }
        Refusal::Filtered { reasons, preemption } => {
            let counted = |reason: &&Reason| {
                features.counts_narrowed_nodes || !matches!(reason, Reason::NotNamed { .. })
            };
            let mut cache = MessageCache::new(|reason: &Reason| wording(reason, features));
            let filtering =
                histogram(nodes, reasons.iter().flatten().filter(counted).map(|it| cache.get(it)));
            let preemption = match preemption {
                NoPreemption::Obstacles(obstacles) => {
                    let mut words = Vec::new();
                    for obstacle in obstacles {
                        match obstacle {
                            NodeObstacle::Unresolvable => words.push(Name::new_static(NOT_HELPFUL)),
                            NodeObstacle::NoVictims => words.push(Name::new_static(NO_VICTIMS)),
                            NodeObstacle::StillFails(reasons) => {
                                words.extend(reasons.iter().map(|reason| cache.get(reason)));
                            }
                        }
                    }
                    histogram(nodes, words.into_iter())
                }
                other => ineligible(other),
            };
            (filtering, preemption)
        }
    };
    format!("{filtering} {dynamic_resources}preemption: {preemption}")
}

fn ineligible(why: &NoPreemption) -> String {
    let cause = match why {
        NoPreemption::Never => "preemptionPolicy=Never",
        _ => "a terminating pod on the nominated node",
    };
    format!("not eligible due to {cause}.")
}

/// Entries are sorted as text, counts included, so `10 x` comes before `2 x`.
fn histogram(nodes: usize, reasons: impl Iterator<Item = Name>) -> String {
    let mut counts = BTreeMap::<Name, usize>::new();
    reasons.for_each(|reason| *counts.entry(reason).or_default() += 1);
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

/// The reasons in a real scheduler's message that no filter of the model gives. They come from
/// devices, an extender or a custom profile.
pub fn unmodelled_reasons(message: &str) -> Vec<&str> {
    let entries = message.split_once(" nodes are available: ").map_or("", |(_, entries)| entries);
    let entries = entries.split(". ").next().unwrap_or_default().trim_end_matches('.');
    let counted = entries.split(", ").filter_map(|entry| {
        let (count, reason) = entry.split_once(' ')?;
        count.parse::<usize>().ok().map(|_| reason)
    });
    counted.filter(|reason| !MODELLED.iter().any(|known| reason.starts_with(known))).collect()
}
