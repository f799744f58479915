//! PodTopologySpread: no domain may get more than `maxSkew` ahead of the emptiest one, and emptier
//! domains score higher.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::selector::{Requirement, Selector};

use super::{Cluster, HIGHEST_SCORE, NodeView, PreFilterResult, Reason, filter_if};
use crate::NodeInfo;
use crate::column::Column;
use crate::node_classes::Distinctions;
use crate::node_rules::{Domains, NodeRules};
use crate::objects::{Pod, SpreadConstraint};
use crate::tally::{Counted, Query, Tally};

const HOST: &str = "kubernetes.io/hostname";
/// The keys and skews of the constraints that a pod without any is scored by.
const DEFAULTS: [(&str, i32); 2] = [(HOST, 3), ("topology.kubernetes.io/zone", 5)];

/// One required constraint, with the matching pods in each of its domains.
struct Spread<'a> {
    pod: &'a Pod,
    constraint: &'a SpreadConstraint,
    selector: Option<Selector>,
    rules: NodeRules,
    domains: Arc<Domains>,
    tally: Option<Arc<Tally>>,
    /// The two emptiest domains. Only one domain changes at a time, so one of them stays valid.
    emptiest: Vec<(Name, i64)>,
    selects_itself: bool,
}

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let spreads = required(pod, cluster);
    filter_if(!spreads.is_empty(), move |node| spreads.iter().find_map(|spread| spread.check(node)))
}

fn required<'a>(pod: &'a Pod, cluster: &Cluster) -> Vec<Spread<'a>> {
    let required = pod.spec.topology_spread_constraints.iter().filter(|it| it.is_required());
    let keys = required.clone().map(|it| it.topology_key.clone()).collect_vec();
    required.map(|constraint| Spread::new(pod, constraint, &keys, cluster)).collect()
}

pub(super) fn reads(pod: &Pod, cluster: &Cluster, distinctions: &mut Distinctions) {
    for spread in required(pod, cluster) {
        distinctions.by_domain(&spread.constraint.topology_key, spread.tally.as_deref());
        // Preemption lowers the count for each of these, even for one that was not counted.
        let selected = cluster.pods_by_labels(Some(pod.namespace()), |other| spread.selects(other));
        selected.for_each(|(info, _)| distinctions.set_apart(info.name()));
    }
}

/// A required constraint, in numbers.
pub(crate) struct Skew {
    pub key: Name,
    /// Each node's domain.
    pub column: Arc<Column<Option<Name>>>,
    /// For each value of the column, how many pods it has. `None` if it is no domain.
    pub counts: Vec<Option<usize>>,
    pub max_skew: usize,
    /// Whether each copy of the pod adds to the counts.
    pub counts_replicas: bool,
    has_enough_domains: bool,
}

impl Skew {
    /// The least count with `more` in each domain, and that domain. Below `minDomains` there is none.
    pub fn lowest(&self, more: impl Fn(usize) -> usize) -> Option<(usize, usize)> {
        let counts = self.counts.iter().enumerate().filter(|_| self.has_enough_domains);
        counts
            .filter_map(|(domain, count)| Some(((*count)?.saturating_add(more(domain)), domain)))
            .min()
    }

    pub fn emptiest_now(&self) -> Option<Name> {
        self.column.values[self.lowest(|_| 0)?.1].clone()
    }

    /// For each value of the column, whether the next pod is sure not to go there.
    pub fn closed_now(&self) -> Vec<bool> {
        let most = self.lowest(|_| 0).map_or(0, |(count, _)| count) + self.max_skew;
        self.counts
            .iter()
            .map(|count| count.unwrap_or(0) + usize::from(self.counts_replicas) > most)
            .collect()
    }

    /// For each value of the column, whether a pod can ever go there.
    pub fn open_domains(&self) -> Vec<bool> {
        let most = self.lowest(|_| 0).map_or(0, |(count, _)| count) + self.max_skew;
        let each = self.column.values.iter().zip(&self.counts);
        each.map(|(value, count)| {
            value.is_some() && (self.counts_replicas || count.unwrap_or(0) <= most)
        })
        .collect()
    }
}

pub(crate) fn skews(pod: &Pod, cluster: &Cluster) -> Vec<Skew> {
    let each = required(pod, cluster).into_iter().map(|spread| {
        let SpreadConstraint { topology_key: key, max_skew, min_domains, .. } = spread.constraint;
        let column = cluster.label_column(std::slice::from_ref(key));
        let counts = column.values.iter().map(|value| {
            let domain = value.as_ref().filter(|it| spread.domains.all.contains(*it))?;
            Some(spread.tally.as_ref().map_or(0, |tally| tally.in_domain(domain).len()))
        });
        Skew {
            key: key.clone(),
            counts: counts.collect(),
            column,
            max_skew: usize::try_from(*max_skew).unwrap_or(0),
            counts_replicas: spread.selects_itself && spread.tally.is_some(),
            has_enough_domains: spread.domains.all.len() as i64 >= min_domains.unwrap_or(1).into(),
        }
    });
    each.collect()
}

pub(super) fn score(pod: &Pod, cluster: &Cluster, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let own = &pod.spec.topology_spread_constraints;
    let constraints = match own.is_empty() {
        true => defaults(cluster.default_selector(pod).as_ref())?,
        false => own.iter().filter(|it| !it.is_required()).map(Cow::Borrowed).collect(),
    };
    constraints.first()?;
    // Under the pod's own constraints, a node that lacks one of their keys takes no part.
    let keys = constraints
        .iter()
        .filter(|_| !own.is_empty())
        .map(|it| it.topology_key.clone())
        .collect_vec();
    let has_keys = |node: &&NodeInfo| keys.iter().all(|key| node.label(key).is_some());
    let mut sums = nodes.iter().map(|node| has_keys(node).then_some(0.0)).collect_vec();

    for constraint in &constraints {
        let key = &constraint.topology_key;
        let values = nodes.iter().map(|node| node.label(key)).collect_vec();
        let scored =
            values.iter().zip(&sums).filter(|(_, sum)| sum.is_some()).map(|(value, _)| value);
        let selector = selector(pod, constraint);
        let (domains, tally) = match key == HOST {
            true => (scored.count(), count(None, selector, NodeRules::default(), pod, cluster)),
            false => {
                let rules = NodeRules::new(constraint, keys.clone(), &pod.spec);
                (
                    scored.collect::<HashSet<_>>().len(),
                    count(Some(key), selector, rules, pod, cluster),
                )
            }
        };
        let weight = ((domains + 2) as f64).ln();
        for ((sum, value), node) in sums.iter_mut().zip(values).zip(nodes) {
            if let (Some(sum), Some(value)) = (sum, value) {
                let domain = if key == HOST { node.name() } else { value };
                let pods = tally.as_ref().map_or(0, |tally| tally.in_domain(domain).len());
                *sum += pods as f64 * weight + f64::from(constraint.max_skew) - 1.0;
            }
        }
    }
    let raw = sums.into_iter().map(|sum| Some(sum?.round() as i64)).collect_vec();
    let (lowest, highest) =
        raw.iter().flatten().copied().minmax().into_option().unwrap_or_default();
    let each = raw.into_iter().map(|raw| match raw {
        None => 0,
        Some(_) if highest == 0 => HIGHEST_SCORE,
        Some(raw) => HIGHEST_SCORE * (highest + lowest - raw) / highest,
    });
    Some(each.collect())
}

fn defaults<'c>(selector: &Selector) -> Option<Vec<Cow<'c, SpreadConstraint>>> {
    let each = DEFAULTS.iter().map(|(key, max_skew)| {
        Cow::Owned(SpreadConstraint {
            topology_key: Name::new_static(key),
            max_skew: *max_skew,
            label_selector: Some(selector.clone()),
            ..SpreadConstraint::default()
        })
    });
    (!selector.is_empty()).then(|| each.collect())
}

fn selector(pod: &Pod, constraint: &SpreadConstraint) -> Option<Selector> {
    let own =
        |key: &Name| Some(Requirement::equals(key.clone(), pod.metadata.labels.get(key)?.clone()));
    let mut selector = constraint.label_selector.clone()?;
    selector.0.extend(constraint.match_label_keys.iter().filter_map(own));
    Some(selector)
}

/// An empty selector counts no pod here, although it matches a nominee or a victim.
fn count(
    key: Option<&Name>,
    selector: Option<Selector>,
    rules: NodeRules,
    pod: &Pod,
    cluster: &Cluster,
) -> Option<Arc<Tally>> {
    let counted = Counted::Selected(selector.filter(|it| !it.is_empty())?, rules);
    Some(cluster.tally(Query { key: key.cloned(), namespace: pod.namespace().clone(), counted }))
}

impl<'a> Spread<'a> {
    fn new(
        pod: &'a Pod,
        constraint: &'a SpreadConstraint,
        keys: &[Name],
        cluster: &Cluster,
    ) -> Self {
        let key = &constraint.topology_key;
        let selector = selector(pod, constraint);
        let rules = NodeRules::new(constraint, keys.to_vec(), &pod.spec);
        let domains = cluster.domains(key, &rules);
        let tally = count(Some(key), selector.clone(), rules.clone(), pod, cluster);
        let pods = |domain| tally.as_ref().map_or(0, |it| it.in_domain(domain).len() as i64);

        let mut emptiest = Vec::<(&Name, i64)>::new();
        for (domain, count) in domains.in_order.iter().map(|domain| (domain, pods(domain))) {
            let place = emptiest.partition_point(|(_, known)| *known <= count);
            if place < 2 {
                emptiest.insert(place, (domain, count));
                emptiest.truncate(2);
            }
            if matches!(emptiest[..], [_, (_, 0)]) {
                break;
            }
        }
        let emptiest =
            emptiest.into_iter().map(|(domain, count)| (domain.clone(), count)).collect();
        let selects_itself = selector.as_ref().is_some_and(|it| it.matches(&pod.metadata.labels));
        Self { pod, constraint, selector, rules, domains, tally, emptiest, selects_itself }
    }

    fn selects(&self, other: &Pod) -> bool {
        other.namespace() == self.pod.namespace()
            && self.selector.as_ref().is_some_and(|it| it.matches(&other.metadata.labels))
    }

    fn check(&self, node: &NodeView) -> Option<Reason> {
        let SpreadConstraint { topology_key: key, max_skew, min_domains, .. } = self.constraint;
        let Some(domain) = node.label(key) else {
            return Some(Reason::SpreadLabelMissing { key: key.clone() });
        };
        let change = node.changes(|other| self.selects(other).into());
        let change = if change != 0 && self.rules.include(&node.info.node) { change } else { 0 };
        let pods = self.tally.as_ref().map_or(0, |tally| tally.in_domain(domain).len() as i64);
        let own =
            (pods > 0 || self.domains.all.contains(domain)).then_some((domain, pods + change));
        let count = own.map_or(0, |(_, count)| count);

        let others = self.emptiest.iter().map(|(other, count)| (other, *count));
        let others = others.filter(|(other, _)| *other != domain);
        let enough_domains = self.domains.all.len() as i64 >= min_domains.unwrap_or(1).into();
        let lowest =
            if enough_domains { others.chain(own).min_by_key(|(_, count)| *count) } else { None };
        let skew = count + i64::from(self.selects_itself) - lowest.map_or(0, |(_, count)| count);
        (skew > i64::from(*max_skew)).then(|| Reason::Skew {
            key: key.clone(),
            domain: domain.clone(),
            count,
            lowest: lowest.map(|(domain, count)| (domain.clone(), count)),
            max_skew: *max_skew,
        })
    }
}
