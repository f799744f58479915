//! The kinds that why-pending reads beside nodes and pods, with only the fields that it uses.

mod admission;
mod argo_rollouts;
mod autoscaling;
mod cluster_autoscaler;
mod config_map;
mod controller;
mod custom;
mod gitops;
mod karpenter;
mod kueue;
mod metrics;
mod network;
mod pod_groups;
mod reports;
mod strategy;
mod webhooks;
mod workloads;

use std::sync::LazyLock;

use unstuck_core::objects::{Kind, Object};
use unstuck_scheduler::objects::{Node, Pod};

pub use unstuck_core::objects::{Lease, Namespace, OtherManifest, Service};
pub use unstuck_scheduler::objects::{PodDisruptionBudget, devices::*, storage::*};

pub use self::{
    admission::*, argo_rollouts::*, autoscaling::*, cluster_autoscaler::*, config_map::*,
    controller::*, custom::*, gitops::*, karpenter::*, kueue::*, metrics::*, network::*,
    pod_groups::*, reports::*, strategy::*, webhooks::*, workloads::*,
};

/// What to keep of a dump.
pub static ALL: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    with_workloads(&[
        Node::KIND,
        Pod::KIND,
        Namespace::KIND,
        PodDisruptionBudget::KIND,
        PersistentVolumeClaim::KIND,
        PersistentVolume::KIND,
        StorageClass::KIND,
        CsiNode::KIND,
        CsiDriver::KIND,
        StorageCapacity::KIND,
        VolumeAttachment::KIND,
        PriorityClass::KIND,
        RuntimeClass::KIND,
        LimitRange::KIND,
        ResourceQuota::KIND,
        Service::KIND,
        EndpointSlice::KIND,
        Ingress::KIND,
        Kustomization::KIND,
        HelmRelease::KIND,
        Application::KIND,
        Event::KIND,
        QueuedWorkload::KIND,
        LocalQueue::KIND,
        ClusterQueue::KIND,
        ResourceFlavor::KIND,
        VolcanoGroup::KIND,
        VolcanoJob::KIND,
        VolcanoQueue::KIND,
        CoschedulingGroup::KIND,
        PodGroup::KIND,
        GroupedWorkload::KIND,
        ConfigMap::KIND,
        ResourceClaim::KIND,
        ResourceClaimTemplate::KIND,
        DeviceClass::KIND,
        ResourceSlice::KIND,
        DeviceTaintRule::KIND,
        Lease::KIND,
        PodMetrics::KIND,
        NodeMetrics::KIND,
        NodePool::KIND,
        NodeClaim::KIND,
        NodeClass::KIND,
        ProvisioningRequest::KIND,
        HorizontalPodAutoscaler::KIND,
        MutatingWebhookConfiguration::KIND,
        ValidatingWebhookConfiguration::KIND,
        ValidatingAdmissionPolicy::KIND,
    ])
});

/// What to keep of manifests. The last entry takes every other kind.
pub static IN_MANIFESTS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    [
        with_workloads(&[
            PodManifest::KIND,
            DeviceClass::KIND,
            ResourceClaim::KIND,
            ResourceClaimTemplate::KIND,
            Namespace::KIND,
            PersistentVolumeClaim::KIND,
            PersistentVolume::KIND,
            StorageClass::KIND,
            PriorityClass::KIND,
            RuntimeClass::KIND,
            LimitRange::KIND,
            ResourceQuota::KIND,
            HorizontalPodAutoscaler::KIND,
            MutatingWebhookConfiguration::KIND,
            ValidatingWebhookConfiguration::KIND,
            ValidatingAdmissionPolicy::KIND,
        ]),
        vec![OtherManifest::KIND],
    ]
    .concat()
});

fn with_workloads(kinds: &[Kind]) -> Vec<Kind> {
    kinds.iter().copied().chain(CONTROLLERS.iter().map(|controller| controller.kind)).collect()
}
