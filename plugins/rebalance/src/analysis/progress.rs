//! How far a rebalance has got, going by the binding. A rebalancer's `Successful` says only that a
//! trigger is there.

use std::collections::HashMap;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use unstuck_core::objects::{Condition, ObjectRef};
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{redact, words};

use super::fleet::Fleet;
use crate::kinds::{Before, Binding, MemberReport, MemberStatus, Target, WorkloadRebalancer};
use crate::report::Stage;

/// After this long, a rebalance that went through unwatched is over, and a rerun means a new one.
const RESUME_WINDOW: SignedDuration = SignedDuration::from_mins(10);

pub fn before(binding: &Binding) -> Before {
    Before {
        clusters: binding.placement(),
        last_scheduled: binding.status.last_scheduled_time,
        had_failed: binding.has_failed(),
        reports: binding
            .status
            .aggregated_status
            .iter()
            .map(|it| (it.cluster_name.clone(), report(it)))
            .collect(),
    }
}

fn report(member: &MemberStatus) -> MemberReport {
    let counts = &member.status;
    // `replicas` counts surplus pods too. A healthy workload has updated as many as it asks for.
    let asked = counts.updated_replicas.as_u64().filter(|_| member.is_healthy());
    MemberReport {
        generation: counts.generation.as_u64(),
        replicas: asked.or(counts.replicas.as_u64()),
        is_healthy: member.is_healthy(),
    }
}

/// The stage, and what it waits for or why it failed. `trigger` is the time that the run asked for.
pub fn stage(
    binding: &Binding,
    before: &Before,
    trigger: Timestamp,
    fleet: &Fleet,
) -> (Stage, String) {
    let Some(at) = binding.spec.reschedule_triggered_at.filter(|at| *at >= trigger) else {
        return (Stage::Requested, "the controller to set the trigger".into());
    };
    let last = binding.status.last_scheduled_time;
    if let Some(failure) = binding.scheduled()
        && binding.has_failed()
    {
        let stage = if before.had_failed { Stage::Triggered } else { Stage::Failed };
        return (
            stage,
            format!(
                "{} ({})",
                redact::text(&failure.message).trim_end_matches('.'),
                failure.reason
            ),
        );
    }
    // A scheduler whose clock is behind leaves the trigger pending, but has seen its generation.
    match (binding.is_observed(), last != before.last_scheduled || last < Some(at)) {
        (false, _) => (Stage::Triggered, "the scheduler".into()),
        (true, false) => (
            Stage::Failed,
            "the trigger was no later than the last scheduling, so the scheduler passed it over"
                .into(),
        ),
        (true, true) => in_members(binding, before, fleet),
    }
}

/// Whether a member's status is known to be of the placement that it has now. `applied` and its health
/// stay as they were until it reports again, also while it is cut off.
fn is_current(binding: &Binding, target: &Target, before: &Before, fleet: &Fleet) -> bool {
    let Some(now) = binding.member(&target.name).map(report) else { return false };
    let (old, held) = (before.reports.get(&target.name), before.clusters.get(&target.name));
    let is_known = before.last_scheduled.is_some() || before.had_failed;
    if is_known && held == Some(&target.replicas) {
        return true;
    }
    let has_count = now.replicas.map_or(target.replicas == 0 || !binding.has_counts(), |count| {
        count == u64::from(target.replicas)
    });
    let has_news = match old {
        None => is_known && held.is_none(),
        // With an override or an autoscaler in the member, its count does not follow the binding's.
        Some(old)
            if old.is_healthy
                && old.replicas.is_some()
                && old.replicas != held.map(|it| (*it).into()) =>
        {
            true
        }
        Some(old) => (old.generation, old.replicas) != (now.generation, now.replicas),
    };
    !fleet.is_unready(&target.name) && (has_count || has_news)
}

fn in_members(binding: &Binding, before: &Before, fleet: &Fleet) -> (Stage, String) {
    let spec = &binding.spec;
    let unapplied = spec.clusters.iter().filter_map(|target| match binding.member(&target.name) {
        Some(member) if member.applied => None,
        Some(member) if !member.applied_message.is_empty() => {
            Some(format!("{} ({})", target.name, redact::text(&member.applied_message)))
        }
        _ => Some(target.name.to_string()),
    });
    let unapplied = unapplied.collect_vec();
    if !unapplied.is_empty() {
        return (Stage::Rescheduled, format!("it to be applied on {}", words::and(unapplied)));
    }
    if !spec.clusters.is_empty()
        && !Condition::find(&binding.status.conditions, "FullyApplied")
            .is_some_and(Condition::is_true)
    {
        return (Stage::Rescheduled, "it to be fully applied".into());
    }
    let stale = spec.clusters.iter().filter(|target| !is_current(binding, target, before, fleet));
    let stale = words::and(stale.map(|target| &target.name));
    if !stale.is_empty() {
        return (Stage::Rescheduled, format!("a status from {stale} that is newer than the move"));
    }
    let unhealthy =
        spec.clusters.iter().filter_map(|Target { name, replicas }| match binding.ready_on(name) {
            _ if fleet.is_unready(name) => Some(format!("{name} (not ready)")),
            _ if binding.member(name)?.is_healthy() => None,
            Some(ready) => Some(format!("{name} ({ready} of {replicas} ready)")),
            None => Some(name.to_string()),
        });
    match unhealthy.collect_vec() {
        unhealthy if unhealthy.is_empty() => (Stage::Healthy, String::new()),
        unhealthy => (Stage::Applied, format!("it to be healthy on {}", words::and(unhealthy))),
    }
}

/// Our own rebalancers, by the workloads that they name.
pub struct OwnRebalancers<'s> {
    newest: HashMap<ObjectRef, &'s WorkloadRebalancer>,
    now: Option<Timestamp>,
}

impl<'s> OwnRebalancers<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        let ours = snapshot.all::<WorkloadRebalancer>().filter(|rebalancer| {
            rebalancer.note().is_some() && !rebalancer.metadata.is_terminating()
        });
        let named =
            ours.sorted_by_key(|rebalancer| rebalancer.metadata.created).flat_map(|rebalancer| {
                rebalancer
                    .spec
                    .workloads
                    .iter()
                    .map(move |entry| (entry.workload(), rebalancer.as_ref()))
            });
        Self { newest: named.collect(), now: snapshot.clock.map(|clock| clock.now) }
    }

    /// How far a trigger has got that `--direct` set a short while ago.
    pub fn recent_trigger(&self, binding: &Binding, fleet: &Fleet) -> Option<Stage> {
        if !binding.has_our_trigger {
            return None;
        }
        let at = binding.spec.reschedule_triggered_at?;
        (self.now?.duration_since(at) < RESUME_WINDOW)
            .then(|| stage(binding, &Before::default(), at, fleet).0)
    }

    /// The one that a run for this binding should follow rather than make another.
    pub fn unconfirmed(&self, binding: &Binding) -> Option<&'s WorkloadRebalancer> {
        let rebalancer = *self.newest.get(&binding.workload())?;
        let created = rebalancer.metadata.created?;
        let note = rebalancer.note()?;
        let is_its_trigger = binding.spec.reschedule_triggered_at == Some(created);
        let is_unhandled = rebalancer.spec.workloads.iter().any(|entry| {
            entry.workload() == binding.workload() && rebalancer.result_of(entry).is_none()
        });
        // The scheduler would pass over the trigger of one that is older than its last pass.
        let would_count = is_its_trigger || binding.status.last_scheduled_time < Some(created);
        let is_recent = self.now.is_some_and(|now| now.duration_since(created) < RESUME_WINDOW);
        let is_open = binding.pending_trigger().is_some() && !binding.is_observed();
        ((is_unhandled && would_count)
            || (is_its_trigger && (is_open || (is_recent && !note.is_confirmed))))
            .then_some(rebalancer)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_surplus_pods_of_a_rollout_are_not_what_a_member_asks_for() {
        let status = json!({"replicas": 5, "updatedReplicas": 4});
        let member = json!({"clusterName": "a", "health": "Healthy", "status": status});
        let member = serde_json::from_str(&member.to_string()).expect("a member's status");
        assert_eq!(report(&member).replicas, Some(4));
    }
}
