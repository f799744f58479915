//! The kinds that why-pending reads beside nodes and pods, with only the fields that it uses.

mod admission;
mod autoscaling;
mod config_map;
mod gitops;
mod network;
mod reports;
mod webhooks;
mod workloads;

use unstuck_core::objects::{Kind, Object};
pub use unstuck_core::objects::{Namespace, OtherManifest, Service};
pub use unstuck_scheduler::objects::{Budget, devices::*, storage::*};
use unstuck_scheduler::objects::{Node, Pod};

pub use self::{
    admission::*, autoscaling::*, config_map::*, gitops::*, network::*, reports::*, webhooks::*,
    workloads::*,
};

/// What to keep of a dump.
pub const ALL: &[Kind] = &[
    Node::KIND,
    Pod::KIND,
    Namespace::KIND,
    Budget::KIND,
    Claim::KIND,
    PersistentVolume::KIND,
    StorageClass::KIND,
    CsiNode::KIND,
    CsiDriver::KIND,
    StorageCapacity::KIND,
    VolumeAttachment::KIND,
    Deployment::KIND,
    ReplicaSet::KIND,
    StatefulSet::KIND,
    DaemonSet::KIND,
    Job::KIND,
    CronJob::KIND,
    PriorityClass::KIND,
    RuntimeClass::KIND,
    LimitRange::KIND,
    Quota::KIND,
    Service::KIND,
    EndpointSlice::KIND,
    Ingress::KIND,
    Kustomization::KIND,
    HelmRelease::KIND,
    Application::KIND,
    Event::KIND,
    QueuedWorkload::KIND,
    ConfigMap::KIND,
    ResourceClaim::KIND,
    ResourceClaimTemplate::KIND,
    DeviceClass::KIND,
    ResourceSlice::KIND,
    ReplicationController::KIND,
    HorizontalPodAutoscaler::KIND,
    MutatingWebhookConfiguration::KIND,
    ValidatingWebhookConfiguration::KIND,
    ValidatingAdmissionPolicy::KIND,
];

/// What to keep of manifests.
pub const IN_MANIFESTS: &[Kind] = &[
    PodManifest::KIND,
    Deployment::KIND,
    ReplicaSet::KIND,
    StatefulSet::KIND,
    DaemonSet::KIND,
    Job::KIND,
    CronJob::KIND,
    Namespace::KIND,
    Claim::KIND,
    PersistentVolume::KIND,
    StorageClass::KIND,
    PriorityClass::KIND,
    RuntimeClass::KIND,
    LimitRange::KIND,
    Quota::KIND,
    ReplicationController::KIND,
    HorizontalPodAutoscaler::KIND,
    MutatingWebhookConfiguration::KIND,
    ValidatingWebhookConfiguration::KIND,
    ValidatingAdmissionPolicy::KIND,
    OtherManifest::KIND,
];
