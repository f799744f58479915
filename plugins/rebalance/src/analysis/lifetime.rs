//! When a rebalancer is due to go.

use std::time::Duration;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Risk, Severity};
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{duration, words};

use crate::kinds::WorkloadRebalancer;
use crate::report::{Code, Finding, RebalancerEntry, State};

/// A working controller deletes an expired rebalancer well within this.
pub const GRACE: SignedDuration = SignedDuration::from_secs(3);

pub fn status(rebalancer: &WorkloadRebalancer, now: Option<Timestamp>) -> RebalancerEntry {
    let left = rebalancer.expiry().zip(now).map(|(expiry, now)| expiry.duration_since(now));
    let state = match rebalancer.finished() {
        _ if rebalancer.status.is_none() => State::Unanswered,
        _ if !rebalancer.is_observed() => State::Edited,
        None => State::Retrying,
        Some(_) if left.is_some_and(|left| !left.is_positive()) => State::Expired,
        Some(_) => State::Finished,
    };
    RebalancerEntry {
        name: rebalancer.name().clone(),
        finish_time: rebalancer.finished(),
        expires_at: rebalancer.expiry(),
        state,
        seconds_left: left.map(|left| left.as_secs()),
    }
}

/// Whether `gc` deletes it. `older_than` is the TTL of those that have none.
pub fn is_garbage(
    rebalancer: &WorkloadRebalancer,
    now: Timestamp,
    older_than: Option<Duration>,
) -> bool {
    let ttl = rebalancer.ttl().or_else(|| older_than?.try_into().ok());
    let age = rebalancer.finished().map(|finished| now.duration_since(finished));
    age.zip(ttl).is_some_and(|(age, ttl)| age >= ttl) && !rebalancer.metadata.is_terminating()
}

pub fn is_overdue(rebalancer: &WorkloadRebalancer, now: Timestamp) -> bool {
    rebalancer.expiry().is_some_and(|expiry| now.duration_since(expiry) >= GRACE)
        && !rebalancer.metadata.is_terminating()
}

/// One finding for all that should have been deleted.
pub fn overdue(snapshot: &Snapshot, kubectl: &Kubectl) -> Option<Finding> {
    let now = snapshot.clock?.now;
    expired(
        &snapshot
            .all::<WorkloadRebalancer>()
            .map(AsRef::as_ref)
            .filter(|rebalancer| is_overdue(rebalancer, now))
            .collect_vec(),
        kubectl,
    )
}

pub fn expired(rebalancers: &[&WorkloadRebalancer], kubectl: &Kubectl) -> Option<Finding> {
    let (first, others) = rebalancers.split_first()?;
    let names = rebalancers.iter().map(|rebalancer| rebalancer.name()).collect_vec();
    let count = rebalancers.len();
    let message = format!(
        "The TTL of {} {} has run out, and no controller has deleted {}.",
        words::pluralize(count, "rebalancer", "rebalancers"),
        words::truncated_list(&names, count, 3),
        words::pluralize(count, "it", "them")
    );
    let finding = Finding {
        affects: others.iter().map(|other| ObjectRef::to(*other)).collect(),
        ..Finding::new(Code::TtlExpired, Severity::Warning, ObjectRef::to(*first), message)
    };
    Some(finding.with_command(
        format!("gc:{}", first.name()),
        "Delete the expired rebalancers.",
        Risk::Safe,
        kubectl.plugin("rebalance gc", &[], "", &[]),
    ))
}

/// `45s left`, or `overdue by 3m`.
pub fn in_words(seconds_left: i64) -> String {
    let time = duration::human(Duration::from_secs(seconds_left.unsigned_abs()));
    if seconds_left > 0 { format!("{time} left") } else { format!("overdue by {time}") }
}
