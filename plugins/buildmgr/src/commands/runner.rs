//! Takes one cluster through its part of a plan: read, take the next step, and read again.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use unstuck_cli::executor::{Executor, WriteError};
use unstuck_cli::output::ProgressLine;
use unstuck_client::{Connection, Error};
use unstuck_core::objects::Object;
use unstuck_core::report::Verb;
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, duration};

use super::failure_logs::{self, FailureLogs};
use super::writes;
use crate::clusters::Clusters;
use crate::kinds::{Job, Pod};
use crate::model::view::NamespaceView;
use crate::plan::next::{End, History, NextStep};
use crate::plan::{ClusterPlan, Mode};

/// Polling starts fast, for short steps, and slows down to spare the server during long ones.
const POLL: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(2));
/// How often one write is tried.
const TRIES: u32 = 5;
/// How long an operator that is scaled to zero gets to act.
const FOR_STOPPED: Duration = Duration::from_secs(30);

/// How a cluster's part ended.
pub enum RunResult {
    /// The second is empty unless a step failed.
    Reached(End, FailureLogs),
    /// The API server said no.
    Refused(String),
    Lost(String),
}

/// What the runners of one plan share.
pub struct RunContext<'a> {
    pub clusters: &'a Clusters<'a>,
    pub executor: &'a Executor<'a>,
    pub timeout: Duration,
    pub step_timeout: Option<Duration>,
    /// How many clusters are still at work.
    pub busy: Cell<usize>,
}

pub struct Runner<'a> {
    pub part: &'a ClusterPlan,
    pub line: ProgressLine,
    /// The Job that was last seen at work.
    pub running: RefCell<Option<Name>>,
    pub result: RefCell<Option<RunResult>>,
}

impl Runner<'_> {
    pub async fn run(&self, shared: &RunContext<'_>) {
        let Some(connection) = shared.clusters.connection(&self.part.shown.cluster) else { return };
        let mut history = History::default();
        let result = self.run_to_end(&connection, shared, &mut history).await;
        self.line.finish(&match &result {
            RunResult::Reached(End::Done, _) => "done".into(),
            RunResult::Reached(End::Failed { job, .. }, _) => format!("{job} failed"),
            RunResult::Reached(End::Stopped, _) => "stopped".into(),
            RunResult::Reached(End::Outdated(why), _)
            | RunResult::Refused(why)
            | RunResult::Lost(why) => {
                format!("gave up: {why}")
            }
        });
        if !matches!(result, RunResult::Lost(_)) {
            self.running.take();
        }
        self.result.replace(Some(result));
        shared.busy.set(shared.busy.get() - 1);
        while self.part.deletes_strays() && shared.busy.get() > 0 {
            sleep(POLL.0 * 5).await;
            if let Ok(snapshot) = self.fetch(&connection, shared).await
                && let NextStep::Write(write) = self.part.next(self.view(&snapshot), &mut history)
                && write.object.kind == Job::KIND
            {
                // A failure leaves the stray for the next round.
                writes::apply(shared.executor, &connection, &write).await.ok();
            }
        }
    }

    fn view<'s>(&'s self, snapshot: &'s Snapshot) -> NamespaceView<'s> {
        NamespaceView { snapshot, namespace: &self.part.namespace }
    }

    async fn fetch(
        &self,
        connection: &Connection,
        shared: &RunContext<'_>,
    ) -> Result<Snapshot, String> {
        let requests = self.part.needs();
        let snapshot =
            shared.clusters.fetch(connection, |snapshot| snapshot.require(&requests)).await?;
        // Pods only add detail. Without the rest, an absent Job would be taken for one to create.
        let gap = requests
            .iter()
            .filter(|request| request.kind != Pod::KIND)
            .find_map(|request| snapshot.gap(request));
        gap.map_or(Ok(snapshot), |gap| Err(format!("{}: {}", gap.what, gap.reason)))
    }

    async fn run_to_end(
        &self,
        connection: &Connection,
        shared: &RunContext<'_>,
        history: &mut History,
    ) -> RunResult {
        let mut last_step = String::new();
        let mut since = Instant::now();
        let mut tries = 0;
        // With the Job that it is about.
        let mut kept = (Name::default(), FailureLogs::default());
        loop {
            let snapshot = match self.fetch(connection, shared).await {
                Ok(snapshot) => snapshot,
                Err(why) => return RunResult::Lost(why),
            };
            let view = self.view(&snapshot);
            let next = self.part.next(view, history);
            let now = match &next {
                NextStep::Write(write) => format!("{write:?}"),
                NextStep::Follow { job, .. } => job.to_string(),
                NextStep::Wait(what) => what.clone(),
                NextStep::End(_) => String::new(),
            };
            if now != last_step {
                last_step = now;
                since = Instant::now();
                tries = 0;
            }
            match next {
                NextStep::End(End::Failed { job, why }) => {
                    let mut failure_logs =
                        if kept.0 == job { kept.1 } else { FailureLogs::default() };
                    if let Some(job) = view.get::<Job>(&job) {
                        // The failure is news with or without its log.
                        let _ = timeout(shared.timeout, failure_logs.update(connection, view, job))
                            .await;
                    }
                    return RunResult::Reached(End::Failed { job, why }, failure_logs);
                }
                NextStep::End(end) => return RunResult::Reached(end, FailureLogs::default()),
                NextStep::Write(write) => {
                    tries += 1;
                    let is_creation =
                        write.object.kind == Job::KIND && write.verb() == Verb::Create;
                    self.running.replace(is_creation.then(|| write.object.name.clone()));
                    match writes::apply(shared.executor, connection, &write).await {
                        Ok(_) if tries < TRIES => continue,
                        Ok(_) => {
                            return RunResult::Refused(format!(
                                "something keeps undoing the write to {}",
                                write.object.reference()
                            ));
                        }
                        Err(WriteError::Stale(_)) if tries >= TRIES => {
                            return RunResult::Reached(
                                End::Outdated(format!(
                                    "{} is no longer as the plan saw it",
                                    write.object.reference()
                                )),
                                FailureLogs::default(),
                            );
                        }
                        Err(WriteError::Stale(_)) => {}
                        Err(error) if is_final_refusal(&error) => {
                            let why = writes::server_message(&error);
                            return RunResult::Refused(format!(
                                "the server refused to {write}: {why}"
                            ));
                        }
                        // Whether a write whose reply was lost took effect shows at the next look.
                        Err(error) if tries < TRIES && !matches!(error.code(), Some(401..=404)) => {
                            sleep(POLL.0 * 2u32.pow(tries)).await
                        }
                        Err(error) => return RunResult::Lost(error.to_string()),
                    }
                }
                NextStep::Follow { job, text } => {
                    self.line.show(&text);
                    if let Some(found) = view.get::<Job>(&job) {
                        // A Job that we did not give a deadline is halted from here.
                        let has_deadline = found.json["spec"]["activeDeadlineSeconds"].is_number();
                        let exceeded = shared
                            .step_timeout
                            .filter(|limit| !has_deadline && since.elapsed() > *limit);
                        if exceeded.is_some() || failure_logs::is_near_deadline(found, view) {
                            if kept.0 != job {
                                kept = (job.clone(), FailureLogs::default());
                            }
                            let _ = timeout(shared.timeout, kept.1.update(connection, view, found))
                                .await;
                        }
                        if let Some(limit) = exceeded {
                            let halted =
                                writes::apply(shared.executor, connection, &found.halt()).await;
                            let why = format!(
                                "it took more than {}, and {}",
                                duration::human(limit),
                                if halted.is_ok() { "was stopped" } else { "could not be stopped" }
                            );
                            return RunResult::Reached(End::Failed { job, why }, kept.1);
                        }
                    }
                    self.running.replace(Some(job));
                }
                NextStep::Wait(what) => {
                    let is_stopped = matches!(&self.part.mode, Mode::Operated { operator, .. } if operator.is_stopped);
                    let limit =
                        if is_stopped { shared.timeout.min(FOR_STOPPED) } else { shared.timeout };
                    if since.elapsed() > limit {
                        return RunResult::Lost(format!(
                            "waited {} for {what}",
                            duration::human(limit)
                        ));
                    }
                    self.running.take();
                    self.line.show(&format!("waiting for {what}"));
                }
            }
            let slowest = if self.part.deletes_strays() { POLL.0 * 3 } else { POLL.1 };
            sleep((since.elapsed() / 10).clamp(POLL.0, slowest)).await;
        }
    }
}

/// Whether the server would refuse the same write again.
fn is_final_refusal(error: &WriteError) -> bool {
    matches!(error.code(), Some(400 | 409 | 413 | 422))
        && !error.cause().is_some_and(Error::is_conflict)
}
