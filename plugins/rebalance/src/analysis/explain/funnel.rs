//! How many clusters each rule leaves, and the room of those that pass.

use std::cmp::Reverse;

use itertools::Itertools;
use unstuck_core::Name;

use super::cause::Subject;
use crate::report::{ClusterRoom, Lost, Rule, Step};
use crate::scheduler::{Limit, Outcome, Refusal, Strategy};

pub fn rule(refusal: &Refusal) -> Rule {
    match refusal {
        Refusal::Deleting => Rule::Deletion,
        Refusal::Affinity => Rule::Affinity,
        Refusal::Taint(_) => Rule::Taints,
        Refusal::Api => Rule::Api,
        Refusal::Lacks(_) => Rule::Topology,
        Refusal::Eviction => Rule::Eviction,
    }
}

pub fn steps(Subject { question, attempt, .. }: &Subject) -> Vec<Step> {
    let refused =
        attempt.refused.iter().map(|(cluster, why)| (rule(why), why.of_one(), cluster.name()));
    let is_selected = |name: &Name| attempt.selected.iter().any(|it| it.cluster.name() == name);
    let left_out =
        attempt.passing.iter().map(|it| it.cluster.name()).filter(|name| !is_selected(name));
    let left_out = left_out.map(|name| (Rule::Spread, "is not selected".to_owned(), name));
    let placement = attempt
        .outcomes
        .first()
        .and_then(|it| if let Outcome::Placed(it) = it { Some(it) } else { None });
    let unused = attempt
        .selected
        .iter()
        .map(|it| it.cluster.name())
        .filter(|name| placement.is_none_or(|it| !it.contains_key(*name)));
    let why = if placement.is_some() { "gets no replica" } else { "has too little room" };
    let all =
        refused.chain(left_out).chain(unused.map(|name| (Rule::Division, why.to_owned(), name)));

    let mut left = question.clusters.len();
    let by_rule = all.sorted().chunk_by(|(rule, ..)| *rule);
    let steps = by_rule.into_iter().map(|(rule, own)| {
        let by_reason = own.chunk_by(|(_, why, _)| why.clone());
        let lost = by_reason
            .into_iter()
            .map(|(why, own)| Lost { why, clusters: own.map(|(.., name)| name.clone()).collect() });
        let lost = lost.collect_vec();
        left -= lost.iter().map(|it| it.clusters.len()).sum::<usize>();
        Step { rule, left, lost }
    });
    steps.collect()
}

pub fn limit_in_words(limit: &Limit) -> String {
    match limit {
        Limit::None => String::new(),
        Limit::NoSummary => "no resource summary".into(),
        Limit::Resource(resource) => resource.to_string(),
        Limit::Absent(resource) => format!("no {resource} at all"),
        Limit::Nodes => "the free room of single nodes".into(),
        Limit::OutsideModel(resource) => format!("{resource}, which its resource model lacks"),
    }
}

/// The clusters that it is on come first, and then the roomiest.
pub fn rooms(Subject { question, attempt, .. }: &Subject) -> Vec<ClusterRoom> {
    let held = question.binding.placement();
    let current = attempt
        .refused
        .iter()
        .map(|(cluster, _)| *cluster)
        .filter(|it| held.contains_key(it.name()));
    let clusters = attempt.passing.iter().map(|it| it.cluster).chain(current);
    let each = clusters.filter(|_| attempt.strategy != Strategy::Whole).map(|cluster| {
        let (name, room) = (cluster.name(), question.room(cluster));
        ClusterRoom {
            name: name.clone(),
            replicas: held.get(name).copied().unwrap_or(0),
            ready: question.binding.ready_on(name),
            room: room.replicas,
            limited_by: limit_in_words(&room.limit),
        }
    });
    let has_pods = question.binding.spec.replicas > 0;
    each.filter(|_| has_pods)
        .sorted_by_key(|it| (it.replicas == 0, Reverse(it.room), it.name.clone()))
        .collect()
}
