//! What an apply reports of how each cluster has ended.

use itertools::Itertools;
use unstuck_cli::executor::Executor;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::{Risk, Severity, Verb};
use unstuck_core::{Name, words};

use super::failure_logs::FailureLogs;
use super::runner::{RunResult, Runner};
use crate::hint::{Hints, StepAt};
use crate::kinds::Job;
use crate::model::diagnosis::{Cause, Diagnosis};
use crate::model::step;
use crate::plan::ClusterPlan;
use crate::plan::next::End;
use crate::report::{Action, Code, Finding, Instance, Planned, Problems, State};

/// Gives each runner's result.
pub fn report(
    runners: &[Runner],
    build: &ObjectRef,
    hints: &Hints,
    problems: &mut Problems,
) -> Vec<State> {
    let held = held_back(runners, build);
    problems.failures.extend(timeouts(runners));
    let results = runners.iter().map(|runner| record(runner, build, hints, problems)).collect_vec();
    for runner in runners {
        report_deleted_strays(runner.part, runner.shared.executor, problems);
    }
    problems
        .findings
        .extend(held.into_iter().chain(still_running(runners, &results, build, hints)));
    results
}

fn record(runner: &Runner, build: &ObjectRef, hints: &Hints, problems: &mut Problems) -> State {
    let Instance { cluster, context, steps, .. } = &runner.part.shown;
    let finding = |job: &Name, diagnosis: &Diagnosis, has_log| {
        let step = steps.iter().find(|step| step.job == *job).map_or(job, |step| &step.name);
        hints.step_finding(StepAt { build, cluster, context, step }, diagnosis, has_log)
    };
    match runner.result.take() {
        Some(RunResult::Reached(End::Done, _)) => return State::Succeeded,
        Some(RunResult::Held(_)) => return State::Waiting,
        Some(RunResult::Reached(End::Failed { job, diagnosis }, logs)) => {
            let FailureLogs { evidence, has_pod } = logs;
            let mut finding = finding(&job, &diagnosis, has_pod);
            finding.evidence.extend(evidence);
            problems.findings.push(finding);
            return if diagnosis.cause == Cause::Interrupted {
                State::Stopped
            } else {
                State::Failed
            };
        }
        Some(RunResult::Reached(End::Stopped, _)) => problems.refuse(
            Code::BuildStopped,
            build,
            format!("The build was stopped on {cluster}; apply it again to go on."),
        ),
        Some(RunResult::Reached(End::Outdated(why), _)) => problems.refuse(
            Code::PlanOutdated,
            build,
            format!("On {cluster}, {why}, so this apply went no further there."),
        ),
        Some(RunResult::Refused(why)) => {
            problems.refuse(Code::WriteRefused, build, format!("On {cluster}, {why}."))
        }
        Some(RunResult::Denied(why)) => problems.failures.push(format!("cluster {cluster}: {why}")),
        Some(RunResult::Lost(why)) => {
            problems.unreached(cluster, &why);
            return State::Unknown;
        }
        None | Some(RunResult::TimedOut(_)) => {
            return match &*runner.running.borrow() {
                Some((job, Some(obstacle))) => {
                    problems.findings.push(finding(job, obstacle, false));
                    State::Blocked
                }
                Some(_) => State::Running,
                None => State::Waiting,
            };
        }
    }
    State::Stopped
}

/// One for each reason, since a whole wave runs out of time together.
fn timeouts(runners: &[Runner]) -> Vec<String> {
    let late = runners.iter().filter_map(|runner| match &*runner.result.borrow() {
        Some(RunResult::TimedOut(why)) => Some((why.clone(), &runner.part.shown.cluster)),
        _ => None,
    });
    let groups = late.into_group_map().into_iter().sorted();
    groups.map(|(why, clusters)| format!("on {}, {why}", step::list(&clusters))).collect()
}

fn held_back(runners: &[Runner], build: &ObjectRef) -> Option<Finding> {
    let held = runners.iter().filter_map(|runner| match *runner.result.borrow() {
        Some(RunResult::Held(by)) => Some((&runner.part.shown.cluster, by)),
        _ => None,
    });
    let (clusters, holders): (Vec<_>, Vec<_>) = held.unzip();
    let holder = &runners[*holders.first()?];
    let has_failed = matches!(
        *holder.result.borrow(),
        Some(RunResult::Reached(End::Failed { .. }, _) | RunResult::Refused(_))
    );
    let shown = &holder.part.shown;
    let message = format!(
        "{}{} did not finish, so no further step was started on {}; run the same command again to go on{}.",
        if shown.canary { "The canary " } else { "" },
        shown.cluster,
        words::truncated_list(&clusters, clusters.len(), 3),
        if has_failed && !shown.canary { ", with --keep-going if they need not wait" } else { "" },
    );
    Some(Finding::new(Code::RolloutHalted, Severity::Warning, build.clone(), message))
}

/// The strays that appeared meanwhile, which the plan could not show.
fn report_deleted_strays(part: &ClusterPlan, executor: &Executor, problems: &mut Problems) {
    let Instance { cluster, context, steps, .. } = &part.shown;
    let deletions = executor
        .writes()
        .into_iter()
        .filter(|it| it.context == *context && it.verb == Verb::Delete);
    for job in deletions.map(|it| it.object).filter(|it| it.kind == Job::KIND.name) {
        let is_foreign = |step: &Planned| step.job == job.name && step.action == Action::Skip;
        if job.namespace == part.namespace && steps.iter().any(is_foreign) {
            let message = format!(
                "Deleted the stray Job {} on {cluster}. What it wrote to the volumes remains.",
                job.name
            );
            problems.warn(Code::StrayJob, &job, message);
        }
    }
}

fn still_running(
    runners: &[Runner],
    results: &[State],
    build: &ObjectRef,
    hints: &Hints,
) -> Option<Finding> {
    let running = runners.iter().zip(results).filter_map(|(runner, result)| {
        let (job, _) = runner.running.take().filter(|_| *result != State::Blocked)?;
        Some((format!("{job} on {}", runner.part.shown.cluster), *result))
    });
    let (jobs, states): (Vec<_>, Vec<_>) = running.unzip();
    let verb = match states.contains(&State::Unknown) {
        true => "may still be",
        false => words::pluralize(jobs.len(), "is still", "are still"),
    };
    let message = format!("{} {verb} running.", step::list(&jobs));
    let finding = (!jobs.is_empty())
        .then(|| Finding::new(Code::StillRunning, Severity::Warning, build.clone(), message))?;
    Some(finding.with_command(
        format!("stop:{}", build.path()),
        "If it should not go on, halt the build.",
        Risk::Disruptive,
        hints.command("stop", build, &[]),
    ))
}
