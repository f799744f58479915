//! The compact node.

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as api;
use serde::Deserialize;
use unstuck_core::Name;
use unstuck_core::objects::{
    Condition, DecodeContext, DecodeError, FromProtobuf, Kind, Meta, Object, ResourceList, Taint,
    from_json,
};

use super::Images;
use crate::protobuf::{self, schema};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub metadata: Meta,
    pub cordoned: bool,
    pub pod_cidr: Name,
    /// Its `Ready` condition, while that is not true.
    pub unready: Option<Box<Condition>>,
    pub taints: Vec<Taint>,
    pub capacity: ResourceList,
    pub allocatable: ResourceList,
    pub kubelet_version: Name,
    pub declared_features: Vec<Name>,
    pub images: Images,
    last_event: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    metadata: Meta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(rename = "podCIDR")]
    pod_cidr: Name,
    unschedulable: bool,
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    capacity: ResourceList,
    allocatable: Option<ResourceList>,
    conditions: Vec<Condition>,
    node_info: SystemInfo,
    declared_features: Vec<Name>,
    images: Images,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SystemInfo {
    kubelet_version: Name,
}

impl Node {
    fn new(
        Wire { mut metadata, spec, status }: Wire,
        context: &DecodeContext,
    ) -> Result<Self, DecodeError> {
        metadata.apply_defaults(&Self::KIND, context)?;
        // The scheduler's messages name taints, and an env value may be the same word.
        for Taint { key, value, .. } in &spec.taints {
            unstuck_core::redact::note_names([key.rsplit('/').next().unwrap_or_default(), value]);
        }
        Ok(Self {
            metadata,
            cordoned: spec.unschedulable,
            pod_cidr: spec.pod_cidr,
            unready: Condition::find(&status.conditions, "Ready")
                .filter(|ready| !ready.is_true())
                .cloned()
                .map(Box::new),
            taints: spec.taints,
            // The API server's own default.
            allocatable: status.allocatable.unwrap_or_else(|| status.capacity.clone()),
            capacity: status.capacity,
            kubelet_version: status.node_info.kubelet_version,
            declared_features: status.declared_features,
            images: status.images,
            last_event: Condition::newest(&status.conditions),
        })
    }
}

impl Object for Node {
    const KIND: Kind = Kind::built_in::<Self, api::Node>();
    const FIELDS: unstuck_core::objects::fields::Filter =
        unstuck_core::objects::fields::read_by::<Wire>;
    const PROTOBUF: Option<FromProtobuf<Self>> =
        Some(|message, context| Self::new(protobuf::decode(message, schema::NODE)?, context));

    fn decode(json: &str, context: &mut DecodeContext) -> Result<Self, DecodeError> {
        Self::new(from_json(json)?, context)
    }

    fn key(&self) -> (&Name, &Name) {
        (&self.metadata.namespace, &self.metadata.name)
    }

    fn last_event(&self) -> Option<Timestamp> {
        self.last_event
    }
}
