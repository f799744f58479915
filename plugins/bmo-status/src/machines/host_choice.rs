//! The tests by which a provider chooses a host for a Machine.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::selector::Selector;
use unstuck_core::snapshot::Snapshot;

use super::{Machine, Provider};
use crate::kinds::host::{BareMetalHost, State};
use crate::report::{FunnelStep, HostTest};

/// The provider puts it on a host that a MachineDeployment or a control plane is to get back.
pub const NODE_REUSE: &str = "infrastructure.cluster.x-k8s.io/node-reuse";

/// All that the choice depends on, so that Machines which are alike share one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Demand {
    pub namespace: Name,
    /// `Err` has the part that the provider cannot use.
    pub selector: Result<Selector, String>,
    /// The values of [`NODE_REUSE`] that are its own. OpenShift has no such thing.
    reuses: Option<Vec<String>>,
}

pub struct Choice<'s> {
    pub hosts: usize,
    /// Each test that removes a host.
    pub funnel: Vec<FunnelStep>,
    pub outcome: Outcome<'s>,
    /// The hosts that pass, or will once they are in order and with no other change.
    pub supply: Vec<&'s BareMetalHost>,
}

pub enum Outcome<'s> {
    Available(&'s BareMetalHost),
    /// The provider waits for this host, whatever else is available.
    Reused(&'s BareMetalHost),
    /// With the tests that it fails.
    NearestMiss(&'s BareMetalHost, Vec<HostTest>),
    NoHost,
}

impl Demand {
    /// `None` without the Metal3Machine.
    pub fn of(machine: &Machine) -> Option<Self> {
        let metadata = machine.metadata;
        let (selector, reuses) = match machine.provider {
            Provider::OpenShift(machine) => (&machine.spec.provider_spec.value.host_selector, None),
            Provider::ClusterApi(machine, own) if machine.is_of_control_plane() => {
                let owners =
                    metadata.owners.iter().filter(|it| it.api_version.starts_with("controlplane."));
                // Earlier releases wrote `kcp-`.
                let values = owners
                    .flat_map(|it| ["cp", "kcp"].map(|prefix| format!("{prefix}-{}", it.name)));
                (&own?.spec.host_selector, Some(values.collect()))
            }
            Provider::ClusterApi(_, own) => {
                let deployment = metadata.labels.get("cluster.x-k8s.io/deployment-name");
                (
                    &own?.spec.host_selector,
                    Some(Vec::from_iter(deployment.map(|name| format!("md-{name}")))),
                )
            }
        };
        Some(Self { namespace: metadata.namespace.clone(), selector: selector.selector(), reuses })
    }

    fn is_kept_for_it(&self, host: &BareMetalHost) -> bool {
        let label = host.metadata.labels.get(NODE_REUSE);
        self.reuses.iter().flatten().any(|own| label.is_some_and(|it| it == own))
    }

    fn failed_tests(&self, host: &BareMetalHost) -> Vec<HostTest> {
        use HostTest::*;
        let (is_upstream, is_kept) = (self.reuses.is_some(), self.is_kept_for_it(host));
        let labels = &host.metadata.labels;
        let tests = [
            (Namespace, *host.namespace() != self.namespace),
            (HostSelector, !self.selector.as_ref().is_ok_and(|it| it.matches(labels))),
            (ConsumerRef, host.spec.consumer_ref.is_some() && !is_kept),
            (NodeReuse, is_upstream && !is_kept && labels.get(NODE_REUSE).is_some()),
            (Deletion, host.is_deleted()),
            (Errors, !host.status.error_message.is_empty()),
            (Paused, is_upstream && host.is_paused()),
            (Unhealthy, is_upstream && host.unhealthy_mark().is_some()),
            (ExternallyProvisioned, !is_upstream && host.spec.externally_provisioned),
            (State, !is_kept && host.state() != self::State::Available),
        ];
        tests.into_iter().filter(|(_, fails)| *fails).map(|(test, _)| test).collect()
    }

    pub fn choose<'s>(&self, snapshot: &'s Snapshot) -> Choice<'s> {
        let hosts = snapshot
            .all::<BareMetalHost>()
            .map(|host| (&**host, self.failed_tests(host)))
            .collect_vec();
        let removed = hosts
            .iter()
            .filter_map(|(_, failed)| failed.first().copied())
            .sorted()
            .dedup_with_count();
        let mut left = hosts.len();
        let funnel = removed.map(|(removed, test)| {
            left -= removed;
            FunnelStep { test, removed, left }
        });
        let funnel = funnel.collect();
        let passing =
            || hosts.iter().filter(|(_, failed)| failed.is_empty()).map(|(host, _)| *host);
        let machines = Machine::all(snapshot).into_iter();
        let released: HashSet<_> =
            machines.filter(|it| it.metadata.is_terminating()).filter_map(|it| it.host).collect();
        let is_released = |host: &BareMetalHost| {
            released.contains(&(host.namespace().clone(), host.name().clone()))
                || (host.state() == State::Deprovisioning && !host.names_a_system())
        };
        let is_free = |host: &BareMetalHost| is_released(host) || is_unused(host);
        let will_pass = |host: &BareMetalHost, failed: &[HostTest]| {
            let passes_in_time = |test: &HostTest| match test {
                HostTest::Errors | HostTest::Paused | HostTest::State => true,
                HostTest::ConsumerRef => is_released(host),
                _ => false,
            };
            is_free(host) && failed.iter().all(passes_in_time)
        };
        // One that is free comes first, since no careful operator takes another's.
        let distance = |(host, failed): &&(&BareMetalHost, Vec<HostTest>)| {
            let has_consumer = host.spec.consumer_ref.is_some() && !is_released(host);
            let is_coming =
                will_pass(host, failed) && !host.status.has_failed() && !host.is_paused();
            let is_taken = !is_free(host) || host.is_deleted();
            (is_taken, has_consumer, !is_coming, failed.len(), Reverse(failed.first().copied()))
        };
        let supply = hosts.iter().filter(|(host, failed)| will_pass(host, failed));
        let supply = supply.map(|(host, _)| *host).collect();
        let outcome = if let Some(host) = passing().find(|host| host.state() != State::Available) {
            Outcome::Reused(host)
        } else if let Some(host) = passing().next() {
            Outcome::Available(host)
        } else {
            hosts.iter().min_by_key(distance).map_or(Outcome::NoHost, |(host, failed)| {
                Outcome::NearestMiss(host, failed.clone())
            })
        };
        Choice { hosts: hosts.len(), funnel, outcome, supply }
    }
}

/// Whether it is available, or gets there by itself.
fn is_unused(host: &BareMetalHost) -> bool {
    match host.state() {
        State::Available => true,
        State::New | State::Registering | State::Inspecting | State::Preparing => {
            !host.awaits_system() && !host.spec.externally_provisioned
        }
        _ => false,
    }
}

impl<'s> Choice<'s> {
    /// The host that it would get once that is in order, and for which nothing else has to change.
    pub fn awaited(&self) -> Option<&'s BareMetalHost> {
        let (Outcome::Reused(host) | Outcome::NearestMiss(host, _)) = self.outcome else {
            return None;
        };
        self.supply.iter().any(|it| it.key() == host.key()).then_some(host)
    }
}
