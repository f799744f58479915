//! InterPodAffinity: the pod's affinity and anti-affinity, and those of other pods towards it.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Snapshot;

use super::{Cluster, HIGHEST_SCORE, NodeView, PreFilterResult, Reason, filter_if};
use crate::NodeInfo;
use crate::node_classes::Distinctions;
use crate::objects::{Pod, PodAffinityTerm, TermEffect};
use crate::tally::{Counted, Query, Tally};

struct State<'a> {
    pod: &'a Pod,
    snapshot: &'a Snapshot,
    /// For each term of its affinity, the pods that match all of them at once. It is empty if those
    /// may be missing from the snapshot.
    wanted: Vec<(&'a PodAffinityTerm, Arc<Tally>)>,
    avoided: Vec<(&'a PodAffinityTerm, Arc<Tally>)>,
    /// The anti-affinity terms of other pods that pick it.
    repelling: Vec<(&'a PodAffinityTerm, Arc<Tally>)>,
}

fn state<'a>(pod: &'a Pod, cluster: &'a Cluster) -> State<'a> {
    let own = &pod.spec.affinity;
    let is_covered = own.pod.iter().all(|term| is_covered(term, pod, cluster));
    let wanted = own
        .pod
        .iter()
        .filter(|_| is_covered)
        .map(|term| (term, picked(&own.pod, term, pod, cluster)));
    let avoided = own
        .pod_anti
        .iter()
        .map(|term| (term, picked(std::slice::from_ref(term), term, pod, cluster)));
    let repelling = aimed_at(pod, cluster, |effect| effect == TermEffect::Repels);
    State {
        pod,
        snapshot: cluster.snapshot,
        wanted: wanted.collect(),
        avoided: avoided.collect(),
        repelling: repelling.map(|(term, _, tally)| (term, tally)).collect(),
    }
}

pub(super) fn reads(pod: &Pod, cluster: &Cluster, distinctions: &mut Distinctions) {
    let State { wanted, avoided, repelling, .. } = state(pod, cluster);
    distinctions.reads_nominees();
    for (term, tally) in wanted.iter().chain(&avoided).chain(&repelling) {
        distinctions.by_domain(&term.topology_key, Some(tally));
    }
}

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let (own, state) = (&pod.spec.affinity, state(pod, cluster));
    // Once it is skipped, the plugin stays off even for a nominee that would repel the pod.
    let active = !(own.pod.is_empty() && own.pod_anti.is_empty() && state.repelling.is_empty());
    filter_if(active, move |node| {
        state
            .check_affinity(node)
            .or_else(|| state.check_anti_affinity(node))
            .or_else(|| state.check_others(node))
    })
}

/// The topology keys by which the pod's anti-affinity keeps its own copies apart.
pub(crate) fn keys_that_part_replicas<'p>(pod: &'p Pod, cluster: &Cluster) -> Vec<&'p Name> {
    let own =
        pod.spec.affinity.pod_anti.iter().filter(|term| picks(term, pod, pod, cluster.snapshot));
    own.map(|term| &term.topology_key).unique().collect()
}

/// Whether its affinity is to pods like itself, of which none has a node yet.
pub(crate) fn is_first_of_group(pod: &Pod, cluster: &Cluster) -> bool {
    !pod.spec.affinity.pod.is_empty()
        && state(pod, cluster).wanted.iter().all(|(_, tally)| tally.by_domain.is_empty())
}

/// Each pod in a node's domain adds the weight of every term between it and the incoming pod.
pub(super) fn score(pod: &Pod, cluster: &Cluster, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let own = pod.spec.affinity.preferred_pods.iter();
    let own =
        own.map(|(weight, term)| (*weight, picked(std::slice::from_ref(term), term, pod, cluster)));
    let others = aimed_at(pod, cluster, |effect| effect != TermEffect::Repels);
    let others = others.filter_map(|(_, effect, tally)| match effect {
        TermEffect::Scores(weight) => Some((weight, tally)),
        TermEffect::Repels => None,
    });
    let tallies = own.chain(others).filter(|(_, tally)| !tally.by_domain.is_empty()).collect_vec();
    tallies.first()?;
    let sum = |node: &&NodeInfo| -> i64 {
        tallies.iter().map(|(weight, tally)| weight * tally.near(node).len() as i64).sum()
    };
    let raw = nodes.iter().map(sum).collect_vec();
    let (lowest, highest) = raw.iter().copied().minmax().into_option()?;
    let share = |raw: i64| (raw - lowest) as f64 / (highest - lowest).max(1) as f64;
    Some(raw.into_iter().map(|raw| (HIGHEST_SCORE as f64 * share(raw)) as i64).collect())
}

/// The pods that all of the incoming pod's `terms` pick, by the topology of the one called `by`.
fn picked(
    terms: &[PodAffinityTerm],
    by: &PodAffinityTerm,
    pod: &Pod,
    cluster: &Cluster,
) -> Arc<Tally> {
    let counted = Counted::Picked {
        terms: terms.to_vec(),
        overmatches: cluster.features.overmatches_namespaces,
    };
    cluster.tally(Query {
        key: Some(by.topology_key.clone()),
        namespace: pod.namespace().clone(),
        counted,
    })
}

/// Each different term by which some pods pick the incoming one, with those pods.
fn aimed_at<'a>(
    pod: &'a Pod,
    cluster: &'a Cluster,
    is_wanted: fn(TermEffect) -> bool,
) -> impl Iterator<Item = (&'a PodAffinityTerm, TermEffect, Arc<Tally>)> {
    let terms = cluster.pods_with_terms_for(pod.namespace()).flat_map(move |other| {
        let own = other.spec.affinity.pod_terms();
        own.filter(move |(term, effect)| {
            is_wanted(*effect) && picks(term, other, pod, cluster.snapshot)
        })
        .map(|(term, effect)| (other.namespace(), term, effect))
    });
    let each = terms.unique().map(|(namespace, term, effect)| {
        let (key, counted) =
            (Some(term.topology_key.clone()), Counted::Having(term.clone(), effect));
        (term, effect, cluster.tally(Query { key, namespace: namespace.clone(), counted }))
    });
    each.filter(|(.., tally)| !tally.by_domain.is_empty())
}

fn is_covered(term: &PodAffinityTerm, owner: &Pod, cluster: &Cluster) -> bool {
    let has_pods = |namespace| cluster.snapshot.covers(Pod::KIND, namespace);
    match &term.namespace_selector {
        Some(selector) => has_pods(None) && (selector.is_empty() || cluster.knows_namespaces()),
        None if term.namespaces.is_empty() => has_pods(Some(owner.namespace())),
        None => term.namespaces.iter().all(|namespace| has_pods(Some(namespace))),
    }
}

/// Whether a term of `owner` picks `other`.
pub fn picks(term: &PodAffinityTerm, owner: &Pod, other: &Pod, snapshot: &Snapshot) -> bool {
    term.selects_labels(&other.metadata.labels)
        && term.reaches(owner.namespace(), other.namespace(), snapshot)
}

/// A pod in the node's domain that has not been taken off.
fn near(tally: &Tally, node: &NodeView) -> Option<Arc<Pod>> {
    tally.near(node.info).iter().find(|pod| !node.has_removed(pod)).cloned()
}

impl State<'_> {
    fn counts(&self, tally: &Tally, pod: &Pod) -> bool {
        tally.query.weight(pod, self.snapshot) > 0
    }

    fn check_affinity(&self, node: &NodeView) -> Option<Reason> {
        let (_, any) = self.wanted.first()?;
        let refuse = |term: &PodAffinityTerm| Reason::PodAffinity(Box::new(term.clone()));
        if let Some((term, _)) =
            self.wanted.iter().find(|(it, _)| node.label(&it.topology_key).is_none())
        {
            return Some(refuse(term));
        }
        if node.added().any(|nominee| self.counts(any, nominee)) {
            return None;
        }
        let (unmet, _) = self.wanted.iter().find(|(_, tally)| near(tally, node).is_none())?;
        // The first pod of a group that wants to be together may go anywhere.
        let mut partners =
            self.wanted.iter().flat_map(|(_, tally)| tally.by_domain.values()).flatten();
        let is_first = self.counts(any, self.pod) && partners.all(|other| node.has_removed(other));
        (!is_first).then(|| refuse(unmet))
    }

    fn check_anti_affinity(&self, node: &NodeView) -> Option<Reason> {
        self.avoided.iter().find_map(|(term, tally)| {
            let nominee = || {
                let nominee = node.added().find(|nominee| self.counts(tally, nominee))?;
                node.label(&term.topology_key).map(|_| nominee.clone())
            };
            let other = near(tally, node).or_else(nominee)?;
            Some(Reason::PodAntiAffinity { key: term.topology_key.clone(), other })
        })
    }

    fn check_others(&self, node: &NodeView) -> Option<Reason> {
        let mut repelling = self.repelling.iter();
        let placed =
            repelling.find_map(|(term, tally)| Some((&term.topology_key, near(tally, node)?)));
        let (key, by): (&Name, _) = placed.or_else(|| {
            node.added().find_map(|nominee| {
                let term = nominee.spec.affinity.pod_anti.iter().find(|term| {
                    picks(term, nominee, self.pod, self.snapshot)
                        && node.label(&term.topology_key).is_some()
                })?;
                Some((&term.topology_key, nominee.clone()))
            })
        })?;
        Some(Reason::Repelled { key: key.clone(), by })
    }
}
