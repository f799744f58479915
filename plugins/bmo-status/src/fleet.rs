//! The hosts, subscriptions and Machines that were read, and those of them that the user asked about.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_core::Name;
use unstuck_core::inputs::{Inputs, Lookup, Options};
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::Object;
use unstuck_core::selector::Selector;
use unstuck_core::snapshot::{Clock, Request, Snapshot};

use crate::kinds::cluster_api::{self, Metal3Machine};
use crate::kinds::event::Event;
use crate::kinds::host::BareMetalHost;
use crate::kinds::openshift;
use crate::kinds::subscription::BmcEventSubscription;
use crate::machines::host_choice::Demand;
use crate::machines::{Machine, Provider};

/// What the user asked about.
#[derive(Default)]
pub struct Query {
    /// `None` is every namespace.
    pub namespace: Option<Name>,
    /// Where to look instead, for a user who may not list in every namespace.
    pub fallback: Option<Name>,
    /// Of hosts.
    pub names: Vec<Name>,
    pub machines: Vec<Name>,
    pub selector: Selector,
    pub kubectl: Kubectl,
}

impl Query {
    /// Whether it is about some hosts only, and so not about what belongs to no host.
    pub fn is_narrow(&self) -> bool {
        self.has_names() || !self.selector.is_empty()
    }

    pub fn has_names(&self) -> bool {
        !self.names.is_empty() || !self.machines.is_empty()
    }
}

pub struct Fleet<'a> {
    pub inputs: &'a Inputs<'a>,
    pub query: &'a Query,
    pub clock: Option<Clock>,
    /// The namespace that lists are for.
    pub scope: Option<&'a Name>,
    pub hosts: Vec<&'a Arc<BareMetalHost>>,
    pub subscriptions: Vec<&'a Arc<BmcEventSubscription>>,
    pub machines: Vec<Machine<'a>>,
    /// Every host that was read, by its boot MAC address, in lower case.
    pub by_mac: HashMap<String, Vec<&'a Arc<BareMetalHost>>>,
    /// By the namespace and name of what they are about.
    events: HashMap<(&'a Name, &'a Name), Vec<&'a Arc<Event>>>,
}

impl<'a> Fleet<'a> {
    pub fn new(inputs: &'a Inputs<'a>, query: &'a Query) -> Self {
        let snapshot = inputs.snapshot;
        let mut scope = query.namespace.as_ref();
        let wide = Request::list::<BareMetalHost>(scope);
        if !inputs.is_available(&wide)
            && scope.is_none()
            && snapshot.refused(&wide)
            && query.fallback.is_some()
        {
            scope = query.fallback.as_ref();
            inputs
                .require(&wide, &format!("only namespace {} was looked at", scope.iter().join("")));
        }
        let is_in_scope = |namespace: &Name| scope.is_none_or(|scope| scope == namespace);
        let is_named = |name: &Name| !query.has_names() || query.names.contains(name);
        let mut machines = Machine::all(snapshot);
        machines.retain(|machine| is_in_scope(&machine.metadata.namespace));
        let is_asked = |machine: &Machine| query.machines.contains(&machine.metadata.name);
        let of_machines = machines
            .iter()
            .filter(|it| is_asked(it))
            .filter_map(|it| host_in_question(it, snapshot))
            .collect_vec();
        let hosts = snapshot.all::<BareMetalHost>().filter(|host| {
            is_in_scope(host.namespace())
                && (is_named(host.name())
                    || of_machines.iter().any(|(namespace, name)| (namespace, name) == host.key()))
                && query.selector.matches(&host.metadata.labels)
        });
        let hosts = hosts.collect_vec();
        // A dump of one namespace is most likely all that there is, so only a bare gap is worth a line.
        let own = Request::list::<BareMetalHost>(scope);
        let is_covered =
            |it: &Machine| snapshot.covers(BareMetalHost::KIND, Some(&it.metadata.namespace));
        let has_none =
            hosts.is_empty() && !machines.iter().any(|it| is_asked(it) && is_covered(it));
        if !inputs.is_available(&own) && (has_none || snapshot.refused(&own)) {
            inputs.require(&own, "no host was checked");
        }
        let chosen: BTreeSet<_> = hosts.iter().map(|host| host.key()).collect();
        let subscriptions = snapshot.all::<BmcEventSubscription>().filter(|subscription| {
            let metadata = &subscription.metadata;
            let host = &subscription.spec.host_name;
            let by_itself = is_named(host) && query.selector.matches(&metadata.labels);
            is_in_scope(&metadata.namespace)
                && (by_itself || chosen.contains(&(&metadata.namespace, host)))
        });
        machines.retain(|machine| {
            let is_on_chosen = machine
                .host
                .as_ref()
                .is_some_and(|(namespace, name)| chosen.contains(&(namespace, name)));
            !query.is_narrow() || is_asked(machine) || is_on_chosen
        });
        let with_mac =
            snapshot.all::<BareMetalHost>().filter(|host| !host.spec.boot_mac.is_empty());
        let fleet = Self {
            inputs,
            query,
            clock: snapshot.clock,
            scope,
            subscriptions: subscriptions.collect(),
            events: snapshot.all::<Event>().into_group_map_by(|event| {
                (&event.metadata.namespace, &event.involved_object.name)
            }),
            by_mac: with_mac.into_group_map_by(|host| host.spec.boot_mac.to_lowercase()),
            hosts,
            machines,
        };
        fleet.optional::<BmcEventSubscription>(false, "none was checked");
        fleet.ask_for_machines::<cluster_api::Machine>("Metal3Machine");
        fleet.ask_for_machines::<openshift::Machine>("Machine");
        if fleet.machines.iter().any(|it| matches!(it.provider, Provider::ClusterApi(..)))
            || (query.is_narrow() && snapshot.count::<cluster_api::Machine>() > 0)
        {
            let is_unfollowed = |it: &Machine| matches!(it.provider, Provider::ClusterApi(_, None));
            let matters = fleet.machines.is_empty() || fleet.machines.iter().any(is_unfollowed);
            fleet.optional::<Metal3Machine>(matters, "Machines were not followed to their hosts");
        }
        fleet
    }

    /// A server also forbids a kind that it does not have, so that is a gap only with a sign of the provider.
    fn ask_for_machines<T: Object>(&self, consumer: &str) {
        let request = Request::list::<T>(self.scope);
        let is_consumed = |host: &&Arc<BareMetalHost>| {
            host.spec.consumer_ref.as_ref().is_some_and(|it| it.kind == consumer)
        };
        if !self.inputs.is_available(&request) && self.hosts.iter().any(is_consumed) {
            self.inputs.require_if_live(&request, "no Machine was checked");
        }
    }

    /// Asks for a kind that many fleets do without. That a dump lacks it is a gap only if it `matters`.
    pub fn optional<T: Object>(&self, matters: bool, consequence: &str) {
        let request = Request::list::<T>(self.scope);
        if !self.inputs.is_available(&request)
            && (matters || self.inputs.snapshot.refused(&request))
        {
            self.inputs.require(&request, consequence);
        }
    }

    /// The object of a kind that shares a host's name.
    pub fn same_name<T: Object>(
        &self,
        host: &BareMetalHost,
        matters: bool,
        consequence: &str,
    ) -> Lookup<'a, T> {
        let found = self.listed(self.scope, host.namespace(), host.name());
        if matches!(found, Lookup::Unknown) {
            self.optional::<T>(matters, consequence);
        }
        found
    }

    /// An object in scope of a kind that a Machine needs.
    pub fn needed<T: Object>(
        &self,
        namespace: &Name,
        name: &Name,
        consequence: &str,
    ) -> Lookup<'a, T> {
        let is_listed = self.scope.is_none_or(|scope| scope == namespace);
        let scope = if is_listed { self.scope } else { Some(namespace) };
        let found = self.listed(scope, namespace, name);
        if matches!(found, Lookup::Unknown) {
            self.inputs.require(&Request::list::<T>(scope), consequence);
        }
        found
    }

    /// One of the objects of a list, which may be `scope`'s or every namespace's.
    fn listed<T: Object>(
        &self,
        scope: Option<&Name>,
        namespace: &Name,
        name: &Name,
    ) -> Lookup<'a, T> {
        let snapshot = self.inputs.snapshot;
        let is_covered = self.inputs.is_available(&Request::list::<T>(scope))
            || snapshot.covers(T::KIND, Some(namespace));
        Lookup::new(snapshot.get(namespace, name), is_covered)
    }

    pub fn host(&self, namespace: &Name, name: &Name) -> Lookup<'a, BareMetalHost> {
        let is_listed = self.scope.is_none_or(|scope| scope == namespace);
        self.listed(if is_listed { self.scope } else { Some(namespace) }, namespace, name)
    }

    /// The Events about a host, and about the objects that share its name.
    pub fn events_of(&self, host: &'a BareMetalHost) -> impl Iterator<Item = &'a Arc<Event>> {
        self.events.get(&host.key()).into_iter().flatten().copied()
    }

    /// The namespaces of the hosts and subscriptions that were asked about.
    pub fn namespaces(&self) -> BTreeSet<&'a Name> {
        let of_subscriptions = self.subscriptions.iter().map(|it| &it.metadata.namespace);
        self.hosts.iter().map(|host| host.namespace()).chain(of_subscriptions).collect()
    }

    /// Whether at least this long has surely passed.
    pub fn has_lasted(&self, since: Option<Timestamp>, time: Duration) -> bool {
        self.clock.zip(since).is_some_and(|(clock, since)| clock.since(since) >= time)
    }

    pub fn kubectl(&self) -> &'a Kubectl {
        &self.query.kubectl
    }
}

/// The host that a Machine has, or that it waits for.
fn host_in_question(machine: &Machine, snapshot: &Snapshot) -> Option<(Name, Name)> {
    machine.host.clone().or_else(|| {
        let host =
            Demand::of(machine).filter(|_| machine.needs_host())?.choose(snapshot).awaited()?;
        Some((host.namespace().clone(), host.name().clone()))
    })
}

/// Metal3's kinds are optional, so one that the server does not have has no objects.
pub fn inputs(snapshot: &Snapshot) -> Inputs<'_> {
    Inputs::new(snapshot, Options { unserved_is_empty: true, ..Options::default() })
}

pub const fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

/// A time as evidence gives it, in whole seconds.
pub fn format_time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
