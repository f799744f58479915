//! What `repair`, `stop` and `delete` share: read the builds, show the writes, ask, and send them.

use std::pin::pin;

use futures_util::future::join_all;
use itertools::Itertools;
use unstuck_cli::executor::{self, Executor, WriteError};
use unstuck_cli::exit::Outcome;
use unstuck_cli::flags::DryRun;
use unstuck_cli::output::{self, Style};
use unstuck_cli::source::Source;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::Object;
use unstuck_core::report::Verb;

use super::ending::{self, LastLines};
use super::{Fallible, is_confirmed, outcome, read, writes};
use crate::cli::Cli;
use crate::clusters::Clusters;
use crate::kinds::{BuildManager, ConfigMap, FederatedBuildManager};
use crate::model::state;
use crate::render;
use crate::report::{Finding, Problems};
use crate::status::changes::{ChangeSet, EndingJob, Found};
use crate::status::{self, Scope};

/// A build that is moving is stopped in this many rounds at most.
const ROUNDS: usize = 5;
/// The time that a controller gets to notice that a build is gone. In a pass that began before, it
/// would create again what we delete next, and so rerun a step.
const LAST_PASS: std::time::Duration = std::time::Duration::from_secs(1);

/// What sets `repair`, `stop` and `delete` apart.
pub struct Operation {
    pub plan: fn(&Found, &mut Problems) -> ChangeSet,
    pub retry: Retry,
    /// Whether a finding that is an error keeps it from writing.
    pub stops_on_error: bool,
    /// Whether it reports the end of the log of each step that it ends.
    pub shows_logs: bool,
    /// Changes each finding once every write has gone through.
    pub on_success: fn(&mut Finding),
}

/// When the clusters are read again, for more writes.
#[derive(PartialEq)]
pub enum Retry {
    Never,
    /// If an object had changed since it was read.
    IfStale,
    /// An apply or an operator may have gone on to the next step meanwhile.
    UntilNothingIsLeft,
}

async fn read_and_plan(
    operation: &Operation,
    scope: &Scope,
    clusters: &Clusters<'_>,
    cli: &Cli,
) -> Fallible<(ChangeSet, Problems, String)> {
    let members = read::read(scope, clusters, cli).await?;
    let mut problems = Problems::default();
    let statuses = status::analyse(&members, scope, &mut problems);
    let nothing = read::describe_missing(&members, &statuses, scope, &mut problems);
    let found = Found { members: &members, statuses: &statuses, scope, hints: &clusters.hints() };
    let change_set = (operation.plan)(&found, &mut problems);
    Ok((change_set, problems, nothing))
}

pub async fn run(
    operation: &Operation,
    source: &Source,
    cli: &Cli,
    name: Option<&Name>,
) -> Fallible<Outcome> {
    let clusters = Clusters::new(source, cli, cli.member.clone())?;
    let scope = read::scope(name, &clusters, cli);
    let (ChangeSet { changes, writes, ending }, mut problems, nothing) =
        read_and_plan(operation, &scope, &clusters, cli).await?;
    let mut report = problems.report(changes);
    if writes.is_empty() || (operation.stops_on_error && problems.has_errors()) {
        output::print(&report, &cli.output)?;
        let nothing = if writes.is_empty() { nothing } else { executor::DECLINED.into() };
        if !nothing.is_empty() {
            cli.output.eprintln(Style::Plain, nothing);
        }
        // An earlier run may have been cut off while it waited.
        if writes.is_empty() && cli.write.dry_run == DryRun::None {
            problems
                .failures
                .extend(ending::wait(&ending, &clusters, cli.input.wait_timeout()).await);
        }
        return Ok(outcome(&report, problems, &clusters, cli));
    }
    let executor = Executor::new(cli);
    executor.preview(&report)?;
    let connections =
        writes.iter().filter_map(|(cluster, _)| clusters.connection(cluster)).collect_vec();
    let is_real = !executor.is_dry_run();
    if !is_confirmed(connections.iter().map(|connection| connection.name()), &executor)? {
        executor.conclude(&report, |page| page.paragraph(0, Style::Plain, executor::DECLINED))?;
        return Ok(Outcome { stuck: true, ..outcome(&report, problems, &clusters, cli) });
    }
    let last_lines = LastLines::new(if is_real && operation.shows_logs { &ending } else { &[] });
    let carry_out = async {
        let (unsent, more) = send_all(writes, operation, &scope, &clusters, &executor, cli).await?;
        // After a failure, the writes that would end them may not have been sent.
        let ending = ending.iter().chain(&more).filter(|_| is_real && unsent.is_empty());
        let ending = ending.cloned().collect_vec();
        let unended = ending::wait(&ending, &clusters, cli.input.wait_timeout()).await;
        Fallible::Ok(unsent.into_iter().map(|it| it.why).chain(unended).collect_vec())
    };
    let failures = alongside(carry_out, last_lines.follow(&clusters)).await?;
    report.writes = writes::applied(&executor);
    let has_ended = is_real && failures.is_empty();
    if has_ended {
        report.findings.iter_mut().for_each(operation.on_success);
    }
    problems.failures.extend(failures);
    let logs = if has_ended { last_lines.findings() } else { Vec::new() };
    report.findings.extend(logs.clone());
    executor.conclude(&report, |page| match is_real {
        true => {
            page.writes(&report.writes);
            render::findings(&logs, &report.body.instances, page);
        }
        false => page.paragraph(0, Style::Plain, executor::DRY_RUN),
    })?;
    Ok(outcome(&report, problems, &clusters, cli))
}

/// Runs both, and gives `side` a moment more once `main` is done.
async fn alongside<T>(main: impl Future<Output = T>, side: impl Future<Output = ()>) -> T {
    let (mut main, mut side) = (pin!(main), pin!(side));
    tokio::select! {
        biased;
        () = &mut side => main.await,
        result = &mut main => {
            let _ = tokio::time::timeout(LAST_PASS, side).await;
            result
        }
    }
}

/// A write that did not go through.
struct Unsent {
    /// Whether its object had merely changed.
    is_stale: bool,
    why: String,
}

/// Also gives the Jobs that later rounds have ended.
async fn send_all(
    mut writes: Vec<(Name, Vec<Mutation>)>,
    operation: &Operation,
    scope: &Scope,
    clusters: &Clusters<'_>,
    executor: &Executor<'_>,
    cli: &Cli,
) -> Fallible<(Vec<Unsent>, Vec<EndingJob>)> {
    let mut unsent = Vec::new();
    let mut ending = Vec::new();
    for _ in 0..ROUNDS {
        for wave in waves(&writes) {
            unsent = send(&wave, executor, clusters).await;
            if !unsent.is_empty() {
                break;
            }
        }
        let is_over = operation.retry == Retry::Never
            || (operation.retry == Retry::IfStale && unsent.is_empty());
        if is_over || executor.is_dry_run() || unsent.iter().any(|it| !it.is_stale) {
            break;
        }
        let (again, ..) = read_and_plan(operation, scope, clusters, cli).await?;
        ending.extend(again.ending);
        if again.writes.is_empty() {
            unsent.clear();
            break;
        }
        writes = again.writes;
    }
    Ok((unsent, ending))
}

/// Each wave is sent only once the one before has gone through on every cluster.
///
/// KubeFed would bring back what is deleted in a member before its own object is. The state ConfigMaps name
/// the members, so they go last, and the very last is the one that a rerun starts from.
fn waves(writes: &[(Name, Vec<Mutation>)]) -> [Vec<(Name, Vec<Mutation>)>; 4] {
    let deletes_state = |write: &Mutation| {
        let name = &write.object.name;
        write.verb() == Verb::Delete
            && write.object.kind == ConfigMap::KIND
            && name.ends_with(state::name("").as_str())
    };
    let first = writes.iter().find(|(_, own)| own.iter().any(deletes_state)).map(|(name, _)| name);
    let wave_of = |cluster: &Name, write: &Mutation| match deletes_state(write) {
        true => 2 + usize::from(Some(cluster) == first),
        false => usize::from(write.object.kind != FederatedBuildManager::KIND),
    };
    std::array::from_fn(|wave| {
        let each = writes.iter().map(|(cluster, own)| {
            let own = own.iter().filter(|write| wave_of(cluster, write) == wave);
            (cluster.clone(), own.cloned().collect())
        });
        each.collect()
    })
}

/// Sends each cluster's writes in order, up to its first failure.
async fn send(
    writes: &[(Name, Vec<Mutation>)],
    executor: &Executor<'_>,
    clusters: &Clusters<'_>,
) -> Vec<Unsent> {
    let each = writes.iter().map(async |(cluster, writes)| {
        let connection = clusters.connection(cluster)?;
        for write in writes {
            match writes::apply(executor, &connection, write).await {
                // What was to be deleted is gone already.
                Err(WriteError::Stale(_)) if write.verb() == Verb::Delete => {}
                Err(error) => {
                    let is_stale = matches!(error, WriteError::Stale(_));
                    let why = format!("cluster {cluster}: cannot {write}: {error}");
                    return Some(Unsent { is_stale, why });
                }
                Ok(_) => {
                    let is_build = [FederatedBuildManager::KIND, BuildManager::KIND]
                        .contains(&write.object.kind);
                    if is_build && write.verb() == Verb::Delete && !executor.is_dry_run() {
                        tokio::time::sleep(LAST_PASS).await;
                    }
                }
            }
        }
        None
    });
    join_all(each).await.into_iter().flatten().collect()
}
