//! The Machines that run on hosts, whether Cluster API's or OpenShift's, each followed to its host.

pub mod host_choice;

use std::collections::HashMap;

use jiff::Timestamp;
use unstuck_core::Name;
use unstuck_core::objects::{Condition, Meta, ObjectRef};
use unstuck_core::snapshot::Snapshot;

use crate::kinds::cluster_api::{self, Metal3Machine};
use crate::kinds::host::BareMetalHost;
use crate::kinds::machine::{Address, Annotations};
use crate::kinds::openshift;

#[derive(Clone, Copy)]
pub enum Provider<'s> {
    /// The Metal3Machine is `None` if it is missing, or could not be read.
    ClusterApi(&'s cluster_api::Machine, Option<&'s Metal3Machine>),
    OpenShift(&'s openshift::Machine),
}

pub struct Machine<'s> {
    pub provider: Provider<'s>,
    pub metadata: &'s Meta<Annotations>,
    pub phase: &'s Name,
    /// Empty until a Node has joined.
    pub node: &'s Name,
    pub addresses: &'s [Address],
    pub conditions: &'s [Condition],
    /// The namespace and name of the host that it was given.
    pub host: Option<(Name, Name)>,
}

impl<'s> Machine<'s> {
    /// All but those of other providers.
    pub fn all(snapshot: &'s Snapshot) -> Vec<Self> {
        let consumers = snapshot.all::<BareMetalHost>().filter_map(|host| {
            let consumer = host.spec.consumer_ref.as_ref()?;
            Some(((&*consumer.kind, &consumer.namespace, &consumer.name), &**host))
        });
        let consumers: HashMap<_, _> = consumers.collect();
        // The provider writes the host's consumerRef first, and its own annotation afterwards.
        let host_of = |(kind, namespace, name), metadata: Option<&Meta<Annotations>>| {
            let noted = metadata.and_then(|it| it.annotations.host.split_once('/'));
            let taken = consumers.get(&(kind, namespace, name));
            let taken = taken.map(|host| (host.namespace().clone(), host.name().clone()));
            noted.map(|(namespace, name)| (namespace.into(), name.into())).or(taken)
        };
        let upstream = snapshot
            .all::<cluster_api::Machine>()
            .filter(|it| it.spec.infrastructure_ref.kind == "Metal3Machine");
        let upstream = upstream.map(|machine| {
            let (metadata, status) = (&machine.metadata, &machine.status);
            let own = snapshot
                .get::<Metal3Machine>(&metadata.namespace, &machine.spec.infrastructure_ref.name)
                .map(|it| &**it);
            Self {
                provider: Provider::ClusterApi(machine, own),
                metadata,
                phase: &status.phase,
                node: &status.node_ref.name,
                addresses: &status.addresses,
                conditions: &status.conditions,
                host: host_of(
                    ("Metal3Machine", &metadata.namespace, &machine.spec.infrastructure_ref.name),
                    own.map(|it| &it.metadata),
                ),
            }
        });
        let is_bare_metal = |kind: &str| kind.is_empty() || kind.starts_with("BareMetal");
        let of_openshift = snapshot
            .all::<openshift::Machine>()
            .filter(|it| is_bare_metal(&it.spec.provider_spec.value.kind));
        let of_openshift = of_openshift.map(|machine| Self {
            provider: Provider::OpenShift(machine),
            metadata: &machine.metadata,
            phase: &machine.status.phase,
            node: &machine.status.node_ref.name,
            addresses: &machine.status.addresses,
            conditions: &machine.status.conditions,
            host: host_of(
                ("Machine", &machine.metadata.namespace, &machine.metadata.name),
                Some(&machine.metadata),
            ),
        });
        upstream.chain(of_openshift).collect()
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            kind: "Machine".into(),
            namespace: self.metadata.namespace.clone(),
            name: self.metadata.name.clone(),
        }
    }

    /// With the resource as the kind, since `machine` alone is ambiguous on OpenShift.
    pub fn qualified(&self) -> ObjectRef {
        match self.provider {
            Provider::ClusterApi(machine, _) => ObjectRef::qualified(machine),
            Provider::OpenShift(machine) => ObjectRef::qualified(machine),
        }
    }

    /// Whether it waits for a Node, or to be deleted.
    pub fn is_waiting(&self) -> bool {
        self.node.is_empty() || self.metadata.is_terminating()
    }

    /// Since its deletion, or else since the last thing that it waited for has come.
    pub fn waiting_since(&self) -> Option<Timestamp> {
        let of_provider = match self.provider {
            Provider::ClusterApi(_, Some(own)) => &own.status.conditions[..],
            _ => &[],
        };
        let met = self.conditions.iter().chain(of_provider).filter(|it| it.is_true());
        let last = met.filter_map(|it| it.last_transition_time).max();
        self.metadata.deletion.or(last.max(self.metadata.created))
    }

    /// Whether the host's `consumerRef` is to this Machine.
    pub fn consumes(&self, host: &BareMetalHost) -> bool {
        let name = match self.provider {
            Provider::ClusterApi(machine, _) => &machine.spec.infrastructure_ref.name,
            Provider::OpenShift(_) => &self.metadata.name,
        };
        host.spec.consumer_ref.as_ref().is_some_and(|it| it.name == *name)
    }

    /// Whether its provider has yet to choose a host for it.
    pub fn needs_host(&self) -> bool {
        self.host.is_none() && self.node.is_empty() && !self.metadata.is_terminating()
    }
}
