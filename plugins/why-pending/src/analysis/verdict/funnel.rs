//! Groups the nodes by the first rule that each fails, in the scheduler's words and in ours.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_core::{Name, words};
use unstuck_scheduler::{Cluster, MessageCache, NodeSet, OnNodes, Plugin, Reason, message};

use crate::analysis::node_fit::ranking::{Distance, Ranking};
use crate::analysis::node_fit::{self, phrases};
use crate::report::{Loss, Nodes, ReasonEntry, Step};

/// How many nodes a list names, unless the user asked for all.
pub fn named(every_node: bool) -> usize {
    if every_node { usize::MAX } else { 20 }
}

fn nodes(sets: &[&NodeSet], cluster: &Cluster, every_node: bool) -> Nodes {
    let named = NodeSet::merged(sets, cluster).take(named(every_node));
    Nodes {
        count: sets.iter().map(|set| set.len()).sum(),
        nodes: named.map(|it| it.name().clone()).collect(),
    }
}

pub fn reason_entries(
    reasons: &[OnNodes<Vec<Reason>>],
    cluster: &Cluster,
    every_node: bool,
) -> Vec<ReasonEntry> {
    let mut groups = BTreeMap::<_, Vec<&NodeSet>>::new();
    let mut cache = MessageCache::new(|reason: &Reason| message::wording(reason, cluster.features));
    for OnNodes { nodes, value: reasons } in reasons {
        for reason in reasons {
            groups.entry((reason.plugin(), cache.get(reason))).or_default().push(nodes);
        }
    }
    let entries = groups.into_iter().map(|((plugin, reason), sets)| ReasonEntry {
        plugin,
        reason: reason.into(),
        nodes: nodes(&sets, cluster, every_node),
    });
    entries.collect()
}

pub fn steps(
    reasons: &[OnNodes<Vec<Reason>>],
    ranking: &Ranking,
    leading: Option<Plugin>,
    cluster: &Cluster,
    every_node: bool,
) -> Vec<Step> {
    let phrase = |reasons: &[Reason], count| {
        words::and(reasons.iter().map(|reason| phrases::shared(reason, count)))
    };
    let mut by_plugin = BTreeMap::<_, BTreeMap<Name, (&[Reason], Vec<&NodeSet>)>>::new();
    let mut cache = MessageCache::new(|reason: &Reason| phrases::shared(reason, 2));
    for OnNodes { nodes, value: reasons } in reasons {
        let Some(first) = reasons.first() else { continue };
        let groups = by_plugin.entry(first.plugin()).or_default();
        let words = match reasons.len() {
            1 => cache.get(first),
            _ => words::and(reasons.iter().map(|reason| cache.get(reason))).into(),
        };
        groups.entry(words).or_insert((reasons, Vec::new())).1.push(nodes);
    }
    // The rule that stops the nearest nodes gets its row, even if earlier rules leave it no node.
    if let Some(plugin) = leading {
        by_plugin.entry(plugin).or_default();
    }
    let mut left = cluster.nodes().len();
    let steps = by_plugin.into_iter().map(|(plugin, groups)| {
        let lost = groups.into_values().map(|(reasons, sets)| Loss {
            why: phrase(reasons, sets.iter().map(|set| set.len()).sum()),
            subject: node_fit::names::of_sets(&sets, cluster),
            nodes: nodes(&sets, cluster, every_node),
            noise: Distance::from_reason(&reasons[0]) == Distance::ControlPlane
                && ranking.contenders()[0].distance != Distance::ControlPlane,
        });
        let lost = lost.sorted_by_key(|loss| (loss.noise, Reverse(loss.nodes.count))).collect_vec();
        left -= lost.iter().map(|loss| loss.nodes.count).sum::<usize>();
        Step { plugin, left, decisive: Some(plugin) == leading, lost }
    });
    steps.collect()
}
