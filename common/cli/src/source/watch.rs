//! Keeps a snapshot current through watches, and analyses it again after each change.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use unstuck_client as client;
use unstuck_client::{Backoff, Connection, Event, fetch};
use unstuck_core::objects::Kind;
use unstuck_core::snapshot::{Needs, Snapshot};

use super::{Error, Source};
use crate::exit::Fallible;
use crate::output::Outage;

/// Changes come in bursts, so analysis waits at least this long for the rest of one.
const DEBOUNCE: Duration = Duration::from_millis(300);
/// An answer can change with time alone.
const REFRESH: Duration = Duration::from_secs(30);
/// Watches that last this long start the backoff between lists afresh.
const STABLE_AFTER: Duration = Duration::from_secs(30);
const RECONNECT: Duration = Duration::from_secs(1);
/// How often a user who may not watch lists again.
const POLL: Duration = Duration::from_secs(10);

/// Why the open watches were left.
enum Break {
    Stop,
    /// The analysis needs more lists.
    Reopen,
    /// The snapshot can no longer be brought up to date from where it is.
    Relist {
        after_outage: bool,
    },
    /// The same, for one kind alone.
    RelistOnly(Kind),
    /// The user may list, but not watch.
    Refused,
}

impl Source {
    /// Hands `emit` each answer, or why there is none for now, until that breaks or until a
    /// `--timeout` that was given. Ctrl-C gives [`Error::Interrupted`].
    pub fn watch<T>(
        &self,
        analyse: impl Fn(&Snapshot) -> Result<T, Needs>,
        mut emit: impl FnMut(Result<T, Error>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let (connection, runtime) = self.live.as_ref().ok_or(Error::NotLive)?;
        let after = self.input.overall_timeout().unwrap_or(Duration::MAX);
        let mut until_first_answer = Some(self.progress.start());
        self.catch_interrupts();
        let following = self.keep_current(connection, analyse, |answer| {
            until_first_answer = None;
            emit(answer)
        });
        match runtime.block_on(self.interruptible(async { timeout(after, following).await }))? {
            Err(_) if until_first_answer.is_some() => {
                Err(Error::Timeout { cluster: connection.name().to_owned(), after })
            }
            _ => Ok(()),
        }
    }

    /// A watch for the user to read, for which Ctrl-C is the usual end, and a fault is one only
    /// before the first answer. `show` gets the answer before and the new one, and says whether to
    /// go on. Gives the last answer.
    pub fn watch_for_user<T>(
        &self,
        analyse: impl Fn(&Snapshot) -> Result<T, Needs>,
        mut show: impl FnMut(Option<&T>, &mut T) -> Fallible<bool>,
    ) -> Fallible<Option<T>> {
        let mut last = None;
        let mut goes_on = Ok(true);
        let mut outage = Outage::default();
        let ended = self.watch(analyse, |answer| {
            match answer {
                Ok(mut now) => {
                    outage.end(self.name().unwrap_or_default());
                    goes_on = show(last.as_ref(), &mut now);
                    last = Some(now);
                }
                Err(error) if last.is_none() => goes_on = Err(error.into()),
                Err(error) => outage.begin(error),
            }
            match goes_on {
                Ok(true) => ControlFlow::Continue(()),
                _ => ControlFlow::Break(()),
            }
        });
        match ended {
            Err(Error::Interrupted) if last.is_some() => {}
            ended => ended?,
        }
        goes_on?;
        outage.failure().map_or(Ok(last), |failure| Err(failure.into()))
    }

    /// Runs `work` until it ends, or until Ctrl-C or a `--timeout` that was given, which give `None`.
    pub fn until_stopped<T>(
        &self,
        work: impl AsyncFnOnce(&Connection) -> T,
    ) -> Result<Option<T>, Error> {
        let (connection, runtime) = self.live.as_ref().ok_or(Error::NotLive)?;
        let limit = self.input.overall_timeout().unwrap_or(Duration::MAX);
        self.catch_interrupts();
        let ended =
            runtime.block_on(self.interruptible(async { timeout(limit, work(connection)).await }));
        Ok(ended.ok().and_then(Result::ok))
    }

    /// The loop behind every watch, which outlasts the server. `emit` gets each answer, or why there is none for now,
    /// until it breaks. A user who may not watch gets new lists every few seconds instead.
    pub async fn keep_current<T>(
        &self,
        connection: &Connection,
        analyse: impl Fn(&Snapshot) -> Result<T, Needs>,
        mut emit: impl FnMut(Result<T, Error>) -> ControlFlow<()>,
    ) {
        let mut current = None;
        let mut backoff = Backoff::default();
        loop {
            let filling = self.fill(connection, current.take(), &analyse);
            let (mut snapshot, answer) = match self.with_timeout(connection, filling).await {
                Ok(filled) => filled,
                Err(error) => match emit(Err(error)) {
                    ControlFlow::Break(()) => return,
                    ControlFlow::Continue(()) => {
                        // The pause is for a server that is up, and may be overloaded.
                        if !await_recovery(connection).await {
                            sleep(backoff.next_pause()).await;
                        }
                        continue;
                    }
                },
            };
            if emit(Ok(answer)).is_break() {
                return;
            }
            let started = Instant::now();
            let ended = self.follow(connection, &mut snapshot, &analyse, &mut emit).await;
            if started.elapsed() >= STABLE_AFTER {
                backoff = Backoff::default();
            }
            match ended {
                Break::Stop => return,
                Break::Reopen => current = Some(snapshot),
                Break::Relist { after_outage } => {
                    sleep(backoff.next_pause()).await;
                    if after_outage {
                        await_recovery(connection).await;
                    }
                }
                Break::RelistOnly(kind) => {
                    sleep(backoff.next_pause()).await;
                    snapshot.forget(kind);
                    current = Some(snapshot);
                }
                Break::Refused => sleep(POLL).await,
            }
        }
    }

    async fn fill<T>(
        &self,
        connection: &Connection,
        current: Option<Snapshot>,
        analyse: &impl Fn(&Snapshot) -> Result<T, Needs>,
    ) -> Result<(Snapshot, T), client::Error> {
        let mut snapshot = match current {
            Some(snapshot) => snapshot,
            None => fetch::start(connection).await?,
        };
        let answer =
            fetch::until_answered(connection, &mut snapshot, self.input.now, analyse).await?;
        self.keep(&snapshot);
        Ok((snapshot, answer))
    }

    async fn follow<T>(
        &self,
        connection: &Connection,
        snapshot: &mut Snapshot,
        analyse: &impl Fn(&Snapshot) -> Result<T, Needs>,
        emit: &mut impl FnMut(Result<T, Error>) -> ControlFlow<()>,
    ) -> Break {
        let watches = snapshot.watchable().into_iter().map(|(request, version)| {
            Box::pin(
                connection
                    .watch(request.clone(), version)
                    .map(move |event| (request.clone(), event)),
            )
        });
        let mut events = stream::select_all(watches).chain(stream::pending());
        let mut due = Instant::now() + REFRESH;
        let mut debounce = DEBOUNCE;
        let mut interrupted = HashSet::new();
        loop {
            // A busy cluster always has an event ready, and must not starve the analysis.
            while Instant::now() < due
                && let Ok(Some((request, event))) = timeout_at(due, events.next()).await
            {
                match event {
                    Event::Change(change) => {
                        if snapshot.apply(&request, &change) {
                            due = due.min(Instant::now() + debounce);
                        }
                    }
                    Event::Interrupted(error) => {
                        interrupted.insert(request);
                        if emit(Err(error.into())).is_break() {
                            return Break::Stop;
                        }
                    }
                    Event::Resumed => {
                        interrupted.remove(&request);
                        due = due.min(Instant::now() + debounce);
                    }
                    // Events have no bookmarks, so a quiet watch of them expires every few minutes.
                    Event::Expired if interrupted.is_empty() && request.kind.name == "Event" => {
                        return Break::RelistOnly(request.kind);
                    }
                    Event::Expired => {
                        return Break::Relist { after_outage: !interrupted.is_empty() };
                    }
                    Event::Forbidden if interrupted.is_empty() => return Break::Refused,
                    Event::Forbidden => return Break::Relist { after_outage: true },
                }
            }
            // An answer from a snapshot that is partly out of date could be a false all-clear.
            if !interrupted.is_empty() {
                due = Instant::now() + REFRESH;
                continue;
            }
            let started = Instant::now();
            if let (Some(clock), None) = (&mut snapshot.clock, self.input.now) {
                clock.now = connection.server_time();
            }
            match analyse(snapshot).map(|answer| emit(Ok(answer))) {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) => return Break::Stop,
                Err(_) => return Break::Reopen,
            }
            due = Instant::now() + REFRESH;
            debounce = DEBOUNCE.max(started.elapsed() * 2);
        }
    }
}

/// A server that has just started refuses what it will soon allow, so its own word is awaited.
/// Once it answers at all, that wait is bounded, since it can work well with one check failing.
/// Says whether the server was out of reach.
async fn await_recovery(connection: &Connection) -> bool {
    let mut refusals = 0;
    let mut was_down = false;
    while refusals < 10 {
        match connection.get("/readyz").await {
            Ok(_) => break,
            Err(client::Error::Unreachable { .. }) => was_down = true,
            Err(_) => refusals += 1,
        }
        sleep(RECONNECT).await;
    }
    was_down
}
