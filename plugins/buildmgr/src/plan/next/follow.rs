//! What to make of the Job of the step that is due.

use jiff::Timestamp;
use unstuck_core::Name;

use super::{End, History, NextStep};
use crate::kinds::{Job, Pod};
use crate::model::diagnosis::{Cause, Diagnosis};
use crate::model::job::Progress;
use crate::model::view::NamespaceView;

/// A look at a Job that was running.
pub(super) struct Attempt {
    job: Name,
    /// The uid and the creation time of its pod.
    pod: (Name, Option<Timestamp>),
    obstacle: Option<Diagnosis>,
}

/// `None` once it has succeeded.
pub(super) fn follow(
    job: &Job,
    index: usize,
    count: usize,
    build: &str,
    view: NamespaceView,
    history: &mut History,
) -> Option<NextStep> {
    let diagnosis = job.diagnose(view);
    Some(match job.progress() {
        Progress::Succeeded => return None,
        Progress::Stopped => NextStep::End(End::Stopped),
        Progress::Failed(why) => {
            let last = history.last.as_ref().filter(|last| last.job == job.metadata.uid);
            let diagnosis = last.and_then(|last| last.explain(job, view)).or(diagnosis);
            let diagnosis = diagnosis.unwrap_or_else(|| Diagnosis::new(Cause::Failed, &why));
            NextStep::End(End::Failed { job: job.name().clone(), diagnosis })
        }
        Progress::Running => {
            if let Some(Pod { metadata, .. }) =
                job.active_pod(view).filter(|it| !it.metadata.is_terminating())
            {
                let pod = (metadata.uid.clone(), metadata.created);
                let job = job.metadata.uid.clone();
                history.last = Some(Attempt { job, pod, obstacle: diagnosis.clone() });
            }
            let obstacle = diagnosis.as_ref().map(|it| format!("cannot start: {}", it.why));
            let detail = obstacle.or(job.attempt()).map_or(String::new(), |it| format!(" ({it})"));
            NextStep::Follow {
                job: job.name().clone(),
                text: format!("step {} of {count}: {}{detail}", index + 1, job.step(build)),
                obstacle: diagnosis,
            }
        }
    })
}

impl Attempt {
    /// Why its Job has failed, where that was not the step's doing.
    fn explain(&self, job: &Job, view: NamespaceView) -> Option<Diagnosis> {
        let (uid, created) = &self.pod;
        if job.ran_out_of_time() {
            return self.obstacle.clone().map(Diagnosis::timed_out);
        }
        let is_kept = view.pods_of(job).iter().any(|pod| {
            !pod.metadata.is_terminating()
                && (pod.metadata.uid == *uid || pod.metadata.created > *created)
        });
        (!is_kept).then(Diagnosis::deleted)
    }
}
