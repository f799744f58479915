//! Takes one cluster through its part of a plan: look, make the next move, and look again.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use unstuck_cli::executor::{Executor, WriteError};
use unstuck_cli::output::Line;
use unstuck_client::{Connection, Error};
use unstuck_core::objects::Object;
use unstuck_core::report::Verb;
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, duration};

use super::postmortem::{self, Postmortem};
use super::writes;
use crate::clusters::Clusters;
use crate::kinds::{Job, Pod};
use crate::model::site::Site;
use crate::plan::next::{End, Memory, Move};
use crate::plan::{Part, Way};

/// Polling starts fast, for short steps, and slows down to spare the server during long ones.
const POLL: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(2));
/// How often one write is tried.
const TRIES: u32 = 5;
/// How long an operator that is scaled to zero gets to act.
const FOR_STOPPED: Duration = Duration::from_secs(30);

/// How a cluster's part ended.
pub enum Ending {
    /// The second is empty unless a step failed.
    Reached(End, Postmortem),
    /// The API server said no.
    Refused(String),
    Lost(String),
}

/// What the drivers of one plan share.
pub struct Crew<'a> {
    pub clusters: &'a Clusters<'a>,
    pub executor: &'a Executor<'a>,
    pub patience: Duration,
    pub step_timeout: Option<Duration>,
    /// How many clusters are still at work.
    pub busy: Cell<usize>,
}

pub struct Driver<'a> {
    pub part: &'a Part,
    pub line: Line,
    /// The Job that was last seen at work.
    pub running: RefCell<Option<Name>>,
    pub ending: RefCell<Option<Ending>>,
}

impl Driver<'_> {
    pub async fn run(&self, crew: &Crew<'_>) {
        let Some(link) = crew.clusters.link(&self.part.shown.cluster) else { return };
        let mut memory = Memory::default();
        let ending = self.drive(&link, crew, &mut memory).await;
        self.line.finish(&match &ending {
            Ending::Reached(End::Done, _) => "done".into(),
            Ending::Reached(End::Failed { job, .. }, _) => format!("{job} failed"),
            Ending::Reached(End::Stopped, _) => "stopped".into(),
            Ending::Reached(End::Overtaken(why), _) | Ending::Refused(why) | Ending::Lost(why) => {
                format!("gave up: {why}")
            }
        });
        if !matches!(ending, Ending::Lost(_)) {
            self.running.take();
        }
        self.ending.replace(Some(ending));
        crew.busy.set(crew.busy.get() - 1);
        while self.part.hunts_strays() && crew.busy.get() > 0 {
            sleep(POLL.0 * 5).await;
            if let Ok(snapshot) = self.look(&link, crew).await
                && let Move::Write(write) = self.part.next(self.site(&snapshot), &mut memory)
                && write.object.kind == Job::KIND
            {
                // A failure leaves the stray for the next round.
                writes::apply(crew.executor, &link, &write).await.ok();
            }
        }
    }

    fn site<'s>(&'s self, snapshot: &'s Snapshot) -> Site<'s> {
        Site { snapshot, namespace: &self.part.namespace }
    }

    async fn look(&self, link: &Connection, crew: &Crew<'_>) -> Result<Snapshot, String> {
        let requests = self.part.needs();
        let snapshot = crew.clusters.gather(link, |snapshot| snapshot.require(&requests)).await?;
        // Pods only add detail. Without the rest, an absent Job would be taken for one to create.
        let gap = requests
            .iter()
            .filter(|request| request.kind != Pod::KIND)
            .find_map(|request| snapshot.gap(request));
        gap.map_or(Ok(snapshot), |gap| Err(format!("{}: {}", gap.what, gap.reason)))
    }

    async fn drive(&self, link: &Connection, crew: &Crew<'_>, memory: &mut Memory) -> Ending {
        let (mut subject, mut since, mut tries) = (String::new(), Instant::now(), 0);
        // With the Job that it is about.
        let mut kept = (Name::default(), Postmortem::default());
        loop {
            let snapshot = match self.look(link, crew).await {
                Ok(snapshot) => snapshot,
                Err(why) => return Ending::Lost(why),
            };
            let site = self.site(&snapshot);
            let next = self.part.next(site, memory);
            let now = match &next {
                Move::Write(write) => format!("{write:?}"),
                Move::Follow { job, .. } => job.to_string(),
                Move::Wait(what) => what.clone(),
                Move::End(_) => String::new(),
            };
            if now != subject {
                (subject, since, tries) = (now, Instant::now(), 0);
            }
            match next {
                Move::End(End::Failed { job, why }) => {
                    let mut postmortem = if kept.0 == job { kept.1 } else { Postmortem::default() };
                    if let Some(job) = site.get::<Job>(&job) {
                        // The failure is news with or without its log.
                        let _ = timeout(crew.patience, postmortem.update(link, site, job)).await;
                    }
                    return Ending::Reached(End::Failed { job, why }, postmortem);
                }
                Move::End(end) => return Ending::Reached(end, Postmortem::default()),
                Move::Write(write) => {
                    tries += 1;
                    let is_creation =
                        write.object.kind == Job::KIND && write.verb() == Verb::Create;
                    self.running.replace(is_creation.then(|| write.object.name.clone()));
                    match writes::apply(crew.executor, link, &write).await {
                        Ok(_) if tries < TRIES => continue,
                        Ok(_) => {
                            return Ending::Refused(format!(
                                "something keeps undoing the write to {}",
                                write.object.reference()
                            ));
                        }
                        Err(WriteError::Stale(_)) if tries >= TRIES => {
                            return Ending::Reached(
                                End::Overtaken(format!(
                                    "{} is no longer as the plan saw it",
                                    write.object.reference()
                                )),
                                Postmortem::default(),
                            );
                        }
                        Err(WriteError::Stale(_)) => {}
                        Err(error) if is_final_refusal(&error) => {
                            let why = writes::server_message(&error);
                            return Ending::Refused(format!(
                                "the server refused to {write}: {why}"
                            ));
                        }
                        // Whether a write whose reply was lost took effect shows at the next look.
                        Err(error) if tries < TRIES && !matches!(error.code(), Some(401..=404)) => {
                            sleep(POLL.0 * 2u32.pow(tries)).await
                        }
                        Err(error) => return Ending::Lost(error.to_string()),
                    }
                }
                Move::Follow { job, text } => {
                    self.line.show(&text);
                    if let Some(found) = site.get::<Job>(&job) {
                        // A Job that we did not give a deadline is halted from here.
                        let has_deadline = found.json["spec"]["activeDeadlineSeconds"].is_number();
                        let exceeded = crew
                            .step_timeout
                            .filter(|limit| !has_deadline && since.elapsed() > *limit);
                        if exceeded.is_some() || postmortem::is_near_deadline(found, site) {
                            if kept.0 != job {
                                kept = (job.clone(), Postmortem::default());
                            }
                            let _ = timeout(crew.patience, kept.1.update(link, site, found)).await;
                        }
                        if let Some(limit) = exceeded {
                            let halted = writes::apply(crew.executor, link, &found.halt()).await;
                            let why = format!(
                                "it took more than {}, and {}",
                                duration::human(limit),
                                if halted.is_ok() { "was stopped" } else { "could not be stopped" }
                            );
                            return Ending::Reached(End::Failed { job, why }, kept.1);
                        }
                    }
                    self.running.replace(Some(job));
                }
                Move::Wait(what) => {
                    let is_stopped = matches!(&self.part.way, Way::Operated { operator, .. } if operator.is_stopped);
                    let limit =
                        if is_stopped { crew.patience.min(FOR_STOPPED) } else { crew.patience };
                    if since.elapsed() > limit {
                        return Ending::Lost(format!(
                            "waited {} for {what}",
                            duration::human(limit)
                        ));
                    }
                    self.running.take();
                    self.line.show(&format!("waiting for {what}"));
                }
            }
            let slowest = if self.part.hunts_strays() { POLL.0 * 3 } else { POLL.1 };
            sleep((since.elapsed() / 10).clamp(POLL.0, slowest)).await;
        }
    }
}

/// Whether the server would refuse the same write again.
fn is_final_refusal(error: &WriteError) -> bool {
    matches!(error.code(), Some(400 | 409 | 413 | 422))
        && !error.cause().is_some_and(Error::is_conflict)
}
