//! A pod's required placement rules. Preferences only affect scoring and are not kept.

use std::fmt;

use itertools::Itertools;
use serde::Deserialize;
use unstuck_core::Name;
use unstuck_core::selector::{Labels, Operator, Requirement, Selector};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "WireAffinity")]
pub struct Affinity {
    pub node: Option<NodeSelector>,
    pub pod: Vec<PodAffinityTerm>,
    pub pod_anti: Vec<PodAffinityTerm>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireAffinity {
    node_affinity: Required<Option<NodeSelector>>,
    pod_affinity: Required<Vec<PodAffinityTerm>>,
    pod_anti_affinity: Required<Vec<PodAffinityTerm>>,
}

#[derive(Default, Deserialize)]
struct Required<T: Default> {
    #[serde(default, rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: T,
}

impl From<WireAffinity> for Affinity {
    fn from(wire: WireAffinity) -> Self {
        Self {
            node: wire.node_affinity.required,
            pod: wire.pod_affinity.required,
            pod_anti: wire.pod_anti_affinity.required,
        }
    }
}

/// Terms of which one must match. With no terms, no node does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct NodeSelector {
    #[serde(rename = "nodeSelectorTerms")]
    pub terms: Vec<NodeSelectorTerm>,
}

impl NodeSelector {
    /// Without a `name`, tests of the node's fields pass, as they do for a volume's affinity.
    pub fn matches(&self, name: Option<&str>, labels: &Labels) -> bool {
        self.terms.iter().any(|term| term.usable && term.unmet(name, labels).next().is_none())
    }
}

impl fmt::Display for NodeSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.terms.iter().format(" or "))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "WireTerm")]
pub struct NodeSelectorTerm {
    pub expressions: Vec<Requirement>,
    /// Tests of `metadata.name`, the only field that a term may name.
    pub fields: Vec<Requirement>,
    /// An empty or malformed term matches no node.
    pub usable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireTerm {
    match_expressions: Vec<Requirement>,
    match_fields: Vec<Requirement>,
}

impl From<WireTerm> for NodeSelectorTerm {
    fn from(WireTerm { match_expressions: expressions, match_fields: fields }: WireTerm) -> Self {
        let usable = !(expressions.is_empty() && fields.is_empty())
            && expressions.iter().all(Requirement::is_valid)
            && fields.iter().all(|field| {
                matches!(field.operator, Operator::In | Operator::NotIn) && field.values.len() == 1
            });
        Self { expressions, fields, usable }
    }
}

impl NodeSelectorTerm {
    /// The requirements that a node fails.
    pub fn unmet<'a>(
        &'a self,
        name: Option<&str>,
        labels: &Labels,
    ) -> impl Iterator<Item = &'a Requirement> {
        let fields = self.fields.iter().filter(move |field| name.is_some() && !field.accepts(name));
        fields.chain(self.expressions.iter().filter(move |expression| !expression.matches(labels)))
    }
}

impl fmt::Display for NodeSelectorTerm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.fields.iter().chain(&self.expressions).format(","))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodAffinityTerm {
    pub label_selector: Option<Selector>,
    pub namespaces: Vec<Name>,
    pub namespace_selector: Option<Selector>,
    pub topology_key: Name,
}

impl PodAffinityTerm {
    pub fn is_for_own_namespace(&self) -> bool {
        self.namespaces.is_empty() && self.namespace_selector.is_none()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SpreadConstraint {
    pub max_skew: i32,
    pub topology_key: Name,
    pub when_unsatisfiable: Name,
    pub label_selector: Option<Selector>,
    pub min_domains: Option<i32>,
    pub node_affinity_policy: Name,
    pub node_taints_policy: Name,
    pub match_label_keys: Vec<Name>,
}

impl SpreadConstraint {
    pub fn is_required(&self) -> bool {
        self.when_unsatisfiable == "DoNotSchedule"
    }
}
