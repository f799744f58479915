//! Has the API servers check a plan's writes, as dry runs.

use futures_util::future::join_all;
use unstuck_cli::executor::{Executor, WriteError};
use unstuck_core::mutation::{Change, Mutation};
use unstuck_core::objects::Object;

use super::writes;
use crate::clusters::Clusters;
use crate::kinds::Job;
use crate::plan::Plan;
use crate::report::{Code, Problems};

/// For `--dry-run=server`.
pub async fn validate_all(
    plans: &[Plan],
    clusters: &Clusters<'_>,
    executor: &Executor<'_>,
    problems: &mut Problems,
) {
    for (context, write, error) in refusals(plans, clusters, executor, |_| true).await {
        match error.code() {
            None => problems.failures.push(error.to_string()),
            // A Job that is to be replaced still has its name.
            _ if matches!(error, WriteError::Stale(_))
                && matches!(write.change, Change::Create(_)) => {}
            _ => refuse(&context, write, &error, problems),
        }
    }
}

/// Finds an invalid Job before the steps ahead of it have run. Any other objection, such as a full
/// quota, may be gone when its turn comes.
pub async fn validate_jobs(
    plans: &[Plan],
    clusters: &Clusters<'_>,
    executor: &Executor<'_>,
    problems: &mut Problems,
) {
    let is_new_job = |write: &Mutation| {
        write.object.kind == Job::KIND && matches!(write.change, Change::Create(_))
    };
    for (context, write, error) in refusals(plans, clusters, executor, is_new_job).await {
        if matches!(error.code(), Some(400 | 422)) {
            refuse(&context, write, &error, problems);
        }
    }
}

fn refuse(context: &str, write: &Mutation, error: &WriteError, problems: &mut Problems) {
    let message = format!("{context} would refuse to {write}: {}.", writes::server_message(error));
    problems.refuse(Code::WriteRefused, &write.object.reference(), message);
}

/// Each with its context. Clusters are asked at once.
async fn refusals<'p>(
    plans: &'p [Plan],
    clusters: &Clusters<'_>,
    executor: &Executor<'_>,
    is_wanted: impl Fn(&Mutation) -> bool,
) -> Vec<(String, &'p Mutation, WriteError)> {
    let batches = plans.iter().flat_map(|plan| {
        let on_members = plan
            .parts
            .iter()
            .map(|part| (clusters.connection(&part.shown.cluster), &part.writes[..]));
        [(clusters.host().ok(), plan.on_host.as_slice())].into_iter().chain(on_members)
    });
    let is_wanted = &is_wanted;
    let each = batches.map(|(connection, writes)| async move {
        let mut found = Vec::new();
        let Some(connection) = connection else { return found };
        for write in writes.iter().filter(|write| is_wanted(write)) {
            if let Err(error) = executor.validate_on(&connection, write).await {
                let is_lost = error.code().is_none();
                found.push((connection.name().to_owned(), write, error));
                if is_lost {
                    break;
                }
            }
        }
        found
    });
    join_all(each).await.into_iter().flatten().collect()
}
