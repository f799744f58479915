//! One workload: where it is, where it could go, and how much of it stays up.

use std::collections::HashSet;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::kubectl::Kubectl;

use crate::kinds::{Binding, Placement, Scheduling};
use crate::report::{Stage, Workload};
use crate::scheduler::{Outcome, Prediction, Release};

#[derive(Clone)]
pub struct Limits {
    pub release: Option<Release>,
    /// In percent.
    pub min_available: u64,
    pub force: bool,
    pub direct: bool,
}

/// One workload under examination.
pub(super) struct Assessment<'a> {
    pub binding: &'a Binding,
    pub before: Placement,
    /// `None` if the Clusters could not be listed, or it has no policy.
    pub prediction: Option<Prediction>,
    /// The placement that each outcome leaves, where that is known.
    pub placements: Vec<Placement>,
    pub unready: &'a HashSet<&'a Name>,
    pub limits: &'a Limits,
    pub kubectl: &'a Kubectl,
}

/// How much of a workload stays up while it moves, by its weight in [`Assessment::weight`].
#[derive(Clone, Copy)]
pub(super) struct Availability {
    pub total: u64,
    pub now: u64,
    pub lowest: u64,
}

impl Availability {
    pub fn percent(self) -> u64 {
        (self.lowest * 100).checked_div(self.total).unwrap_or(100)
    }
}

impl<'a> Assessment<'a> {
    pub fn new(
        binding: &'a Binding,
        prediction: Option<Prediction>,
        unready: &'a HashSet<&'a Name>,
        limits: &'a Limits,
        kubectl: &'a Kubectl,
    ) -> Self {
        let before = binding.placement();
        let placements =
            prediction.iter().flat_map(|prediction| &prediction.outcomes).filter_map(|outcome| {
                match outcome {
                    Outcome::Placed(placement) => Some(placement.clone()),
                    Outcome::NoClusterFit(_) => Some(Placement::new()),
                    Outcome::Fails(_) => Some(before.clone()),
                    Outcome::Unpredictable(_) => None,
                }
            });
        Self {
            placements: placements.unique().collect(),
            binding,
            before,
            prediction,
            unready,
            limits,
            kubectl,
        }
    }

    pub fn outcomes(&self) -> &[Outcome] {
        self.prediction.as_ref().map_or(&[], |prediction| &prediction.outcomes)
    }

    pub fn is_unpredictable(&self) -> bool {
        self.prediction.is_none()
            || self.outcomes().iter().any(|outcome| matches!(outcome, Outcome::Unpredictable(_)))
    }

    pub fn may_move(&self) -> bool {
        self.placements.iter().any(|placement| *placement != self.before)
    }

    /// An object with no replicas counts once for each cluster.
    fn weight(&self, placement: &Placement, cluster: &Name) -> u64 {
        let is_whole = self.before.values().all(|count| *count == 0);
        placement.get(cluster).map_or(0, |count| if is_whole { 1 } else { (*count).into() })
    }

    /// What a placement takes off each cluster.
    pub fn losses(&self, placement: &'a Placement) -> impl Iterator<Item = (&Name, u64)> {
        let each = self.before.keys().map(move |cluster| {
            (
                cluster,
                self.weight(&self.before, cluster).saturating_sub(self.weight(placement, cluster)),
            )
        });
        each.filter(|(_, lost)| *lost > 0)
    }

    /// The old replicas go at once, so only those that are ready and stay where they are count,
    /// and only in clusters that are ready.
    pub fn availability(&self) -> Option<Availability> {
        let ready = || self.before.keys().filter(|cluster| !self.unready.contains(cluster));
        let kept = |placement: &Placement| {
            ready()
                .map(|cluster| {
                    let staying =
                        self.weight(&self.before, cluster).min(self.weight(placement, cluster));
                    self.binding.ready_on(cluster).map_or(staying, |ready| staying.min(ready))
                })
                .sum()
        };
        if self.is_unpredictable() {
            return None;
        }
        let lowest = self.placements.iter().map(kept).min()?;
        Some(Availability {
            total: self.before.keys().map(|cluster| self.weight(&self.before, cluster)).sum(),
            now: kept(&self.before),
            lowest,
        })
    }

    pub fn workload(&self) -> Workload {
        let predicted = if self.is_unpredictable() { None } else { self.placements.first() };
        Workload {
            before: Some(self.before.clone()),
            predicted: predicted.cloned(),
            alternatives: if self.placements.len() > 1 {
                self.placements.clone()
            } else {
                Vec::new()
            },
            moves: predicted.map(|placement| self.losses(placement).map(|(_, lost)| lost).sum()),
            lowest_availability: self.availability().map(Availability::percent),
            notes: self.notes(),
            ..Workload::new(&self.binding.workload(), Stage::Planned)
        }
    }

    fn notes(&self) -> Vec<String> {
        let Some(prediction) = &self.prediction else { return Vec::new() };
        let mut notes = Vec::new();
        if matches!(prediction.outcomes[..], [Outcome::Placed(_)]) && !self.may_move() {
            notes.push(format!("Nothing would move: {}.", self.why_unchanged()));
        }
        if !prediction.outcomes.iter().any(|outcome| matches!(outcome, Outcome::NoClusterFit(_))) {
            notes.extend(
                prediction.filtered.iter().map(|(cluster, why)| format!("{cluster} {why}.")),
            );
        }
        let deciders = [
            (
                prediction.depends_on_release,
                "the release of Karmada, which --karmada-version gives",
            ),
            (prediction.has_ties, "a tie that the scheduler breaks at random"),
        ];
        let deciders = deciders
            .iter()
            .filter(|(decides, _)| *decides && self.placements.len() > 1)
            .map(|(_, what)| what)
            .join(", and on ");
        notes.extend((!deciders.is_empty()).then(|| format!("The outcome depends on {deciders}.")));
        notes.extend(prediction.is_estimate.then(|| "This is an estimate: free room changes, and a scheduler estimator may find less of it.".into()));
        notes
    }

    fn why_unchanged(&self) -> String {
        let Some(policy) = &self.binding.spec.placement else { return String::new() };
        let terms = &policy.cluster_affinities;
        let stored = &self.binding.status.scheduler_observing_affinity_name;
        let scheduling = policy.replica_scheduling.as_ref().filter(|scheduling| {
            scheduling.replica_scheduling_type != "Duplicated" && self.binding.spec.replicas > 0
        });
        let is_static = |scheduling: &Scheduling| {
            scheduling.replica_division_preference != "Aggregated"
                && scheduling.weight_preference.dynamic_weight.is_empty()
        };
        match scheduling {
            _ if terms
                .first()
                .is_some_and(|first| !stored.is_empty() && first.affinity_name != *stored) =>
            {
                format!("it stays in the affinity group {stored}")
            }
            Some(scheduling) if is_static(scheduling) => {
                "the replicas already follow the weights of the clusters that pass".into()
            }
            _ if !policy.spread_constraints.is_empty() => {
                "its spread constraint prefers the clusters that it is on".into()
            }
            None => "it is already on every cluster that passes".into(),
            Some(_) => "the replicas already follow the clusters' free room".into(),
        }
    }
}
