//! NodeAffinity: the `nodeSelector` and one term of the required affinity must both match. Preferred
//! terms score by their weights.

use std::collections::BTreeSet;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::selector::{Operator, Requirement};

use super::{Cluster, PreFilterResult, Reason, filter_if, scaled};
use crate::NodeInfo;
use crate::node_classes::Distinctions;
use crate::objects::{Pod, PodSpec};

pub(super) fn pre_filter<'a>(pod: &'a Pod, _: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let spec = &pod.spec;
    if named_nodes(spec).is_some_and(|names| names.is_empty()) {
        return Err(Reason::NamesConflict);
    }
    filter_if(spec.affinity.node.is_some() || !spec.node_selector.is_empty(), |node| {
        (!matches(spec, node.info)).then(|| Reason::NodeAffinity(unmet(spec, node.info)))
    })
}

pub(super) fn reads(pod: &Pod, _: &Cluster, distinctions: &mut Distinctions) {
    let terms = pod.spec.affinity.node.iter().flat_map(|affinity| &affinity.terms);
    let keys = terms.clone().flat_map(|term| &term.expressions).map(|rule| &rule.key);
    let keys = pod.spec.node_selector.iter().map(|(key, _)| key).chain(keys);
    keys.unique().for_each(|key| distinctions.by_label(key));
    let names = terms.flat_map(|term| &term.fields).flat_map(|rule| &rule.values);
    names.for_each(|name| distinctions.set_apart(name));
}

pub(super) fn score(pod: &Pod, _: &Cluster, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let terms = Some(&pod.spec.affinity.preferred_nodes).filter(|terms| !terms.is_empty())?;
    let sums = nodes.iter().map(|node| {
        let matching =
            terms.iter().filter(|it| it.preference.matches(Some(node.name()), node.labels()));
        matching.map(|term| i64::from(term.weight)).sum()
    });
    Some(scaled(sums.collect()))
}

pub fn matches(spec: &PodSpec, node: &NodeInfo) -> bool {
    spec.node_selector.iter().all(|(key, value)| node.labels().get(key) == Some(value))
        && spec
            .affinity
            .node
            .as_ref()
            .is_none_or(|affinity| affinity.matches(Some(node.name()), node.labels()))
}

fn unmet(spec: &PodSpec, node: &NodeInfo) -> Vec<Requirement> {
    let selected =
        spec.node_selector.iter().filter(|(key, value)| node.labels().get(key) != Some(value));
    let mut unmet: Vec<_> =
        selected.map(|(key, value)| Requirement::equals(key.clone(), value.clone())).collect();
    let terms =
        spec.affinity.node.iter().flat_map(|affinity| &affinity.terms).filter(|term| term.usable);
    if let Some(nearest) =
        terms.min_by_key(|term| term.unmet(Some(node.name()), node.labels()).count())
    {
        unmet.extend(nearest.unmet(Some(node.name()), node.labels()).cloned());
    }
    unmet
}

/// The nodes that the affinity names, if every term names some, as a DaemonSet pod's does.
pub fn named_nodes(spec: &PodSpec) -> Option<BTreeSet<Name>> {
    let terms = &spec.affinity.node.as_ref().filter(|affinity| !affinity.terms.is_empty())?.terms;
    terms.iter().try_fold(BTreeSet::new(), |mut names, term| {
        let naming = term
            .fields
            .iter()
            .filter(|field| field.key == "metadata.name" && field.operator == Operator::In);
        let sets = naming.map(|field| field.values.iter().cloned().collect::<BTreeSet<_>>());
        names.extend(sets.reduce(|one, other| &one & &other)?);
        Some(names)
    })
}
