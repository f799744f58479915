//! Proves without a simulation that a rollout finds a node for every pod.

use foldhash::HashSet;
use itertools::Itertools;

use crate::plugins::{inter_pod_affinity, pod_topology_spread};
use crate::{NodeView, Plugin, Resources, SchedulingCycle};

impl SchedulingCycle<'_> {
    /// Whether each of `count` copies is sure of a node, wherever the others go and whichever pods leave
    /// meanwhile. It is if every domain of the pod's spread has that many nodes that pass the other
    /// filters, and that no copy on one of them closes. False only means that this does not show it.
    pub fn has_spare_nodes(&self, count: usize) -> bool {
        use Plugin::*;
        let Self { pod, cluster, .. } = *self;
        let is_local = |plugin| {
            matches!(
                plugin,
                NodeUnschedulable
                    | TaintToleration
                    | NodeAffinity
                    | NodePorts
                    | NodeResourcesFit
                    | PodTopologySpread
                    | InterPodAffinity
            )
        };
        let Ok(filters) = &self.filters else { return false };
        if !self.plugins().all(is_local) || !pod.spec.affinity.pod.is_empty() {
            return false;
        }
        let skews = pod_topology_spread::skews(pod, cluster);
        let mut wanted = match &skews[..] {
            [] => vec![count],
            [skew] if skew.lowest(|_| 0).is_some() && skew.max_skew > 0 => {
                skew.counts.iter().map(|it| it.map_or(0, |_| count)).collect()
            }
            _ => return false,
        };
        let mut left = wanted.iter().copied().fold(0, usize::saturating_add);
        // With two keys, one copy could close two of the nodes.
        let Ok(key) =
            inter_pod_affinity::keys_that_part_replicas(pod, cluster).into_iter().at_most_one()
        else {
            return false;
        };
        let request = Resources::requested_by(&pod.spec, cluster.features);
        let (nodes, mut taken) = (cluster.nodes(), HashSet::default());
        for position in 0..nodes.len() {
            if left == 0 || left > nodes.len() - position {
                break;
            }
            let domain = skews.first().map_or(0, |skew| skew.column.ids[position] as usize);
            if wanted[domain] == 0 || !nodes.room_at(position).may_hold(&request, i32::MIN) {
                continue;
            }
            let (info, view) = (nodes.at(position), NodeView::new(nodes.at(position)));
            let mut others = filters.iter().filter(|(plugin, ..)| *plugin != PodTopologySpread);
            let own = key.and_then(|key| info.label(key));
            if info.nominees.is_empty()
                && others.all(|(_, filter, _)| filter(&view).is_empty())
                && own.is_none_or(|it| !taken.contains(it))
            {
                taken.extend(own);
                wanted[domain] -= 1;
                left -= 1;
            }
        }
        left == 0
    }
}
