//! The report's lists of hosts, subscriptions, Machines and logged causes.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;

use super::cause::Cause;
use super::host::retry;
use super::installation::{ObservedInstallation, logged};
use super::machine::Funnels;
use super::timeline;
use crate::fleet::Fleet;
use crate::kinds::host::BareMetalHost;
use crate::kinds::subscription::BmcEventSubscription;
use crate::machines::Machine;
use crate::report::{Code, HostRow, LogEntry, MachineRow, SubscriptionRow};

/// The newest of the log's causes that a report lists.
const MAX_LOGGED: usize = 200;

/// The causes of each host and subscription, in the order in which they will bite.
pub struct CausesByObject<'a>(HashMap<&'a ObjectRef, Vec<&'a Cause>>);

impl<'a> CausesByObject<'a> {
    pub fn new(causes: &'a [Cause]) -> Self {
        let in_order = causes.iter().sorted_by_key(|cause| cause.stage);
        Self(
            in_order
                .flat_map(|cause| cause.holds.iter().map(move |held| (held, cause)))
                .into_group_map(),
        )
    }

    /// The first error, and all the codes.
    fn causes(&self, object: &ObjectRef) -> (Option<&'a Cause>, Vec<Code>) {
        let causes = || self.0.get(object).into_iter().flatten().copied();
        (
            causes().find(|cause| cause.is_error()),
            causes().map(|cause| cause.code).unique().collect(),
        )
    }

    pub fn host(
        &self,
        fleet: &Fleet,
        installation: &ObservedInstallation,
        host: &BareMetalHost,
    ) -> HostRow {
        let (first, causes) = self.causes(&ObjectRef::to(host));
        HostRow {
            namespace: host.namespace().clone(),
            name: host.name().clone(),
            state: host.status.provisioning.state.clone(),
            blocked: first.is_some(),
            causes,
            consumer: host.spec.consumer_ref.as_ref().map(|it| ObjectRef {
                kind: it.kind.clone(),
                namespace: it.namespace.clone(),
                name: it.name.clone(),
            }),
            since: host.entered_state(),
            operational_status: host.status.operational_status.clone(),
            deleting: host.is_deleted(),
            next_retry: retry::estimate(host, first, fleet.clock.map(|clock| clock.now)),
            story: fleet.query.has_names().then(|| timeline::build(fleet, installation, host)),
        }
    }

    pub fn machine(&self, fleet: &Fleet, machine: &Machine, funnels: &Funnels) -> MachineRow {
        let object = machine.reference();
        let (first, causes) = self.causes(&object);
        MachineRow {
            funnel: funnels.get(&object).cloned(),
            resource: machine.qualified().kind,
            is_named: fleet.query.machines.contains(&object.name),
            namespace: object.namespace,
            name: object.name,
            phase: machine.phase.clone(),
            host: machine.host.as_ref().map(|(_, name)| name.clone()),
            node: Some(machine.node.clone()).filter(|it| !it.is_empty()),
            blocked: first.is_some(),
            causes,
        }
    }

    pub fn subscription(&self, subscription: &BmcEventSubscription) -> SubscriptionRow {
        let object = ObjectRef::to(subscription);
        let (first, causes) = self.causes(&object);
        let state = match subscription.is_working() {
            true => "active",
            false if subscription.metadata.is_terminating() => "deleting",
            false => "pending",
        };
        let host = subscription.spec.host_name.clone();
        SubscriptionRow {
            namespace: object.namespace,
            name: object.name,
            host,
            state,
            blocked: first.is_some(),
            causes,
        }
    }
}

/// A logged cause on which no finding rests has cleared, or is of no consequence.
pub fn log(
    fleet: &Fleet,
    observed_installations: &[ObservedInstallation],
    causes: &[Cause],
) -> Vec<LogEntry> {
    let hosts = fleet.hosts.iter().map(|host| ObjectRef::to(&***host));
    let asked: HashSet<_> =
        hosts.chain(fleet.subscriptions.iter().map(|it| ObjectRef::to(&***it))).collect();
    let facts: HashSet<_> = causes.iter().flat_map(|cause| &cause.evidence).collect();
    let traces = observed_installations
        .iter()
        .filter_map(|installation| installation.observed.log.as_ref())
        .flat_map(|log| log.all())
        .filter(|(_, trace)| !trace.topic.is_routine() || facts.contains(&logged(trace)));
    let traces = traces.filter_map(|(subject, trace)| {
        let kind = if subject.is_subscription { "BMCEventSubscription" } else { "BareMetalHost" };
        let object = ObjectRef {
            kind: kind.into(),
            namespace: subject.namespace.clone(),
            name: subject.name.clone(),
        };
        let object = Some(object).filter(|object| !object.name.is_empty());
        object.as_ref().is_none_or(|object| asked.contains(object)).then_some((object, trace))
    });
    let newest = traces.sorted_by_key(|(_, trace)| std::cmp::Reverse(trace.last)).take(MAX_LOGGED);
    let entry = |(object, trace): (_, &crate::log::Trace)| LogEntry {
        object,
        text: trace.text.clone(),
        first_seen: trace.first,
        last_seen: trace.last,
        count: trace.count,
        cleared: !facts.contains(&logged(trace)),
    };
    newest.map(entry).collect()
}
