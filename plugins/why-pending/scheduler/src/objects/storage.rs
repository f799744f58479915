//! Claims, volumes and what CSI drivers publish.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::storage::v1 as storage;
use serde::Deserialize;
use unstuck_core::objects::{Meta, Requirements, ResourceList};
use unstuck_core::quantity::Quantity;
use unstuck_core::selector::{Labels, Operator, Requirement, Selector};
use unstuck_core::{Name, object};

use super::{Disk, DiskFields, NodeSelector};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct StorageAnnotations {
    #[serde(rename = "volume.beta.kubernetes.io/storage-class")]
    class: Option<Name>,
    #[serde(rename = "pv.kubernetes.io/bind-completed")]
    bind_completed: Option<Name>,
    #[serde(rename = "volume.kubernetes.io/selected-node")]
    pub selected_node: Option<Name>,
    #[serde(rename = "storageclass.kubernetes.io/is-default-class")]
    is_default_class: Name,
    /// On a claim. It is the CSI driver, where the class names a plugin that was migrated.
    #[serde(rename = "volume.kubernetes.io/storage-provisioner")]
    pub provisioner: Name,
    /// On a volume, why Longhorn has no place for its replicas.
    #[serde(rename = "longhorn.io/volume-scheduling-error")]
    pub scheduling_error: Name,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PhaseStatus {
    pub phase: Name,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PersistentVolumeClaim {
    pub metadata: Meta<StorageAnnotations>,
    pub spec: ClaimSpec,
    pub status: PhaseStatus,
}
object!(PersistentVolumeClaim, core::PersistentVolumeClaim);

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSpec {
    pub access_modes: Vec<Name>,
    pub selector: Option<Selector>,
    resources: Requirements,
    pub volume_name: Name,
    /// Admission gives the default class to a claim that names none.
    pub storage_class_name: Option<Name>,
    pub volume_mode: VolumeMode,
    pub volume_attributes_class_name: Name,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum VolumeMode {
    #[default]
    Filesystem,
    Block,
}

impl PersistentVolumeClaim {
    pub fn class(&self) -> &Name {
        static NONE: Name = Name::new_static("");
        self.metadata
            .annotations
            .class
            .as_ref()
            .or(self.spec.storage_class_name.as_ref())
            .unwrap_or(&NONE)
    }

    /// Whether it can be attached to one node only.
    pub fn is_single_node(&self) -> bool {
        self.spec.access_modes.iter().all(|mode| mode.starts_with("ReadWriteOnce"))
    }

    /// The scheduler goes by the volume controller's annotation, and not by the phase.
    pub fn is_bound(&self) -> bool {
        !self.spec.volume_name.is_empty() && self.metadata.annotations.bind_completed.is_some()
    }

    pub fn size(&self) -> Quantity {
        self.spec.resources.requests.get("storage").unwrap_or_default()
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PersistentVolume {
    pub metadata: Meta<StorageAnnotations>,
    pub spec: VolumeSpec,
    pub status: PhaseStatus,
}
object!(PersistentVolume, core::PersistentVolume);

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeSpec {
    capacity: ResourceList,
    pub access_modes: Vec<Name>,
    pub claim_ref: Option<Reference>,
    storage_class_name: Name,
    pub volume_mode: VolumeMode,
    pub volume_attributes_class_name: Name,
    node_affinity: VolumeAffinity,
    pub csi: Option<CsiSource>,
    #[serde(flatten, deserialize_with = "disk")]
    pub disk: Option<Box<Disk>>,
}

fn disk<'de, D: serde::Deserializer<'de>>(fields: D) -> Result<Option<Box<Disk>>, D::Error> {
    DiskFields::deserialize(fields).map(DiskFields::into_disk)
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct VolumeAffinity {
    required: Option<NodeSelector>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CsiSource {
    pub driver: Name,
    pub volume_handle: Name,
}

impl PersistentVolume {
    pub fn class(&self) -> &Name {
        self.metadata.annotations.class.as_ref().unwrap_or(&self.spec.storage_class_name)
    }

    pub fn size(&self) -> Quantity {
        self.spec.capacity.get("storage").unwrap_or_default()
    }

    pub fn affinity(&self) -> Option<&NodeSelector> {
        self.spec.node_affinity.required.as_ref()
    }

    pub fn reaches(&self, node: &Labels) -> bool {
        self.affinity().is_none_or(|affinity| affinity.matches(None, node))
    }

    pub fn is_reserved_for(&self, claim: &PersistentVolumeClaim) -> bool {
        self.spec.claim_ref.as_ref().is_some_and(|reference| {
            (&reference.namespace, &reference.name)
                == (&claim.metadata.namespace, &claim.metadata.name)
                && (reference.uid.is_empty() || reference.uid == claim.metadata.uid)
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StorageClass {
    pub metadata: Meta<StorageAnnotations>,
    pub provisioner: Name,
    volume_binding_mode: Name,
    pub allowed_topologies: Vec<TopologyTerm>,
}
object!(StorageClass, storage::StorageClass);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TopologyTerm {
    match_label_expressions: Vec<TopologyRequirement>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TopologyRequirement {
    key: Name,
    values: Vec<Name>,
}

impl StorageClass {
    pub fn is_default(&self) -> bool {
        self.metadata.annotations.is_default_class == "true"
    }

    pub fn waits_for_consumer(&self) -> bool {
        self.volume_binding_mode == "WaitForFirstConsumer"
    }

    pub fn can_provision(&self) -> bool {
        !matches!(self.provisioner.as_str(), "" | "kubernetes.io/no-provisioner")
    }

    /// The node labels that `allowedTopologies` names.
    pub fn topology_keys(&self) -> impl Iterator<Item = &Name> {
        let rules = self.allowed_topologies.iter().flat_map(|term| &term.match_label_expressions);
        rules.map(|rule| &rule.key)
    }

    /// `allowedTopologies`, of whose terms a node has to meet one.
    pub fn topology_terms(&self) -> Vec<Vec<Requirement>> {
        let rule = |rule: &TopologyRequirement| Requirement {
            key: rule.key.clone(),
            operator: Operator::In,
            values: rule.values.clone(),
        };
        let terms = self.allowed_topologies.iter();
        terms.map(|term| term.match_label_expressions.iter().map(rule).collect()).collect()
    }

    pub fn allows(&self, node: &Labels) -> bool {
        let met = |rule: &TopologyRequirement| {
            node.get(&rule.key).is_some_and(|value| rule.values.contains(value))
        };
        let mut terms = self.allowed_topologies.iter().map(|term| &term.match_label_expressions);
        self.allowed_topologies.is_empty()
            || terms.any(|rules| !rules.is_empty() && rules.iter().all(met))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CsiNode {
    metadata: Meta,
    spec: CsiNodeSpec,
}
object!(CsiNode, storage::CSINode);

#[derive(Default, Deserialize)]
#[serde(default)]
struct CsiNodeSpec {
    drivers: Vec<NodeDriver>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeDriver {
    name: Name,
    topology_keys: Vec<Name>,
    allocatable: DriverLimit,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DriverLimit {
    count: Option<usize>,
}

impl CsiNode {
    /// How many volumes of a driver the node can attach.
    pub fn limit(&self, driver: &str) -> Option<usize> {
        self.spec.drivers.iter().find(|known| known.name == driver)?.allocatable.count
    }

    pub fn topology_keys(&self, driver: &str) -> &[Name] {
        let known = self.spec.drivers.iter().find(|known| known.name == driver);
        known.map_or(&[], |known| &known.topology_keys)
    }

    pub fn has_driver(&self, driver: &str) -> bool {
        self.spec.drivers.iter().any(|known| known.name == driver)
    }

    pub fn has_limits(&self) -> bool {
        self.spec.drivers.iter().any(|driver| driver.allocatable.count.is_some())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CsiDriver {
    metadata: Meta,
    pub spec: CsiDriverSpec,
}
object!(CsiDriver, storage::CSIDriver);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CsiDriverSpec {
    pub storage_capacity: bool,
    pub attach_required: Option<bool>,
    pub prevent_pod_scheduling_if_missing: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StorageCapacity {
    metadata: Meta,
    pub storage_class_name: Name,
    pub node_topology: Option<Selector>,
    pub capacity: Option<Quantity>,
    maximum_volume_size: Option<Quantity>,
}
object!(StorageCapacity, storage::CSIStorageCapacity);

impl StorageCapacity {
    pub fn largest_volume(&self) -> Option<Quantity> {
        self.maximum_volume_size.or(self.capacity)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct VolumeAttachment {
    metadata: Meta,
    pub spec: AttachmentSpec,
}
object!(VolumeAttachment, storage::VolumeAttachment);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachmentSpec {
    pub attacher: Name,
    pub node_name: Name,
    pub source: AttachmentSource,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachmentSource {
    pub persistent_volume_name: Name,
}
