//! `apply`: show the plan, ask, and carry that same plan out on all clusters at once.

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::time::Instant;
use unstuck_cli::executor::{self, Executor};
use unstuck_cli::exit::{Outcome, UsageError};
use unstuck_cli::flags::DryRun;
use unstuck_cli::output::{self, ProgressLines, Style};
use unstuck_cli::source::Source;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::{Risk, Severity, Verb};
use unstuck_core::{duration, words};

use super::failure_logs::FailureLogs;
use super::prepare::{Prepared, manifests, options, prepare};
use super::runner::{RunContext, RunResult, Runner};
use super::{Fallible, dry_run, is_confirmed, outcome, writes};
use crate::cli::{ApplyArgs, Cli};
use crate::clusters::Clusters;
use crate::hint::Hints;
use crate::kinds::Job;
use crate::plan::next::End;
use crate::plan::saved::Saved;
use crate::plan::{self, ClusterPlan, Plan};
use crate::report::{Action, Code, Finding, Instance, Planned, Problems, State};

const REFUSED: &str = "The plan is refused, so nothing was written.";

pub async fn run(source: &Source, cli: &Cli, args: &ApplyArgs) -> Fallible<Outcome> {
    let saved = args.plan.as_deref().map(|path| read_saved(path, cli, args)).transpose()?;
    let mut options =
        saved.as_ref().map_or_else(|| options(cli, &args.build), |saved| saved.options.clone());
    if saved.is_some() {
        // The flags may be repeated. Should they differ, the plan comes out outdated.
        options
            .members
            .retain(|(cluster, _)| !cli.member.iter().any(|(given, _)| given == cluster));
        options.members.extend(cli.member.clone());
        options.instances.extend(cli.instance.clone());
        options.image = cli.image.clone().or(options.image);
        options.force = options.force || args.build.force;
    }
    options.step_timeout = args.step_timeout.filter(|limit| !limit.is_zero());
    let clusters = Clusters::new(source, cli, options.members.clone())?;
    let manifests = match &saved {
        Some(saved) => saved.manifests()?,
        None => manifests(cli, &args.build, &clusters, false)?,
    };
    let Prepared { mut plans, mut problems, unreached } =
        prepare(&manifests, &options, &clusters, cli).await?;
    let differences = saved.map_or(Vec::new(), |saved| saved.differences(&plans, &unreached));
    if let Some(plan) = plans.first()
        && !differences.is_empty()
    {
        problems.refuse(
            Code::PlanOutdated,
            &plan.build,
            format!("The saved plan is outdated: {}. Plan again.", differences.join("; ")),
        );
    }

    let shown = problems.report(plan::changes(&plans));
    if problems.has_errors() {
        output::print(&shown, &cli.output)?;
        cli.output.eprintln(Style::Plain, REFUSED);
        return Ok(outcome(&shown, problems, &clusters, cli));
    }
    let executor = Executor::new(cli);
    executor.preview(&shown)?;
    if shown.body.is_empty() {
        executor.approve_without_asking();
    }
    let host =
        if plans.iter().any(|plan| plan.on_host.is_some()) { clusters.host().ok() } else { None };
    let touched = plans
        .iter()
        .flat_map(|plan| &plan.parts)
        .filter(|part| !part.writes.is_empty() || host.is_some())
        .map(|part| part.shown.context.as_str());
    let known = problems.findings.len();
    let closing = if !shown.body.is_empty()
        && !is_confirmed(host.iter().map(|host| host.name()).chain(touched), &executor)?
    {
        problems.refuse(
            Code::NotConfirmed,
            &plans[0].build,
            "The plan was not confirmed, so nothing was written.".into(),
        );
        String::new()
    } else if cli.write.dry_run != DryRun::None {
        if cli.write.dry_run == DryRun::Server {
            dry_run::validate_all(&plans, &clusters, &executor, &mut problems).await;
        }
        executor::DRY_RUN.into()
    } else {
        let deadline = cli.input.overall_timeout().map(|limit| (Instant::now() + limit, limit));
        dry_run::validate_jobs(&plans, &clusters, &executor, &mut problems).await;
        let is_refused = problems.has_errors();
        if !is_refused {
            for plan in plans.iter_mut() {
                let shared = RunContext {
                    clusters: &clusters,
                    executor: &executor,
                    timeout: cli.input.wait_timeout(),
                    step_timeout: options.step_timeout,
                    busy: Cell::new(plan.parts.len()),
                };
                if !run_plan(plan, &shared, deadline, &mut problems).await {
                    break;
                }
            }
        }
        if is_refused { REFUSED.into() } else { summary(&plans, unreached.len()) }
    };

    writes::report_unconfirmed(&executor, &mut problems);
    let mut report = problems.report(plan::changes(&plans));
    report.writes = writes::applied(&executor);
    executor.conclude(&report, |page| {
        problems.findings[known..].iter().for_each(|finding| page.finding(finding));
        if !closing.is_empty() && (!shown.body.is_empty() || !report.writes.is_empty()) {
            page.blank_line();
            page.paragraph(0, Style::Bold, closing);
        }
    })?;
    Ok(outcome(&report, problems, &clusters, cli))
}

fn read_saved(path: &Path, cli: &Cli, args: &ApplyArgs) -> Fallible<Saved> {
    let text = fs::read_to_string(path).map_err(|error| error.to_string());
    let saved = text
        .and_then(|text| Saved::read(&text))
        .map_err(|why| format!("cannot read {}: {why}", path.display()))?;
    if args.build.rerun.iter().any(|step| !saved.options.rerun.contains(step))
        || cli.scope.selector.is_some()
    {
        return Err(UsageError(
            "--rerun and -l would change the saved plan; give them to `plan`".into(),
        )
        .into());
    }
    Ok(saved)
}

/// Says whether the plan was carried out to its end, so that the next build may follow.
async fn run_plan(
    plan: &mut Plan,
    shared: &RunContext<'_>,
    deadline: Option<(Instant, Duration)>,
    problems: &mut Problems,
) -> bool {
    if let Some(write) = &plan.on_host {
        let sent: Fallible<_> =
            async { Ok(writes::apply(shared.executor, &*shared.clusters.host()?, write).await?) }
                .await;
        if let Err(error) = sent {
            problems.failures.push(format!("cannot {write} on KubeFed's host: {error}"));
            return false;
        }
    }
    let progress_lines = ProgressLines::default();
    let width = plan.parts.iter().map(|part| part.shown.cluster.len()).max().unwrap_or(0);
    let runners = plan
        .parts
        .iter()
        .map(|part| Runner {
            part,
            line: progress_lines.line(&format!("{:width$} ", part.shown.cluster)),
            running: RefCell::default(),
            result: RefCell::default(),
        })
        .collect_vec();
    let timeout = async {
        match deadline {
            Some((at, limit)) => {
                tokio::time::sleep_until(at).await;
                format!(
                    "the build took more than {}; apply it again to follow it",
                    duration::human(limit)
                )
            }
            None => std::future::pending().await,
        }
    };
    let cut_short = tokio::select! {
        _ = join_all(runners.iter().map(|runner| runner.run(shared))) => None,
        Ok(()) = tokio::signal::ctrl_c() => {
            progress_lines.freeze();
            Some("interrupted; apply the build again to go on".to_owned())
        }
        why = timeout => Some(why),
    };
    let hints = shared.clusters.hints();
    let results =
        runners.iter().map(|runner| record(runner, &plan.build, &hints, problems)).collect_vec();
    runners.iter().for_each(|runner| report_deleted_strays(runner.part, shared.executor, problems));
    problems.findings.extend(still_running(&runners, &results, &plan.build, &hints));
    drop(runners);
    plan.parts
        .iter_mut()
        .zip(&results)
        .for_each(|(part, result)| part.shown.result = Some(*result));
    problems.failures.extend(cut_short.clone());
    cut_short.is_none()
        && results.iter().all(|result| matches!(result, State::Succeeded | State::Unknown))
}

fn record(runner: &Runner, build: &ObjectRef, hints: &Hints, problems: &mut Problems) -> State {
    let part = runner.part;
    let cluster = &runner.part.shown.cluster;
    match runner.result.take() {
        None => {
            return if runner.running.borrow().is_some() { State::Running } else { State::Waiting };
        }
        Some(RunResult::Reached(End::Done, _)) => return State::Succeeded,
        Some(RunResult::Reached(End::Failed { job, why }, FailureLogs { evidence, has_pod })) => {
            let step = part
                .shown
                .steps
                .iter()
                .find(|step| step.job == job)
                .map_or(&job, |step| &step.name);
            problems.findings.push(Finding {
                evidence,
                ..hints.step_failed(build, cluster, step, &why, has_pod)
            });
            return State::Failed;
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
        Some(RunResult::Lost(why)) => {
            problems.unreached(cluster, &why);
            return State::Unknown;
        }
    }
    State::Stopped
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
        Some((format!("{} on {}", runner.running.take()?, runner.part.shown.cluster), *result))
    });
    let (jobs, states): (Vec<_>, Vec<_>) = running.unzip();
    let verb = match states.contains(&State::Unknown) {
        true => "may still be",
        false => words::pluralize(jobs.len(), "is still", "are still"),
    };
    let message = format!("{} {verb} running.", words::and(&jobs));
    let finding = (!jobs.is_empty())
        .then(|| Finding::new(Code::StillRunning, Severity::Warning, build.clone(), message))?;
    Some(finding.with_command(
        format!("stop:{}", build.path()),
        "If it should not go on, halt the build.",
        Risk::Disruptive,
        hints.command("stop", build, &[]),
    ))
}

/// A cluster that could not be read has no part in a plan, and counts all the same.
fn summary(plans: &[Plan], unreached: usize) -> String {
    let results = plans.iter().flat_map(|plan| &plan.parts).map(|part| part.shown.result);
    let all = results.clone().count() + unreached;
    match results.filter(|result| *result == Some(State::Succeeded)).count() {
        done if done == all => format!("Done on {}.", words::count(done, "cluster")),
        done => format!("Done on {done} of {}.", words::count(all, "cluster")),
    }
}
