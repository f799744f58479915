//! `--watch`: follows the cluster, asks Ironic and the log in turn, and says what changes.

mod changes;
mod screen;

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use unstuck_cli::exit::Outcome;
use unstuck_client::Connection;
use unstuck_core::objects::Object;
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::{Request, Snapshot};

use self::changes::ChangeLog;
use self::screen::Screen;
use super::{Fallible, Session, saving};
use crate::analysis::{self, Diagnosis};
use crate::fleet::{self, Fleet};
use crate::kinds::host::BareMetalHost;
use crate::observations::Observations;

/// Between two polls of Ironic and the log. It grows where a poll is slow.
const PAUSES: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(30)];
const TICK: Duration = Duration::from_secs(1);

/// What the three tasks of a watch share.
#[derive(Default)]
struct Shared {
    snapshot: RefCell<Option<Rc<Snapshot>>>,
    observations: RefCell<Option<Observations>>,
    /// Why the API server cannot be reached for now.
    outage: RefCell<Option<String>>,
    has_snapshot: Notify,
    has_changed: Notify,
}

impl Session<'_> {
    pub fn watch(&self) -> Fallible<Outcome> {
        let shared = Shared::default();
        let mut last = None;
        let mut screen = Screen::new(&self.cli.output);
        let ended = self.source.until_stopped(async |connection| {
            tokio::select! {
                ended = self.follow_cluster(connection, &shared) => ended,
                ended = self.follow_observations(connection, &shared) => ended,
                ended = self.report_changes(connection, &shared, &mut screen, &mut last) => ended,
            }
        })?;
        ended.transpose()?;
        let mut last = last.ok_or(
            "the watch ended before the first answer; check the connection, or raise --timeout",
        )?;
        screen.close(&last.report)?;
        last.failures.extend(shared.outage.take());
        Ok(self.outcome(last))
    }

    /// Only a fault before the first answer ends the watch.
    async fn follow_cluster(&self, connection: &Connection, shared: &Shared) -> Fallible<()> {
        let needs =
            |snapshot: &Snapshot| analysis::needs(snapshot, &self.query).map(|()| snapshot.fork());
        let mut fatal = Ok(());
        let following = self.source.keep_current(connection, needs, |answer| {
            let is_first = shared.snapshot.borrow().is_none();
            let answer = answer.map_err(|error| error.to_string());
            match answer.and_then(|snapshot| self.require_hosts(&snapshot).map(|()| snapshot)) {
                Ok(snapshot) => {
                    shared.snapshot.replace(Some(Rc::new(snapshot)));
                    shared.outage.take();
                    shared.has_snapshot.notify_one();
                }
                Err(why) if is_first => fatal = Err(why),
                Err(why) => drop(shared.outage.replace(Some(why))),
            }
            shared.has_changed.notify_one();
            if fatal.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        following.await;
        Ok(fatal?)
    }

    /// With no hosts to read, every cause would seem to have cleared.
    fn require_hosts(&self, snapshot: &Snapshot) -> Result<(), String> {
        self.require_metal3(snapshot)?;
        let inputs = fleet::inputs(snapshot);
        let gap = snapshot
            .gap(&Request::list_kind(BareMetalHost::KIND, Fleet::new(&inputs, &self.query).scope));
        gap.map_or(Ok(()), |gap| Err(format!("cannot list the BareMetalHosts: {}", gap.reason)))
    }

    async fn follow_observations(&self, connection: &Connection, shared: &Shared) -> Fallible<()> {
        let mut observer = self.observer();
        shared.has_snapshot.notified().await;
        loop {
            let started = Instant::now();
            let snapshot = shared.snapshot.borrow().clone();
            if let Some(snapshot) = snapshot
                && shared.outage.borrow().is_none()
            {
                let inputs = fleet::inputs(&snapshot);
                let fleet = Fleet::new(&inputs, &self.query);
                let installations = self.installations(&fleet)?;
                let observations =
                    self.with_given_log(observer.observe(connection, &fleet, &installations).await);
                if self.source.is_saving() {
                    analysis::diagnose(&snapshot, &self.query, &observations);
                    saving::save(&self.source, &inputs, &installations, &observations)?;
                }
                shared.observations.replace(Some(observations));
                shared.has_changed.notify_one();
            }
            let [shortest, longest] = PAUSES;
            sleep((started.elapsed() * 4).clamp(shortest.min(self.cli.repeat), longest)).await;
        }
    }

    /// Ends when the reader has left.
    async fn report_changes(
        &self,
        connection: &Connection,
        shared: &Shared,
        screen: &mut Screen<'_>,
        last: &mut Option<Diagnosis>,
    ) -> Fallible<()> {
        let mut change_log = ChangeLog::default();
        let mut due = Instant::now() + self.cli.repeat;
        loop {
            let wait = TICK.min(due.saturating_duration_since(Instant::now()));
            let has_changed = timeout(wait, shared.has_changed.notified()).await.is_ok();
            let repeats = Instant::now() >= due;
            if repeats {
                due = Instant::now() + self.cli.repeat;
            }
            let now = self.cli.input.now.unwrap_or_else(|| connection.server_time());
            let mut entries = Vec::new();
            if has_changed || repeats {
                let Some(diagnosis) = self.current(shared, now) else { continue };
                entries = change_log.update(&diagnosis, shared.outage.borrow().as_deref(), now);
                if repeats && !entries.iter().any(changes::Entry::is_opening) {
                    entries.extend(change_log.unresolved(now));
                }
                *last = Some(diagnosis);
            }
            if let Some(last) = last
                && !screen.show(&last.report, entries, repeats, now)?
            {
                return Ok(());
            }
        }
    }

    fn current(&self, shared: &Shared, now: jiff::Timestamp) -> Option<Diagnosis> {
        let mut snapshot = shared.snapshot.borrow().as_ref()?.fork();
        let outage = shared.outage.borrow();
        // Time alone must not turn what cannot be read into something stale or stuck.
        if let Some(clock) = snapshot.clock.as_mut()
            && outage.is_none()
        {
            clock.now = now;
        }
        let mut diagnosis =
            analysis::diagnose(&snapshot, &self.query, shared.observations.borrow().as_ref()?);
        let gap = outage.as_ref().map(|why| Unchecked {
            what: "the cluster".into(),
            reason: format!("{why}, so this is the last that was seen"),
        });
        diagnosis.report.unchecked.extend(gap);
        Some(diagnosis)
    }
}
