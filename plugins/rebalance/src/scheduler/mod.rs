//! A model of Karmada's scheduler: filter, estimate, select, divide.
//!
//! It does no I/O. Where the release, a tie or a later pass decides, it gives every outcome.

mod pass;
mod release;

use itertools::Itertools;
use unstuck_core::Name;

use self::pass::SchedulingPass;
use self::release::Rules;
use crate::kinds::{Binding, Cluster, Placement, Policy};

pub use self::pass::{Attempt, Failure, Limit, Occasion, Outcome, Refusal, Room, Strategy, fnv1a};
pub use self::release::Release;

/// How many passes after the first are followed. Division by free room settles within a few.
const LATER_PASSES: usize = 6;

/// What the scheduler is asked.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub binding: &'a Binding,
    /// The binding's own, or one that is supposed in its place.
    pub policy: &'a Policy,
    pub clusters: &'a [&'a Cluster],
    /// Those that Karmada may be, the likeliest first. It is never empty.
    pub releases: &'a [Release],
    pub occasion: Occasion,
}

#[derive(Debug, Default)]
pub struct Prediction {
    /// Of the first pass. The first is that of the likeliest release.
    pub outcomes: Vec<Outcome>,
    /// Each is what a first pass and the later ones place, in turn.
    pub sequences: Vec<Vec<Placement>>,
    pub depends_on_release: bool,
    pub has_ties: bool,
    /// Whether it rests on free room, which an estimator can lower.
    pub is_estimate: bool,
    /// The clusters that the first outcome gives more new replicas than fit.
    pub overfilled: Vec<Name>,
    /// The clusters that the first outcome filtered out, each with the reason.
    pub filtered: Vec<(Name, String)>,
}

impl<'a> Question<'a> {
    fn pass<'p>(&self, held: &'p Placement, rules: &'p Rules) -> SchedulingPass<'a, 'p> {
        let Self { binding, policy, clusters, occasion, .. } = *self;
        SchedulingPass { binding, policy, clusters, occasion, held, rules }
    }

    fn with_likeliest<T>(&self, ask: impl FnOnce(SchedulingPass<'a, '_>) -> T) -> T {
        ask(self.pass(&self.binding.placement(), &Rules::new(self.releases[0])))
    }

    /// How the likeliest release comes to its first outcome.
    pub fn attempt(&self) -> Attempt<'a> {
        self.with_likeliest(|pass| pass.run())
    }

    /// What comes of the first affinity group alone.
    pub fn in_first_group(&self) -> Attempt<'a> {
        self.with_likeliest(|pass| pass.under(Some(0)))
    }

    /// How many more replicas the scheduler takes to fit into a cluster.
    pub fn room(&self, cluster: &Cluster) -> Room {
        self.with_likeliest(|pass| pass.room(cluster))
    }

    /// The same, without the scheduler's blindness to a resource that is outside the cluster's model.
    pub fn real_room(&self, cluster: &Cluster) -> Room {
        self.with_likeliest(|pass| pass.real_room(cluster))
    }

    /// What each selected cluster weighs, where replicas are divided by weight.
    pub fn weights(&self, attempt: &Attempt<'a>) -> Vec<(&'a Name, u64)> {
        self.with_likeliest(|pass| pass.weights(attempt))
    }

    pub fn predict(&self) -> Prediction {
        let (mut prediction, held) = (Prediction::default(), self.binding.placement());
        let mut tried = Vec::<Rules>::new();
        for release in self.releases {
            // Most bindings meet few of the rules that differ, and one pass then stands for many releases.
            if tried.iter().any(|rules| rules.would_agree_with(*release)) {
                continue;
            }
            let rules = Rules::new(*release);
            let attempt = self.pass(&held, &rules).run();
            if tried.is_empty() {
                self.describe(&attempt, &held, &mut prediction);
            }
            for outcome in &attempt.outcomes {
                if let Outcome::Placed(first) = outcome
                    && *first != held
                {
                    prediction.sequences.extend(self.later_passes(first, &attempt, &rules));
                }
            }
            prediction.has_ties |= attempt.outcomes.len() > 1;
            prediction.depends_on_release |= !tried.is_empty()
                && attempt.outcomes.iter().any(|outcome| !prediction.outcomes.contains(outcome));
            prediction.outcomes.extend(attempt.outcomes);
            tried.push(rules);
        }
        prediction.outcomes = prediction.outcomes.into_iter().unique().collect();
        prediction
    }

    fn describe(&self, attempt: &Attempt, held: &Placement, prediction: &mut Prediction) {
        prediction.is_estimate =
            attempt.strategy.uses_room() || self.policy.workload_affinity.is_some();
        // Only where the workload is now is it news that a cluster is filtered out.
        let refused = attempt
            .refused
            .iter()
            .filter(|(cluster, _)| attempt.passing.is_empty() || held.contains_key(cluster.name()));
        let group = attempt.group.map(|index| &self.policy.cluster_affinities[index].affinity_name);
        let in_words = |why: &Refusal| match (why, group) {
            (Refusal::Affinity, Some(group)) => format!("is not in the affinity group {group}"),
            _ => why.of_one(),
        };
        prediction.filtered =
            refused.map(|(cluster, why)| (cluster.name().clone(), in_words(why))).collect();
        // Static weights and duplication take no notice of room.
        let Some(Outcome::Placed(placement)) = attempt.outcomes.first() else { return };
        let rules = Rules::new(self.releases[0]);
        let is_over = |cluster: &&Cluster| {
            let [before, after] =
                [held, placement].map(|it| it.get(cluster.name()).copied().unwrap_or(0));
            after > before
                && cluster.status.resource_summary.is_some()
                && self.pass(held, &rules).real_room(cluster).replicas < (after - before).into()
        };
        let overfilled = attempt.selected.iter().map(|it| it.cluster).filter(is_over);
        prediction.overfilled = overfilled.map(|cluster| cluster.name().clone()).sorted().collect();
    }

    /// The scheduler's own write queues another pass, which is fresh again if it has yet to see that the
    /// trigger is used up. It adds the new holdings to a summary of room that has not changed.
    fn later_passes(
        &self,
        first: &Placement,
        attempt: &Attempt,
        rules: &Rules,
    ) -> Option<Vec<Placement>> {
        let is_fresh =
            self.occasion != Occasion::Change && self.binding.status.last_scheduled_time.is_some();
        if !is_fresh || (!attempt.strategy.uses_room() && self.policy.spread_constraints.is_empty())
        {
            return None;
        }
        let mut sequence = vec![first.clone()];
        for _ in 0..LATER_PASSES {
            match self.pass(sequence.last()?, rules).run().outcomes.into_iter().next() {
                Some(Outcome::Placed(next)) if !sequence.contains(&next) => sequence.push(next),
                _ => break,
            }
        }
        (sequence.len() > 1).then_some(sequence)
    }
}

#[cfg(test)]
mod tests;
