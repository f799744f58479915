//! The nodes that `--without-node` names, and the pods that have to leave them.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_scheduler::Cluster;
use unstuck_scheduler::objects::{Node, Pod};

use crate::analysis::impact::{Change, Requeued};
use crate::analysis::simulation::{self, ScoringStrategy};
use crate::analysis::{Context, coverage, owners, verdict};
use crate::query::NodeChoice;

pub struct Drained {
    pub nodes: Vec<Arc<Node>>,
    /// All that take room on them.
    pub pods: Vec<Arc<Pod>>,
    /// Those of them that a drain evicts.
    pub evicted: Vec<Arc<Pod>>,
    /// An error for each choice that matches no node.
    pub unmatched: Vec<String>,
}

impl Drained {
    /// It asks for all that the pods' placement depends on.
    pub fn prepare(choices: &[NodeChoice], context: &Context) -> Self {
        let all = || context.snapshot.all::<Node>();
        let unmatched =
            choices.iter().filter(|choice| !all().any(|node| choice.matches(&node.metadata)));
        let unmatched = unmatched.map(|choice| {
            format!(
                "no node matches {:?}; `kubectl get nodes --show-labels` lists them",
                choice.to_string()
            )
        });
        let nodes = all()
            .filter(|node| choices.iter().any(|it| it.matches(&node.metadata)))
            .cloned()
            .collect_vec();
        let names: HashSet<_> = nodes.iter().map(|node| &node.metadata.name).collect();
        let pods = context
            .snapshot
            .all::<Pod>()
            .filter(|pod| names.contains(&pod.node) && !pod.is_finished());
        let pods = pods.cloned().sorted_by(|one, other| one.node.cmp(&other.node)).collect_vec();
        let evicted =
            pods.iter().filter(|pod| !pod.is_node_bound() && !pod.metadata.is_terminating());
        let evicted = evicted.cloned().collect_vec();
        for pod in evicted.iter().unique_by(|pod| (pod.namespace(), &pod.spec)) {
            coverage::check(pod, context);
            owners::above(&pod.metadata, context);
            verdict::prepare(pod, context);
        }
        Self { unmatched: unmatched.collect(), nodes, pods, evicted }
    }

    pub fn names(&self) -> Vec<Name> {
        self.nodes.iter().map(|node| node.metadata.name.clone()).collect()
    }

    /// The cluster as the drain begins: the nodes are cordoned, and the pods that were leaving are gone.
    pub fn cordoned<'s>(&self, cluster: &Cluster<'s>) -> Cluster<'s> {
        let mut cluster =
            cluster.without(self.pods.iter().filter(|pod| pod.metadata.is_terminating()));
        self.nodes.iter().for_each(|node| cluster.drain(node));
        cluster
    }

    pub fn change<'a, 's>(
        &self,
        cordoned: &'a Cluster<'s>,
        waiting: &'a [Arc<Pod>],
    ) -> Change<'a, 's> {
        Change { evicted: self.evicted.clone(), is_drain: true, ..Change::to(cordoned, waiting) }
    }

    /// Where the default profile puts the pods, with no node added.
    pub fn end<'s>(&self, cluster: &Cluster<'s>, context: &Context) -> Requeued<'s> {
        let (cordoned, waiting) = (self.cordoned(cluster), simulation::waiting(context.snapshot));
        self.change(&cordoned, &waiting).simulate(ScoringStrategy::Default, context)
    }
}
