//! From a snapshot and what was observed outside it to a report. There is no I/O here.

mod actions;
mod cause;
mod findings;
mod host;
mod installation;
mod leftovers;
mod machine;
mod other_hosts;
mod platform;
mod rows;
mod subscription;
mod timeline;
mod unblock_risk;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::Report;
use unstuck_core::snapshot::{Clock, Needs, Request, Snapshot};

use self::cause::{Cause, Stage};
use self::installation::ObservedInstallation;
use crate::discovery::Installations;
use crate::fleet::{self, Fleet, Query};
use crate::kinds::host::BareMetalHost;
use crate::kinds::subscription::BmcEventSubscription;
use crate::kinds::workload::Deployment;
use crate::kinds::{cluster_api, openshift};
use crate::observations::{Observations, Observed};
use crate::report::{Body, Check, OPERATOR_LOG, Onset};

pub use self::leftovers::used_secrets;

pub struct Diagnosis {
    pub report: Report<Body>,

    /// The parts of the job that could not be done.
    pub failures: Vec<String>,
}

/// Fails with the lists that a diagnosis of a live cluster still needs.
pub fn needs(snapshot: &Snapshot, query: &Query) -> Result<(), Needs> {
    let inputs = fleet::inputs(snapshot);
    let fleet = Fleet::new(&inputs, query);
    inputs.is_available(&Request::list::<Deployment>(None));
    // The hosts and the operator decide what else is worth asking for.
    inputs.require_fetched()?;
    if snapshot.is_unserved(BareMetalHost::KIND) {
        return Ok(());
    }
    let installations = find_installations(&fleet);
    let observed = Observed::default();
    let observed_installations = observed_installations(&installations, |_| &observed);
    examine(&fleet, &installations, &observed_installations);
    if query.has_names() {
        fleet
            .hosts
            .iter()
            .for_each(|host| _ = timeline::build(&fleet, &observed_installations[0], host));
    }
    inputs.require_fetched()
}

pub fn find_installations(fleet: &Fleet) -> Installations {
    Installations::find(fleet.inputs, &fleet.namespaces().into_iter().chain(fleet.scope).collect())
}

pub fn diagnose(snapshot: &Snapshot, query: &Query, observations: &Observations) -> Diagnosis {
    let inputs = fleet::inputs(snapshot);
    let nothing = Observed::default();
    let mut fleet = Fleet::new(&inputs, query);
    // A log can end after the newest object of its dump.
    let logged = observations.0.values().filter_map(|observed| observed.log.as_ref()?.end).max();
    if fleet.clock.is_none_or(|clock| !clock.exact) {
        fleet.clock =
            fleet.clock.map(|clock| clock.now).max(logged).map(|now| Clock { now, exact: false });
    }
    let installations = find_installations(&fleet);
    let observed_installations =
        observed_installations(&installations, |key| observations.0.get(key).unwrap_or(&nothing));
    let (causes, checks, funnels) = examine(&fleet, &installations, &observed_installations);

    let installation_of =
        |namespace: &Name| &observed_installations[installations.serving(namespace)];
    let assess = |host: &BareMetalHost| {
        let node = installation_of(host.namespace()).node_of(host);
        unblock_risk::assess(host, node, unblock_risk::has_firmware_change(&fleet, host))
    };
    let unblock_risks = snapshot
        .all::<BareMetalHost>()
        .map(|host| (ObjectRef::to(&**host), assess(host)))
        .collect();

    let findings = causes
        .iter()
        .map(|cause| findings::finding(&query.kubectl, cause, &unblock_risks))
        .collect();
    let by_object = rows::CausesByObject::new(&causes);
    let body = Body {
        is_narrow: fleet.query.is_narrow(),
        time: fleet.clock.map(|clock| clock.now),
        ages_are_lower_bounds: fleet.clock.is_none_or(|clock| !clock.exact),
        checks,
        hosts: fleet
            .hosts
            .iter()
            .map(|host| by_object.host(&fleet, installation_of(host.namespace()), host))
            .collect(),
        subscriptions: fleet
            .subscriptions
            .iter()
            .map(|subscription| by_object.subscription(subscription))
            .collect(),
        machines: fleet.machines.iter().map(|it| by_object.machine(&fleet, it, &funnels)).collect(),
        onsets: causes
            .iter()
            .map(|cause| Onset {
                code: cause.code,
                object: cause.object.clone(),
                since: cause.since,
            })
            .collect(),
        log: rows::log(&fleet, &observed_installations, &causes),
    };
    Diagnosis { failures: failures(&fleet), report: Report::new(body, findings, inputs.gaps()) }
}

fn observed_installations<'a>(
    installations: &'a Installations,
    observed: impl Fn(&str) -> &'a Observed,
) -> Vec<ObservedInstallation<'a>> {
    installations
        .each()
        .map(|found| ObservedInstallation::new(found, observed(&Observations::key(found))))
        .collect()
}

fn examine(
    fleet: &Fleet,
    installations: &Installations,
    observed_installations: &[ObservedInstallation],
) -> (Vec<Cause>, Vec<Check>, machine::Funnels) {
    let mut causes = Vec::new();
    let mut checks = Vec::new();
    for (position, installation) in observed_installations.iter().enumerate() {
        let is_served = |namespace: &Name| installations.serving(namespace) == position;
        let hosts =
            fleet.hosts.iter().copied().filter(|host| is_served(host.namespace())).collect_vec();
        let subscriptions = fleet
            .subscriptions
            .iter()
            .copied()
            .filter(|it| is_served(&it.metadata.namespace))
            .collect_vec();
        if installations.is_in_question(position, fleet.namespaces()) {
            let (mut found, more) =
                examine_installation(fleet, installations, installation, &hosts, &subscriptions);
            other_hosts::add(fleet, installation, is_served, &mut found);
            platform::redirect(fleet, installation.found, &mut found);
            causes.extend(found);
            checks.extend(more);
        }
    }
    causes.extend(leftovers::examine(fleet));
    let funnels = machine::examine(fleet, &mut causes);
    (findings::merge(causes), checks, funnels)
}

fn examine_installation(
    fleet: &Fleet,
    installations: &Installations,
    installation: &ObservedInstallation,
    hosts: &[&Arc<BareMetalHost>],
    subscriptions: &[&Arc<BmcEventSubscription>],
) -> (Vec<Cause>, Vec<Check>) {
    let (shared, checks) =
        platform::examine(fleet, installations, installation, hosts, subscriptions);
    let observed = installation.observed;
    if !observed.log_gap.is_empty() {
        fleet.inputs.cannot_check(OPERATOR_LOG, &observed.log_gap);
    }
    let mut stopped = HashMap::new();
    let stops = |cause: &&Cause| cause.is_error() || cause.code.is_starting();
    for cause in shared.0.iter().filter(stops).sorted_by_key(|cause| cause.stage).rev() {
        stopped.extend(cause.holds.iter().map(|held| (held, cause)));
    }
    let mut by_host = HashMap::new();
    for host in hosts {
        let shared = stopped.get(&ObjectRef::to(&***host)).copied();
        by_host.insert(host.key(), host::examine(fleet, installation, host, shared));
    }
    let mut own = Vec::new();
    for subscription in subscriptions {
        let object = ObjectRef::to(&***subscription);
        let mut is_held = stopped.contains_key(&object);
        // It needs its host's node in Ironic, and a BMC that answers.
        let of_host =
            by_host.get_mut(&(&subscription.metadata.namespace, &subscription.spec.host_name));
        if !subscription.is_working() {
            for cause in of_host.into_iter().flat_map(|causes| &mut causes.0) {
                if cause.is_error()
                    && matches!(cause.stage, Stage::BmcDetails | Stage::Registration)
                {
                    cause.holds.push(object.clone());
                    is_held = true;
                }
            }
        }
        own.extend(subscription::examine(fleet, installation, subscription, is_held).0);
    }
    let of_hosts = hosts
        .iter()
        .filter_map(|host| by_host.remove(&host.key()))
        .flat_map(|causes| causes.0)
        .collect_vec();
    let blocked: HashSet<_> =
        of_hosts.iter().filter(|cause| cause.is_error()).flat_map(|cause| &cause.holds).collect();
    let capacity = host::capacity(fleet, installation, hosts, |host| blocked.contains(host));
    (shared.0.into_iter().chain(capacity).chain(of_hosts).chain(own).collect(), checks)
}

fn failures(fleet: &Fleet) -> Vec<String> {
    let snapshot = fleet.inputs.snapshot;
    let request = Request::list::<BareMetalHost>(fleet.scope);
    let gap = snapshot.gap(&request);
    if let Some(gap) = gap.as_ref()
        && snapshot.refused(&request)
    {
        return vec![format!(
            "cannot list the BareMetalHosts: {}; give -n for a namespace where you may",
            gap.reason
        )];
    }
    if gap.is_some()
        && snapshot.all::<BareMetalHost>().next().is_none()
        && fleet.subscriptions.is_empty()
    {
        return vec!["the dump has no BareMetalHosts; add the output of `kubectl get baremetalhosts -A -o yaml`".into()];
    }
    let place = fleet.scope.map_or("any namespace".into(), |scope| format!("namespace {scope}"));
    let missing =
        fleet.query.names.iter().filter(|name| fleet.hosts.iter().all(|host| host.name() != *name));
    let missing = missing.map(|name| {
        format!("there is no BareMetalHost {name} in {place}; run it with no name to list them")
    });
    let kinds = [cluster_api::Machine::KIND, openshift::Machine::KIND];
    let gaps = kinds.map(|kind| fleet.inputs.request(&Request::list_kind(kind, fleet.scope)));
    let unknown = fleet
        .query
        .machines
        .iter()
        .filter(|name| fleet.machines.iter().all(|it| it.metadata.name != **name));
    let unknown = unknown.map(|name| match gaps.iter().flatten().next() {
        Some(gap)
            if fleet.machines.is_empty()
                && kinds.iter().all(|it| snapshot.keys(*it).is_empty()) =>
        {
            format!("cannot list the Machines, to find {name}: {}", gap.reason)
        }
        _ => format!("there is no Machine {name} on bare metal in {place}"),
    });
    missing.chain(unknown).collect()
}
