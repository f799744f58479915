//! Names a set of nodes in a few words.

use std::cmp::Reverse;

use itertools::Itertools;
use unstuck_core::selector::Labels;
use unstuck_core::{Name, words};
use unstuck_scheduler::{Cluster, NodeInfo, NodeSet};

/// The labels by which clouds and installers name a node's pool, the most specific first.
const POOL_LABELS: [&str; 14] = [
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
    "lke.linode.com/pool-id",
    "k8s.scaleway.com/pool-name",
    "hcloud/node-group",
    "worker.gardener.cloud/pool",
    "nodepool",
    "node-pool",
];

const BY_NAME: usize = 3;

pub fn pool_of(labels: &Labels) -> Option<&Name> {
    POOL_LABELS.iter().find_map(|key| labels.get(key))
}

/// Up to three by name, and more by pool and count.
pub fn list<'a>(nodes: impl IntoIterator<Item = &'a NodeInfo>) -> String {
    let nodes = Vec::from_iter(nodes);
    let by_pool = nodes.iter().filter_map(|node| pool_of(node.labels())).counts();
    summary(nodes.iter().copied(), nodes.len(), by_pool.into_iter().collect())
}

/// The same for sets that share no node.
pub fn of_sets(sets: &[&NodeSet], cluster: &Cluster) -> String {
    let pools = cluster.label_column(&POOL_LABELS.map(Name::new_static));
    let mut counts = vec![0; pools.values.len()];
    sets.iter().flat_map(|set| set.positions()).for_each(|at| counts[pools.ids[at] as usize] += 1);
    let total = counts.iter().sum();
    let by_pool = pools.values.iter().zip(counts).filter(|(_, count)| *count > 0);
    let by_pool = by_pool.filter_map(|(pool, count)| Some((pool.as_ref()?, count)));
    summary(NodeSet::merged(sets, cluster), total, by_pool.collect())
}

fn summary<'a>(
    nodes: impl Iterator<Item = &'a NodeInfo>,
    total: usize,
    mut by_pool: Vec<(&Name, usize)>,
) -> String {
    if total <= BY_NAME || by_pool.is_empty() {
        let names = nodes.take(BY_NAME + 1).map(NodeInfo::name).collect_vec();
        return words::truncated_list(&names, total, BY_NAME);
    }
    by_pool.sort_by_key(|(pool, count)| (Reverse(*count), *pool));
    by_pool.truncate(BY_NAME);
    let rest = total - by_pool.iter().map(|(_, count)| count).sum::<usize>();
    let parts = by_pool.iter().enumerate().map(|(index, (pool, count))| match index {
        0 => format!("{} of pool {pool}", words::count(*count, "node")),
        _ => format!("{count} of {pool}"),
    });
    words::and(parts.chain((rest > 0).then(|| words::count(rest, "other"))))
}
