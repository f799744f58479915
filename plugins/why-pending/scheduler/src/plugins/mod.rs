//! The default profile's plugins, one module each under its upstream name.

mod balanced_allocation;
pub mod dynamic_resources;
mod image_locality;
pub mod inter_pod_affinity;
pub mod node_affinity;
mod node_declared_features;
mod node_name;
mod node_ports;
mod node_resources_fit;
mod node_unschedulable;
pub(crate) mod node_volume_limits;
pub(crate) mod pod_topology_spread;
pub(super) mod scheduling_gates;
pub mod taint_toleration;
pub mod volume_binding;
mod volume_restrictions;
mod volume_zone;

use serde::Serialize;
use unstuck_core::Name;

use crate::node_classes::Distinctions;
use crate::objects::{Pod, Volume};
use crate::{Cluster, NodeInfo, NodeView, Plugin, Reason};

/// Gives a plugin's reasons against one node. None means that the node passes.
pub(super) type Filter<'a> = Box<dyn Fn(&NodeView) -> Vec<Reason> + 'a>;

/// The result of PreFilter: a filter, nothing to check, or a reason against every node.
type PreFilterResult<'a> = Result<Option<Filter<'a>>, Reason>;

type PreFilter = for<'a> fn(&'a Pod, &'a Cluster<'a>) -> PreFilterResult<'a>;

/// What a filter reads of a node.
#[derive(Clone, Copy)]
pub(super) enum Reads {
    /// No more than its taints, its cordon, its declared features and its resources.
    Basics,
    /// What this function says too.
    Stated(fn(&Pod, &Cluster, &mut Distinctions)),
    /// Anything, so that it is run on each node.
    Anything,
}

pub(super) const IN_ORDER: [(Plugin, PreFilter, Reads); 14] = [
    (Plugin::NodeUnschedulable, node_unschedulable::pre_filter, Reads::Basics),
    (Plugin::NodeName, node_name::pre_filter, Reads::Anything),
    (Plugin::TaintToleration, taint_toleration::pre_filter, Reads::Basics),
    (Plugin::NodeAffinity, node_affinity::pre_filter, Reads::Stated(node_affinity::reads)),
    (Plugin::NodePorts, node_ports::pre_filter, Reads::Anything),
    (Plugin::NodeResourcesFit, node_resources_fit::pre_filter, Reads::Basics),
    (Plugin::VolumeRestrictions, volume_restrictions::pre_filter, Reads::Anything),
    (Plugin::NodeVolumeLimits, node_volume_limits::pre_filter, Reads::Anything),
    (Plugin::VolumeBinding, volume_binding::pre_filter, Reads::Anything),
    (Plugin::VolumeZone, volume_zone::pre_filter, Reads::Anything),
    (
        Plugin::PodTopologySpread,
        pod_topology_spread::pre_filter,
        Reads::Stated(pod_topology_spread::reads),
    ),
    (
        Plugin::InterPodAffinity,
        inter_pod_affinity::pre_filter,
        Reads::Stated(inter_pod_affinity::reads),
    ),
    (Plugin::DynamicResources, dynamic_resources::pre_filter, Reads::Anything),
    (Plugin::NodeDeclaredFeatures, node_declared_features::pre_filter, Reads::Basics),
];

const HIGHEST_SCORE: i64 = 100;

/// The score plugins, by their upstream names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum ScorePlugin {
    TaintToleration,
    NodeAffinity,
    NodeResourcesFit,
    VolumeBinding,
    PodTopologySpread,
    InterPodAffinity,
    DynamicResources,
    NodeResourcesBalancedAllocation,
    ImageLocality,
}

/// Gives each of the nodes 0 to 100, unless the plugin has nothing to say of this pod.
type Scorer = fn(&Pod, &Cluster, &[&NodeInfo]) -> Option<Vec<i64>>;

/// Each with its weight.
pub(super) const SCORERS: [(ScorePlugin, i64, Scorer); 9] = [
    (ScorePlugin::TaintToleration, 3, taint_toleration::score),
    (ScorePlugin::NodeAffinity, 2, node_affinity::score),
    (ScorePlugin::NodeResourcesFit, 1, node_resources_fit::score),
    (ScorePlugin::VolumeBinding, 1, volume_binding::score),
    (ScorePlugin::PodTopologySpread, 2, pod_topology_spread::score),
    (ScorePlugin::InterPodAffinity, 2, inter_pod_affinity::score),
    (ScorePlugin::DynamicResources, 2, dynamic_resources::score),
    (ScorePlugin::NodeResourcesBalancedAllocation, 1, balanced_allocation::score),
    (ScorePlugin::ImageLocality, 1, image_locality::score),
];

/// Scales scores so that the highest is 100, unless all are 0.
fn scaled(mut raw: Vec<i64>) -> Vec<i64> {
    if let Some(highest) = raw.iter().copied().max().filter(|highest| *highest > 0) {
        raw.iter_mut().for_each(|score| *score = HIGHEST_SCORE * *score / highest);
    }
    raw
}

/// A filter that is on only if `active`.
fn filter_if<'a, R>(active: bool, check: impl Fn(&NodeView) -> R + 'a) -> PreFilterResult<'a>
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
