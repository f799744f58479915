//! NodeDeclaredFeatures: a node's kubelet must declare each feature that the pod's spec uses.

use super::{Cluster, PreFilterResult, Reason, filter_if};
use crate::objects::{Pod, PodSpec};

type IsNeededBy = fn(&PodSpec) -> bool;

/// Each feature, and whether a spec uses it.
const FEATURES: [(&str, IsNeededBy); 3] = [
    ("RestartAllContainersOnContainerExits", |spec| {
        spec.all_containers().any(|it| it.restarts_all)
    }),
    ("UserNamespacesHostNetworkSupport", |spec| {
        spec.host_network && spec.host_users == Some(false)
    }),
    ("VolumeBindMountOptions", |spec| spec.all_containers().any(|it| it.has_bind_mount_options)),
];

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let needed: Vec<_> =
        FEATURES.iter().filter(|(_, uses)| uses(&pod.spec)).map(|it| it.0).collect();
    filter_if(cluster.features.node_declared_features && !needed.is_empty(), move |node| {
        let declared = &node.info.node.declared_features;
        let lacking = needed.iter().find(|name| declared.iter().all(|own| own != *name))?;
        Some(Reason::FeatureNotDeclared(lacking))
    })
}
