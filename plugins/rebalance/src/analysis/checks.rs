//! What could go wrong in a rebalance. An error refuses it, and a warning does not.

use itertools::Itertools;
use unstuck_core::report::{Risk, Severity};
use unstuck_core::{Name, redact, words};

use super::workload::Assessment;
use super::{command_for, status};
use crate::kinds::Binding;
use crate::report::{Code, Finding, Lost};
use crate::scheduler::Outcome;

/// How a danger bears on the run.
enum Effect {
    Warns,
    /// Unless `--force`.
    Refuses,
    Forbids,
}

/// A code, its weight, and the clause that follows the workload's name.
type Problem = (Code, Effect, String);

/// Why the scheduler would not act on a trigger. It follows the workload's name.
pub(super) fn why_ignored(binding: &Binding) -> Option<String> {
    ignored(binding).map(|(.., clause)| clause)
}

/// Warnings for a workload that Karmada itself moves off a lost cluster.
pub(super) fn after_loss(assessment: &Assessment) -> Vec<Finding> {
    let object = assessment.binding.workload();
    let problems = [overfilled, unready, tainted, dispatch, state]
        .into_iter()
        .filter_map(|check| check(assessment));
    problems
        .map(|(code, _, clause)| {
            Finding::new(code, Severity::Warning, object.clone(), format!("{object} {clause}."))
        })
        .collect()
}

pub(super) fn run(assessment: &Assessment) -> Vec<Finding> {
    let object = assessment.binding.workload();
    let checks = [
        removal,
        availability,
        failure,
        unsettled,
        unready,
        tainted,
        dispatch,
        eviction,
        state,
        copies,
        stranded,
    ];
    let problems: Vec<_> = match ignored(assessment.binding) {
        Some(problem @ (Code::NoPolicy, ..)) => vec![problem],
        other => {
            other.into_iter().chain(checks.iter().filter_map(|check| check(assessment))).collect()
        }
    };
    let is_forbidden = problems.iter().any(|(_, effect, _)| matches!(effect, Effect::Forbids));
    let findings = problems.into_iter().map(|(code, effect, clause)| {
        let (severity, verdict) = match effect {
            Effect::Warns => (Severity::Warning, None),
            // What --force does about this one is beside the point.
            Effect::Refuses if is_forbidden => (Severity::Warning, None),
            Effect::Refuses if assessment.limits.force => {
                (Severity::Warning, Some("It goes ahead under --force."))
            }
            Effect::Refuses => (Severity::Error, Some("It is refused, unless you add --force.")),
            Effect::Forbids => (Severity::Error, Some("It is refused, even with --force.")),
        };
        let unplaced =
            if code == Code::NoClusterFits { assessment.prediction.as_ref() } else { None };
        let filtered = unplaced.into_iter().flat_map(|prediction| &prediction.filtered);
        let by_reason =
            filtered.into_group_map_by(|(_, why)| why).into_iter().sorted_by_key(|(why, _)| *why);
        let facts = by_reason.map(|(why, clusters)| {
            let clusters = clusters.iter().map(|(name, _)| name.clone()).collect();
            format!("{}.", Lost { why: why.clone(), clusters }.in_words(4))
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
            Code::TriggerPending => Finding {
                remedies: status::pending(&object, assessment.kubectl).remedies,
                ..finding
            },
            Code::NoWayBack => finding.with_command(
                format!("failback:{}/{}", object.kind, object.path()),
                "See what a return would do.",
                Risk::Safe,
                command_for(assessment.kubectl, "rebalance plan", &object, &["--failback"]),
            ),
            Code::NoClusterFits | Code::TooLittleRoom if assessment.before.is_empty() => Finding {
                remedies: status::unplaced(assessment.binding, assessment.kubectl).remedies,
                ..finding
            },
            _ => finding,
        }
    });
    findings.collect()
}

fn ignored(binding: &Binding) -> Option<Problem> {
    let spec = &binding.spec;
    let has_policy = binding.own_policy().is_some();
    Some(match spec.required_by.first() {
        Some(parent) if !has_policy => (
            Code::NoPolicy,
            Effect::Forbids,
            format!("only follows the binding {}, so rebalance that one's workload", parent.name),
        ),
        _ if !has_policy => (
            Code::NoPolicy,
            Effect::Forbids,
            "has no policy of its own, so the scheduler never places it".into(),
        ),
        _ if binding.metadata.is_terminating() => {
            (Code::SchedulerIgnores, Effect::Forbids, "has a binding that is being deleted".into())
        }
        _ if spec.suspension.scheduling => (
            Code::SchedulerIgnores,
            Effect::Refuses,
            "has its scheduling suspended, so a trigger would fire unchecked once that ends".into(),
        ),
        _ if !matches!(spec.scheduler_name.as_str(), "" | "default-scheduler") => (
            Code::SchedulerIgnores,
            Effect::Refuses,
            format!(
                "is left to the scheduler {}, whose rules are unknown and which may not be running",
                spec.scheduler_name
            ),
        ),
        _ => return None,
    })
}

fn removal(assessment: &Assessment) -> Option<Problem> {
    let removing = assessment.outcomes().iter().filter_map(|outcome| match outcome {
        Outcome::NoClusterFit(message) => Some(message.as_str()),
        Outcome::Placed(placement) if placement.is_empty() => {
            Some("with no replicas, it is placed nowhere")
        }
        _ => None,
    });
    let removing = removing.collect_vec();
    let why = removing.first()?;
    let is_certain = removing.len() == assessment.outcomes().len();
    let spec = &assessment.binding.spec;
    let spared = spec
        .required_by
        .iter()
        .flat_map(|parent| &parent.clusters)
        .map(|target| &target.name)
        .chain(
            spec.graceful_eviction_tasks
                .iter()
                .filter(|task| !matches!(task.purge_mode.as_str(), "Directly" | "Immediately"))
                .map(|task| &task.from_cluster),
        )
        .unique()
        .collect_vec();
    let but =
        if spared.is_empty() { String::new() } else { format!(" but {}", words::and(&spared)) };
    Some(match is_certain {
        _ if assessment.before.is_empty() => (
            Code::NoClusterFits,
            Effect::Refuses,
            format!("is on no cluster, and would stay so: {why}"),
        ),
        true => (
            Code::NoClusterFits,
            Effect::Forbids,
            format!("would be removed from every cluster{but}: {why}"),
        ),
        false => (
            Code::NoClusterFits,
            Effect::Refuses,
            format!(
                "would be removed from every cluster{but} by some releases, so give --karmada-version: {why}"
            ),
        ),
    })
}

fn availability(assessment: &Assessment) -> Option<Problem> {
    let Some(availability) = assessment.availability() else {
        let why = assessment.outcomes().iter().find_map(|outcome| {
            if let Outcome::Unpredictable(why) = outcome { Some(*why) } else { None }
        });
        return Some((
            Code::AvailabilityUnknown,
            Effect::Refuses,
            format!(
                "could lose any of its replicas, as {}",
                why.unwrap_or("the Clusters could not be listed")
            ),
        ));
    };
    let is_low = availability.lowest * 100 < assessment.limits.min_available * availability.total
        && availability.lowest < availability.now;
    let lowest = availability.lowest;
    let total = availability.total;
    let percent = availability.percent();
    let limit = assessment.limits.min_available;
    let verb = if assessment.placements.len() > 1 { "could" } else { "would" };
    (is_low && !assessment.placements.iter().all(|placement| placement.is_empty()))
        .then(|| (Code::AvailabilityLow, Effect::Refuses, format!("{verb} fall to {lowest} of {total} ({percent}%), below --min-available {limit}%: Karmada stops the old replicas without waiting for the new")))
}

fn failure(assessment: &Assessment) -> Option<Problem> {
    let message = assessment.outcomes().iter().find_map(|outcome| {
        if let Outcome::Fails(message) = outcome { Some(message) } else { None }
    });
    if let Some(message) = message {
        let is_certain =
            assessment.outcomes().iter().all(|outcome| matches!(outcome, Outcome::Fails(_)));
        let stays_nowhere = assessment.placements.first().is_some_and(|it| it.is_empty());
        let effect = if is_certain || stays_nowhere { Effect::Refuses } else { Effect::Warns };
        let verb = if is_certain { "would" } else { "could" };
        let clause = match assessment.before.is_empty() {
            true => format!("is on no cluster, and {verb} stay so: {message}"),
            false => format!(
                "{verb} fail to be rescheduled, and keep a trigger that fires later: {message}"
            ),
        };
        return Some((Code::TooLittleRoom, effect, clause));
    }
    overfilled(assessment)
}

fn overfilled(assessment: &Assessment) -> Option<Problem> {
    let crowded = &assessment.prediction.as_ref()?.overfilled;
    (!crowded.is_empty()).then(|| {
        (
            Code::TooLittleRoom,
            Effect::Warns,
            format!(
                "would get more replicas on {} than fit there, and those stay Pending",
                words::and(crowded)
            ),
        )
    })
}

fn unsettled(assessment: &Assessment) -> Option<Problem> {
    let binding = assessment.binding;
    Some(match (binding.pending_trigger(), binding.scheduled().filter(|_| binding.is_failing())) {
        (Some(at), _) => (
            Code::TriggerPending,
            Effect::Refuses,
            format!(
                "has a trigger of {at} that is still pending, so what happens next could not be put down to this run"
            ),
        ),
        // The other checks say whether it would be placed.
        _ if assessment.before.is_empty() => return None,
        (_, Some(failure)) => (
            Code::BindingUnsettled,
            Effect::Warns,
            format!("is failing to be scheduled already: {}", redact::text(&failure.message)),
        ),
        _ if !binding.is_observed() => (
            Code::BindingUnsettled,
            Effect::Warns,
            "has a change that the scheduler has not seen yet".into(),
        ),
        _ => return None,
    })
}

/// The clusters that some outcome places it on and that `is_it` picks.
fn targets(assessment: &Assessment, is_it: impl Fn(&Name, u32) -> bool) -> Option<String> {
    let picked = assessment
        .placements
        .iter()
        .flatten()
        .filter(|(cluster, count)| is_it(cluster, **count))
        .map(|(cluster, _)| cluster)
        .unique();
    Some(words::and(picked)).filter(|names| !names.is_empty())
}

/// The clusters that some outcome takes replicas off, or with `wholly`, leaves altogether.
fn sources(assessment: &Assessment, wholly: bool) -> Option<String> {
    let each = assessment.placements.iter().flat_map(|placement| {
        assessment
            .losses(placement)
            .map(|(cluster, _)| cluster)
            .filter(move |cluster| !wholly || !placement.contains_key(*cluster))
    });
    Some(words::and(each.unique())).filter(|names| !names.is_empty())
}

/// The clusters on which some outcome has more replicas than now, and that `is_it` picks.
fn gaining(assessment: &Assessment, is_it: impl Fn(&Name) -> bool) -> Option<String> {
    targets(assessment, |cluster, count| {
        assessment.before.get(cluster).is_none_or(|held| *held < count) && is_it(cluster)
    })
}

/// A cluster that holds a replica passes the filters whatever its taints, and so can gain more.
fn unready(assessment: &Assessment) -> Option<Problem> {
    let is_unready = |cluster: &Name| assessment.fleet.is_unready(cluster);
    let (effect, verb, names) = match gaining(assessment, is_unready) {
        Some(names) => (Effect::Refuses, "gain", names),
        None => (Effect::Warns, "keep", targets(assessment, |cluster, _| is_unready(cluster))?),
    };
    Some((
        Code::ClusterNotReady,
        effect,
        format!(
            "would {verb} replicas on {names}, although that is not ready and nothing is applied there until it is"
        ),
    ))
}

fn tainted(assessment: &Assessment) -> Option<Problem> {
    let taint =
        |name: &Name| assessment.fleet.get(name).filter(|it| it.is("Ready"))?.closing_taint();
    let names = gaining(assessment, |name| taint(name).is_some())?;
    let taints = assessment.placements.iter().flat_map(|it| it.keys()).filter_map(taint);
    let taints = words::and(taints.map(ToString::to_string).unique());
    Some((
        Code::ClusterTainted,
        Effect::Refuses,
        format!("would gain replicas on {names}, in spite of the taint {taints}"),
    ))
}

fn dispatch(assessment: &Assessment) -> Option<Problem> {
    let suspension = &assessment.binding.spec.suspension;
    let is_held = |cluster: &Name| {
        suspension.dispatching || suspension.dispatching_on_clusters.cluster_names.contains(cluster)
    };
    let gaining = gaining(assessment, is_held);
    Some(match gaining.zip(sources(assessment, false)) {
        Some((to, from)) => (
            Code::DispatchSuspended,
            Effect::Refuses,
            format!(
                "has dispatching to {to} suspended, so replicas would leave {from} and not arrive"
            ),
        ),
        None => (
            Code::DispatchSuspended,
            Effect::Warns,
            format!(
                "has dispatching to {} suspended, so nothing is applied there",
                targets(assessment, |cluster, _| is_held(cluster))?
            ),
        ),
    })
}

fn eviction(assessment: &Assessment) -> Option<Problem> {
    let tasks = &assessment.binding.spec.graceful_eviction_tasks;
    let until = if tasks.iter().any(|task| task.suppress_deletion) {
        "suppressDeletion is cleared"
    } else {
        "the eviction ends"
    };
    (!tasks.is_empty()).then(|| {
        (
            Code::EvictionUnderWay,
            Effect::Warns,
            format!(
                "is being evicted from {}, which gets nothing until {until}",
                words::and(tasks.iter().map(|task| &task.from_cluster))
            ),
        )
    })
}

fn state(assessment: &Assessment) -> Option<Problem> {
    let spec = &assessment.binding.spec;
    let from = sources(assessment, false)?;
    let loss = match spec.resource.kind.as_str() {
        "StatefulSet" | "PersistentVolumeClaim" | "PersistentVolume" => {
            "its data does not move with it"
        }
        "Job" => "its progress there is lost",
        _ if spec.propagate_deps && sources(assessment, true).is_some() => {
            "its dependencies go too, volume claims included"
        }
        _ => return None,
    };
    Some((Code::StateLeftBehind, Effect::Warns, format!("would shrink on {from}, and {loss}")))
}

fn copies(assessment: &Assessment) -> Option<Problem> {
    if !assessment.binding.spec.preserve_resources_on_deletion {
        return None;
    }
    let from = sources(assessment, true)?;
    Some((
        Code::CopiesLeftBehind,
        Effect::Warns,
        format!(
            "has preserveResourcesOnDeletion, so its copy on {from} would keep running, unmanaged"
        ),
    ))
}

fn stranded(assessment: &Assessment) -> Option<Problem> {
    let (first, stored) = assessment.binding.way_back()?;
    let clause = format!(
        "is in the affinity group {stored}, and before Karmada v1.19 a rebalance never returns to {first}"
    );
    (!assessment.limits.failback && !assessment.fleet.returns_to_first_group()).then_some((
        Code::NoWayBack,
        Effect::Warns,
        clause,
    ))
}
