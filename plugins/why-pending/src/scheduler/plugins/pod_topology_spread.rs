//! PodTopologySpread: no domain may get more than `maxSkew` ahead of the emptiest one.

use std::collections::HashMap;

use itertools::Itertools;
use unstuck_common::{
    Name,
    objects::{Pod, SpreadConstraint},
    selector::{Requirement, Selector},
};

use super::{Cluster, NodeView, Prepared, Reason, filter_if, node_affinity, taint_toleration};
use crate::scheduler::NodeInfo;

/// One constraint, with the number of matching pods in each of its domains.
struct Spread<'a> {
    pod: &'a Pod,
    constraint: &'a SpreadConstraint,
    selector: Option<Selector>,
    counts: HashMap<&'a Name, i64>,
    /// The two emptiest domains. Only one domain changes at a time, so one of them stays valid.
    emptiest: Vec<(&'a Name, i64)>,
}

pub(super) fn prepare<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> Prepared<'a> {
    let spreads =
        required(pod).map(|constraint| Spread::new(pod, constraint, cluster)).collect_vec();
    filter_if(!spreads.is_empty(), move |node| spreads.iter().find_map(|spread| spread.check(node)))
}

fn required(pod: &Pod) -> impl Iterator<Item = &SpreadConstraint> {
    pod.spec.topology_spread_constraints.iter().filter(|constraint| constraint.is_required())
}

impl<'a> Spread<'a> {
    fn new(pod: &'a Pod, constraint: &'a SpreadConstraint, cluster: &'a Cluster<'a>) -> Self {
        let selector = constraint.label_selector.clone().map(|mut selector| {
            let own = |key: &Name| {
                Some(Requirement::equals(key.clone(), pod.metadata.labels.get(key)?.clone()))
            };
            selector.0.extend(constraint.match_label_keys.iter().filter_map(own));
            selector
        });
        let mut spread =
            Self { pod, constraint, selector, counts: HashMap::new(), emptiest: Vec::new() };
        // Only this first count leaves out terminating pods and empty selectors.
        let counts_any = spread.selector.as_ref().is_some_and(|selector| !selector.is_empty());
        for node in cluster.nodes() {
            if let Some(domain) =
                node.labels().get(&constraint.topology_key).filter(|_| spread.includes(node))
            {
                let pods = node.pods.iter().map(|resident| &resident.pod);
                let count = pods
                    .filter(|other| {
                        counts_any && spread.selects(other) && !other.metadata.is_terminating()
                    })
                    .count();
                *spread.counts.entry(domain).or_default() += count as i64;
            }
        }
        let domains = spread.counts.iter().map(|(domain, count)| (*domain, *count));
        spread.emptiest =
            domains.k_smallest_by_key(2, |&(domain, count)| (count, domain)).collect();
        spread
    }

    /// Whether the node forms a domain. By default a tainted or full node does.
    fn includes(&self, node: &NodeInfo) -> bool {
        let (spec, constraint) = (&self.pod.spec, self.constraint);
        required(self.pod).all(|any| node.labels().get(&any.topology_key).is_some())
            && (constraint.node_affinity_policy == "Ignore" || node_affinity::matches(spec, node))
            && (constraint.node_taints_policy != "Honor"
                || taint_toleration::untolerated(spec, &node.node).next().is_none())
    }

    fn selects(&self, other: &Pod) -> bool {
        other.namespace() == self.pod.namespace()
            && self
                .selector
                .as_ref()
                .is_some_and(|selector| selector.matches(&other.metadata.labels))
    }

    fn check(&self, node: &NodeView) -> Option<Reason> {
        let SpreadConstraint { topology_key: key, max_skew, min_domains, .. } = self.constraint;
        let Some(domain) = node.label(key) else {
            return Some(Reason::SpreadLabelMissing { key: key.clone() });
        };
        let change = node.changes(|other| self.selects(other).into());
        let change = if change != 0 && self.includes(node.info) { change } else { 0 };
        let own = self.counts.get(domain).map(|count| (domain, count + change));
        let count = own.map_or(0, |(_, count)| count);

        let others = self.emptiest.iter().copied().filter(|(other, _)| *other != domain);
        let enough_domains = self.counts.len() as i64 >= min_domains.unwrap_or(1).into();
        let lowest = others.chain(own).min_by_key(|(_, count)| *count).filter(|_| enough_domains);
        let skew = count + i64::from(self.selects(self.pod)) - lowest.map_or(0, |(_, count)| count);
        (skew > i64::from(*max_skew)).then(|| Reason::Skew {
            key: key.clone(),
            domain: domain.clone(),
            count,
            lowest: lowest.map(|(domain, count)| (domain.clone(), count)),
            max_skew: *max_skew,
        })
    }
}
