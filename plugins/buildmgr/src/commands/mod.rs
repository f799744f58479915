//! The commands. All I/O happens here.

pub mod apply;
pub mod delete;
mod dry_run;
mod ending;
mod failure_logs;
pub mod logs;
pub mod operation;
mod outage;
pub mod plan;
mod prepare;
mod progress;
mod read;
pub mod repair;
mod results;
mod runner;
pub mod status;
pub mod stop;
mod writes;

use itertools::Itertools;
use unstuck_cli::executor::Executor;
use unstuck_cli::exit::{Fallible, Outcome, UsageError};
use unstuck_core::report::{Body, Report};
use unstuck_core::{Name, words};

use crate::cli::Cli;
use crate::clusters::Clusters;
use crate::report::Problems;

/// Whether the writes may go ahead on these contexts.
fn is_confirmed<'a>(
    contexts: impl Iterator<Item = &'a str>,
    executor: &Executor,
) -> Fallible<bool> {
    let contexts = contexts.unique().collect_vec();
    executor.confirm(&words::truncated_list(&contexts, contexts.len(), 4))
}

fn outcome<T: Body>(
    report: &Report<T>,
    problems: Problems,
    clusters: &Clusters,
    cli: &Cli,
) -> Outcome {
    let failures =
        problems.failures.into_iter().chain(clusters.warnings_error()).unique().collect();
    Outcome { failures, stuck: report.fails(cli.output.strict), ..Outcome::default() }
}

/// A bare `--instance` cannot say which of several clusters it means.
fn check_instances(instances: &[(Option<Name>, Name)], clusters: usize) -> Result<(), UsageError> {
    let mut bare =
        instances.iter().filter(|(cluster, _)| cluster.is_none()).map(|(_, name)| name).unique();
    match (bare.next(), bare.next()) {
        (Some(name), _) if clusters > 1 => Err(UsageError(format!(
            "with {clusters} clusters, --instance {name} could mean any of them; write --instance CLUSTER={name}"
        ))),
        (Some(one), Some(other)) => Err(UsageError(format!(
            "a cluster is one instance, and cannot be both {one} and {other}; give --instance once"
        ))),
        _ => Ok(()),
    }
}
