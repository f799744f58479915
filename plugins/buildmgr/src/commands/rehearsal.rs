//! Has the API servers check a plan's writes, as dry runs.

use futures_util::future::join_all;
use unstuck_client::Error;
use unstuck_core::objects::Object;

use super::writer::{self, Writer};
use crate::{
    clusters::Clusters,
    kinds::Job,
    model::write::{Change, Write},
    plan::Plan,
    report::Remarks,
};

/// For `--dry-run=server`.
pub async fn of_all(
    plans: &[Plan],
    clusters: &Clusters<'_>,
    writer: &Writer,
    remarks: &mut Remarks,
) {
    for (context, write, error) in objections(plans, clusters, writer, |_| true).await {
        match error.code() {
            None => remarks.failures.push(error.to_string()),
            // A Job that is to be replaced still has its name.
            _ if error.is_stale() && matches!(write.change, Change::Create(_)) => {}
            _ => refuse(&context, write, &error, remarks),
        }
    }
}

/// Finds an invalid Job before the steps ahead of it have run. Any other objection, such as a full
/// quota, may be gone when its turn comes.
pub async fn of_jobs(
    plans: &[Plan],
    clusters: &Clusters<'_>,
    writer: &Writer,
    remarks: &mut Remarks,
) {
    let is_new_job =
        |write: &Write| write.object.kind == Job::KIND && matches!(write.change, Change::Create(_));
    for (context, write, error) in objections(plans, clusters, writer, is_new_job).await {
        if matches!(error.code(), Some(400 | 422)) {
            refuse(&context, write, &error, remarks);
        }
    }
}

fn refuse(context: &str, write: &Write, error: &Error, remarks: &mut Remarks) {
    let message = format!("{context} would refuse to {write}: {}.", writer::objection(error));
    remarks.refuse("write-refused", &write.object.reference(), message);
}

/// Each with its context. Clusters are asked at once.
async fn objections<'p>(
    plans: &'p [Plan],
    clusters: &Clusters<'_>,
    writer: &Writer,
    is_wanted: impl Fn(&Write) -> bool,
) -> Vec<(String, &'p Write, Error)> {
    let batches = plans.iter().flat_map(|plan| {
        let on_members =
            plan.parts.iter().map(|part| (clusters.link(&part.shown.cluster), &part.writes[..]));
        [(clusters.host().ok(), plan.on_host.as_slice())].into_iter().chain(on_members)
    });
    let is_wanted = &is_wanted;
    let each = batches.map(|(link, writes)| async move {
        let mut found = Vec::new();
        let Some(link) = link else { return found };
        for write in writes.iter().filter(|write| is_wanted(write)) {
            if let Err(error) = writer.send(&link, write, true).await {
                let is_lost = error.code().is_none();
                found.push((link.name().to_owned(), write, error));
                if is_lost {
                    break;
                }
            }
        }
        found
    });
    join_all(each).await.into_iter().flatten().collect()
}
