//! The autoscalers of a cluster, and their pools as one list.

use std::collections::HashSet;
use std::sync::Arc;

use unstuck_core::Name;
use unstuck_scheduler::Cluster;
use unstuck_scheduler::objects::{Node, Pod};

use super::assessment::{Assessment, NewNode};
use super::history::History;
use super::karpenter::{self, Karpenter, KarpenterPool};
use super::node_groups::{self, ClusterAutoscaler, NodeGroup};
use super::upcoming::Upcoming;
use crate::analysis::context::Context;
use crate::kinds::{NODE_POOL_LABEL, NodePool};
use crate::report::{Advice, Code, GrowthEntry, GrowthLimit};

#[derive(Default)]
pub struct Autoscalers<'s> {
    pub(super) karpenter: Option<Karpenter<'s>>,
    pub(super) cluster_autoscaler: ClusterAutoscaler<'s>,
    /// The nodes that are known to be in one of their pools.
    pub(super) managed_nodes: Arc<HashSet<Name>>,
}

pub struct PoolLimits {
    pub name: Name,
    /// The nodes that are known to be in the pool.
    pub members: Vec<Name>,
    pub entry: GrowthEntry,
}

impl<'s> Autoscalers<'s> {
    /// Asks ahead for what shows whether there are any, which saves a round of requests.
    pub fn prepare(context: &Context) {
        context.inputs.request_all::<NodePool>();
        context.inputs.request(&node_groups::status_request());
    }

    pub fn find(context: &Context<'s>) -> Self {
        let cluster_autoscaler = ClusterAutoscaler::find(context);
        let nodes = context
            .snapshot
            .all::<Node>()
            .filter(|node| node.metadata.labels.get(NODE_POOL_LABEL).is_some());
        let in_groups = cluster_autoscaler.groups.iter().flat_map(|group| &group.members);
        let managed = nodes.map(|node| &node.metadata.name).chain(in_groups).cloned().collect();
        Self {
            karpenter: Karpenter::find(context),
            managed_nodes: Arc::new(managed),
            cluster_autoscaler,
        }
    }

    pub(super) fn pools(&self) -> impl Iterator<Item = Pool<'_, 's>> {
        let node_pools = self
            .karpenter
            .iter()
            .flat_map(|it| it.pools.iter().map(move |pool| Pool::Karpenter(it, pool)));
        let autoscaler = &self.cluster_autoscaler;
        node_pools.chain(autoscaler.groups.iter().map(move |group| Pool::Group(autoscaler, group)))
    }

    /// How far each pool may grow.
    pub fn limits(&self, context: &Context) -> Vec<PoolLimits> {
        let each = self.pools().map(|pool| {
            let (members, limits) = match pool {
                Pool::Karpenter(_, own) => {
                    let nodes = context.snapshot.all::<Node>().map(|node| &node.metadata);
                    let nodes =
                        nodes.filter(|it| it.labels.get(NODE_POOL_LABEL) == Some(own.name()));
                    let limits = karpenter::Limit::all(own, &[]).into_iter();
                    let limits = limits
                        .map(|it| (it.resource, GrowthLimit { limit: it.limit, used: it.used }));
                    (nodes.map(|it| it.name.clone()).collect(), limits.collect())
                }
                Pool::Group(_, group) => {
                    let health = &group.status.health;
                    let [limit, used] = [health.max_size, health.cloud_provider_target]
                        .map(|it| it.try_into().unwrap_or(i64::MAX));
                    (group.members.clone(), [("nodes".into(), GrowthLimit { limit, used })].into())
                }
            };
            PoolLimits {
                name: pool.name().clone(),
                members,
                entry: GrowthEntry { pool: pool.title().into(), limits },
            }
        });
        each.collect()
    }

    pub(super) fn upcoming(&self, cluster: &Cluster, context: &Context) -> Vec<Upcoming> {
        let mut all =
            self.karpenter.as_ref().map_or(Vec::new(), |it| it.upcoming(cluster, context));
        let is_down = self
            .cluster_autoscaler
            .halted
            .as_ref()
            .is_some_and(|it| it.code == Code::AutoscalerDown);
        if !is_down {
            all.extend(
                self.cluster_autoscaler
                    .groups
                    .iter()
                    .filter_map(|group| group.upcoming(cluster, context)),
            );
        }
        all
    }
}

#[derive(Clone, Copy)]
pub(super) enum Pool<'a, 's> {
    Karpenter(&'a Karpenter<'s>, &'a KarpenterPool<'s>),
    Group(&'a ClusterAutoscaler<'s>, &'a NodeGroup<'s>),
}

impl<'a> Pool<'a, '_> {
    pub fn name(self) -> &'a Name {
        match self {
            Self::Karpenter(_, pool) => pool.name(),
            Self::Group(_, group) => &group.name,
        }
    }

    /// Such as "NodePool general" or "node group ingest".
    pub fn title(self) -> &'a str {
        match self {
            Self::Karpenter(_, pool) => &pool.title,
            Self::Group(_, group) => &group.title,
        }
    }

    /// Its autoscaler's name, and that one's pods.
    pub fn autoscaler(self) -> (&'static str, &'a [&'a Arc<Pod>]) {
        match self {
            Self::Karpenter(karpenter, _) => ("Karpenter", &karpenter.pods),
            Self::Group(autoscaler, _) => ("the cluster autoscaler", &autoscaler.pods),
        }
    }

    /// `added` are the nodes that the pool is supposed to have added. `None` lifts its limits.
    pub fn assess(
        self,
        pod: &Pod,
        added: Option<&[NewNode]>,
        history: &History,
        cluster: &Cluster,
        context: &Context,
    ) -> Assessment {
        match self {
            Self::Karpenter(karpenter, pool) => {
                karpenter.assess(pool, pod, added, history, cluster, context)
            }
            Self::Group(autoscaler, group) => {
                let mut assessment =
                    group.assess(pod, added.map(<[_]>::len), history, cluster, context);
                assessment.obstacles.splice(0..0, autoscaler.shared_obstacle(pod, history));
                assessment
            }
        }
    }

    /// A sentence on a scale-up that has gone on too long to count as a node that is coming.
    pub fn long_scale_up(self, context: &Context) -> Option<String> {
        match self {
            Self::Karpenter(..) => None,
            Self::Group(_, group) => group.long_scale_up(context),
        }
    }

    /// The limit that holds these nodes too.
    pub fn raise_limit(
        self,
        added: &[NewNode],
        cluster: &Cluster,
        context: &Context,
    ) -> Option<Advice> {
        match self {
            Self::Karpenter(_, pool) => karpenter::raise_limits(pool, added, context),
            Self::Group(_, group) => Some(group.raise_maximum(added.len(), cluster)),
        }
    }
}
