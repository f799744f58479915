//! Some of a cluster's nodes.

use std::sync::Arc;

use itertools::Itertools;

use crate::{Cluster, NodeInfo};

/// Positions in name order, ascending. They hold as long as no node is added.
#[derive(Clone, Debug, Default)]
pub struct NodeSet(Arc<[u32]>);

/// What holds for some nodes alike. Any figures in it are those of one of them.
#[derive(Debug)]
pub struct OnNodes<T> {
    pub nodes: NodeSet,
    pub value: T,
}

impl NodeSet {
    pub(crate) fn new(positions: Vec<u32>) -> Self {
        Self(positions.into())
    }

    pub fn all(cluster: &Cluster) -> Self {
        Self((0..cluster.nodes().len() as u32).collect())
    }

    pub fn only(position: usize) -> Self {
        Self([position as u32].into())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> + Clone + use<'_> {
        self.0.iter().map(|position| *position as usize)
    }

    pub fn iter<'c>(
        &self,
        cluster: &'c Cluster,
    ) -> impl Iterator<Item = &'c NodeInfo> + use<'_, 'c> {
        let nodes = cluster.nodes();
        self.positions().map(|position| nodes.at(position).as_ref())
    }

    /// How much of a resource is not requested, on each of them.
    pub fn free(&self, resource: &str, cluster: &Cluster) -> impl Iterator<Item = i64> {
        let (nodes, in_room) =
            (cluster.nodes(), ["cpu", "memory"].iter().position(|it| *it == resource));
        self.positions().map(move |position| match in_room {
            Some(at) => nodes.room_at(position).free.0[at].max(0),
            None => nodes.at(position).free(resource),
        })
    }

    /// The nodes of several sets that share none, in name order.
    pub fn merged<'a, 'c>(
        sets: &[&'a Self],
        cluster: &'c Cluster,
    ) -> impl Iterator<Item = &'c NodeInfo> + use<'a, 'c> {
        let nodes = cluster.nodes();
        sets.iter().map(|set| set.positions()).kmerge().map(|position| nodes.at(position).as_ref())
    }
}
