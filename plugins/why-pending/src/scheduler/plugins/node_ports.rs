//! NodePorts: a host port has one holder on each node.

use unstuck_scheduler::objects::{HostPort, Pod};

use super::{Cluster, Prepared, Reason, filter_if};
use crate::scheduler::Release;

pub(super) fn prepare<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> Prepared<'a> {
    let wanted: Vec<_> = host_ports(pod, cluster.release).collect();
    filter_if(!wanted.is_empty(), move |node| {
        node.pods().find_map(|holder| {
            let taken = |port: &&&HostPort| {
                host_ports(holder, cluster.release).any(|held| held.clashes_with(port))
            };
            wanted
                .iter()
                .find(taken)
                .map(|port| Reason::PortInUse { port: (*port).clone(), holder: holder.clone() })
        })
    })
}

fn host_ports(pod: &Pod, release: Release) -> impl Iterator<Item = &HostPort> {
    let counted = pod
        .spec
        .init_containers
        .iter()
        .filter(move |init| init.sidecar && release.sees_sidecar_ports());
    pod.spec.containers.iter().chain(counted).flat_map(|container| &container.host_ports)
}
