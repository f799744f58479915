//! ResourceBindings and ClusterResourceBindings, which share one spec and status.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use unstuck_core::Name;
use unstuck_core::objects::{
    Condition, DecodeContext, DecodeError, Handle, Ignored, Kind, Meta, Object, ObjectRef,
    ResourceList, fields, from_json,
};

use unstuck_core::snapshot::{Request, Snapshot};

use super::policy::Policy;

/// Replicas by cluster. An object that has no replicas has 0 in each of its clusters.
pub type Placement = BTreeMap<Name, u32>;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub metadata: Meta<PolicyAnnotations>,
    pub spec: BindingSpec,
    pub status: BindingStatus,
    /// Whether `--direct` set its trigger, by the server's record of who wrote what.
    #[serde(skip)]
    pub has_our_trigger: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PolicyAnnotations {
    #[serde(rename = "propagationpolicy.karmada.io/name")]
    policy: Name,
    #[serde(rename = "clusterpropagationpolicy.karmada.io/name")]
    cluster_policy: Name,
}

const POLICY_LABELS: [&str; 3] = [
    "propagationpolicy.karmada.io/permanent-id",
    "clusterpropagationpolicy.karmada.io/permanent-id",
    "binding.karmada.io/managed-by",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Managed {
    managed_fields: Vec<Manager>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Manager {
    manager: Name,
    subresource: Name,
}

/// The trigger is the only field of a binding's spec that we write.
fn is_written_by_us(json: &str) -> bool {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Head {
        metadata: Managed,
    }
    let is_ours =
        |entry: &Manager| entry.manager == Handle::FIELD_MANAGER && entry.subresource.is_empty();
    json.contains(Handle::FIELD_MANAGER)
        && from_json(json).is_ok_and(|head: Head| head.metadata.managed_fields.iter().any(is_ours))
}

macro_rules! bindings {
    ($($name:ident = $kind:expr;)*) => {$(
        pub struct $name(Binding);

        impl Object for $name {
            const KIND: Kind = $kind;
            const FIELDS: fields::Filter = fields::read_by::<Binding>;

            fn decode(json: &str, context: &mut DecodeContext) -> Result<Self, DecodeError> {
                let mut binding: Binding = from_json(json)?;
                binding.metadata.apply_defaults(&Self::KIND, context)?;
                binding.has_our_trigger =
                    binding.spec.reschedule_triggered_at.is_some() && is_written_by_us(json);
                Ok(Self(binding))
            }

            fn key(&self) -> (&Name, &Name) {
                (&self.0.metadata.namespace, &self.0.metadata.name)
            }

            fn last_event(&self) -> Option<Timestamp> {
                self.0.status.last_scheduled_time
            }
        }
    )*};
}

bindings! {
    ResourceBinding = Kind::custom::<Self>("work.karmada.io", "v1alpha2", "ResourceBinding", "resourcebindings");
    ClusterResourceBinding = Kind::custom::<Self>("work.karmada.io", "v1alpha2", "ClusterResourceBinding", "clusterresourcebindings").cluster_scoped();
}

impl Binding {
    pub fn all(snapshot: &Snapshot) -> impl Iterator<Item = &Self> {
        snapshot
            .all::<ResourceBinding>()
            .map(|binding| &binding.0)
            .chain(snapshot.all::<ClusterResourceBinding>().map(|binding| &binding.0))
    }

    /// Nothing but `:` is escaped, and nothing is cut or hashed.
    pub fn name_for(kind: &str, workload: &str) -> Name {
        format!("{}-{kind}", workload.replace(':', ".")).to_lowercase().into()
    }

    /// An empty namespace means a cluster-scoped workload.
    pub fn find<'s>(workload: &ObjectRef, snapshot: &'s Snapshot) -> Option<&'s Self> {
        let name = Self::name_for(&workload.kind, &workload.name);
        match workload.namespace.is_empty() {
            true => snapshot.named::<ClusterResourceBinding>(&name).map(|binding| &binding.0),
            false => snapshot
                .get::<ResourceBinding>(&workload.namespace, &name)
                .map(|binding| &binding.0),
        }
    }

    /// The list that holds a workload's binding.
    pub fn list_of(workload: &ObjectRef) -> Request {
        Request::list_kind(kind_in(&workload.namespace), Some(&workload.namespace))
    }

    pub fn request_for(workload: &ObjectRef) -> Request {
        Self::list_of(workload).with_name(&Self::name_for(&workload.kind, &workload.name))
    }

    pub fn handle(&self) -> Handle {
        Handle::new(kind_in(&self.metadata.namespace), &self.metadata)
    }

    pub fn workload(&self) -> ObjectRef {
        ObjectRef {
            kind: self.spec.resource.kind.clone(),
            namespace: self.metadata.namespace.clone(),
            name: self.spec.resource.name.clone(),
        }
    }

    /// Whether its members report `replicas` and `readyReplicas` as a Deployment does.
    pub fn has_counts(&self) -> bool {
        let resource = &self.spec.resource;
        matches!(resource.kind.as_str(), "Deployment" | "StatefulSet")
            && resource.api_version.starts_with("apps/")
    }

    /// The replicas that a member reports as ready, if it reports any counts.
    pub fn ready_on(&self, cluster: &Name) -> Option<u64> {
        let counts = &self.member(cluster)?.status;
        let ready = counts.ready_replicas.as_u64().or(counts.available_replicas.as_u64());
        // A count of zero is left out.
        if self.has_counts() { ready.or(counts.replicas.as_u64().map(|_| 0)) } else { None }
    }

    pub fn placement(&self) -> Placement {
        self.spec.clusters.iter().map(|target| (target.name.clone(), target.replicas)).collect()
    }

    pub fn scheduled(&self) -> Option<&Condition> {
        Condition::find(&self.status.conditions, "Scheduled")
    }

    pub fn has_failed(&self) -> bool {
        self.scheduled().is_some_and(|condition| condition.status == "False")
    }

    /// A trigger that failed and was cancelled leaves the condition behind, with nothing left to try.
    pub fn is_failing(&self) -> bool {
        self.has_failed()
            && (self.pending_trigger().is_some()
                || !self.is_observed()
                || self.spec.clusters.is_empty())
    }

    /// The copy of its policy, unless it only follows another workload.
    pub fn own_policy(&self) -> Option<&Policy> {
        let is_claimed =
            POLICY_LABELS.iter().any(|label| self.metadata.labels.get(label).is_some());
        self.spec.placement.as_ref().filter(|_| is_claimed)
    }

    /// The policy that it was made from.
    pub fn policy_object(&self) -> Option<ObjectRef> {
        let PolicyAnnotations { policy, cluster_policy } = &self.metadata.annotations;
        let (kind, namespace, name) = match policy.is_empty() {
            true => ("ClusterPropagationPolicy", Name::default(), cluster_policy),
            false => ("PropagationPolicy", self.metadata.namespace.clone(), policy),
        };
        (!name.is_empty()).then(|| ObjectRef { kind: kind.into(), namespace, name: name.clone() })
    }

    /// Whether it should be on some cluster, and is on none. One that is scaled to zero need not be.
    pub fn is_unplaced(&self) -> bool {
        let is_scaled_to_zero =
            self.spec.replicas == 0 && self.scheduled().is_some_and(Condition::is_true);
        self.spec.clusters.is_empty()
            && self.own_policy().is_some()
            && !self.metadata.is_terminating()
            && !is_scaled_to_zero
    }

    /// Whether it has pods.
    pub fn is_workload(&self) -> bool {
        self.spec.replicas > 0
            || self.spec.replica_requirements.is_some()
            || !self.spec.components.is_empty()
    }

    /// The index of the affinity group that it is in, unless that is the first.
    pub fn stored_group(&self, policy: &Policy) -> Option<usize> {
        let stored = &self.status.scheduler_observing_affinity_name;
        policy
            .cluster_affinities
            .iter()
            .position(|it| it.affinity_name == *stored)
            .filter(|index| *index > 0)
    }

    /// The names of its first affinity group and of the later one that it is in.
    pub fn way_back(&self) -> Option<(&Name, &Name)> {
        let policy = self.spec.placement.as_ref()?;
        let groups = &policy.cluster_affinities;
        self.stored_group(policy)
            .map(|stored| (&groups[0].affinity_name, &groups[stored].affinity_name))
    }

    pub fn member(&self, cluster: &Name) -> Option<&MemberStatus> {
        self.status.aggregated_status.iter().find(|member| member.cluster_name == *cluster)
    }

    /// The trigger, if it has yet to be used up.
    pub fn pending_trigger(&self) -> Option<Timestamp> {
        self.spec
            .reschedule_triggered_at
            .filter(|at| self.status.last_scheduled_time.is_some_and(|last| *at > last))
    }

    pub fn is_observed(&self) -> bool {
        self.status.scheduler_observed_generation == self.metadata.generation
    }
}

fn kind_in(namespace: &Name) -> Kind {
    if namespace.is_empty() { ClusterResourceBinding::KIND } else { ResourceBinding::KIND }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BindingSpec {
    pub resource: Resource,
    pub replicas: u32,
    pub replica_requirements: Option<Requirements>,
    pub components: Vec<Ignored>,
    pub clusters: Vec<Target>,
    pub placement: Option<Policy>,
    pub graceful_eviction_tasks: Vec<Eviction>,
    pub required_by: Vec<Parent>,
    pub scheduler_name: Name,
    pub suspension: Suspension,
    pub propagate_deps: bool,
    pub preserve_resources_on_deletion: bool,
    pub reschedule_triggered_at: Option<Timestamp>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    pub api_version: Name,
    pub kind: Name,
    pub name: Name,
    pub uid: Name,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Requirements {
    pub resource_request: ResourceList,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Target {
    pub name: Name,
    pub replicas: u32,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Eviction {
    pub from_cluster: Name,
    pub suppress_deletion: bool,
    pub purge_mode: Name,
}

/// A binding that this one is a dependency of.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Parent {
    pub name: Name,
    pub clusters: Vec<Target>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Suspension {
    pub scheduling: bool,
    pub dispatching: bool,
    pub dispatching_on_clusters: ClusterNames,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterNames {
    pub cluster_names: Vec<Name>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BindingStatus {
    pub conditions: Vec<Condition>,
    pub last_scheduled_time: Option<Timestamp>,
    scheduler_observed_generation: i64,
    pub scheduler_observing_affinity_name: Name,
    pub aggregated_status: Vec<MemberStatus>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MemberStatus {
    pub cluster_name: Name,
    pub applied: bool,
    pub applied_message: String,
    pub health: Name,
    pub status: Counts,
}

/// The fields that Deployments and StatefulSets have. Another kind may use their names otherwise.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Counts {
    pub generation: serde_json::Value,
    pub replicas: serde_json::Value,
    pub updated_replicas: serde_json::Value,
    pub ready_replicas: serde_json::Value,
    pub available_replicas: serde_json::Value,
}

impl MemberStatus {
    pub fn is_healthy(&self) -> bool {
        self.health == "Healthy"
    }

    pub fn is_rejected(&self) -> bool {
        !self.applied && !self.applied_message.is_empty()
    }

    pub fn has_fault(&self) -> bool {
        self.health == "Unhealthy" || self.is_rejected()
    }
}
