//! Takes one cluster through its part of a plan: read, take the next step, and read again.

use std::cell::RefCell;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use unstuck_cli::executor::{Executor, WriteError};
use unstuck_client::{Connection, Error};
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::Object;
use unstuck_core::report::Verb;
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, duration};

use super::failure_logs::{self, FailureLogs};
use super::outage::{self, Look};
use super::progress::Progress;
use super::writes;
use crate::clusters::Clusters;
use crate::kinds::Job;
use crate::model::diagnosis::{Cause, Diagnosis};
use crate::model::view::NamespaceView;
use crate::plan::next::{End, History, NextStep};
use crate::plan::rollout::{Ending, Rollout, Turn};
use crate::plan::{ClusterPlan, Mode};

/// Polling starts fast, for short steps, and slows down to spare the server during long ones.
const POLL: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(2));
/// How often one write is tried.
const TRIES: u32 = 5;
/// How long an operator that is scaled to zero gets to act.
const FOR_STOPPED: Duration = Duration::from_secs(30);
/// How long a step is put off for news from a cluster that is slow to answer.
const FOR_NEWS: Duration = Duration::from_secs(10);

/// How a cluster's part ended.
pub enum RunResult {
    /// The second is empty unless a step failed.
    Reached(End, FailureLogs),
    /// The API server said no to the object.
    Refused(String),
    /// It said no for want of a right, a quota or the like.
    Denied(String),
    Lost(String),
    /// With what took too long.
    TimedOut(String),
    /// Because of the cluster at this position in the plan.
    Held(usize),
}

/// The time that an apply allows.
#[derive(Clone, Copy)]
pub struct Limits {
    /// For one cluster's whole part, outages aside.
    pub part: Option<Duration>,
    pub step: Option<Duration>,
    /// For something that should happen soon.
    pub wait: Duration,
    /// For an outage, and for a step that cannot start.
    pub patience: Duration,
}

/// What the runners of one plan share.
pub struct RunContext<'a> {
    pub clusters: &'a Clusters<'a>,
    pub executor: &'a Executor<'a>,
    pub limits: Limits,
    pub keep_going: bool,
    /// The clusters where an earlier build of this apply may not have finished.
    pub lost: &'a [Name],
    pub progress: Progress<'a>,
    pub rollout: RefCell<Rollout>,
    /// For each cluster that has a step at work, when that was last known not to have failed.
    pub news: RefCell<Vec<Option<Instant>>>,
}

pub struct Runner<'a> {
    pub shared: &'a RunContext<'a>,
    pub part: &'a ClusterPlan,
    /// Its position in the plan.
    pub index: usize,
    /// The Job that was last seen at work, and why it could not start.
    pub running: RefCell<Option<(Name, Option<Diagnosis>)>>,
    pub result: RefCell<Option<RunResult>>,
}

/// How long a runner has been at one thing.
struct Stage {
    what: String,
    since: Instant,
    blocked_since: Option<Instant>,
    tries: u32,
    /// Whether the other clusters have been heard from, before this Job's creation.
    has_news: bool,
    /// The end of the Job's log, in case its pod is about to go.
    logs: FailureLogs,
}

impl Stage {
    fn new(what: String) -> Self {
        let (since, logs) = (Instant::now(), FailureLogs::default());
        Self { what, since, blocked_since: None, tries: 0, has_news: false, logs }
    }
}

impl Runner<'_> {
    pub async fn run(&self) {
        let shared = self.shared;
        let Some(connection) = shared.clusters.connection(&self.part.shown.cluster) else {
            return self.end(Ending::Lost);
        };
        let mut history = History::default();
        let result = match self.await_turn().await {
            Continue(()) => self.run_to_end(&connection, &mut history).await,
            Break(result) => result,
        };
        let is_blocked = self.running.borrow().as_ref().is_some_and(|(_, why)| why.is_some());
        let (ending, text) = match &result {
            RunResult::Reached(End::Done, _) => (Ending::Done, "done".into()),
            RunResult::Reached(End::Failed { job, diagnosis }, _) => {
                let verb =
                    if diagnosis.cause == Cause::Failed { "failed" } else { "did not finish" };
                (Ending::Failed, format!("{job} {verb}"))
            }
            RunResult::Reached(End::Stopped, _) => (Ending::Unfinished, "stopped".into()),
            RunResult::Held(_) => (Ending::Held, "held back".into()),
            RunResult::Refused(why) | RunResult::Denied(why) => {
                (Ending::Failed, format!("gave up: {why}"))
            }
            RunResult::Lost(why) => (Ending::Lost, format!("gave up: {why}")),
            RunResult::TimedOut(why) if is_blocked => (Ending::Failed, format!("gave up: {why}")),
            RunResult::TimedOut(why) | RunResult::Reached(End::Outdated(why), _) => {
                (Ending::Unfinished, format!("gave up: {why}"))
            }
        };
        self.end(ending);
        shared.progress.finish(self.index, &text);
        if !matches!(result, RunResult::Lost(_) | RunResult::TimedOut(_)) {
            self.running.take();
        }
        self.result.replace(Some(result));
        if self.part.deletes_strays() && !matches!(ending, Ending::Held | Ending::Lost) {
            self.delete_strays(&connection, &mut history).await;
        }
    }

    fn end(&self, ending: Ending) {
        self.shared.rollout.borrow_mut().end(self.index, ending);
        self.set_news(None);
    }

    fn turn(&self) -> Turn {
        self.shared.rollout.borrow().turn(self.index)
    }

    fn set_news(&self, time: Option<Instant>) {
        self.shared.news.borrow_mut()[self.index] = time;
    }

    fn show(&self, text: &str) {
        self.shared.progress.show(self.index, text);
    }

    async fn await_turn(&self) -> ControlFlow<RunResult> {
        let is_idle = self.part.writes.is_empty() && !self.part.has_work();
        if !is_idle && self.shared.lost.contains(&self.part.shown.cluster) {
            return Break(RunResult::Lost("an earlier build has not finished there".into()));
        }
        loop {
            match self.turn() {
                Turn::Wait if !is_idle => self.show("waiting for its wave"),
                Turn::Held(by) if !is_idle => return Break(RunResult::Held(by)),
                _ => return Continue(()),
            }
            sleep(POLL.0).await;
        }
    }

    /// A step may have failed elsewhere since the last look there. Says whether it had to wait.
    async fn await_news(&self) -> bool {
        let now = Instant::now();
        self.set_news(None);
        let is_stale = || self.shared.news.borrow().iter().flatten().any(|time| *time < now);
        let has_waited = is_stale();
        while is_stale() && now.elapsed() < FOR_NEWS {
            sleep(POLL.0 / 4).await;
        }
        has_waited
    }

    /// A faulty operator can start one at any time, so this goes on while other clusters are at work.
    async fn delete_strays(&self, connection: &Connection, history: &mut History) {
        while !self.shared.rollout.borrow().is_over() {
            sleep(POLL.0 * 5).await;
            if let Ok(look) = self.look(connection, FOR_NEWS, || {}).await
                && let NextStep::Write(write) = self.part.next(self.view(&look.snapshot), history)
                && write.object.kind == Job::KIND
            {
                // A failure leaves the stray for the next round.
                writes::apply(self.shared.executor, connection, &write).await.ok();
            }
        }
    }

    fn view<'s>(&'s self, snapshot: &'s Snapshot) -> NamespaceView<'s> {
        NamespaceView { snapshot, namespace: &self.part.namespace }
    }

    async fn look(
        &self,
        connection: &Connection,
        patience: Duration,
        on_outage: impl Fn(),
    ) -> Result<Look, String> {
        let needs = |snapshot: &Snapshot| self.part.needs(self.view(snapshot));
        let source = self.shared.clusters.source;
        let look = outage::read(source, connection, needs, patience, on_outage).await?;
        let gap = self.part.essentials().iter().find_map(|request| look.snapshot.gap(request));
        gap.map_or(Ok(look), |gap| Err(format!("{}: {}", gap.what, gap.reason)))
    }

    async fn run_to_end(&self, connection: &Connection, history: &mut History) -> RunResult {
        let limits = self.shared.limits;
        let on_outage = || {
            self.set_news(None);
            self.show(&format!("unreachable; waiting up to {}", duration::human(limits.patience)));
        };
        let mut started = Instant::now();
        let mut stage = Stage::new(String::new());
        // The log that was kept, with its Job.
        let mut kept = (String::new(), FailureLogs::default());
        loop {
            let asked = Instant::now();
            let Look { snapshot, outage } =
                match self.look(connection, limits.patience, on_outage).await {
                    Ok(look) => look,
                    Err(why) => {
                        self.running.borrow_mut().iter_mut().for_each(|(_, why)| *why = None);
                        return RunResult::Lost(why);
                    }
                };
            let view = self.view(&snapshot);
            let next = self.part.next(view, history);
            let what = match &next {
                NextStep::Write(write) => format!("{write:?}"),
                NextStep::Follow { job, .. } => job.to_string(),
                NextStep::Wait(what) => what.clone(),
                NextStep::End(_) => String::new(),
            };
            if what != stage.what {
                let Stage { what, logs, .. } = std::mem::replace(&mut stage, Stage::new(what));
                if !logs.evidence.is_empty() {
                    kept = (what, logs);
                }
            } else if !outage.is_zero() {
                stage.tries = 0;
                stage.has_news = false;
                // A step went on meanwhile. A wait did not.
                if !matches!(next, NextStep::Follow { .. }) {
                    stage.since += outage;
                }
            }
            started += outage;
            let is_late = limits.part.filter(|limit| started.elapsed() > *limit);
            let flow = match next {
                NextStep::End(End::Failed { job, diagnosis }) => {
                    self.end(Ending::Failed);
                    let mut logs = if kept.0 == job { kept.1 } else { FailureLogs::default() };
                    if let Some(job) =
                        view.get::<Job>(&job).filter(|_| diagnosis.cause == Cause::Failed)
                    {
                        // The failure is news with or without its log.
                        let _ = timeout(limits.wait, logs.update(connection, view, job)).await;
                    }
                    return RunResult::Reached(End::Failed { job, diagnosis }, logs);
                }
                NextStep::End(end) => return RunResult::Reached(end, FailureLogs::default()),
                NextStep::Write(write) if is_late.is_some() && is_job_creation(&write) => {
                    self.running.take();
                    Continue(())
                }
                NextStep::Write(write) => match self.write(&write, connection, &mut stage).await {
                    Continue(()) => continue,
                    Break(result) => return result,
                },
                NextStep::Follow { job, text, obstacle } => {
                    self.set_news(Some(asked));
                    self.show(&text);
                    self.follow(job, obstacle, connection, view, &mut stage).await
                }
                NextStep::Wait(what) => self.wait(&what, &stage),
            };
            if let Break(result) = flow {
                return result;
            }
            if let Some(limit) = is_late {
                let limit = duration::human(limit);
                return RunResult::TimedOut(format!(
                    "the build took more than {limit}; apply it again to follow it"
                ));
            }
            let slowest = if self.part.deletes_strays() { POLL.0 * 3 } else { POLL.1 };
            sleep((stage.since.elapsed() / 10).clamp(POLL.0, slowest)).await;
        }
    }

    async fn write(
        &self,
        write: &Mutation,
        connection: &Connection,
        stage: &mut Stage,
    ) -> ControlFlow<RunResult> {
        if is_job_creation(write) {
            self.running.take();
            let needs_news = !self.shared.keep_going && !stage.has_news;
            stage.has_news = true;
            // What was read here may be out of date after a wait.
            if needs_news && self.await_news().await {
                return Continue(());
            }
            if let Turn::Held(by) = self.turn() {
                return Break(RunResult::Held(by));
            }
            self.running.replace(Some((write.object.name.clone(), None)));
            self.set_news(Some(Instant::now()));
        }
        stage.tries += 1;
        let is_last = stage.tries >= TRIES;
        let object = write.object.reference();
        Break(match writes::apply(self.shared.executor, connection, write).await {
            Ok(_) | Err(WriteError::Stale(_)) if !is_last => return Continue(()),
            Ok(_) => RunResult::Refused(format!("something keeps undoing the write to {object}")),
            Err(WriteError::Stale(_)) => RunResult::Reached(
                End::Outdated(format!("{object} is no longer as the plan saw it")),
                FailureLogs::default(),
            ),
            Err(error) if is_final_refusal(&error) => {
                let why = writes::server_message(&error);
                RunResult::Refused(format!("the server refused to {write}: {why}"))
            }
            // Whether a write whose reply was lost took effect shows at the next look.
            Err(error) if !is_last && !matches!(error.code(), Some(401..=404)) => {
                sleep(POLL.0 * 2u32.pow(stage.tries)).await;
                return Continue(());
            }
            Err(error) if error.code().is_some() => RunResult::Denied(error.to_string()),
            Err(error) => RunResult::Lost(error.to_string()),
        })
    }

    async fn follow(
        &self,
        name: Name,
        obstacle: Option<Diagnosis>,
        connection: &Connection,
        view: NamespaceView<'_>,
        stage: &mut Stage,
    ) -> ControlFlow<RunResult> {
        let limits = self.shared.limits;
        self.running.replace(Some((name.clone(), obstacle.clone())));
        let Some(job) = view.get::<Job>(&name) else { return Continue(()) };
        // A Job that we did not give a deadline is halted from here.
        let has_deadline = job.json["spec"]["activeDeadlineSeconds"].is_number();
        let exceeded = limits.step.filter(|limit| !has_deadline && stage.since.elapsed() > *limit);
        if obstacle.is_none() && (exceeded.is_some() || failure_logs::is_near_deadline(job, view)) {
            let _ = timeout(limits.wait, stage.logs.update(connection, view, job)).await;
        }
        if let Some(limit) = exceeded {
            let halted = writes::apply(self.shared.executor, connection, &job.halt()).await;
            let why = format!(
                "it took more than {}, and {}",
                duration::human(limit),
                if halted.is_ok() { "was stopped" } else { "could not be stopped" }
            );
            let diagnosis = obstacle.map_or(Diagnosis::new(Cause::Failed, &why), |obstacle| {
                Diagnosis { why: format!("{}; {why}", obstacle.why), pod: None, ..obstacle }
            });
            let logs = std::mem::take(&mut stage.logs);
            return Break(RunResult::Reached(End::Failed { job: name, diagnosis }, logs));
        }
        stage.blocked_since = obstacle.and(stage.blocked_since.or(Some(Instant::now())));
        if stage.blocked_since.is_some_and(|since| since.elapsed() > limits.patience) {
            let limit = duration::human(limits.patience);
            return Break(RunResult::TimedOut(format!("waited {limit} for {name} to start")));
        }
        Continue(())
    }

    fn wait(&self, what: &str, stage: &Stage) -> ControlFlow<RunResult> {
        let is_stopped =
            matches!(&self.part.mode, Mode::Operated { operator, .. } if operator.is_stopped);
        let limit = self.shared.limits.wait;
        let limit = if is_stopped { limit.min(FOR_STOPPED) } else { limit };
        self.running.take();
        self.set_news(None);
        if stage.since.elapsed() > limit {
            return Break(RunResult::TimedOut(format!(
                "waited {} for {what}",
                duration::human(limit)
            )));
        }
        self.show(&format!("waiting for {what}"));
        Continue(())
    }
}

fn is_job_creation(write: &Mutation) -> bool {
    write.object.kind == Job::KIND && write.verb() == Verb::Create
}

/// Whether the server would refuse the same write again.
fn is_final_refusal(error: &WriteError) -> bool {
    matches!(error.code(), Some(400 | 409 | 413 | 422))
        && !error.cause().is_some_and(Error::is_conflict)
}
