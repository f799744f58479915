//! The controllers that own pods.

use std::ops::Deref;

use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::batch::v1 as batch;
use k8s_openapi::api::core::v1 as core;
use serde::Deserialize;
use serde_json::Value;
use unstuck_core::objects::{
    Condition, DecodeContext, DecodeError, Handle, Kind, Meta, Object, ObjectRef, fields, from_json,
};
use unstuck_core::selector::{Labels, Selector};
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, object, redact};
use unstuck_scheduler::objects::{Pod, PodSpec};

use super::argo_rollouts::{ROLLOUT_HASH_LABEL, WorkloadReference};
use super::controller::{Controller, LabelValue, Replicas, RolloutKind};
use super::strategy::{RolloutLimits, Strategy};

/// An object of any of the workload kinds.
#[derive(Clone, Copy)]
pub struct Workload<'s> {
    controller: &'static Controller,
    pub metadata: &'s Meta<WorkloadAnnotations>,
    pub spec: &'s WorkloadSpec,
    pub status: &'s WorkloadStatus,
    /// That of the Deployment that a Rollout names in `spec.workloadRef`.
    referenced_template: Option<&'s Template>,
}

impl Deref for Workload<'_> {
    type Target = Controller;

    fn deref(&self) -> &Controller {
        self.controller
    }
}

macro_rules! workloads {
    ($($name:ident: $kind:expr => { $($fields:tt)* })*) => {
        $(pub struct $name(Fields);

        impl $name {
            const CONTROLLER: Controller = Controller { kind: $kind, $($fields)* };

            fn view(&self) -> Workload<'_> {
                let Fields { metadata, spec, status } = &self.0;
                Workload { controller: &Self::CONTROLLER, metadata, spec, status, referenced_template: None }
            }
        }

        impl Object for $name {
            const KIND: Kind = $kind;
            const FIELDS: fields::Filter = fields::read_by::<Fields>;

            fn decode(json: &str, context: &mut DecodeContext) -> Result<Self, DecodeError> {
                let mut fields: Fields = from_json(json)?;
                fields.metadata.apply_defaults(&Self::KIND, context)?;
                Ok(Self(fields))
            }

            fn key(&self) -> (&Name, &Name) {
                (&self.0.metadata.namespace, &self.0.metadata.name)
            }
        })*

        pub const CONTROLLERS: &[Controller] = &[$($name::CONTROLLER),*];

        impl<'s> Workload<'s> {
            pub fn all(snapshot: &'s Snapshot) -> impl Iterator<Item = Self> {
                let mut all = Vec::new();
                $(all.extend(snapshot.all::<$name>().map(|object| object.view().resolved(snapshot)));)*
                all.into_iter()
            }

            pub fn in_namespace(snapshot: &'s Snapshot, namespace: &Name) -> impl Iterator<Item = Self> + use<'s> {
                let mut all = Vec::new();
                $(all.extend(snapshot.in_namespace::<$name>(namespace).map(|object| object.view().resolved(snapshot)));)*
                all.into_iter()
            }

            pub fn get(snapshot: &'s Snapshot, kind: Kind, namespace: &Name, name: &Name) -> Option<Self> {
                $(if kind == $name::KIND {
                    return snapshot.get::<$name>(namespace, name).map(|object| object.view().resolved(snapshot));
                })*
                None
            }
        }
    };
}

const REVISION_HASH: (&str, LabelValue) = ("controller-revision-hash", LabelValue::Revision);
const JOB_LABELS: &[(&str, LabelValue)] = &[
    ("job-name", LabelValue::WorkloadName),
    ("batch.kubernetes.io/job-name", LabelValue::WorkloadName),
    ("controller-uid", LabelValue::WorkloadName),
    ("batch.kubernetes.io/controller-uid", LabelValue::WorkloadName),
];

workloads! {
    Deployment: Kind::built_in::<Self, apps::Deployment>() => {
        short_name: Some("deploy"), replicas: Replicas::Counted, rollout: RolloutKind::ReplicaSets,
        child: Some(ReplicaSet::KIND), pod_labels: &[("pod-template-hash", LabelValue::Revision)],
    }
    ArgoRollout: Kind::custom::<Self>("argoproj.io", "v1alpha1", "Rollout", "rollouts") => {
        short_name: Some("ro"),
        replicas: Replicas::Counted,
        rollout: RolloutKind::ReplicaSets,
        child: Some(ReplicaSet::KIND),
        pod_labels: &[(ROLLOUT_HASH_LABEL, LabelValue::Revision)],
    }
    ReplicaSet: Kind::built_in::<Self, apps::ReplicaSet>() => {
        short_name: Some("rs"), replicas: Replicas::Counted, rollout: RolloutKind::None,
        child: None, pod_labels: &[],
    }
    StatefulSet: Kind::built_in::<Self, apps::StatefulSet>() => {
        short_name: Some("sts"), replicas: Replicas::Ordinal, rollout: RolloutKind::PodByPod,
        child: None,
        pod_labels: &[REVISION_HASH, ("statefulset.kubernetes.io/pod-name", LabelValue::PodName)],
    }
    DaemonSet: Kind::built_in::<Self, apps::DaemonSet>() => {
        short_name: Some("ds"), replicas: Replicas::PerNode, rollout: RolloutKind::PodByPod,
        child: None, pod_labels: &[REVISION_HASH],
    }
    Job: Kind::built_in::<Self, batch::Job>() => {
        short_name: Some("job"), replicas: Replicas::Completions, rollout: RolloutKind::None,
        child: None, pod_labels: JOB_LABELS,
    }
    CronJob: Kind::built_in::<Self, batch::CronJob>() => {
        short_name: Some("cj"), replicas: Replicas::Scheduled, rollout: RolloutKind::None,
        child: Some(Job::KIND), pod_labels: JOB_LABELS,
    }
    ReplicationController: Kind::built_in::<Self, core::ReplicationController>() => {
        short_name: None, replicas: Replicas::Counted, rollout: RolloutKind::None,
        child: None, pod_labels: &[],
    }
}

impl Controller {
    /// By the name of its kind alone, as owner references are often compared.
    pub fn named(kind: &str) -> Option<&'static Self> {
        CONTROLLERS.iter().find(|controller| controller.kind.name == kind)
    }

    pub fn for_kind(kind: Kind) -> Option<&'static Self> {
        CONTROLLERS.iter().find(|controller| controller.kind == kind)
    }

    /// By the `apiVersion` and `kind` of a manifest or a reference.
    pub fn declared(api_version: &str, kind: &str) -> Option<&'static Self> {
        CONTROLLERS.iter().find(|controller| controller.kind.is(api_version, kind))
    }
}

/// Whether the pod's controller is of a known kind that passes `test`.
pub fn owned_by(pod: &Pod, test: fn(&Controller) -> bool) -> bool {
    pod.metadata.controller().and_then(|owner| Controller::named(&owner.kind)).is_some_and(test)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    metadata: Meta<WorkloadAnnotations>,
    spec: WorkloadSpec,
    status: WorkloadStatus,
}

impl<'s> Workload<'s> {
    pub fn handle(&self) -> Handle {
        Handle::new(self.kind, self.metadata)
    }

    pub fn reference(&self) -> ObjectRef {
        self.handle().reference()
    }

    /// A CronJob's is that of its Jobs.
    fn own_spec(&self) -> &'s WorkloadSpec {
        self.spec.job_template.as_ref().map_or(self.spec, |job| &job.spec)
    }

    pub fn template(&self) -> &'s Template {
        self.referenced_template.unwrap_or(&self.own_spec().template)
    }

    /// False for a Rollout whose `spec.workloadRef` names something that was not read.
    pub fn has_template(&self) -> bool {
        self.spec.workload_ref.is_none() || self.referenced_template.is_some()
    }

    /// The object that holds a Rollout's template, if it is another.
    pub fn template_holder(&self) -> Option<ObjectRef> {
        let WorkloadReference { kind, name } = self.spec.workload_ref.as_deref()?;
        Some(ObjectRef {
            kind: kind.clone(),
            namespace: self.metadata.namespace.clone(),
            name: name.clone(),
        })
    }

    /// With the template that it refers to, if this snapshot has that.
    pub fn resolved(self, snapshot: &'s Snapshot) -> Self {
        let holder = self.template_holder().filter(|it| it.kind == Deployment::KIND.name);
        let holder = holder.and_then(|it| snapshot.get::<Deployment>(&it.namespace, &it.name));
        let template = holder.map(|it| &it.0.spec.template);
        Self { referenced_template: template.or(self.referenced_template), ..self }
    }

    /// How many pods it wants at once. A DaemonSet's number comes from its status.
    pub fn desired(&self) -> usize {
        let spec = self.own_spec();
        match self.replicas {
            Replicas::PerNode => self.status.desired_number_scheduled,
            Replicas::Completions | Replicas::Scheduled => {
                spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(usize::MAX))
            }
            Replicas::Counted | Replicas::Ordinal => spec.replicas.unwrap_or(1),
        }
    }

    /// How many pods it still wants at once, which for a Job falls as it nears its end.
    pub fn outstanding(&self) -> usize {
        let left = match (self.spec.completions, self.status.succeeded) {
            (_, 0) => usize::MAX,
            (completions, succeeded) => completions.unwrap_or(0).saturating_sub(succeeded),
        };
        self.desired().min(left)
    }

    /// How many pods exist, by its own status.
    pub fn existing(&self) -> usize {
        let active = self.status.active.as_u64().unwrap_or(0) as usize;
        self.status.replicas + self.status.current_number_scheduled + active
    }

    /// Whether its status counts pods of an earlier template.
    pub fn is_rolling_out(&self) -> bool {
        let WorkloadStatus { updated_replicas, updated_number_scheduled, .. } = self.status;
        !self.spec.paused
            && self.replaces_pods()
            && updated_replicas + updated_number_scheduled < self.existing()
    }

    /// Whether it replaces its running pods when its template changes.
    pub fn replaces_pods(&self) -> bool {
        self.has_rollouts() && self.spec.strategy.r#type != "OnDelete"
    }

    /// Whether all its pods were made from its present template. Only kinds with rollouts can tell.
    pub fn is_rolled_out(&self) -> bool {
        let status = self.status;
        if self.has_rollouts() && self.is_scalable() {
            return status.updated_replicas >= status.replicas;
        }
        status.updated_number_scheduled >= status.current_number_scheduled
    }

    pub fn revision(&self) -> Option<u64> {
        let annotations = &self.metadata.annotations;
        annotations.revision.parse().or(annotations.argo_revision.parse()).ok()
    }

    pub fn rollout_limits(&self) -> RolloutLimits {
        self.limits(self.desired())
    }

    /// How many pods above and below `replicas` a rollout may go.
    pub fn limits(&self, replicas: usize) -> RolloutLimits {
        self.spec.strategy.limits(self, replicas)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WorkloadAnnotations {
    #[serde(rename = "deployment.kubernetes.io/revision")]
    revision: Name,
    #[serde(rename = "rollout.argoproj.io/revision")]
    argo_revision: Name,
    #[serde(rename = "argocd.argoproj.io/tracking-id")]
    pub argo_tracking_id: String,
    #[serde(rename = "kustomize.toolkit.fluxcd.io/reconcile")]
    pub flux_reconcile: Name,
    #[serde(rename = "kustomize.toolkit.fluxcd.io/ssa")]
    pub flux_apply: Name,
    #[serde(rename = "meta.helm.sh/release-name")]
    pub helm_release: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadSpec {
    pub replicas: Option<usize>,
    parallelism: Option<usize>,
    /// Empty for a ReplicationController, whose selector has another form.
    pub selector: Option<Selector>,
    pub completions: Option<usize>,
    template: Template,
    job_template: Option<Box<JobTemplate>>,
    #[serde(alias = "updateStrategy")]
    pub strategy: Strategy,
    pub paused: bool,
    pub suspend: bool,
    pub volume_claim_templates: Vec<Value>,
    pub ordinals: Value,
    pub pod_management_policy: Name,
    pub backoff_limit: Option<usize>,
    pub backoff_limit_per_index: Option<usize>,
    pub max_failed_indexes: Option<usize>,
    pub pod_failure_policy: PodFailurePolicy,
    workload_ref: Option<Box<WorkloadReference>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodFailurePolicy {
    pub rules: Vec<PodFailureRule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodFailureRule {
    pub action: Name,
    pub on_exit_codes: Option<ExitCodes>,
    pub on_pod_conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ExitCodes {
    pub operator: Name,
    pub values: Vec<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobTemplate {
    spec: WorkloadSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadStatus {
    replicas: usize,
    pub ready_replicas: usize,
    updated_replicas: usize,
    updated_number_scheduled: usize,
    pub update_revision: Name,
    /// Whether a Rollout is going back to its stable ReplicaSet.
    pub abort: bool,
    #[serde(rename = "stableRS")]
    pub stable_revision: Name,
    pub failed: usize,
    desired_number_scheduled: usize,
    current_number_scheduled: usize,
    pub succeeded: usize,
    /// A number in a Job, and a list in a CronJob.
    active: Value,
    pub conditions: Vec<Condition>,
}

/// A pod template, less its env, commands and all else that does not affect placement.
#[derive(Default, Deserialize)]
#[serde(try_from = "WireTemplate")]
pub struct Template {
    pub labels: Labels,
    /// JSON text, which takes far less room than a tree.
    spec: String,
}

impl Template {
    pub fn spec(&self) -> Value {
        serde_json::from_str(&self.spec).unwrap_or_else(|_| serde_json::json!({}))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireTemplate {
    metadata: Meta,
    spec: serde_json::Map<String, Value>,
}

impl TryFrom<WireTemplate> for Template {
    type Error = DecodeError;

    fn try_from(WireTemplate { metadata, mut spec }: WireTemplate) -> Result<Self, DecodeError> {
        const KEPT: &str = "containers initContainers resources overhead runtimeClassName nodeName nodeSelector \
            affinity tolerations topologySpreadConstraints volumes priorityClassName preemptionPolicy priority \
            schedulerName schedulingGates resourceClaims restartPolicy hostNetwork hostUsers activeDeadlineSeconds";
        spec.retain(|key, value| !value.is_null() && KEPT.split(' ').any(|kept| kept == key));
        let lists = spec
            .iter_mut()
            .filter(|(key, _)| key.ends_with("ontainers"))
            .filter_map(|(_, list)| list.as_array_mut());
        for container in lists.flatten().filter_map(Value::as_object_mut) {
            container.get("env").into_iter().for_each(redact::note_variables);
            container.retain(|key, value| match (key.as_str(), value) {
                ("volumeMounts", Value::Array(mounts)) => {
                    mounts.retain(|mount| mount.get("bindMountOptions").is_some());
                    !mounts.is_empty()
                }
                (key, _) => matches!(
                    key,
                    "name"
                        | "image"
                        | "resources"
                        | "ports"
                        | "restartPolicy"
                        | "restartPolicyRules"
                ),
            });
        }
        let spec = Value::Object(spec);
        if let Some(field) = misplaced_list(&spec) {
            return Err(DecodeError(format!("{field} is a list, where a map belongs")));
        }
        let spec = spec.to_string();
        from_json::<PodSpec>(&spec)?;
        Ok(Self { labels: metadata.labels, spec })
    }
}

/// serde takes a list for a struct, and the API server does not.
fn misplaced_list(value: &Value) -> Option<&str> {
    const MAPS: [&str; 10] = [
        "resources",
        "requests",
        "limits",
        "overhead",
        "nodeSelector",
        "affinity",
        "nodeAffinity",
        "podAffinity",
        "podAntiAffinity",
        "labelSelector",
    ];
    match value {
        Value::Object(fields) => fields.iter().find_map(|(key, value)| {
            (value.is_array() && MAPS.contains(&key.as_str()))
                .then_some(key.as_str())
                .or_else(|| misplaced_list(value))
        }),
        Value::Array(items) => items
            .iter()
            .find_map(|item| if item.is_array() { Some("an item") } else { misplaced_list(item) }),
        _ => None,
    }
}

/// A Pod among manifests, which is a template for itself.
#[derive(Deserialize)]
#[serde(try_from = "WireTemplate")]
pub struct PodManifest {
    pub metadata: Meta,
    pub template: Template,
}
object!(PodManifest, core::Pod);

impl TryFrom<WireTemplate> for PodManifest {
    type Error = DecodeError;

    fn try_from(wire: WireTemplate) -> Result<Self, DecodeError> {
        Ok(Self { metadata: wire.metadata.clone(), template: wire.try_into()? })
    }
}
