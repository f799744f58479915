//! NodePorts: a host port has one holder on each node.

use super::{Cluster, PreFilterResult, Reason, filter_if};
use crate::Features;
use crate::objects::{HostPort, Pod};

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let wanted: Vec<_> = host_ports(pod, cluster.features).collect();
    filter_if(!wanted.is_empty(), move |node| {
        node.pods().find_map(|holder| {
            let taken = |port: &&&HostPort| {
                host_ports(holder, cluster.features).any(|held| held.clashes_with(port))
            };
            wanted
                .iter()
                .find(taken)
                .map(|port| Reason::PortInUse { port: (*port).clone(), holder: holder.clone() })
        })
    })
}

fn host_ports(pod: &Pod, features: Features) -> impl Iterator<Item = &HostPort> {
    let counted = pod
        .spec
        .init_containers
        .iter()
        .filter(move |init| init.sidecar && features.sees_sidecar_ports);
    pod.spec.containers.iter().chain(counted).flat_map(|container| &container.host_ports)
}
