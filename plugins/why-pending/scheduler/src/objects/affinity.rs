//! A pod's placement rules and preferences.

use std::fmt;

use itertools::Itertools;
use serde::Deserialize;
use unstuck_core::Name;
use unstuck_core::objects::Namespace;
use unstuck_core::selector::{Labels, Operator, Requirement, Selector};
use unstuck_core::snapshot::Snapshot;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "WireAffinity")]
pub struct Affinity {
    pub node: Option<NodeSelector>,
    pub pod: Vec<PodAffinityTerm>,
    pub pod_anti: Vec<PodAffinityTerm>,
    pub preferred_nodes: Vec<PreferredNodes>,
    /// Each with its weight, which is negative for an anti-affinity.
    pub preferred_pods: Vec<(i64, PodAffinityTerm)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct PreferredNodes {
    pub weight: i32,
    pub preference: NodeSelectorTerm,
}

/// What a term of a pod that has a node does to the pods that it picks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TermEffect {
    Repels,
    Scores(i64),
}

impl Affinity {
    /// Every term about other pods. A required affinity draws them with the weight 1.
    pub fn pod_terms(&self) -> impl Iterator<Item = (&PodAffinityTerm, TermEffect)> {
        let repelling = self.pod_anti.iter().map(|term| (term, TermEffect::Repels));
        let required = self.pod.iter().map(|term| (term, TermEffect::Scores(1)));
        let preferred =
            self.preferred_pods.iter().map(|(weight, term)| (term, TermEffect::Scores(*weight)));
        repelling.chain(required).chain(preferred)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireAffinity {
    node_affinity: Rules<Option<NodeSelector>, PreferredNodes>,
    pod_affinity: Rules<Vec<PodAffinityTerm>, WeightedTerm>,
    pod_anti_affinity: Rules<Vec<PodAffinityTerm>, WeightedTerm>,
}

#[derive(Default, Deserialize)]
struct Rules<R: Default, P: Default> {
    #[serde(default, rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: R,
    #[serde(default, rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Vec<P>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WeightedTerm {
    weight: i32,
    pod_affinity_term: PodAffinityTerm,
}

impl From<WireAffinity> for Affinity {
    fn from(WireAffinity { node_affinity, pod_affinity, pod_anti_affinity }: WireAffinity) -> Self {
        let signed = |sign: i64, terms: Vec<WeightedTerm>| {
            terms.into_iter().map(move |it| (sign * i64::from(it.weight), it.pod_affinity_term))
        };
        Self {
            node: node_affinity.required,
            pod: pod_affinity.required,
            pod_anti: pod_anti_affinity.required,
            preferred_nodes: node_affinity.preferred,
            preferred_pods: signed(1, pod_affinity.preferred)
                .chain(signed(-1, pod_anti_affinity.preferred))
                .collect(),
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
        self.terms.iter().any(|term| term.matches(name, labels))
    }

    /// Matches the node of this name alone.
    pub fn only(node: &Name) -> Self {
        let fields = vec![Requirement::equals("metadata.name".into(), node.clone())];
        Self { terms: vec![NodeSelectorTerm { expressions: Vec::new(), fields, usable: true }] }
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
    pub fn matches(&self, name: Option<&str>, labels: &Labels) -> bool {
        self.usable && self.unmet(name, labels).next().is_none()
    }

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

    /// Its `namespaceSelector`, if it takes the namespaces' labels to evaluate it.
    pub fn selects_namespaces(&self) -> Option<&Selector> {
        self.namespace_selector.as_ref().filter(|selector| !selector.is_empty())
    }

    pub fn selects_labels(&self, labels: &Labels) -> bool {
        self.label_selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    /// Whether, as the term of a pod in `own`, it reaches the pods in `other`.
    pub fn reaches(&self, own: &Name, other: &Name, snapshot: &Snapshot) -> bool {
        match &self.namespace_selector {
            None if self.namespaces.is_empty() => other == own,
            _ if self.namespaces.contains(other) => true,
            None => false,
            Some(selector) => {
                let namespace = || snapshot.named::<Namespace>(other);
                selector.is_empty()
                    || namespace().is_some_and(|it| selector.matches(&it.metadata.labels))
            }
        }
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
