//! Places pods as the scheduler and the autoscalers would together.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::selector::{Labels, Operator, Requirement, Selector};
use unstuck_core::{Name, words};
use unstuck_scheduler::Cluster;
use unstuck_scheduler::objects::{NodeSelector, NodeSelectorTerm, Pod, PodSpec};

use super::assessment::{Assessment, NewNode, node_requirements};
use super::autoscalers::Autoscalers;
use super::history::History;
use crate::analysis::claims;
use crate::analysis::context::Context;
use crate::analysis::simulation::{self, Binding, ScoringStrategy};
use crate::report::{ScaleUpAnswer, ScaleUpEntry};

/// No simulation adds more nodes than this.
const MOST_NODES: usize = 2000;

/// The nodes that the autoscalers have added in one simulation.
#[derive(Clone)]
pub struct Growth<'a, 's> {
    pub(super) autoscalers: &'a Autoscalers<'s>,
    pub(super) context: &'a Context<'s>,
    /// For each pool.
    pub(super) added: Vec<Vec<NewNode>>,
    /// The name of each new node, and the index of its pool.
    names: Vec<(Name, usize)>,
    /// The pool whose limits do not count.
    pub(super) unlimited: Option<usize>,
    /// No new node may match one of these, as its zone or its kind is supposed to be lost.
    lost: Vec<Selector>,
    /// The specs for which no pool has added a node.
    refused: Vec<Arc<PodSpec>>,
}

impl<'a, 's> Growth<'a, 's> {
    pub fn new(autoscalers: &'a Autoscalers<'s>, context: &'a Context<'s>) -> Self {
        let added = autoscalers.pools().map(|_| Vec::new()).collect();
        let (names, lost, refused) = Default::default();
        Self { autoscalers, context, added, names, unlimited: None, lost, refused }
    }

    pub fn without_nodes_like(self, lost: Vec<Selector>) -> Self {
        Self { lost, ..self }
    }

    pub(super) fn without_limits_on(&self, pool: usize) -> Self {
        Self { unlimited: Some(pool), refused: Vec::new(), ..self.clone() }
    }

    pub fn has_pools(&self) -> bool {
        !self.added.is_empty()
    }

    /// The nodes that are in a pool, with those that were added.
    pub(super) fn managed_nodes(&self) -> Arc<HashSet<Name>> {
        let mut all = self.autoscalers.managed_nodes.clone();
        for (name, _) in &self.names {
            Arc::make_mut(&mut all).insert(name.clone());
        }
        all
    }

    /// As [`simulation::place`], with a new node if the pod needs one and gets it.
    pub fn place(
        &mut self,
        pod: &Pod,
        cluster: &mut Cluster,
        scoring: ScoringStrategy,
    ) -> Option<Binding> {
        simulation::place(pod, cluster, scoring)
            .or_else(|| self.place_on_new_node(pod, cluster, scoring))
    }

    fn place_on_new_node(
        &mut self,
        pod: &Pod,
        cluster: &mut Cluster,
        scoring: ScoringStrategy,
    ) -> Option<Binding> {
        if !self.has_pools()
            || self.refused.contains(&pod.spec)
            || !can_use_new_node(pod, self.context)
        {
            return None;
        }
        if self.names.len() == MOST_NODES {
            self.context
                .inputs
                .cannot_check("New nodes", format!("no more than {MOST_NODES} are simulated"));
            return None;
        }
        let name = Name::from(format!("(autoscaled node {})", self.names.len() + 1));
        for (index, assessment) in
            self.assess(pod, &History::default(), cluster).into_iter().enumerate()
        {
            let Assessment { obstacles, node: Some(node), .. } = assessment else { continue };
            if !obstacles.is_empty() || self.is_lost(&node.template.node.metadata.labels) {
                continue;
            }
            let mut grown = cluster.clone();
            node.template.add_to(&mut grown, &name);
            if let Some(binding) = simulation::place(pod, &mut grown, scoring) {
                if grown.claims_held_by(&binding.pod).next().is_some() {
                    let reason = "they were assumed to be those of the pool's present nodes, and the autoscaler to know of them";
                    self.context.inputs.cannot_check("Devices of new nodes", reason);
                }
                *cluster = grown;
                self.added[index].push(node);
                self.names.push((name, index));
                return Some(binding);
            }
        }
        self.refused.push(pod.spec.clone());
        None
    }

    fn is_lost(&self, labels: &Labels) -> bool {
        self.lost.iter().any(|selector| selector.matches(labels))
    }

    /// One for each pool.
    pub(super) fn assess(
        &self,
        pod: &Pod,
        history: &History,
        cluster: &Cluster,
    ) -> Vec<Assessment> {
        let pod = &self.avoiding_lost_nodes(pod);
        let pools = self.autoscalers.pools().zip(&self.added).enumerate();
        let each = pools.map(|(index, (pool, added))| {
            let added = (self.unlimited != Some(index)).then_some(&added[..]);
            pool.assess(pod, added, history, cluster, self.context)
        });
        each.collect()
    }

    /// The pod with a rule against each lost zone or the like, so that a pool picks another.
    fn avoiding_lost_nodes(&self, pod: &Pod) -> Pod {
        let mut pod = pod.clone();
        let rules = self.lost.iter().filter_map(|selector| selector.0.iter().exactly_one().ok());
        for rule in rules
            .filter(|rule| rule.operator == Operator::In && rule.key != "kubernetes.io/hostname")
        {
            let affinity =
                Arc::make_mut(&mut pod.spec).affinity.node.get_or_insert_with(|| NodeSelector {
                    terms: vec![NodeSelectorTerm { usable: true, ..Default::default() }],
                });
            let opposite = Requirement { operator: Operator::NotIn, ..rule.clone() };
            affinity.terms.iter_mut().for_each(|term| term.expressions.push(opposite.clone()));
        }
        pod
    }

    /// For a pod that was placed on a new node.
    pub fn entry(&self, binding: &Binding) -> Option<ScaleUpEntry> {
        let pool = self.autoscalers.pools().nth(self.pool_of(&binding.pod.node)?)?;
        Some(ScaleUpEntry {
            answer: ScaleUpAnswer::Coming,
            pool: Some(pool.name().clone()),
            funnel: Vec::new(),
        })
    }

    fn pool_of(&self, node: &Name) -> Option<usize> {
        self.names.iter().find(|(name, _)| name == node).map(|(_, pool)| *pool)
    }

    /// Such as "2 new nodes of NodePool general", for those that the pods were placed on. It notes
    /// the sizes that are only assumed.
    pub fn summary(&self, bindings: &[Binding]) -> Option<String> {
        let nodes = bindings.iter().map(|binding| &binding.pod.node).unique();
        let counts = nodes.filter_map(|node| self.pool_of(node)).counts();
        let pools = self.autoscalers.pools().zip(&self.added).enumerate();
        let parts = pools.filter_map(|(index, (pool, added))| {
            let nodes = words::count(*counts.get(&index)?, "new node");
            if added.iter().any(|node| node.is_size_assumed) {
                let reason = "they are not in the API, so one was assumed to be large enough";
                self.context
                    .inputs
                    .cannot_check(format!("Instance types of {}", pool.title()), reason);
            }
            Some(format!("{nodes} of {}", pool.title()))
        });
        (!counts.is_empty()).then(|| words::and(parts))
    }
}

/// False for a pod that belongs to one machine, by its owner, its affinity or a local volume.
pub fn can_use_new_node(pod: &Pod, context: &Context) -> bool {
    let all_name_a_node = |terms: &[Vec<Requirement>]| {
        terms.iter().all(|term| term.iter().any(claims::names_one_node))
    };
    !pod.is_node_bound()
        && !all_name_a_node(&node_requirements(pod))
        && !claims::topologies(pod, context.snapshot)
            .iter()
            .any(|(_, terms)| all_name_a_node(terms))
}
