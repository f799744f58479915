//! Where a snapshot comes from. An analysis cannot tell a cluster from a dump.

mod clusters;
mod offline;
mod saving;
mod watch;

use std::cell::RefCell;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use jiff::Timestamp;
use tokio::runtime::Runtime;
use unstuck_client as client;
use unstuck_client::{Connection, ConnectionFlags, fetch};
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::{Handle, Kind};
use unstuck_core::snapshot::{Needs, Snapshot};
use unstuck_core::{Name, duration};
use unstuck_dump::saved::Recorder;
use unstuck_dump::{DumpError, Input, files};

use self::offline::Offline;
use crate::flags::{InputFlags, ScopeFlags};
use crate::output::Spinner;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Connection(#[from] client::Error),
    #[error(transparent)]
    Dump(#[from] DumpError),
    #[error(transparent)]
    Save(#[from] files::Error),
    #[error("{cluster} took more than {}; raise --timeout", duration::human(*.after))]
    Timeout { cluster: String, after: Duration },
    #[error("cannot start the network runtime: {0}")]
    Runtime(#[source] std::io::Error),
    #[error("interrupted")]
    Interrupted,
    #[error("this needs a live cluster; leave out --from")]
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
    pub progress: Spinner,
    plugin: String,
    live: Option<(Connection, Runtime)>,
    offline: Offline,
    /// With `--save`.
    recorder: Option<Recorder>,
    /// What is to be saved: the namespace in scope, and the last snapshot.
    scope: RefCell<Option<Name>>,
    kept: RefCell<Option<Snapshot>>,
    /// What is asked, and the kind that holds Events.
    question: Option<(String, Kind)>,
    /// One listener for the whole run, so that no Ctrl-C falls between two waits.
    interrupt: RefCell<Option<Pin<Box<dyn Future<Output = ()>>>>>,
}

impl Source {
    /// For a plugin that reads one cluster. With `--from`, no kubeconfig is read.
    pub fn open(
        input: &InputFlags,
        connection: &ConnectionFlags,
        plugin: &str,
    ) -> Result<Self, Error> {
        let mut source = Self::new(input.clone(), plugin);
        if source.is_live() {
            let connection = source.connect(connection)?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            source.live = Some((connection, runtime.map_err(Error::Runtime)?));
        } else {
            source.offline.add(None, Input::open(&input.from, plugin)?);
        }
        Ok(source)
    }

    fn new(input: InputFlags, plugin: &str) -> Self {
        Self {
            input,
            plugin: plugin.to_owned(),
            progress: Spinner::on_stderr(),
            live: None,
            offline: Offline::default(),
            recorder: None,
            scope: RefCell::default(),
            kept: RefCell::default(),
            question: None,
            interrupt: RefCell::default(),
        }
    }

    /// Reads the kubeconfig for a cluster. Nothing is sent yet.
    pub fn connect(&self, flags: &ConnectionFlags) -> Result<Connection, client::Error> {
        if !self.is_live() {
            return Err(client::Error::NoCluster);
        }
        Connection::open(flags, &self.plugin, self.progress.clone())
    }

    /// Whether there is a cluster to send requests to.
    pub fn is_live(&self) -> bool {
        self.input.from.is_empty()
    }

    /// The namespace to look in, or `None` for all. A dump has no default namespace, and a
    /// saved snapshot has the one that was in scope.
    pub fn namespace(&self, scope: &ScopeFlags) -> Option<Name> {
        let default = self.live.as_ref().map(|(connection, _)| connection.default_namespace());
        let default = default.or_else(|| self.replay()?.origin().namespace.as_ref());
        let namespace =
            if scope.all_namespaces { None } else { scope.given_namespace().or(default) };
        self.scope.replace(namespace.cloned());
        namespace.cloned()
    }

    /// The kubeconfig context, or else the server, of a cluster that is live or was saved.
    pub fn name(&self) -> Option<&str> {
        let live = self.live.as_ref().map(|(connection, _)| connection.name());
        live.or_else(|| self.replay()?.context())
    }

    /// For printed commands that reach the same cluster.
    pub fn kubectl(&self) -> Kubectl {
        Kubectl { flags: self.kubectl_flags() }
    }

    fn kubectl_flags(&self) -> Vec<String> {
        let live = self.live.as_ref().map(|(connection, _)| connection.kubectl_flags());
        live.or_else(|| Some(self.replay()?.origin().kubectl_flags.clone())).unwrap_or_default()
    }

    /// Runs an analysis. A dump yields all that it has of `kinds` at once. A cluster is asked for
    /// what the analysis needs, round after round, until it has an answer.
    pub fn collect<T>(
        &self,
        kinds: &[Kind],
        analyse: impl Fn(&Snapshot) -> Result<T, Needs>,
    ) -> Result<T, Error> {
        let _spinner = self.progress.start();
        if self.live.is_none() {
            return self.analyse_offline(kinds, analyse);
        }
        self.run(async |connection| {
            let mut snapshot = fetch::start(connection).await?;
            let answer =
                fetch::until_answered(connection, &mut snapshot, self.input.now, &analyse).await?;
            self.keep(&snapshot);
            Ok(answer)
        })
    }

    /// Why the run must exit 1 although every request worked.
    pub fn warnings_as_error(&self) -> Option<String> {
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
        let live = self.live.as_ref().map(|(connection, _)| connection.server_time());
        live.or_else(|| self.replay()?.time()).unwrap_or_else(Timestamp::now)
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

    /// Runs requests to their end, with no timeout.
    pub(crate) fn block_on<T>(&self, work: impl AsyncFnOnce(&Connection) -> T) -> Result<T, Error> {
        let (connection, runtime) = self.live.as_ref().ok_or(Error::NotLive)?;
        runtime.block_on(self.interruptible(work(connection)))
    }

    /// The object that has this name now, whatever its uid.
    pub fn get(&self, object: &Handle) -> Result<Option<serde_json::Value>, Error> {
        self.run(async |connection| connection.read(object).await)
    }

    /// Runs requests to their end, or to `--timeout`.
    pub fn run<T>(
        &self,
        work: impl AsyncFnOnce(&Connection) -> Result<T, client::Error>,
    ) -> Result<T, Error> {
        self.block_on(async |connection| self.with_timeout(connection, work(connection)).await)?
    }

    async fn with_timeout<T>(
        &self,
        connection: &Connection,
        work: impl Future<Output = Result<T, client::Error>>,
    ) -> Result<T, Error> {
        let after = self.input.wait_timeout();
        let outcome = tokio::time::timeout(after, work).await;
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
