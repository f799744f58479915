//! Reaches the host and the members, all at once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures_util::future::join_all;
use itertools::Itertools;
use unstuck_cli::exit::Fallible;
use unstuck_cli::source::Source;
use unstuck_client as client;
use unstuck_client::{Connection, ConnectionFlags};
use unstuck_core::Name;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::snapshot::{Needs, Snapshot};
use unstuck_dump::saved::Origin;

use crate::cli::Cli;
use crate::hint::Hints;
use crate::model::view::{Member, Unreached};
use crate::recording::Recording;

pub struct Clusters<'c> {
    cli: &'c Cli,
    /// Each cluster that was given a context.
    pub mapped: Vec<(Name, String)>,
    pub source: &'c Source,
    pub recording: Recording<'c>,
    host: RefCell<Option<Rc<Connection>>>,
    connections: RefCell<HashMap<Name, Rc<Connection>>>,
}

impl<'c> Clusters<'c> {
    pub fn new(source: &'c Source, cli: &'c Cli, mapped: Vec<(Name, String)>) -> Fallible<Self> {
        let recording = Recording::new(source)?;
        Ok(Self {
            cli,
            mapped,
            source,
            recording,
            host: RefCell::default(),
            connections: RefCell::default(),
        })
    }

    fn connect(&self, flags: &ConnectionFlags) -> Result<Connection, client::Error> {
        let mut connection = self.source.connect(flags)?;
        if let Some(tap) =
            self.source.tap(&format!("{} {}", connection.name(), connection.server()))
        {
            connection.tap(tap);
        }
        Ok(connection)
    }

    /// With `--save`, writes what has been read.
    pub fn save(&self, namespace: Option<&Name>) -> Fallible<()> {
        self.recording.save(Origin {
            namespace: namespace.cloned(),
            kubectl_flags: self.hints().0.flags,
            question: None,
        })
    }

    /// The cluster that kubectl's own flags pick.
    pub fn host(&self) -> Result<Rc<Connection>, client::Error> {
        if let Some(host) = self.host.borrow().clone() {
            return Ok(host);
        }
        let host = Rc::new(self.connect(&self.cli.connection)?);
        Ok(self.host.borrow_mut().insert(host).clone())
    }

    /// Makes the host one of the members.
    pub fn adopt_host(&self, cluster: &Name) -> Result<(), client::Error> {
        self.connections.borrow_mut().insert(cluster.clone(), self.host()?);
        Ok(())
    }

    /// Of a member that has been read.
    pub fn connection(&self, cluster: &Name) -> Option<Rc<Connection>> {
        self.connections.borrow().get(cluster).cloned()
    }

    /// Flags that pick a server or credentials hold for the host alone, so a member's context is then
    /// never guessed.
    pub fn lacks_context(&self, cluster: &Name) -> bool {
        self.source.is_live()
            && self.cli.connection.picks_target()
            && self.connection(cluster).is_none()
            && !self.mapped.iter().any(|(name, _)| name == cluster)
    }

    /// By `--member`, else by the context of its name, else by the context that is on record.
    pub fn open(&self, cluster: &Name, recorded: &str) -> Result<Rc<Connection>, Unreached> {
        if let Some(connection) = self.connection(cluster) {
            return Ok(connection);
        }
        if self.lacks_context(cluster) {
            return Err(Unreached {
                why: format!(
                    "with a flag that picks the host, it needs --member {cluster}=CONTEXT"
                ),
                is_unknown: false,
            });
        }
        let open = |context: &str| self.connect(&self.cli.connection.for_context(context));
        let given =
            self.mapped.iter().rev().find(|(name, _)| name == cluster).map(|(_, context)| context);
        let opened = match given {
            Some(context) => open(context),
            None => open(cluster).or_else(|error| {
                if recorded.is_empty() { Err(error) } else { open(recorded).map_err(|_| error) }
            }),
        };
        let connection = Rc::new(opened.map_err(|error| Unreached {
            why: error.to_string(),
            is_unknown: given.is_none() && matches!(error, client::Error::NoContext(_)),
        })?);
        self.connections.borrow_mut().insert(cluster.clone(), connection.clone());
        Ok(connection)
    }

    pub async fn fetch(
        &self,
        connection: &Connection,
        needs: impl Fn(&Snapshot) -> Result<(), Needs>,
    ) -> Result<Snapshot, String> {
        self.source.fetch(connection, needs).await.map_err(|error| error.to_string())
    }

    /// Reads clusters, each given with its context on record.
    pub async fn read(
        &self,
        clusters: impl IntoIterator<Item = (Name, String)>,
        needs: impl Fn(&Snapshot) -> Result<(), Needs>,
    ) -> Vec<Member> {
        let needs = &needs;
        let each = clusters.into_iter().map(|(cluster, recorded)| async move {
            match self.open(&cluster, &recorded) {
                Ok(connection) => {
                    let seen = self
                        .fetch(&connection, needs)
                        .await
                        .map_err(|why| Unreached { why, is_unknown: false });
                    Member {
                        cluster,
                        context: connection.name().into(),
                        server: connection.server().into(),
                        seen,
                    }
                }
                Err(unreached) => Member {
                    cluster,
                    context: recorded,
                    server: String::new(),
                    seen: Err(unreached),
                },
            }
        });
        join_all(each).await
    }

    /// Why the run must exit 1 although every request worked.
    pub fn warnings_error(&self) -> Option<String> {
        let has_warned = self
            .connections
            .borrow()
            .values()
            .chain(self.host.borrow().iter())
            .any(|connection| connection.has_fatal_warnings());
        has_warned.then(|| "a server sent warnings, and --warnings-as-errors is set".into())
    }

    pub fn hints(&self) -> Hints {
        if let Some(replay) = self.source.replay() {
            return Hints(Kubectl { flags: replay.origin().kubectl_flags.clone() });
        }
        let flags = &self.cli.connection;
        let of_host = match self.host.borrow().as_ref() {
            Some(host) if flags.picks_target() => host.kubectl_flags(),
            _ => flags.kubeconfig.iter().map(|file| format!("--kubeconfig={file}")).collect(),
        };
        // Where the host is no member, it has no record of the build, and a member has to be named.
        let connections = self.connections.borrow();
        let host = self.host.borrow();
        let is_member = host.as_ref().is_some_and(|host| {
            connections.values().any(|connection| connection.server() == host.server())
        });
        let first = if !is_member && self.mapped.is_empty() {
            connections
                .iter()
                .map(|(cluster, connection)| (cluster.clone(), connection.name().to_owned()))
                .min()
        } else {
            None
        };
        let members = self
            .mapped
            .iter()
            .cloned()
            .chain(first)
            .map(|(cluster, context)| format!("--member={cluster}={context}"));
        // Without its instance, a cluster that has no Robot shows no stray.
        let instances = self.cli.instance.iter().map(|(cluster, name)| match cluster {
            Some(cluster) => format!("--instance={cluster}={name}"),
            None => format!("--instance={name}"),
        });
        Hints(Kubectl { flags: of_host.into_iter().chain(members).chain(instances).collect_vec() })
    }
}
