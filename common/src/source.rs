//! Where a snapshot comes from. An analysis cannot tell a cluster from a dump.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use itertools::Itertools;
use tokio::runtime::Runtime;

use crate::{
    Name,
    connection::{self, Connection, ConnectionFlags},
    dump::{self, DumpError},
    duration,
    flags::{InputFlags, ScopeFlags},
    output::Progress,
    snapshot::{Clock, Kind, Request, Snapshot},
};

/// The API server is often already busy when someone needs us.
const CONCURRENT_LISTS: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Connection(#[from] connection::Error),
    #[error(transparent)]
    Dump(#[from] DumpError),
    #[error("reading {cluster} took more than {}; raise --timeout", duration::human(*.after))]
    Timeout { cluster: String, after: Duration },
    #[error("cannot start the network runtime: {0}")]
    Runtime(#[source] std::io::Error),
}

pub struct Source {
    input: InputFlags,
    progress: Progress,
    live: Option<(Connection, Runtime)>,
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
            let user_agent = format!("kubectl-{plugin}/{} (unstuck)", env!("CARGO_PKG_VERSION"));
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            Some((
                Connection::open(connection, &user_agent, progress.clone())?,
                runtime.map_err(Error::Runtime)?,
            ))
        } else {
            None
        };
        Ok(Self { input: input.clone(), progress, live })
    }

    /// The namespace to look in, or `None` for all. A dump has no default namespace.
    pub fn namespace(&self, scope: &ScopeFlags) -> Option<Name> {
        let default = self.live.as_ref().map(|(connection, _)| connection.default_namespace());
        let given = scope.namespace.as_ref().filter(|namespace| !namespace.is_empty());
        given.or(default).filter(|_| !scope.all_namespaces).cloned()
    }

    /// Builds a snapshot. A dump yields all that it has of `kinds`. A cluster is asked for what
    /// `needs` requests, round after round, until `needs` requests nothing new.
    pub fn collect(
        &self,
        kinds: &[Kind],
        needs: impl Fn(&Snapshot) -> Vec<Request>,
    ) -> Result<Snapshot, Error> {
        let _spinner = self.progress.start();
        let mut snapshot = match &self.live {
            None => {
                dump::read(&self.input.from, kinds, self.input.assume_complete, &self.progress)?
            }
            Some((connection, runtime)) => {
                let after = self.input.timeout;
                let limit = if after.is_zero() { Duration::MAX } else { after };
                let bounded = runtime.block_on(async {
                    tokio::time::timeout(limit, fetch(connection, needs)).await
                });
                bounded.map_err(|_| Error::Timeout {
                    cluster: connection.name().to_owned(),
                    after,
                })??
            }
        };
        if let Some(now) = self.input.now {
            snapshot.clock = Some(Clock { now, exact: true });
        }
        Ok(snapshot)
    }

    /// Why the run must exit 1 although every read worked.
    pub fn complaint(&self) -> Option<String> {
        let (connection, _) = self.live.as_ref()?;
        connection
            .has_fatal_warnings()
            .then(|| "the server sent warnings, and --warnings-as-errors is set".to_owned())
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

async fn fetch(
    connection: &Connection,
    needs: impl Fn(&Snapshot) -> Vec<Request>,
) -> Result<Snapshot, Error> {
    let mut snapshot = Snapshot::default();
    snapshot.context = Some(connection.name().to_owned());
    snapshot.server_version = connection.version().await?;
    loop {
        let now = connection.server_time().unwrap_or_else(jiff::Timestamp::now);
        snapshot.clock = Some(Clock { now, exact: true });
        let wanted = needs(&snapshot)
            .into_iter()
            .filter(|request| snapshot.lacks(request))
            .unique()
            .collect_vec();
        if wanted.is_empty() {
            return Ok(snapshot);
        }
        let lists = stream::iter(wanted)
            .map(|request| async { (connection.list(&request).await, request) });
        let mut lists = lists.buffer_unordered(CONCURRENT_LISTS);
        while let Some((answer, request)) = lists.next().await {
            let answer = match answer {
                Ok(table) => Ok(table),
                Err(connection::Error::Status { code: 403, message, .. }) => Err(format!(
                    "forbidden: {}",
                    message.split_once(" is forbidden: ").map_or(&*message, |(_, why)| why)
                )),
                Err(error) if error.code() == Some(404) => {
                    Err("the server does not serve this kind".to_owned())
                }
                Err(error) => return Err(error.into()),
            };
            snapshot.answer(request, answer);
        }
    }
}
