//! Looks at Ironic and at the logs of a live cluster, once or again and again.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use tokio::time::timeout;
use unstuck_client as client;
use unstuck_client::Connection;
use unstuck_core::objects::{Handle, Object};
use unstuck_core::{Name, duration};

use super::node_errors::{self, NodeErrorReader};
use crate::credentials::{Credentials, SecretStore, StoredValues};
use crate::discovery::{App, Endpoint, Installation, Installations, Stored, Target};
use crate::fleet::{Fleet, format_time};
use crate::ironic::{self, Probe, ProbeOptions};
use crate::kinds::pod::Pod;
use crate::kinds::secret::{Contents, Secret};
use crate::log::Digest;
use crate::log::ironic::is_error_line;
use crate::observations::{Observations, Observed};
use crate::sanitize::sanitize;

/// For each request to Ironic, and for a log to begin.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// For all of one log, which the kubelet keeps to about 10 MB.
const LOG_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_PODS: usize = 3;

pub struct Observer<'a> {
    url: Option<&'a Endpoint>,
    probes: bool,
    reads_logs: bool,
    /// From `--timeout`.
    limit: Duration,
    readers: HashMap<String, (Logins, LogReader, NodeErrorReader)>,
}

impl<'a> Observer<'a> {
    pub fn new(url: Option<&'a Endpoint>, probes: bool, reads_logs: bool, limit: Duration) -> Self {
        Self { url, probes, reads_logs, limit, readers: HashMap::new() }
    }

    pub async fn observe(
        &mut self,
        connection: &Connection,
        fleet: &Fleet<'_>,
        installations: &Installations,
    ) -> Observations {
        let mut observations = Observations::default();
        for (position, found) in installations.each().enumerate() {
            if installations.is_in_question(position, fleet.namespaces()) {
                observations
                    .0
                    .insert(Observations::key(found), self.one(connection, fleet, found).await);
            }
        }
        observations
    }

    async fn one(
        &mut self,
        connection: &Connection,
        fleet: &Fleet<'_>,
        found: Option<&Installation>,
    ) -> Observed {
        let (logins, reader, node_errors) =
            self.readers.entry(Observations::key(found)).or_default();
        // A silent Ironic or kubelet must leave time for the report.
        let nowhere = Target::default();
        let limit = REQUEST_TIMEOUT.min(self.limit / 4);
        let for_log = LOG_TIMEOUT.min(self.limit / 2);
        let target = found.map_or(&nowhere, |found| &found.ironic);
        let asking = async {
            logins.refresh(connection, fleet, target).await;
            let probe_options = probe_options(fleet, found);
            let probe = match self.probes {
                true => {
                    ironic::probe(
                        connection,
                        self.url,
                        (target, &logins.store),
                        &probe_options,
                        limit,
                    )
                    .await
                }
                false => Probe::not_tried("--no-probe was given"),
            };
            let is_troubled = |app: &&App| {
                !probe.is_ready()
                    && (probe.route.is_some() || !app.pods.iter().any(|pod| pod.is_ready()))
            };
            let says = match target.app.as_ref().filter(is_troubled) {
                Some(app) => timeout(limit / 2, ironic_says(connection, app)).await.ok().flatten(),
                None => None,
            };
            (probe, says.unwrap_or_default())
        };
        let reading = async {
            match found {
                Some(found) if self.reads_logs => {
                    reader.read(connection, &found.operator, [limit, for_log]).await
                }
                _ => "the operator could not be identified; give --operator-log".into(),
            }
        };
        let ((probe, ironic_says), log_gap) = tokio::join!(asking, reading);
        if let Some(app) = &target.app {
            let failures = node_errors::unexplained(fleet, &probe, reader.digest.as_ref());
            // The finding says so if no reason was found.
            let _ = timeout(limit, node_errors.read(connection, app, failures)).await;
        }
        Observed {
            node_errors: node_errors.errors.clone(),
            probe,
            credentials: logins.credentials.clone(),
            log: reader.digest.clone(),
            log_gap,
            ironic_says,
        }
    }
}

fn probe_options(fleet: &Fleet, found: Option<&Installation>) -> ProbeOptions {
    let named = if fleet.query.has_names() { &fleet.hosts[..] } else { &[] };
    let names = named.iter().flat_map(|host| {
        [host.status.provisioning.id.clone(), format!("{}~{}", host.namespace(), host.name())]
    });
    ProbeOptions {
        named: names.filter(|name| !name.is_empty()).collect(),
        ports: fleet.hosts.iter().any(|host| {
            host.status.provisioning.id.is_empty()
                && !host.spec.boot_mac.is_empty()
                && !host.is_detached()
        }),
        baseline: found.map_or(81, Installation::baseline),
    }
}

/// The operator's Secrets, which are read again only when they change.
#[derive(Default)]
struct Logins {
    versions: Option<Vec<(Stored, Option<Name>)>>,
    store: SecretStore,
    credentials: Credentials,
}

impl Logins {
    async fn refresh(&mut self, connection: &Connection, fleet: &Fleet<'_>, target: &Target) {
        let version = |stored: &Stored| {
            let secret = fleet.inputs.snapshot.get::<Secret>(&stored.namespace, &stored.name);
            if stored.kind == Secret::KIND {
                secret.map(|secret| secret.metadata.resource_version.clone())
            } else {
                None
            }
        };
        let versions =
            target.sources().map(|stored| (stored.clone(), version(stored))).collect_vec();
        if self.versions.as_ref() == Some(&versions)
            && versions.iter().all(|(_, version)| version.is_some())
        {
            return;
        }
        self.store = SecretStore::default();
        for stored in target.sources().unique_by(|stored| stored.object()) {
            self.store.0.insert(stored.object(), fetch(connection, stored).await);
        }
        let is_whole = self.store.0.values().all(|held| matches!(held, StoredValues::Contents(_)));
        self.versions = is_whole.then_some(versions);
        self.credentials = Credentials::check(target, &self.store);
    }
}

async fn fetch(connection: &Connection, stored: &Stored) -> StoredValues {
    let json =
        match connection.read(&Handle::planned(stored.kind, &stored.namespace, &stored.name)).await
        {
            Ok(Some(object)) => object.to_string(),
            Ok(None) => return StoredValues::Missing,
            Err(error) => return StoredValues::Unknown(reason(&error)),
        };
    let contents = if stored.kind == Secret::KIND {
        Contents::of_secret(&json, |_| true)
    } else {
        Contents::of_config_map(&json)
    };
    contents.map_or_else(
        |error| StoredValues::Unknown(error.to_string()),
        |contents| StoredValues::Contents(Arc::new(contents)),
    )
}

fn reason(error: &client::Error) -> String {
    match error {
        _ if let Some(why) = error.forbidden() => why,
        client::Error::Status { message, .. } => sanitize(message),
        other => other.to_string(),
    }
}

/// Reads each pod's log once in full, and from then on only what is new.
#[derive(Default)]
struct LogReader {
    digest: Option<Digest>,
    /// The time of the last line that was taken in, by the pod's uid.
    cursors: HashMap<Name, Option<Timestamp>>,
}

impl LogReader {
    /// Gives the reason for any part that it could not read.
    async fn read(
        &mut self,
        connection: &Connection,
        operator: &App,
        limit: [Duration; 2],
    ) -> String {
        let name = &operator.container.name;
        let has_run = |pod: &&Arc<Pod>| {
            pod.is_running()
                || pod
                    .container(name)
                    .is_some_and(|it| it.restart_count > 0 || it.state.terminated.is_some())
        };
        let pods = operator.pods.iter().filter(has_run).take(MAX_PODS).collect_vec();
        self.cursors.retain(|uid, _| pods.iter().any(|pod| pod.metadata.uid == *uid));
        let mut gap =
            pods.is_empty().then(|| format!("{} has no pod that has run", operator.reference));
        let now = connection.server_time();
        for pod in pods {
            let cursor = self.cursors.get(&pod.metadata.uid).copied();
            if cursor.is_none()
                && pod.container(name).is_some_and(|container| container.restart_count > 0)
            {
                // The kubelet may have removed it, and that is no gap.
                let _ = self
                    .stream(connection, (pod, name), &[("previous", "true".into())], None, limit)
                    .await;
            }
            let since =
                Vec::from_iter(cursor.flatten().map(|time| ("sinceTime", format_time(time))));
            let mut newest = cursor.flatten();
            let read = self.stream(connection, (pod, name), &since, Some(&mut newest), limit).await;
            self.cursors.insert(pod.metadata.uid.clone(), newest);
            gap = gap.or(read.err());
        }
        if let Some(digest) = self.digest.as_mut()
            && gap.is_none()
        {
            digest.end = digest.end.max(Some(now));
        }
        let is_overfull = self.digest.as_ref().is_some_and(|digest| digest.is_overfull);
        gap.or(is_overfull.then(|| "it names too many objects, and some were left out".into()))
            .unwrap_or_default()
    }

    async fn stream(
        &mut self,
        connection: &Connection,
        (pod, container): (&Pod, &str),
        options: &[(&str, String)],
        mut newest: Option<&mut Option<Timestamp>>,
        [to_begin, to_end]: [Duration; 2],
    ) -> Result<(), String> {
        let handle = Handle::new(Pod::KIND, &pod.metadata);
        let after = newest.as_deref().copied().flatten();
        let has_begun = std::cell::Cell::new(false);
        let digest = &mut self.digest;
        let reading = connection.raw_logs(&handle, container, options, |line| {
            has_begun.set(true);
            let time = digest.get_or_insert_default().add(line, after);
            if let Some(newest) = &mut newest {
                **newest = time.max(**newest);
            }
            ControlFlow::Continue(())
        });
        let giving_up = async {
            tokio::time::sleep(to_begin).await;
            if !has_begun.get() {
                return to_begin;
            }
            tokio::time::sleep(to_end.saturating_sub(to_begin)).await;
            to_end
        };
        tokio::select! {
            read = reading => read.map_err(|error| reason(&error))?,
            waited = giving_up => return Err(format!("that of {} did not arrive within {}", handle.reference(), duration::human(waited))),
        }
        self.digest.get_or_insert_default();
        Ok(())
    }
}

async fn ironic_says(connection: &Connection, app: &App) -> Option<String> {
    let pod = app.pods.first()?;
    let container = app.container_to_read(pod);
    let handle = Handle::new(Pod::KIND, &pod.metadata);
    let mut last = None;
    let options = [("tailLines", "100".to_owned())];
    let read = connection.raw_logs(&handle, container, &options, |line| {
        last = Some(String::from_utf8_lossy(line))
            .filter(|line| is_error_line(line))
            .map(|line| sanitize(&line))
            .or(last.take());
        ControlFlow::Continue(())
    });
    read.await.ok().and(last)
}
