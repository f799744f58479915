//! Where a snapshot comes from. An analysis cannot tell a cluster from a dump.

mod fetch;
mod watch;
mod write;

use std::{cell::RefCell, pin::Pin, task::Poll, time::Duration};

use jiff::Timestamp;
use tokio::runtime::Runtime;

pub use self::fetch::gather;
pub use crate::connection::Handle;
use crate::{
    Name,
    connection::{self, Connection, ConnectionFlags},
    dump::{self, DumpError},
    duration,
    flags::{InputFlags, ScopeFlags},
    output::Progress,
    snapshot::{Clock, Kind, Needs, Snapshot},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Connection(#[from] connection::Error),
    #[error(transparent)]
    Dump(#[from] DumpError),
    #[error("{cluster} took more than {}; raise --timeout", duration::human(*.after))]
    Timeout { cluster: String, after: Duration },
    #[error("cannot start the network runtime: {0}")]
    Runtime(#[source] std::io::Error),
    #[error("interrupted")]
    Interrupted,
    #[error("this needs a live cluster, and not a dump")]
    NotLive,
}

impl Error {
    /// The HTTP status, if the server refused.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Connection(error) => error.code(),
            _ => None,
        }
    }
}

pub struct Source {
    input: InputFlags,
    progress: Progress,
    live: Option<(Connection, Runtime)>,
    /// One listener for the whole run, so that no Ctrl-C falls between two waits.
    interrupt: RefCell<Option<Pin<Box<dyn Future<Output = ()>>>>>,
}

impl Source {
    /// With `--from`, no kubeconfig is read.
    pub fn open(
        input: &InputFlags,
        connection: &ConnectionFlags,
        plugin: &str,
    ) -> Result<Self, Error> {
        let progress = Progress::on_stderr();
        let live = if input.from.is_empty() {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            Some((
                Connection::open(connection, plugin, progress.clone())?,
                runtime.map_err(Error::Runtime)?,
            ))
        } else {
            None
        };
        Ok(Self { input: input.clone(), progress, live, interrupt: RefCell::default() })
    }

    /// The namespace to look in, or `None` for all. A dump has no default namespace.
    pub fn namespace(&self, scope: &ScopeFlags) -> Option<Name> {
        let default = self.live.as_ref().map(|(connection, _)| connection.default_namespace());
        scope.given_namespace().or(default).filter(|_| !scope.all_namespaces).cloned()
    }

    /// The kubeconfig context, or else the server, of a live cluster.
    pub fn name(&self) -> Option<&str> {
        self.live.as_ref().map(|(connection, _)| connection.name())
    }

    /// What a printed kubectl command needs in order to reach the same cluster. No credentials.
    pub fn kubectl_flags(&self) -> Vec<String> {
        self.live.as_ref().map(|(connection, _)| connection.kubectl_flags()).unwrap_or_default()
    }

    /// Runs an analysis. A dump yields all that it has of `kinds` at once. A cluster is asked for
    /// what the analysis needs, round after round, until it has an answer.
    pub fn collect<T>(
        &self,
        kinds: &[Kind],
        analyse: impl Fn(&Snapshot) -> Result<T, Needs>,
    ) -> Result<T, Error> {
        let _spinner = self.progress.start();
        if self.live.is_some() {
            return self.bounded(async |connection| {
                let mut snapshot = fetch::start(connection).await?;
                fetch::until_answered(connection, &mut snapshot, self.input.now, &analyse).await
            });
        }
        let mut snapshot =
            dump::read(&self.input.from, kinds, self.input.assume_complete, &self.progress)?;
        snapshot.clock = self.input.now.map(|now| Clock { now, exact: true }).or(snapshot.clock);
        // `Needs` holds only what can be fetched, and nothing can be fetched from a dump.
        analyse(&snapshot).map_err(|_| Error::NotLive)
    }

    /// Why the run must exit 1 although every request worked.
    pub fn complaint(&self) -> Option<String> {
        let (connection, _) = self.live.as_ref()?;
        connection
            .has_fatal_warnings()
            .then(|| "the server sent warnings, and --warnings-as-errors is set".to_owned())
    }

    /// From now on, Ctrl-C gives [`Error::Interrupted`], so that a command can say what it leaves.
    pub fn catch_interrupts(&self) {
        self.interrupt.replace(Some(Box::pin(async {
            // Where no handler can be set, Ctrl-C ends the process as usual.
            if tokio::signal::ctrl_c().await.is_err() {
                std::future::pending::<()>().await;
            }
        })));
    }

    pub fn pause(&self, time: Duration) -> Result<(), Error> {
        let (_, runtime) = self.live.as_ref().ok_or(Error::NotLive)?;
        runtime.block_on(self.interruptible(async { tokio::time::sleep(time).await }))
    }

    /// The time by the server's last answer. It is never ahead of the server's clock.
    pub fn server_time(&self) -> Timestamp {
        self.live.as_ref().map_or_else(Timestamp::now, |(connection, _)| connection.server_time())
    }

    async fn interruptible<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let interrupt = std::future::poll_fn(|context| {
            self.interrupt
                .borrow_mut()
                .as_mut()
                .map_or(Poll::Pending, |signal| signal.as_mut().poll(context))
        });
        tokio::select! {
            biased;
            _ = interrupt => {
                self.catch_interrupts();
                Err(Error::Interrupted)
            }
            done = work => Ok(done),
        }
    }

    /// Runs requests to their end, or to `--timeout`.
    pub fn bounded<T>(
        &self,
        work: impl AsyncFnOnce(&Connection) -> Result<T, connection::Error>,
    ) -> Result<T, Error> {
        let (connection, runtime) = self.live.as_ref().ok_or(Error::NotLive)?;
        let after = self.input.patience();
        let outcome = runtime.block_on(
            self.interruptible(async { tokio::time::timeout(after, work(connection)).await }),
        )?;
        Ok(outcome
            .map_err(|_| Error::Timeout { cluster: connection.name().to_owned(), after })??)
    }
}

impl Drop for Source {
    /// A name lookup that hangs must not keep the process alive past its deadline.
    fn drop(&mut self) {
        if let Some((_, runtime)) = self.live.take() {
            runtime.shutdown_background();
        }
    }
}
