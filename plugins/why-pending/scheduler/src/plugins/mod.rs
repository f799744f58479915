//! The default profile's plugins, one module each under its upstream name.

pub mod dynamic_resources;
pub mod inter_pod_affinity;
pub mod node_affinity;
mod node_name;
mod node_ports;
mod node_resources_fit;
mod node_unschedulable;
mod node_volume_limits;
mod pod_topology_spread;
pub(super) mod scheduling_gates;
pub mod taint_toleration;
pub mod volume_binding;
mod volume_restrictions;
mod volume_zone;

use unstuck_core::Name;

use crate::{
    Cluster, NodeView, Reason,
    objects::{Pod, Volume},
};

/// Gives a plugin's reasons against one node. None means that the node passes.
pub(super) type Filter<'a> = Box<dyn Fn(&NodeView) -> Vec<Reason> + 'a>;

/// The result of PreFilter: a filter, nothing to check, or a reason against every node.
type Prepared<'a> = Result<Option<Filter<'a>>, Reason>;

type Prepare = for<'a> fn(&'a Pod, &'a Cluster<'a>) -> Prepared<'a>;

pub(super) const IN_ORDER: [Prepare; 13] = [
    node_unschedulable::prepare,
    node_name::prepare,
    taint_toleration::prepare,
    node_affinity::prepare,
    node_ports::prepare,
    node_resources_fit::prepare,
    volume_restrictions::prepare,
    node_volume_limits::prepare,
    volume_binding::prepare,
    volume_zone::prepare,
    pod_topology_spread::prepare,
    inter_pod_affinity::prepare,
    dynamic_resources::prepare,
];

/// A filter that is on only if `active`.
fn filter_if<'a, R>(active: bool, check: impl Fn(&NodeView) -> R + 'a) -> Prepared<'a>
where
    R: IntoIterator<Item = Reason>,
{
    Ok(active.then(|| Box::new(move |node: &NodeView| check(node).into_iter().collect()) as Filter))
}

/// The names of a pod's claims in spec order, each with whether its volume is ephemeral.
pub fn claims_of(pod: &Pod) -> impl Iterator<Item = (Name, bool)> {
    pod.spec.volumes.iter().filter_map(|volume| match volume {
        Volume::Claim(claim) => Some((claim.clone(), false)),
        Volume::Ephemeral(volume) => Some((format!("{}-{volume}", pod.name()).into(), true)),
        Volume::Disk(_) => None,
    })
}

/// The claims that a pod names outright, which leaves out ephemeral volumes.
fn plain_claims_of(pod: &Pod) -> impl Iterator<Item = &Name> {
    pod.spec.volumes.iter().filter_map(|volume| match volume {
        Volume::Claim(claim) => Some(claim),
        _ => None,
    })
}
