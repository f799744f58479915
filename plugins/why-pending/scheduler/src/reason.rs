//! Why a node, or every node, is refused. Each reason carries what the scheduler leaves unsaid.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use unstuck_core::Name;
use unstuck_core::objects::Taint;
use unstuck_core::quantity::Quantity;
use unstuck_core::selector::Requirement;

use crate::Features;
use crate::devices::{AllocationError, Holding, Obstacle, Shortage};
use crate::objects::{Disk, HostPort, Pod, PodAffinityTerm};

/// The filter plugins, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Plugin {
    NodeUnschedulable,
    NodeName,
    TaintToleration,
    NodeAffinity,
    NodePorts,
    NodeResourcesFit,
    VolumeRestrictions,
    NodeVolumeLimits,
    VolumeBinding,
    VolumeZone,
    PodTopologySpread,
    InterPodAffinity,
    DynamicResources,
    NodeDeclaredFeatures,
}

#[derive(Clone, Debug)]
pub enum Reason {
    Cordoned,
    /// The question supposes that the node is gone. No toleration helps.
    Drained,
    /// The pod's `nodeName` is another node's.
    OtherNodeName(Name),
    /// Every taint that the pod does not tolerate, in the node's order.
    Taints(Vec<Taint>),
    /// What the node fails of the `nodeSelector` and of the nearest affinity term. Empty if the
    /// affinity has no term that could match.
    NodeAffinity(Vec<Requirement>),
    /// The affinity names its nodes, and this is none of them. The scheduler's wording also blames
    /// the plugin that failed the pod's nominated node.
    NotNamed {
        names: Arc<BTreeSet<Name>>,
        also: Option<Plugin>,
    },
    /// Each affinity term names two different nodes.
    NamesConflict,
    PortInUse {
        port: HostPort,
        holder: Arc<Pod>,
    },
    TooManyPods {
        pods: i64,
        allocatable: i64,
    },
    Insufficient {
        resource: Name,
        needed: i64,
        used: i64,
        allocatable: i64,
    },
    DiskInUse {
        disk: Box<Disk>,
        holder: Arc<Pod>,
    },
    /// A `ReadWriteOncePod` claim has its one pod.
    ClaimInUse {
        claim: Name,
        holder: Arc<Pod>,
    },
    /// A claim keeps the pod off every node.
    Claim {
        claim: Name,
        fault: ClaimFault,
    },
    VolumeLimit {
        driver: Name,
        attached: usize,
        new: usize,
        limit: usize,
    },
    /// The node lacks a CSI driver that asks not to be given pods without it.
    DriverMissing(Name),
    VolumeAffinity {
        claim: Name,
        volume: Name,
    },
    /// The volume of an ephemeral claim is gone.
    VolumeGone {
        claim: Name,
        volume: Name,
    },
    NoVolume {
        claim: Name,
        class: Name,
        cause: NoVolumeCause,
    },
    NoStorage {
        claim: Name,
        class: Name,
        size: Quantity,
        largest: Option<Quantity>,
    },
    VolumeZone {
        claim: Name,
        volume: Name,
        key: Name,
        zones: Name,
    },
    SpreadLabelMissing {
        key: Name,
    },
    /// `lowest` is the emptiest domain, or `None` if there are fewer domains than `minDomains`.
    Skew {
        key: Name,
        domain: Name,
        count: i64,
        lowest: Option<(Name, i64)>,
        max_skew: i32,
    },
    PodAffinity(Box<PodAffinityTerm>),
    /// The pod's own anti-affinity matches `other`.
    PodAntiAffinity {
        key: Name,
        other: Arc<Pod>,
    },
    /// Another pod's anti-affinity matches the pod.
    Repelled {
        key: Name,
        by: Arc<Pod>,
    },
    DeviceClassMissing {
        request: Name,
        class: Name,
    },
    /// A ResourceClaim, or its template, keeps the pod off every node.
    DeviceClaim {
        claim: Name,
        fault: DeviceClaimFault,
    },
    Devices(Arc<Shortage>),
    /// A claim has its devices already. The node does not reach them, or they have failed to bind.
    DeviceClaimUnavailable {
        holding: Arc<Holding>,
        has_failed: bool,
    },
    /// It ends the whole attempt, whatever other nodes say.
    DeviceError(Arc<AllocationError>),
    /// The model cannot tell whether the node has the devices, for the reason in this clause.
    DevicesUndecided(Name),
    FeatureNotDeclared(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceClaimFault {
    Missing,
    TemplateMissing,
    Deleting,
    /// It has as many consumers as it can have.
    FullyReserved,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClaimFault {
    Missing,
    /// The controller has not made an ephemeral volume's claim yet.
    NotCreated,
    Lost {
        volume: Name,
    },
    Deleting,
    /// An ephemeral volume's claim belongs to something other than this pod.
    NotOwned {
        namespace: Name,
        pod: Name,
    },
    /// It is not bound, and does not wait for a consumer.
    Unbound {
        class: Name,
    },
    VolumeMissing {
        volume: Name,
    },
}

/// Why a claim that no free volume matches cannot be provisioned either.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoVolumeCause {
    NoProvisioner,
    Topology,
    SelectedNode(Name),
}

impl Reason {
    pub fn plugin(&self) -> Plugin {
        match self {
            Self::Cordoned | Self::Drained => Plugin::NodeUnschedulable,
            Self::OtherNodeName(_) => Plugin::NodeName,
            Self::Taints(_) => Plugin::TaintToleration,
            Self::NodeAffinity(_) | Self::NotNamed { .. } | Self::NamesConflict => {
                Plugin::NodeAffinity
            }
            Self::PortInUse { .. } => Plugin::NodePorts,
            Self::DeviceClassMissing { .. }
            | Self::DeviceClaim { .. }
            | Self::Devices(_)
            | Self::DeviceClaimUnavailable { .. }
            | Self::DeviceError(_)
            | Self::DevicesUndecided(_) => Plugin::DynamicResources,
            Self::FeatureNotDeclared(_) => Plugin::NodeDeclaredFeatures,
            Self::TooManyPods { .. } | Self::Insufficient { .. } => Plugin::NodeResourcesFit,
            Self::DiskInUse { .. }
            | Self::ClaimInUse { .. }
            | Self::Claim { fault: ClaimFault::Missing, .. } => Plugin::VolumeRestrictions,
            Self::VolumeLimit { .. } | Self::DriverMissing(_) => Plugin::NodeVolumeLimits,
            Self::VolumeZone { .. }
            | Self::Claim { fault: ClaimFault::VolumeMissing { .. }, .. } => Plugin::VolumeZone,
            Self::Claim { .. }
            | Self::VolumeAffinity { .. }
            | Self::VolumeGone { .. }
            | Self::NoVolume { .. }
            | Self::NoStorage { .. } => Plugin::VolumeBinding,
            Self::SpreadLabelMissing { .. } | Self::Skew { .. } => Plugin::PodTopologySpread,
            Self::PodAffinity(_) | Self::PodAntiAffinity { .. } | Self::Repelled { .. } => {
                Plugin::InterPodAffinity
            }
        }
    }

    /// The pod that is in the way, if one pod is.
    pub fn holder(&self) -> Option<&Arc<Pod>> {
        match self {
            Self::PortInUse { holder: pod, .. }
            | Self::DiskInUse { holder: pod, .. }
            | Self::ClaimInUse { holder: pod, .. }
            | Self::PodAntiAffinity { other: pod, .. }
            | Self::Repelled { by: pod, .. } => Some(pod),
            Self::Devices(shortage) if shortage.obstacle == Obstacle::Taken => {
                shortage.holder.as_ref()
            }
            _ => None,
        }
    }

    /// Whether it ends the whole attempt, or may.
    pub fn interrupts(&self) -> bool {
        matches!(self, Self::DeviceError(_) | Self::DevicesUndecided(_))
    }

    /// Whether the node's own labels or state are at fault, whatever pods there are.
    pub(crate) fn depends_only_on_node(&self) -> bool {
        matches!(self, Self::Cordoned | Self::Drained | Self::Taints(_) | Self::NodeAffinity(_))
    }

    /// True only if the two are worded alike wherever nodes are summed up, by us or the scheduler.
    pub fn has_same_message(&self, other: &Self) -> bool {
        use Reason::*;
        match (self, other) {
            (Cordoned, Cordoned)
            | (Drained, Drained)
            | (TooManyPods { .. }, TooManyPods { .. }) => true,
            (Taints(one), Taints(other)) => one == other,
            (NodeAffinity(one), NodeAffinity(other)) => one == other,
            (NotNamed { names, also }, NotNamed { names: others, also: too }) => {
                Arc::ptr_eq(names, others) && also == too
            }
            (
                Insufficient { resource, needed, allocatable: one, .. },
                Insufficient { resource: lacking, needed: wanted, allocatable: other, .. },
            ) => {
                (resource, needed) == (lacking, wanted)
                    && (*one <= 0, needed > one) == (*other <= 0, needed > other)
            }
            (Skew { key, max_skew, .. }, Skew { key: other, max_skew: most, .. }) => {
                (key, max_skew) == (other, most)
            }

            (PodAffinity(one), PodAffinity(other)) => one == other,
            (Devices(one), Devices(other)) => {
                Arc::ptr_eq(&one.choice, &other.choice)
                    && (&one.obstacle, one.has_invalid_pool, one.needed)
                        == (&other.obstacle, other.has_invalid_pool, other.needed)
            }
            (PodAntiAffinity { key, .. }, PodAntiAffinity { key: other, .. })
            | (Repelled { key, .. }, Repelled { key: other, .. }) => key == other,
            _ => self.is_same_volume_fault(other),
        }
    }

    /// Whether both are the same in every field, and lie in a volume and not in a node's pods.
    pub(crate) fn is_same_volume_fault(&self, other: &Self) -> bool {
        use Reason::*;
        match (self, other) {
            (VolumeAffinity { claim, .. }, VolumeAffinity { claim: other, .. })
            | (VolumeGone { claim, .. }, VolumeGone { claim: other, .. })
            | (DriverMissing(claim), DriverMissing(other)) => claim == other,
            (NoVolume { claim, cause, .. }, NoVolume { claim: other, cause: why, .. }) => {
                (claim, cause) == (other, why)
            }
            (NoStorage { claim, largest, .. }, NoStorage { claim: other, largest: most, .. }) => {
                (claim, largest) == (other, most)
            }
            (VolumeZone { claim, key, .. }, VolumeZone { claim: other, key: label, .. }) => {
                (claim, key) == (other, label)
            }
            _ => false,
        }
    }

    /// Whether removing pods could cure it. Preemption tries a node only if all its reasons are.
    pub fn is_resolvable(&self, features: Features) -> bool {
        match self {
            Self::Insufficient { needed, allocatable, .. } => {
                needed <= allocatable || !features.skips_small_nodes
            }
            Self::PortInUse { .. }
            | Self::TooManyPods { .. }
            | Self::DiskInUse { .. }
            | Self::ClaimInUse { .. }
            | Self::VolumeLimit { .. }
            | Self::DriverMissing(_)
            | Self::Skew { .. }
            | Self::PodAntiAffinity { .. }
            | Self::Repelled { .. } => true,
            _ => false,
        }
    }
}

/// Words the reasons of thousands of nodes, most of which read alike, once for each kind.
pub struct MessageCache<'r, F> {
    word: F,
    known: Vec<(&'r Reason, Name)>,
}

impl<'r, T: Into<Name>, F: Fn(&Reason) -> T> MessageCache<'r, F> {
    const SIZE: usize = 16;

    pub fn new(word: F) -> Self {
        Self { word, known: Vec::new() }
    }

    pub fn get(&mut self, reason: &'r Reason) -> Name {
        if let Some((_, words)) =
            self.known.iter().find(|(known, _)| known.has_same_message(reason))
        {
            return words.clone();
        }
        let words: Name = (self.word)(reason).into();
        if self.known.len() < Self::SIZE && reason.has_same_message(reason) {
            self.known.push((reason, words.clone()));
        }
        words
    }
}
