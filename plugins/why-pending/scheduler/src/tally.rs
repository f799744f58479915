//! The pods that a rule counts, by topology domain. A cluster keeps its latest tallies up to date as
//! pods come and go, so that the next replica does not count them again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use unstuck_core::Name;
use unstuck_core::selector::{Labels, Selector};
use unstuck_core::snapshot::Snapshot;

use crate::NodeInfo;
use crate::node_rules::NodeRules;
use crate::objects::{Node, Pod, PodAffinityTerm, TermEffect};
use crate::pod_index::Grouping;

/// How many tallies a cluster keeps. Each is looked at for every pod that is added or removed.
const KEPT: usize = 16;

#[derive(PartialEq)]
pub(crate) struct Query {
    /// The topology key. With none, each node is a domain.
    pub key: Option<Name>,
    /// That of the pod whose rule it is.
    pub namespace: Name,
    pub counted: Counted,
}

#[derive(PartialEq)]
pub(crate) enum Counted {
    /// For a spread. It leaves out terminating pods.
    Selected(Selector, NodeRules),
    /// Those that all these terms of an incoming pod pick.
    Picked { terms: Vec<PodAffinityTerm>, overmatches: bool },
    /// Those that have this term, as often as they have it.
    Having(PodAffinityTerm, TermEffect),
}

impl Query {
    /// Where in the index its pods are.
    pub fn scope(&self) -> (Grouping, Option<&Name>) {
        match &self.counted {
            Counted::Picked { terms, .. } if !terms.iter().any(|it| it.is_for_own_namespace()) => {
                (Grouping::Labels, None)
            }
            Counted::Selected(..) | Counted::Picked { .. } => {
                (Grouping::Labels, Some(&self.namespace))
            }
            Counted::Having(..) => (Grouping::Terms, Some(&self.namespace)),
        }
    }

    /// How often a pod counts, going by its namespace, labels and terms alone.
    pub fn weight(&self, pod: &Pod, snapshot: &Snapshot) -> usize {
        let labels = &pod.metadata.labels;
        match &self.counted {
            Counted::Picked { terms, overmatches } => {
                // An upstream fault: a selector of only NotIn and DoesNotExist takes in every namespace.
                let takes_all = |term: &PodAffinityTerm| {
                    *overmatches
                        && term
                            .selects_namespaces()
                            .is_some_and(|it| it.matches(&Labels::default()))
                };
                usize::from(terms.iter().all(|term| {
                    term.selects_labels(labels)
                        && (term.reaches(&self.namespace, pod.namespace(), snapshot)
                            || takes_all(term))
                }))
            }
            _ if *pod.namespace() != self.namespace => 0,
            Counted::Selected(selector, _) => usize::from(selector.matches(labels)),
            Counted::Having(term, effect) => {
                pod.spec.affinity.pod_terms().filter(|own| *own == (term, *effect)).count()
            }
        }
    }

    fn domain<'n>(&self, node: &'n Node) -> Option<&'n Name> {
        self.key.as_ref().map_or(Some(&node.metadata.name), |key| node.metadata.labels.get(key))
    }

    /// The domain in which a pod counts, and how often.
    fn place<'n>(
        &self,
        pod: &Pod,
        node: &'n Node,
        snapshot: &Snapshot,
    ) -> Option<(&'n Name, usize)> {
        let weight = Some(self.weight(pod, snapshot)).filter(|weight| *weight > 0)?;
        if let Counted::Selected(_, rules) = &self.counted
            && (pod.metadata.is_terminating() || !rules.include(node))
        {
            return None;
        }
        Some((self.domain(node)?, weight))
    }
}

#[derive(Clone)]
pub(crate) struct Tally {
    pub query: Arc<Query>,
    /// No list is empty.
    pub by_domain: HashMap<Name, Vec<Arc<Pod>>>,
}

impl Tally {
    pub fn new<'a>(
        query: Query,
        pods: impl IntoIterator<Item = (&'a Node, &'a Arc<Pod>)>,
        snapshot: &Snapshot,
    ) -> Self {
        let mut tally = Self { query: Arc::new(query), by_domain: HashMap::default() };
        for (node, pod) in pods {
            if let Some(place) = tally.query.place(pod, node, snapshot) {
                tally.add(pod, place);
            }
        }
        tally
    }

    pub fn in_domain(&self, domain: &Name) -> &[Arc<Pod>] {
        self.by_domain.get(domain).map_or(&[], Vec::as_slice)
    }

    /// The pods in the node's domain.
    pub fn near(&self, node: &NodeInfo) -> &[Arc<Pod>] {
        let domain =
            self.query.key.as_ref().map_or_else(|| Some(node.name()), |key| node.label(key));
        domain.map_or(&[], |domain| self.in_domain(domain))
    }

    fn add(&mut self, pod: &Arc<Pod>, (domain, weight): (&Name, usize)) {
        self.by_domain
            .entry(domain.clone())
            .or_default()
            .extend(std::iter::repeat_n(pod.clone(), weight));
    }

    fn remove(&mut self, pod: &Arc<Pod>, domain: &Name) {
        let Some(pods) = self.by_domain.get_mut(domain) else { return };
        pods.retain(|other| !Arc::ptr_eq(other, pod));
        if pods.is_empty() {
            self.by_domain.remove(domain);
        }
    }
}

/// The one that was used last comes last.
#[derive(Default)]
pub(crate) struct Tallies(Mutex<Vec<Arc<Tally>>>);

impl Clone for Tallies {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.lock().clone()))
    }
}

impl Tallies {
    fn lock(&self) -> MutexGuard<'_, Vec<Arc<Tally>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, query: Query, count: impl FnOnce(Query) -> Tally) -> Arc<Tally> {
        let mut kept = self.lock();
        let known = kept.iter().rposition(|it| *it.query == query).map(|index| kept.remove(index));
        let tally = known.unwrap_or_else(|| Arc::new(count(query)));
        if kept.len() == KEPT {
            kept.remove(0);
        }
        kept.push(tally.clone());
        tally
    }

    pub fn add(&mut self, pod: &Arc<Pod>, node: &Node, snapshot: &Snapshot) {
        for tally in self.lock().iter_mut() {
            if let Some(place) = tally.query.place(pod, node, snapshot) {
                Arc::make_mut(tally).add(pod, place);
            }
        }
    }

    pub fn remove(&mut self, pod: &Arc<Pod>, node: &Node, snapshot: &Snapshot) {
        for tally in self.lock().iter_mut() {
            if let Some((domain, _)) = tally.query.place(pod, node, snapshot) {
                Arc::make_mut(tally).remove(pod, domain);
            }
        }
    }
}
