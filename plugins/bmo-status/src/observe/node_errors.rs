//! Reads Ironic's log for the nodes that have failed and do not say why.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use jiff::Timestamp;
use unstuck_client::Connection;
use unstuck_core::objects::{Handle, Object};

use crate::discovery::App;
use crate::fleet::Fleet;
use crate::ironic::Probe;
use crate::kinds::pod::Pod;
use crate::log::ironic::NodeErrors;
use crate::log::node_states::is_failed;
use crate::log::{Digest, Subject};

/// Ironic logs the reason just after it stores the state, so a first look can be too early.
const LOOKS: usize = 2;

/// Each node's UUID, with a time that changes when it fails again.
type Failures = BTreeMap<String, Option<Timestamp>>;

/// A watch reads the log again only after another failure.
#[derive(Default)]
pub(super) struct NodeErrorReader {
    failures: Failures,
    looks: usize,
    pub errors: NodeErrors,
}

impl NodeErrorReader {
    pub async fn read(&mut self, connection: &Connection, app: &App, failures: Failures) {
        if failures != self.failures {
            *self = Self { failures, ..Self::default() };
        }
        let Some(pod) = app.pods.first() else { return };
        if self.failures.is_empty() || self.looks >= LOOKS {
            return;
        }
        self.looks += 1;
        let mut errors = NodeErrors::default();
        let handle = Handle::new(Pod::KIND, &pod.metadata);
        let read = connection.raw_logs(&handle, &app.container.name, &[], |line| {
            errors.add(&String::from_utf8_lossy(line));
            ControlFlow::Continue(())
        });
        if read.await.is_ok() {
            errors.0.retain(|uuid, _| self.failures.contains_key(uuid));
            self.errors = errors;
        }
    }
}

pub(super) fn unexplained(fleet: &Fleet, probe: &Probe, log: Option<&Digest>) -> Failures {
    if let Some(nodes) = &probe.nodes {
        let silent =
            nodes.iter().filter(|it| is_failed(&it.provision_state) && it.last_error.is_empty());
        return silent.map(|it| (it.uuid.clone(), it.provision_updated_at)).collect();
    }
    let failed = fleet.hosts.iter().filter_map(|host| {
        let states = log?.node(&Subject::host(host.namespace(), host.name()))?;
        let since = states.failure.as_ref().map(|it| it.since);
        is_failed(&states.state).then(|| (host.status.provisioning.id.clone(), since))
    });
    failed.collect()
}
