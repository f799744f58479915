//! Which nodes take part in a topology spread, and the domains that they form.

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Toleration;
use unstuck_core::selector::Labels;

use crate::objects::{Node, NodeSelector, PodSpec, SpreadConstraint};

/// By default a tainted or full node takes part, and one that the pod's affinity excludes does not.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct NodeRules {
    /// The labels that it must have.
    keys: Vec<Name>,
    selector: Labels,
    affinity: Option<NodeSelector>,
    /// `None` if taints do not count.
    tolerations: Option<Vec<Toleration>>,
}

impl NodeRules {
    pub fn new(constraint: &SpreadConstraint, keys: Vec<Name>, spec: &PodSpec) -> Self {
        let tolerations =
            (constraint.node_taints_policy == "Honor").then(|| spec.tolerations.clone());
        if constraint.node_affinity_policy == "Ignore" {
            return Self { keys, tolerations, ..Self::default() };
        }
        Self {
            keys,
            selector: spec.node_selector.clone(),
            affinity: spec.affinity.node.clone(),
            tolerations,
        }
    }

    pub fn include(&self, node: &Node) -> bool {
        let (name, labels) = (&node.metadata.name, &node.metadata.labels);
        self.keys.iter().all(|key| labels.get(key).is_some())
            && self.selector.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.affinity.as_ref().is_none_or(|it| it.matches(Some(name), labels))
            && self.tolerations.as_ref().is_none_or(|all| {
                node.taints
                    .iter()
                    .all(|taint| !taint.repels() || all.iter().any(|it| it.tolerates(taint)))
            })
    }
}

/// The values of a topology key among the nodes that take part.
pub(crate) struct Domains {
    pub in_order: Vec<Name>,
    pub all: HashSet<Name>,
}

impl Domains {
    pub fn new<'n>(key: &Name, rules: &NodeRules, nodes: impl Iterator<Item = &'n Node>) -> Self {
        let values =
            nodes.filter(|node| rules.include(node)).filter_map(|it| it.metadata.labels.get(key));
        let all: HashSet<_> = values.cloned().collect();
        Self { in_order: all.iter().cloned().sorted_unstable().collect(), all }
    }
}
