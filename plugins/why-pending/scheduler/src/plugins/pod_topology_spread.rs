//! PodTopologySpread: no domain may get more than `maxSkew` ahead of the emptiest one.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::selector::{Requirement, Selector};

use super::{
    Cluster, NodeView, PreFilterResult, Reason, filter_if, node_affinity, taint_toleration,
};
use crate::NodeInfo;
use crate::objects::{Pod, SpreadConstraint};
use crate::spread_cache::{CacheKey, Domain, DomainCounts};

/// One constraint, with the number of matching pods in each of its domains.
struct Spread<'a> {
    pod: &'a Pod,
    constraint: &'a SpreadConstraint,
    selector: Option<Selector>,
    base: Arc<DomainCounts>,
    /// The domains in which this copy of the cluster differs from `base`.
    changed: HashMap<&'a Name, Domain>,
    domains: usize,
    /// The two emptiest domains. Only one domain changes at a time, so one of them stays valid.
    emptiest: Vec<(Name, i64)>,
}

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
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
        let (base, changed, domains, emptiest) = Default::default();
        let mut spread = Self { pod, constraint, selector, base, changed, domains, emptiest };
        let (_, index) = cluster.nodes().base();
        spread.base = index.spread_cache.get(spread.cache_key(), || spread.count_domains(cluster));
        spread.domains = spread.base.domains.len();
        for (node, sign) in cluster.nodes().changes().flat_map(|both| both.into_iter().zip([-1, 1]))
        {
            let Some((node, name)) = node.and_then(|node| Some((node, spread.domain_of(node)?)))
            else {
                continue;
            };
            cluster.spend(1 + node.pods.len() / 4);
            let before = spread.domain(name);
            let after = Domain {
                pods: before.pods + sign * spread.count(node),
                nodes: before.nodes + sign,
            };
            spread.domains += usize::from(after.nodes > 0);
            spread.domains -= usize::from(before.nodes > 0);
            spread.changed.insert(name, after);
        }
        let unchanged = spread.base.emptiest_first.iter().map(|(pods, name)| (*pods, name));
        let unchanged = unchanged.filter(|(_, name)| !spread.changed.contains_key(name)).take(2);
        let changed = spread.changed.iter().filter(|(_, domain)| domain.nodes > 0);
        let emptiest =
            changed.map(|(name, domain)| (domain.pods, *name)).chain(unchanged).k_smallest(2);
        spread.emptiest = emptiest.map(|(pods, name)| (name.clone(), pods)).collect();
        spread
    }

    fn cache_key(&self) -> CacheKey {
        let spec = &self.pod.spec;
        let keys = required(self.pod).map(|any| any.topology_key.clone()).collect();
        let honours_taints = self.constraint.node_taints_policy == "Honor";
        let tolerations = if honours_taints { spec.tolerations.clone() } else { Vec::new() };
        (
            (self.pod.namespace().clone(), self.selector.clone()),
            self.constraint.clone(),
            (keys, spec.node_selector.clone(), spec.affinity.node.clone(), tolerations),
        )
    }

    fn count_domains(&self, cluster: &Cluster) -> DomainCounts {
        let (nodes, index) = cluster.nodes().base();
        let mut has_any = vec![false; nodes.len()];
        for place in index.hosting(nodes, Some(self.pod.namespace()), |other| self.selects(other)) {
            has_any[place as usize] = true;
        }
        let mut domains = HashMap::<Name, Domain>::default();
        for (node, has_any) in nodes.iter().zip(has_any) {
            if let Some(name) = self.domain_of(node) {
                let domain = domains.entry(name.clone()).or_default();
                domain.nodes += 1;
                domain.pods += if has_any { self.count(node) } else { 0 };
            }
        }
        let each = domains.iter().map(|(name, domain)| (domain.pods, name.clone()));
        DomainCounts { emptiest_first: each.sorted().collect(), domains }
    }

    /// Only this first count leaves out terminating pods and empty selectors.
    fn count(&self, node: &NodeInfo) -> i64 {
        let counts_any = self.selector.as_ref().is_some_and(|selector| !selector.is_empty());
        let pods = node.pods.iter().map(|pod_info| &pod_info.pod);
        pods.filter(|other| counts_any && self.selects(other) && !other.metadata.is_terminating())
            .count() as i64
    }

    fn domain_of<'n>(&self, node: &'n NodeInfo) -> Option<&'n Name> {
        if self.includes(node) { node.labels().get(&self.constraint.topology_key) } else { None }
    }

    fn domain(&self, name: &Name) -> Domain {
        self.changed.get(name).or_else(|| self.base.domains.get(name)).copied().unwrap_or_default()
    }

    /// Whether the node forms a domain. By default a tainted or full node does.
    fn includes(&self, node: &NodeInfo) -> bool {
        let spec = &self.pod.spec;
        let constraint = self.constraint;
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
        let Domain { pods, nodes } = self.domain(domain);
        let own = (nodes > 0).then_some((domain, pods + change));
        let count = own.map_or(0, |(_, count)| count);

        let others = self
            .emptiest
            .iter()
            .map(|(other, count)| (other, *count))
            .filter(|(other, _)| *other != domain);
        let enough_domains = self.domains as i64 >= min_domains.unwrap_or(1).into();
        let lowest =
            if enough_domains { others.chain(own).min_by_key(|(_, count)| *count) } else { None };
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
