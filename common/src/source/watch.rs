//! Keeps a snapshot current through watches, and analyses it again after each change.

use std::{error::Error as StdError, ops::ControlFlow, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{Error, Source, fetch};
use crate::{
    connection::{self, Connection, Event},
    snapshot::{Needs, Snapshot},
};

/// Changes come in bursts, so analysis waits at least this long for the rest of one.
const SETTLE: Duration = Duration::from_millis(300);
/// An answer can change with time alone.
const REFRESH: Duration = Duration::from_secs(30);
const RECONNECT: Duration = Duration::from_secs(1);
/// How often a user who may not watch lists again.
const POLL: Duration = Duration::from_secs(10);

/// Why the open watches were left.
enum Break {
    Stop,
    /// The analysis needs more lists, or the server closed a watch.
    Reopen,
    /// The snapshot can no longer be brought up to date from where it is.
    Relist,
    /// The user may list, but not watch.
    Refused(connection::Error),
}

impl Source {
    /// Hands each answer to `emit` until that breaks, or until a `--timeout` that was given.
    /// Ctrl-C gives [`Error::Interrupted`].
    pub fn watch<T>(
        &self,
        analyse: impl Fn(&Snapshot) -> Result<T, Needs>,
        mut emit: impl FnMut(T) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let (connection, runtime) = self.live.as_ref().ok_or(Error::NotLive)?;
        let deadline = self.input.limit().map(|limit| Instant::now() + limit);
        let left =
            || deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        let mut current = None;
        self.catch_interrupts();
        loop {
            let spinner = current.is_none().then(|| self.progress.start());
            let (mut snapshot, answer) = self.bounded(async |connection| {
                self.fill(connection, current.take(), &analyse).await
            })?;
            drop(spinner);
            if emit(answer).is_break() {
                return Ok(());
            }
            let following = self.follow(connection, &mut snapshot, &analyse, &mut emit);
            match runtime
                .block_on(self.interruptible(async { timeout(left(), following).await }))?
                .unwrap_or(Break::Stop)
            {
                Break::Refused(error) => return Err(error.into()),
                Break::Stop => return Ok(()),
                Break::Reopen => current = Some(snapshot),
                Break::Relist => {}
            }
        }
    }

    /// A watch for the user to read, for which Ctrl-C is the usual end. `show` gets the answer
    /// before and the new one, and says whether to go on. Gives the last answer.
    pub fn watch_for_user<T>(
        &self,
        analyse: impl Fn(&Snapshot) -> Result<T, Needs>,
        mut show: impl FnMut(Option<&T>, &mut T) -> Result<bool, Box<dyn StdError>>,
    ) -> Result<Option<T>, Box<dyn StdError>> {
        let (mut last, mut shown) = (None, Ok(true));
        let ended = self.watch(analyse, |mut now| {
            shown = show(last.as_ref(), &mut now);
            last = Some(now);
            if matches!(shown, Ok(true)) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        match ended {
            Err(Error::Interrupted) if last.is_some() => {}
            ended => ended?,
        }
        shown.map(|_| last)
    }

    /// Runs `work` until it ends, or until Ctrl-C or a `--timeout` that was given, which give `None`.
    pub fn until_stopped<T>(
        &self,
        work: impl AsyncFnOnce(&Connection) -> T,
    ) -> Result<Option<T>, Error> {
        let (connection, runtime) = self.live.as_ref().ok_or(Error::NotLive)?;
        let limit = self.input.limit().unwrap_or(Duration::MAX);
        self.catch_interrupts();
        let ended =
            runtime.block_on(self.interruptible(async { timeout(limit, work(connection)).await }));
        Ok(ended.ok().and_then(Result::ok))
    }

    /// A watch that outlasts the server. `emit` gets each answer, or why there is none for now,
    /// until it breaks. A user who may not watch gets new lists every few seconds instead.
    pub async fn keep_current<T>(
        &self,
        connection: &Connection,
        analyse: impl Fn(&Snapshot) -> Result<T, Needs>,
        mut emit: impl FnMut(Result<T, connection::Error>) -> ControlFlow<()>,
    ) {
        let mut current = None;
        loop {
            let (mut snapshot, answer) = match self.fill(connection, current.take(), &analyse).await
            {
                Ok(filled) => filled,
                Err(error) => match emit(Err(error)) {
                    ControlFlow::Break(()) => return,
                    ControlFlow::Continue(()) => {
                        await_recovery(connection).await;
                        continue;
                    }
                },
            };
            let mut emit = |answer| emit(Ok(answer));
            if emit(answer).is_break() {
                return;
            }
            match self.follow(connection, &mut snapshot, &analyse, &mut emit).await {
                Break::Stop => return,
                Break::Reopen => current = Some(snapshot),
                Break::Relist => {}
                Break::Refused(_) => sleep(POLL).await,
            }
        }
    }

    async fn fill<T>(
        &self,
        connection: &Connection,
        current: Option<Snapshot>,
        analyse: &impl Fn(&Snapshot) -> Result<T, Needs>,
    ) -> Result<(Snapshot, T), connection::Error> {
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
        emit: &mut impl FnMut(T) -> ControlFlow<()>,
    ) -> Break {
        let watches = snapshot.watchable().into_iter().map(|(request, version)| {
            Box::pin(
                connection
                    .watch(request.clone(), version)
                    .map(move |event| (request.clone(), event)),
            )
        });
        let mut events = stream::select_all(watches).chain(stream::pending());
        let (mut due, mut settle) = (Instant::now() + REFRESH, SETTLE);
        loop {
            // A busy cluster always has an event ready, and must not starve the analysis.
            while Instant::now() < due
                && let Ok(Some((request, event))) = timeout_at(due, events.next()).await
            {
                match event {
                    Ok(Event::Change(change)) => {
                        if snapshot.apply(&request, &change) {
                            due = due.min(Instant::now() + settle);
                        }
                    }
                    Ok(Event::Expired) => return pause(Break::Relist).await,
                    Ok(Event::Closed) => return pause(Break::Reopen).await,
                    Err(error) if matches!(error.code(), Some(403 | 405)) => {
                        return Break::Refused(error);
                    }
                    // Listing again either recovers, or fails with its usual message.
                    Err(_) => return pause(Break::Relist).await,
                }
            }
            let started = Instant::now();
            if let (Some(clock), None) = (&mut snapshot.clock, self.input.now) {
                clock.now = connection.server_time();
            }
            match analyse(snapshot).map(&mut *emit) {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) => return Break::Stop,
                Err(_) => return Break::Reopen,
            }
            (due, settle) = (Instant::now() + REFRESH, SETTLE.max(started.elapsed() * 2));
        }
    }
}

async fn pause(then: Break) -> Break {
    sleep(RECONNECT).await;
    then
}

/// A server that has just started refuses what it will soon allow, so its own word is awaited.
/// That wait is bounded, since a server can work well with one of its checks failing.
async fn await_recovery(connection: &Connection) {
    for _ in 0..10 {
        sleep(RECONNECT).await;
        if connection.get("/readyz").await.is_ok() {
            return;
        }
    }
}
