//! Works out the nodes that are open to a pod.

use crate::objects::Pod;
use crate::open_nodes::{FixedRules, OpenNodes};
use crate::plugins::volume_binding;
use crate::{Cluster, NodeView, Plugin, SchedulingCycle};

impl FixedRules {
    pub fn of(pod: &Pod, cluster: &Cluster) -> Self {
        Self {
            selector: pod.spec.node_selector.clone(),
            affinity: pod.spec.affinity.node.clone(),
            tolerations: pod.spec.tolerations.clone(),
            of_volumes: volume_binding::bound_affinities(pod, cluster.snapshot).cloned().collect(),
        }
    }

    /// Whether a node that fails this plugin is likely to fail by these rules.
    pub fn cover(plugin: Plugin) -> bool {
        reads_only_spec(plugin) || plugin == Plugin::VolumeBinding
    }

    /// `cycle` is that of a pod with these rules.
    pub fn apply(&self, cycle: &SchedulingCycle) -> OpenNodes {
        let filters = cycle.filters.iter().flatten().filter(|(it, ..)| reads_only_spec(*it));
        let each = cycle.cluster.nodes().iter().map(|info| {
            self.of_volumes.iter().all(|it| it.matches(None, info.labels()))
                && filters.clone().all(|(_, filter, _)| filter(&NodeView::new(info)).is_empty())
        });
        let is_open: Vec<_> = each.collect();
        OpenNodes { is_any: is_open.contains(&true), is_open }
    }
}

fn reads_only_spec(plugin: Plugin) -> bool {
    matches!(plugin, Plugin::NodeUnschedulable | Plugin::TaintToleration | Plugin::NodeAffinity)
}
