//! How a step ended whose Job is gone. The Job's Events outlive it, by default for an hour.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Request;

use super::job::Progress;
use super::state::Record;
use super::view::NamespaceView;
use crate::kinds::{Event, Job};

const FAILURES: [&str; 2] = ["BackoffLimitExceeded", "DeadlineExceeded"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    NotStarted,
    Succeeded,
    Failed,
    /// Its Job was deleted before the end.
    Unfinished,
    /// It may have succeeded.
    Unknown,
}

pub fn needs(namespace: &Name) -> Request {
    Event::of_kind(namespace, Job::KIND)
}

fn events<'s>(job: &Name, view: NamespaceView<'s>) -> Vec<&'s Event> {
    let is_about = |event: &&Event| {
        event.involved_object.kind == Job::KIND.name && event.involved_object.name == *job
    };
    view.all::<Event>().filter(is_about).collect()
}

/// The uids of the Jobs that have had this name, as far as there is a trace of them.
pub fn earlier_jobs(job: &Name, view: NamespaceView) -> Option<Vec<Name>> {
    let past = events(job, view).into_iter().map(|event| &event.involved_object.uid);
    let present = view.get::<Job>(job).map(|job| &job.metadata.uid);
    let all = past.chain(present).sorted().dedup().cloned().collect();
    view.gap(&needs(view.namespace)).is_none().then_some(all)
}

impl Record {
    /// For the first record that is not done. No later one can have been started.
    pub fn outcome(&self, job: &Name, view: NamespaceView) -> Outcome {
        let is_known = |uid: &Name| self.job.as_ref() == Some(uid);
        let present = view.get::<Job>(job);
        let is_own = |uid: &Name| match present.filter(|job| job.metadata.uid == *uid) {
            Some(job) => self.is_annotated_on(job),
            None => is_known(uid) || self.earlier.as_ref().is_some_and(|all| !all.contains(uid)),
        };
        let events = events(job, view);
        let completed = events.iter().filter(|event| event.reason == "Completed");
        let terminating = present.filter(|job| job.progress() == Progress::Succeeded);
        let succeeded = completed
            .map(|event| &event.involved_object.uid)
            .chain(terminating.map(|job| &job.metadata.uid))
            .collect_vec();
        let traces = || events.iter().filter(|event| is_known(&event.involved_object.uid));
        if succeeded.iter().any(|uid| is_own(uid)) {
            Outcome::Succeeded
        } else if self.has_failed || traces().any(|event| FAILURES.contains(&&*event.reason)) {
            Outcome::Failed
        } else if traces().next().is_some() {
            // Events expire in order, so `Completed` would outlast any other.
            Outcome::Unfinished
        } else if self.job.is_some()
            || (self.earlier.is_none() && present.is_none() && !succeeded.is_empty())
        {
            Outcome::Unknown
        } else {
            Outcome::NotStarted
        }
    }
}
