//! What holds a workload where it is.

use itertools::Itertools;
use unstuck_core::{Name, words};

use crate::scheduler::{Attempt, Outcome, Question, Refusal, Strategy};

/// How many clusters a sentence names.
const NAMED: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hold {
    LaterGroup,
    OnlyCluster,
    Spread,
    EveryCluster,
    FewestClusters,
    Weights,
    Room,
    Rounding,
}

impl Hold {
    pub fn of(question: &Question, attempt: &Attempt) -> Self {
        let replicas = u128::from(question.binding.spec.replicas);
        let weights = question.weights(attempt);
        let total: u128 = weights.iter().map(|(_, weight)| u128::from(*weight)).sum();
        let is_whole =
            |(_, weight): &(&Name, u64)| (replicas * u128::from(*weight)).is_multiple_of(total);
        match attempt.strategy {
            _ if attempt.group.is_some_and(|group| group > 0) => Self::LaterGroup,
            _ if attempt.passing.len() == 1 => Self::OnlyCluster,
            _ if attempt.selected.len() < attempt.passing.len() => Self::Spread,
            Strategy::Whole | Strategy::Duplicated => Self::EveryCluster,
            Strategy::Aggregated => Self::FewestClusters,
            Strategy::Static if !weights.iter().all(is_whole) => Self::Rounding,
            Strategy::Static => Self::Weights,
            Strategy::Dynamic => Self::Room,
        }
    }

    /// Follows "held by".
    pub fn noun(self) -> &'static str {
        match self {
            Self::LaterGroup => "a later affinity group",
            Self::OnlyCluster => "having one cluster to go to",
            Self::Spread => "a spread constraint",
            Self::EveryCluster => "being on every cluster that passes",
            Self::FewestClusters => "aggregation",
            Self::Weights => "static weights",
            Self::Room => "free room",
            Self::Rounding => "rounding",
        }
    }

    /// The field of the policy's `spec.placement`.
    pub fn field(self, attempt: &Attempt) -> String {
        match self {
            Self::LaterGroup => "clusterAffinities".into(),
            Self::OnlyCluster | Self::EveryCluster => affinity_field(attempt),
            Self::Spread => "spreadConstraints".into(),
            Self::FewestClusters => "replicaScheduling.replicaDivisionPreference".into(),
            Self::Weights | Self::Room | Self::Rounding => {
                "replicaScheduling.weightPreference".into()
            }
        }
    }

    pub fn clause(self, question: &Question, attempt: &Attempt) -> String {
        match self {
            Self::LaterGroup => {
                let group = &question.policy.cluster_affinities[attempt.group.unwrap_or(0)];
                let first = &question.policy.cluster_affinities[0].affinity_name;
                let why = obstacle(&question.in_first_group()).map(|why| format!("; in {first}, {why}"));
                format!("it stays in the affinity group {}{}", group.affinity_name, why.unwrap_or_default())
            }
            Self::OnlyCluster => {
                let only = attempt.passing.iter().map(|it| it.cluster.name()).join("");
                let other = attempt.refused.first().map(|(cluster, why)| format!("; {} {}", cluster.name(), why.of_one()));
                format!("{only} is the only cluster that passes{}", other.unwrap_or_default())
            }
            Self::Spread => format!("its spread constraint takes {} of the {} clusters that pass, and prefers those that it is on", attempt.selected.len(), attempt.passing.len()),
            Self::EveryCluster => "it is already on every cluster that passes".into(),
            Self::FewestClusters => "it is aggregated on the clusters with the most room, and its own replicas count as room".into(),
            Self::Weights => "the replicas already follow the weights of the clusters that pass".into(),
            Self::Room | Self::Rounding => shares(question, attempt, self == Self::Room),
        }
    }
}

/// Why a group cannot take the workload.
fn obstacle(attempt: &Attempt) -> Option<String> {
    match attempt.outcomes.first()? {
        Outcome::Fails(failure) => Some(failure.to_string()),
        Outcome::NoClusterFit(_) => {
            let own = attempt.refused.iter().find(|(_, why)| !matches!(why, Refusal::Affinity));
            Some(own.map_or("no cluster matches".into(), |(cluster, why)| {
                format!("{} {}", cluster.name(), why.of_one())
            }))
        }
        Outcome::Placed(_) | Outcome::Unpredictable(_) => None,
    }
}

pub fn affinity_field(attempt: &Attempt) -> String {
    attempt.group.map_or("clusterAffinity".into(), |group| format!("clusterAffinities[{group}]"))
}

fn shares(question: &Question, attempt: &Attempt, is_by_room: bool) -> String {
    let weights = question.weights(attempt);
    let total: f64 = weights.iter().map(|(_, weight)| *weight as f64).sum();
    if total == 0.0 {
        return "its own clusters are filled before its overflow groups".into();
    }
    let each = weights.iter().map(|(name, weight)| {
        format!("{name} {:.1}", f64::from(question.binding.spec.replicas) * *weight as f64 / total)
    });
    let shares = words::truncated_list(&each.collect_vec(), weights.len(), NAMED);
    let source =
        if is_by_room { "free room, with its own replicas, gives" } else { "the weights give" };
    match question.releases[0].rounds_down() {
        true => format!(
            "{source} {shares}, and before v1.16 each share is rounded down and the remainder goes to the largest"
        ),
        false => format!("{source} {shares}, rounded to whole replicas"),
    }
}
