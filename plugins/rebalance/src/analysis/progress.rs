//! How far a rebalance has got, going by the binding. A rebalancer's `Successful` says only that a
//! trigger is there.

use std::collections::HashMap;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use unstuck_core::objects::{Condition, ObjectRef};
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{redact, words};

use crate::kinds::{Before, Binding, WorkloadRebalancer};
use crate::report::Stage;

/// After this long, a rebalance that went through unwatched is over, and a rerun means a new one.
const RESUME_WINDOW: SignedDuration = SignedDuration::from_mins(10);

pub fn before(binding: &Binding) -> Before {
    Before {
        clusters: binding.placement(),
        last_scheduled: binding.status.last_scheduled_time,
        had_failed: binding.has_failed(),
    }
}

/// The stage, and what it waits for or why it failed. `trigger` is the time that the run asked for.
pub fn stage(binding: &Binding, before: &Before, trigger: Timestamp) -> (Stage, String) {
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
        (true, true) => in_members(binding),
    }
}

/// Conditions and health can be left from the old placement, so the counts are compared too.
fn in_members(binding: &Binding) -> (Stage, String) {
    let spec = &binding.spec;
    let status =
        |name| binding.status.aggregated_status.iter().find(|member| member.cluster_name == name);
    let unapplied = spec.clusters.iter().filter_map(|target| match status(target.name.clone()) {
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
    let unhealthy = spec.clusters.iter().filter_map(|target| {
        let member = status(target.name.clone())?;
        let wanted = u64::from(target.replicas);
        let ready = binding.ready_on(&target.name).unwrap_or(0);
        match binding.has_counts()
            && (ready != wanted || member.status.replicas.as_u64().unwrap_or(0) != wanted)
        {
            true => Some(format!("{} ({ready} of {wanted} ready)", target.name)),
            false => (member.health != "Healthy").then(|| target.name.to_string()),
        }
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
    pub fn recent_trigger(&self, binding: &Binding) -> Option<Stage> {
        if !binding.has_our_trigger {
            return None;
        }
        let at = binding.spec.reschedule_triggered_at?;
        (self.now?.duration_since(at) < RESUME_WINDOW)
            .then(|| stage(binding, &Before::default(), at).0)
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
