//! ResourceBindings and ClusterResourceBindings, which share one spec and status.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use unstuck_core::Name;
use unstuck_core::objects::{
    Condition, DecodeContext, DecodeError, Handle, Ignored, Kind, Meta, Object, ObjectRef,
    ResourceList, Toleration, fields, from_json,
};
use unstuck_core::selector::Selector;
use unstuck_core::snapshot::{Request, Snapshot};

/// Replicas by cluster. An object that has no replicas has 0 in each of its clusters.
pub type Placement = BTreeMap<Name, u32>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub metadata: Meta,
    pub spec: BindingSpec,
    pub status: BindingStatus,
    /// Whether `--direct` set its trigger, by the server's record of who wrote what.
    #[serde(skip)]
    pub has_our_trigger: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Managed {
    managed_fields: Vec<Manager>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manager {
    manager: Name,
}

/// The trigger is the only field of a binding that we write.
fn is_written_by_us(json: &str) -> bool {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Head {
        metadata: Managed,
    }
    let is_ours = |entry: &Manager| entry.manager == Handle::FIELD_MANAGER;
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
        let mut members = self.status.aggregated_status.iter();
        let counts = &members.find(|member| member.cluster_name == *cluster)?.status;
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

#[derive(Default, Deserialize)]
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    pub api_version: Name,
    pub kind: Name,
    pub name: Name,
    pub uid: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Requirements {
    pub resource_request: ResourceList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Target {
    pub name: Name,
    pub replicas: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Eviction {
    pub from_cluster: Name,
    pub suppress_deletion: bool,
}

/// A binding that this one is a dependency of.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parent {
    pub name: Name,
    pub clusters: Vec<Target>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Suspension {
    pub scheduling: bool,
    pub dispatching: bool,
    pub dispatching_on_clusters: ClusterNames,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterNames {
    pub cluster_names: Vec<Name>,
}

/// `spec.placement`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    pub cluster_affinity: Option<Affinity>,
    pub cluster_affinities: Vec<Affinity>,
    pub cluster_tolerations: Vec<Toleration>,
    pub spread_constraints: Vec<Spread>,
    pub replica_scheduling: Option<Scheduling>,
    pub workload_affinity: Option<Ignored>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub affinity_name: Name,
    pub cluster_names: Vec<Name>,
    pub exclude: Vec<Name>,
    pub label_selector: Selector,
    pub field_selector: Selector,
    pub overflow_affinities: Vec<Affinity>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spread {
    spread_by_field: Name,
    spread_by_label: Name,
    pub min_groups: usize,
    pub max_groups: usize,
}

impl Spread {
    pub fn field(&self) -> &str {
        if self.spread_by_field.is_empty() && self.spread_by_label.is_empty() {
            "cluster"
        } else {
            &self.spread_by_field
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scheduling {
    pub replica_scheduling_type: Name,
    pub replica_division_preference: Name,
    pub weight_preference: Weights,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Weights {
    pub static_weight_list: Vec<Weight>,
    pub dynamic_weight: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Weight {
    pub target_cluster: Affinity,
    pub weight: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BindingStatus {
    pub conditions: Vec<Condition>,
    pub last_scheduled_time: Option<Timestamp>,
    scheduler_observed_generation: i64,
    pub scheduler_observing_affinity_name: Name,
    pub aggregated_status: Vec<MemberStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MemberStatus {
    pub cluster_name: Name,
    pub applied: bool,
    pub applied_message: String,
    pub health: Name,
    pub status: Counts,
}

/// The fields that Deployments and StatefulSets have. Another kind may use their names otherwise.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Counts {
    pub replicas: serde_json::Value,
    pub ready_replicas: serde_json::Value,
    pub available_replicas: serde_json::Value,
}
