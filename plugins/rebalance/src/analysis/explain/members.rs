//! Why a workload that is scheduled does not run on one of its clusters.

use itertools::Itertools;
use unstuck_core::report::{Remedy, Risk};
use unstuck_core::{Name, redact, words};

use super::cause::{Cause, Subject};
use super::funnel::limit_in_words;
use crate::analysis::fleet::Fleet;
use crate::kinds::{Binding, MemberStatus, Scheduling};
use crate::scheduler::{Occasion, Strategy};

/// How many more clusters get a line of their own.
const NAMED: usize = 4;

/// Those of its clusters that are gone, are not ready, or report a fault.
pub fn troubled<'b>(binding: &'b Binding, fleet: &Fleet) -> Vec<&'b Name> {
    let is_troubled = |name: &&Name| {
        fleet.lacks(name)
            || fleet.is_unready(name)
            || binding.member(name).is_some_and(MemberStatus::has_fault)
    };
    binding.spec.clusters.iter().map(|it| &it.name).filter(is_troubled).collect()
}

/// Whether some cluster has yet to say how it fares. Only what has pods is sure to have a health.
pub fn is_unreported(binding: &Binding) -> bool {
    binding.spec.clusters.iter().any(|target| {
        binding.member(&target.name).is_none_or(|it| {
            !it.has_fault() && (!it.applied || (binding.is_workload() && !it.is_healthy()))
        })
    })
}

/// A cause that is not in the placement comes first, since no other placement would cure it.
pub fn cause(
    binding: &Binding,
    names: &[&Name],
    fleet: &Fleet,
    subject: Option<&Subject>,
) -> Cause {
    let each = names.iter().map(|name| (name, cause_on(binding, name, fleet, subject)));
    let mut each = each.sorted_by_key(|(_, cause)| cause.field.is_some());
    let Some((name, mut first)) = each.next() else { return Cause::default() };
    if names.len() > 1 {
        first.clause = format!("on {name}, {}", first.clause);
    }
    first
        .facts
        .extend(each.take(NAMED).map(|(name, cause)| format!("On {name}, {}.", cause.clause)));
    first
}

fn cause_on(binding: &Binding, name: &Name, fleet: &Fleet, subject: Option<&Subject>) -> Cause {
    if fleet.lacks(name) {
        return Cause::new(
            "there is no such Cluster any more, and the scheduler has not placed it again".into(),
        );
    }
    if fleet.is_unready(name) {
        let mut cause = Cause::new(
            "that cluster is not ready, so what it last reported may be out of date".into(),
        );
        cause.facts.push("A rebalance does not drain it, as a cluster that holds replicas passes whatever its taints.".into());
        return cause.with(subject.and_then(|it| exclude(name, it)));
    }
    if let Some(member) = binding.member(name).filter(|it| it.is_rejected()) {
        return Cause::new(format!(
            "it cannot be applied there: {}",
            redact::text(&member.applied_message).trim_end_matches('.')
        ));
    }
    subject.and_then(|it| lacks_room(name, it)).unwrap_or_else(|| {
        let mut cause = Cause::new("the member reports that, and nothing in its placement explains it".into());
        let is_namespaced = !binding.metadata.namespace.is_empty() && binding.is_workload();
        cause.facts.extend(is_namespaced.then(|| format!("Look at its pods there, such as with `kubectl why-pending` in {name}'s own context.")));
        cause
    })
}

fn exclude(name: &Name, subject: &Subject) -> Option<Remedy> {
    let remedy =
        subject.with_policy("exclude", format!("add {name} to the affinity's exclude"), |policy| {
            let affinity = match subject.attempt.group {
                Some(group) => &mut policy.cluster_affinities[group],
                None => policy.cluster_affinity.get_or_insert_default(),
            };
            affinity.exclude.push(name.clone());
        });
    remedy.verified.then_some(remedy)
}

/// Replicas are not ready, and the cluster has no room for another.
fn lacks_room(name: &Name, subject: &Subject) -> Option<Cause> {
    let Subject { question, attempt, fleet, .. } = subject;
    let (binding, room) = (question.binding, question.real_room(fleet.get(name)?));
    let held = u64::from(*binding.placement().get(name)?);
    let ready = binding.ready_on(name).filter(|ready| *ready < held && room.replicas == 0)?;
    let why = match attempt.strategy {
        Strategy::Duplicated => "Duplicated does not look at room",
        Strategy::Static => "static weights do not look at room",
        _ => "the scheduler counts the replicas that it has assigned as room",
    };
    let limit = limit_in_words(&room.limit);
    let clause = format!(
        "{ready} of {} {} ready, the cluster has no room for another, limited by {limit}, and {why}",
        words::count(held as usize, "replica"),
        words::pluralize(held as usize, "is", "are")
    );
    let mut cause = Cause::new(clause).by("replicaScheduling");
    let next = attempt.group.and_then(|group| question.policy.cluster_affinities.get(group + 1));
    cause.facts.extend(next.map(|it| {
        format!(
            "Scheduling does not fail, so the next affinity group, {}, is never tried.",
            it.affinity_name
        )
    }));
    // An edit alone keeps each replica where it is, so it takes a rebalance to move these.
    let mut by_room = match attempt.strategy.uses_room() {
        true => subject.remedy("rebalance", "Rebalance it.".into(), *question),
        false => subject.with_policy_on(
            Occasion::Trigger,
            "divide",
            format!("divide the replicas by free room, and then run `{}`", subject.rebalance()),
            |it| it.replica_scheduling = Some(Scheduling::by_free_room()),
        ),
    };
    by_room.risk = Risk::Disruptive;
    by_room.commands.extend(attempt.strategy.uses_room().then(|| subject.rebalance()));
    let more = subject.advice("room", format!("Add nodes to {name}."));
    Some(
        cause
            .with(Some(by_room).filter(|it| it.verified))
            .with(exclude(name, subject))
            .with([more]),
    )
}
