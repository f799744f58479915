//! The label that a selector which matches no node was probably meant to name.

use itertools::Itertools;
use unstuck_core::selector::{Operator, Requirement};
use unstuck_core::{Name, words};
use unstuck_scheduler::Cluster;

/// How alike two spellings must be, from 0 to 1, for one to be taken as a typo of the other.
const ALIKE: f64 = 0.6;

/// The key and value, on some node, that are spelled most like the rule's.
pub fn nearest(rule: &Requirement, cluster: &Cluster) -> Option<(Name, Name)> {
    if !matches!(rule.operator, Operator::In | Operator::Exists) {
        return None;
    }
    let is_half_right = |(key, value): &(&Name, &Name)| {
        **key == rule.key || rule.values.is_empty() || rule.values.contains(value)
    };
    cluster.spend(cluster.nodes().len());
    let labels = cluster.nodes().iter().flat_map(|node| node.labels().iter());
    let labels = labels.filter(is_half_right).unique();
    let scored = labels.filter_map(|(key, value)| {
        // A key with the wrong prefix, such as a retired beta one, counts as near.
        let of_key = likeness(key, &rule.key).max(0.9 * likeness(bare(key), bare(&rule.key)));
        let of_value = rule
            .values
            .iter()
            .map(|wanted| likeness(value, wanted))
            .reduce(f64::max)
            .unwrap_or(1.0);
        let is_one_typo =
            of_key >= ALIKE && of_value >= ALIKE && (of_key == 1.0 || of_value == 1.0);
        is_one_typo.then_some((of_key + of_value, key, value))
    });
    let (_, key, value) = scored.max_by(|one, other| {
        one.0.total_cmp(&other.0).then((other.1, other.2).cmp(&(one.1, one.2)))
    })?;
    Some((key.clone(), value.clone()))
}

/// Whether the rule looks like a typo of this label. `zone-a` is near `zone-b` and `a100` is near
/// `a10g`, and each is another thing.
pub fn is_misspelling(rule: &Requirement, key: &str, value: &str) -> bool {
    let is_typo = |wanted: &Name| {
        let mut parts = wanted.split(['-', '.', '_']).zip(value.split(['-', '.', '_']));
        parts.all(|(one, other)| {
            one.eq_ignore_ascii_case(other)
                || [one, other]
                    .iter()
                    .all(|part| part.len() > 2 && part.chars().all(char::is_alphabetic))
        })
    };
    let is_described = key.contains("kubernetes.io/") || key.contains("karpenter");
    rule.key != key || (!is_described && rule.values.iter().any(is_typo))
}

/// A clause about what the nodes have instead.
pub fn hint(rule: &Requirement, cluster: &Cluster) -> Option<String> {
    if let Some((key, value)) = nearest(rule, cluster) {
        let nodes = cluster.nodes().iter().filter(|node| node.labels().get(&key) == Some(&value));
        let nodes = nodes.map(|node| node.name()).collect_vec();
        return Some(format!(
            "the nearest label is {key}={value}, on {}",
            words::truncated_list(&nodes, nodes.len(), 2)
        ));
    }
    let values = cluster
        .nodes()
        .iter()
        .filter_map(|node| node.labels().get(&rule.key))
        .sorted()
        .dedup()
        .collect_vec();
    (!values.is_empty()).then(|| {
        format!("the nodes have {}={}", rule.key, words::truncated_list(&values, values.len(), 4))
    })
}

fn bare(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}

fn likeness(one: &str, other: &str) -> f64 {
    match one == other {
        true => 1.0,
        false => {
            0.99 * strsim::normalized_damerau_levenshtein(
                &one.to_lowercase(),
                &other.to_lowercase(),
            )
        }
    }
}
