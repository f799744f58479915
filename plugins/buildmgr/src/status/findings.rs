//! What is wrong with a build as it stands.

use itertools::Itertools;
use jiff::SignedDuration;
use serde_json::Value;
use unstuck_core::report::{Risk, Severity};
use unstuck_core::words;

use super::{BuildStatus, Row, Scope, behind};
use crate::hint::{self, Hints, StepAt};
use crate::kinds::{ConfigMap, Robot, items};
use crate::model::build::TARGET_ROBOT;
use crate::model::outcome::Outcome;
use crate::model::view::Member;
use crate::model::{federation, operator, step};
use crate::report::{Code, Finding, Problems, State};

/// Longer than an apply takes to start the next step.
const BETWEEN_STEPS: SignedDuration = SignedDuration::from_secs(6);

pub fn add_findings(
    members: &[Member],
    statuses: &[BuildStatus],
    scope: &Scope,
    hints: &Hints,
    problems: &mut Problems,
) {
    for status in statuses {
        problems.findings.extend(repairable_findings(status, hints));
        problems
            .findings
            .extend(status.rows.iter().filter_map(|row| stopped_finding(status, row, hints)));
        problems
            .findings
            .extend([idle(status), held_up(status), wrong_status(status)].into_iter().flatten());
    }
    behind::add_findings(members, statuses, scope, problems);
    for build in members
        .iter()
        .filter_map(|member| member.seen.as_ref().ok())
        .flat_map(|snapshot| scope.federated(snapshot))
    {
        let failure = items(&build.json["status"]["conditions"])
            .find(|condition| condition["type"] == "Propagation" && condition["status"] == "False");
        let each = federation::propagation(build)
            .filter_map(|(cluster, fault)| Some(format!("{} on {cluster}", fault?)))
            .collect_vec();
        if let Some(reason) = Some(words::and(&each))
            .filter(|each| !each.is_empty())
            .or_else(|| Some(failure?["reason"].as_str()?.to_owned()))
        {
            problems.refuse(
                Code::PropagationFailed,
                &build.reference(),
                format!("KubeFed has not brought {} to every cluster: {reason}.", build.name()),
            );
        }
    }
}

/// The operator's scripts ConfigMap and the data that it should have, where the two differ.
pub(super) fn stale_scripts<'s>(status: &BuildStatus<'s>) -> Option<(&'s ConfigMap, Value)> {
    let map = status.manager.and(status.scripts())?;
    let data = step::scripts(&status.steps);
    (!map.holds(&data)).then_some((map, data))
}

/// What `repair` deals with.
pub(super) fn repairable_findings(status: &BuildStatus, hints: &Hints) -> Vec<Finding> {
    let cluster = &status.member.cluster;
    let jobs = status.rows.iter().filter_map(|row| {
        let job = row.job?;
        let step = &row.step;
        let (code, severity, message) = match row.state {
            State::Stray => (
                Code::StrayJob,
                Severity::Error,
                format!(
                    "The Job {} is on {cluster}, where step {step} does not belong ({}).",
                    job.name(),
                    row.reason
                ),
            ),
            State::Removed => (
                Code::LeftoverJob,
                Severity::Warning,
                format!(
                    "The Job {} on {cluster} is of {step}, which is no longer a step.",
                    job.name()
                ),
            ),
            _ => return None,
        };
        let evidence = (row.state == State::Stray).then(|| {
            "Whatever it wrote to the Robot's volumes remains, even once it is deleted.".to_owned()
        });
        Some(Finding {
            evidence: evidence.into_iter().collect(),
            ..Finding::new(code, severity, job.reference(), message)
        })
    });
    let scripts = stale_scripts(status).map(|(map, data)| {
        let lacks = data
            .as_object()
            .into_iter()
            .flatten()
            .any(|(step, _)| map.json["data"].get(step).is_none());
        let (severity, consequence) = if lacks {
            (Severity::Error, "lacks a script, so no new pod of the build can start")
        } else {
            (Severity::Warning, "holds scripts that have since changed")
        };
        Finding::new(
            Code::ScriptsStale,
            severity,
            map.reference(),
            format!("ConfigMap {} on {cluster} {consequence}.", map.name()),
        )
    });
    let with_remedy = |finding: Finding| {
        let id = format!("repair:{cluster}/{}", finding.object.path());
        finding.with_command(
            id,
            "Repair the build.",
            Risk::Disruptive,
            hints.command("repair", &status.object(), &[]),
        )
    };
    jobs.chain(scripts).map(with_remedy).collect()
}

fn stopped_finding(status: &BuildStatus, row: &Row, hints: &Hints) -> Option<Finding> {
    let Member { cluster, context, .. } = status.member;
    let step = &row.step;
    let build = &status.object();
    if row.outcome == Some(Outcome::Unknown) {
        let message = hint::outcome_unknown(cluster, step);
        return Some(Finding::new(
            Code::StepOutcomeUnknown,
            Severity::Error,
            build.clone(),
            message,
        ));
    }
    if let Some(diagnosis) = &row.diagnosis {
        let has_log = row.job.is_some_and(|job| !status.view.pods_of(job).is_empty());
        return Some(hints.step_finding(
            StepAt { build, cluster, context, step },
            diagnosis,
            has_log,
        ));
    }
    let job = row.job?;
    let message = format!("Step {step} was stopped on {cluster}; apply the build again to go on.");
    (row.state == State::Stopped)
        .then(|| Finding::new(Code::BuildStopped, Severity::Error, job.reference(), message))
}

/// The first step that has not succeeded, if it has no Job.
fn next_to_start<'a, 's>(status: &'a BuildStatus<'s>) -> Option<&'a Row<'s>> {
    let is_past = |row: &&Row| {
        matches!(row.state, State::Succeeded | State::Skipped | State::Stray | State::Removed)
    };
    status.rows.iter().find(|row| !is_past(row)).filter(|row| row.state == State::Waiting)
}

/// With no operator, a step that waits is started by an apply or not at all.
fn idle(status: &BuildStatus) -> Option<Finding> {
    if status.manager.is_some() || status.loss.is_some() {
        return None;
    }
    let (map, state) = status.state.as_ref()?;
    let next = next_to_start(status)?;
    let (cluster, step) = (&status.member.cluster, &next.step);
    if state.stopped {
        let message = format!(
            "The build was stopped on {cluster} before step {step}; apply it again to go on."
        );
        return Some(Finding::new(Code::BuildStopped, Severity::Error, status.object(), message));
    }
    let ends =
        status.rows.iter().filter_map(|row| row.job?.condition("Complete")?.last_transition_time);
    let begun = map.metadata.created.into_iter().chain(state.applied.as_ref().map(|it| it.time));
    let rested = || Some(status.view.snapshot.clock?.now.duration_since(ends.chain(begun).max()?));
    let message = format!(
        "On {cluster}, nothing is running and step {step} is still to run; unless an apply is under way, apply the build again."
    );
    (next.outcome == Some(Outcome::Unfinished) || rested()? > BETWEEN_STEPS)
        .then(|| Finding::new(Code::BuildIdle, Severity::Error, status.object(), message))
}

/// Why the operator does not start the step that is due.
fn held_up(status: &BuildStatus) -> Option<Finding> {
    let manager = status.manager?;
    let robot = status.view.get::<Robot>(manager.label(TARGET_ROBOT)?)?;
    let (cluster, step) = (&status.member.cluster, &next_to_start(status)?.step);
    let launches = operator::launches(robot.name(), status.view);
    let is_attached = operator::attached_build(robot) == Some(status.build);
    let (code, severity, why) = match launches.first() {
        Some(launch) if is_attached => (
            Code::LaunchActive,
            Severity::Error,
            format!("{} {} is active", launch.kind.name, launch.name()),
        ),
        _ if operator::awaits_workspaces(robot) && manager.json["status"]["active"] != true => (
            Code::WorkspacesNotReady,
            Severity::Warning,
            format!("the workspaces of Robot {} are not ready", robot.name()),
        ),
        _ => return None,
    };
    let message = format!("On {cluster}, the operator does not start step {step} while {why}.");
    Some(Finding::new(code, severity, status.object(), message))
}

/// Where the BuildManager's status and the Jobs disagree.
fn wrong_status(status: &BuildStatus) -> Option<Finding> {
    let manager = status.manager?;
    let rows = &status.rows;
    let reported = &manager.json["status"];
    let mut faults = Vec::new();
    let with = |states: &[State]| {
        rows.iter().filter(|row| states.contains(&row.state)).map(|row| &row.step).collect_vec()
    };
    let unfinished =
        with(&[State::Waiting, State::Running, State::Blocked, State::Failed, State::Stopped]);
    let failed = with(&[State::Failed]);
    match reported["phase"].as_str() {
        Some("Ready") if !unfinished.is_empty() => faults.push(format!(
            "It says Ready, but {} {} not succeeded.",
            words::and(&unfinished),
            words::pluralize(unfinished.len(), "has", "have")
        )),
        Some("Ready") if with(&[State::Succeeded, State::Unknown]).is_empty() => {
            faults.push("It says Ready, but no step runs on this instance.".into())
        }
        Some("BuildingRobot") if !failed.is_empty() => faults.push(format!(
            "It says BuildingRobot, but {} has failed for good.",
            words::and(&failed)
        )),
        _ => {}
    }
    let listed = items(&reported["steps"])
        .filter_map(|entry| {
            Some((
                entry["step"]["name"].as_str()?,
                entry["resource"]["phase"]
                    .as_str()
                    .or(entry["jobPhase"].as_str())
                    .unwrap_or_default(),
            ))
        })
        .collect_vec();
    for row in rows {
        let said = listed.iter().find(|(step, _)| *step == row.step).map(|(_, phase)| *phase);
        faults.extend(match (row.state, said) {
            (State::Stray | State::Removed, None) if reported.is_object() => {
                Some(format!("It does not show the Job of {}.", row.step))
            }
            (State::Running, Some("Failed")) => {
                Some(format!("It says that {} failed, but another attempt is running.", row.step))
            }
            (State::Failed, Some("")) => {
                Some(format!("It gives no phase for {}, which failed.", row.step))
            }
            (State::Failed | State::Stopped | State::Succeeded, Some(phase @ "Active"))
            | (State::Failed | State::Running | State::Waiting, Some(phase @ "Succeeded")) => Some(
                format!("It says that {} is {phase}, but it is {}.", row.step, row.state.word()),
            ),
            _ => None,
        });
    }
    let message =
        format!("The status of {} on {} is wrong.", manager.reference(), status.member.cluster);
    (!faults.is_empty()).then(|| Finding {
        evidence: faults,
        ..Finding::new(Code::StatusWrong, Severity::Warning, manager.reference(), message)
    })
}
