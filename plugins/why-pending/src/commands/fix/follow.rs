//! After `--fix` has written, sees whether the pod gets its node.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use unstuck_cli::exit::Fallible;
use unstuck_cli::output::Style;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::{duration, words};
use unstuck_scheduler::objects::Pod;

use super::Session;
use crate::analysis::progress::{self, Progress};
use crate::query::Query;
use crate::report::{Code, Finding, How, Remedy};

/// How long a controller may take to replace a pod before a stuck one is taken at face value.
const GRACE: Duration = Duration::from_secs(20);

impl Session<'_> {
    /// Watches until the pod has its node, is plainly stuck, or the time is up. `before` are the pods
    /// that were there ahead of the writes.
    pub(super) fn follow(
        &mut self,
        subject: &ObjectRef,
        remedy: &Remedy,
        before: &[Arc<Pod>],
        query: &Query,
    ) -> Fallible<()> {
        let timeout = self.cli.input.wait_timeout();
        let started = Instant::now();
        self.eprintln(format!(
            "Applied {}. Watching the scheduler; Ctrl-C stops only the watching.",
            remedy.id
        ));
        let mut last = Progress::Waiting(String::new());
        let mut stuck_since = None;
        let grace = if remedy.detail.plan.replaced_by.is_some() { GRACE } else { Duration::ZERO };
        let mut is_settled = false;
        let mut fault = None;
        let all_stopped = self.stopped.get_or_insert_default();
        self.source.watch(
            |snapshot| {
                let progress = progress::check(snapshot, query, subject, &remedy.detail)?;
                Ok((progress, progress::stopped(before, snapshot, subject, &remedy.detail)))
            },
            |answer| {
                let Ok((progress, stopped)) = answer.map_err(|error| fault = Some(error)) else {
                    return ControlFlow::Break(());
                };
                for pod in stopped {
                    all_stopped.entry((pod.namespace.clone(), pod.name.clone())).or_insert(pod);
                }
                stuck_since = matches!(progress, Progress::Stuck(_))
                    .then(|| stuck_since.unwrap_or_else(Instant::now));
                if let Progress::Waiting(why) = &progress
                    && !matches!(&last, Progress::Waiting(before) if before == why)
                {
                    self.cli
                        .output
                        .eprint(|page| page.paragraph(2, Style::Dim, format!("Waiting: {why}.")));
                }
                is_settled = matches!(progress, Progress::Scheduled { .. })
                    || stuck_since.is_some_and(|since| since.elapsed() >= grace);
                last = progress;
                if is_settled || started.elapsed() >= timeout {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            },
        )?;
        fault.map_or(Ok(()), Err)?;
        let replaced = remedy.detail.impact.iter().filter(|pod| pod.how == How::Replaced);
        let left = replaced
            .filter(|pod| !all_stopped.contains_key(&(pod.namespace.clone(), pod.name.clone())));
        if let left @ 1.. = left.count() {
            self.eprintln(format!(
                "The rollout goes on, and has {} left to replace.",
                words::count(left, "pod")
            ));
        }
        match last {
            Progress::Scheduled { pod, node } => {
                let message = format!("{} is scheduled on {node}.", pod.path());
                self.results.push(Finding::new(Code::PodScheduled, Severity::Info, pod, message));
            }
            Progress::Stuck(why) if is_settled => {
                let message = format!("{} was applied, and did not help: {why}.", remedy.id);
                self.results.push(Finding::new(
                    Code::FixFailed,
                    Severity::Error,
                    subject.clone(),
                    message,
                ));
            }
            Progress::Stuck(why) | Progress::Waiting(why) => self.failures.push(format!(
                "the pod has no node after {}: {why}; --watch follows it from here",
                duration::human(timeout)
            )),
        }
        Ok(())
    }
}
