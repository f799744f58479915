//! The built-in kinds that manifests hold, with every field that the API gives them.
//!
//! Their deserializers are large and run once for each manifest. As a crate of their own they are
//! compiled beside the plugin, and without optimisation.

use k8s_openapi::Resource;
use k8s_openapi::api::admissionregistration::v1 as admission;
use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::autoscaling;
use k8s_openapi::api::batch::v1 as batch;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::networking::v1 as networking;
use k8s_openapi::api::node::v1 as node;
use k8s_openapi::api::policy::v1 as policy;
use k8s_openapi::api::rbac::v1 as rbac;
use k8s_openapi::api::scheduling::v1 as scheduling;
use k8s_openapi::api::storage::v1 as storage;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::BTreeMap;
use unstuck_core::objects::{DecodeError, unknown_fields};

pub struct BuiltIn {
    pub api_version: &'static str,
    pub group: &'static str,
    pub kind: &'static str,
    /// See [`unknown_fields`].
    pub unknown_fields: fn(&Value) -> Result<Vec<String>, DecodeError>,
}

/// A kind whose fields are checked.
const fn checked<R: Resource + DeserializeOwned>() -> BuiltIn {
    BuiltIn { unknown_fields: unknown_fields::<R>, ..unchecked::<R>() }
}

/// A kind that people do not write by hand.
const fn unchecked<R: Resource>() -> BuiltIn {
    BuiltIn {
        api_version: R::API_VERSION,
        group: R::GROUP,
        kind: R::KIND,
        unknown_fields: |_| Ok(Vec::new()),
    }
}

/// Every kind that can be created in a group with no dot in its name, and the usual ones of the
/// other groups. Each is at every version that servers have had since 1.29.
pub static BUILT_IN: &[BuiltIn] = &[
    checked::<core::ConfigMap>(),
    checked::<core::Endpoints>(),
    checked::<core::LimitRange>(),
    checked::<core::Namespace>(),
    checked::<core::PersistentVolume>(),
    checked::<core::PersistentVolumeClaim>(),
    checked::<core::Pod>(),
    checked::<core::PodTemplate>(),
    checked::<core::ReplicationController>(),
    checked::<core::ResourceQuota>(),
    BuiltIn { unknown_fields: unknown_fields::<Secret>, ..unchecked::<core::Secret>() },
    checked::<core::Service>(),
    checked::<core::ServiceAccount>(),
    unchecked::<core::Binding>(),
    unchecked::<core::Event>(),
    unchecked::<core::Node>(),
    checked::<apps::DaemonSet>(),
    checked::<apps::Deployment>(),
    checked::<apps::ReplicaSet>(),
    checked::<apps::StatefulSet>(),
    unchecked::<apps::ControllerRevision>(),
    checked::<autoscaling::v2::HorizontalPodAutoscaler>(),
    checked::<autoscaling::v1::HorizontalPodAutoscaler>(),
    checked::<batch::CronJob>(),
    checked::<batch::Job>(),
    checked::<policy::PodDisruptionBudget>(),
    checked::<admission::MutatingWebhookConfiguration>(),
    checked::<admission::ValidatingWebhookConfiguration>(),
    checked::<networking::Ingress>(),
    checked::<networking::NetworkPolicy>(),
    checked::<node::RuntimeClass>(),
    checked::<rbac::ClusterRole>(),
    checked::<rbac::ClusterRoleBinding>(),
    checked::<rbac::Role>(),
    checked::<rbac::RoleBinding>(),
    checked::<scheduling::PriorityClass>(),
    checked::<storage::StorageClass>(),
];

/// k8s-openapi's own type refuses base64 with line breaks, which the server takes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Secret {
    api_version: String,
    kind: String,
    metadata: ObjectMeta,
    r#type: String,
    immutable: bool,
    data: BTreeMap<String, String>,
    string_data: BTreeMap<String, String>,
}
