//! What could go wrong in a rebalance. An error refuses it, and a warning does not.

use itertools::Itertools;
use unstuck_core::report::Severity;
use unstuck_core::{Name, redact, words};

use super::case::Case;
use super::status;
use crate::kinds::Binding;
use crate::report::{Code, Finding};
use crate::scheduler::Outcome;

const POLICY_LABELS: [&str; 3] = [
    "propagationpolicy.karmada.io/permanent-id",
    "clusterpropagationpolicy.karmada.io/permanent-id",
    "binding.karmada.io/managed-by",
];

/// How a danger bears on the run.
enum Weight {
    Warns,
    /// Unless `--force`.
    Refuses,
    Forbids,
}

/// A code, its weight, and the clause that follows the workload's name.
type Danger = (Code, Weight, String);

/// Whether the scheduler would not act on a trigger.
pub(super) fn is_ignored(binding: &Binding) -> bool {
    ignored(binding).is_some()
}

pub(super) fn of(case: &Case) -> Vec<Finding> {
    let object = case.binding.workload();
    let checks = [
        removal,
        availability,
        failure,
        unsettled,
        unready,
        dispatch,
        eviction,
        state,
        copies,
        stranded,
    ];
    let dangers: Vec<_> = match ignored(case.binding) {
        Some(danger @ (Code::NoPolicy, ..)) => vec![danger],
        other => other.into_iter().chain(checks.iter().filter_map(|check| check(case))).collect(),
    };
    let is_forbidden = dangers.iter().any(|(_, weight, _)| matches!(weight, Weight::Forbids));
    let findings = dangers.into_iter().map(|(code, weight, clause)| {
        let (severity, verdict) = match weight {
            Weight::Warns => (Severity::Warning, None),
            // What --force does about this one is beside the point.
            Weight::Refuses if is_forbidden => (Severity::Warning, None),
            Weight::Refuses if case.limits.force => {
                (Severity::Warning, Some("It goes ahead under --force."))
            }
            Weight::Refuses => (Severity::Error, Some("It is refused, unless you add --force.")),
            Weight::Forbids => (Severity::Error, Some("It is refused, even with --force.")),
        };
        let filtered = case
            .prediction
            .iter()
            .filter(|_| code == Code::NoClusterFits)
            .flat_map(|prediction| &prediction.filtered);
        let by_reason =
            filtered.into_group_map_by(|(_, why)| why).into_iter().sorted_by_key(|(why, _)| *why);
        let facts = by_reason.map(|(why, clusters)| {
            format!(
                "{}: {why}.",
                words::some(
                    &clusters.iter().map(|(name, _)| name).collect_vec(),
                    clusters.len(),
                    4
                )
            )
        });
        let finding = Finding {
            evidence: facts.chain(verdict.map(String::from)).collect(),
            ..Finding::new(
                code,
                severity,
                object.clone(),
                format!("{object} {}.", clause.trim_end_matches('.')),
            )
        };
        match code {
            Code::TriggerPending => {
                Finding { remedies: status::pending(&object, case.kubectl).remedies, ..finding }
            }
            _ => finding,
        }
    });
    findings.collect()
}

fn ignored(binding: &Binding) -> Option<Danger> {
    let spec = &binding.spec;
    let has_policy = spec.placement.is_some()
        && POLICY_LABELS.iter().any(|label| binding.metadata.labels.get(label).is_some());
    Some(match spec.required_by.first() {
        Some(parent) if !has_policy => (
            Code::NoPolicy,
            Weight::Forbids,
            format!("only follows the binding {}, so rebalance that one's workload", parent.name),
        ),
        _ if !has_policy => (
            Code::NoPolicy,
            Weight::Forbids,
            "has no policy of its own, so the scheduler never places it".into(),
        ),
        _ if binding.metadata.is_terminating() => {
            (Code::SchedulerIgnores, Weight::Forbids, "has a binding that is being deleted".into())
        }
        _ if binding.status.last_scheduled_time.is_none() => (
            Code::SchedulerIgnores,
            Weight::Refuses,
            "has never been scheduled, and until it is, a trigger has no effect".into(),
        ),
        _ if spec.suspension.scheduling => (
            Code::SchedulerIgnores,
            Weight::Refuses,
            "has its scheduling suspended, so a trigger would fire unchecked once that ends".into(),
        ),
        _ if !matches!(spec.scheduler_name.as_str(), "" | "default-scheduler") => (
            Code::SchedulerIgnores,
            Weight::Refuses,
            format!(
                "is left to the scheduler {}, whose rules are unknown and which may not be running",
                spec.scheduler_name
            ),
        ),
        _ => return None,
    })
}

fn removal(case: &Case) -> Option<Danger> {
    let removing = case.outcomes().iter().filter_map(|outcome| match outcome {
        Outcome::NoClusterFit(message) => Some(message.as_str()),
        Outcome::Placed(placement) if placement.is_empty() => {
            Some("with no replicas, it is placed nowhere")
        }
        _ => None,
    });
    let removing = removing.collect_vec();
    let (why, is_certain) = (removing.first()?, removing.len() == case.outcomes().len());
    let spec = &case.binding.spec;
    let spared = spec
        .required_by
        .iter()
        .flat_map(|parent| &parent.clusters)
        .map(|target| &target.name)
        .chain(spec.graceful_eviction_tasks.iter().map(|task| &task.from_cluster))
        .unique()
        .collect_vec();
    let but =
        if spared.is_empty() { String::new() } else { format!(" but {}", words::and(&spared)) };
    Some(match is_certain {
        _ if case.before.is_empty() => (
            Code::NoClusterFits,
            Weight::Refuses,
            format!("is on no cluster, and would stay so: {why}"),
        ),
        true => (
            Code::NoClusterFits,
            Weight::Forbids,
            format!("would be removed from every cluster{but}: {why}"),
        ),
        false => (
            Code::NoClusterFits,
            Weight::Refuses,
            format!(
                "would be removed from every cluster{but} by some releases, so give --karmada-version: {why}"
            ),
        ),
    })
}

fn availability(case: &Case) -> Option<Danger> {
    let Some(availability) = case.availability() else {
        let why = case.outcomes().iter().find_map(|outcome| {
            if let Outcome::Unpredictable(why) = outcome { Some(*why) } else { None }
        });
        return Some((
            Code::AvailabilityUnknown,
            Weight::Refuses,
            format!(
                "could lose any of its replicas, as {}",
                why.unwrap_or("the Clusters are out of sight")
            ),
        ));
    };
    let is_low = availability.lowest * 100 < case.limits.min_available * availability.total
        && availability.lowest < availability.now;
    let (lowest, total, percent, limit) = (
        availability.lowest,
        availability.total,
        availability.percent(),
        case.limits.min_available,
    );
    let verb = if case.placements.len() > 1 { "could" } else { "would" };
    (is_low && !case.placements.iter().all(|placement| placement.is_empty()))
        .then(|| (Code::AvailabilityLow, Weight::Refuses, format!("{verb} fall to {lowest} of {total} ({percent}%), below --min-available {limit}%: Karmada stops the old replicas without waiting for the new")))
}

fn failure(case: &Case) -> Option<Danger> {
    let message = case.outcomes().iter().find_map(|outcome| {
        if let Outcome::Fails(message) = outcome { Some(message) } else { None }
    });
    if let Some(message) = message {
        let is_certain = case.outcomes().iter().all(|outcome| matches!(outcome, Outcome::Fails(_)));
        let (weight, verb) =
            if is_certain { (Weight::Refuses, "would") } else { (Weight::Warns, "could") };
        return Some((
            Code::TooLittleRoom,
            weight,
            format!(
                "{verb} fail to be rescheduled, and keep a trigger that fires later: {message}"
            ),
        ));
    }
    let crowded = &case.prediction.as_ref()?.overfilled;
    (!crowded.is_empty()).then(|| {
        (
            Code::TooLittleRoom,
            Weight::Warns,
            format!(
                "would get more replicas on {} than fit there, and those stay Pending",
                words::and(crowded)
            ),
        )
    })
}

fn unsettled(case: &Case) -> Option<Danger> {
    let binding = case.binding;
    Some(match (binding.pending_trigger(), binding.scheduled().filter(|_| binding.has_failed())) {
        (Some(at), _) => (
            Code::TriggerPending,
            Weight::Refuses,
            format!(
                "has a trigger of {at} that is still pending, so what happens next could not be put down to this run"
            ),
        ),
        (_, Some(failure)) => (
            Code::BindingUnsettled,
            Weight::Warns,
            format!("is failing to be scheduled already: {}", redact::text(&failure.message)),
        ),
        _ if !binding.is_observed() => (
            Code::BindingUnsettled,
            Weight::Warns,
            "has a change that the scheduler has not seen yet".into(),
        ),
        _ => return None,
    })
}

/// The clusters that some outcome places it on and that `is_it` picks.
fn targets(case: &Case, is_it: impl Fn(&Name, u32) -> bool) -> Option<String> {
    let picked = case
        .placements
        .iter()
        .flatten()
        .filter(|(cluster, count)| is_it(cluster, **count))
        .map(|(cluster, _)| cluster)
        .unique();
    Some(words::and(picked)).filter(|names| !names.is_empty())
}

/// The clusters that some outcome takes replicas off, or with `wholly`, leaves altogether.
fn sources(case: &Case, wholly: bool) -> Option<String> {
    let each = case.placements.iter().flat_map(|placement| {
        case.losses(placement)
            .map(|(cluster, _)| cluster)
            .filter(move |cluster| !wholly || !placement.contains_key(*cluster))
    });
    Some(words::and(each.unique())).filter(|names| !names.is_empty())
}

fn unready(case: &Case) -> Option<Danger> {
    let names = targets(case, |cluster, _| case.unready.contains(cluster))?;
    Some((
        Code::ClusterNotReady,
        Weight::Warns,
        format!(
            "would keep or gain replicas on {names}, although that is not ready and nothing is applied there until it is"
        ),
    ))
}

fn dispatch(case: &Case) -> Option<Danger> {
    let suspension = &case.binding.spec.suspension;
    let is_held = |cluster: &Name| {
        suspension.dispatching || suspension.dispatching_on_clusters.cluster_names.contains(cluster)
    };
    let gaining = targets(case, |cluster, count| {
        is_held(cluster) && case.before.get(cluster).is_none_or(|held| *held < count)
    });
    Some(match gaining.zip(sources(case, false)) {
        Some((to, from)) => (
            Code::DispatchSuspended,
            Weight::Refuses,
            format!(
                "has dispatching to {to} suspended, so replicas would leave {from} and not arrive"
            ),
        ),
        None => (
            Code::DispatchSuspended,
            Weight::Warns,
            format!(
                "has dispatching to {} suspended, so nothing is applied there",
                targets(case, |cluster, _| is_held(cluster))?
            ),
        ),
    })
}

fn eviction(case: &Case) -> Option<Danger> {
    let tasks = &case.binding.spec.graceful_eviction_tasks;
    let until = if tasks.iter().any(|task| task.suppress_deletion) {
        "suppressDeletion is cleared"
    } else {
        "the eviction ends"
    };
    (!tasks.is_empty()).then(|| {
        (
            Code::EvictionUnderWay,
            Weight::Warns,
            format!(
                "is being evicted from {}, which gets nothing until {until}",
                words::and(tasks.iter().map(|task| &task.from_cluster))
            ),
        )
    })
}

fn state(case: &Case) -> Option<Danger> {
    let (spec, from) = (&case.binding.spec, sources(case, false)?);
    let loss = match spec.resource.kind.as_str() {
        "StatefulSet" | "PersistentVolumeClaim" | "PersistentVolume" => {
            "its data does not move with it"
        }
        "Job" => "its progress there is lost",
        _ if spec.propagate_deps && sources(case, true).is_some() => {
            "its dependencies go too, volume claims included"
        }
        _ => return None,
    };
    Some((Code::StateLeftBehind, Weight::Warns, format!("would shrink on {from}, and {loss}")))
}

fn copies(case: &Case) -> Option<Danger> {
    let from = sources(case, true).filter(|_| case.binding.spec.preserve_resources_on_deletion)?;
    Some((
        Code::CopiesLeftBehind,
        Weight::Warns,
        format!(
            "has preserveResourcesOnDeletion, so its copy on {from} would keep running, unmanaged"
        ),
    ))
}

fn stranded(case: &Case) -> Option<Danger> {
    let (first, stored) = (
        &case.binding.spec.placement.as_ref()?.cluster_affinities.first()?.affinity_name,
        &case.binding.status.scheduler_observing_affinity_name,
    );
    let goes_back = case.limits.release.is_some_and(|release| release.returns_to_first_term());
    (!stored.is_empty() && stored != first && !goes_back).then(|| (Code::NoWayBack, Weight::Warns, format!("is in the affinity group {stored}, and before Karmada v1.19 a rebalance never returns to {first}")))
}
