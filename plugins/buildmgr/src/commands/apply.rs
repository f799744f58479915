//! `apply`: show the plan, ask, and carry that same plan out on all clusters at once.

use std::cell::RefCell;
use std::fs;
use std::path::Path;

use futures_util::future::join_all;
use itertools::Itertools;
use unstuck_cli::executor::{self, Executor};
use unstuck_cli::exit::{Outcome, UsageError};
use unstuck_cli::flags::DryRun;
use unstuck_cli::output::{self, Style};
use unstuck_cli::source::Source;
use unstuck_core::{Name, words};

use super::prepare::{Prepared, manifests, options, prepare};
use super::progress::Progress;
use super::runner::{Limits, RunContext, Runner};
use super::{Fallible, dry_run, is_confirmed, outage, outcome, results, writes};
use crate::cli::{ApplyArgs, BuildArgs, Cli};
use crate::clusters::Clusters;
use crate::plan::rollout::Rollout;
use crate::plan::saved::Saved;
use crate::plan::{self, Options, Plan};
use crate::render;
use crate::report::{Code, Problems, State};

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
        options.force |= args.build.force;
        options.keep_going |= args.build.keep_going;
    }
    options.step_timeout = args.step_timeout.filter(|limit| !limit.is_zero());
    let clusters = Clusters::new(source, cli, options.members.clone())?;
    let manifests = match &saved {
        Some(saved) => saved.manifests()?,
        None => manifests(cli, &args.build, &clusters, false)?,
    };
    let Prepared { mut plans, mut problems } =
        prepare(&manifests, &options, &clusters, cli).await?;
    if let Some(saved) = &saved {
        plans.iter_mut().for_each(|plan| saved.restore_waves(plan, &mut problems));
    }
    let differences = saved.map_or(Vec::new(), |saved| saved.differences(&plans));
    if let Some(plan) = plans.first()
        && !differences.is_empty()
    {
        problems.refuse(
            Code::PlanOutdated,
            &plan.build,
            format!(
                "The saved plan is outdated: {}. Plan again.",
                words::truncated_list(&differences, differences.len(), 4)
            ),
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
        dry_run::validate_jobs(&plans, &clusters, &executor, &mut problems).await;
        let is_refused = problems.has_errors();
        if !is_refused {
            let mut lost = Vec::new();
            for plan in plans.iter_mut() {
                if !run_plan(plan, &lost, &clusters, &executor, cli, &options, &mut problems).await
                {
                    break;
                }
                lost.extend(unfinished(plan).cloned());
            }
        }
        if is_refused { REFUSED.into() } else { summary(&plans) }
    };

    writes::report_unconfirmed(&executor, &mut problems);
    let mut report = problems.report(plan::changes(&plans));
    report.writes = writes::applied(&executor);
    executor.conclude(&report, |page| {
        render::findings(&problems.findings[known..], &report.body.instances, page);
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
    let BuildArgs { rerun, assume_done, on, canary, max_parallel, .. } = &args.build;
    let then = &saved.options;
    let changes = [
        ("--rerun", rerun.iter().any(|step| !then.rerun.contains(step))),
        ("--assume-done", assume_done.iter().any(|step| !then.assume_done.contains(step))),
        ("--on", !on.is_empty() && *on != then.on),
        ("--canary", !canary.is_empty() && *canary != then.canary),
        ("--max-parallel", max_parallel.is_some() && *max_parallel != then.max_parallel),
        ("-l", cli.scope.selector.is_some()),
    ];
    if let Some((flag, _)) = changes.iter().find(|(_, differs)| *differs) {
        return Err(
            UsageError(format!("{flag} would change the saved plan; give it to `plan`")).into()
        );
    }
    Ok(saved)
}

/// Says whether the plan was carried out to its end, so that the next build may follow.
async fn run_plan(
    plan: &mut Plan,
    lost: &[Name],
    clusters: &Clusters<'_>,
    executor: &Executor<'_>,
    cli: &Cli,
    options: &Options,
    problems: &mut Problems,
) -> bool {
    if let Some(write) = &plan.on_host {
        let sent: Fallible<_> =
            async { Ok(writes::apply(executor, &*clusters.host()?, write).await?) }.await;
        if let Err(error) = sent {
            problems.failures.push(format!("cannot {write} on KubeFed's host: {error}"));
            return false;
        }
    }
    let wait = cli.input.wait_timeout();
    let shared = RunContext {
        clusters,
        executor,
        limits: Limits {
            part: cli.input.overall_timeout(),
            step: options.step_timeout,
            wait,
            patience: if cli.input.timeout.is_some() { wait } else { outage::PATIENCE },
        },
        keep_going: options.keep_going,
        lost,
        progress: Progress::new(plan.parts.iter().map(|part| &part.shown.cluster).collect()),
        rollout: RefCell::new(Rollout::new(&plan.parts, options.keep_going)),
        news: RefCell::new(vec![None; plan.parts.len()]),
    };
    let runners = plan.parts.iter().enumerate().map(|(index, part)| Runner {
        shared: &shared,
        part,
        index,
        running: RefCell::default(),
        result: RefCell::default(),
    });
    let runners = runners.collect_vec();
    let is_interrupted = tokio::select! {
        _ = join_all(runners.iter().map(Runner::run)) => false,
        Ok(()) = tokio::signal::ctrl_c() => true,
    };
    if is_interrupted {
        shared.progress.freeze();
        problems.failures.push("interrupted; apply the build again to go on".into());
    }
    let results = results::report(&runners, &plan.build, &clusters.hints(), problems);
    drop(runners);
    drop(shared);
    let is_settled = |result: &State, is_canary: bool| {
        *result == State::Succeeded || (*result == State::Unknown && !is_canary)
    };
    let mut goes_on = !is_interrupted;
    for (part, result) in plan.parts.iter_mut().zip(results) {
        goes_on &= is_settled(&result, part.shown.canary);
        part.shown.result = Some(result);
    }
    goes_on
}

/// A cluster that could not be read has no part in a plan, and counts all the same.
fn unfinished(plan: &Plan) -> impl Iterator<Item = &Name> {
    let parts = plan.parts.iter().filter(|part| part.shown.result != Some(State::Succeeded));
    parts.map(|part| &part.shown.cluster).chain(&plan.unreached)
}

fn summary(plans: &[Plan]) -> String {
    let unfinished = || plans.iter().flat_map(unfinished);
    let planned = plans.iter().flat_map(|plan| &plan.parts).map(|part| &part.shown.cluster);
    let all = planned.chain(unfinished()).unique().count();
    match unfinished().unique().count() {
        0 => format!("Done on {}.", words::count(all, "cluster")),
        left => format!("Done on {} of {}.", all - left, words::count(all, "cluster")),
    }
}
