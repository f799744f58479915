//! After `--fix` has written, sees whether the pod gets its node.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use unstuck_common::{
    duration,
    exit::Fallible,
    output::Tone,
    report::{Finding, ObjectRef, Severity},
};

use super::fix::Session;
use crate::{
    analysis::progress::{self, Progress},
    plan::Plan,
    query::Query,
};

/// How long a controller may take to replace a pod before a stuck one is taken at face value.
const GRACE: Duration = Duration::from_secs(20);

impl Session<'_> {
    /// Watches until the pod has its node, is plainly stuck, or the time is up.
    pub(super) fn follow(
        &mut self,
        subject: &ObjectRef,
        plan: &Plan,
        query: &Query,
    ) -> Fallible<()> {
        let (patience, started) = (self.cli.input.patience(), Instant::now());
        self.say(format!(
            "Applied {}. Watching the scheduler; Ctrl-C stops only the watching.",
            plan.id
        ));
        let (mut last, mut stuck_since) = (Progress::Waiting(String::new()), None);
        let grace = if plan.replaced_by.is_some() { GRACE } else { Duration::ZERO };
        let (mut is_settled, mut fault) = (false, None);
        self.source.watch(
            |snapshot| progress::of(snapshot, query, subject, plan),
            |answer| {
                let Ok(progress) = answer.map_err(|error| fault = Some(error)) else {
                    return ControlFlow::Break(());
                };
                stuck_since = matches!(progress, Progress::Stuck(_))
                    .then(|| stuck_since.unwrap_or_else(Instant::now));
                if let Progress::Waiting(why) = &progress
                    && !matches!(&last, Progress::Waiting(before) if before == why)
                {
                    self.cli
                        .console()
                        .tell(|page| page.say(2, Tone::Faint, format!("Waiting: {why}.")));
                }
                is_settled = matches!(progress, Progress::Scheduled { .. })
                    || stuck_since.is_some_and(|since| since.elapsed() >= grace);
                last = progress;
                if is_settled || started.elapsed() >= patience {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            },
        )?;
        fault.map_or(Ok(()), Err)?;
        match last {
            Progress::Scheduled { pod, node } => {
                let message = format!("{} is scheduled on {node}.", pod.path());
                self.results.push(Finding::new("pod-scheduled", Severity::Info, pod, message));
            }
            Progress::Stuck(why) if is_settled => {
                let message = format!("{} was applied, and did not help: {why}.", plan.id);
                self.results.push(Finding::new(
                    "fix-failed",
                    Severity::Error,
                    subject.clone(),
                    message,
                ));
            }
            Progress::Stuck(why) | Progress::Waiting(why) => self.failures.push(format!(
                "the pod has no node after {}: {why}; --watch follows it from here",
                duration::human(patience)
            )),
        }
        Ok(())
    }
}
