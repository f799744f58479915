//! Waits for the pods of Jobs that were suspended or deleted. They work on for their grace period.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::time::{Instant, sleep};
use unstuck_client::LogOptions;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, duration, words};

use super::failure_logs::LOG_LINES;
use super::outage;
use super::progress::Progress;
use crate::clusters::Clusters;
use crate::kinds::Pod;
use crate::model::view;
use crate::report::{Code, Finding};
use crate::status::changes::EndingJob;

const POLL: Duration = Duration::from_millis(300);

/// Gives a failure for each cluster where a pod has not ended within `limit`.
pub async fn wait(jobs: &[EndingJob], clusters: &Clusters<'_>, limit: Duration) -> Vec<String> {
    let groups = jobs.iter().into_group_map_by(|job| &job.cluster).into_iter();
    let groups = groups.sorted_by_key(|(cluster, _)| *cluster).collect_vec();
    let progress = Progress::new(groups.iter().map(|(cluster, _)| *cluster).collect());
    let each = groups.iter().enumerate().map(async |(index, (cluster, jobs))| {
        let show = |text: &str| progress.show(index, text);
        let ended = wait_on(cluster, jobs, clusters, limit, show).await;
        progress.finish(index, if ended.is_ok() { "its pods have ended" } else { "gave up" });
        ended.err().map(|why| format!("cluster {cluster}: {why}"))
    });
    join_all(each).await.into_iter().flatten().collect()
}

async fn wait_on(
    cluster: &Name,
    jobs: &[&EndingJob],
    clusters: &Clusters<'_>,
    limit: Duration,
    show: impl Fn(&str),
) -> Result<(), String> {
    let connection = clusters.open(cluster, "").map_err(|unreached| unreached.why)?;
    let requests =
        jobs.iter().filter_map(|it| view::pods_of_jobs(&it.job.namespace, [&it.job.name]));
    let requests = requests.collect_vec();
    let needs = |snapshot: &Snapshot| snapshot.require(&requests);
    let start = Instant::now();
    loop {
        let look = outage::read(clusters.source, &connection, needs, limit, || show("unreachable"));
        let snapshot = look.await?.snapshot;
        if let Some(gap) = requests.iter().find_map(|request| snapshot.gap(request)) {
            return Err(format!("cannot tell whether the pods have ended: {}", gap.reason));
        }
        let left = snapshot.all::<Pod>().filter(|pod| {
            let is_of = |it: &&EndingJob| {
                pod.metadata.controller().is_some_and(|owner| owner.uid == it.job.uid)
            };
            !pod.is_finished() && jobs.iter().any(is_of)
        });
        let left = left.map(|pod| pod.name()).collect_vec();
        if left.is_empty() {
            return Ok(());
        }
        if start.elapsed() > limit {
            return Err(format!(
                "after {}, the pod {} has not ended, and its step may still be running; check its node",
                duration::human(limit),
                words::and(left)
            ));
        }
        show("waiting for its pods to end");
        sleep(POLL).await;
    }
}

/// The end of each pod's log, which goes with the pod.
pub struct LastLines<'a>(Vec<(&'a EndingJob, RefCell<VecDeque<String>>)>);

impl<'a> LastLines<'a> {
    pub fn new(jobs: &'a [EndingJob]) -> Self {
        Self(jobs.iter().map(|job| (job, RefCell::default())).collect())
    }

    /// Returns when the containers have ended. A log that cannot be read stays empty.
    pub async fn follow(&self, clusters: &Clusters<'_>) {
        let each = self.0.iter().map(async |(job, lines)| {
            let keep = |line: String| {
                let mut lines = lines.borrow_mut();
                lines.push_back(format!("| {line}"));
                if lines.len() > LOG_LINES {
                    lines.pop_front();
                }
                ControlFlow::Continue(())
            };
            let options = LogOptions { tail: Some(LOG_LINES), follow: true };
            let connection = clusters.connection(&job.cluster)?;
            let pod = job.pod.as_ref()?;
            // The server has no log until it knows that the container has started.
            while connection
                .logs(pod, &job.step, options, keep)
                .await
                .is_err_and(|it| it.code() == Some(400))
            {
                sleep(POLL).await;
            }
            Some(())
        });
        join_all(each).await;
    }

    pub fn findings(self) -> Vec<Finding> {
        let begun = self.0.into_iter().filter(|(job, _)| job.pod.is_some());
        let each = begun.map(|(EndingJob { cluster, step, job, .. }, lines)| {
            let message = format!(
                "Step {step} was stopped on {cluster}, and the next apply runs it from its start; if it did finish, apply with --on {cluster} --assume-done {step}."
            );
            let lines = lines.into_inner();
            let lead = (!lines.is_empty()).then(|| "Its log goes with its pod, and ended:".into());
            Finding {
                evidence: lead.into_iter().chain(lines).collect(),
                ..Finding::new(Code::BuildStopped, Severity::Info, job.reference(), message)
            }
        });
        each.collect()
    }
}
