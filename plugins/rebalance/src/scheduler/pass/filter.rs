//! Which clusters a workload may go to. `Ready` is not among the tests.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Taint;
use unstuck_core::selector::{Operator, Requirement};

use super::SchedulingPass;
use crate::kinds::{Affinity, Cluster};

/// In the order in which they are tested here. The scheduler's own order is random.
#[derive(Clone, Copy)]
pub enum Refusal<'a> {
    Deleting,
    Affinity,
    Taint(&'a Taint),
    Api,
    Lacks(&'static str),
    Eviction,
}

impl Refusal<'_> {
    /// As the scheduler words it, after a count.
    fn of_many(&self) -> Option<String> {
        Some(match self {
            Self::Taint(taint) => format!("cluster(s) had untolerated taint {{{taint}}}"),
            Self::Affinity => {
                "cluster(s) did not match the placement cluster affinity constraint".into()
            }
            Self::Api => "cluster(s) did not have the API resource".into(),
            Self::Lacks(property) => format!("cluster(s) did not have {property} property"),
            Self::Eviction => "cluster(s) is in the process of eviction".into(),
            Self::Deleting => return None,
        })
    }

    /// Follows one cluster's name.
    pub fn of_one(&self) -> String {
        match self {
            Self::Taint(taint) => format!("has the taint {taint}"),
            Self::Affinity => "does not match the cluster affinity".into(),
            Self::Api => "does not serve the workload's kind".into(),
            Self::Lacks(property) => format!("has no {property} to spread by"),
            Self::Eviction => "is being evicted from".into(),
            Self::Deleting => "is being deleted".into(),
        }
    }
}

pub(super) fn message<'a>(
    clusters: usize,
    refusals: impl Iterator<Item = &'a Refusal<'a>>,
) -> String {
    let parts = refusals
        .filter_map(Refusal::of_many)
        .counts()
        .into_iter()
        .map(|(text, count)| format!("{count} {text}"))
        .sorted()
        .join(", ");
    format!(
        "0/{clusters} clusters are available: {}.",
        if clusters == 0 { "no cluster exists" } else { &parts }
    )
}

impl<'a> SchedulingPass<'a, '_> {
    pub(super) fn refusal(
        &self,
        cluster: &'a Cluster,
        matches_affinity: bool,
    ) -> Option<Refusal<'a>> {
        let spec = &self.binding.spec;
        let resource = &self.binding.spec.resource;
        if cluster.metadata.is_terminating() && self.rules.skips_deleting_clusters() {
            return Some(Refusal::Deleting);
        }
        if !matches_affinity {
            return Some(Refusal::Affinity);
        }
        let is_current = || self.held(cluster).is_some();
        let repels = |taint: &&Taint| {
            matches!(taint.effect.as_str(), "NoSchedule" | "NoExecute")
                && !self
                    .policy
                    .cluster_tolerations
                    .iter()
                    .any(|toleration| toleration.tolerates(taint))
        };
        if let Some(taint) = cluster.spec.taints.iter().find(repels)
            && !is_current()
        {
            return Some(Refusal::Taint(taint));
        }
        let is_spared = || {
            is_current()
                && (self.rules.spares_api_check()
                    || (self.rules.may_spare_api_check() && !cluster.is("CompleteAPIEnablements")))
        };
        if !cluster
            .status
            .api_enablements
            .contains(&(resource.api_version.clone(), resource.kind.clone()))
            && !is_spared()
        {
            return Some(Refusal::Api);
        }
        let lacking =
            self.policy.spread_constraints.iter().find_map(|spread| match spread.field() {
                "provider" if cluster.spec.provider.is_empty() => Some(Refusal::Lacks("provider")),
                "region" if cluster.spec.region.is_empty() => Some(Refusal::Lacks("region")),
                "zone" if cluster.zones().is_empty() => Some(Refusal::Lacks("zones")),
                _ => None,
            });
        lacking.or_else(|| {
            spec.graceful_eviction_tasks
                .iter()
                .any(|task| task.from_cluster == *cluster.name())
                .then_some(Refusal::Eviction)
        })
    }

    pub(super) fn matches(&self, affinity: &Affinity, cluster: &Cluster) -> bool {
        !affinity.exclude.contains(cluster.name())
            && (affinity.cluster_names.is_empty()
                || affinity.cluster_names.contains(cluster.name()))
            && affinity.label_selector.matches(&cluster.metadata.labels)
            && affinity.field_selector.0.iter().all(|rule| self.has_field(rule, cluster))
    }

    fn has_field(&self, rule: &Requirement, cluster: &Cluster) -> bool {
        let accepts =
            |value: &Name| rule.accepts(Some(value.as_str()).filter(|value| !value.is_empty()));
        let zones = cluster.zones();
        let listed = zones.iter().filter(|zone| rule.values.contains(zone)).count();
        match (rule.key.as_str(), rule.operator) {
            ("provider", _) => accepts(&cluster.spec.provider),
            ("region", _) => accepts(&cluster.spec.region),
            ("zone", Operator::In) => {
                listed > 0 && (listed == zones.len() || self.rules.matches_any_zone())
            }
            ("zone", Operator::NotIn) => listed == 0,
            ("zone", _) => rule.accepts(zones.first().map(Name::as_str)),
            _ => rule.accepts(None),
        }
    }
}
