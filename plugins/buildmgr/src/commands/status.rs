//! `status`: how each step stands, once or whenever that changes.

use std::pin::pin;
use std::time::Duration;

use itertools::Itertools;
use unstuck_cli::exit::{Outcome, UsageError};
use unstuck_cli::output::{self, Outage};
use unstuck_cli::source::Source;
use unstuck_client::Backoff;
use unstuck_core::report::Report;
use unstuck_core::{Name, duration};

use super::read::{describe_missing, read, scope};
use super::{Fallible, outcome};
use crate::cli::Cli;
use crate::clusters::Clusters;
use crate::report::{Problems, Status};
use crate::status::{self, BuildStatus, Scope};

const POLL: Duration = Duration::from_secs(1);
/// After a read has taken this long, the user is told that the table may be out of date.
const OVERDUE: Duration = Duration::from_secs(40);

async fn report(
    scope: &Scope,
    clusters: &Clusters<'_>,
    cli: &Cli,
) -> Fallible<(Report<Status>, Problems)> {
    let members = read(scope, clusters, cli).await?;
    let mut problems = Problems::default();
    let statuses = status::analyse(&members, scope, &mut problems);
    let nothing = describe_missing(&members, &statuses, scope, &mut problems);
    status::add_findings(&members, &statuses, scope, &clusters.hints(), &mut problems);
    Ok((
        problems.report(Status {
            instances: statuses.iter().map(BuildStatus::observed).collect(),
            nothing,
        }),
        problems,
    ))
}

pub async fn run(
    source: &Source,
    cli: &Cli,
    name: Option<&Name>,
    watch: bool,
) -> Fallible<Outcome> {
    let clusters = Clusters::new(source, cli, cli.member.clone())?;
    let scope = scope(name, &clusters, cli);
    let (mut last, mut problems) = report(&scope, &clusters, cli).await?;
    problems.failures.extend(clusters.save(scope.namespace.as_ref()).err().map(|e| e.to_string()));
    if !watch || (last.body.instances.is_empty() && !problems.failures.is_empty()) {
        output::print(&last, &cli.output)?;
        return Ok(outcome(&last, problems, &clusters, cli));
    }
    let mut outage = Outage::default();
    let following = async {
        let mut is_read =
            output::write(&output::frame(&last, &cli.output, true)?, cli.output.color)?;
        let mut pause = POLL;
        let mut backoff = Backoff::default();
        while is_read {
            tokio::time::sleep(pause).await;
            let mut reading = pin!(report(&scope, &clusters, cli));
            let answer = match tokio::time::timeout(OVERDUE, &mut reading).await {
                Ok(answer) => answer,
                Err(_) => {
                    outage.begin(format!("no answer for {}", duration::human(OVERDUE)));
                    reading.await
                }
            };
            let (now, said) = match answer {
                Ok(answer) => answer,
                Err(error) if error.is::<UsageError>() => return Err(error),
                Err(error) => {
                    outage.begin(error);
                    pause = backoff.next_pause();
                    continue;
                }
            };
            outage.end("every cluster");
            pause = POLL;
            backoff = Backoff::default();
            if summary_key(&now) != summary_key(&last) {
                is_read =
                    output::write(&output::frame(&now, &cli.output, false)?, cli.output.color)?;
            }
            last = now;
            problems = said;
        }
        Fallible::Ok(())
    };
    let limit = cli.input.overall_timeout().unwrap_or(Duration::MAX);
    tokio::select! {
        ended = tokio::time::timeout(limit, following) => ended.unwrap_or(Ok(()))?,
        Ok(()) = tokio::signal::ctrl_c() => {}
    }
    problems.failures.extend(outage.failure());
    Ok(outcome(&last, problems, &clusters, cli))
}

/// All but the running times, which are no news.
fn summary_key(report: &Report<Status>) -> String {
    let steps = report.body.instances.iter().map(|instance| {
        (
            &instance.build,
            &instance.cluster,
            instance.revision,
            instance.steps.iter().map(|step| (&step.name, step.state, &step.reason)).collect_vec(),
        )
    });
    format!("{:?} {:?} {:?}", steps.collect_vec(), report.findings, report.unchecked)
}
