//! Our own words for a reason, which name what the scheduler's leave out.

use itertools::Itertools;
use unstuck_core::objects::Taint;
use unstuck_core::selector::{Operator, Requirement};
use unstuck_core::words::{self, pluralize};
use unstuck_scheduler::objects::{Pod, PodAffinityTerm};
use unstuck_scheduler::plugins::inter_pod_affinity::picks;
use unstuck_scheduler::{
    ClaimFault, Cluster, DeviceClaimFault, NoVolumeCause, NodeInfo, Reason, message,
};

use super::taints::TaintKind;
use super::{devices, figures};
use crate::kinds::PersistentVolume;
use crate::report::{Code, Usage};

/// What `nodes` nodes with this reason have in common, as the predicate of a sentence about them.
pub fn shared(reason: &Reason, nodes: usize) -> String {
    let is = pluralize(nodes, "is", "are");
    let has = pluralize(nodes, "has", "have");
    let does = pluralize(nodes, "does", "do");
    match reason {
        Reason::Cordoned => format!("{is} cordoned"),
        Reason::Drained => format!("{is} drained"),
        Reason::OtherNodeName(name) => format!("{is} not {name}"),
        Reason::Taints(taints) => {
            let state = state(taints).map_or(String::new(), |state| format!("{is} {state}, and "));
            let taints = distinct(taints);
            format!(
                "{state}{has} the {} {}",
                pluralize(taints.len(), "taint", "taints"),
                words::and(taints)
            )
        }
        Reason::NodeAffinity(unmet) if unmet.is_empty() => {
            "cannot match, as its affinity has no valid term".into()
        }
        Reason::NodeAffinity(unmet)
            if unmet
                .iter()
                .all(|rule| matches!(rule.operator, Operator::NotIn | Operator::DoesNotExist)) =>
        {
            format!(
                "{is} excluded by {}",
                words::and(unmet.iter().map(|rule| format!("its rule on {}", rule.key)))
            )
        }
        Reason::NodeAffinity(unmet) => {
            format!("{does} not match {}", unmet.iter().map(requirement).join(", "))
        }
        Reason::NotNamed { names, .. } => {
            format!(
                "{is} not {}",
                words::truncated_list(&names.iter().collect_vec(), names.len(), 2)
            )
        }
        Reason::PortInUse { port, .. } => format!("{has} host port {port} in use"),
        Reason::TooManyPods { .. } => format!("{has} no pod slot left"),
        Reason::Insufficient { resource, allocatable: ..=0, .. } => format!("{has} no {resource}"),
        Reason::Insufficient { resource, needed, allocatable, .. } if needed > allocatable => {
            format!("{has} less than {} {resource} in all", figures::rough(resource, *needed))
        }
        Reason::Insufficient { resource, .. } => format!("{has} too little free {resource}"),
        Reason::DiskInUse { disk, .. } => format!("{has} {disk} in use"),
        Reason::ClaimInUse { claim, holder } => {
            format!("cannot mount claim {claim}, which {holder} holds")
        }
        Reason::VolumeLimit { driver, new, .. } => {
            format!("cannot attach {} of {driver}", words::count(*new, "more volume"))
        }
        Reason::DriverMissing(driver) => format!("{does} not have the CSI driver {driver}"),
        Reason::Devices(shortage) => devices::shared(shortage, nodes),
        Reason::DeviceClaimUnavailable { holding, has_failed: true } => format!(
            "cannot use ResourceClaim {}, whose devices have not met their binding conditions",
            holding.claim
        ),
        Reason::DeviceClaimUnavailable { holding, .. } => {
            format!("cannot reach the devices that ResourceClaim {} has already", holding.claim)
        }
        Reason::DeviceError(_) => {
            format!("{} the allocation of devices with an error", pluralize(nodes, "ends", "end"))
        }
        Reason::DevicesUndecided(_) => format!("{has} devices that could not be checked"),
        Reason::FeatureNotDeclared(feature) => format!("{does} not declare the feature {feature}"),
        Reason::VolumeAffinity { claim, volume } => {
            format!("cannot reach volume {volume} of claim {claim}")
        }
        Reason::VolumeGone { claim, volume } => {
            format!("cannot mount claim {claim}, whose volume {volume} is gone")
        }
        Reason::NoVolume { claim, class, cause } => match cause {
            NoVolumeCause::NoProvisioner => {
                format!("{has} no free volume of class {class} for claim {claim}")
            }
            NoVolumeCause::Topology => {
                format!("{is} outside the allowedTopologies of class {class}, for claim {claim}")
            }
            NoVolumeCause::SelectedNode(node) => {
                format!("{is} not {node}, which claim {claim} has selected")
            }
        },
        Reason::NoStorage { claim, class, .. } => {
            format!("{has} too little free storage of class {class} for claim {claim}")
        }
        Reason::VolumeZone { claim, volume, zones, .. } => {
            format!(
                "{is} not in {}, where volume {volume} of claim {claim} is",
                zones.replace("__", " or ")
            )
        }
        Reason::SpreadLabelMissing { key } => format!("{has} no label {key} to spread over"),
        Reason::Skew { key, max_skew, .. } => {
            format!("would skew its spread over {key} by more than {max_skew}")
        }
        Reason::PodAffinity(term) => {
            format!(
                "{has} no pod {} in the same {}, which its pod affinity needs",
                wanted(term),
                term.topology_key
            )
        }
        Reason::PodAntiAffinity { key, .. } => {
            format!("{has} a pod that it must avoid in the same {key}")
        }
        Reason::Repelled { key, .. } => format!("{has} a pod that repels it in the same {key}"),
        Reason::NamesConflict
        | Reason::Claim { .. }
        | Reason::DeviceClassMissing { .. }
        | Reason::DeviceClaim { .. } => {
            format!("{is} ruled out by the pod's own spec")
        }
    }
}

/// The evidence against one node.
pub fn detail(reason: &Reason, node: &NodeInfo, pod: &Pod, cluster: &Cluster) -> String {
    if let Some(usage) = usage(reason) {
        return figures::usage(&usage);
    }
    let label = |key: &str| {
        node.labels().get(key).map_or(format!("no label {key}"), |value| format!("{key}={value}"))
    };
    match reason {
        Reason::NodeAffinity(unmet) if !unmet.is_empty() => {
            let against = |rule: &Requirement| match rule.key.as_str() {
                "metadata.name" => format!("does not match {}", requirement(rule)),
                key => format!("has {}, and the pod needs {}", label(key), requirement(rule)),
            };
            unmet.iter().map(against).join("; ")
        }
        Reason::Insufficient { resource, needed, allocatable: allocatable @ 1.., .. }
            if needed > allocatable =>
        {
            format!(
                "has {} {resource} in all, and {} is needed",
                figures::rough(resource, *allocatable),
                figures::rough(resource, *needed)
            )
        }
        Reason::Devices(shortage) => devices::detail(shortage),
        Reason::DeviceClaimUnavailable { holding, has_failed: false }
            if let Some(nodes) = &holding.nodes =>
        {
            format!("ResourceClaim {} has its devices where {nodes}", holding.claim)
        }
        Reason::FeatureNotDeclared(feature) => {
            format!("its kubelet {} does not declare {feature}", node.node.kubelet_version)
        }
        Reason::PortInUse { port, holder } => format!("{holder} holds host port {port}"),
        Reason::DiskInUse { disk, holder } => format!("{holder} holds {disk}"),
        Reason::ClaimInUse { claim, holder } => {
            format!("claim {claim} is ReadWriteOncePod, and {holder} uses it on {}", holder.node)
        }
        Reason::VolumeLimit { driver, attached, new, limit } => {
            format!("{attached} of {limit} volumes of {driver} attached, {new} more needed")
        }
        Reason::VolumeAffinity { claim, volume } => {
            let affinity = cluster
                .snapshot
                .named::<PersistentVolume>(volume)
                .and_then(|volume| volume.affinity());
            let keys = affinity
                .iter()
                .flat_map(|affinity| &affinity.terms)
                .flat_map(|term| &term.expressions);
            let own = words::and(keys.map(|rule| label(&rule.key)).unique());
            format!(
                "has {own}, and volume {volume} of claim {claim} needs {}",
                affinity.iter().join("")
            )
        }
        Reason::NoStorage { claim, class, size, largest } => match largest {
            Some(largest) => {
                format!("class {class} has room for {largest}, and claim {claim} needs {size}")
            }
            None => format!(
                "no capacity is published for class {class}, and claim {claim} needs {size}"
            ),
        },
        Reason::VolumeZone { claim, volume, key, zones } => {
            format!("has {}, and volume {volume} of claim {claim} has {key}={zones}", label(key))
        }
        Reason::Skew { key, domain, count, lowest, max_skew } => {
            let own = format!(
                "{key}={domain} has {}",
                words::count((*count).max(0) as usize, "matching pod")
            );
            match lowest {
                Some((emptiest, least)) => {
                    format!("{own}, {emptiest} has {least}, and maxSkew is {max_skew}")
                }
                None => format!(
                    "{own}, there are fewer domains than minDomains, and maxSkew is {max_skew}"
                ),
            }
        }
        Reason::PodAffinity(term) if node.labels().get(&term.topology_key).is_none() => {
            format!("has no label {}, which its pod affinity needs", term.topology_key)
        }
        Reason::PodAffinity(term) => {
            format!("no pod {} runs in {}", wanted(term), label(&term.topology_key))
        }
        Reason::PodAntiAffinity { key, other } => {
            format!(
                "its anti-affinity{} matches {other}, in {}",
                selector(pod, other, key, cluster),
                label(key)
            )
        }
        Reason::Repelled { key, by } => {
            format!(
                "the anti-affinity of {by}{} keeps it out of {}",
                selector(by, pod, key, cluster),
                label(key)
            )
        }
        Reason::NamesConflict
        | Reason::Claim { .. }
        | Reason::DeviceClassMissing { .. }
        | Reason::DeviceClaim { .. } => message::wording(reason, cluster.features).into(),
        _ => shared(reason, 1),
    }
}

/// The labels by which the anti-affinity of `owner` picks `other`. It follows "anti-affinity".
fn selector(owner: &Pod, other: &Pod, key: &str, cluster: &Cluster) -> String {
    let mut terms = owner.spec.affinity.pod_anti.iter();
    let term =
        terms.find(|term| term.topology_key == key && picks(term, owner, other, cluster.snapshot));
    let selector = term.and_then(|term| term.label_selector.as_ref()).filter(|it| !it.is_empty());
    selector.map_or(String::new(), |it| {
        format!(" to pods with {}", words::and(it.0.iter().map(requirement)))
    })
}

/// The figures of a reason that is about room.
pub fn usage(reason: &Reason) -> Option<Usage> {
    let (resource, requested, allocatable, needed) = match reason {
        Reason::Insufficient { resource, needed, used, allocatable } if needed <= allocatable => {
            (resource.clone(), *used, *allocatable, *needed)
        }
        Reason::TooManyPods { pods, allocatable } => ("pods".into(), *pods, *allocatable, 1),
        _ => return None,
    };
    let short = requested.saturating_add(needed).saturating_sub(allocatable);
    Some(Usage { resource, requested, allocatable, needed, short })
}

/// As `kubectl -l` writes it, with spaces so that a long list can wrap, and cut if it is very long.
pub fn requirement(rule: &Requirement) -> String {
    const FEW: usize = 4;
    let text = rule.to_string();
    match text.split_once('(') {
        Some((start, _)) => {
            format!("{start}({})", words::truncated_list(&rule.values, rule.values.len(), FEW))
        }
        None if rule.operator == Operator::DoesNotExist => format!("no label {}", rule.key),
        None if rule.operator == Operator::Exists => format!("a label {}", rule.key),
        None => text,
    }
}

/// What its taints say of a node, after "is".
pub fn state(taints: &[Taint]) -> Option<&'static str> {
    taints
        .iter()
        .map(TaintKind::from_taint)
        .filter(|it| it.state().is_some())
        .min_by_key(|it| *it as u8)?
        .state()
}

/// A node that is not ready has the same taint with two effects.
fn distinct(taints: &[Taint]) -> Vec<&Taint> {
    taints.iter().unique_by(|taint| (&taint.key, &taint.value)).collect()
}

fn wanted(term: &PodAffinityTerm) -> String {
    let labels = match &term.label_selector {
        None => "for a term without a labelSelector".to_owned(),
        Some(selector) if selector.is_empty() => "at all".to_owned(),
        Some(selector) => format!("with {selector}"),
    };
    match (&term.namespace_selector, term.namespaces.as_slice()) {
        (Some(selector), []) if !selector.is_empty() => {
            format!("{labels} from namespaces with {selector}")
        }
        (None, names @ [_, ..]) => format!("{labels} from namespace {}", names.iter().join(" or ")),
        _ => labels,
    }
}

/// The code of a finding for which this reason decides.
pub fn code(reason: &Reason) -> Code {
    match reason {
        Reason::Cordoned | Reason::Drained => Code::NodeCordoned,
        Reason::DeviceClassMissing { .. } => Code::DeviceClassMissing,
        Reason::Devices(shortage) => devices::code(&shortage.obstacle),
        Reason::DeviceClaim { fault: DeviceClaimFault::FullyReserved, .. }
        | Reason::DeviceClaimUnavailable { .. } => Code::DeviceClaimUnavailable,
        Reason::DeviceClaim { .. } => Code::DeviceClaimMissing,
        Reason::DeviceError(_) => Code::DeviceAllocationError,
        Reason::DevicesUndecided(_) => Code::VerdictUnknown,
        Reason::DriverMissing(_) => Code::CsiDriverMissing,
        Reason::FeatureNotDeclared(_) => Code::NodeFeatureMissing,
        Reason::Taints(_) => Code::UntoleratedTaint,
        Reason::OtherNodeName(_)
        | Reason::NodeAffinity(_)
        | Reason::NotNamed { .. }
        | Reason::NamesConflict => Code::NodeAffinityMismatch,
        Reason::PortInUse { .. } => Code::HostPortConflict,
        Reason::TooManyPods { .. } => Code::PodSlotsExhausted,
        Reason::Insufficient { .. } => Code::InsufficientResources,
        Reason::DiskInUse { .. } | Reason::ClaimInUse { .. } => Code::VolumeInUse,
        Reason::Claim { fault: ClaimFault::Missing | ClaimFault::NotCreated, .. } => {
            Code::ClaimMissing
        }
        Reason::Claim { fault: ClaimFault::Unbound { .. }, .. } => Code::ClaimUnbound,
        Reason::Claim { .. } | Reason::VolumeGone { .. } => Code::ClaimUnusable,
        Reason::VolumeLimit { .. } => Code::AttachLimitReached,
        Reason::VolumeAffinity { .. } | Reason::VolumeZone { .. } => Code::VolumeUnreachable,
        Reason::NoVolume { .. } | Reason::NoStorage { .. } => Code::NoVolumeAvailable,
        Reason::SpreadLabelMissing { .. } | Reason::Skew { .. } => Code::TopologySpread,
        Reason::PodAffinity(_) => Code::PodAffinity,
        Reason::PodAntiAffinity { .. } | Reason::Repelled { .. } => Code::PodAntiAffinity,
    }
}
