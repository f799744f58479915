//! Why a workload that is scheduled does not run on one of its clusters.

use unstuck_core::{Name, redact, words};

use super::cause::{Cause, Subject};
use super::funnel::limit_in_words;
use crate::analysis::fleet::Fleet;
use crate::kinds::{Binding, Scheduling};
use crate::scheduler::Strategy;

/// The first of its clusters that is not ready, or that reports a fault.
pub fn troubled<'b>(binding: &'b Binding, fleet: &Fleet) -> Option<&'b Name> {
    binding.spec.clusters.iter().map(|it| &it.name).find(|name| {
        fleet.is_unready(name)
            || binding.member(name).is_some_and(|it| {
                it.health == "Unhealthy" || (!it.applied && !it.applied_message.is_empty())
            })
    })
}

pub fn cause(binding: &Binding, name: &Name, fleet: &Fleet, subject: Option<&Subject>) -> Cause {
    if fleet.is_unready(name) {
        let mut cause = Cause::new(
            "that cluster is not ready, so what it last reported may be out of date".into(),
        );
        cause.facts.push("A rebalance does not drain it, as a cluster that holds replicas passes whatever its taints.".into());
        return cause.with(subject.and_then(|it| exclude(name, it)));
    }
    if let Some(member) =
        binding.member(name).filter(|it| !it.applied && !it.applied_message.is_empty())
    {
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

fn exclude(name: &Name, subject: &Subject) -> Option<unstuck_core::report::Remedy> {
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
        "{ready} of {} are ready, the cluster has no room for another, limited by {limit}, and {why}",
        words::count(held as usize, "replica")
    );
    let mut cause = Cause::new(clause).by("replicaScheduling");
    let next = attempt.group.and_then(|group| question.policy.cluster_affinities.get(group + 1));
    cause.facts.extend(next.map(|it| {
        format!(
            "Scheduling does not fail, so the next affinity group, {}, is never tried.",
            it.affinity_name
        )
    }));
    let by_room = subject.with_policy("divide", "divide the replicas by free room".into(), |it| {
        it.replica_scheduling = Some(Scheduling::by_free_room())
    });
    let more = subject.advice("room", format!("Add nodes to {name}."));
    Some(
        cause
            .with(Some(by_room).filter(|it| it.verified))
            .with(exclude(name, subject))
            .with(subject.fewer_replicas())
            .with([more]),
    )
}
