//! InterPodAffinity: the pod's affinity, its anti-affinity, and the anti-affinity of other pods.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::{Namespace, Object};
use unstuck_core::selector::{Labels, Selector};
use unstuck_core::snapshot::Snapshot;

use super::{Cluster, NodeView, PreFilterResult, Reason, filter_if};
use crate::NodeInfo;
use crate::objects::{Pod, PodAffinityTerm};

/// Pods by the domain that they are in: a topology key, and their node's value for it.
#[derive(Default)]
struct Domains<'a> {
    keys: Vec<&'a Name>,
    pods: HashMap<(&'a Name, &'a Name), Vec<&'a Arc<Pod>>>,
}

impl<'a> Domains<'a> {
    fn insert(&mut self, key: &'a Name, node: &'a NodeInfo, pod: &'a Arc<Pod>) {
        if let Some(value) = node.labels().get(key) {
            self.pods.entry((key, value)).or_default().push(pod);
            if !self.keys.contains(&key) {
                self.keys.push(key);
            }
        }
    }

    /// A pod in the node's domain that has not been taken off.
    fn near(&self, key: &Name, node: &NodeView) -> Option<Arc<Pod>> {
        let pods = self.pods.get(&(key, node.label(key)?))?;
        pods.iter().find(|pod| !node.has_removed(pod)).map(|pod| Arc::clone(pod))
    }
}

struct State<'a> {
    pod: &'a Pod,
    cluster: &'a Cluster<'a>,
    /// The pod's affinity, or nothing if the pods that would satisfy it may be missing from the snapshot.
    affinity: &'a [PodAffinityTerm],
    /// The pods that match all of `affinity` at once.
    wanted: Domains<'a>,
    avoided: Domains<'a>,
    repelling: Domains<'a>,
}

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let own = &pod.spec.affinity;
    let affinity =
        if own.pod.iter().all(|term| is_covered(term, pod, cluster)) { &own.pod[..] } else { &[] };
    let state = State {
        pod,
        cluster,
        affinity,
        wanted: Domains::default(),
        avoided: Domains::default(),
        repelling: Domains::default(),
    };
    let (mut wanted, mut avoided, mut repelling) = <(Domains, Domains, Domains)>::default();
    let has_terms = !(own.pod.is_empty() && own.pod_anti.is_empty());
    let (base, index) = cluster.nodes().base();
    let repels = |other: &Pod| state.repelling_terms(other).next().is_some();
    for node in cluster.nodes().among(index.repelling(base, pod.namespace(), repels)) {
        cluster.spend(node.repelling.len());
        for other in &node.repelling {
            state
                .repelling_terms(other)
                .for_each(|term| repelling.insert(&term.topology_key, node, other));
        }
    }
    if has_terms {
        let is_local = own.pod.iter().chain(&own.pod_anti).all(|term| term.is_for_own_namespace());
        let matters =
            |other: &Pod| state.is_wanted(other) || state.avoiding_terms(other).next().is_some();
        for (node, other) in cluster.pods_by_labels(is_local.then_some(pod.namespace()), matters) {
            if state.is_wanted(other) {
                affinity.iter().for_each(|term| wanted.insert(&term.topology_key, node, other));
            }
            state
                .avoiding_terms(other)
                .for_each(|term| avoided.insert(&term.topology_key, node, other));
        }
    }
    // Once it is skipped, the plugin stays off even for a nominee that would repel the pod.
    let active = has_terms || !repelling.pods.is_empty();
    let state = State { wanted, avoided, repelling, ..state };
    filter_if(active, move |node| {
        state
            .check_affinity(node)
            .or_else(|| state.check_anti_affinity(node))
            .or_else(|| state.check_others(node))
    })
}

/// A term's `namespaceSelector`, if it takes the namespaces' labels to evaluate it.
pub fn selects_namespaces(term: &PodAffinityTerm) -> Option<&Selector> {
    term.namespace_selector.as_ref().filter(|selector| !selector.is_empty())
}

fn is_covered(term: &PodAffinityTerm, owner: &Pod, cluster: &Cluster) -> bool {
    let snapshot = cluster.snapshot;
    let (_, index) = cluster.nodes().base();
    let knows_namespaces =
        || *index.knows_namespaces.get_or_init(|| unlabelled_namespace(snapshot).is_none());
    let has_pods = |namespace| snapshot.covers(Pod::KIND, namespace);
    match &term.namespace_selector {
        Some(selector) => has_pods(None) && (selector.is_empty() || knows_namespaces()),
        None if term.namespaces.is_empty() => has_pods(Some(owner.namespace())),
        None => term.namespaces.iter().all(|namespace| has_pods(Some(namespace))),
    }
}

/// A namespace that has pods in the snapshot, but no Namespace object to give its labels.
pub fn unlabelled_namespace(snapshot: &Snapshot) -> Option<&Name> {
    let mut namespaces = snapshot.all::<Pod>().map(|pod| pod.namespace()).dedup();
    namespaces.find(|namespace| snapshot.named::<Namespace>(namespace).is_none())
}

/// Whether a term of `owner` picks `other`.
pub fn picks(term: &PodAffinityTerm, owner: &Pod, other: &Pod, snapshot: &Snapshot) -> bool {
    let in_scope = || match &term.namespace_selector {
        None if term.namespaces.is_empty() => other.namespace() == owner.namespace(),
        _ if term.namespaces.contains(other.namespace()) => true,
        None => false,
        Some(selector) => {
            let namespace = snapshot.named::<Namespace>(other.namespace());
            selector.is_empty()
                || namespace.is_some_and(|namespace| selector.matches(&namespace.metadata.labels))
        }
    };
    selects_labels(term, other) && in_scope()
}

fn selects_labels(term: &PodAffinityTerm, other: &Pod) -> bool {
    term.label_selector.as_ref().is_some_and(|selector| selector.matches(&other.metadata.labels))
}

impl<'a> State<'a> {
    /// Whether one of the incoming pod's terms picks `other`.
    fn own_term_picks(&self, term: &PodAffinityTerm, other: &Pod) -> bool {
        // An upstream fault: a selector of only NotIn and DoesNotExist takes in every namespace.
        let overmatches = || {
            self.cluster.features.overmatches_namespaces
                && selects_namespaces(term)
                    .is_some_and(|selector| selector.matches(&Labels::default()))
                && selects_labels(term, other)
        };
        picks(term, self.pod, other, self.cluster.snapshot) || overmatches()
    }

    fn is_wanted(&self, other: &Pod) -> bool {
        !self.affinity.is_empty()
            && self.affinity.iter().all(|term| self.own_term_picks(term, other))
    }

    fn avoiding_terms(&self, other: &Pod) -> impl Iterator<Item = &'a PodAffinityTerm> {
        self.pod.spec.affinity.pod_anti.iter().filter(move |term| self.own_term_picks(term, other))
    }

    fn repelling_terms<'o>(&self, other: &'o Pod) -> impl Iterator<Item = &'o PodAffinityTerm> {
        other
            .spec
            .affinity
            .pod_anti
            .iter()
            .filter(move |term| picks(term, other, self.pod, self.cluster.snapshot))
    }

    fn check_affinity(&self, node: &NodeView) -> Option<Reason> {
        let refuse = |term: &PodAffinityTerm| Reason::PodAffinity(Box::new(term.clone()));
        if let Some(term) =
            self.affinity.iter().find(|term| node.label(&term.topology_key).is_none())
        {
            return Some(refuse(term));
        }
        if node.added().any(|nominee| self.is_wanted(nominee)) {
            return None;
        }
        let unmet = self
            .affinity
            .iter()
            .find(|term| self.wanted.near(&term.topology_key, node).is_none())?;
        // The first pod of a group that wants to be together may go anywhere.
        let is_first = self.is_wanted(self.pod)
            && self.wanted.pods.values().flatten().all(|other| node.has_removed(other));
        (!is_first).then(|| refuse(unmet))
    }

    fn check_anti_affinity(&self, node: &NodeView) -> Option<Reason> {
        self.pod.spec.affinity.pod_anti.iter().find_map(|term| {
            let key = &term.topology_key;
            node.label(key)?;
            let nominee =
                || node.added().find(|nominee| self.own_term_picks(term, nominee)).cloned();
            Some(Reason::PodAntiAffinity {
                key: key.clone(),
                other: self.avoided.near(key, node).or_else(nominee)?,
            })
        })
    }

    fn check_others(&self, node: &NodeView) -> Option<Reason> {
        let pod_info = self
            .repelling
            .keys
            .iter()
            .find_map(|key| Some((*key, self.repelling.near(key, node)?)));
        let (key, by) = pod_info.or_else(|| {
            node.added().find_map(|nominee| {
                let term = self
                    .repelling_terms(nominee)
                    .find(|term| node.label(&term.topology_key).is_some())?;
                Some((&term.topology_key, nominee.clone()))
            })
        })?;
        Some(Reason::Repelled { key: key.clone(), by })
    }
}
