//! A model of a fresh pass of Karmada's scheduler: filter, estimate, select, divide.
//!
//! It does no I/O. Where the release or a random tie decides, it gives every outcome.

mod divide;
mod estimate;
mod filter;
mod release;
mod select;

use itertools::Itertools;
use unstuck_core::Name;

use self::divide::Strategy;
use self::release::Rules;
use crate::kinds::{Affinity, Binding, Cluster, Placement, Policy};

pub use self::release::Release;

/// Placements listed for one workload. The worst of a tie is always among them.
const MAX_PLACEMENTS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Placed(Placement),
    /// With the scheduler's message. It empties the placement.
    NoClusterFit(String),
    /// With the scheduler's message. The placement stays, and so does the trigger.
    Fails(String),
    Unpredictable(&'static str),
}

#[derive(Debug, Default)]
pub struct Prediction {
    /// The first is that of the newest stable release, unless one was given.
    pub outcomes: Vec<Outcome>,
    pub depends_on_release: bool,
    pub has_ties: bool,
    /// Whether it rests on free room, which an estimator can lower.
    pub is_estimate: bool,
    /// The clusters that the first outcome gives more new replicas than fit.
    pub overfilled: Vec<Name>,
    /// The clusters that the first outcome filtered out, each with the reason.
    pub filtered: Vec<(Name, String)>,
}

/// A cluster that has passed the filters.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    cluster: &'a Cluster,
    /// The replicas that it has, if the workload is on it.
    held: Option<u32>,
    /// Those, and how many more fit.
    capacity: u64,
}

struct SchedulingPass<'a> {
    binding: &'a Binding,
    policy: &'a Policy,
    clusters: &'a [&'a Cluster],
    rules: Rules,
}

/// `None` for a binding with no policy of its own.
pub fn predict(
    binding: &Binding,
    clusters: &[&Cluster],
    release: Option<Release>,
) -> Option<Prediction> {
    let policy = binding.spec.placement.as_ref()?;
    let mut prediction = Prediction::default();
    let mut tried = Vec::<Rules>::new();
    let has_overflow =
        policy.cluster_affinities.iter().any(|term| !term.overflow_affinities.is_empty());
    for release in release.map_or_else(|| Release::typical(has_overflow), |release| vec![release]) {
        // Most bindings meet few of the rules that differ, and one pass then stands for many releases.
        if tried.iter().any(|rules| rules.would_agree_with(release)) {
            continue;
        }
        let pass = SchedulingPass { binding, policy, clusters, rules: Rules::new(release) };
        let outcomes = pass.run(&mut prediction);
        if tried.is_empty() {
            prediction.overfilled =
                SchedulingPass { rules: Rules::new(release), ..pass }.overfilled(outcomes.first());
        }
        prediction.has_ties |= outcomes.len() > 1;
        prediction.depends_on_release |= !tried.is_empty()
            && outcomes.iter().any(|outcome| !prediction.outcomes.contains(outcome));
        prediction.outcomes.extend(outcomes);
        tried.push(pass.rules);
    }
    prediction.outcomes = prediction.outcomes.into_iter().unique().collect();

    Some(prediction)
}

impl SchedulingPass<'_> {
    fn held(&self, cluster: &Cluster) -> Option<u32> {
        self.binding
            .spec
            .clusters
            .iter()
            .find(|target| target.name == *cluster.name())
            .map(|target| target.replicas)
    }

    /// Static weights and duplication take no notice of room.
    fn overfilled(&self, outcome: Option<&Outcome>) -> Vec<Name> {
        let Some(Outcome::Placed(placement)) = outcome else { return Vec::new() };
        let is_over = |cluster: &&&Cluster| {
            let gain = placement
                .get(cluster.name())
                .map_or(0, |count| count.saturating_sub(self.held(cluster).unwrap_or(0)));
            gain > 0 && cluster.status.resource_summary.is_some() && self.fit(cluster) < gain.into()
        };
        self.clusters.iter().filter(is_over).map(|cluster| cluster.name().clone()).collect()
    }

    /// Terms are tried in order. If all fail, the first one's failure counts.
    fn run(&self, prediction: &mut Prediction) -> Vec<Outcome> {
        let terms = &self.policy.cluster_affinities;
        if terms.is_empty() {
            return self.under(self.policy.cluster_affinity.as_ref(), prediction);
        }
        let stored = terms.iter().position(|term| {
            term.affinity_name == self.binding.status.scheduler_observing_affinity_name
        });
        let start =
            stored.filter(|stored| *stored > 0 && !self.rules.starts_at_first_term()).unwrap_or(0);
        let mut first_failure = None;
        for term in &terms[start..] {
            let outcomes = self.under(Some(term), prediction);
            if !matches!(outcomes[..], [Outcome::NoClusterFit(_) | Outcome::Fails(_)]) {
                return outcomes;
            }
            first_failure.get_or_insert(outcomes);
        }
        first_failure.unwrap_or_default()
    }

    fn under(&self, affinity: Option<&Affinity>, prediction: &mut Prediction) -> Vec<Outcome> {
        let (passing, refused): (Vec<_>, Vec<_>) = self
            .clusters
            .iter()
            .map(|cluster| {
                self.refusal(cluster, affinity)
                    .map_or(Ok(*cluster), |why| Err((cluster.name(), why)))
            })
            .partition_result();
        if prediction.outcomes.is_empty() {
            // Only where the workload is now is it news that a cluster is filtered out.
            let is_reported = |name: &Name| {
                passing.is_empty()
                    || self.binding.spec.clusters.iter().any(|target| target.name == *name)
            };
            prediction.filtered = refused
                .iter()
                .filter(|(name, _)| is_reported(name))
                .map(|(name, why)| ((*name).clone(), why.of_one()))
                .collect();
        }
        if passing.is_empty() {
            return vec![Outcome::NoClusterFit(filter::message(
                self.clusters.len(),
                refused.iter().map(|(_, why)| why),
            ))];
        }
        let strategy = Strategy::from_policy(self);
        let uses_room = strategy.uses_room()
            || (!self.policy.spread_constraints.is_empty() && !strategy.ignores_spread());
        prediction.is_estimate |= strategy.uses_room() || self.policy.workload_affinity.is_some();
        let candidates = passing.into_iter().map(|cluster| {
            let held = self.held(cluster);
            Candidate {
                cluster,
                held,
                capacity: if uses_room {
                    self.fit(cluster).saturating_add(held.unwrap_or(0).into())
                } else {
                    0
                },
            }
        });
        match self.select(candidates.collect(), strategy) {
            Ok(selected) => self.divide(&selected, strategy, affinity),
            Err(outcome) => vec![outcome],
        }
    }
}

#[cfg(test)]
mod tests;
