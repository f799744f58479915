//! Nodes to add: of which shape, and how many.

use std::collections::BTreeMap;
use std::hash::Hash;

use itertools::Itertools;
use unstuck_core::objects::Taint;
use unstuck_core::selector::{Operator, Requirement};
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::{Node, Pod};
use unstuck_scheduler::plugins::dynamic_resources::serving_class;
use unstuck_scheduler::{Cluster, Reason, Resources};

use super::scenario::Scenario;
use crate::analysis::causes::requests;
use crate::analysis::claims;
use crate::analysis::node_fit::figures::exact;
use crate::analysis::node_fit::ranking::NodeFit;
use crate::analysis::node_fit::taints::TaintKind;
use crate::analysis::scale_up::{NewNode, Outlook};
use crate::analysis::simulation::NodeTemplate;
use crate::kinds::PersistentVolume;
use crate::report::{NewNodesEntry, TaintEntry};

#[derive(Clone)]
pub struct NewNodes {
    pub count: usize,
    template: NodeTemplate,
    /// The pool whose autoscaler adds them by itself, and whether their size is only assumed.
    pool: Option<(String, bool)>,
    /// How the shape differs from its model.
    differences: Vec<String>,
    /// The taint that shows its model not to have finished starting.
    unfinished: Option<Name>,
}

impl NewNodes {
    /// One node like this one, but healthy, and with whatever size or label the pod misses on it.
    pub fn like(fit: &NodeFit, scenario: &Scenario) -> Option<Self> {
        let mut template = NodeTemplate::like(fit.node);
        let daemons = template.daemons_share(scenario.cluster);
        let shape = &mut template.node;
        let with =
            |kind| fit.node.node.taints.iter().find(|taint| TaintKind::from_taint(taint) == kind);
        if with(TaintKind::ControlPlane)
            .or(with(TaintKind::Virtual))
            .is_some_and(|it| !scenario.pod().spec.tolerates(it))
        {
            return None;
        }
        let unfinished = with(TaintKind::Starting).map(|taint| taint.key.clone());
        let mut differences = Vec::new();
        for (resource, needed) in
            Resources::requested_by(&scenario.pod().spec, scenario.cluster.features).iter()
        {
            let least = daemons.get(resource).saturating_add(needed);
            let is_served = fit.node.allocatable.get(resource) == 0
                && serving_class(resource, scenario.cluster).is_some();
            if fit.node.allocatable.get(resource) < least && !is_served {
                // A wrong unit is no reason to buy a machine.
                let spec = &scenario.pod().spec;
                let mut amounts = spec
                    .all_containers()
                    .filter_map(|container| container.resources.requests.get(resource));
                if amounts
                    .any(|amount| requests::intended(resource, amount, scenario.cluster).is_some())
                {
                    return None;
                }
                shape.allocatable.set(resource, exact(resource, least));
                differences
                    .push(format!("at least {} {resource} allocatable", exact(resource, least)));
            }
        }
        for reason in &fit.reasons {
            match reason {
                Reason::NodeAffinity(unmet) => {
                    for rule in unmet {
                        differences.push(label(shape, &rule.key, &wanted(rule)?));
                    }
                }
                Reason::Taints(taints) => {
                    let reserving = taints
                        .iter()
                        .filter(|taint| shape.taints.contains(taint))
                        .cloned()
                        .collect_vec();
                    differences
                        .extend(reserving.iter().map(|taint| format!("no taint {}", taint.key)));
                    shape.taints.retain(|taint| !reserving.contains(taint));
                }
                _ => {}
            }
        }
        differences.extend(move_to_volumes(shape, scenario)?);
        // An autoscaler's nodes come from their pool, which has advice of its own.
        let is_for_pool = |outlook: &Outlook| {
            outlook.managed_nodes.contains(fit.node.name())
                || (outlook.cause.is_some() && !differences.is_empty())
        };
        if scenario.outlook.is_some_and(is_for_pool) {
            return None;
        }
        Some(Self { count: 1, template, pool: None, differences, unfinished })
    }

    /// One that `pool`, such as "NodePool general", would add.
    pub fn of_pool(pool: &str, node: &NewNode) -> Self {
        let pool = Some((pool.to_owned(), node.is_size_assumed));
        Self {
            count: 1,
            template: node.template.clone(),
            pool,
            differences: Vec::new(),
            unfinished: None,
        }
    }

    /// The pool that adds them without being asked to.
    pub fn pool(&self) -> Option<&str> {
        self.pool.as_ref().map(|(pool, _)| pool.as_str())
    }

    /// Why such nodes may not come, or not be of use.
    pub fn doubt(&self, scenario: &Scenario) -> Option<String> {
        let unfinished = self.unfinished.as_ref().map(|taint| {
            format!(
                "{} still has the taint {taint}, and a new node may be held by it too.",
                self.model()
            )
        });
        let needs_driver = !scenario.pod().spec.resource_claims.is_empty()
            || Resources::requested_by(&scenario.pod().spec, scenario.cluster.features).iter().any(
                |(resource, _)| {
                    self.template.node.allocatable.get(resource).is_none_or(|it| it.units() == 0)
                        && serving_class(resource, scenario.cluster).is_some()
                },
            );
        let devices = needs_driver.then(|| {
            format!(
                "A new node helps only once its driver has published devices like those of {}.",
                self.model()
            )
        });
        unfinished.or(devices).or_else(|| match (&self.pool, scenario.outlook) {
            (Some((pool, true)), _) => Some(format!(
                "The instance types of {pool} are not in the API, so one may not suit it."
            )),
            (Some((pool, _)), _) if self.count > 1 => {
                Some(format!("The limits of {pool} were checked for one node only."))
            }
            (None, Some(outlook)) if outlook.entry.funnel.is_empty() => Some(
                "An autoscaler manages nodes of this cluster, and may not add or keep these."
                    .into(),
            ),
            _ => None,
        })
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        (1..=self.count).map(name)
    }

    pub fn model(&self) -> &Name {
        self.template.model()
    }

    /// Equal for shapes that offer the pod the same room in the same domains.
    pub fn sort(&self, pod: &Pod) -> impl Eq + Hash + use<> {
        let spec = &pod.spec;
        let shape = &self.template.node;
        let spread = spec.topology_spread_constraints.iter().map(|rule| &rule.topology_key);
        let terms = spec.affinity.pod.iter().chain(&spec.affinity.pod_anti);
        let domains = spread.chain(terms.map(|term| &term.topology_key)).map(|key| {
            shape
                .metadata
                .labels
                .get(key)
                .filter(|value| !self.template.is_own_label(key, value))
                .cloned()
        });
        (
            shape.allocatable.clone(),
            self.template.daemons.len(),
            self.differences.clone(),
            domains.collect_vec(),
        )
    }

    pub fn cost(&self) -> usize {
        6 + 2 * self.differences.len()
    }

    pub fn add_to(&self, cluster: &mut Cluster) {
        self.names().for_each(|name| self.template.add_to(cluster, &name));
    }

    pub fn summary(&self) -> String {
        let but = if self.differences.is_empty() {
            String::new()
        } else {
            format!(", but with {}", words::and(&self.differences))
        };
        format!("add {} like {}{but}", words::count(self.count, "node"), self.model())
    }

    pub fn entry(&self) -> NewNodesEntry {
        let labels = self
            .template
            .node
            .metadata
            .labels
            .iter()
            .map(|(key, value)| (key.clone(), value.clone()));
        let (own, shared): (BTreeMap<_, _>, _) =
            labels.partition(|(key, value)| self.template.is_own_label(key, value));
        let taints = self.template.node.taints.iter().cloned();
        let allocatable = self.template.node.allocatable.iter();
        NewNodesEntry {
            count: self.count,
            like: self.model().clone(),
            labels: shared,
            own_labels: own.into_keys().collect(),
            taints: taints
                .map(|Taint { key, value, effect }| TaintEntry { key, value, effect })
                .collect(),
            allocatable: allocatable
                .map(|(name, amount)| (name.clone(), amount.to_string()))
                .collect(),
        }
    }
}

/// A value that a new object could have to meet the rule.
pub fn wanted(rule: &Requirement) -> Option<Name> {
    match rule.operator {
        _ if matches!(rule.key.as_str(), "kubernetes.io/hostname" | "metadata.name") => None,
        Operator::In => rule.values.first().cloned(),
        Operator::Exists => Some("true".into()),
        _ => None,
    }
}

/// What the report calls a node that does not exist yet.
pub fn name(serial: usize) -> Name {
    format!("(new node {serial})").into()
}

/// Whether a node is one that a remedy would add.
pub fn is_new(node: &Name, snapshot: &Snapshot) -> bool {
    snapshot.named::<Node>(node).is_none()
}

/// Sets a label, and words the difference.
fn label(shape: &mut Node, key: &Name, value: &Name) -> String {
    let others = shape.metadata.labels.iter().filter(|(other, _)| *other != key);
    let labels = others.chain([(key, value)]).map(|(key, value)| (key.clone(), value.clone()));
    shape.metadata.labels = labels.collect();
    match key.as_str() {
        "kubernetes.io/os" => format!("the OS {value}"),
        "kubernetes.io/arch" => format!("the architecture {value}"),
        _ => format!("the label {key}={value}"),
    }
}

/// Puts the shape in the zone and region of the pod's volumes. `None` means that they disagree.
///
/// Any other label that a volume asks for may stand for one machine and its disk, which a new node
/// with that label would not have.
fn move_to_volumes(shape: &mut Node, scenario: &Scenario) -> Option<Vec<String>> {
    let snapshot = scenario.cluster.snapshot;
    let mut rules = Vec::new();
    for claim in claims::for_pod(scenario.pod(), snapshot) {
        let Some(volume) = snapshot.named::<PersistentVolume>(&claim.spec.volume_name) else {
            continue;
        };
        let terms = volume.affinity().into_iter().flat_map(|affinity| &affinity.terms);
        let nearest = terms.min_by_key(|term| term.unmet(None, &shape.metadata.labels).count());
        rules.extend(nearest.into_iter().flat_map(|term| term.expressions.clone()));
        let labels =
            volume.metadata.labels.iter().filter(|(key, _)| key.contains(".kubernetes.io/"));
        rules.extend(labels.map(|(key, zones)| Requirement {
            key: key.clone(),
            operator: Operator::In,
            values: zones.split("__").map(Name::from).collect(),
        }));
    }
    let mut differences = Vec::new();
    for level in ["zone", "region"] {
        let is_of_level = |key: &Name| key.rsplit_once('/').is_some_and(|(_, last)| last == level);
        let rules = rules.iter().filter(|rule| is_of_level(&rule.key)).collect_vec();
        let own = shape.metadata.labels.iter().filter(|(key, _)| is_of_level(key));
        let own = own.map(|(key, value)| (key.clone(), value.clone())).collect_vec();
        if rules.iter().all(|rule| rule.matches(&shape.metadata.labels)) {
            continue;
        }
        let mut places =
            own.iter().map(|(_, value)| value).chain(rules.iter().flat_map(|rule| &rule.values));
        let place = places.find(|place| rules.iter().all(|rule| rule.accepts(Some(place))))?;
        // A node has one zone, under however many labels.
        for key in own.iter().map(|(key, _)| key).chain(rules.iter().map(|rule| &rule.key)) {
            label(shape, key, place);
        }
        differences.push(format!("its {level} set to {place}"));
    }
    Some(differences)
}
