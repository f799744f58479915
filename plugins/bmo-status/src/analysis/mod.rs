//! From a snapshot and what was observed outside it to a report. There is no I/O here.

mod actions;
mod bystanders;
mod cause;
mod findings;

mod host;
mod leftovers;
mod platform;
mod release;
mod rows;
mod site;
mod story;
mod subscription;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::Report;
use unstuck_core::snapshot::{Clock, Needs, Request, Snapshot};

use self::cause::{Cause, Stage};
use self::site::Site;
use crate::fleet::{self, Fleet, Query};
use crate::kinds::host::Host;
use crate::kinds::subscription::Subscription;
use crate::kinds::workload::Deployment;
use crate::layout::Layout;
use crate::observations::{Observed, Outside};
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
    if snapshot.is_unserved(Host::KIND) {
        return Ok(());
    }
    let (layout, observed) = (layout_of(&fleet), Observed::default());
    let sites = sites(&layout, |_| &observed);
    examine(&fleet, &layout, &sites);
    if !query.names.is_empty() {
        fleet.hosts.iter().for_each(|host| _ = story::of(&fleet, &sites[0], host));
    }
    inputs.require_fetched()
}

pub fn layout_of(fleet: &Fleet) -> Layout {
    Layout::find(fleet.inputs, &fleet.namespaces().into_iter().chain(fleet.scope).collect())
}

pub fn diagnose(snapshot: &Snapshot, query: &Query, outside: &Outside) -> Diagnosis {
    let (inputs, nothing) = (fleet::inputs(snapshot), Observed::default());
    let mut fleet = Fleet::new(&inputs, query);
    // A log can end after the newest object of its dump.
    let logged = outside.0.values().filter_map(|observed| observed.log.as_ref()?.end).max();
    if fleet.clock.is_none_or(|clock| !clock.exact) {
        fleet.clock =
            fleet.clock.map(|clock| clock.now).max(logged).map(|now| Clock { now, exact: false });
    }
    let layout = layout_of(&fleet);
    let sites = sites(&layout, |key| outside.0.get(key).unwrap_or(&nothing));
    let (causes, checks) = examine(&fleet, &layout, &sites);

    let site_of = |namespace: &Name| &sites[layout.serving(namespace)];
    let release = |host: &Host| release::of(host, site_of(host.namespace()).node_of(host));
    let releases =
        snapshot.all::<Host>().map(|host| (ObjectRef::to(&**host), release(host))).collect();

    let findings =
        causes.iter().map(|cause| findings::finding(&query.kubectl, cause, &releases)).collect();
    let by_held = rows::ByHeld::new(&causes);
    let body = Body {
        time: fleet.clock.map(|clock| clock.now),
        ages_are_lower_bounds: fleet.clock.is_none_or(|clock| !clock.exact),
        checks,
        hosts: fleet
            .hosts
            .iter()
            .map(|host| by_held.host(&fleet, site_of(host.namespace()), host))
            .collect(),
        subscriptions: fleet
            .subscriptions
            .iter()
            .map(|subscription| by_held.subscription(subscription))
            .collect(),
        onsets: causes
            .iter()
            .map(|cause| Onset {
                code: cause.code,
                object: cause.object.clone(),
                since: cause.since,
            })
            .collect(),
        log: rows::log(&fleet, &sites, &causes),
    };
    Diagnosis { failures: failures(&fleet), report: Report::new(body, findings, inputs.gaps()) }
}

fn sites<'a>(layout: &'a Layout, observed: impl Fn(&str) -> &'a Observed) -> Vec<Site<'a>> {
    layout.each().map(|found| Site::new(found, observed(&Outside::key(found)))).collect()
}

fn examine(fleet: &Fleet, layout: &Layout, sites: &[Site]) -> (Vec<Cause>, Vec<Check>) {
    let (mut causes, mut checks) = (Vec::new(), Vec::new());
    for (position, site) in sites.iter().enumerate() {
        let is_served = |namespace: &Name| layout.serving(namespace) == position;
        let hosts =
            fleet.hosts.iter().copied().filter(|host| is_served(host.namespace())).collect_vec();
        let subscriptions = fleet
            .subscriptions
            .iter()
            .copied()
            .filter(|it| is_served(&it.metadata.namespace))
            .collect_vec();
        if layout.is_in_question(position, fleet.namespaces()) {
            let (mut found, more) = examine_site(fleet, layout, site, &hosts, &subscriptions);
            bystanders::add(fleet, site, is_served, &mut found);
            causes.extend(found);
            checks.extend(more);
        }
    }
    causes.extend(leftovers::examine(fleet));
    (findings::merge(causes), checks)
}

fn examine_site(
    fleet: &Fleet,
    layout: &Layout,
    site: &Site,
    hosts: &[&Arc<Host>],
    subscriptions: &[&Arc<Subscription>],
) -> (Vec<Cause>, Vec<Check>) {
    let (shared, checks) = platform::examine(fleet, layout, site, hosts, subscriptions);
    let observed = site.observed;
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
        by_host.insert(host.key(), host::examine(fleet, site, host, shared));
    }
    let mut own = Vec::new();
    for subscription in subscriptions {
        let object = ObjectRef::to(&***subscription);
        let mut is_held = stopped.contains_key(&object);
        // It needs its host's node in Ironic, and a BMC that answers.
        let of_host =
            by_host.get_mut(&(&subscription.metadata.namespace, &subscription.spec.host_name));
        for cause in of_host
            .into_iter()
            .flat_map(|causes| &mut causes.0)
            .filter(|_| !subscription.is_working())
        {
            if cause.is_error() && matches!(cause.stage, Stage::BmcDetails | Stage::Registration) {
                cause.holds.push(object.clone());
                is_held = true;
            }
        }
        own.extend(subscription::examine(fleet, site, subscription, is_held).0);
    }
    let of_hosts = hosts
        .iter()
        .filter_map(|host| by_host.remove(&host.key()))
        .flat_map(|causes| causes.0)
        .collect_vec();
    let blocked: HashSet<_> =
        of_hosts.iter().filter(|cause| cause.is_error()).flat_map(|cause| &cause.holds).collect();
    let capacity = host::capacity(fleet, site, hosts, |host| blocked.contains(host));
    (shared.0.into_iter().chain(capacity).chain(of_hosts).chain(own).collect(), checks)
}

fn failures(fleet: &Fleet) -> Vec<String> {
    let (snapshot, request) = (fleet.inputs.snapshot, Request::list::<Host>(fleet.scope));
    let gap = snapshot.gap(&request);
    if let Some(gap) = gap.as_ref().filter(|_| snapshot.refused(&request)) {
        return vec![format!(
            "cannot list the BareMetalHosts: {}; give -n for a namespace where you may",
            gap.reason
        )];
    }
    if gap.is_some() && snapshot.all::<Host>().next().is_none() && fleet.subscriptions.is_empty() {
        return vec!["the dump has no BareMetalHosts; add the output of `kubectl get baremetalhosts -A -o yaml`".into()];
    }
    let place = fleet.scope.map_or("any namespace".into(), |scope| format!("namespace {scope}"));
    let missing =
        fleet.query.names.iter().filter(|name| fleet.hosts.iter().all(|host| host.name() != *name));
    missing
        .map(|name| {
            format!("there is no BareMetalHost {name} in {place}; run it with no name to list them")
        })
        .collect()
}
